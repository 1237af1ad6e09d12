"""However a run ends, each change is reported once, under the privacy of the run that reports it."""

import itertools
import shutil
import subprocess
import sys

import pytest

from reference_agent.catalog.changes import ChangeKind
from tests.pipeline.test_changes import EVENTS, GROW
from tests.pipeline.test_commit import git as git
from tests.pipeline.test_crashes import fill_disk_at
from tests.support.manifests import data_test, model, save_manifest

NONE = ("--model", "none")
NO_MORE_GLANCES = "UPDATE events SET kind = 'tap' WHERE kind = 'glance'"
BAD_NIGHT = f"""
    {NO_MORE_GLANCES};
    UPDATE events SET memo = NULL, customer_id = event_id WHERE event_id > 70;
    UPDATE events SET n = -1 WHERE event_id % 5 = 0;
    INSERT INTO events SELECT * FROM events WHERE event_id <= 10;
    DELETE FROM coupons;
    ALTER TABLE orders DROP COLUMN total;
    DROP TABLE spare;
    DELETE FROM stock WHERE event_id > 40;
    UPDATE stock SET n = n * 100, shelf_id = shelf_id / 2;
"""


@pytest.fixture
def team(team):
    team.sql(EVENTS.replace("'view'", "'glance'"))
    team.enrich(*NONE)
    team.append("tables/customers", "\n# Mine\n\n```sql\nSELECT * FROM events WHERE kind = 'glance'\n```\n")
    return team


def stop_at(team, monkeypatch, step, *flags):
    def crash(*arguments):
        raise OSError("stopped")

    with monkeypatch.context() as patch:
        patch.setattr(f"reference_agent.{step}", crash)
        assert "stopped" in team.enrich(*NONE, *flags, status=1)


def kinds_of(report):
    return [change["kind"] for change in report["changes"]]


@pytest.mark.slow
def test_every_kind_outlasts_a_stop_at_each_write(team, monkeypatch, tmp_path):
    team.sql("CREATE TABLE spare AS SELECT 1 AS a; CREATE TABLE ticks AS SELECT 1 AS a")
    team.sql("CREATE TABLE stock AS SELECT event_id, event_id + 500 AS shelf_id, n FROM events")
    rule = data_test("expression_is_true", "events", expression="n > 0")
    flags = (*NONE, "--dbt", save_manifest(tmp_path, model("events"), rule))
    for _ in range(3):
        team.enrich(*flags)
        team.sql(f"INSERT INTO ticks VALUES (1); {GROW}")
        team.wait(days=7)
    team.enrich(*flags)
    team.append("tables/orders", "\n# Mine\n\n```sql\nSELECT SUM(total) FROM orders\n```\n")
    team.sql(BAD_NIGHT)
    team.wait(days=7)
    start = shutil.copytree(team.bundle, tmp_path / "start")
    undisturbed, files = team.enrich(*flags), team.files()
    assert set(kinds_of(undisturbed)) == set(ChangeKind)
    for number in itertools.count():
        shutil.rmtree(team.bundle)
        shutil.copytree(start, team.bundle)
        with monkeypatch.context() as patch:
            fill_disk_at(patch, number)
            if team.cli(*team.command(*flags)).status == 0:
                break
        assert team.enrich(*flags)["changes"] == undisturbed["changes"], number
        assert team.files().keys() == files.keys()
    assert number > 20


@pytest.mark.slow
def test_a_run_that_is_killed_while_measuring_joins(team):
    names = [f"part{number}" for number in range(12)]
    team.sql("".join(f"CREATE TABLE {name} AS SELECT * FROM orders;" for name in names))
    team.enrich(*NONE)
    team.sql("".join(f"ALTER TABLE {name} DROP total;" for name in names))
    command = [sys.executable, "-m", "reference_agent", *team.command(*NONE)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        next(line for line in run.stderr if "Measuring joins" in line)
        run.kill()
    assert kinds_of(team.enrich(*NONE, "--fail-on", "dropped", status=1)) == ["dropped"] * 12
    assert team.enrich(*NONE, "--fail-on", "dropped")["changes"] == []


@pytest.mark.parametrize("step", ["visualization.refresh", "cli.report.print_report"])
def test_changes_wait_until_the_report_is_out(team, monkeypatch, step):
    team.sql("DROP TABLE coupons")
    stop_at(team, monkeypatch, step)
    stop_at(team, monkeypatch, "pipeline.phases.find_traps")
    assert kinds_of(team.enrich(*NONE)) == ["dropped"]
    assert kinds_of(team.enrich(*NONE)) == []


def test_a_run_that_leaves_the_table_out_leaves_its_changes(team, monkeypatch):
    team.sql("ALTER TABLE orders DROP total; DROP TABLE coupons")
    stop_at(team, monkeypatch, "pipeline.phases.finish_bundle")
    assert kinds_of(team.enrich(*NONE, "--include", "customers")) == []
    assert kinds_of(team.enrich(*NONE)) == ["dropped", "dropped"]
    assert not [path for path in team.files() if "baseline" in path]


@pytest.mark.parametrize("flags", [("--no-samples",), ("--private-column", "kind")])
@pytest.mark.parametrize("also", [(), ("--include", "orders")])
def test_a_value_that_has_become_private_is_neither_kept_nor_reported(team, monkeypatch, flags, also):
    team.sql(f"{NO_MORE_GLANCES}; DELETE FROM coupons")
    team.wait(days=7)
    stop_at(team, monkeypatch, "pipeline.phases.finish_bundle")
    assert ".reference-agent/baseline.json" in team.holds("glance")
    stop_at(team, monkeypatch, "pipeline.phases.find_traps", *flags, *also)
    assert team.holds("glance") == ["tables/customers.md"]  # in the query that a person wrote
    assert kinds_of(team.enrich(*NONE, *flags)) == ["emptied"]


def test_a_column_that_turns_private_by_its_values_leaves_the_baseline(team, monkeypatch):
    team.sql("UPDATE events SET kind = 'user' || (event_id % 3) || '@example.com'")
    team.wait(days=7)
    stop_at(team, monkeypatch, "pipeline.phases.find_traps")
    assert not [path for path in team.holds("glance") if path.startswith(".reference-agent/")]


def test_a_rule_is_still_tested_when_no_figure_shows_the_new_data(team, monkeypatch, tmp_path):
    team.database, team.bundle = tmp_path / "files", tmp_path / "of-files"
    team.database.mkdir()
    (team.database / "spans.csv").write_text("a,b\n" + "".join(f"{n},{n}\n" for n in range(41)))
    rule = data_test("expression_is_true", "spans", expression="a = b")
    flags = ("--source", "files", "--dbt", save_manifest(tmp_path, model("spans"), rule))
    team.enrich(*NONE, *flags)
    (team.database / "spans.csv").write_text("a,b\n" + "".join(f"{n},{40 - n}\n" for n in range(41)))
    team.wait(days=7)
    stop_at(team, monkeypatch, "pipeline.measuring.claims.ClaimReader.check", *flags)
    assert kinds_of(team.enrich(*NONE, *flags)) == ["broken-rule"]


def test_a_commit_holds_no_baseline_of_changes_that_are_reported(team, monkeypatch, git):
    team.sql("DROP TABLE coupons")
    stop_at(team, monkeypatch, "pipeline.phases.finish_bundle")
    git("add", "bundle")
    git("-c", "user.name=a", "-c", "user.email=a@localhost", "commit", "-qm", "What was finished")
    assert kinds_of(team.enrich(*NONE, "--commit")) == ["dropped"]
    assert git("status", "--porcelain", "bundle") == []
