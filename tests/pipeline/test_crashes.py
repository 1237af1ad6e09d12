"""However a run ends, every file is whole and the next run does only the rest."""

import asyncio
import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys
import threading
import time

import duckdb
import pytest

from reference_agent.okf.bundle import Bundle
from reference_agent.pipeline.loop import run_to_end


def fill_disk_at(monkeypatch, number):
    """From the write of this number on, each one fails."""
    writes, replace = itertools.count(), os.replace

    def failing(source, target):
        if next(writes) >= number:
            raise OSError(errno.ENOSPC, "No space left on device")
        return replace(source, target)

    monkeypatch.setattr(os, "replace", failing)


@pytest.mark.parametrize("night", ["first", "later"])
@pytest.mark.slow
def test_a_run_that_fails_at_each_write_in_turn_resumes(team, monkeypatch, tmp_path, night):
    team.sql("DROP TABLE coupons")
    start = tmp_path / "start"
    start.mkdir()
    if night == "later":
        team.enrich()
        team.edit("tables/orders", "Scripted meaning of total.", "Mine.")
        team.sql("ALTER TABLE orders DROP total; ALTER TABLE customers ADD note TEXT")
        team.reword("Second")
        team.wait(days=1)
        shutil.copytree(team.bundle, start, dirs_exist_ok=True)
    team.enrich()
    undisturbed, asked = team.files(), team.asked
    for number in itertools.count():
        shutil.rmtree(team.bundle)
        shutil.copytree(start, team.bundle)
        with monkeypatch.context() as patch:
            fill_disk_at(patch, number)
            ran = team.cli(*team.command())
        if ran.status == 0:
            break
        assert "No space left" in ran.err and not Bundle(team.bundle).scan().unreadable
        word = "Scripted" if night == "first" else "Second"
        finished = {name for name in asked if f"{name}.md" in team.holds(f"{word} overview")}
        team.enrich()
        assert finished.isdisjoint(team.asked), number
        # The state is the same too, so no text of ours has become a person's.
        assert team.files() == undisturbed, number
    assert number > 10


def test_an_edit_after_a_crash_leaves_the_rest_ours(team, monkeypatch, tmp_path):
    team.enrich()
    shutil.copytree(team.bundle, tmp_path / "start")
    for number in range(3):
        shutil.rmtree(team.bundle)
        shutil.copytree(tmp_path / "start", team.bundle)
        team.reword("Second")
        with monkeypatch.context() as patch:
            fill_disk_at(patch, number)
            assert team.cli(*team.command("--concept", "tables/orders")).status == 1
        team.edit("tables/orders", "meaning of total.", "and mine.")
        team.reword("Third")
        team.enrich("--concept", "tables/orders")
        assert team.columns("tables/orders")["total"].endswith("and mine.")
        assert team.text("tables/orders").count("Third") == 5


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.slow
def test_a_killed_run_blocks_nothing_and_is_not_paid_twice(team, stop):
    team.enrich()
    undisturbed = team.concept_files()
    shutil.rmtree(team.bundle)
    reached, release = threading.Event(), threading.Event()

    def respond(request):
        if request.subject == "Concept: tables/orders" and not reached.is_set():
            reached.set()
            release.wait(60)

    team.model.respond = respond
    command = [sys.executable, "-m", "reference_agent", *team.command("--concurrency", "1")]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert reached.wait(60)
        assert "Another run" in team.enrich(status=2)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    release.set()
    team.enrich()
    assert [name for name in team.asked if name.startswith("tables/")] == ["tables/orders"]
    assert team.concept_files() == undisturbed


def test_a_spent_call_budget_leaves_only_the_rest(team):
    report = team.enrich("--max-model-calls", "2", status=1)
    assert "--max-model-calls" in report["failed"][0]["message"] and len(report["failed"]) == 1
    first = team.asked
    team.enrich()
    assert len(first) == 2 and len(team.asked) == 6 and set(first).isdisjoint(team.asked)


def test_a_forced_run_that_ends_early_leaves_the_other_tables_due(team):
    team.enrich()
    team.enrich("--force", "--max-model-calls", 1, "--concurrency", 1, status=1)
    team.enrich()
    assert team.asked == ["tables/customers", "tables/orders"]


def test_a_repair_that_is_cut_short_keeps_the_sound_pieces_and_stays_due(team):
    team.enrich()
    team.answer("tables/orders", overview="Sound.", queries=[{"title": "Bad", "sql": "SELECT x FROM orders"}])
    report = team.enrich("--concept", "tables/orders", "--max-model-calls", 1, status=1)
    assert "tables/orders" in report["failed"][0]["message"] and "Sound." in team.text("tables/orders")
    team.answer("tables/orders")
    team.enrich()
    assert team.asked == ["tables/orders"]


def test_ctrl_c_does_not_wait_for_a_query(team):
    team.database = team.database.with_suffix(".duckdb")
    with duckdb.connect(team.database) as database:
        database.execute("CREATE TABLE quick AS SELECT 1 AS a")
        database.execute("CREATE VIEW endless AS SELECT sum(hash(range)) AS a FROM range(1000000000000)")
    flags = team.command("--source", "duckdb", "--model", "none", "-v")
    command = [sys.executable, "-m", "reference_agent", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        try:
            next(line for line in run.stderr if "1/2" in line)
            run.send_signal(signal.SIGINT)
            assert run.wait(timeout=60) == 130 and "Traceback" not in run.stderr.read()
        finally:
            run.kill()


def test_ctrl_c_that_reaches_another_thread_wakes_the_loop():
    stopped, finished = threading.Event(), threading.Event()

    def query():
        time.sleep(0.1)  # until the loop sleeps
        signal.raise_signal(signal.SIGINT)
        stopped.wait(20)
        finished.set()

    with pytest.raises(KeyboardInterrupt):
        run_to_end(asyncio.to_thread(query))
    assert not finished.is_set()
    stopped.set()
