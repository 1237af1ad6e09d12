"""`samples/nightly.yml`: its shell steps run for real, with a local remote and a stand-in `gh`."""

import os
import re
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from reference_agent.catalog.changes import ChangeKind

pytestmark = pytest.mark.slow

WORKFLOW = yaml.safe_load((Path(__file__).parents[1] / "samples" / "nightly.yml").read_text())
JOB = WORKFLOW["jobs"]["enrich"]
BRANCH = WORKFLOW["env"]["BRANCH"]
SQLITE = 'source = "sqlite"\ndataset = "shop.sqlite"\n'
PROGRAMS = {
    "reference-agent": f'exec "{sys.executable}" -m reference_agent "$@"',
    "pip": 'echo "$2" > "$HOME/installed"',
    "gh": """
        [ -n "$GH_TOKEN" ] && [ ! -e "$HOME/gh-is-down" ] || exit 1
        case "$1 $2" in
          "pr list") [ ! -e "$HOME/pull-request" ] || echo 7 ;;
          "pr create") [ ! -e "$HOME/pull-request" ] && cp "${@: -1}" "$HOME/pull-request" ;;
          "pr comment") [ -e "$HOME/pull-request" ] && cat "${@: -1}" >> "$HOME/pull-request" ;;
          *) exit 1 ;;
        esac
    """,
}


class Actions:
    """Runs the job as GitHub's runner does, as far as the workflow uses it."""

    def __init__(self, home):
        self.home, self.remote, self.runs = home, home / "remote.git", 0
        self.given = {"github.token": "token", "vars.REFERENCE_AGENT_REPOSITORY": "https://example.com/r"}
        self.given["secrets.GEMINI_API_KEY"] = "stand-in-key"
        self.during = {}  # by step id: what to do with its process while it runs
        (home / "bin").mkdir()
        for name, script in PROGRAMS.items():
            (home / "bin" / name).write_text(f"#!/bin/bash\n{script}\n")
            (home / "bin" / name).chmod(0o755)
        self.env = {**os.environ, **WORKFLOW["env"], "HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1"}
        self.env["PATH"] = f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}"

    def git(self, *arguments, folder=None):
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *map(str, arguments)]
        folder = folder or self.remote
        return subprocess.check_output(command, cwd=folder, env=self.env, text=True, stderr=subprocess.PIPE)

    def commit(self, settings):
        first = self.home / "first"
        first.mkdir()
        (first / "reference-agent.toml").write_text(settings)
        with closing(sqlite3.connect(first / "shop.sqlite")) as shop:
            shop.executescript("CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b AS SELECT 'x' AS word")
        for command in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Start"]):
            self.git(*command, folder=first)
        self.git("clone", "--bare", first, self.remote, folder=self.home)

    def files(self, branch=BRANCH):
        return self.git("ls-tree", "-r", "--name-only", branch).split()

    def run(self):
        """Whether the job passed. `ran` then holds each step's outcome, by id or else by name."""
        self.runs += 1
        self.checkout, temporary = self.home / f"checkout{self.runs}", self.home / f"temp{self.runs}"
        temporary.mkdir()
        self.git("clone", self.remote, self.checkout, folder=self.home)
        self._context, self.ran, has_failed = dict(self.given), {}, False
        for number, step in enumerate(JOB["steps"]):
            condition = step.get("if", "True")
            if (has_failed and "always()" not in condition) or not self._holds(condition):
                continue
            name = step.get("id") or step.get("uses") or step["name"]
            if "uses" in step:
                if "auth" in name:
                    (self.checkout / "gha-creds-1.json").write_text("{}")
                self.ran[name] = "success"
                continue
            self.ran[name] = self._context[f"steps.{name}.outcome"] = self._step(step, temporary, number)
            has_failed |= self.ran[name] == "failure" and not step.get("continue-on-error")
        return not has_failed

    def _holds(self, condition):
        python = re.sub(r"\b(?:steps|vars)\.[\w.]+", lambda n: repr(self._context.get(n[0], "")), condition)
        return eval(python.replace("always()", "True").replace("&&", "and").replace("||", "or"))

    def _step(self, step, temporary, number):
        script, output = temporary / f"step{number}", temporary / f"output{number}"
        assert "${{" not in step["run"]
        script.write_text(step["run"])
        output.touch()
        env = {**self.env, "RUNNER_TEMP": str(temporary), "GITHUB_RUN_ID": str(self.runs)}
        env |= {"GITHUB_OUTPUT": str(output), "GITHUB_STEP_SUMMARY": str(temporary / "page")}
        for name, value in step.get("env", {}).items():
            env[name] = self._context.get(value.strip("${} "), "")
        shell = [sys.executable] if step.get("shell") == "python" else ["bash", "-e"]
        with subprocess.Popen([*shell, script], cwd=self.checkout, env=env) as process:
            self.during.pop(step.get("id"), lambda _: None)(process)
        for name, _, value in (line.partition("=") for line in output.read_text().splitlines()):
            self._context[f"steps.{step['id']}.outputs.{name}"] = value
        return "failure" if process.returncode else "success"


@pytest.fixture
def actions(model_server, tmp_path):
    return Actions(tmp_path)


@pytest.mark.parametrize("kind", ["emptied", "volume", "scale", "grain", "weakened-join"])
def test_a_bad_load_fails_the_job(kind):
    [command] = (step["run"] for step in JOB["steps"] if step.get("id") == "enrich")
    assert ("--fail-on", ChangeKind(kind)) in pairwise(command.split())


def test_the_job_outlasts_the_timeouts_of_its_steps():
    limits = {step.get("id"): step["timeout-minutes"] for step in JOB["steps"] if "timeout-minutes" in step}
    assert "enrich" in limits and sum(limits.values()) < JOB["timeout-minutes"]


@pytest.mark.parametrize("more", ["", "commit = true\n"])
def test_a_night_opens_a_pull_request_and_a_quiet_one_adds_nothing(actions, model_server, more):
    actions.commit(f'{SQLITE}out = "docs/data"\n{more}')
    assert actions.run() and "docs/data/tables/a.md" in actions.files()
    assert "The bundle has 2 tables" in (actions.home / "pull-request").read_text()
    before = actions.git("rev-parse", BRANCH), len(model_server.requests)
    assert actions.run() and (actions.git("rev-parse", BRANCH), len(model_server.requests)) == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_what_was_paid_for_before_a_timeout_is_kept(actions, model_server, number):
    actions.commit(f"{SQLITE}concurrency = 1\n")
    waiting, over = threading.Event(), threading.Event()

    def hang_on_b(request):
        if request.subject == "Concept: tables/b":
            waiting.set()
            over.wait(60)

    def time_out(process):
        assert waiting.wait(120)
        (actions.checkout / "bundle" / "tables" / ".reference-agent-1.tmp").touch()
        process.send_signal(number)
        process.wait(30)
        over.set()

    model_server.respond, actions.during["enrich"] = hang_on_b, time_out
    assert not actions.run()
    assert "Scripted overview of a." in actions.git("show", f"{BRANCH}:bundle/tables/a.md")
    assert not any(name.endswith(".tmp") for name in actions.files())
    assert "did not finish" in (actions.home / "pull-request").read_text()
    model_server.requests.clear()
    assert actions.run() and "Scripted overview of b." in actions.git("show", f"{BRANCH}:bundle/tables/b.md")
    assert "Concept: tables/a" not in [request.subject for request in model_server.requests]


def test_a_run_that_is_refused_has_no_summary_and_commits_nothing(actions):
    actions.commit(f"{SQLITE}misspelt = 1\n")
    assert not actions.run() and actions.ran["Open or update the pull request"] == "success"
    assert actions.git("branch", "--list", BRANCH) == ""


def test_an_open_pull_request_is_not_overwritten(actions):
    actions.commit(f'{SQLITE}model = "none"\n')
    actions.during["lint"] = lambda _: actions.git("branch", BRANCH, "main")  # someone else's push
    assert not actions.run() and "bundle/tables/a.md" in actions.files(f"{BRANCH}-1")
    (actions.home / "gh-is-down").touch()
    assert not actions.run() and "enrich" not in actions.ran
    assert actions.git("rev-parse", BRANCH) == actions.git("rev-parse", "main")


def test_postgresql_needs_no_edit(actions, postgres_url):
    with pytest.importorskip("psycopg").connect(postgres_url) as connection:
        connection.execute("CREATE TABLE a AS SELECT 1 AS n")
    password = actions.given["secrets.DATABASE_PASSWORD"] = urlsplit(postgres_url).password
    url = postgres_url.replace(f":{password}@", "@")
    actions.commit(f'source = "postgres"\ndataset = "{url}"\n')
    assert actions.run() and "bundle/tables/a.md" in actions.files()
    assert (
        actions.home / "installed"
    ).read_text() == "reference-agent[postgres] @ git+https://example.com/r\n"
    assert not any("auth" in name for name in actions.ran)


def test_bigquery_signs_in_and_its_credentials_are_not_committed(actions, strict_bigquery):
    from tests.support.strict_bigquery.tables import table

    strict_bigquery.add("p.d", table("a", "n INTEGER", [(1,)]))
    actions.env["BIGQUERY_EMULATOR_HOST"] = strict_bigquery.url
    actions.commit('source = "bq"\ndataset = "p.d"\nmodel = "none"\nout = "."\n')
    actions.run()
    assert "tables/a.md" in actions.files() and (actions.checkout / "gha-creds-1.json").exists()
    assert "gha-creds-1.json" not in actions.files()
    assert (actions.home / "installed").read_text().startswith("reference-agent @ ")
