import json
import subprocess
import sys

import pytest

from reference_agent.lint.validation import validate
from reference_agent.okf import workers
from tests.support.needs import TOOLS

BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{name}: &{name} [{', '.join([f'*{before}'] * 9)}]\n"
    for before, name in zip("abcdefghi", "bcdefghij", strict=True)
)


@pytest.mark.parametrize(
    ("path", "content", "line", "severity", "rule"),
    [
        ("b.md", "---\ntype: A\ndescription: a: b\n---\n", 3, "error", "unreadable-file"),
        ("b.md", "---\ntype: A\ntype: B\n---\n", 3, "error", "unreadable-file"),
        ("b.md", "---\n- type\n---\n", 2, "error", "unreadable-file"),
        ("b.md", "---\ntype: A\n", 1, "error", "unreadable-file"),
        ("b.md", b"---\ntype: A\n---\ncaf\xe9", 4, "error", "unreadable-file"),
        pytest.param("b.md", f"---\n{BOMB}---\n", 7, "error", "unreadable-file", id="aliases"),
        pytest.param("b.md", b"x" * (10 * 2**20 + 1), 1, "error", "unreadable-file", id="large"),
        ("README.md", "# Hello\n", 1, "warning", "missing-type"),
        ("b.md", "---\ntype: ''\n---\n", 1, "warning", "missing-type"),
        ("b.md", "---\ntype: A\nstatus: done\n---\n", 3, "warning", "field-shape"),
        ("b.md", "---\ntype: A\nstatus: [draft]\n---\n", 3, "warning", "field-shape"),
        ("b.md", "---\ntype: A\nverified: {by: 'human:a'}\n---\n", 3, "warning", "field-shape"),
        ("b.md", "---\ntype: A\nstale_after: soon\n---\n", 3, "warning", "field-shape"),
        ("b.md", "---\ntype: A\nsources: [x]\n---\n", 3, "warning", "field-shape"),
        ("b.md", "---\ntype: A\ntitle: [x]\n---\n", 3, "warning", "field-shape"),
        ("sub/index.md", "---\ntitle: x\n---\n# A\n", 1, "error", "index-frontmatter"),
        ("index.md", "---\nokf_version: '0.2'\ntitle: x\n---\n# A\n", 3, "error", "index-frontmatter"),
        ("index.md", "---\nokf_version: 0.3\n---\n# A\n", 2, "warning", "okf-version"),
        ("index.md", "---\nokf_version: '9.0'\n---\n# A\n", 2, "warning", "okf-version"),
        ("index.md", "* [a](a.md)\n", 1, "error", "index-heading"),
        ("log.md", "---\ntype: Log\n---\n# Log\n", 1, "error", "log-frontmatter"),
        ("log.md", "## 2026-01-01\n", 1, "error", "log-title"),
        ("sub/log.md", "# Log\n\n## 2026-02-30\n", 3, "error", "log-date"),
        ("log.md", "# Log\n## 2026-01-01\n## 2026-01-02\n", 3, "error", "log-order"),
    ],
)
def test_finds(wiki, cli, path, content, line, severity, rule):
    wiki.concept("a")
    wiki.write(path, content)
    ran = cli("validate", "--bundle", wiki, "--json")
    [found] = ran.json["findings"]
    assert (found["path"], found["line"], found["severity"], found["rule"]) == (path, line, severity, rule)
    assert found["remedy"]
    assert ran.status == (severity == "error")


def test_accepts_what_the_format_allows(wiki):
    wiki.write("a.md", "\ufeff---\r\ntype: Any\r\ntags: a, b\r\nx: 1\r\nsources:\r\n---\r\n[gone](b.md)\r\n")
    wiki.concept("c", verified="{by: 'human:a', at: 2026-01-01}")
    wiki.write("index.md", "---\nokf_version: '0.3'\ntitle: Ours\n---\nHello.\n\n# A\n")
    wiki.write(".old/bad.md", "---\n")
    assert validate(wiki) == []


def test_an_untyped_file_is_an_error_before_0_3(wiki):
    wiki.concept("a")
    wiki.write("README.md", "Hello")
    wiki.write("index.md", "---\nokf_version: '0.2'\n---\n# A\n")
    assert [finding.severity for finding in validate(wiki)] == ["error"]


@pytest.mark.parametrize("command", ["validate", "lint", "status", "search x", "ask x", "serve"])
def test_a_missing_or_empty_folder_is_one_message(wiki, cli, command):
    for folder, cause in ((wiki.root / "absent", "is not a folder"), (wiki, "is empty")):
        ran = cli(*command.split(), "--bundle", folder)
        assert (ran.status, ran.out) == (2, "")
        assert cause in ran.err


def test_workers_find_the_same_in_their_own_processes(wiki, monkeypatch):
    for number in range(9):
        wiki.concept(f"c{number}", status="odd" if number % 2 else None)
    alone = validate(wiki)
    monkeypatch.setattr(workers, "FILES_A_WORKER", 2)
    monkeypatch.setattr(workers, "may_start_processes", True)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    monkeypatch.setattr("reference_agent.lint.validation.read_file", None)  # only here, not in a worker
    assert len(alone) == 4
    assert validate(wiki) == alone


def test_a_script_with_threads_and_no_main_guard_runs_once(wiki, tmp_path_factory):
    for number in range(9):
        wiki.concept(f"c{number}", status="odd")
    script = tmp_path_factory.mktemp("script") / "nightly.py"
    script.write_text(
        "import os, sys, threading, reference_agent, reference_agent.okf.workers as workers\n"
        "workers.FILES_A_WORKER, os.cpu_count = 2, lambda: 2\n"
        "threading.Thread(target=threading.Event().wait, daemon=True).start()\n"
        "print('started', flush=True); print(len(reference_agent.validate(sys.argv[1])))"
    )
    ran = subprocess.run([sys.executable, script, wiki], capture_output=True, text=True)
    assert (ran.stdout, ran.stderr) == ("started\n9\n", "")


def test_validate_and_search_load_no_heavy_library(wiki):
    wiki.concept("a")
    script = (
        "import sys; from reference_agent.cli import main\n"
        "main(['validate', '--bundle', sys.argv[1]]); main(['search', 'a', '--bundle', sys.argv[1]])\n"
        "sys.exit(str({'sqlglot', 'pydantic', 'mcp'} & set(sys.modules) or '') or 0)"
    )
    subprocess.run([sys.executable, "-c", script, wiki], check=True, capture_output=True)


def test_agrees_with_okf_parser_on_bundles_by_others(shared_data):
    checker = TOOLS / "okf-parser" / "bin" / "okf-parser"
    if not checker.exists():
        pytest.skip("okf-parser is not installed; run `make tools`")
    for bundle in (shared_data / "bundles").iterdir():
        report = json.loads(subprocess.run([checker, "check", bundle], capture_output=True).stdout)
        errors = [found["path"] for found in report["diagnostics"] if found["severity"] == "error"]
        theirs = [path for path in errors if "/." not in f"/{path}"]  # dot-names are outside a bundle
        assert [finding.path for finding in validate(bundle) if finding.severity == "error"] == sorted(theirs)
