"""A name is the same whether its accents are composed or, as macOS may save them, apart."""

import unicodedata

import pytest

from reference_agent.okf.bundle import Bundle
from reference_agent.retrieval.library import Library


@pytest.fixture(params=[("NFD", "NFD", "NFC"), ("NFC", "NFC", "NFD"), ("NFC", "NFD", "NFC")], ids="-".join)
def cafe(request, tmp_path):
    """The id as the disk has it, and as the links do."""
    folder, name = map(unicodedata.normalize, request.param, ("menü", "café"))
    to_folder, to_name = (unicodedata.normalize(request.param[2], part) for part in ("menü", "café"))
    page = "---\ntype: Note\ntitle: {}\ndescription: Text.\n---\n[Other]({})\n".format
    (tmp_path / folder).mkdir()
    (tmp_path / folder / f"{name}.md").write_text(page("B", "../a.md"))
    (tmp_path / folder / "index.md").write_text(f"# Note\n\n* [B]({to_name}.md) - Text.\n")
    (tmp_path / "a.md").write_text(page("A", f"{to_folder}/{to_name}.md"))
    (tmp_path / "index.md").write_text(
        f"# Note\n\n* [A](a.md) - Text.\n\n# Subdirectories\n\n* [Menu]({to_folder}/index.md) - Food.\n"
    )
    return f"{folder}/{name}", f"{to_folder}/{to_name}"


def test_lint_finds_no_broken_link_orphan_or_gap(cafe, tmp_path, cli):
    assert cli("lint", "--bundle", tmp_path).out == "0 errors, 0 warnings.\n"


def test_it_is_read_and_linked_by_either_spelling(cafe, tmp_path):
    on_disk, written = cafe
    library = Library(Bundle(tmp_path))
    assert on_disk in library.links("a")
    assert "Linked from:\n" in library.links(written)


def test_the_viewer_follows_the_link(cafe, tmp_path, cli, viewer):
    cli("visualize", "--bundle", tmp_path)
    page = viewer.open(tmp_path / "viz.html")
    page.click('#tree [data-id="a"]')
    page.click('#document a:text("Other")')
    page.wait_for_selector('#document h1:text("B")')
