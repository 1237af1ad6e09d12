from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from reference_agent.catalog import Reason
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.privacy import Privacy
from reference_agent.engines import QueryError, SourceOptions, open_source
from reference_agent.evidence.privacy.columns import safe_sample
from reference_agent.evidence.profile.planning import plan_profiles
from reference_agent.evidence.profile.profiler import profile_table
from reference_agent.evidence.review import review
from reference_agent.evidence.traps.starters import starter_query
from reference_agent.sql.checks import ERRORS

MIB, GIB = 2**20, 2**30
LOGS = (
    "CREATE TABLE <logs> (day DATE, level STRING) PARTITION BY day",
    "INSERT INTO <logs> SELECT DATE_ADD(DATE '2016-01-01', INTERVAL n DAY), 'info'"
    " FROM UNNEST(GENERATE_ARRAY(0, 39)) AS n",
    "INSERT INTO <logs> VALUES (NULL, 'lost')",
    "CREATE VIEW <recent> AS SELECT day, level FROM <logs>",
    "ALTER TABLE <logs> SET OPTIONS (require_partition_filter = TRUE)",
)
SHARDS = [
    f"CREATE TABLE <events_{suffix}> AS SELECT '{kind}' AS kind"
    for suffix, kind in [
        ("20240101", "daily"),
        ("20240102", "daily"),
        ("20240101_backup", "copy"),
        ("intraday_20240103", "live"),
        ("intraday_20240104", "live"),
    ]
]


def with_ids(dataset):
    return replace(dataset, ids={ref: ref for ref in dataset.by_ref})


def measure(database, name, **more):
    source, dataset = database
    return profile_table(source, dataset, dataset.by_ref[name], Privacy(), **more)


@pytest.mark.parametrize("name", ["logs", "recent"])
@pytest.mark.slow
def test_a_required_filter_is_met_in_profiles_and_examples(database_on, name):
    source, dataset = database = database_on("bq", *LOGS)
    table, profile = dataset.by_ref[name], measure(database, name)
    assert (profile.rows, profile.scope, profile.missing) == (41, "", "")
    assert profile.example_filter == "day >= '2016-02-03'"
    documented = replace(dataset, ids={name: "t"})
    _, sql = starter_query(Knowledge(documented, {name: profile}), source, table)
    assert profile.example_filter in sql
    assert source.query(sql)

    def problems(where):
        sql = f"SELECT day FROM {table.sql_name} WHERE {where}"
        return " ".join(
            each.text for each in review(sql, Knowledge(with_ids(dataset), {name: profile}), source, ERRORS)
        )

    assert "Add WHERE day >= '2016-02-03'" in problems("level = 'info'")
    assert "2016-01-01 to 2016-02-09" in problems("day >= DATE_SUB(CURRENT_DATE(), INTERVAL 1 YEAR)")
    assert problems("day = DATE '2016-01-05'") == ""
    for privacy in (Privacy(no_samples=True), Privacy(("day",))):
        hidden = profile_table(source, dataset, table, privacy)
        assert "2016" not in repr(hidden)
        assert starter_query(Knowledge(documented, {name: hidden}, privacy=privacy), source, table)


def test_queries_on_one_family_exclude_the_other(database_on):
    source, dataset = database = database_on("bq", *SHARDS)
    profile = measure(database, "events_")
    assert (profile.rows, profile.columns["kind"].values) == (2, ("daily",))

    def problems(where):
        sql = f"SELECT kind FROM {dataset.by_ref['events_'].sql_name} WHERE {where}"
        return " ".join(
            each.text
            for each in review(sql, Knowledge(with_ids(dataset), {"events_": profile}), source, ERRORS)
        )

    assert problems(profile.example_filter) == problems("_TABLE_SUFFIX IN ('20240101')") == ""
    assert "both sides" in problems("TRUE")
    assert "both sides" in problems("_TABLE_SUFFIX >= '20240102'")
    assert "No shard" in problems("_TABLE_SUFFIX BETWEEN '20250101' AND '20250131'")
    week_ago = "FORMAT_DATE('%Y%m%d', DATE_SUB(CURRENT_DATE(), INTERVAL 7 DAY))"
    assert "No shard" in problems(
        f"_TABLE_SUFFIX BETWEEN {week_ago} AND FORMAT_DATE('%Y%m%d', CURRENT_DATE())"
    )


def test_over_budget_a_partition_a_shard_or_a_sample_is_measured(billing_proxy, database_on):
    billing_proxy.sizes = {"logs": 90 * GIB, "recent": 90 * GIB, "big": 90 * GIB, "wide": 90 * GIB}
    billing_proxy.sizes |= {"events_20240101": 9 * GIB, "events_20240102": GIB}
    cheap = (">= '2016-02-03'", "(1 PERCENT)")
    billing_proxy.price = lambda sql, size: size // 100 if any(part in sql for part in cheap) else size
    big = ("CREATE TABLE <big> AS SELECT 1 AS n", "CREATE VIEW <wide> AS SELECT n FROM <big>")
    source, dataset = database = database_on("bq", *LOGS, *SHARDS, *big)

    assert plan_profiles(source, dataset, [dataset.by_ref["big"]], Privacy(), spend=False).bytes == 922 * MIB
    assert plan_profiles(source, dataset, [dataset.by_ref["logs"]], Privacy(), spend=False).bytes > 0
    assert billing_proxy.billed == 0
    for name in ("logs", "recent"):
        profile = measure(database, name)
        assert (profile.scope, profile.measured_rows) == ("the latest 7 partitions", 7)
    assert measure(database, "events_").scope == "the shard 20240102"
    sampled = measure(database, "big")
    assert "a 1% sample" in sampled.scope + sampled.missing
    skipped = measure(database, "wide")
    assert "--max-bytes" in skipped.missing
    assert not skipped.failed


def test_the_budget_holds_under_concurrency_and_a_huge_table_starves_no_other(billing_proxy, database_on):
    billing_proxy.sizes = {"a": 950 * MIB} | {f"t{i}": 30 * MIB for i in range(8)}
    tables = [f"CREATE TABLE <{name}> AS SELECT 'x' AS kind" for name in billing_proxy.sizes]
    database = database_on("bq", *tables, max_bytes=GIB)
    plan = plan_profiles(*database, database[1].tables, Privacy())
    assert list(plan.refusals) == ["a"]
    assert measure(database, "a", share=plan.shares["a"]).missing
    with ThreadPoolExecutor(8) as pool:
        for _ in range(5):
            found = list(pool.map(lambda i: measure(database, f"t{i}"), range(8)))
            assert billing_proxy.billed > 500 * MIB or all(p.columns["kind"].values for p in found)
    assert any("--max-bytes" in profile.missing and not profile.failed for profile in found)
    assert GIB - 64 * MIB < billing_proxy.billed <= GIB


def test_tables_that_cannot_be_read_say_why(billing_proxy, database_on):
    billing_proxy.external, billing_proxy.denied_data = {"outside"}, {"locked"}
    database = database_on("bq", *(f"CREATE TABLE <{n}> AS SELECT 1 AS n" for n in ("outside", "locked")))
    outside, locked = measure(database, "outside"), measure(database, "locked")
    assert ("--scan" in outside.missing, outside.failed) == (True, False)
    assert ("Access Denied" in locked.missing, locked.failed) == (True, True)
    assert billing_proxy.billed == 0


def test_a_tagged_column_is_never_queried(bigquery, billing_proxy):
    from google.cloud.bigquery import PolicyTagList, SchemaField, Table, TimePartitioning

    tag = PolicyTagList(["projects/p/locations/us/taxonomies/1/policyTags/2"])
    fields = [SchemaField("guarded", "STRING", policy_tags=tag), SchemaField("size", "STRING")]
    schema = [SchemaField("day", "DATE"), *fields, SchemaField("box", "RECORD", fields=fields)]
    name = bigquery.new_dataset()
    created = Table(f"{name}.t", schema)
    created.time_partitioning, created.require_partition_filter = TimePartitioning(field="day"), True
    values = {"guarded": "MARK", "size": "XL"}
    bigquery.client.insert_rows_json(
        bigquery.client.create_table(created), [{"day": "2020-01-01", "box": values, **values}]
    )
    source = open_source("bq", SourceOptions(name))
    dataset = source.read_catalog()
    profile = measure((source, dataset), "t")
    assert profile.columns["guarded"].private == profile.columns["box.guarded"].private == Reason.POLICY
    assert profile.columns["box.size"].values == ("XL",)
    assert billing_proxy.bills
    assert not any("guarded" in bill.sql or f"* FROM `{name}" in bill.sql for bill in billing_proxy.bills)
    assert safe_sample(source, dataset.tables[0], profile, Privacy(), 5) == [
        {"day": "2020-01-01", "size": "XL"}
    ]


def test_a_wildcard_that_matches_a_view_falls_back_on_a_shard(database_on, monkeypatch):
    source, _ = database = database_on("bq", *SHARDS)
    estimate = source.estimate

    def refuse_wildcards(sql):
        if "*`" in sql:
            raise QueryError("Views cannot be queried through prefix.")
        return estimate(sql)

    monkeypatch.setattr(source, "estimate", refuse_wildcards)
    profile = measure(database, "events_")
    assert (profile.scope, profile.measured_rows, profile.failed) == ("the shard 20240102", 1, False)


def test_the_estimate_follows_the_run_in_which_a_large_table_gets_what_is_left(billing_proxy, database_on):
    billing_proxy.sizes = {"a": 400 * MIB}
    views = [f"CREATE VIEW <v{i}> AS SELECT 'x' AS kind" for i in range(2)]
    source, dataset = database = database_on(
        "bq", "CREATE TABLE <a> AS SELECT 'x' AS kind", *views, max_bytes=3 * GIB
    )
    billing_proxy.sizes |= {"v1": 900 * MIB}
    plan = plan_profiles(source, dataset, dataset.tables, Privacy())
    for table in dataset.tables:
        measure(database, table.name, share=plan.shares[table.ref])
    assert GIB < billing_proxy.billed == plan.bytes


def test_a_view_that_renames_the_partition_column_is_measured_on_partitions(billing_proxy, database_on):
    billing_proxy.sizes = {"renamed": 90 * GIB}
    billing_proxy.price = lambda sql, size: size // 100 if ">= '2016-02-03'" in sql else size
    view = "CREATE VIEW <renamed> AS SELECT day AS logged_on FROM <recent>"
    profile = measure(database_on("bq", *LOGS[:-1], view, LOGS[-1]), "renamed")
    assert (profile.scope, profile.example_filter) == ("the latest 7 partitions", "logged_on >= '2016-02-03'")
