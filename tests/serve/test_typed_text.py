import random

import pytest

from reference_agent.documents.typed_text import for_typing, typed_blocks, typed_line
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
        assert kinds <= {"Paragraph", "Text", "List", "Item"}


@pytest.mark.parametrize(
    ("old", "new"), [("One row", "One row"), ("One row", "A row for"), ("- b", "- b\n- c")]
)
def test_the_markup_that_a_text_has_survives_an_edit(old, new):
    assert typed_blocks(for_typing(OVERVIEW).replace(old, new), OVERVIEW) == OVERVIEW.replace(old, new)
