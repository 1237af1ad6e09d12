"""The manual's examples give the output that it shows, and its anchors exist.

A page's `console` and `pycon` blocks run in order, in a folder as left by `demo --keep shop`.
In the output shown, `…` stands for any text in a line, and alone on a line for any lines.
A block that needs a model or a server has `<!-- not run: REASON -->` above it.
"""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from reference_agent.demo import shop
from reference_agent.okf import markdown
from tests.support.needs import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("[sb]*/README.md")])
NOT_RUN = re.compile(r"<!-- not run: .+ -->\s*\Z")
# A command goes on inside double quotes, after a backslash, and to the end of a here-document.
EXAMPLE = re.compile(
    r"""^\$ (?P<command>(?:<<'EOF'\n(?s:.*?)\nEOF|"[^"]*"|\\\n|.)+)\n(?P<shown>(?:(?!\$ ).*\n)*)""",
    re.MULTILINE,
)
DAY_AFTER_THE_DEMO_BUNDLE = "1798243200"
SLOW_PAGES = {"walkthrough.md", "changes.md"}


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def blocks_of(page, language):
    text = page.read_text()
    return [
        block.text
        for block in markdown.code_blocks(text)
        if block.language == language and not NOT_RUN.search(text[: block.start])
    ]


def pages_with(language):
    return [
        pytest.param(page, id=name_of(page), marks=pytest.mark.slow if page.name in SLOW_PAGES else ())
        for page in PAGES
        if blocks_of(page, language)
    ]


def matches(shown, printed):
    patterns = (
        r"(?:.*\n)*" if line.strip() == "…" else ".*".join(map(re.escape, line.split("…"))) + "\n"
        for line in shown.splitlines()
    )
    return re.fullmatch("".join(patterns), printed) is not None


def output_of(command, cli):
    """What a terminal shows, without progress."""
    if command.removeprefix(".venv/bin/").startswith("reference-agent "):
        ran = cli(*shlex.split(command.replace("\\\n", ""))[1:])
        return ran.err if ran.status == 2 else ran.out
    return subprocess.run(command, shell=True, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


@pytest.fixture(scope="module")
def shop_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    for write in (shop.build_shop, shop.write_manifest, shop.write_query_log, shop.write_questions):
        write(folder)
    return folder


@pytest.fixture
def after_demo(shop_files, tmp_path, monkeypatch):
    """The committed bundle saves a run of the demo. Another test keeps it current."""
    shutil.copytree(shop_files, tmp_path / "shop")
    shutil.copytree(ROOT / "bundles" / "demo", tmp_path / "demo-bundle")
    (tmp_path / "bundles").symlink_to(ROOT / "bundles")  # only read
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", DAY_AFTER_THE_DEMO_BUNDLE)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@pytest.mark.parametrize("page", pages_with("console"))
def test_the_commands_print_what_the_page_shows(page, after_demo, cli):
    for block in blocks_of(page, "console"):
        assert block.startswith("$ ")
        for command, shown in EXAMPLE.findall(block):
            printed = output_of(command, cli)
            assert matches(shown, printed), f"$ {command}\nprints:\n{printed}\nThe page shows:\n{shown}"


@pytest.mark.parametrize("page", pages_with("pycon"))
def test_the_python_session_gives_what_the_page_shows(page, after_demo):
    session = "".join(blocks_of(page, "pycon")).replace("…", "...")
    example = doctest.DocTestParser().get_doctest(session, {}, page.name, str(page), 0)
    results = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(example)
    assert results.attempted and not results.failed


@pytest.mark.parametrize(
    ("shown", "is_match"),
    [
        ("a.b\nc\n", True),
        ("a…\n…\n", True),
        ("…\na.b\nc\n", True),
        ("a.b\n", False),
        ("a…c\n", False),
        ("...\nc\n", False),
        ("", False),
    ],
)
def test_only_an_ellipsis_leaves_output_out(shown, is_match):
    assert matches(shown, "a.b\nc\n") == is_match


def anchors_of(page):
    """As GitHub makes them."""
    titles = (heading.title.lower() for heading in markdown.headings(page.read_text()))
    return {re.sub(r"[^\w\- ]", "", title).replace(" ", "-") for title in titles}


def test_every_anchor_is_a_heading():
    broken = []
    for page in PAGES:
        for target in markdown.link_targets(page.read_text()):
            path, _, anchor = target.partition("#")
            if anchor and "://" not in path and anchor not in anchors_of(page.parent / (path or page.name)):
                broken.append(f"{name_of(page)}: {target}")
    assert broken == []
