"""`enrich --dbt` from one night to the next."""

import pytest

from tests.support.manifests import data_test, model, save_manifest

ORDERS = model("orders", description="Each sale.", columns={"status": "Whether it was <b>paid</b> | back."})


@pytest.fixture
def night(team, tmp_path):
    def run(*nodes, flags=("--model", "none"), **sections):
        return team.enrich("--dbt", save_manifest(tmp_path, *nodes, **sections), *flags)

    return run


def notices(report):
    return " ".join(notice["message"] for notice in (*report["changes"], *report["notices"]))


def test_claims_stay_without_a_manifest_and_leave_with_one_that_lacks_them(team, night):
    rich = model(
        "customers", tags=["crm"], meta={"owner": "Sales"}, deprecation_date="2025-01-01", reads=["orders"]
    )
    night(ORDERS, rich, data_test("unique", "orders", "id"), data_test("unique", "orders", "status"))
    before = team.files()
    assert team.document("tables/customers").deprecated and team.document("tables/customers").tags == ["crm"]
    assert "disagrees" not in notices(team.enrich("--model", "none"))  # it was told once
    assert "`status` is unique. False for 38 of 40 rows." in team.cli("queue", "--bundle", team.bundle).out
    assert team.files() == before
    assert "dbt" not in notices(night(model("coupons")))
    assert not team.document("tables/customers").deprecated
    for word in ("Each sale", "paid</b>", "crm", "Sales", "dbt"):
        assert word not in team.text("tables/orders") + team.text("tables/customers")


@pytest.mark.slow
def test_a_marked_column_stays_private_until_a_manifest_comes_without_the_mark(team, night):
    team.enrich("--model", "none")
    assert team.holds("basic")
    listed = data_test("accepted_values", "customers", "tier", values=["basic", "silver"])
    report = night(model("customers", columns={"tier": {"meta": {"pii": True}}}), listed)
    assert "A rule on `tier`, whose values are withheld. False for 4 of 12 rows." in notices(report)
    assert "basic" not in str(report) and not team.holds("basic")
    team.enrich("--model", "none", "--force")
    night(model("customers", schema="dev", columns={"tier": {"tags": ["pii"]}}), ORDERS)
    assert not team.holds("basic")
    night(model("customers"))
    assert team.holds("basic")


def test_stored_claims_lose_their_values_when_values_are_withheld_later(team, night):
    listed = data_test("accepted_values", "orders", "status", values=["paid", "refunded"])
    night(
        model("orders"),
        listed,
        data_test("not_null", "orders", "total", config={"where": "status = 'refunded'"}),
    )
    assert "`status` is one of `paid`, `refunded`. From dbt; holds on all rows." in team.text("tables/orders")
    team.enrich("--model", "none", "--no-samples")
    assert not team.holds("refunded")


@pytest.mark.slow
def test_a_test_is_measured_again_when_the_data_is(team, night):
    nodes = model("orders"), data_test("expression_is_true", "orders", expression="total <> id")
    assert "disagrees" not in notices(night(*nodes))
    team.sql("UPDATE orders SET total = id WHERE id = 7")
    team.wait(days=8)
    assert "`total <> id`. False for 1 of 40 rows." in notices(night(*nodes))
    assert "# Rules" not in team.text("tables/orders") and "dbt disagrees" in team.text("tables/orders")
    team.sql("UPDATE orders SET total = 17.5 WHERE id = 7")
    team.wait(days=8)
    night(*nodes)
    assert "holds on all rows" in team.text("tables/orders") and "disagrees" not in team.text("tables/orders")


@pytest.mark.slow
def test_the_table_agent_sees_the_model_s_sql_and_leaves_dbt_s_words(team, night):
    built = model(
        "orders", columns={"status": "From the till."}, tags=["till"], compiled_code="select 1 as marker_1"
    )
    night(built, flags=())
    [request] = [request for request in team.model.requests if request.subject == "Concept: tables/orders"]
    assert "marker_1" in str(request.body) and "From the till." in str(request.body)
    assert team.columns("tables/orders")["status"] == "From the till."
    assert team.document("tables/orders").tags[-1] == "till" and len(team.document("tables/orders").tags) > 1
    before = team.files()
    night(built, flags=())
    assert team.asked == [] and team.files() == before
    night(model("orders"))
    assert "till" not in team.text("tables/orders")


def test_a_person_s_words_outrank_dbt_s(team, night):
    night(ORDERS)
    assert team.columns("tables/orders")["status"].startswith("Whether it was")
    assert "<b>" not in team.text("tables/orders")
    team.edit("tables/orders", "Whether it was", "If it was")
    night(model("orders", columns={"status": "Something else."}))
    assert team.columns("tables/orders")["status"].startswith("If it was")


@pytest.mark.parametrize("version", ["0.3", "0.1"])
def test_a_dropped_metric_is_deprecated_and_unlinked(team, night, version):
    team.enrich("--model", "none", "--okf-version", version)
    layer = {
        "s": {
            "name": "s",
            "depends_on": {"nodes": ["model.shop.orders"]},
            "measures": [{"name": "total", "agg": "sum"}],
        }
    }
    metric = {
        "name": "sales",
        "type": "simple",
        "type_params": {"measure": {"name": "total"}},
        "depends_on": {"nodes": ["s"]},
    }
    night(ORDERS, semantic_models=layer, metrics={"metric.shop.sales": metric})
    assert "SELECT SUM(total) AS sales" in team.text("references/metrics/sales")
    assert "metrics/sales.md" in team.text("tables/orders")
    night(ORDERS)
    assert team.document("references/metrics/sales").deprecated
    assert "metrics/sales.md" not in team.text("tables/orders")


def test_a_dropped_table_keeps_no_rule_and_a_dry_run_writes_nothing(team, night):
    nodes = (
        ORDERS,
        model("coupons"),
        data_test("accepted_values", "coupons", "code", values=["SPRING", "AUTUMN", "NEVER"]),
    )
    night(*nodes, flags=("--dry-run",))
    assert not team.bundle.exists()
    night(*nodes)
    assert team.holds("NEVER")
    team.sql("DROP TABLE coupons")
    night(*nodes)
    assert team.document("tables/coupons").deprecated and not team.holds("NEVER")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot be read"),
        ('{"nodes": {', "is not JSON"),
        ("[" * 100_000, "nested too deeply"),
        ('{"results": []}', "is not a dbt manifest"),
        ('{"nodes": {"a": {"columns": 3}}}', "at nodes > a > columns"),
        (
            '{"nodes": {"a": {"resource_type": "seed", "name": "x", "schema": "y"}}}',
            "It has: y.x. The source has: main.coupons",
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_manifest_that_cannot_serve_is_refused_before_anything_is_written(team, tmp_path, content, cause):
    if content:
        (tmp_path / "manifest.json").write_text(content)
    assert cause in team.enrich("--model", "none", "--dbt", tmp_path / "manifest.json", status=2)
    assert not list(team.bundle.rglob("*.md"))


def test_a_manifest_past_the_limit_is_refused_unread(team, tmp_path):
    with (tmp_path / "manifest.json").open("wb") as sparse:
        sparse.truncate(501 * 2**20)
    assert "larger than 500 MiB" in team.enrich(
        "--model", "none", "--dbt", tmp_path / "manifest.json", status=2
    )


def test_a_withheld_test_has_no_verdict_on_data_that_it_has_not_met(team, night):
    marked = model("customers", columns={"tier": {"tags": ["pii"]}})
    nodes = marked, data_test("accepted_values", "customers", "tier", values=["gold", "basic"])
    night(*nodes)
    team.sql("UPDATE customers SET tier = 'tin' WHERE id = 1")
    team.wait(days=8)
    team.enrich("--model", "none")
    assert "From dbt; not checked, since its origin was not given" in team.text("tables/customers")
    assert "False for 1 of 12 rows" in notices(night(*nodes))


def without_arguments(test, kwargs, suffix):
    [(node_id, node)] = test.items()
    kept = kwargs and {"column_name": node["column_name"], "model": "{{ ref('orders') }}"}
    return {node_id + suffix: node | {"test_metadata": node["test_metadata"] | {"kwargs": kept}}}


@pytest.mark.parametrize(("kwargs", "suffix"), [(True, ""), (True, ".3f9a"), (None, "")])
def test_claims_stay_when_the_manifest_lacks_their_tests_arguments(team, night, kwargs, suffix):
    models = model("orders"), model("customers")
    tests = [
        data_test("accepted_values", "orders", "status", values=["paid", "refunded"]),
        data_test("accepted_values", "customers", "email", values=["a@example.com"]),
        data_test("relationships", "orders", "id", "customers", field="id"),
        data_test("expression_is_true", "orders", expression="total > 0"),
        data_test("accepted_range", "orders", "total", max_value=500),
        data_test("unique_combination_of_columns", "orders", combination_of_columns=["id", "status"]),
    ]
    night(*models, *tests)
    before = team.files()
    stripped = [without_arguments(test, kwargs, suffix) for test in tests]
    assert "lacks the arguments of 6 dbt tests" in notices(night(*models, *stripped))
    assert team.files() == before
    night(*models, *stripped[1:])
    assert "is one of" not in team.text("tables/orders")
    assert "`total > 0`" in team.text("tables/orders")
