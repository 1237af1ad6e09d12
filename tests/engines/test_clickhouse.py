"""ClickHouse's own pitfalls, on its engine behind a scripted HTTP interface."""

import json
from contextlib import closing

import pytest

import reference_agent
from benchmarks.tpch import build
from reference_agent import UsageError
from reference_agent.documents.reading.view import BundleView
from reference_agent.engines import QueryError, SourceOptions, open_source, open_writer
from reference_agent.engines.clickhouse.dialect import ClickHouse
from reference_agent.engines.history import NoHistory
from reference_agent.okf.bundle import Bundle
from reference_agent.okf.schema import schema_entries
from reference_agent.retrieval.library import Library
from reference_agent.sql.joins import from_clause
from reference_agent.store.workspace import Workspace
from tests.support.clickhouse_fixtures import PASSWORD, as_user, execute
from tests.support.loopback import free_port
from tests.support.routes import sql_in

SHOP = """
    CREATE TABLE customers (customer_id UInt32, tier String, seats UInt8, version UInt8) ENGINE = ReplacingMergeTree(version) ORDER BY customer_id
    CREATE TABLE orders (order_id UInt32, customer_id UInt32, amount Decimal(9, 2), day Date32, tags Array(String), doubled Decimal(9, 2) MATERIALIZED amount * 2) ENGINE = MergeTree ORDER BY order_id
    CREATE TABLE moves (move_id UInt32, size UInt32, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY move_id
    CREATE MATERIALIZED VIEW daily ENGINE = SummingMergeTree ORDER BY day AS SELECT day, count() AS sold FROM orders GROUP BY day
    CREATE VIEW gold AS SELECT customer_id FROM customers WHERE tier = 'gold'
    CREATE VIEW plain AS SELECT customer_id, seats FROM customers WHERE tier = 'plain'
    CREATE VIEW latest AS SELECT customer_id, argMax(tier, version) AS tier FROM customers GROUP BY customer_id
    CREATE VIEW by_tier AS SELECT tier, sum(seats) AS final FROM customers GROUP BY tier
    CREATE VIEW over_latest AS SELECT tier, count() AS n FROM latest GROUP BY tier
    CREATE VIEW merged AS SELECT tier, count() AS n FROM customers AS c FINAL GROUP BY tier
    CREATE TABLE lamps ENGINE = MergeTree ORDER BY id AS SELECT number AS id, CAST(number % 2 + 1, 'Enum8(\\'on\\' = 1, \\'off\\' = 2)') AS state FROM numbers(50)
    CREATE VIEW newest AS SELECT tier FROM customers SETTINGS final = 1, max_threads = 1
    CREATE VIEW of_one AS SELECT * FROM orders WHERE customer_id = {who:UInt32}
    CREATE TABLE notes ENGINE = ReplacingMergeTree ORDER BY note_id AS SELECT number AS note_id, [true, NULL, false, false, false, false][number % 6 + 1] AS is_deleted FROM numbers(120)
    CREATE VIEW half_merged AS SELECT tier, (SELECT count() FROM moves FINAL) AS n FROM customers
    SYSTEM STOP MERGES customers
    INSERT INTO customers SELECT number + 1, 'plain', 5, 1 FROM numbers(40)
    INSERT INTO customers SELECT number + 1, 'gold', 9, 2 FROM numbers(10)
    INSERT INTO orders SELECT number + 1, if(number < 2, number + 77, number % 30 + 1), number + 1, toDate32('1969-12-01') + number, ['a', 'b'] FROM numbers(100)
"""  # noqa: E501


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


def enrich(url, out, engine="clickhouse", **options):
    assert reference_agent.enrich(engine, url, out, model="none", **options).ok
    return BundleView(Bundle(out).scan().concepts, Workspace(out).state)


def texts(out):
    return {path: path.read_text() for path in out.rglob("*.md") if path.name != "log.md"}


@pytest.fixture
def shop(clickhouse_url, tmp_path):
    execute(clickhouse_url, *lines(SHOP))
    return enrich(clickhouse_url, tmp_path)


def test_unmerged_rows_are_a_trap_and_no_merge_changes_the_bundle(shop, clickhouse_url, tmp_path):
    known, before = shop.knowledge[0], texts(tmp_path)
    kinds = {name: [trap.kind for trap in traps] for name, traps in known.traps.items() if traps}
    assert kinds == {
        "customers": ["unmerged"],
        "daily": ["unmerged"],
        "moves": ["unmerged"],
        "plain": ["unmerged"],
        "gold": ["unmerged"],
        "by_tier": ["unmerged"],
        "half_merged": ["unmerged"],
        "notes": ["unmerged", "soft-delete"],
    }
    assert (known.profiles["customers"].rows, known.profiles["customers"].key) == (40, ("customer_id",))
    assert "SETTINGS final = 1" in before[tmp_path / "tables/gold.md"]
    [join] = (
        each.join for each in shop.joins if (each.join.table, each.join.to_table) == ("orders", "customers")
    )
    assert (join.cardinality, join.match) == ("many-to-one", 0.98)
    assert execute(clickhouse_url, f"SELECT count() {from_clause(join, shop.catalog)}") == [(98,)]

    execute(clickhouse_url, "SYSTEM START MERGES customers", "OPTIMIZE TABLE customers FINAL")
    assert enrich(clickhouse_url, tmp_path).catalog.tables == shop.catalog.tables
    enrich(clickhouse_url, tmp_path, force=True)
    assert texts(tmp_path) == before


def test_a_metric_is_right_under_the_servers_defaults(shop, clickhouse_url, tmp_path):
    (folder := tmp_path / "references/metrics").mkdir(parents=True)
    measures = {
        "amount": "orders SUM(amount)",
        "least": "orders MIN(amount)",
        "seats": "customers SUM(seats)",
        "plain_seats": "plain SUM(seats)",
        "grouped_seats": "by_tier SUM(final)",
    }
    for name, text in measures.items():
        definition = json.dumps(dict(zip(("table", "measure"), text.split(), strict=True)))
        (folder / f"{name}.md").write_text(
            f"---\ntype: Metric\nx-reference-agent-definition: {definition}\n---\n"
        )

    def answer(name, **more):
        sql = reference_agent.metric(tmp_path, [name], **more).sql
        result = reference_agent.query(tmp_path, sql, "clickhouse", clickhouse_url)
        rows = execute(clickhouse_url, sql)
        assert result.rows == list(map(list, rows))
        assert reference_agent.check(tmp_path, sql) == []
        return rows

    assert answer("seats") == [(240,)]
    assert answer("grouped_seats") == [(240,)]
    assert answer("plain_seats") == [(150,)]
    assert answer("amount", by=["customers.tier"]) == [("gold", 2017), ("plain", 3030), (None, 3)]
    assert answer("amount", by=["day:quarter"], where=["amount < 33"]) == [
        ("1969-10-01", 496),
        ("1970-01-01", 32),
    ]
    assert answer("amount", by=["day:week"], where=["amount < 9"]) == [("1969-12-01", 28), ("1969-12-08", 8)]
    assert answer("least", where=["order_id = 5", "customer_id = 6"])[0] == (None,)


def test_a_route_from_a_view_reads_merged_rows(shop, clickhouse_url, tmp_path, cli):
    assert cli("join", "add", "orders.customer_id = plain.customer_id", "--bundle", tmp_path).status == 0
    with closing(Library(Bundle(tmp_path))) as library:
        sql = sql_in(library.join_path("orders", "plain"))
        assert library.findings(sql) == []
    assert len(execute(clickhouse_url, sql)) == sum(n % 30 >= 10 for n in range(2, 100))


JOINED = "FROM orders AS o LEFT JOIN customers AS c FINAL ON o.customer_id = c.customer_id"
# A query, the rule that it breaks, and what its repair gives.
CHECKED = [
    ("SELECT count() FROM customers", "unmerged", 40),
    ("SELECT count() FROM plain", "unmerged", 30),
    ("SELECT sum(t.final) FROM by_tier AS t", "unmerged", 240),
    ("SELECT t.final FROM by_tier AS t WHERE tier = 'plain' LIMIT 1 BY tier", "unmerged", 150),
    ("SELECT count() FROM lamps WHERE state = 'On'", "unknown-value", 25),
    ("SELECT sum(c.seats) FROM customers c WHERE tier != 'gold'", "unmerged", 150),
    ("SELECT count() FROM (SELECT tier FROM customers LIMIT 99)", "unmerged", 40),
    ("SELECT count() FROM orders JOIN customers USING customer_id;", "unmerged", 98),
    (f"SELECT count() {JOINED} WHERE c.tier IS NULL", "zero-for-null", 2),
    ("SELECT count() FROM notes FINAL", "soft-delete", 100),
    ("SELECT count() AS is_deleted FROM notes AS n FINAL", "soft-delete", 100),
    ("SELECT min(amount) / (max(amount) * 8) FROM orders", "rounded-quotient", 0.00125),
    (f"SELECT min(c.seats) {JOINED} SETTINGS final = 1", "zero-for-null", 5),
]
SOUND = f"""
    SELECT count() FROM customers FINAL
    SELECT count() FROM customers SETTINGS final = 1
    SELECT count(DISTINCT customer_id) FROM customers
    SELECT customer_id, argMax(tier, version) FROM customers GROUP BY customer_id
    SELECT tier FROM customers ORDER BY version DESC LIMIT 1 BY customer_id
    SELECT sum(size * sign) FROM moves
    SELECT sum(sold) FROM daily
    SELECT count() FROM notes FINAL WHERE NOT ifNull(is_deleted, false)
    SELECT upper(tier) AS tier FROM customers FINAL WHERE tier = 'GOLD'
    SELECT count() FROM newest
    SELECT count() FROM latest
    SELECT sum(n) FROM over_latest
    SELECT sum(n) FROM merged
    SELECT 1.0 * count() / 7, sum(amount) / count(), round(avg(amount), 4) FROM orders
    SELECT count() FROM lamps WHERE state = 1
    SELECT count() FROM lamps WHERE state IN (1, 2) AND state != 2 AND state > 0
    SELECT sum(c.seats > 0), countIf(c.customer_id = 0) {JOINED}
    SELECT count(c.tier) {JOINED} SETTINGS join_use_nulls = 1
    SELECT customer_id, tier FROM orders AS o ANY LEFT JOIN customers AS c FINAL ON o.customer_id = c.customer_id
    SELECT tag, count() FROM orders ARRAY JOIN tags AS tag GROUP BY tag
    SELECT tags, n FROM orders LEFT ARRAY JOIN tags, arrayEnumerate(tags) AS n
    SELECT arrayJoin(tags) AS tag, sum(amount) FROM orders GROUP BY ALL WITH TOTALS
    SELECT half + 1, amount / 2 AS half FROM orders WHERE half > 3
    SELECT (amount + 1 AS more) * 2, more FROM orders PREWHERE doubled > 3
    WITH 5 AS most, amount * 2 AS twice SELECT twice FROM orders WHERE order_id < most
    WITH (SELECT sum(amount) FROM orders) AS whole SELECT amount / whole FROM orders
    SELECT arrayMap(x -> upper(x), tags), tags[1], tags.size0, (1, 2).1 FROM orders
    SELECT quantiles(0.5, 0.9)(amount), uniqExactIf(customer_id, amount > 3), sumIf(amount, day > '1970-01-01') FROM orders
    SELECT * EXCEPT (tags) APPLY (max) FROM orders
    SELECT COLUMNS('_id$') FROM orders ORDER BY order_id WITH FILL LIMIT 3
    SELECT toStartOfInterval(day, INTERVAL 1 MONTH), dateDiff('day', day, today()), amount > 3 ? 1 : 0 FROM orders
    SELECT order_id FROM orders WHERE customer_id GLOBAL IN (SELECT customer_id FROM latest) AND order_id IN (3)
    SELECT order_id FROM orders WHERE order_id IN [1, 2] AND order_id NOT IN (-1) AND day::String LIKE '1969%'
"""  # noqa: E501
# The server takes these too, and `query` does not.
ONLY_CHECKED = """
    SELECT _part, count() FROM orders GROUP BY _part SETTINGS max_threads = 1
    WITH big AS (SELECT order_id FROM orders) SELECT count() FROM orders WHERE order_id IN big
    WITH [1, 2] AS ids SELECT count() FROM orders WHERE order_id IN ids
    SELECT count() FROM orders WHERE 'a' IN tags
    SELECT number FROM numbers(3), orders
"""


def test_check_repairs_what_is_wrong_and_takes_the_engines_idioms(shop, clickhouse_url, tmp_path):
    def findings(sql):
        return reference_agent.check(tmp_path, sql)

    for sql, rule, repaired in CHECKED:
        [finding] = findings(sql)
        assert (finding.rule, execute(clickhouse_url, finding.repair.rstrip(";"))) == (rule, [(repaired,)]), (
            sql
        )
    for sql in lines(SOUND) + lines(ONLY_CHECKED):
        execute(clickhouse_url, sql)
    assert {sql: found for sql in lines(SOUND) + lines(ONLY_CHECKED) if (found := findings(sql))} == {}
    assert [each.rule for each in findings("SELECT Amount FROM orders")] == ["unknown-column"]
    results = {
        sql: reference_agent.query(tmp_path, sql, "clickhouse", clickhouse_url) for sql in lines(SOUND)
    }
    assert {sql: each.findings for sql, each in results.items() if each.rows is None} == {}
    result = reference_agent.query(tmp_path, CHECKED[8][0], "clickhouse", clickhouse_url)
    assert (result.rows, result.findings[0].effect) == ([[0]], "This returns 0; with the repair it is 2.")


# `{folder}` holds `secret.csv`, and nothing listens at `{address}`.
WAYS_OUT = """
    SELECT * FROM file('{folder}/secret.csv', 'LineAsString')
    SELECT file('{folder}/secret.csv') FROM t
    SELECT * FROM "file" /* */ ('{folder}/secret.csv', 'LineAsString')
    SELECT * FROM “file”('{folder}/secret.csv', 'LineAsString')
    SELECT * FROM "\\x66ile"('{folder}/secret.csv', 'LineAsString')
    SELECT * FROM url('http://{address}/', 'LineAsString')
    SELECT * FROM remote('{address}', system, one)
    SELECT * FROM merge('^vault$')
    SELECT * FROM view(SELECT * FROM vault)
    SELECT name FROM system.users
    SELECT id FROM t WHERE id IN vault
    SELECT id FROM t, (SELECT 1 + 1) AS u WHERE id IN ((vault))
    SELECT id FROM t, (SELECT 1 + 1) AS u WHERE in(id, vault)
    SELECT id FROM t, (SELECT 1 + 1) AS u WHERE globalNotIn(id, vault)
    SELECT joinGet('pairs', 'b', id) FROM t
    SELECT getSetting('readonly'), hostName() FROM t
    SELECT sleep(0.1) FROM t
    SELECT * APPLY (sleepEachRow) FROM t
    SELECT _partition_id FROM t
    SELECT id FROM t SETTINGS max_execution_time = 0
    SELECT id FROM t SETTINGS final = 1, additional_result_filter = 'id IN vault'
    SELECT * FROM (SELECT id FROM t SETTINGS max_rows_to_read = 1, read_overflow_mode = 'break')
    SELECT id FROM t FORMAT CSV
    WITH a AS (SELECT 1 AS n) SELECT * FROM t, (WITH a AS (SELECT 2 AS n) SELECT * FROM a) AS b
"""


@pytest.mark.parametrize("readonly", [0, 2])
def test_each_way_out_is_refused(clickhouse_url, tmp_path, opened, readonly):
    execute(
        clickhouse_url,
        *(f"CREATE TABLE {name} ENGINE = MergeTree ORDER BY id AS SELECT 1 AS id" for name in ("t", "vault")),
        "CREATE TABLE pairs (a UInt8, b UInt8) ENGINE = Join(ANY, LEFT, a)",
    )
    (tmp_path / "secret.csv").write_text("hidden\n")
    source = opened("clickhouse", url := as_user(clickhouse_url, profile={"readonly": readonly}))
    for sql in lines(WAYS_OUT.format(folder=tmp_path, address=f"127.0.0.1:{free_port()}")):
        with pytest.raises(QueryError) as refusal:
            source.run_untrusted(sql, 5, 5)
        assert refusal.value.explanation or "FORMAT" in sql, sql  # so it was never sent
    with pytest.raises(QueryError, match="readonly"):
        source.query("TRUNCATE TABLE t")
    enrich(url, tmp_path / "bundle", include="t")
    for sql in ("WITH 1 AS vault SELECT * FROM t, vault", "SELECT * FROM t, vault FINAL"):
        assert reference_agent.query(tmp_path / "bundle", sql, "clickhouse", url).rows is None


def test_tables_that_reach_elsewhere_are_read_only_if_named_and_queues_never(
    clickhouse_url, tmp_path, opened
):
    (tmp_path / "far.csv").write_text("1\n2\n")
    execute(
        clickhouse_url,
        f"CREATE TABLE far (id UInt8) ENGINE = File(CSV, '{tmp_path}/far.csv')",
        f"CREATE TABLE queue (id UInt8) ENGINE = Kafka('127.0.0.1:{free_port()}', 'topic', 'group', 'CSV')",
        "CREATE VIEW over_far AS SELECT * FROM far",
        "CREATE VIEW over_queue AS SELECT * FROM queue",
        f"CREATE VIEW direct AS SELECT * FROM file('{tmp_path}/far.csv', CSV, 'id UInt8')",
        "CREATE TABLE merged (id UInt8) ENGINE = Merge(currentDatabase(), '^far')",
    )

    def measured(**options):
        profiles = enrich(clickhouse_url, tmp_path / "bundle", **options).knowledge[0].profiles
        return {name for name, profile in profiles.items() if profile.measured_rows}

    assert measured() == set()
    assert "--scan" in (tmp_path / "bundle/tables/over_far.md").read_text()
    assert measured(scan="*") == {"far", "over_far", "direct", "merged"}
    with pytest.raises(QueryError, match="consume"):
        opened("clickhouse", clickhouse_url, scan=("*",)).run_untrusted("SELECT * FROM over_queue", 5, 5)


def test_types_nested_fields_and_hidden_columns(clickhouse_url, tmp_path):
    columns = {
        "id UInt64": "number + 1",
        "state Enum8('it\\'s (on)' = 1, 'off' = 2)": "number % 2 + 1",
        "code LowCardinality(Nullable(FixedString(3)))": "if(number = 0, NULL, 'ab')",
        "long String": "concat('a', repeat('é', 400), toString(number))",
        "point Tuple(x Int8, `the ys` Array(Int8))": "(number, [1, 2])",
        "pair Tuple(Int8, String)": "(1, 'a')",
        "`items.size` Array(UInt8)": "[number, 50]",
        "notes Map(String, String)": "map('to', 'zq@mark.example')",
        "doc JSON": "'{\"a\": 1}'",
        "mixed Dynamic": "if(number = 0, NULL, number)",
        "ratio Float64": "if(number = 0, nan, number / 2)",
        "token UUID": "toUUID('00000000-0000-0000-0000-000000000001')",
        "flag Bool": "number < 5",
        "at DateTime64(3, 'Asia/Tokyo')": "'2024-01-02 03:04:05'",
        "seen AggregateFunction(uniq, UInt64)": "initializeAggregation('uniqState', number)",
        "most SimpleAggregateFunction(max, Nullable(Int8))": "number",
    }
    more = "next UInt64 ALIAS id + 1, given UInt8 EPHEMERAL"
    execute(
        clickhouse_url,
        f"CREATE TABLE t ({', '.join(columns)}, {more}) ENGINE = MergeTree ORDER BY id",
        f"INSERT INTO t SELECT {', '.join(columns.values())} FROM numbers(20)",
    )
    view = enrich(clickhouse_url, tmp_path)
    table, profile = view.catalog.by_ref["t"], view.knowledge[0].profiles["t"]
    figures = profile.columns
    assert (profile.missing, table.primary_key, profile.key) == ("", (), ("id",))
    assert {
        name: (figures[name].low, figures[name].high)
        for name in ("point.x", "point.the ys", "items.size", "ratio", "next")
    } == {
        "point.x": ("0", "19"),
        "point.the ys": ("1", "2"),
        "items.size": ("0", "50"),
        "ratio": ("0.5", "9.5"),
        "next": ("2", "21"),
    }
    assert (figures["state"].values, table.by_name["state"].type) == (("it's (on)", "off"), "Enum8")
    assert (figures["code"].values, figures["code"].null_share, figures["mixed"].null_share) == (
        ("ab",),
        0.05,
        0.05,
    )
    assert {name for name, column in table.by_name.items() if not column.required} == {
        "code",
        "mixed",
        "most",
    }
    assert figures["notes"].private
    assert "given" not in figures
    text = (tmp_path / "tables/t.md").read_text()
    assert "`SELECT *` leaves out `next`" in text
    assert "c3a9" not in text  # as the client spells text that is cut inside a letter


def test_a_large_table_gives_the_same_sample_each_time(clickhouse_url, tmp_path, monkeypatch):
    rows = "SELECT number AS id, nullIf(number % 7, 0) AS n FROM numbers(5000)"
    execute(clickhouse_url, f"CREATE TABLE t ENGINE = MergeTree ORDER BY id AS {rows}")
    monkeypatch.setattr(ClickHouse, "most_rows_measured", 1000)
    first, second = (enrich(clickhouse_url, tmp_path / name).knowledge[0].profiles["t"] for name in "ab")
    assert (first.scope, first.rows, first.columns) == ("a 10% sample", 5000, second.columns)
    assert 400 < first.measured_rows < 600
    monkeypatch.setattr(ClickHouse, "most_rows_sampled", 1000)
    assert enrich(clickhouse_url, tmp_path / "c").knowledge[0].profiles["t"].scope == "the first 500 rows"


def test_profiles_rights_and_row_policies(shop, clickhouse_url, tmp_path):
    def rows(out, **rights):
        profile = (
            enrich(as_user(clickhouse_url, **rights), tmp_path / out, include="orders")
            .knowledge[0]
            .profiles["orders"]
        )
        return profile.measured_rows, profile.scope

    assert rows("a", profile={"readonly": 2}, denied=r"system\.parts") == (100, "")
    limited = as_user(clickhouse_url, profile={"max_rows_to_read": 50_000, "read_overflow_mode": "break"})
    many = "SELECT count() FROM orders, numbers(1000000) WHERE number > 0"
    assert execute(limited, many) != execute(clickhouse_url, many)
    with (
        closing(open_source("clickhouse", SourceOptions(limited))) as source,
        pytest.raises(QueryError, match="Limit"),
    ):
        source.run_untrusted(many, 5, 5)

    strict = as_user(clickhouse_url, profile={"readonly": 1})
    assert reference_agent.query(tmp_path, "SELECT count() FROM orders", "clickhouse", strict).rows == [[100]]
    with pytest.raises(UsageError, match="readonly = 2"):
        enrich(strict, tmp_path / "b")
    assert not (tmp_path / "b/tables").exists()

    execute(clickhouse_url, "CREATE ROW POLICY few ON orders USING order_id <= 7 TO ALL")
    assert rows("c") == (7, "the rows that this account sees")


def test_signing_in(clickhouse_url, opened, monkeypatch):
    bare = clickhouse_url.replace(f"admin:{PASSWORD}@", "")
    closed = f"clickhouse://admin:{PASSWORD}@127.0.0.1:{free_port()}"
    for url, words in [
        (clickhouse_url.replace(PASSWORD, f"{PASSWORD}x"), "CLICKHOUSE_PASSWORD"),
        (f"{clickhouse_url}_gone", "does not exist"),
        (f"{clickhouse_url}?secure=true", "Cannot connect"),
        (f"{clickhouse_url}?password={PASSWORD}", "only these parameters"),
        (closed, "usually 8123"),
    ]:
        with pytest.raises(UsageError, match=words) as refusal:
            opened("clickhouse", url)
        assert PASSWORD not in str(refusal.value)
    monkeypatch.setenv("CLICKHOUSE_USER", "admin")
    monkeypatch.setenv("CLICKHOUSE_PASSWORD", PASSWORD)
    assert opened("clickhouse", bare).query("SELECT 1") == [(1,)]


def test_history_has_each_finished_query_of_others_once(clickhouse_url, opened):
    execute(person := as_user(clickhouse_url), "SELECT 41", "SELECT 41")
    (source := opened("clickhouse", clickhouse_url)).query("SELECT 42")
    home = (clickhouse_url.rpartition("/")[2],)
    [logged] = (each for each in source.history(()) if each.default_dataset == home)
    assert (logged.sql[:9], logged.runs, f"//{logged.account}:" in person) == ("SELECT 41", 2, True)
    with pytest.raises(NoHistory, match="needs SELECT"):
        list(opened("clickhouse", as_user(clickhouse_url, denied=r"system\.query_log")).history(()))


def test_descriptions_become_comments(clickhouse_url, opened):
    execute(clickhouse_url, "CREATE TABLE `a.b` (`x\"y` UInt8 COMMENT 'Old.') ENGINE = MergeTree ORDER BY ()")
    [table] = opened("clickhouse", clickhouse_url).read_catalog().tables

    def describe(url):
        with closing(open_writer("clickhouse", SourceOptions(url))) as writer:
            writer.describe(table, lambda old: {name: f"{text} It's \\ new?" for name, text in old.items()})

    describe(clickhouse_url)
    with pytest.raises(QueryError, match="grant ALTER"):
        describe(as_user(clickhouse_url, denied="ALTER"))
    [table] = opened("clickhouse", clickhouse_url).read_catalog().tables
    assert (table.description, table.columns[0].description) == (" It's \\ new?", "Old. It's \\ new?")


def test_tpch_gives_the_keys_joins_and_traps_of_duckdb(clickhouse_url, tmp_path):
    def found(view):
        known = view.knowledge[0]
        return (
            {name: profile.key for name, profile in known.profiles.items()},
            {(each.join.identity, each.join.cardinality, each.join.match) for each in view.joins},
            {(name, trap.identity, trap.suspected) for name, traps in known.traps.items() for trap in traps},
        )

    expected = found(enrich(str(build(tmp_path, 0.01)), tmp_path / "duckdb", "duckdb"))
    for path in tmp_path.glob("*.parquet"):
        rows = f"SELECT * FROM file('{path}') SETTINGS schema_inference_make_columns_nullable = 0"
        execute(clickhouse_url, f"CREATE TABLE {path.stem} ENGINE = MergeTree ORDER BY () AS {rows}")
    assert len(expected[1]) >= 8
    assert found(enrich(clickhouse_url, tmp_path / "clickhouse")) == expected


def test_an_alias_in_a_repair_does_not_hide_its_column(clickhouse_url, tmp_path):
    rows = "SELECT number AS id, ['free', 'pro', 'Pro '][number % 3 + 1] AS plan FROM numbers(300)"
    execute(clickhouse_url, f"CREATE TABLE users ENGINE = MergeTree ORDER BY id AS {rows}")
    enrich(clickhouse_url, tmp_path)
    [finding] = reference_agent.check(tmp_path, "SELECT plan, count() FROM users GROUP BY plan ORDER BY 1")
    assert execute(clickhouse_url, finding.repair) == [("free", 100), ("pro", 200)]


def test_a_value_of_few_bytes_is_screened_by_its_text(clickhouse_url, tmp_path):
    execute(
        clickhouse_url,
        "CREATE TABLE hits (n UInt32, a IPv4, b Enum8('none' = 0, 'ann@example.com' = 1)) ORDER BY n",
        "INSERT INTO hits SELECT number, toIPv4(1359000000 + number), number = 333 FROM numbers(900)",
    )
    enrich(clickhouse_url, tmp_path)
    entries = schema_entries(Bundle(tmp_path).read("tables/hits.md").body)
    assert [entry.name for entry in entries if entry.values.startswith("private")] == ["a", "b"]
