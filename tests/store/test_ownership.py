"""What a person wrote or deleted stays so, whatever the tool has to say on later nights."""

import pytest

from reference_agent.errors import DocumentError
from reference_agent.store.measured import put_measured
from reference_agent.store.workspace import Workspace

TRAP = "- **Soft delete:** 3 rows are marked.\n\n  ```sql\n  WHERE removed_at IS NULL\n  ```"


@pytest.fixture
def night(wiki):
    """Applies one change by the tool to the concept `a`, and gives its text."""
    wiki.concept("a")

    def run(change):
        with Workspace.transaction(wiki, then=lambda _: None) as workspace:
            workspace.edit("a", change, why="a night")
        return wiki.read("a.md")

    return run


def test_a_deleted_section_stays_away_after_a_night_with_nothing_to_say(wiki, night):
    night(lambda draft: draft.put_section("Notes", "First."))
    wiki.replace("a.md", "# Notes\n\nFirst.\n", "")
    night(lambda draft: draft.put_section("Notes", ""))
    assert "Second." not in night(lambda draft: draft.put_section("Notes", "Second."))


def test_nothing_is_written_into_a_code_fence_that_a_person_left_open(wiki, night):
    wiki.concept("a", "```sql\nSELECT 1")
    before = wiki.read("a.md")
    with pytest.raises(DocumentError, match="never closed"):
        night(lambda draft: draft.put_section("Notes", "Ours."))
    assert wiki.read("a.md") == before


def test_a_link_that_a_person_has_listed_is_not_listed_again(wiki, night):
    wiki.concept("a", "# See also\n\n- Start with [the other one](b.md).")
    text = night(lambda draft: draft.put_links("See also", {name: draft.link(name, name) for name in "bc"}))
    assert (text.count("(b.md)"), text.count("(c.md)")) == (1, 1)


def test_a_persons_own_sql_in_place_of_a_measurements_stays_beside_it(wiki, night):
    night(lambda draft: put_measured(draft, "Beware", {"trap": TRAP}))
    wiki.replace("a.md", "WHERE removed_at IS NULL", "SELECT name, price FROM live_products ORDER BY name")
    text = night(lambda draft: put_measured(draft, "Beware", {"trap": TRAP}))
    assert "FROM live_products" in text and "WHERE removed_at IS NULL" in text


def test_a_new_measurement_is_not_taken_for_an_edit_of_the_one_that_it_replaces(wiki, night):
    night(lambda draft: put_measured(draft, "Facts", {"key": "- **Key:** `id`"}))
    wiki.replace("a.md", "`id`", "`id` (Finance relies on this key.)")
    text = night(lambda draft: put_measured(draft, "Facts", {"rows": "- **Rows:** 40"}))
    assert "- **Rows:** 40\n" in text and "Finance relies on this key." in text
