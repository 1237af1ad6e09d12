"""`export --format ossie`."""

import json
import sqlite3
from contextlib import closing

import pytest
import yaml

from reference_agent.documents.definitions.fields import DEFINITION_KEY

DEFINITIONS = {
    "revenue": "{table: orders, measure: SUM(total), filter: status = 'paid', time: placed_on}",
    "order-count": "{table: orders, measure: COUNT(*)}",
    "gold-buyers": "{table: orders, measure: COUNT(DISTINCT customer_id), filter: tier = 'gold'}",
    "gold-share": "{formula: \"100 * FILTERED(revenue, tier = 'gold') / revenue\"}",
    "coupon-count": "{table: coupons, measure: COUNT(*)}",
    "stock": "{table: coupons, measure: GROUP_CONCAT(code), filter: percent > 10}",
    "gold": "{table: customers, filter: tier = 'gold'}",
    "broken": "{table: orders, measure: SUM(nothing_here)}",
    "hunch": "{table: orders, measure: MAX(total), origin: model, unreviewed: true}",
}
TRAP = "x-reference-agent-traps: [{kind: usual-filter, columns: [id], filter: id > 8}]\ntype:"


@pytest.fixture
def export(team, tmp_path):
    team.sql("ALTER TABLE orders ADD placed_on DATE; UPDATE orders SET placed_on = date(2460000 + id)")
    team.enrich()
    team.edit("tables/orders", "type:", TRAP)
    (team.bundle / "terms").mkdir()
    for name, definition in DEFINITIONS.items():
        team.path(f"terms/{name}").write_text(f"---\ntype: Reference\n{DEFINITION_KEY}: {definition}\n---\n")

    def run(name="model.yaml"):
        return team.cli(
            "export", "--bundle", team.bundle, "--format", "ossie", "--out", tmp_path / name, "--json"
        )

    return run


def model_in(path):
    content = yaml.safe_load(path.read_text())
    assert (list(content), content["version"]) == (["version", "semantic_model"], "0.1.1")
    return content["semantic_model"][0]


def test_tables_and_joins_become_datasets_and_relationships(export, tmp_path):
    export()
    model = model_in(tmp_path / "model.yaml")
    orders = next(each for each in model["datasets"] if each["name"] == "orders")
    assert (orders["source"], orders["primary_key"]) == ("orders", ["id"])
    assert [each["name"] for each in orders["fields"] if each["dimension"]["is_time"]] == ["placed_on"]
    assert "id > 8" in orders["ai_context"]["instructions"]
    [join] = model["relationships"]
    assert [join[key] for key in ("from", "from_columns", "to", "to_columns")] == [
        *("orders", ["customer_id"], "customers", ["id"])
    ]


def test_a_metric_holds_its_filters_and_the_traps(team, export, tmp_path):
    export()
    joined = "orders LEFT JOIN customers ON orders.customer_id = customers.id"
    found = {}
    with closing(sqlite3.connect(team.database)) as database:
        for metric in model_in(tmp_path / "model.yaml")["metrics"]:
            [expression] = metric["expression"]["dialects"]
            rows = "coupons" if "coupon" in metric["name"] else joined
            [(found[metric["name"]],)] = database.execute(f"SELECT {expression['expression']} FROM {rows}")
    paid = [n for n in range(9, 41) if n % 4]
    assert found == {
        "revenue": 2.5 * sum(paid),
        "order_count": 32,
        "gold_buyers": 4,
        "gold_share": pytest.approx(100 * sum(n for n in paid if n % 3 == 2) / sum(paid)),
        "coupon_count": 2,
    }


def test_the_report_says_what_the_format_cannot_hold(export, tmp_path):
    said = " ".join(f"{each['subject']}: {each['message']}" for each in export().json["notices"])
    for text in ("terms/stock: No one expression", "terms/broken: Left out", "terms/hunch: Left out"):
        assert text in said
    for text in ("only text, on: orders.", "`custom_extensions`: gold.", "for: revenue."):
        assert text in said
    [extension] = model_in(tmp_path / "model.yaml")["custom_extensions"]
    kept = json.loads(extension["data"])["reference-agent"]
    assert {kind: [each["name"] for each in kept[kind]] for kind in kept} == {
        "segments": ["gold"],
        "metrics": ["stock"],
    }


@pytest.mark.parametrize("name", ["model.yaml", "model.json"])
def test_only_its_own_file_is_replaced(export, tmp_path, name):
    assert export(name).json["files"] == [name]
    assert model_in(tmp_path / name)["datasets"]
    assert export(name).json["files"] == []
    (tmp_path / name).write_text("mine: 1\n")
    assert export(name).status == 2 and (tmp_path / name).read_text() == "mine: 1\n"
