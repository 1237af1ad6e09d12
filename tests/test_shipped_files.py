"""What is committed beside the code still matches the code."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from reference_agent.cli import parse, settings
from reference_agent.okf import links, markdown
from tests.support.needs import ROOT
from tests.support.team_fixtures import files_of

COMMAND = re.compile(r'^(?:\$ |\w+=\S+ )?(?:\.venv/bin/)?reference-agent ((?:"[^"]*"|.)*)', re.MULTILINE)
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("[sb]*/README.md")]


def run(*command, **env):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    finished = subprocess.run(
        command, env={**os.environ, "PATH": path, **env}, capture_output=True, text=True
    )
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def test_the_demo_bundle_is_current(tmp_path):
    run("sh", ROOT / "scripts" / "regenerate_bundles.sh", "demo", BUNDLES=str(tmp_path))
    committed, fresh = files_of(ROOT / "bundles" / "demo"), files_of(tmp_path / "demo")
    outdated = [path for path in committed.keys() | fresh.keys() if committed.get(path) != fresh.get(path)]
    assert outdated == [], "run `make bundles`"


def test_the_command_reference_is_current():
    fresh = run(sys.executable, ROOT / "scripts" / "command_reference.py")
    assert fresh == (ROOT / "docs" / "commands.md").read_text(), "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_the_manual_s_links_resolve_and_its_commands_parse(page, tmp_path, monkeypatch):
    text = page.read_text()
    paths = [
        links.resolve(page.relative_to(ROOT).as_posix(), target) for target in markdown.link_targets(text)
    ]
    assert [path for path in paths if path and not (ROOT / path).exists()] == []
    monkeypatch.chdir(tmp_path)
    Path(settings.FILE).write_text('source = "sqlite"\ndataset = "shop.sqlite"\nout = "bundle"')
    for block in markdown.code_blocks(text):
        if block.language == "toml":  # the commands that follow rely on it
            Path(settings.FILE).write_text(block.text)
        for line in COMMAND.findall(block.text.replace("\\\n", "")):
            if "..." not in line and "--guidance" not in line:
                assert parse(shlex.split(line, comments=True)).run


@pytest.mark.parametrize(
    ("recipe", "snapshot"),
    [("ga4", "ga4_obfuscated_sample_ecommerce"), ("stackoverflow",) * 2, ("crypto_bitcoin",) * 2],
)
def test_a_bigquery_recipe_starts(bigquery, shared_data, tmp_path, recipe, snapshot):
    bigquery.load_snapshot(shared_data / "bigquery" / f"{snapshot}.json")
    plan = run(
        ROOT / "samples" / recipe / "run.sh", "--dry-run", OUT=str(tmp_path), BILLING_PROJECT="test-project"
    )
    assert f"datasets/{snapshot}: describe" in plan and "new or changed page" in plan
