"""`enrich` under BigQuery's own rules on samples, policies, wildcards and rights."""

import re
from contextlib import closing

import pytest

from reference_agent.engines import SourceOptions, open_source
from reference_agent.okf.bundle import Bundle
from tests.support.model_server import well_behaved
from tests.support.strict_bigquery import tables as public
from tests.support.strict_bigquery.tables import GIB, field, table, view

ROWS = range(1, 41)
KINDS = [(n, "ab"[n % 2]) for n in ROWS]
HUGE = {"size": 100 * GIB, "numRows": "900000000"}
BY_DAY = {"timePartitioning": {"type": "DAY", "field": "day"}, "requirePartitionFilter": True}
MATERIALIZED = {"materializedView": {"query": "SELECT day FROM p.d.log GROUP BY day"}}


@pytest.fixture
def enrich(cli, strict_bigquery, tmp_path):
    """Adds these tables, runs with no model, and gives the report."""

    def run(*tables, flags=("--model", "none"), dataset="p.d", status=0):
        strict_bigquery.add(dataset, *tables)
        ran = cli("enrich", "--source", "bq", "--dataset", dataset, "--out", tmp_path, "--json", *flags)
        assert ran.status == status, ran
        return ran.err if status == 2 else ran.json

    return run


@pytest.fixture
def body(tmp_path):
    return lambda name: Bundle(tmp_path).read(f"tables/{name}.md").body


def notices(report):
    return {notice["subject"].removeprefix("tables/"): notice["message"] for notice in report["notices"]}


def run_query(sql):
    with closing(open_source("bq", SourceOptions("p.d"))) as source:
        return source.query(sql)


@pytest.mark.parametrize(
    ("recipe", "unmeasured"),
    [("ga4", set()), ("stackoverflow", set()), ("crypto_bitcoin", {"inputs", "outputs"})],
)
def test_the_recipes_at_full_size(
    enrich, body, strict_bigquery, shared_data, model_server, recipe, unmeasured
):
    sizes = (20 * GIB, 20_000_000) if recipe == "ga4" else ()
    dataset, *tables = getattr(public, recipe)(shared_data, *sizes)
    report = enrich(*tables, dataset=dataset, flags=("--billing-project", "payer"))
    assert (strict_bigquery.refusals, report["failed"], report["dropped"]) == ([], [], [])
    assert report["bytes_billed"] == strict_bigquery.billed <= 10 * GIB
    names = [name.removeprefix("tables/") for name in report["created"] if name.startswith("tables/")]
    # A view cannot be sampled, and these two leave out their table's partition column.
    assert {name for name in names if "**Measured:**" not in body(name)} == unmeasured
    assert any("% sample" in body(name) for name in names)


def test_a_column_that_turns_private_during_a_run_is_not_paid_for_twice(enrich, body, strict_bigquery):
    enrich(
        table("tickets", "id INTEGER, detail STRING", [(n, f"zq{n % 2}@example.com") for n in ROWS]),
        view("starts", "id INTEGER, start STRING", "SELECT id, LEFT(detail, 3) AS start FROM p.d.tickets"),
    )
    assert "zq" not in body("starts") and "**Measured:**" in body("starts")
    profiles = [j for j in strict_bigquery.jobs if "starts" in j.sql and "GROUP BY" in j.sql and not j.is_dry]
    assert len(profiles) == 1


def test_a_sample_is_named_once_in_each_statement(enrich, body, strict_bigquery):
    key = {"tableConstraints": {"primaryKey": {"columns": ["id", "line"]}}}
    tags = [field("id", "INTEGER"), field("tags", "STRING", mode="REPEATED")]
    enrich(
        table("flat", "id INTEGER, kind STRING", KINDS, **HUGE),
        table("keyed", "id INTEGER, line INTEGER", [(n // 2, n % 2 * (n > 3)) for n in ROWS], **key, **HUGE),
        table("nested", tags, [(n, ["x", "y"]) for n in ROWS], **HUGE),
        table("staff", "id INTEGER, parent_id INTEGER", [(n, n // 2 or None) for n in ROWS], **HUGE),
    )
    assert strict_bigquery.refusals == []
    assert "on a 1% sample (40 rows)" in body("flat") and "`b`" in body("flat")
    assert "1 of its values repeat" in body("keyed")
    assert "`y`" in body("nested")


def test_a_sample_under_one_percent_and_a_range_partition(enrich, body, strict_bigquery):
    by_range = {"field": "id", "range": {"start": "0", "end": "100", "interval": "10"}}
    ranged = {"rangePartitioning": by_range, "requirePartitionFilter": True, "partitions": ["0", "10", "20"]}
    enrich(
        table("vast", "id INTEGER, kind STRING", KINDS, size=2000 * GIB),
        table("ranged", "id INTEGER, kind STRING", KINDS[:29], size=6 * GIB, **ranged),
    )
    assert strict_bigquery.refusals == []
    assert "a 0.1% sample" in body("vast")
    assert "the latest partition (10 rows)" in body("ranged")


def test_every_type_is_measured_in_one_statement(enrich, body, strict_bigquery):
    values = {
        "BYTES": "ab",
        "FLOAT": "1e20",
        "NUMERIC": "1.50",
        "BIGNUMERIC": "1e30",
        "BOOLEAN": True,
        "DATE": "2024-01-02",
        "DATETIME": "2024-01-02 03:04:05",
        "TIMESTAMP": "2024-01-02 03:04:05.5",
        "TIME": "03:04:05",
        "GEOGRAPHY": None,
        "JSON": '{"to": "ann@example.com"}',
        "INTERVAL": "1-2 3 4:5:6",
    }
    fields = [field(f"a {kind}", kind) for kind in values]
    row = {f"a {kind}": value for kind, value in values.items()}
    deep = field("in", "RECORD", field("x", "RECORD", *fields, mode="REPEATED"), mode="REPEATED")
    period = field("period", "RANGE", rangeElementType={"type": "DATE"})
    enrich(table("t", [*fields, deep, period], [{**row, "in": [{"x": [row]}]}, {}], **HUGE))
    assert strict_bigquery.refusals == []
    assert sum(job.billed > 0 for job in strict_bigquery.jobs) == 1
    assert all(body("t").count(f"{end}") >= 2 for end in ("1.5", "1e+20", "03:04:05", "2024-01-02"))
    assert "ann@" not in body("t")


def test_a_statement_that_is_too_large_is_halved(enrich, body, strict_bigquery):
    strict_bigquery.longest_query = 6000
    columns = ", ".join(f"c{n} INTEGER" for n in range(120))
    enrich(table("wide", columns, [range(1000, 1120)]))
    assert "Resources exceeded" in strict_bigquery.refusals[0]
    assert "1000" in body("wide") and "1119" in body("wide")


def test_row_level_security(enrich, body, strict_bigquery):
    secured = {"has_row_policy": True, "size": 2 * GIB, "numRows": "9000000"}
    report = enrich(
        table("visits", "id INTEGER, region STRING", [(n, "EU") for n in ROWS], **secured),
        table("unseen", "id INTEGER", has_row_policy=True, numRows="5000"),
        table("other", "id INTEGER, kind STRING", KINDS, size=3 * GIB),
        view("outer", "region STRING", "SELECT 'all' AS region FROM p.d.unseen UNION ALL SELECT 'one'"),
    )
    assert strict_bigquery.refusals == []
    assert strict_bigquery.billed <= report["bytes_billed"] < 5.1 * GIB
    assert "**Rows:** 9,000,000" in body("visits") and "constant" not in body("visits")
    assert all("on the rows that this account sees (" in body(name) for name in ("visits", "outer"))
    assert "see no rows" in notices(report)["unseen"] and "empty" not in body("unseen")
    assert "on all rows" in body("other")


def test_shards_under_row_level_security(enrich, body):
    rows = [(n, "EU") for n in ROWS]
    enrich(*(table(f"e_2026010{n}", "id INTEGER, region STRING", rows, has_row_policy=True) for n in (1, 2)))
    assert "the shard 20260102 of the rows that this account sees" in body("e_")
    assert "constant" not in body("e_")


def test_a_view_with_an_analysis_rule_is_not_queried(enrich, strict_bigquery):
    guarded = view("v", "id INTEGER", "SELECT 1 AS id")
    guarded["view"]["privacyPolicy"] = {"aggregationThresholdPolicy": {"threshold": "50"}}
    assert "analysis rule" in notices(enrich(guarded))["v"] and strict_bigquery.billed == 0


def test_traps_and_rules_on_a_sample(enrich, body, strict_bigquery, model_server):
    def with_rules(request):
        call = well_behaved(request)
        if request.subject == "Concept: tables/orders":
            call.args["rules"] = [{"text": f"Ids pass {n}.", "condition": f"id > {n}"} for n in (-1, 0)]
        return call

    model_server.respond = with_rules
    rows = [(n, None if n % 8 else "2026-01-02 03:04:05", 1_700_000_000 + n * 9000) for n in ROWS]
    # Wide enough that a rule on one column fits into the rules' share of the bill.
    schema = "id INTEGER, deleted_at TIMESTAMP, created INTEGER" + "".join(f", m{n} FLOAT" for n in range(20))
    rows = [(*row, *(row[0] * 7.3 + n for n in range(20))) for row in rows]
    enrich(table("orders", schema, rows, **HUGE), flags=())
    assert strict_bigquery.refusals == []
    assert "deleted_at IS NULL" in body("orders") and "`id > 0`" in body("orders")


@pytest.mark.parametrize(
    "protection",
    [
        {"dataPolicies": [{"name": "projects/p/locations/us/dataPolicies/x"}]},
        {"dataPolicyList": {"dataPolicies": [{"name": "projects/p/locations/us/dataPolicies/x"}]}},
        {"dataGovernanceTagsInfo": {"dataGovernanceTags": {"p/pii": "high"}}},
    ],
)
def test_a_data_policy_counts_as_a_policy_tag(enrich, body, strict_bigquery, protection):
    fields = [field("kind", "STRING"), field("finding", "STRING", **protection)]
    enrich(table("t", fields, [("ab"[n % 2], "MARK") for n in ROWS]))
    assert strict_bigquery.refusals == []
    assert "`a`" in body("t") and "MARK" not in body("t")


def test_a_tag_that_the_newest_shard_lacks_still_counts(enrich, body, strict_bigquery):
    strict_bigquery.protected_reads = "clear"
    rows = [(n, "MARK") for n in ROWS]
    tagged = [field("id", "INTEGER"), field("kind", "STRING", policyTags={"names": ["tag"]})]
    enrich(table("e_20260101", tagged, rows), table("e_20260102", "id INTEGER, kind STRING", rows))
    assert "on all rows" in body("e_") and "MARK" not in body("e_")


@pytest.mark.parametrize("flags", [("--dry-run",), ("--model", "none")])
def test_no_right_to_run_jobs(enrich, strict_bigquery, tmp_path, flags):
    strict_bigquery.may_run_jobs = False
    message = enrich(table("t", "id INTEGER"), flags=flags, status=2)
    assert all(part in message for part in ("bigquery.jobs.create", "--billing-project", "bigquery.jobUser"))
    assert len(strict_bigquery.jobs) == 1 and not list(tmp_path.rglob("*.md"))


def test_a_dry_run_shows_each_refusal_and_the_run_keeps_its_cause(enrich, strict_bigquery):
    cause = "Table p:d.locked: Permission bigquery.tables.getData denied (or it may not exist)."
    tables = table("locked", "id INTEGER", refusal=cause), table("open", "id INTEGER, kind STRING", KINDS)
    plan = enrich(*tables, view("broken", "id INTEGER", "SELECT gone FROM p.d.open"), flags=("--dry-run",))
    assert cause in notices(plan)["locked"] and "Unrecognized name: gone" in notices(plan)["broken"]
    assert "open" not in notices(plan) and strict_bigquery.billed == 0
    assert cause in enrich(status=1)["failed"][1]["message"]


@pytest.mark.parametrize(
    "intruder",
    [table("events_summary", "day DATE"), view("events_all", "id INTEGER", "SELECT 1 AS id")],
    ids=["table", "view"],
)
def test_a_wildcard_keeps_clear_of_other_tables(enrich, body, strict_bigquery, intruder):
    enrich(*(table(f"events_2026010{day}", "id INTEGER, kind STRING", KINDS) for day in (1, 2, 3)), intruder)
    assert strict_bigquery.refusals == []
    assert "p.d.events_20*" in body("events_") and "on all rows" in body("events_")
    example = re.search(r"SELECT[^`]*`p\.d\.[^`]*`[^`]*", body("events_"))[0]
    assert sorted(run_query(example)) == [("a", 60), ("b", 60)]


@pytest.mark.parametrize("scan", [(), ("--scan", "*")])
def test_what_no_query_can_read_is_no_failure(enrich, body, scan):
    def external(**settings):
        return {"type": "EXTERNAL", "externalDataConfiguration": settings}

    no_drive = "BigQuery BigQuery: Permission denied while getting Drive credentials."
    paths = {"mode": "AUTO", "requirePartitionFilter": True, "fields": ["kind"]}
    report = enrich(
        table("sheet", "id INTEGER", refusal=no_drive, **external(sourceFormat="GOOGLE_SHEETS")),
        table(
            "hive", "id INTEGER, kind STRING", [*KINDS, (0, "0")], **external(hivePartitioningOptions=paths)
        ),
        view("legacy", "id INTEGER", "SELECT id FROM [p:d.log]", is_legacy=True),
        table("log", "id INTEGER, day DATE", [(1, "2026-01-01")], **BY_DAY),
        view("dayless", "id INTEGER", "SELECT id FROM p.d.log"),
        table("totals", "day DATE", [("2026-01-01",)], type="MATERIALIZED_VIEW", **MATERIALIZED),
        flags=("--model", "none", *scan),
    )
    said = notices(report)
    assert ("Drive scope" if scan else "--scan") in said["sheet"] and "Drive scope" in body("sheet")
    assert "legacy SQL" in said["legacy"] and "legacy SQL" in body("legacy")
    assert "partition filter" in said["dayless"]
    assert "must filter on `kind`" in body("hive") and ("**Rows:** 41" in body("hive")) == bool(scan)
    assert "must filter on `day`" in body("totals") and "on all rows" in body("totals")


def test_a_join_of_tables_that_require_filters_runs_as_pasted(enrich, tmp_path):
    enrich(
        table("customers", "id INTEGER, day DATE", [(n, "2026-01-01") for n in ROWS], **BY_DAY),
        table("orders", "customer_id INTEGER, day DATE", [(n // 2 + 1, None) for n in ROWS], **BY_DAY),
    )
    [join] = (tmp_path / "references" / "joins").glob("*orders*.md")
    sql = re.search(r"```sql\n(.*?)```", join.read_text(), re.S)[1]
    assert run_query(f"SELECT COUNT(*) {sql[sql.index('FROM') :]}") == [(40,)]
