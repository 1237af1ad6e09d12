import re
import sqlite3
import time
from contextlib import closing

import pytest

from reference_agent.errors import UsageError
from reference_agent.okf import markdown
from reference_agent.okf.bundle import Bundle
from reference_agent.retrieval.library import Library
from reference_agent.retrieval.replies import PAGE_CHARACTERS


@pytest.fixture
def library(lending):
    with closing(Library(Bundle(lending))) as opened:
        yield opened


def test_lists_folders(library, lending):
    lending.replace("index.md", "# Subdirectories", "Start with loans.\n\n# Subdirectories")
    assert "Start with loans." in library.list_folder()
    assert "- tables/ (5 concepts) SQLite Table" in library.list_folder("/")
    assert "- tables/loans: loans (SQLite Table)." in library.list_folder("tables/index.md")
    lending.concept("price-index/rents")
    assert "- price-index/rents" in library.list_folder("price-index")
    with pytest.raises(UsageError, match="no folder"):
        library.list_folder("..")


def test_reads_a_concept_or_one_section(library):
    assert library.read_concept("/tables/loans.md").startswith("Concept: tables/loans (unverified)\n\n---")
    schema = library.read_concept("tables/loans", "schema")
    assert "late_fee" in schema and "SQL name" not in schema
    with pytest.raises(UsageError, match="Sections: Facts, Schema"):
        library.read_concept("tables/loans", "Nope")
    with pytest.raises(UsageError, match="Did you mean tables/loans"):
        library.read_concept("tables/loan")


@pytest.mark.parametrize("name", ["../secret", "link", "up/secret", ".hidden", "a\0b", "", "log"])
def test_reads_nothing_outside(library, lending, name):
    secret = lending.root.parent / "secret.md"
    for path in (secret, lending.root / ".hidden.md"):
        path.write_text("---\ntype: Note\n---\nsecret")
    (lending.root / "link.md").symlink_to(secret)
    (lending.root / "up").symlink_to(secret.parent)
    with pytest.raises(UsageError, match="no concept"):
        library.read_concept(name)


def test_pages_are_bounded_and_lose_nothing(library, lending):
    lending.concept("long", "".join(f"line {number}\n" for number in range(3000)) + "x" * 20_000)
    pages = [library.read_concept("long", page=page) for page in (1, 2, 3, 4)]
    assert max(map(len, pages)) < PAGE_CHARACTERS + 200
    joined = "".join(re.sub(r"\n\[Page \d of 4.*", "", page.partition("\n\n")[2]) for page in pages)
    assert joined == lending.read("long.md").strip()
    for page in (0, 5):
        with pytest.raises(UsageError, match=r"(?i)page"):
            library.read_concept("long", page=page)


def test_search_is_paged(library, lending):
    for number in range(12):
        lending.concept(f"n{number}", "needle")
    first, second = library.search("needle"), library.search("needle", page=2)
    assert "page 2" in first and "page 3" not in second
    assert len(set(re.findall(r"^- (n\d+)", f"{first}\n{second}", re.MULTILINE))) == 12


def test_links_and_backlinks(library, lending):
    lending.concept("notes/a", "[l](/tables/loans.md) [h](/tables/holidays.md)")
    lending.concept("notes/b", resource="tables/holidays.md")  # in 0.3 this counts from notes/
    outgoing, incoming = library.links("tables/holidays").split("Linked from:")
    assert re.findall(r"^- ([^:]+)", outgoing, re.MULTILINE) == ["datasets/lending"]
    assert re.findall(r"^- ([^:]+)", incoming, re.MULTILINE) == ["datasets/lending", "notes/a"]


@pytest.mark.parametrize(
    ("start", "goal", "rows"),
    [
        ("tables/loans", "members", 3),
        ("BRANCHES", "loans", 3),
        ("members", "book copies", 3),  # by loans; by their shared branch it would be 6
        ("loans", "loans", 2),
    ],
)
def test_a_join_path_runs(library, lending, start, goal, rows):
    [code] = markdown.code_blocks(library.join_path(start, goal))
    with closing(sqlite3.connect(lending.database)) as database:
        assert len(database.execute(code.text).fetchall()) == rows


def test_a_join_path_explains_itself(library):
    assert "one-to-many, 100% of loans rows match, declared" in library.join_path("members", "loans")
    assert "records no joins" in library.join_path("loans", "holidays")
    with pytest.raises(UsageError, match="Did you mean loans"):
        library.join_path("loan", "members")


def test_a_join_path_in_another_tools_bundle(shared_data):
    with closing(Library(Bundle(shared_data / "bundles" / "google-stackoverflow-v0.2"))) as library:
        reply = library.join_path("posts_questions", "posts_answers")
    assert "JOIN `bigquery-public-data.stackoverflow.posts_answers` AS posts_answers" in reply
    assert "ON posts_questions.id = posts_answers.parent_id" in reply and "unmeasured" in reply


@pytest.mark.parametrize("watch_from", [1, 2000])
def test_follows_edits(library, lending, monkeypatch, watch_from):
    monkeypatch.setattr("reference_agent.retrieval.library.WATCH_FROM", watch_from)
    assert "No concept" in library.search("needle") and "Orphans:      none" in library.status()
    lending.concept("new/deep/a", "needle")
    deadline = time.monotonic() + 10
    while watch_from == 1 and "No concept" in library.search("needle") and time.monotonic() < deadline:
        time.sleep(0.01)
    assert "new/deep/a" in library.search("needle") and "new/deep/a" in library.status()


def test_follows_edits_of_which_the_system_sends_no_notice(library, lending, monkeypatch):
    monkeypatch.setattr("reference_agent.retrieval.library.WATCH_FROM", 1)
    monkeypatch.setattr("reference_agent.retrieval.watcher.Watcher.on_any_event", lambda self, event: None)
    assert "No concept" in library.search("needle")
    lending.concept("new", "needle")
    assert "No concept" in library.search("needle")
    monkeypatch.setattr("reference_agent.retrieval.watcher.TRUST_SECONDS", 0)
    assert "No concept" not in library.search("needle")
