"""`check --dbt`, on manifests that no dbt wrote."""

import json
import random
import shutil
from pathlib import Path

import pytest

import reference_agent
from reference_agent.cli.pull_request import annotation, comment
from reference_agent.findings import Finding
from reference_agent.sql.jinja import Template
from tests.gate.conftest import MODELS, SETTINGS, manifest
from tests.support.team_fixtures import files_of


@pytest.fixture
def gate(cli, bundle, tmp_path, monkeypatch):
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "target/manifest.json").parent.mkdir()

    def run(project, *flags):
        path.write_text(json.dumps(project))
        return cli("check", "--dbt", path, "--bundle", bundle, *flags)

    return run


def found(ran):
    findings = json.loads(ran.out)["findings"]
    return " ".join(sorted(f"{Path(each['path']).stem}:{each['rule']}" for each in findings))


def edited(name, old, new, **more):
    assert old in MODELS[name]
    return manifest(MODELS | {name: MODELS[name].replace(old, new, 1)}, **more)


TARGETS = [{}, {"schema": "pr_12", "now": "2027-05-05"}, {"compiled": False, "schema": "pr_12"}]
BOARD, REVENUE = "board:broken-exposure", "half:broken-definition revenue:broken-definition"
EDITS = [
    ("stg_orders", "select", "select", ""),
    ("stg_orders", "select", "-- A note.\nselect", ""),
    ("stg_orders", "note", "note, 1 as extra", ""),
    ("stg_orders", "status", "status as state", "paid:broken-model takings:broken-model"),
    ("stg_orders", ", note", "", f"{BOARD} orders:broken-model"),
    ("stg_orders", "note", "note, 'x' as country", f"{BOARD} orders:broken-model"),
    ("stg_orders", "status", "stat as status", "stg_orders:unknown-column " + BOARD),
    ("stg_customers", "as customer_id", "as who", f"{BOARD} orders:broken-model"),
    ("stg_lines", "quantity", "quantity, 1 as extra", "twice:broken-model"),
    ("stg_lines", "quantity", "quantity as n", "sold:broken-definition"),
    ("paid", "id, total", "id", "takings:broken-model"),
    ("takings", "as amount", "as sum", "biggest:broken-query"),
    ("orders", "total,", "total as gross,", REVENUE),
    ("orders", "country,", "", f"{BOARD} countries:broken-model tests:broken-test"),
    ("countries", "as n", "as number", "board:not-judged"),
    ("stg_orders", "}}", "}} where status = 'Paid'", "stg_orders:unknown-value"),
    ("orders", "(customer_id)", "(customer_id) join {{ ref('stg_lines') }} on order_id = id", "orders:grain"),
    (
        "countries",
        "from {{ ref('orders') }} group by 1",
        ", is_plain from {{ ref('orders') }} group by all",
        "countries:grain",
    ),
    ("stg_orders", "select", "select distinct", ""),
    ("all_orders", "select *", "with t as (select 1) select *", ""),
]


@pytest.mark.parametrize("target", TARGETS[1:], ids=["another target", "parsed"])
@pytest.mark.parametrize(("name", "old", "new", "expected"), EDITS)
def test_an_edit(gate, target, name, old, new, expected):
    ran = gate(edited(name, old, new, **target), "--json")
    assert (found(ran).split(), ran.status) == (sorted(expected.split()), int(bool(expected)))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"takings": {"alias": "cash"}}, "biggest:broken-query"),
        ({"takings": {"materialized": "ephemeral"}}, "biggest:broken-query"),
        ({"paid": {"materialized": "view"}}, ""),
        ({"stg_customers": {"materialized": "ephemeral"}}, ""),
    ],
)
def test_other_settings(gate, settings, expected):
    assert found(gate(manifest(settings=SETTINGS | settings), "--json")) == expected


def test_a_target_that_renames_every_table_breaks_nothing(gate):
    settings = {name: {"alias": f"kim_{name}"} for name in MODELS} | {"paid": SETTINGS["paid"]}
    assert found(gate(manifest(settings=settings), "--json")) == ""


def test_a_column_that_the_sql_never_gave_is_not_lost(gate):
    models = MODELS | {"loads": "select loaded_on from {{ ref('stg_customers') }}"}
    models["stg_customers"] += " -- A note."
    assert found(gate(manifest(models), "--json")) == ""


def test_a_column_that_is_spelt_out_beside_a_macro_is_followed(bundle, cli, tmp_path):
    def project(sql):
        template = sql.replace("customer_id, status", "{{ adapter.get_columns_in_relation(t) }}")
        found = manifest(MODELS | {"stg_orders": sql}, fields={"stg_orders": {"raw_code": template}})
        (tmp_path / "manifest.json").write_text(json.dumps(found))
        return tmp_path / "manifest.json"

    copy, sql = shutil.copytree(bundle, tmp_path / "copy"), MODELS["stg_orders"]
    reference_agent.enrich(
        "duckdb", bundle.parent / "shop.duckdb", copy, schema="*", model="none", dbt=project(sql)
    )
    for old, expected in [
        (", note", f"{BOARD} orders:broken-model"),
        (" customer_id, status,", "stg_orders:not-judged"),
    ]:
        path = project(sql.replace(old, "") + ("" if old == ", note" else " {# run_query() #}"))
        assert found(cli("check", "--dbt", path, "--bundle", copy, "--json")) == expected


def test_a_removed_model_breaks_what_still_reads_it(gate):
    models = {name: sql for name, sql in MODELS.items() if name != "orders"}
    expected = f"{BOARD} countries:broken-model {REVENUE} tests:broken-test"
    assert found(gate(manifest(models), "--json")) == expected


def test_a_renamed_model_that_keeps_its_table_breaks_nothing(gate):
    models = {name.replace("takings", "income"): sql for name, sql in MODELS.items()}
    assert found(gate(manifest(models, SETTINGS | {"income": {"alias": "money"}}), "--json")) == ""


@pytest.mark.parametrize(("column", "expected"), [("double", ""), ("total", "second:unknown-column")])
def test_new_models_read_each_other(gate, column, expected):
    new = {"second": f"select {column} from {{{{ ref('first') }}}}"}
    new["first"] = "select 2 * total as double from {{ ref('orders') }}"
    assert found(gate(manifest(MODELS | new), "--json")) == expected


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"language": "python"}, "stg_orders:not-judged"),
        (
            {"compiled_code": None, "raw_code": "{% for c in cs %}{{ c }}{% endfor %}"},
            "stg_orders:not-judged",
        ),
        (
            {"compiled_code": None, "raw_code": "select id, {{ rest() }} from t"},
            "stg_orders:not-judged stg_orders:unknown-table",
        ),
        (
            {"config": {"contract": {"enforced": True}}, "columns": {"id": {}}},
            f"{BOARD} stg_orders:broken-model",
        ),
        ({"config": {"materialized": "incremental"}}, "stg_orders:full-refresh"),
    ],
)
def test_what_dbt_says_of_a_changed_model(gate, fields, expected):
    project = edited("stg_orders", "note", "note, 1 as extra", fields={"stg_orders": fields})
    assert found(gate(project, "--json")).replace(f"{BOARD} ", "") == expected.replace(f"{BOARD} ", "")


def test_a_new_macro_breaks_models_whose_files_are_the_same(gate):
    project = manifest()
    node = project["nodes"]["model.shop.stg_customers"]
    node["compiled_code"] = node["compiled_code"].replace("country", "country as land")
    assert found(gate(project, "--json")) == f"{BOARD} orders:broken-model"


def test_columns_that_a_macro_read_from_the_warehouse_are_no_break(gate):
    listed = 'select id, customer_id, status, total, note, extra from "shop"."marts"."stg_orders"'
    star = {
        "raw_code": "select {{ star(ref('stg_orders')) }} from {{ ref('stg_orders') }}",
        "compiled_code": listed,
    }
    star["depends_on"] = {"nodes": ["model.shop.stg_orders"], "macros": ["macro.utils.star"]}
    project = manifest(fields={"all_orders": star})
    assert found(gate(project, "--json")) == "all_orders:unknown-column"
    project["macros"] = {"macro.utils.star": {"macro_sql": "{{ adapter.get_columns_in_relation(t) }}"}}
    assert found(gate(project, "--json")) == "all_orders:not-judged"


@pytest.mark.parametrize(("header", "expected"), [("code,rate", ""), ("code,ratio", "rated:unknown-column")])
def test_a_seed_s_columns_come_from_its_file(gate, header, expected):
    project = manifest(MODELS | {"rates": "", "rated": "select rate from {{ ref('rates') }}"})
    project["nodes"]["model.shop.rates"] |= {"resource_type": "seed", "original_file_path": "rates.csv"}
    Path("rates.csv").write_text(f"{header}\na,1\n")
    assert found(gate(project, "--json")) == expected


def test_a_finding_has_the_line_of_the_model_s_own_file_and_its_cause(gate):
    [finding] = json.loads(gate(edited("paid", "id, total", "id"), "--json").out)["findings"]
    assert (finding["path"], finding["line"], finding["severity"]) == ("models/takings.sql", 5, "error")
    assert "`paid` loses `total`" in finding["message"]


@pytest.mark.parametrize(
    ("settings", "status"),
    [("", 1), ("allow-warnings = true", 0), ("ignore = ['not-judged']", 0), ("ignore = ['not-jugded']", 2)],
)
def test_settings(gate, settings, status):
    Path("reference-agent.toml").write_text(settings)
    assert gate(edited("countries", "as n", "as number")).status == status


def test_an_error_fails_although_warnings_are_allowed(gate):
    assert gate(edited("paid", "id, total", "id"), "--allow-warnings").status == 1


def test_the_settings_of_enrich_do_not_switch_the_gate_on(cli, bundle, tmp_path):
    (settings := tmp_path / "settings.toml").write_text("dbt = 'nowhere.json'\nsummary = 'night.md'")
    assert cli("check", "SELECT id FROM marts.orders", "--bundle", bundle, "--config", settings).status == 0
    assert not (tmp_path / "night.md").exists()


def test_the_summary_and_the_annotations(gate, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    ran = gate(edited("paid", "id, total", "id"), "--summary", "comment.md", "--json")
    assert found(ran) == "takings:broken-model"
    assert ran.err.startswith("::error file=models/takings.sql,line=5,title=broken-model::`takings` breaks.")
    assert Path("comment.md").read_text().startswith("## 1 error\n\nNew or changed: `paid`.\n\n### Errors")


def test_text_stays_text():
    finding = Finding("grain", "a,b:c%.sql", "100%\n::error::<b>[x](y)")
    assert (
        annotation(finding)
        == "::warning file=a%2Cb%3Ac%25.sql,line=1,title=grain::100%25%0A::error::<b>[x](y)"
    )
    assert r"&lt;b>\[x\](y)" in comment([finding])
    assert len(comment([Finding("grain", "a", "long " * 200)] * 900)) < 65_536


def test_a_bundle_without_dbt_is_refused(gate, bundle, cli, tmp_path):
    gate(manifest())
    plain = shutil.copytree(bundle, tmp_path / "plain", ignore=shutil.ignore_patterns("project.json"))
    ran = cli("check", "--dbt", "target/manifest.json", "--bundle", plain)
    assert (ran.status, "enrich --dbt" in ran.err) == (2, True)


def test_a_later_compile_changes_no_record(bundle, tmp_path):
    copy = shutil.copytree(bundle, tmp_path / "copy")
    (path := tmp_path / "manifest.json").write_text(json.dumps(manifest(now="2027-05-05 10:00")))
    reference_agent.enrich("duckdb", bundle.parent / "shop.duckdb", copy, schema="*", model="none", dbt=path)
    assert files_of(copy / ".reference-agent/lineage") == files_of(bundle / ".reference-agent/lineage")


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select amount from {{ ref('takings') }}", []),
        ("select totl from {{ source('raw', 'orders') }}", [("unknown-column", 1)]),
        (
            "{{ config(\n  post_hook='x {{ this }}'\n) }}{# a\nb #}\nselect x from {{ref(\"orders\")}}",
            [("unknown-column", 5)],
        ),
        ("select id from {{ ref('ordrs') }}", [("unknown-table", 1)]),
        ("select id from {{ ref('paid') }}", []),
        ("select status from {{ ref('paid') }} as p", [("unknown-column", 1)]),
        ("select id,\n{{ cents('total') }} from {{ ref('orders') }}", [("unreadable-sql", 2)]),
        (
            "select id from {{ ref('orders') }} {% if is_incremental() %} "
            "where id > (select max(id) from {{ this }}) {% endif %}",
            [],
        ),
        ("select '{{ x }}' as a -- {# no\nfrom marts.orders", []),
    ],
)
def test_plain_check_reads_templates(bundle, sql, expected):
    assert [(each.rule, each.line) for each in reference_agent.check(bundle, sql)] == expected


def test_a_repair_keeps_the_jinja(bundle):
    sql = "{{ config(\n  tags=['a']) }}\n{# Why. #}\n"
    sql += "select id from {{ source('raw', 'orders') }} where note = null"
    [finding] = reference_agent.check(bundle, sql)
    assert finding.repair == sql.replace("= null", "is null")


def test_any_template_keeps_its_lines_and_comes_back_as_written():
    chance = random.Random(0)
    pieces = [
        "select ",
        "\n",
        "'{{'",
        "-- it's {#\n",
        "/* {{ a }} */",
        "{# don't\n #}",
        "{{- this -}} ",
        "{% endif %}",
    ]
    pieces += ["{{ ref('a') }} ", "{{ source(\n'a', \"b\") }} ", "{{ config(a='}}',\n b={'c': {'d': 1}}) }}"]
    for text in ("".join(chance.choices(pieces, k=8)) for _ in range(500)):
        template = Template(text, lambda call: f"s.{call.name}")
        assert not template.unfilled_line
        assert (template.sql.count("\n"), template.restored(template.sql)) == (text.count("\n"), text)


def test_a_repair_may_put_a_filter_around_a_call():
    template = Template("from {{ ref('a') }}", lambda call: "s.a")
    repaired = template.sql.replace("s.a", "(select * from s.a where x) as a")
    assert template.restored(repaired) == "from (select * from {{ ref('a') }} where x) as a"
