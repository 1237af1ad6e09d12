"""Where a text is read without the parser, the result is the parser's."""

import random
import re

from reference_agent.okf import markdown, schema

LINES = (
    *("# A", "## b *c* ##", "#", "# #", "#x", "# é#", "####### x", " # in", "> # q", "- # i", "- x", "1. x"),
    *("```", "```sql", "````", "``` `x`", "``` ", "- ```", "  ```", "~~~", "<div>", "---", "==", "    x"),
    *("", "", "text", "[^a]: note", "[a]: b", "| a | b |", "|---|---|"),
)
ROWS = ("| `a` | x |", "| b | y | z |", "| c", "|", "| | |", "|---|---|", "", "- `d`: text")


def test_headings():
    chance = random.Random(0)
    for _ in range(5000):
        text = "\n".join(chance.choices(LINES, k=5)) + chance.choice(["", "\n"])
        assert markdown.headings(text) == markdown._parsed_headings(text), text


def test_schema_tables(monkeypatch):
    chance = random.Random(0)
    heads = ("| Column | Type |\n|---|:-:|", "| Column | Type |\n|---|", "| Column \\| Type |\n|---|")
    bodies = ["\n".join(["# Schema\n", chance.choice(heads), *chance.choices(ROWS, k=3)]) for _ in range(500)]
    quick = list(map(schema.schema_entries, bodies))
    monkeypatch.setattr(schema, "_ONLY_A_TABLE", re.compile("(?!)"))
    schema._entries.cache_clear()
    assert quick == list(map(schema.schema_entries, bodies))
