"""`--commit` commits what the tool changed, and touches nothing else."""

import subprocess

import pytest

import reference_agent
from tests.pipeline.test_crashes import fill_disk_at

pytestmark = pytest.mark.slow

COMMIT = ("--model", "none", "--commit")


@pytest.fixture
def git(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "no-config"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")

    def run(*arguments):
        ran = subprocess.run(["git", *arguments], cwd=tmp_path, check=True, capture_output=True, text=True)
        return ran.stdout.splitlines()

    run("init", "--quiet")
    run("config", "user.useConfigOnly", "true")  # as on a build machine, where git knows nobody
    (tmp_path / ".git" / "info" / "exclude").write_text("*.sqlite\n")
    return run


def test_each_night_is_one_commit_of_its_own_files(team, git, tmp_path):
    (tmp_path / "staged.txt").write_text("mine")
    git("add", "staged.txt")
    team.sql('CREATE TABLE "ü [a]*" (x INTEGER)')
    team.enrich(*COMMIT)
    assert git("log", "--format=%s") == ["Add 6 concepts"] and git("status", "--porcelain") == [
        "A  staged.txt"
    ]
    reference_agent.visualize(team.bundle)
    team.append("tables/coupons", "\nMine.\n")
    (team.bundle / "notes.txt").write_text("mine")
    team.sql("ALTER TABLE orders ADD note TEXT; DROP TABLE customers")
    team.enrich(*COMMIT)
    message = git("log", "-1", "--format=%B")
    assert message[0] == "Update 2 concepts, deprecate 2 concepts"
    assert "- Deprecate tables/customers: the table is no longer in the source" in message
    assert git("status", "--porcelain") == [
        " M bundle/tables/coupons.md",
        "A  staged.txt",
        "?? bundle/notes.txt",
    ]
    team.enrich(*COMMIT)
    assert len(git("log", "--oneline")) == 2


def test_the_files_of_a_run_that_crashed_are_in_the_next_commit(team, git, monkeypatch):
    with monkeypatch.context() as patch:
        fill_disk_at(patch, 16)
        assert team.cli(*team.command(*COMMIT)).status == 1
    team.enrich(*COMMIT)
    assert git("status", "--porcelain") == [] and len(git("log", "--oneline")) == 1


def test_a_refused_commit_is_reported_and_made_up_for(team, git, tmp_path):
    hook = tmp_path / ".git" / "hooks" / "pre-commit"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\necho Not on Fridays >&2\nexit 1\n")
    hook.chmod(0o755)
    report = team.enrich(*COMMIT, status=1)
    assert report["created"] and "not committed: Not on Fridays" in report["failed"][0]["message"]
    hook.unlink()
    team.enrich(*COMMIT)
    assert git("status", "--porcelain") == []


def test_outside_a_repository_nothing_starts(team, monkeypatch, tmp_path):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    assert "git repository" in team.enrich(*COMMIT, status=2) and not team.bundle.exists()


def test_ignored_state_is_refused(team, git, tmp_path):
    (tmp_path / ".gitignore").write_text(".reference-agent/\n")
    assert "git ignores" in team.enrich(*COMMIT, status=2)
