import pytest

from reference_agent.catalog import ForeignKey, Kind, Partitioning
from reference_agent.engines.bigquery import tables
from reference_agent.engines.bigquery.service import RETRY, parse_dataset
from reference_agent.engines.bigquery.shards import find_families
from reference_agent.errors import UsageError


@pytest.mark.parametrize(
    ("text", "project"),
    [
        ("p-1.d", "p-1"),
        ("p-1:d", "p-1"),
        ("`p-1.d`", "p-1"),
        ("example.com:p.d", "example.com:p"),
        ("example.com:p:d", "example.com:p"),
    ],
)
def test_dataset_spellings(text, project):
    assert parse_dataset(text) == (project, "d")


@pytest.mark.parametrize("text", ["d", "p.d.table", "p:d.table", "p."])
def test_what_is_no_dataset(text):
    with pytest.raises(UsageError, match=r"PROJECT\.DATASET"):
        parse_dataset(text)


@pytest.mark.parametrize(
    ("names", "prefixes"),
    [
        ("orders orders_20251120", []),
        ("customer_123456 customer_123457", []),
        ("part_20241301 part_20241302 id_120240101 id_120240102", []),
        ("events20240101 events20240102", ["events"]),
        ("e_20240101 e_20240102 e_intraday_20240103 e_intraday_20240104", ["e_", "e_intraday_"]),
    ],
)
def test_shard_families(names, prefixes):
    assert list(find_families(names.split())) == prefixes


def test_missing_credentials(opened, monkeypatch, tmp_path):
    monkeypatch.delenv("BIGQUERY_EMULATOR_HOST", raising=False)
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "missing.json"))
    with pytest.raises(UsageError, match="gcloud auth application-default login"):
        opened("bq", "p.d")


def test_an_unknown_dataset(bigquery, opened):
    with pytest.raises(UsageError, match=r"test-project\.nope: Not found.*spelling"):
        opened("bq", "test-project:nope").read_catalog()


def test_a_service_that_keeps_failing_is_given_up(billing_proxy, opened, monkeypatch):
    monkeypatch.setattr("reference_agent.engines.bigquery.datasets.RETRY", RETRY.with_timeout(0.1))
    billing_proxy.failures = 1000
    with pytest.raises(UsageError, match=r"Try again\. Check the network"):
        opened("bq", "p.d").read_catalog()


def test_ga4_is_one_family_with_every_field(bigquery, opened, shared_data):
    dataset = bigquery.load_snapshot(shared_data / "bigquery" / "ga4_obfuscated_sample_ecommerce.json")
    source = opened("bq", dataset)
    [events] = source.read_catalog().tables
    assert (events.name, events.sql_name, len(events.shards)) == ("events_", f"`{dataset}.events_*`", 92)
    assert events.resource == (
        "https://bigquery.googleapis.com/v2/projects/bigquery-public-data"
        "/datasets/ga4_obfuscated_sample_ecommerce/tables/events_*"
    )
    assert (len(events.columns), len(events.by_name), events.rows) == (108, 108, 460)
    assert events.by_name["event_params"].type == "ARRAY<RECORD>"
    assert events.by_name["event_params.value.int_value"].kind == Kind.INTEGER
    [row] = source.sample_rows(events, [events.by_name["event_params"], events.by_name["event_date"]], 1)
    assert row["event_date"] == "20210131" and row["event_params"][0]["key"]


def test_families_stay_apart_and_have_the_newest_schema(bigquery, opened, monkeypatch):
    dataset = bigquery.new_dataset(
        "CREATE TABLE `{d}.e_20240101` AS SELECT 1 AS a",
        "CREATE TABLE `{d}.e_20240102` AS SELECT 2 AS a, 'x' AS b",
        "CREATE TABLE `{d}.e_intraday_20240103` AS SELECT 3 AS a",
        "CREATE TABLE `{d}.e_intraday_20240104` AS SELECT 4 AS a",
        "CREATE TABLE `{d}.e_intraday_` AS SELECT 5 AS a",
        "CREATE VIEW `{d}.recent` AS SELECT a FROM `{d}.e_intraday_2024*`",
    )
    source = opened("bq", dataset)
    found = source.read_catalog().by_ref
    assert list(found) == ["e_", "e_intraday_", "e_intraday_*", "recent"]
    daily = found["e_"]
    assert (list(daily.by_name), daily.shards, daily.rows) == (["a", "b"], ("240101", "240102"), 2)
    assert daily.sql_name.endswith(".e_20*`")  # `e_*` would take the schema of a newer, narrower table
    assert found["recent"].inputs == ("e_intraday_*",)
    assert source.sample_rows(found["e_intraday_*"], found["e_intraday_*"].columns, 5) == [{"a": 4}]
    monkeypatch.setattr(tables, "SHARDS_TO_TOTAL", 1)
    monkeypatch.setattr(tables, "NEWEST_SHARDS", 1)
    assert source.read_catalog().by_ref["e_"].rows is None


def test_a_query_between_a_familys_shards_excludes_the_other_family(bigquery, opened):
    names = ["e_20240101", "e_20240102", "e_intraday_20240101", "e_intraday_20240103"]
    dataset = bigquery.new_dataset(
        *(f"CREATE TABLE `{{d}}.{name}` AS SELECT '{name}' AS a" for name in names)
    )
    source = opened("bq", dataset)
    found = []
    for family in source.read_catalog().tables:
        bounds = f"_TABLE_SUFFIX BETWEEN '{family.shards[0]}' AND '{family.shards[-1]}'"
        found.append(
            [name for (name,) in source.query(f"SELECT a FROM {family.sql_name} WHERE {bounds} ORDER BY a")]
        )
    assert found == [names[:2], names[2:]]


def test_declarations(bigquery, opened):
    from google.cloud.bigquery import Table

    dataset = bigquery.new_dataset("CREATE TABLE `{d}.café list` (id INT64, PRIMARY KEY (id) NOT ENFORCED)")
    place = dict(zip(["projectId", "datasetId"], dataset.split("."), strict=True))
    key = {
        "name": "to_cafe",
        "referencedTable": {**place, "tableId": "café list"},
        "columnReferences": [{"referencingColumn": "cafe", "referencedColumn": "id"}],
    }
    fields = [
        {"name": "cafe", "type": "INTEGER", "mode": "REQUIRED", "description": "Where."},
        {
            "name": "guest",
            "type": "STRING",
            "policyTags": {"names": ["projects/p/locations/us/taxonomies/1/policyTags/2"]},
        },
    ]
    resource = {
        "tableReference": {**place, "tableId": "visits"},
        "description": "Visits.",
        "labels": {"team": "food"},
        "schema": {"fields": fields},
        "timePartitioning": {"type": "MONTH"},
        "clustering": {"fields": ["cafe"]},
        "tableConstraints": {"foreignKeys": [key]},
    }
    created = bigquery.client.create_table(Table.from_api_repr(resource))
    bigquery.client.insert_rows_json(created, [{"cafe": 1, "guest": "Ann"}])
    source = opened("bq", dataset)
    cafes, visits = source.read_catalog().tables
    assert cafes.primary_key == ("id",) and cafes.resource.endswith("/caf%C3%A9%20list")
    assert (visits.description, visits.labels, visits.clustering) == ("Visits.", {"team": "food"}, ("cafe",))
    assert visits.partitioning == Partitioning("_PARTITIONTIME", "MONTH")
    assert visits.foreign_keys == (ForeignKey(("cafe",), "café list", ("id",)),)
    assert [(c.required, c.description, c.policy_tagged) for c in visits.columns] == [
        (True, "Where.", False),
        (False, "", True),
    ]
    assert source.sample_rows(visits, visits.columns, 5) == [{"cafe": 1}]


def test_a_view_inherits_a_required_filter(bigquery, opened):
    views = {
        "star": ("SELECT * FROM `{d}.t`", "day"),
        "renamed": ("WITH c AS (SELECT x.day AS d, n FROM `{d}.t` x) SELECT d AS sold, n FROM c", "sold"),
        "stacked": ("SELECT r.* FROM `{d}.renamed` r", "sold"),
        "twice": ("SELECT day FROM `{d}.t` UNION ALL SELECT day FROM `{d}.t`", "day"),
        "dropped": ("SELECT * EXCEPT (day) FROM `{d}.t`", None),
        "filtered": ("SELECT * FROM `{d}.t` WHERE day > '2020-01-01'", None),
    }
    dataset = bigquery.new_dataset(
        "CREATE TABLE `{d}.t` (day DATE, n INT64) PARTITION BY day",
        *(f"CREATE VIEW `{{d}}.{name}` AS {sql}" for name, (sql, _) in views.items()),
        "ALTER TABLE `{d}.t` SET OPTIONS (require_partition_filter = true)",
    )
    found = opened("bq", dataset).read_catalog().by_ref
    assert {name: found[name].partitioning for name in views} == {
        name: column and Partitioning(column, "DAY", filter_required=True)
        for name, (_, column) in views.items()
    }


def test_the_data_version_follows_rows_also_through_a_view(bigquery, opened):
    other = bigquery.new_dataset("CREATE TABLE `{d}.far` AS SELECT 1 AS a")
    dataset = bigquery.new_dataset(
        "CREATE TABLE `{d}.t` AS SELECT 1 AS a",
        "CREATE VIEW `{d}.v` AS SELECT a FROM `{d}.t`",
        f"CREATE VIEW `{{d}}.w` AS SELECT a FROM `{other}.far`",
    )
    source = opened("bq", dataset)
    before = source.read_catalog()
    assert before == source.read_catalog()
    bigquery.client.query_and_wait(f"INSERT INTO `{dataset}.t` (a) VALUES (2)")
    table, view, outside = source.read_catalog().tables
    assert table.data_version != before.by_ref["t"].data_version
    assert view.data_version != before.by_ref["v"].data_version
    assert (outside.data_version, outside.inputs) == (None, (f"{other}.far",))
    assert (view.rows, source.sample_rows(view, view.columns, 1)) == (None, [])


def test_the_catalog_is_free_and_survives_refusals(bigquery, billing_proxy, opened):
    dataset = bigquery.new_dataset(*(f"CREATE TABLE `{{d}}.{name}` AS SELECT 1 AS a" for name in "abc"))
    billing_proxy.denied, billing_proxy.denied_data, billing_proxy.external = {"a"}, {"b"}, {"c"}
    billing_proxy.failures = 1
    source = opened("bq", dataset)
    denied, unlisted, external = source.read_catalog().tables
    assert denied.problem == "Access Denied: Table a: Permission denied."
    assert source.sample_rows(unlisted, unlisted.columns, 1) == []
    assert (external.kind, external.rows, external.data_version) == ("external table", None, None)
    assert {method for method, _ in billing_proxy.requests} == {"GET"}
