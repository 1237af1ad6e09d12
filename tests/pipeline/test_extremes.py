"""Data and answers that are far from the usual."""

import sqlite3
from contextlib import closing

import duckdb
import pytest

from reference_agent.engines import SourceOptions, open_source

ENDLESS = "WITH {} n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n{}) SELECT i FROM n"


def row(team, table, column):
    return next(
        line for line in team.text(f"tables/{table}").splitlines() if line.startswith(f"| `{column}`")
    )


def test_sqlite_times_have_a_true_range_or_none(team):
    team.sql("""
        CREATE TABLE days (us DATE, loose DATE, mixed DATETIME, clock TIME, iso DATE, epoch DATETIME);
        INSERT INTO days VALUES
            ('12/31/2019', '2016-9-5', 1700000000, '9:05', '2016-09-05', 999999000),
            ('01/15/2021', '2016-10-3', '2016-10-03 10:00', '10:00', '2016-10-03', 1005899000),
            ('06/20/2020', '2016-11-12', '2016-10-04 10:00', '11:00', 'unknown', NULL);
    """)
    team.enrich("--model", "none")
    assert not [name for name in ("us", "loose", "mixed", "clock") if " to " in row(team, "days", name)]
    assert "2016-09-05 to 2016-10-03" in row(team, "days", "iso")
    assert "999999000" in row(team, "days", "epoch")
    traps = team.document("tables/days").items("x-reference-agent-traps")
    assert {"us", "loose"} <= {trap["columns"][0] for trap in traps if trap["kind"] == "encoded-time"}


def test_an_unknown_collation_is_measured_and_its_indexes_are_not_trusted(team):
    with closing(sqlite3.connect(team.database)) as connection:
        connection.create_collation("LOCALIZED", lambda one, other: (one < other) - (one > other))
        connection.executescript("""
            CREATE TABLE tags (code TEXT COLLATE LOCALIZED UNIQUE, kind TEXT);
            CREATE INDEX by_kind ON tags (kind COLLATE "LOCALIZED") WHERE kind > 'a';
            INSERT INTO tags SELECT printf('t%03d', id), iif(id % 2, 'odd', 'even') FROM orders;
            CREATE VIEW sorted AS SELECT code FROM tags ORDER BY code;
        """)
    team.enrich("--model", "none")
    assert "`t001` to `t040`; 40 distinct" in row(team, "tags", "code")
    assert "40 distinct" in row(team, "sorted", "code")
    with closing(open_source("sqlite", SourceOptions(str(team.database)))) as source:
        assert source.query("SELECT COUNT(*) FROM tags AS a JOIN tags AS b USING (code)") == [(40,)]
        assert source.query(
            "SELECT COUNT(*) FROM tags WHERE kind > 'a' AND kind COLLATE LOCALIZED = 'odd'"
        ) == [(20,)]


@pytest.mark.slow
@pytest.mark.parametrize("word", ["RECURSIVE", ""])
def test_an_endless_view_is_named_and_the_other_tables_land(team, monkeypatch, word):
    monkeypatch.setattr("reference_agent.engines.unbilled.CHECK_SECONDS", 0.3)
    monkeypatch.setattr("reference_agent.pipeline.run.SLOW_SECONDS", 0.1)
    team.sql(f"""
        CREATE VIEW forever AS {ENDLESS.format(word, "")};
        CREATE VIEW counted AS SELECT COUNT(*) AS n FROM forever;
        CREATE VIEW digits AS {ENDLESS.format(word, " WHERE i < 9")};
    """)
    ran = team.cli(*team.command("--json", "--verbose"))
    assert "still at tables/counted" in ran.err
    assert [failure["subject"] for failure in ran.json["failed"]] == ["tables/counted", "tables/forever"]
    assert "1 to 9" in row(team, "digits", "i") and "`paid`" in row(team, "orders", "status")


def test_a_huge_cell_is_counted_and_not_read(team):
    team.sql("""
        CREATE TABLE files (id INTEGER PRIMARY KEY, body TEXT, raw BLOB, kind TEXT);
        INSERT INTO files VALUES
            (1, 'MARKER' || hex(zeroblob(1600000)), zeroblob(2100000), 'a'), (2, NULL, x'00', 'a');
    """)
    team.enrich()
    assert "| 50% | **cells of up to 3 MiB, which are not read** |" in row(team, "files", "body")
    assert "2 MiB" in row(team, "files", "raw") and "`a`" in row(team, "files", "kind")
    assert not any("MARKER" in request.body for request in team.model.requests)


def test_fields_inside_very_many_arrays_are_listed_without_figures(cli, tmp_path):
    value = "7"
    for _ in range(12):
        value = f"[{{'a': {value}}}]"
    with duckdb.connect(tmp_path / "deep.duckdb") as database:
        database.execute(f"CREATE TABLE deep AS SELECT {value} AS a")
    source = ("--source", "duckdb", "--dataset", tmp_path / "deep.duckdb")
    assert cli("enrich", *source, "--out", tmp_path / "b", "--model", "none").status == 0
    text = (tmp_path / "b/tables/deep.md").read_text()
    assert text.count("| 0% |") == 8 and f"`{'.'.join('a' * 13)}`" in text and "more than 8 arrays" in text


def test_conflict_markers_are_refused_so_that_the_next_run_can_go_on(team):
    markers = "<<<<<<< ours\n\nOne.\n\n=======\n\nTwo.\n\n>>>>>>> theirs"
    queries = [{"title": "Marked", "sql": f"SELECT id /*\n{markers}\n*/ FROM orders"}]
    team.answer("tables/orders", overview=markers, queries=queries)
    assert str(team.enrich()["dropped"]).count("merge conflict") == 2
    assert "<<<" not in team.text("tables/orders") and team.enrich()["failed"] == []


@pytest.mark.slow
def test_a_flood_of_invented_columns_gives_a_short_report(team):
    columns = [{"name": f"made_up_{n}", "description": "No."} for n in range(20_000)]
    team.answer("tables/orders", columns=[*columns, {"name": "status", "description": "Real."}])
    report = team.enrich()
    assert len(str(report)) < 10_000 and "20,000 names" in str(report["dropped"])
    assert team.columns("tables/orders")["status"] == "Real."
