"""A signal that asks a command to end also ends its queries."""

import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import duckdb
import pytest

from reference_agent.engines.running import Running
from tests.support.billing_proxy import keep_jobs_running
from tests.support.mysql_client import execute

pytestmark = pytest.mark.slow

SIGNALS = [signal.SIGTERM, signal.SIGHUP]
SLEEPING = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) AS a FROM n"


@contextmanager
def started(*arguments, **options):
    command = [sys.executable, "-m", "reference_agent", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def enrich(kind, dataset, folder):
    return "enrich", "--source", kind, "--dataset", dataset, "--out", folder / "bundle", "--model", "none"


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def stop(process, number):
    process.send_signal(number)
    process.send_signal(number)  # as `timeout` does, and a shell whose terminal has closed
    assert process.wait(30) == 128 + number
    assert process.stderr.read().endswith("Interrupted. What was finished is saved.\n")


def postgres(url, sql):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(sql)
        return cursor.description and cursor.fetchall()


@pytest.mark.parametrize("number", SIGNALS)
@pytest.mark.parametrize("kind", ["postgres", "mysql"])
def test_the_query_ends_in_the_server(request, tmp_path, kind, number):
    url = request.getfixturevalue(f"{kind}_url")
    if kind == "postgres":
        run, slow = postgres, "SELECT 1 AS a FROM pg_sleep(200)"
        busy = SLEEPING
    else:
        run, slow = execute, "SELECT SLEEP(200) AS a"
        busy = "SELECT 1 FROM information_schema.processlist WHERE db = DATABASE() AND state = 'User sleep'"
    run(url, f"CREATE VIEW endless AS {slow}")
    with started(*enrich(kind, url, tmp_path)) as process:
        wait_until(lambda: run(url, busy))
        stop(process, number)
    wait_until(lambda: not run(url, busy), 5)


def test_a_bigquery_job_is_cancelled(bigquery_emulator, billing_proxy, tmp_path, monkeypatch):
    dataset = bigquery_emulator.new_dataset("CREATE TABLE `{d}.t` AS SELECT 1 AS a")
    waiting, cancelled = keep_jobs_running(billing_proxy, monkeypatch)
    with started(*enrich("bq", dataset, tmp_path)) as process:
        assert waiting.wait(60)
        stop(process, signal.SIGTERM)
    assert cancelled.is_set()


def test_eval_ends_its_gold_query(postgres_url, tmp_path, cli, model_server):
    postgres(postgres_url, "CREATE TABLE t AS SELECT 1 AS a")
    assert cli(*enrich("postgres", postgres_url, tmp_path)).status == 0
    postgres(postgres_url, "CREATE FUNCTION slow() RETURNS int STABLE RETURN (SELECT 1 FROM pg_sleep(50))")
    postgres(postgres_url, "DROP TABLE t; CREATE VIEW t AS SELECT slow() AS a")
    (questions := tmp_path / "questions.yaml").write_text("- {question: Which, sql: SELECT a FROM t}")
    source = ("--source", "postgres", "--dataset", postgres_url)
    with started("eval", questions, "--bundle", tmp_path / "bundle", *source) as process:
        wait_until(lambda: postgres(postgres_url, SLEEPING))
        stop(process, signal.SIGTERM)
    wait_until(lambda: not postgres(postgres_url, SLEEPING), 5)


@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
def test_a_query_on_a_file_ends_and_leaves_no_scratch_files(tmp_path, monkeypatch, kind):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    database = tmp_path / f"shop.{kind}"
    with closing((sqlite3 if kind == "sqlite" else duckdb).connect(database)) as connection:
        connection.execute(f"CREATE VIEW endless AS {ENDLESS}")
    with started(*enrich(kind, database, tmp_path)) as process:
        next(line for line in process.stderr if "still at" in line)
        stop(process, signal.SIGTERM)
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize("command", ["enrich", "diff"])
def test_loading_files_ends_and_leaves_no_copy_of_them(tmp_path, monkeypatch, command):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    (folder := tmp_path / "shop").mkdir()
    for number in range(100):
        (folder / f"t{number}.csv").write_text("id,kind,day\n" + "1,web,2025-01-02\n" * 20_000)
    (tmp_path / "bundle").mkdir()
    with started(
        command,
        "--source",
        "files",
        "--dataset",
        folder,
        "--bundle",
        tmp_path / "bundle",
        *["--model", "none"] * (command == "enrich"),
    ) as process:
        wait_until(lambda: list(scratch.glob("reference-agent-*")))
        time.sleep(0.3)
        stop(process, signal.SIGTERM)
    assert list(scratch.iterdir()) == []


def test_a_query_of_the_interrupted_thread_itself_is_cancelled():
    cancelled = []
    with pytest.raises(KeyboardInterrupt), Running(cancelled.append).track("the job"):
        raise KeyboardInterrupt
    assert cancelled == ["the job"]


def test_push_stops_waiting_for_a_lock(postgres_url, tmp_path, cli):
    import psycopg

    postgres(postgres_url, "CREATE TABLE t AS SELECT 1 AS a")
    assert cli(*enrich("postgres", postgres_url, tmp_path)).status == 0
    (tmp_path / "words.csv").write_text("table,column,description\nt,a,A number.\n")
    assert cli("ingest", tmp_path / "words.csv", "--bundle", tmp_path / "bundle").status == 0
    waiting = "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()"
    source = ("--source", "postgres", "--dataset", postgres_url)
    with psycopg.connect(postgres_url) as owner:
        owner.execute("LOCK t IN SHARE MODE")
        with started("push", "--apply", "--bundle", tmp_path / "bundle", *source) as process:
            wait_until(lambda: postgres(postgres_url, waiting))
            stop(process, signal.SIGTERM)
        wait_until(lambda: not postgres(postgres_url, waiting), 5)


def test_under_nohup_a_hangup_changes_nothing(tmp_path):
    with duckdb.connect(tmp_path / "shop.duckdb") as connection:
        connection.execute(f"CREATE VIEW endless AS {ENDLESS}")
    with started(
        *enrich("duckdb", tmp_path / "shop.duckdb", tmp_path),
        preexec_fn=lambda: [signal.signal(each, signal.SIG_IGN) for each in (signal.SIGHUP, signal.SIGINT)],
    ) as process:
        next(line for line in process.stderr if "Measuring" in line)
        process.send_signal(signal.SIGHUP)
        next(line for line in process.stderr if "still at" in line)
        stop(process, signal.SIGTERM)


@pytest.mark.parametrize("number", SIGNALS)
@pytest.mark.parametrize("flags", [(), ("--http", "--port", "0")])
def test_a_server_ends(lending, number, flags):
    with started("serve", "--bundle", lending, *flags, stdin=subprocess.PIPE) as process:
        assert process.stderr.readline().startswith("Serving")
        time.sleep(1)
        process.send_signal(number)
        process.wait(20)
        assert "Traceback" not in process.stderr.read()
