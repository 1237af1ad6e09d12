"""All that depends on a table or a column."""

import json
import shutil

import pytest

import reference_agent
from reference_agent.okf.bundle import Bundle
from reference_agent.retrieval.library import Library
from tests.gate.conftest import manifest


def short(entries):
    return {
        f"{e.concept.replace('.', '/').rpartition('/')[2]}{f'.{e.column}' * bool(e.column)}:{e.via}"
        for e in entries
    }


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("marts.stg_orders.note", "all_orders.note:output orders.is_plain:output"),
        ("all_orders.total", "paid.total:output money.amount:output biggest:query"),
        ("all_orders.status", "paid:filter money:input biggest:query"),
        ("marts.orders.total", "report:filter revenue:definition half:definition"),
        ("marts.orders.country", "countries.country:output countries:grouping board:exposure"),
        (
            "stg_customers.customer_id",
            "orders:join countries:input report:input board:exposure revenue:definition half:definition",
        ),
        ("takings", "biggest:query"),
        ("takings.id", ""),
        ("marts.countries", "board:exposure"),
    ],
)
def test_what_is_affected(bundle, name, expected):
    result = reference_agent.impact(bundle, name)
    assert (short(result.affected), result.untraced) == (set(expected.split()), [])


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("marts.orders.totl", "`total`"),
        ("contries", "`marts.countries`"),
        ("orders.x", "no column"),
        ("", "no table"),
    ],
)
def test_a_wrong_name_is_refused(bundle, name, advice):
    with pytest.raises(reference_agent.UsageError, match=advice):
        reference_agent.impact(bundle, name)


def test_untraced_models_and_use_are_told(bundle, tmp_path):
    copy, log = shutil.copytree(bundle, tmp_path / "copy"), tmp_path / "log.sql"
    project = manifest(fields={"countries": {"language": "python", "compiled_code": "def model(): ..."}})
    project["nodes"]["model.shop.twice"] |= {
        "compiled_code": None,
        "raw_code": "select 1 as line_id, 2 as order_id, 3 as quantity "
        "from {{ ref('orders') }} where {{ big() }}",
        "depends_on": {"nodes": ["model.shop.orders"]},
    }
    (path := tmp_path / "manifest.json").write_text(json.dumps(project))
    log.write_text("".join(f"SELECT id FROM marts.report WHERE id > {n};\n" for n in range(60)))
    database = bundle.parent / "shop.duckdb"
    reference_agent.enrich("duckdb", database, copy, schema="*", model="none", dbt=path, query_logs=[log])
    result = reference_agent.impact(copy, "marts.orders.total")
    assert short(result.untraced) == {"countries:untraced", "twice:untraced"}
    assert next(each.use for each in result.affected if each.via == "filter") in ("heavy", "some")


def test_the_command_and_the_tool(bundle, cli):
    [first, *_] = json.loads(cli("impact", "marts.stg_orders.note", "--bundle", bundle, "--json").out)[
        "affected"
    ]
    assert (first["concept"], first["column"], first["via"]) == ("tables/marts/all_orders", "note", "output")
    library = Library(Bundle(bundle))
    assert "- tables/marts/report: filter on `marts.orders.total`" in library.impact("marts.orders.total")
    library.close()
