"""What a run skips, by the user's cache, would have changed nothing."""

import sqlite3
from contextlib import closing

import duckdb
import pytest

from reference_agent.engines import SourceOptions, open_source


@pytest.fixture
def any_file_is_old_enough(monkeypatch):
    monkeypatch.setattr("reference_agent.engines.datasets._COARSEST_CLOCK", -60)


def test_tables_link_to_a_dataset_that_was_moved(team):
    team.enrich("--model", "none")
    team.path("datasets/shop").rename(team.path("datasets/store"))
    team.enrich("--model", "none")
    assert "(../datasets/store.md)" in team.text("tables/orders")


def test_a_change_that_is_only_in_the_write_ahead_log_is_seen(team, any_file_is_old_enough):
    with closing(sqlite3.connect(team.database, isolation_level=None)) as writer:
        writer.executescript("PRAGMA journal_mode = WAL; UPDATE orders SET total = 1")
        team.enrich("--model", "none")
        writer.execute("UPDATE orders SET status = 'lost' WHERE id < 20")
        team.enrich("--model", "none")
    assert "`lost`" in team.text("tables/orders")


@pytest.mark.parametrize(("engine", "connect"), [("duckdb", duckdb.connect), ("sqlite", sqlite3.connect)])
def test_an_open_file_does_not_vouch_for_the_one_that_replaces_it(
    tmp_path, any_file_is_old_enough, engine, connect
):
    live, built = tmp_path / "live.db", tmp_path / "built.db"
    for path in (live, built):
        with closing(connect(str(path))) as connection:
            connection.execute("CREATE TABLE t AS SELECT 1 AS n")
    with closing(open_source(engine, SourceOptions(str(live)))) as source:
        source.query("SELECT n FROM t")
        built.replace(live)
        old = source.read_catalog().data_version
    with closing(open_source(engine, SourceOptions(str(live)))) as source:
        assert source.read_catalog().data_version not in ("", old)
