"""Privacy flows along views, dbt's whole manifest and copies."""

import duckdb
import pytest

from reference_agent.catalog.lineage import ColumnRef, Lineage, Link
from reference_agent.evidence.lineage.tracing import Tracer, trace_views
from tests.support.manifests import model, save_manifest
from tests.support.team_fixtures import files_of

BAND = ("--private-column", "staff.band")
PII = {"band": {"tags": ["pii"]}}
CHILD = "CREATE TABLE child AS SELECT id AS n, team AS side, lower(band) || '-MARK' AS level FROM staff"
SQL = "select id as n, team as side, lower(band) || '!' as level from {}"


def dbt(team, *nodes):
    return "--dbt", save_manifest(team.bundle.parent, *nodes)


def staff(**fields):
    return model("staff", relation_name='"dev"."main"."staff"', **fields)


def child(reads="staff", **code):
    return model("child", reads=[reads], **(code or {"compiled_code": SQL.format('"dev"."main"."staff"')}))


@pytest.mark.parametrize(
    "code",
    [
        {},
        {"compiled_code": SQL.format("staff") + " where id not in (" + "123456, " * 4000 + "0)"},
        {"raw_code": "{{ config(x=1) }} {# note #}" + SQL.format("{{ ref('staff') }}")},
        {"raw_code": SQL.format("{{ ref('staff') }} {% if is_incremental() %} where id > 0 {% endif %}")},
        {"compiled_code": "with s as (select * from staff), c as (" + SQL.format("s") + ") select * from c"},
    ],
    ids=["compiled", "long", "parsed", "incremental", "stars"],
)
def test_a_mark_comes_down_to_just_the_columns_that_are_made_from_it(office, team, code):
    team.sql(CHILD)
    found = office.run(*dbt(team, staff(columns=PII), child(**code)))
    assert [name for name in found if name.startswith("child")] == ["child.level"]
    office.run("--force")
    assert office.places_of() == []


@pytest.mark.parametrize(
    ("code", "visible"),
    [
        ({"raw_code": "select id as n, team as side, {{ grade() }} as level from {{ ref('staff') }}"}, True),
        ({"raw_code": "select id as n, team as side, {{ the_rest() }} from {{ ref('staff') }}"}, True),
        ({"raw_code": "select {% for c in cs %} {{ c }}, {% endfor %} 1 from {{ ref('staff') }}"}, False),
        ({"raw_code": "{{ union_relations([ref('staff')]) }}"}, False),
        ({"language": "python", "raw_code": "def model(dbt, session): ..."}, False),
    ],
)
def test_what_cannot_be_traced_is_withheld_and_reported(office, team, code, visible):
    team.sql(CHILD)
    office.run(*dbt(team, staff(columns=PII), child()))
    office.run(*dbt(team, staff(columns=PII), child(**code)))
    assert office.places_of() == []
    assert ("`blue`" in team.text("tables/child")) == visible
    assert visible or "cannot be traced" in office.notices("tables/child")
    office.run(*dbt(team, staff(columns=PII), child()))
    assert "`blue`" in team.text("tables/child") and not office.notices("tables/child")


@pytest.mark.parametrize("marked", ["source", "whole source", "staging"])
@pytest.mark.parametrize("materialized", ["table", "ephemeral"])
def test_a_mark_outside_the_bundle_comes_down(office, team, marked, materialized):
    team.sql(f"{CHILD}; DROP TABLE staff")
    marks = {"source": {"columns": PII}, "whole source": {"tags": ["pii"]}}.get(marked, {})
    source = model("hr", "raw", resource_type="source", relation_name='"dev"."raw"."hr"', **marks)
    staging = model(
        "stg", "staging", PII if marked == "staging" else {}, ["hr"], config={"materialized": materialized}
    )
    staging["model.shop.stg"]["compiled_code"] = 'select * from "dev"."raw"."hr"'
    inlined = 'with __dbt__cte__stg as (select * from "dev"."raw"."hr") ' + SQL.format("__dbt__cte__stg")
    sql = inlined if materialized == "ephemeral" else SQL.format('"main"."staging"."stg"')
    office.run(*dbt(team, source, staging, child("stg", compiled_code=sql)))
    office.run("--force")
    assert office.places_of() == []
    assert ("`blue`" in team.text("tables/child")) == (marked != "whole source")


def test_only_a_manifest_that_has_the_model_without_the_mark_releases_it(office, team):
    team.sql(CHILD)
    office.run(*dbt(team, staff(columns=PII), child()))
    office.run(*dbt(team, model("orders")))
    assert office.places_of() == []
    office.run(*dbt(team, staff(), child()))
    assert {"tables/staff.md", "tables/child.md"} <= set(office.places_of())


def test_a_choice_reaches_a_models_child_and_its_raw_parent_without_the_manifest(office, team):
    team.sql(f"{CHILD}; CREATE TABLE raw AS SELECT id AS k, team AS c1, ' ' || band AS c2 FROM staff")
    made = {"reads": ["raw"], "compiled_code": "select k as id, c1 as team, trim(c2) as band from main.raw"}
    office.run(*dbt(team, model("raw"), staff(**made), child()))
    assert office.run(*BAND) == {
        "staff.band": "by --private-column",
        "raw.c2": "by a column with the same values",
        "child.level": "by the column it is made from",
    }
    assert office.places_of() == []


def test_a_view_that_calls_a_column_by_a_private_name_makes_it_private(office, team):
    team.sql(
        "CREATE VIEW v AS SELECT band AS last_name FROM staff; CREATE VIEW w AS SELECT band AS b FROM staff"
    )
    assert {"staff.band", "v.last_name", "w.b"} <= office.run().keys()
    assert office.places_of() == []


def test_a_mixture_makes_none_of_its_other_parts_private(office, team):
    team.sql("CREATE VIEW v AS SELECT band AS x FROM staff UNION ALL SELECT status FROM orders")
    assert office.run(*BAND).keys() == {"customers.email", "staff.band", "v.x"}


@pytest.mark.parametrize(
    ("expression", "is_private"),
    [
        ("CASE WHEN band = 'MARK1' THEN 'top' ELSE 'rest' END", True),
        ("max(band) OVER ()", True),
        ("row_number() OVER (PARTITION BY band ORDER BY band)", False),
        ("CASE WHEN band IS NULL THEN 'new' ELSE 'old' END", False),
        ("count(band) OVER ()", False),
    ],
)
def test_a_recoding_passes_privacy_on_and_a_count_or_an_order_does_not(office, team, expression, is_private):
    team.sql(f"CREATE VIEW v AS SELECT {expression} AS x FROM staff")
    assert ("v.x" in office.run(*BAND, "--model", "none")) == is_private


@pytest.mark.parametrize(
    "copy",
    [
        "SELECT * FROM staff",
        "SELECT id, team, band, 1 AS loaded FROM staff WHERE id < 9",
        "SELECT id, band FROM staff",
        "SELECT id, team, band AS grade FROM staff",
    ],
)
def test_a_copy_is_private_with_its_original_in_both_directions(office, team, copy):
    team.sql(f"CREATE TABLE other AS {copy}")
    name = "other.grade" if "grade" in copy else "other.band"
    assert office.run(*BAND)[name] == "by a column with the same values"
    assert office.places_of() == []
    settled = team.files()
    office.run()
    assert team.files() == settled
    office.run("--public-column", "staff.band")
    assert "tables/other.md" in office.places_of()
    office.run("--private-column", name)
    assert office.places_of() == []


def test_a_copy_stays_private_once_its_original_has_changed_or_gone(office, team):
    team.sql("CREATE TABLE other AS SELECT * FROM staff")
    office.run(*BAND)
    for change in ("UPDATE staff SET band = 'new'", "DROP TABLE staff"):
        team.sql(change)
        office.run("--force")
        assert office.places_of() == []


def test_a_look_alike_is_withheld_only_until_it_can_be_compared(office, team):
    team.sql("CREATE TABLE acts AS SELECT id, team, 'group ' || (id % 2) AS band FROM staff")
    assert "acts.band" in office.run(*BAND, "--include", "acts")
    office.run()
    assert "`group 1`" in team.text("tables/acts")
    assert office.run("--include", "acts") == {}


def test_a_view_of_another_schema_is_read_through(cli, tmp_path):
    with duckdb.connect(str(tmp_path / "d.duckdb")) as connection:
        connection.execute("""
            CREATE TABLE staff AS SELECT i AS id, 'MARK' || i % 2 AS band, 'red' AS team FROM range(20) r(i);
            CREATE SCHEMA far; CREATE VIEW far.first AS SELECT band AS a, team AS b FROM main.staff;
            CREATE VIEW far.second AS SELECT * FROM far.first;
            CREATE VIEW near AS SELECT a AS x, b AS y FROM far.second""")
    source = ["--source", "duckdb", "--dataset", tmp_path / "d.duckdb", "--model", "none"]
    report = cli("enrich", *source, "--out", tmp_path / "b", *BAND, "--json").json
    assert [(each["concept"], each["column"]) for each in report["withheld"]] == [
        ("tables/near", "x"),
        ("tables/staff", "band"),
    ]
    assert not any(b"MARK" in data for data in files_of(tmp_path / "b").values())


def test_the_graph_tells_the_same_values_from_derived_ones(database_on):
    _, catalog = database_on(
        "duckdb",
        "CREATE TABLE t (a TEXT, b INT, c INT)",
        "CREATE VIEW v AS SELECT upper(a) AS x, b + c AS y, to_json(t) AS z FROM t WHERE c > 0",
    )
    lineage = Lineage(catalog, trace_views(catalog, Tracer(catalog)))
    a, b, c, x, y, z = map(ColumnRef, "tttvvv", "abcxyz")
    assert (lineage.sources(x), lineage.sources(y)) == ([Link(a, True)], [Link(b, False), Link(c, False)])
    assert Link(x, True) in lineage.users(a) and lineage.untraced("v") == [z]
    assert (lineage.inputs("v"), lineage.readers("t")) == (["t"], ["v"])
