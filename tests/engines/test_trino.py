"""What is particular to Trino, on a real server."""

import shutil

import pytest

import reference_agent
from reference_agent.catalog import Kind
from reference_agent.catalog.metadata import Partitioning
from reference_agent.catalog.quirks import QuirkKind
from reference_agent.documents.reading.view import BundleView
from reference_agent.engines import QueryError, SourceOptions, open_writer
from reference_agent.engines.trino import lock_down
from reference_agent.engines.trino.dialect import Trino
from reference_agent.engines.trino.tables import flatten
from reference_agent.okf.bundle import Bundle
from reference_agent.retrieval.library import Library
from reference_agent.store.workspace import Workspace
from tests.support.query_fixtures import Stall
from tests.support.team_fixtures import files_of
from tests.support.trino_fixtures import execute

IDS = "FROM UNNEST(sequence(1, 40)) AS t(id)"
EVENTS = f"""
CREATE TABLE events WITH (partitioning = ARRAY['email', 'month(seen)']) AS
SELECT id, format('zq%s@mark.example', id % 2) AS email,
  date_add('hour', id, TIMESTAMP '2024-01-01') AS seen {IDS}
"""
TYPES = f"""
CREATE TABLE odd AS SELECT id / 8e0 AS ratio, CAST(id / 10e0 AS REAL) AS small, CAST('ab' AS CHAR(5)) AS code,
  MAP(ARRAY['to'], ARRAY['zq@mark.example']) AS extra, JSON '{{"a": 1}}' AS doc, ARRAY[ARRAY[id]] AS grid,
  CAST(ARRAY[ROW(id % 2, ARRAY['x'])] AS ARRAY(ROW("Is, odd" BIGINT, tags ARRAY(VARCHAR)))) AS parts,
  ROW(1, 2) AS pair, X'00ff' AS raw, uuid() AS uid, INTERVAL '1' DAY AS span, TIME '01:02:03+01:00' AS clock,
  TIMESTAMP '2024-01-01 10:00:00.123456789 Europe/Oslo' AS zoned,
  IF(id < 12, DATE '9999-12-31', date_add('day', id, DATE '2024-01-01')) AS due {IDS}
"""
WAYS_OUT = r"""
    INSERT INTO events SELECT * FROM events
    /* SELECT */ INSERT INTO events SELECT * FROM events
    SELECT 1 /* /* */) AS a; INSERT INTO events SELECT * FROM events -- */
    EXPLAIN ANALYZE INSERT INTO events SELECT * FROM events
    EXECUTE IMMEDIATE 'DELETE FROM events'
    ALTER TABLE events EXECUTE optimize
    CALL system.unregister_table('default', 'events')
    SET SESSION query_max_run_time = '1d'
    WITH FUNCTION f() RETURNS INT RETURN 1 SELECT f() FROM events
    SELECT 1 FROM events, TABLE(sequence(start => 1, stop => 2))
    SELECT 1 FROM events, table/**/(system.query(query => 'SELECT 1'))
    SELECT * FROM TABLE(exclude_columns(input => TABLE(events), columns => DESCRIPTOR(id)))
    SELECT "$path" FROM events
    SELECT e."$PATH" FROM events AS e
    SELECT * FROM events, "events$partitions"
    SELECT * FROM "events$files"
    SELECT id FROM events FOR TIMESTAMP AS OF now()
"""
ELSEWHERE = """
    SELECT id FROM memory.default.events
    SELECT query FROM events, system.runtime.queries
"""
IDIOMS = """
    SELECT "$path", "$file_modified_time", current_user, current_catalog FROM events
    SELECT snapshot_id FROM "events$snapshots"
    SELECT snapshot_id FROM lake.default."events$snapshots"
    SELECT "ID", Seen FROM "LAKE".default.EVENTS OFFSET 1 ROW FETCH FIRST 2 ROWS ONLY
    SELECT id FROM events FOR TIMESTAMP AS OF (now() - INTERVAL '1' SECOND) TABLESAMPLE BERNOULLI (50)
    SELECT n, x FROM events CROSS JOIN UNNEST(ARRAY[id]) WITH ORDINALITY AS u(x, n)
    SELECT k, v FROM events, UNNEST(MAP(ARRAY[1], ARRAY[id])) AS u(k, v)
    SELECT a FROM events, UNNEST(ARRAY[CAST(ROW(id, 1) AS ROW(a INT, b INT))])
    SELECT reduce(ARRAY[id], 0, (s, x) -> s + x, s -> s), date_diff('day', seen, now()) FROM events
    SELECT transform(ARRAY[CAST(ROW(id) AS ROW(a INT))], r -> r.a), seen AT TIME ZONE 'UTC' FROM events
    SELECT id, grouping(id), approx_percentile(id, 0.5) FROM events GROUP BY GROUPING SETS ((id), ())
    SELECT id + 1 AS next, arbitrary(seen), count_if(id > 1) FROM events GROUP BY 1 ORDER BY next + 1
    SELECT id, histogram(seen), map_agg(id, seen), checksum(seen) FROM events GROUP BY id
    SELECT listagg(CAST(id AS VARCHAR), ',' ON OVERFLOW ERROR) WITHIN GROUP (ORDER BY id) FROM events
    SELECT json_value('{}', 'lax $.a' DEFAULT 'x' ON EMPTY), U&'a', DECIMAL '1.5', localtimestamp FROM events
    SELECT top FROM events MATCH_RECOGNIZE (MEASURES LAST(u.id) AS top PATTERN (u+) DEFINE u AS id > 0)
    SELECT a FROM (SELECT e.* AS (a, b, c) FROM events AS e)
    SELECT sequential_number FROM TABLE(sequence(start => 1, stop => 2))
    SELECT _col0 FROM (SELECT id + 1 AS _col0 FROM events)
"""
MISTAKES = """
    SELECT nope FROM events
    SELECT id AS n FROM events WHERE n > 1
    SELECT id + 1 AS n FROM events GROUP BY n
    SELECT count(*) AS n FROM events HAVING n > 1
    SELECT id FROM lake.default.event
"""


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


@pytest.fixture
def enrich(cli, tmp_path):
    def run(url, *flags):
        source = ("--source", "trino", "--dataset", url, "--out", tmp_path / "b")
        report = cli("enrich", *source, "--model", "none", "--json", *flags).json
        view = BundleView(Bundle(tmp_path / "b").scan().concepts, Workspace(tmp_path / "b").state)
        return view.knowledge[0], report

    return run


@pytest.mark.parametrize(
    ("sql", "is_admitted"),
    [
        ("SELECT 'TABLE(' AS \"table(\" -- TABLE(", True),
        ('(SELECT "US$", \'"$path"\' FROM t)', True),
        ("SELECT 1 FROM t, -- a\rTABLE(f())", False),
        ("SELECT '\\' FROM TABLE(f()) -- '", False),
        ("SELECT 1 FROM t, TABLE -- a\n(f())", False),
        ("SELECT llm.ai.\"ai_gen\"('a')", False),
        ("SELECT ai_gen ('a')", False),
        ("SHOW TABLES", False),
    ],
)
def test_the_lock_down_reads_text_as_trino_does(sql, is_admitted):
    if is_admitted:
        assert lock_down.admitted(sql) == sql
    else:
        with pytest.raises(QueryError, match="allowed"):
            lock_down.admitted(sql)


@pytest.mark.parametrize(
    ("declared", "columns"),
    [
        ("timestamp(3) with time zone", [("c", Kind.TIMESTAMP)]),
        ("row(timestamp(3) with time zone, interval day to second)", [("c", Kind.OTHER)]),
        ("row(interval day to second)", [("c", Kind.OTHER)]),
        (
            'row("a ""(," decimal(9, 2), date date)',
            [("c", Kind.RECORD), ('c.a "(,', Kind.NUMBER), ("c.date", Kind.DATE)],
        ),
        ("array(row(a array(char(2))))", [("c", Kind.RECORD), ("c.a", Kind.TEXT)]),
        ("map(varchar, row(a bigint))", [("c", Kind.OTHER)]),
    ],
)
def test_nested_types(declared, columns):
    assert [(column.name, column.kind) for column in flatten(("c",), declared)] == columns


def test_every_type_is_measured(trino_url, enrich, opened, tmp_path):
    execute(trino_url, TYPES)
    knowledge, report = enrich(trino_url)
    figures = knowledge.profiles["odd"].columns
    assert report["notices"] == []
    assert [(figures[name].low, figures[name].high) for name in ("ratio", "small")] == [
        ("0.125", "5"),
        ("0.1", "4"),
    ]
    assert [figures[name].values for name in ("code", "parts.Is, odd", "parts.tags")] == [
        ("ab",),
        ("0", "1"),
        ("x",),
    ]
    assert figures["extra"].private
    assert "mark.example" not in str(files_of(tmp_path / "b"))
    [trap] = knowledge.traps["odd"]
    assert execute(trino_url, f"SELECT COUNT({trap.expression}) FROM odd") == [(29,)]
    [row] = opened("trino", trino_url).run_untrusted("SELECT parts, pair FROM odd ORDER BY ratio", 1, 30).rows
    assert row == ([{"Is, odd": 1, "tags": ["x"]}], [1, 2])


# An expression, and what its repair gives; None if it has no finding.
QUOTIENTS = [
    ("1.0 * COUNT(*) / 120", 1 / 3),
    ("SUM(cents) * 1.0 / SUM(3 * cents)", 1 / 3),
    ("ROUND(100.0 * COUNT(*) / SUM(3), 2)", 33.33),
    ("ROUND(SUM(price) / SUM(3 * price) * 100, 1)", 33.3),
    ("SUM(price) / SUM(3 * price)", 1 / 3),
    ("MIN(cents / 100.0)", 1.01),
    ("MIN(cents / 60.0 / 60)", 101 / 3600),
    ("AVG(CASE WHEN id <= 5 THEN 1.0 ELSE 0.0 END)", 0.125),
    ("AVG(DISTINCT id % 2 * 0.5)", 0.25),
    ("ROUND(AVG(price), 3)", 1.205),
    ("ROUND(100.0 * COUNT(*) / SUM(3), 1)", None),
    ("1e0 * COUNT(*) / 120", None),
    ("CAST(COUNT(*) AS DECIMAL(18, 6)) / SUM(3)", None),
    ("SUM(price) / COUNT(*)", None),
    ("AVG(price) + AVG(cents)", None),
    ("MIN(cents / 10.0) + MIN(cents / 2.0) + MIN(cents / 100.00)", None),
    ("MIN(FLOOR(cents / 100.0)) + MIN(CEIL(cents / 100.00))", None),
]


def test_a_rounded_quotient_is_repaired_and_no_metric_has_one(trino_url, enrich, tmp_path):
    cells = "id, 100 + id AS cents, CAST((100 + id) / 100.00 AS DECIMAL(9, 2)) AS price"
    execute(trino_url, f"CREATE TABLE sales AS SELECT {cells} {IDS}")
    enrich(trino_url)
    bundle = tmp_path / "b"

    def repaired(expression):
        findings = reference_agent.check(bundle, f"SELECT {expression} FROM sales")
        assert [each.rule for each in findings] in ([], ["rounded-quotient"]), expression
        return pytest.approx(execute(trino_url, findings[0].repair)[0][0]) if findings else None

    assert [(sql, repaired(sql)) for sql, _ in QUOTIENTS] == QUOTIENTS
    shares = "SELECT SUM(price) / SUM(3 * price), SUM(price) / COUNT(*) FROM sales"
    [finding] = reference_agent.query(bundle, shares, "trino", trino_url).findings
    assert finding.rule == "rounded-quotient"
    (folder := bundle / "references/metrics").mkdir(parents=True)
    for name, measure in {"mean": "AVG(price)", "share": "1.0 * COUNT(*) / SUM(3)"}.items():
        definition = f"x-reference-agent-definition: {{table: sales, measure: '{measure}'}}"
        (folder / f"{name}.md").write_text(f"---\ntype: Metric\n{definition}\n---\n")
    compiled = reference_agent.metric(bundle, ["mean", "share"])
    assert (compiled.notes, reference_agent.check(bundle, compiled.sql)) == ([], [])
    assert list(execute(trino_url, compiled.sql)[0]) == pytest.approx([1.205, 1 / 3])


def test_an_iceberg_table(iceberg_url, enrich, opened, tmp_path, monkeypatch):
    execute(iceberg_url, EVENTS, 'CREATE VIEW files AS SELECT "$path" AS place FROM events')
    execute(iceberg_url, 'CREATE VIEW parts AS SELECT partition.seen_month part FROM "events$partitions"')
    knowledge, _ = enrich(iceberg_url)
    before = files_of(tmp_path / "b")
    assert "mark.example" not in str(before)
    assert [
        knowledge.figures(knowledge.catalog.by_ref[t], c).private is None
        for t, c in [("files", "place"), ("parts", "part")]
    ] == [False, False]
    table = knowledge.catalog.by_ref["events"]
    assert table.partitioning == Partitioning("seen", "MONTH", False, ("email",))
    assert [(int(table.data_version),)] == execute(iceberg_url, 'SELECT snapshot_id FROM "events$refs"')
    assert enrich(iceberg_url)[1]["changes"] == []
    assert files_of(tmp_path / "b") == before

    source = opened("trino", iceberg_url)
    for sql in lines(WAYS_OUT):
        with pytest.raises(QueryError, match=r"allowed|one query|parenthesis|mismatched"):
            source.run_untrusted(sql, 5, 30)
    with Stall("trino", iceberg_url, tmp_path / "b").opened() as queries:
        assert [sql for sql in lines(WAYS_OUT + ELSEWHERE[1:]) if queries.run(sql).rows is not None] == []
        assert queries.run("SELECT COUNT(*) FROM events").rows == [[40]]
    with monkeypatch.context() as patch, pytest.raises(QueryError, match="mismatched input"):
        patch.setattr(lock_down, "admitted", str)  # the engine's own grammar holds without our rules
        source.run_untrusted(lines(WAYS_OUT)[0], 5, 30)
    assert execute(iceberg_url, "SELECT COUNT(*) FROM events") == [(40,)]

    library = Library(Bundle(tmp_path / "b"))
    wrong = []
    for sql in lines(IDIOMS + MISTAKES[1:]):
        errors = [each.message for each in library.findings(sql) if each.severity == "error"]
        try:
            is_refused = not execute(iceberg_url, f"EXPLAIN (TYPE VALIDATE) {sql}")
        except Exception:
            is_refused = True
        if not bool(errors) == is_refused == (sql in MISTAKES):
            wrong.append((sql, errors, is_refused))
    assert not wrong, str(wrong)
    [division] = library.findings("SELECT COUNT(*) / SUM(id) FROM events")
    assert execute(iceberg_url, division.repair) == [(40 / 820,)]


def test_a_required_partition_filter_and_a_broken_table(iceberg_url, trino_server, enrich, opened, tmp_path):
    execute(iceberg_url, EVENTS, "CREATE TABLE broken AS SELECT 1 AS id")
    execute(iceberg_url, "CREATE TABLE years WITH (partitioning = ARRAY['y']) AS SELECT 2024 AS y")
    metadata = max(trino_server.folder.glob("lake/default/broken*/metadata/*.metadata.json"))
    moved = shutil.move(metadata, tmp_path)
    try:
        knowledge, _ = enrich(url := trino_server.url("strict"))
        source = opened("trino", url)
        assert [table.name for table in source.read_catalog().tables if table.problem] == ["broken"]
    finally:
        shutil.move(moved, metadata)
    profile = knowledge.profiles["events"]
    assert (profile.rows, profile.key, profile.example_filter) == (40, ("id",), "seen >= DATE '2024-01-01'")
    assert knowledge.profiles["years"].rows == 1
    library = Library(Bundle(tmp_path / "b"))
    for where in (profile.example_filter, "email IS NOT NULL"):
        source.check(sql := f"SELECT id FROM events WHERE {where}")
        assert library.findings(sql) == []
    assert [each.rule for each in library.findings("SELECT id FROM events")] == ["partition-filter"]
    with pytest.raises(QueryError, match="Filter required"):
        source.check("SELECT id FROM events")


def test_a_reader_with_masks_filters_and_missing_rights(trino_url, trino_server, enrich, tmp_path):
    execute(
        trino_url,
        f"CREATE TABLE guarded AS SELECT id, 'a' AS denied, CAST('b' AS VARCHAR) AS masked {IDS}",
        *(f"CREATE TABLE {name} AS SELECT id {IDS}" for name in ("filtered", "closed")),
        "CREATE VIEW seen SECURITY INVOKER AS SELECT id, masked AS renamed FROM guarded",
    )
    profiles = enrich(trino_server.url("memory", "reader"))[0].profiles
    for table, column in (("guarded", "masked"), ("seen", "renamed")):
        assert profiles[table].columns[column].has(QuirkKind.MAY_BE_MASKED)
        assert profiles[table].columns["id"].high == "40"
    assert "xxx" not in str(files_of(tmp_path / "b"))
    assert (profiles["filtered"].rows, profiles["filtered"].scope) == (
        None,
        "the rows that this account sees",
    )
    assert "Access Denied" in profiles["closed"].missing


def test_a_large_table_is_sampled_and_time_is_limited(trino_url, enrich, opened, monkeypatch):
    execute(trino_url, "CREATE TABLE big AS SELECT n FROM UNNEST(sequence(1, 5000)) AS t(n)")
    monkeypatch.setattr(Trino, "most_rows_measured", 1000)
    profile = enrich(trino_url)[0].profiles["big"]
    assert (profile.rows, profile.scope) == (5000, "a 10% sample")
    assert 300 < profile.measured_rows < 700
    source = opened("trino", trino_url, max_seconds=1)
    with pytest.raises(QueryError, match="--max-seconds"):
        source.query("SELECT MAX(a.n + b.n + c.n) FROM big AS a, big AS b, big AS c")


def test_history_and_push(trino_url, enrich, cli, tmp_path, opened):
    execute(
        trino_url,
        "CREATE TABLE notes (id INT COMMENT 'Theirs.', tone VARCHAR) COMMENT 'Notes.'",
        "CREATE VIEW tones AS SELECT tone FROM notes",
        asked := "SELECT tone FROM notes WHERE id > 4711",
    )
    source, seen = opened("trino", trino_url, reads_history=True), []
    with pytest.raises(Exception, match="only about 100 queries"):
        seen.extend(each.sql for each in source.history(()))
    assert asked in seen
    assert "SHOW CATALOGS" not in seen
    assert "only about 100 queries" in str(enrich(trino_url, "--history")[1]["notices"])

    def said():
        return [(t.description, *(c.description for c in t.columns)) for t in source.read_catalog().tables]

    writer = open_writer("trino", SourceOptions(trino_url))
    for table in source.read_catalog().tables:
        writer.describe(table, lambda texts: {"": texts[""] + "Ours.", "tone": "It's a \\ {0}"})
    assert said() == (pushed := [("Notes.Ours.", "Theirs.", "It's a \\ {0}"), ("Ours.", "It's a \\ {0}")])
    with pytest.raises(QueryError):
        writer.describe(table, lambda texts: {"tone": "Half.", "gone": "Refused."})
    assert said() == pushed
