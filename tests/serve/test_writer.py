"""A person's edit through the server needs no lock on the bundle, and its ending follows later."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest

from reference_agent.agents.settings import ModelOptions
from reference_agent.catalog.claims import Edit
from reference_agent.documents.editing.parts import add_note, put_text, text_of
from reference_agent.errors import DocumentError
from reference_agent.okf.bundle import Bundle
from reference_agent.pipeline.writing import transaction
from reference_agent.retrieval.library import Library
from reference_agent.serve.writer import Writer
from tests.pipeline.test_commit import git as git

DESCRIBED = Edit("description", "Books on loan.")
LOANS, ADA = "tables/loans", {"by": "human:ada", "why": "edited by human:ada"}


@pytest.fixture
def writer(lending):
    with (
        closing(Library(Bundle(lending))) as library,
        closing(Writer(library, ModelOptions("none"))) as writer,
    ):
        yield writer


def test_edits_beside_a_run_lose_nothing_on_either_side(writer, lending):
    def add(number):
        writer.edit(LOANS, partial(add_note, text=f"Note {number}."), **ADA)

    with transaction(lending) as workspace, ThreadPoolExecutor(20) as clients:
        edits = clients.map(add, range(60))
        for number in range(20):
            workspace.edit(LOANS, lambda draft, n=number: draft.put_section(f"Run {n}", "Text."), why="a run")
        list(edits)
    text = lending.read(f"{LOANS}.md")
    assert all(f"- Note {n}.\n" in text for n in range(60)) and all(f"# Run {n}\n" in text for n in range(20))


def test_the_ending_waits_for_the_lock(writer, lending, monkeypatch):
    monkeypatch.setattr("reference_agent.serve.writer.ENDING_DELAY_SECONDS", 0.01)
    ended = threading.Event()
    monkeypatch.setattr("reference_agent.visualization.refresh", lambda root: ended.set())
    with Bundle(lending).locked():
        writer.edit(LOANS, lambda draft: put_text(draft, DESCRIBED, text_of(draft, DESCRIBED)), **ADA)
        assert not ended.wait(0.2) and "Books on loan." not in lending.read("tables/index.md")
    assert ended.wait(60)
    assert "Books on loan." in lending.read("tables/index.md") and "human:ada" in lending.read(f"{LOANS}.md")


def test_closing_commits_what_waits(lending, git):
    git("add", "."), git("-c", "user.name=a", "-c", "user.email=a@localhost", "commit", "-qm", "Start")
    with (
        closing(Library(Bundle(lending))) as library,
        closing(Writer(library, ModelOptions("none"), True)) as writer,
    ):
        writer.edit(LOANS, partial(add_note, text="Mine."), **ADA)
    assert git("status", "--porcelain") == []
    assert git("log", "-1", "--format=%B")[:3] == [
        f"Update {LOANS}",
        "",
        f"- Update {LOANS}: edited by human:ada",
    ]


@pytest.mark.parametrize(
    "name", ["nope", "../lending/tables/loans", "index", ".reference-agent/x", "a\0", ""]
)
def test_only_a_concept_can_be_edited(writer, lending, name):
    before = lending.snapshot()
    with pytest.raises(DocumentError):
        writer.edit(name, partial(add_note, text="Mine."), **ADA)
    assert lending.snapshot() == before
