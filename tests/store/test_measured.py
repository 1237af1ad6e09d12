"""Measurements are known by their record, never by their shape."""

import pytest

from reference_agent.errors import DocumentError
from reference_agent.store.draft import Draft
from reference_agent.store.measured import by_code, changed_keys, put_measured

TRAP = "- **Soft delete:** 3 rows are marked.\n\n  ```sql\n  WHERE removed_at IS NULL\n  ```"
FIRST = {"Rows": "- **Rows:** 40", "Beware 0": "- **Beware:** The key has gaps.", "trap": TRAP}
SECOND = {"Rows": "- **Rows:** 41", "trap": TRAP.replace("3 rows", "4 rows")}


def edited(*changes):
    draft = Draft("t", b"---\ntype: T\n---\n", "0.3")
    put_measured(draft, "Facts", FIRST)
    text = str(draft.finish())
    for old, new in changes:
        assert old in text
        text = text.replace(old, new, 1)
    again = Draft("t", text.encode(), "0.3")
    again.record = draft.record
    return again


def body_after(draft, texts):
    put_measured(draft, "Facts", texts)
    return draft.finish().body


@pytest.mark.parametrize("after", ["**Rows:** 40", "has gaps.", "are marked.", "NULL\n  ```"])
@pytest.mark.parametrize(
    "added",
    [
        *("\n- **Beware:** Mine.", "\n- **Rows:** Mine.", "\n  Mine.", "\n  > Mine.", "\n  <!-- Mine. -->"),
        *("\n  - Mine.", "\nMine.", "\n\n  # Mine.", "\n\n  ```sql\n  Mine.\n  ```", " <!-- Mine. -->"),
    ],
)
def test_an_addition_outlasts_new_figures_and_the_lines(after, added):
    if (after, added[:3]) == ("are marked.", "\n- ") or (after.endswith("`") and added[0] == " "):
        added = "\n  " + added.strip()  # otherwise it would not be an addition, but break the item
    change = (after, after + added)
    assert body_after(edited(change), FIRST) == edited(change).document.body
    draft = edited(change)
    body = body_after(draft, SECOND)
    assert body.count("Mine.") == 1 and "41" in body and "4 rows" in body
    assert not any(old in body for old in ("40", "gaps", "3 rows")) and draft.replaced == []
    body = body_after(draft, {})
    assert body.count("Mine.") == 1 and not any(old in body for old in ("41", "rows", "WHERE"))


@pytest.mark.parametrize(
    ("old", "new", "quoted", "key"),
    [
        ("** 40", "** about a million, says Ann", "- **Rows:** about a million, says Ann", "Rows"),
        ("** 40", "** 400", "- **Rows:** 400", "Rows"),
        ("has gaps", "has no gaps", "- **Beware:** The key has no gaps.", "Beware 0"),
        ("IS NULL", "IS NOT NULL", "```sql\n  WHERE removed_at IS NOT NULL\n  ```", "trap"),
    ],
)
def test_a_changed_measurement_is_restored_and_quoted(old, new, quoted, key):
    draft = edited((old, new))
    assert changed_keys(draft, "Facts") == {key}
    assert body_after(draft, FIRST) == edited().document.body and draft.replaced == [quoted]


def test_a_line_in_place_of_a_deleted_one_stays_beside_it():
    draft = edited(("The key has gaps.", "Refunds are negative."))
    body = body_after(draft, FIRST)
    assert "Refunds are negative." in body and "has gaps" in body and draft.replaced == []
    assert {block.text for block in by_code(draft)} == set(FIRST.values())


def test_measurements_return_from_under_another_heading():
    body = body_after(edited(("40\n", "40\n\n# Mine\n\nText.\n\n")), SECOND)
    assert body == f"\n# Facts\n\n{SECOND['Rows']}\n{SECOND['trap']}\n\n# Mine\n\nText.\n"


@pytest.mark.parametrize("opening", ["<details>\n", "- Mine\n  ", "~~~\n"])
def test_a_measurement_inside_other_text_leaves_the_document_in_doubt(opening):
    with pytest.raises(DocumentError, match="inside other text") as error:
        body_after(edited(("- **Rows", f"{opening}- **Rows")), SECOND)
    assert error.value.line == 8


def test_without_a_record_only_a_line_with_other_figures_is_replaced():
    draft = edited(("** 40", "** 40\n- **Rows:** ten a week"))
    draft.record.measured.clear()
    body = body_after(draft, FIRST | {"Rows": "- **Rows:** 41"})
    assert "** 41\n- **Rows:** ten a week\n" in body and draft.replaced == ["- **Rows:** 40"]


def test_equal_lines_stay_with_their_own_blocks():
    def join(name, match):
        return {f"{name}:sql": f"```sql\nFROM {name}\n```", f"{name}:Match": f"- **Match:** {match}"}

    draft = edited()
    draft = Draft("t", body_after(draft, join("a", "all") | join("b", "all")).encode(), "0.3")
    put_measured(draft, "Facts", join("a", "all") | join("b", "all"))
    assert body_after(draft, join("b", "half")) == "\n# Facts\n\n```sql\nFROM b\n```\n\n- **Match:** half\n"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("marked.\n", "marked.\n\nMine.\n", "parts a measured"),
        ("NULL\n  ```", "NULL\n  ``` Mine.", "keeps it open"),
    ],
)
def test_a_broken_block_leaves_the_document_in_doubt(old, new, cause):
    with pytest.raises(DocumentError, match=cause):
        body_after(edited((old, new)), SECOND)


def test_measurements_get_their_order_back():
    """In a join's document, a figure under the wrong SQL would be a wrong fact."""
    draft = edited((f"{FIRST['Rows']}\n{FIRST['Beware 0']}", f"{FIRST['Beware 0']}\n{FIRST['Rows']}"))
    assert body_after(draft, FIRST) == edited().document.body


def test_a_persons_line_that_begins_like_a_measurement_is_not_taken_for_it():
    body = body_after(edited(("- **Rows:** 40", "- **Rows:** 40 a week\n- **Rows:** 40")), SECOND)
    assert "- **Rows:** 40 a week\n- **Rows:** 41\n" in body
