import random

import pytest

from reference_agent.documents.editing.typed_text import UNCHECKED, for_typing, typed_blocks, typed_line
from reference_agent.okf import markdown

OVERVIEW = "One row an [order](orders.md), in **cents**.[^docs]\n\n"
OVERVIEW += "```sql\nSELECT a \\* b\n\nFROM t\n```\n\n- a\\_\n- b"


def test_what_is_typed_stays_text_and_is_shown_as_typed():
    chance = random.Random(3)
    pieces = [*"<>*_[]()#&\\!~-+1.", " ", "a", "<b>", "&lt;", "[^x]", "](x.md)", "\n\n", "\n# ", "---"]
    for _ in range(500):
        typed = "".join(chance.choices(pieces, k=8)) + "z"
        line = typed_line(typed)
        assert markdown.plain(line) == for_typing(line) == " ".join(typed.split())
        kinds = {node.kind for node in markdown.nodes(typed_blocks(typed, ""))}
        assert kinds <= {"Paragraph", "Text", "List", "Item", "HardBreak"}


@pytest.mark.parametrize(
    ("old", "new"), [("One row", "One row"), ("One row", "A row for"), ("- b", "- b\n- c")]
)
def test_the_markup_that_a_text_has_survives_an_edit(old, new):
    assert typed_blocks(for_typing(OVERVIEW).replace(old, new), OVERVIEW) == OVERVIEW.replace(old, new)


@pytest.mark.parametrize(
    "typed", ["One\ntwo", "One\\\n# two\n===", "Steps:\n- one\n  more\n- two", "1. one\n2. two", "a\n\nb\nc"]
)
def test_line_breaks_stay(typed):
    source = typed_blocks(typed, "")
    assert for_typing(source) == typed
    assert "SoftBreak" not in {node.kind for node in markdown.nodes(source)}
    assert typed_blocks(typed, source) == source


def test_a_wrapped_paragraph_gains_no_breaks():
    before = "One row for [each\norder](orders.md), in\ncents."
    assert for_typing(before) == "One row for [each order](orders.md), in cents."
    after = typed_blocks(for_typing(before).replace("cents", "euros"), before)
    assert after == "One row for [each\norder](orders.md), in euros."


def test_an_unchanged_list_keeps_its_numbers_and_levels():
    before = "Old.\n\n1. One\n   - inner\n2. Two"
    assert typed_blocks(for_typing(before).replace("Old", "New"), before) == before.replace("Old", "New")


SQL = "```sql\nSELECT SUM(a * b)\n\nFROM t\n```"
METRIC = f"Takings.[^dbt]\n\n{SQL}\n\nChecked by the engine.[^dbt]"
OTHER_SQL = SQL.replace("FROM t", "FROM t\nWHERE a <> '<b>'")


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (METRIC.replace("Takings", "Sales"), METRIC.replace("Takings", "Sales")),
        (METRIC.replace(SQL, OTHER_SQL), f"Takings.[^dbt]\n\n{OTHER_SQL}\n\n{UNCHECKED}[^dbt]"),
        (f"So:\n{OTHER_SQL}\nChecked by the engine.", f"So:\n\n{OTHER_SQL}\n\n{UNCHECKED}"),
        (OTHER_SQL, f"{OTHER_SQL}\n\n{UNCHECKED}"),
        (f"{METRIC}\n\n{OTHER_SQL}", f"{METRIC}\n\n{OTHER_SQL}\n\n{UNCHECKED}"),
        ("SELECT 1\nFROM t\n\nChecked by the engine.", f"SELECT 1  \nFROM t\n\n{UNCHECKED}"),
    ],
)
def test_only_unchanged_sql_counts_as_checked(typed, expected):
    assert typed_blocks(typed, METRIC) == expected
    assert typed_blocks(for_typing(expected), expected) == expected
