"""What lies behind a view on BigQuery: other databases, models, routines, and other datasets' policies."""

import pytest

from reference_agent.catalog import Reason
from reference_agent.catalog.privacy import Privacy
from reference_agent.engines import NotAffordable, QueryError
from reference_agent.evidence.privacy.columns import private_columns
from reference_agent.okf.bundle import Bundle
from tests.support.manifests import data_test, save_manifest
from tests.support.manifests import model as dbt_model
from tests.support.privacy import through_views
from tests.support.strict_bigquery.rest import Refused
from tests.support.strict_bigquery.tables import field, model, routine, table, view
from tests.support.team_fixtures import files_of

FIELDS = "id INTEGER, kind STRING"
ROWS = [(n, "ab"[n % 2]) for n in range(1, 41)]
FEDERATED = """SELECT * FROM EXTERNAL_QUERY('us.shop', "SELECT 1 AS id, 'a' AS kind")"""
REMOTE = {"remoteFunctionOptions": {"endpoint": "https://example.com/f"}}
TAG = {"policyTags": {"names": ["tag"]}}
TABLE_FUNCTION = "TABLE_VALUED_FUNCTION"


@pytest.fixture
def warehouse(strict_bigquery):
    """The bundle is on `p.d`."""
    strict_bigquery.add("p.d", table("t", FIELDS, ROWS))
    strict_bigquery.add(
        "far-1.x",
        table("plain", FIELDS, ROWS),
        table("plain_20240101", FIELDS, ROWS),
        table("nested", [field("id", "INTEGER"), field("kinds", "STRING", mode="REPEATED")], [(1, ["a"])]),
        table("closed", FIELDS, ROWS, is_hidden=True),
        table("files", FIELDS, ROWS, type="EXTERNAL"),
        table("closed_files", FIELDS, ROWS, type="EXTERNAL", is_hidden=True),
        view("live", FIELDS, FEDERATED),
        view("over_live", FIELDS, "SELECT * FROM x.live"),
        view("closed_view", FIELDS, FEDERATED) | {"is_hidden": True},
        routine("ask", "x", **REMOTE),
        routine("python", "x", language="PYTHON"),
        routine("script", "x", language="JAVASCRIPT", definitionBody="return AI.GENERATE(x);"),
        routine("wraps", "LOWER(`far-1.x.ask`(x))"),
        routine("tidy", "LOWER(x)"),
        routine("closed_code", "LOWER(x)", is_hidden=True),
        routine("live_rows", "SELECT * FROM `far-1.x.over_live`", "", TABLE_FUNCTION),
        routine("same", "SELECT * FROM given", "given", TABLE_FUNCTION),
        model("gemini", is_remote=True),
        model("linear"),
        model("closed_model", is_hidden=True),
    )
    spanner = {"externalDatasetReference": {"externalSource": "google-cloudspanner:/projects/p"}}
    strict_bigquery.add("p.spanner", table("t", FIELDS, ROWS), **spanner)
    return strict_bigquery


@pytest.fixture
def enrich(cli, warehouse, tmp_path):
    def run(*flags, status=0):
        place = ("--source", "bq", "--dataset", "p.d", "--out", tmp_path / "b")
        ran = cli("enrich", *place, "--json", *flags)
        assert ran.status == status, ran
        return ran.json

    return run


def outside(warehouse):
    return [name for job in warehouse.jobs for name in job.outside]


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        (FEDERATED, "EXTERNAL_QUERY"),
        (FEDERATED.replace("EXTERNAL_QUERY(", "external_query /* ' */ ("), "EXTERNAL_QUERY"),
        ("SELECT * FROM `far-1.x.over_live`", "EXTERNAL_QUERY"),
        ("SELECT * FROM `far-1`.x.live_rows()", "EXTERNAL_QUERY"),
        ("SELECT * FROM `far-1.x.same`(TABLE far-1.x.live)", "EXTERNAL_QUERY"),
        ("SELECT t.* FROM d.t, `far-1.x.live` WHERE AI.IF('x')", "AI.IF"),
        ("SELECT t.* FROM d.t AS t, `far-1.x.live` AS d", "EXTERNAL_QUERY"),
        ("SELECT id, AI.GENERATE(kind, connection_id => 'us.c').result AS kind FROM d.t", "AI.GENERATE"),
        ("SELECT * FROM ML.GENERATE_TEXT(MODEL `far-1.x.gemini`, TABLE d.t)", "remote model gemini"),
        ("SELECT * FROM ML.PREDICT(MODEL far-1.x.gemini, (SELECT * FROM d.t))", "remote model gemini"),
        ("SELECT id, `far-1`.x.ask(kind) AS kind FROM d.t", "remote function ask"),
        ("SELECT id, SAFE.`far-1.x.wraps`(kind) AS kind FROM d.t", "remote function ask"),
        ("SELECT id, `far-1.x.python`(kind) AS kind FROM d.t", "remote function python"),
        ("SELECT * FROM `far-1.x.same`(TABLE far-1.x.files)", "external table files"),
        ("SELECT * FROM spanner.t", "external table t"),
        ("SELECT * FROM `far-1.x.closed_view`", "may not look into far-1.x.closed_view"),
        ("SELECT * FROM `far-1.x.closed_files`", "may not look into far-1.x.closed_files"),
        ("SELECT id, `far-1.x.closed_code`(kind) AS kind FROM d.t", "may not look into far-1.x.closed_code"),
        ("SELECT * FROM ML.PREDICT(MODEL far-1.x.closed_model, TABLE d.t)", "may not look into"),
    ],
)
def test_a_cost_that_bytes_do_not_tell_needs_scan(warehouse, opened, sql, cause):
    warehouse.add("p.d", view("inner_", FIELDS, sql), view("v", FIELDS, "SELECT * FROM d.inner_"))
    query = "SELECT COUNT(kind) > 0 FROM `p.d.v`"
    with pytest.raises(NotAffordable, match=f"{cause}.*--scan"):
        opened("bq", "p.d", scan=("other",)).query(query)
    assert all(job.is_dry for job in warehouse.jobs)
    for name in ("v", "d.inner*"):
        assert opened("bq", "p.d", scan=(name,)).query(query) == [(True,)]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT id, 'AI.GENERATE(x)' AS kind FROM d.t -- was EXTERNAL_QUERY('us.shop', '')",
        "SELECT id, `far-1.x.tidy`(`far-1.x.script`(kind)) AS kind FROM d.t",
        "SELECT id, SAFE.UPPER(NET.HOST(kind)) AS kind FROM d.t AS ai WHERE ai.id IN (1, 2)",
        "SELECT * FROM ML.PREDICT(MODEL `far-1.x.linear`, TABLE d.t)",
        "SELECT * FROM `far-1.x.same`(TABLE d.t)",
        "SELECT * FROM `far-1.x.closed`",
        "SELECT * FROM `far-1.x.plain_*`",
        "SELECT id, (SELECT MAX(k) FROM n.kinds AS k) AS kind FROM `far-1.x.nested` AS n",
        "WITH live AS (SELECT * FROM d.t) SELECT * FROM live",
    ],
)
def test_an_ordinary_view_needs_no_scan(warehouse, opened, sql):
    warehouse.add("p.d", view("v", FIELDS, sql))
    assert opened("bq", "p.d").query("SELECT COUNT(kind) > 0 FROM `p.d.v`") == [(True,)]
    assert outside(warehouse) == []


def test_naming_one_view_releases_no_other(warehouse, opened):
    warehouse.add("p.d", view("one", FIELDS, FEDERATED), view("two", FIELDS, FEDERATED))
    with pytest.raises(NotAffordable):
        opened("bq", "p.d", scan=("one",)).query("SELECT 1 FROM `p.d.one` JOIN `p.d.two` USING (id)")


def test_an_outage_is_a_failure_and_not_a_hidden_table(warehouse, opened, monkeypatch):
    warehouse.add("p.d", view("v", FIELDS, "SELECT * FROM `far-1.x.plain`"))
    answer = warehouse.answer

    def over_quota(method, path, *rest):
        if "/tables/plain" in path:
            raise Refused("Quota exceeded.", "quotaExceeded", 403)
        return answer(method, path, *rest)

    monkeypatch.setattr(warehouse, "answer", over_quota)
    with pytest.raises(QueryError, match="Quota") as raised:
        opened("bq", "p.d").query("SELECT id FROM `p.d.v`")
    assert not isinstance(raised.value, NotAffordable)


def test_no_stage_runs_such_a_view(enrich, cli, warehouse, model_server, tmp_path):
    sql = "SELECT id, id AS t_id, `far-1.x.ask`(kind) AS kind, NULL AS deleted_at FROM d.t"
    warehouse.add("p.d", view("v", "id INTEGER, t_id INTEGER, kind STRING, deleted_at INTEGER", sql))
    manifest = save_manifest(
        tmp_path,
        *(dbt_model(name, "d", database="p") for name in "tv"),
        data_test("unique", "v", "kind"),
        data_test("relationships", "t", "id", "v", field="id"),
        data_test("relationships", "v", "t_id", "t", field="id"),
    )
    notices = enrich("--dbt", manifest)["notices"]
    assert any("remote function ask" in each["message"] for each in notices if each["subject"] == "tables/v")
    questions = tmp_path / "questions.yaml"
    questions.write_text("- question: How many?\n  sql: SELECT COUNT(kind) FROM p.d.v\n")
    place = ("--source", "bq", "--dataset", "p.d", "--bundle", tmp_path / "b")
    ran = cli("eval", *place, questions)
    assert "--scan" in ran.out + ran.err
    assert outside(warehouse) == []

    enrich("--dbt", manifest, "--scan", "v")
    assert outside(warehouse) and "on all rows" in Bundle(tmp_path / "b").read("tables/v.md").body


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT id, `far-1.x.first`(id) AS kind FROM d.t",
        "SELECT id, `far-1.x.closed_lookup`(id) AS kind FROM d.t",
        "SELECT * FROM `far-1.x.all_bands`()",
        "SELECT * FROM `far-1.x.bands`",
    ],
)
def test_privacy_follows_routines_and_outside_views(enrich, warehouse, tmp_path, sql):
    lookup = "(SELECT MAX(kind) FROM `far-1.x.bands` AS b WHERE b.id = x)"
    warehouse.add(
        "far-1.x",
        view("bands", FIELDS, "SELECT id, band AS kind FROM p.d.grades"),
        routine("first", "`far-1.x.second`(x)"),
        routine("second", lookup.replace("= x", "> 0")),
        routine("closed_lookup", lookup.replace("= x", "> 0"), is_hidden=True),
        routine("all_bands", "SELECT id, band AS kind FROM p.d.grades", "", TABLE_FUNCTION),
    )
    grades = table("grades", "id INTEGER, band STRING", [(n, "MARK") for n, _ in ROWS])
    warehouse.add("p.d", grades, view("v", FIELDS, sql))
    enrich("--model", "none", "--private-column", "grades.band", "--scan", "v")
    assert "on all rows" in Bundle(tmp_path / "b").read("tables/v.md").body
    assert not any(b"MARK" in data for data in files_of(tmp_path / "b").values())


def test_a_view_that_reads_through_a_routine_has_no_version(warehouse, opened):
    warehouse.add("p.d", routine("top", "(SELECT MAX(kind) FROM `far-1.x.plain`)", ""))
    warehouse.add(
        "p.d",
        view("tidied", FIELDS, "SELECT id, `far-1.x.tidy`(kind) AS kind FROM d.t"),
        view("looked_up", FIELDS, "SELECT id, d.top() AS kind FROM d.t"),
        view("over", FIELDS, "SELECT * FROM d.looked_up"),
    )
    catalog = opened("bq", "p.d").read_catalog()
    assert {each.name for each in catalog.tables if each.data_version} == {"t", "tidied"}
    assert catalog.routines == {"tidy": "LOWER(x)", "top": "(SELECT MAX(kind) FROM `far-1.x.plain`)"}


@pytest.fixture
def guarded(warehouse):
    box = field("box", "RECORD", field("code", "STRING", **TAG), mode="REPEATED")
    fields = [field("id", "INTEGER"), field("Code", "STRING", **TAG), box]
    rows = [(n, "MARK", [{"code": "MARK"}]) for n, _ in ROWS]
    warehouse.add(
        "far-1.x",
        table("Cases", fields, rows),
        table("cases_20240101", fields, rows),
        table("closed_cases", fields, rows, is_hidden=True),
        view("renamed", "a INTEGER, b STRING", "SELECT id AS a, code AS b FROM x.Cases"),
        routine("code_of", "(SELECT MAX(code) FROM `far-1.x.Cases`)"),
        routine("all_cases", "SELECT id AS a, code AS b FROM `far-1.x.Cases`", "", TABLE_FUNCTION),
    )
    return warehouse


@pytest.mark.parametrize(
    ("sql", "tagged"),
    [
        ("SELECT id AS a, UPPER(CODE) AS b FROM {t}", "b"),
        ("SELECT id AS a, Cases.code AS b FROM far-1.x.Cases", "b"),
        ("SELECT id AS a, COUNT(*) AS b FROM {t} GROUP BY 1", ""),
        ("SELECT id, code FROM {t}", "b"),
        ("SELECT * EXCEPT (box) FROM {t}", "ab"),
        ("SELECT * FROM `far-1.x.renamed`", "b"),
        ("SELECT id AS a, code AS b FROM `far-1.x.cases_*`", "b"),
        ("WITH c AS (SELECT * FROM {t}) SELECT id AS a, code AS b FROM c", "b"),
        ("SELECT id AS a, kind AS b FROM d.t UNION ALL SELECT id, code FROM {t}", "b"),
        ("SELECT id AS a, kind AS b FROM d.t JOIN {t} USING (id)", ""),
        ("SELECT id AS a, TO_JSON_STRING(c) AS b FROM {t} AS c", "b"),
        ("SELECT id AS a, TO_JSON_STRING(Cases) AS b FROM {t}", "b"),
        ("SELECT id AS a, TO_JSON_STRING(c) AS b FROM (SELECT * FROM {t}) AS c", "b"),
        ("SELECT id AS a, (SELECT MAX(code) FROM {t}) AS b FROM d.t", "b"),
        ("SELECT id AS a, (SELECT c.code) AS b FROM {t} AS c", "b"),
        ("SELECT id AS a, ARRAY(SELECT AS STRUCT * FROM {t}) AS b FROM d.t", "b"),
        ("SELECT id AS a, ARRAY(SELECT AS STRUCT c.*) AS b FROM {t} AS c", "b"),
        ("SELECT id AS a, box[0].code AS b FROM {t}", "b"),
        ("SELECT id AS a, e.code AS b FROM {t}, UNNEST(box) AS e", "b"),
        ("SELECT id AS a, e AS b FROM {t}, UNNEST([code]) AS e", "b"),
        ("SELECT id AS a, e.code AS b FROM {t} AS c, c.box AS e", "b"),
        ("SELECT id AS a, (SELECT MAX(e.code) FROM UNNEST(box) AS e) AS b FROM {t}", "b"),
        ("SELECT id AS a, (SELECT MAX(e.code) FROM c.box AS e) AS b FROM {t} AS c", "b"),
        ("SELECT id AS a, s.x AS b FROM (SELECT id, STRUCT(code AS x) AS s FROM {t})", "b"),
        ("SELECT id AS a, b FROM (SELECT id, code FROM {t}) UNPIVOT (b FOR n IN (code))", "ab"),
        ("SELECT id AS a, `far-1.x.code_of`(id) AS b FROM d.t", "b"),
        ("SELECT * FROM `far-1.x.all_cases`()", "ab"),
        ("SELECT id AS a, code AS b FROM `far-1.x.same`(TABLE {t})", "ab"),
        ("FROM {t} |> CALL `far-1.x.same`() |> SELECT id AS a, code AS b", "ab"),
    ],
)
def test_a_column_made_from_an_outside_policy_tag_is_protected(guarded, opened, sql, tagged):
    guarded.add("p.d", view("v", "a INTEGER, b STRING", sql.format(t="`far-1.x.Cases`")))
    catalog = opened("bq", "p.d").read_catalog()
    private = private_columns(catalog.by_ref["v"], through_views(catalog, Privacy()))
    assert private == dict.fromkeys(tagged, Reason.POLICY)


@pytest.mark.parametrize(("name", "reads"), [("Cases", "clear"), ("closed_cases", "masked")])
def test_protected_values_of_an_outside_table_stay_out(enrich, guarded, tmp_path, name, reads):
    guarded.protected_reads = reads
    guarded.add("p.d", view("v", FIELDS, f"SELECT id, code AS kind FROM `far-1.x.{name}`"))
    enrich("--model", "none")
    assert ("on all rows" in Bundle(tmp_path / "b").read("tables/v.md").body) == (name == "Cases")
    assert not any(b"MARK" in data for data in files_of(tmp_path / "b").values())
