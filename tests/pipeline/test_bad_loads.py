"""Volume, scale and grain, with default settings."""

import json
import os
import time
from dataclasses import replace

import pytest

from benchmarks.nights import simulate
from reference_agent.engines.sqlite.source import SQLiteSource
from tests.support.any_engine import ENGINES, execute_on, load

NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {})"
SALES = f"""
DROP TABLE orders; DROP TABLE customers; DROP TABLE coupons;
CREATE TABLE shops (shop_id INTEGER, area REAL);
CREATE TABLE sales (sale_id INTEGER, shop_id INTEGER, kind TEXT, cost REAL);
CREATE TABLE receipts (receipt_id INTEGER, sale_id INTEGER);
{NUMBERS.format(8)} INSERT INTO shops SELECT i, i * 1.5 FROM n;
{NUMBERS.format(200)} INSERT INTO sales SELECT i, i % 8 + 1, iif(i % 5, 'cash', 'card'), 5.5 + i % 90 FROM n;
INSERT INTO receipts SELECT sale_id + 7000, sale_id FROM sales;
"""
MORE = """
INSERT INTO sales SELECT sale_id + 10, shop_id, kind, (5.5 + sale_id % 90) * {} FROM sales
ORDER BY sale_id DESC LIMIT 10
"""
LOSE = "DELETE FROM receipts WHERE receipt_id % 5 < 3"


@pytest.fixture
def night(team):
    """Changes the data, runs on the next day, and gives the changes."""
    team.sql(SALES)
    team.enrich("--model", "none")

    def run(sql="", *flags):
        team.sql(sql)
        team.wait(days=1)
        changes = team.enrich("--model", "none", *flags)["changes"]
        return [f"{c['kind']} {c['concept'].removeprefix('tables/')}: {c['message']}" for c in changes]

    return run


@pytest.mark.parametrize(
    ("fault", "told"),
    [
        (LOSE, "volume receipts: The rows fell by 60%, from 200 to 80."),
        ("UPDATE sales SET cost = cost * 100", "scale sales: The values of `cost` are about 100 times"),
        (MORE.format(100), "scale sales: The 10 new values of `cost` are about"),
        ("UPDATE receipts SET sale_id = (sale_id + 1) / 2", "grain receipts: There was one row for each"),
        ("UPDATE receipts SET sale_id = sale_id + 900", "weakened-join receipts: "),
        ("DELETE FROM receipts", "emptied receipts: The table is empty; it had 200 rows."),
    ],
)  # fmt: skip
def test_a_gross_fault_is_told_by_the_second_run_and_its_repair_is_not(night, team, fault, told):
    sound = team.database.read_bytes()
    assert [change[: len(told)] for change in night(fault)] == [told]
    team.database.write_bytes(sound)
    assert night() == []


def test_a_change_that_keeps_the_rows_is_measured_and_no_change_writes_nothing(night, team):
    assert night("UPDATE sales SET kind = 'gift' WHERE sale_id = 7") == [
        "new-category sales: `kind` now also has `gift`."
    ]
    before = team.files()
    assert night("VACUUM") == []
    assert team.files() == before


def test_a_fault_that_lasts_is_told_three_times_and_may_still_be_repaired(night, team):
    sound = team.database.read_bytes()
    grow = "UPDATE sales SET cost = cost + 50 WHERE sale_id < 9"
    assert len(night("UPDATE shops SET area = 1; UPDATE sales SET cost = cost * 100")) == 1
    assert [len(night(grow + " + 1" * n + "; " + MORE.format(100))) for n in range(4)] == [1, 1, 0, 0]
    team.database.write_bytes(sound)
    assert [change for change in night("".join([MORE.format(1) + ";"] * 5)) if "scale" in change] == []


def test_new_ids_are_no_categories_and_touch_few_files(night, team):
    before = team.files()
    assert night(f"INSERT INTO shops VALUES (9, 4); {MORE.format(1).replace('shop_id', '9')}") == []
    changed = {path for path, data in team.files().items() if before.get(path) != data}
    assert "tables/sales.md" in changed
    assert not [path for path in changed if "tables/receipts" in path]


def test_tables_made_from_a_faulty_one_share_its_cause(night, team):
    night("CREATE VIEW paid AS SELECT * FROM receipts; CREATE VIEW kept AS SELECT receipt_id FROM paid")
    team.sql(LOSE)
    [change] = team.enrich("--model", "none", "--fail-on", "volume", status=1)["changes"]
    assert change["message"].startswith("A change in `receipts` has reached")
    assert [each["concept"] for each in change["members"]] == [
        "tables/receipts",
        "tables/kept",
        "tables/paid",
    ]


@pytest.mark.parametrize("flags", [("--private-column", "cost"), ("--no-samples",)])
def test_the_history_forgets_the_scale_of_what_turns_private(night, team, flags):
    def scales():
        stored = json.loads(team.files()[".reference-agent/evidence/tables/sales.json"])
        return [name for reading in stored["history"] for name in reading.get("scales", ())]

    night(MORE.format(1))
    assert scales() == ["cost", "cost"]
    assert night(MORE.format(100), *flags) == []
    assert scales() == []


def test_a_checksum_does_not_tell_a_few_private_values(night, team):
    night("", "--private-column", "area")
    before = team.files()
    night("UPDATE shops SET area = area + 100")
    assert team.files() == before


@pytest.mark.parametrize(("age", "checksums"), [(60, 0), (0, 3)])
def test_an_untouched_file_is_not_read_again(night, team, monkeypatch, age, checksums):
    monkeypatch.setattr("reference_agent.engines.datasets._COARSEST_CLOCK", 30)
    os.utime(team.database, (time.time() - age,) * 2)
    team.enrich("--model", "none")
    asked, query = [], SQLiteSource.query
    monkeypatch.setattr(SQLiteSource, "query", lambda source, sql: asked.append(sql) or query(source, sql))
    assert team.enrich("--model", "none")["changes"] == []
    assert len(asked) == checksums
    before = team.database.stat()
    team.sql("UPDATE sales SET cost = cost * 100")
    os.utime(team.database, ns=(before.st_atime_ns, before.st_mtime_ns))  # as `cp -p` leaves it
    assert [change["kind"] for change in team.enrich("--model", "none")["changes"]] == ["scale"]


def test_a_billed_table_is_counted_by_its_metadata_and_not_queried(night, monkeypatch):
    def read_table(*given, real=SQLiteSource._read_table):
        table = real(*given)
        return replace(table, rows=80) if table.name == "receipts" else table

    monkeypatch.setattr(SQLiteSource, "bytes_left", 2**40)
    monkeypatch.setattr(SQLiteSource, "_read_table", read_table)
    monkeypatch.setattr(SQLiteSource, "query", lambda source, sql: pytest.fail(sql))
    assert night(LOSE) == ["volume receipts: The rows fell by 60%, from 200 to 80."]
    assert night() == []


@pytest.mark.slow
@pytest.mark.parametrize("engine", [engine for engine in ENGINES if engine != "bq"])
def test_on_each_engine(request, cli, tmp_path, engine):
    rows = [(n, n % 40 - 3, n / 8) for n in range(200)]
    place = load(request, engine, {"sales": ({"id": "int", "cost": "money", "weight": "float"}, rows)})
    if engine == "trino":  # its tables in memory take no DELETE
        place = request.getfixturevalue("iceberg_url")
        execute_on(engine, place, "CREATE TABLE sales AS SELECT * FROM memory.default.sales")

    def kinds(*flags):
        source = ("--source", engine, "--dataset", place, "--out", tmp_path / "bundle")
        ran = cli("enrich", *source, "--model", "none", "--json", *flags)
        return [change["kind"] for change in ran.json["changes"]]

    assert kinds() == []
    execute_on(engine, place, "DELETE FROM sales WHERE id >= 80")
    assert kinds() == ["volume"]
    execute_on(engine, place, "UPDATE sales SET cost = cost * 100")
    assert kinds(*(() if engine in ("sqlite", "duckdb") else ("--refresh-after", "0"))) == ["scale"]


@pytest.mark.slow
def test_a_month_of_nights(tmp_path):
    score = simulate(tmp_path, seed=7, nights=30)
    assert len(score.missed) <= 1, score
    assert len(score.false_alarms) <= 2, score


def test_a_metric_whose_column_is_dropped_is_marked_in_context_and_queued(night, team):
    (path := team.path("references/metrics/spend")).parent.mkdir(exist_ok=True)
    path.write_text(
        "---\ntype: Reference\ntitle: Spend\ndescription: What was spent.\n"
        "x-reference-agent-definition: {table: sales, measure: SUM(cost)}\n---\n"
    )

    def told():
        context = team.cli("context", "What is the spend?", "--bundle", team.bundle).out
        return "**Broken:**" in context, "broken-definition" in team.cli("queue", "--bundle", team.bundle).out

    night()
    assert told() == (False, False)
    night("ALTER TABLE sales DROP COLUMN cost")
    assert told() == (True, True)


def test_a_few_more_children_of_a_busy_parent_leave_its_join_alone(night, team):
    night(";".join([MORE.format(1)] * 20))
    before = team.text("references/joins/sales__shops")
    night(MORE.format(1))
    assert "at most about" in before
    assert team.text("references/joins/sales__shops") == before


@pytest.mark.slow
def test_numbers_that_no_float_holds_have_no_scale(cli, tmp_path, postgres_url):
    values = "(1e400, 1::oid, 'NaN'::real), (1e-400, 2, 0), (-5, 3, '-Infinity')"
    execute_on("postgres", postgres_url, f"CREATE TABLE odd AS SELECT * FROM (VALUES {values}) AS t(a, b, c)")
    source = ("--source", "postgres", "--dataset", postgres_url, "--out", tmp_path / "bundle")
    assert cli("enrich", *source, "--model", "none", "--json").json["failed"] == []
