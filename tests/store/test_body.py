import random

import pytest

from reference_agent.documents.pages.notes import Note, put_notes
from reference_agent.documents.tables.schema_table import MeasuredRow, SchemaTable
from reference_agent.store.body import Body
from reference_agent.store.citations import Citation
from reference_agent.store.draft import Draft

PIECES = [
    *(
        "# Title",
        "## Sub",
        "text é",
        "- item",
        "  - nested",
        "1. one",
        "> quote",
        "```",
        "    code",
        "---",
        "===",
    ),
    *(
        "| a | b |\n|---|---|",
        "[r]: x.md",
        "[^n]: note",
        "<div>",
        "<!-- c -->",
        "",
        "",
        " ",
        "\t",
        "-",
        "a\r",
    ),
]
A, B = Citation("https://example.com/a", "A"), Citation("https://example.com/b", "B")


@pytest.mark.parametrize("seed", range(10))
def test_any_body_comes_back_byte_for_byte(seed):
    rng = random.Random(seed)
    for _ in range(300):
        text = "\n".join(rng.choices(PIECES, k=rng.randint(0, 9)))
        assert str(Body(text)) == text


def table_draft(version="0.3"):
    draft = Draft("tables/t", b"---\ntype: T\n---\n", version)
    schema = SchemaTable(draft)
    schema.measure([MeasuredRow("x", "INT", "", "")])
    schema.describe({"x": "Own | words."})
    schema.save()
    return draft


@pytest.mark.parametrize(("version", "a", "b"), [("0.3", "[^a-docs]", "[^b-docs]"), ("0.1", " [1]", " [2]")])
def test_an_origin_replaces_only_its_own_notes(version, a, b):
    draft = table_draft(version)
    put_notes(draft, A, [Note("In cents.", "x"), Note("Shared."), Note("Old.")])
    put_notes(draft, B, [Note("Never negative.", "x"), Note("shared")])
    assert f"Shared.{a}{b.strip()}" in draft.section_text("Notes")
    put_notes(draft, A, [Note("In euros.", "x")])
    schema = SchemaTable(draft)
    schema.describe({"x": "New words."})
    assert schema.cell("x") == f"New words. Never negative.{b} In euros.{a}"
    assert draft.section_text("Notes") == f"- Shared.{b}"


def test_a_note_on_a_person_s_cell_goes_to_the_notes_and_a_removed_one_stays_removed():
    draft = table_draft()
    put_notes(draft, A, [Note("In cents.", "x")])
    edited = Draft("tables/t", draft.finish().to_bytes().replace(b" In cents.[^a-docs]", b" Mine."), "0.3")
    edited.record = draft.record
    put_notes(edited, A, [Note("In cents.", "x"), Note("Never negative.", "x")])
    assert SchemaTable(edited).cell("x") == r"Own \| words. Mine."
    assert edited.section_text("Notes") == "- `x`: Never negative.[^a-docs]"
