"""The parts of a concept's own document that the table agent is shown."""

import re

from reference_agent.agents.read_tools import cut
from reference_agent.documents.tables.patterns import ALL_ROWS
from reference_agent.documents.tables.schema_layout import is_our_table
from reference_agent.documents.traps.beware import BEWARE
from reference_agent.evidence.claims.wording import DISAGREES
from reference_agent.store import measured
from reference_agent.store.body import QUERIES
from reference_agent.store.draft import OVERVIEW, Draft

# The message has these elsewhere, or the model has no use for them.
_SAID_ELSEWHERE = ("Schema", "Tables", "Joins", "Lineage", "Rules", ALL_ROWS)
_NEEDLESS_FACT = re.compile(
    r"- \*\*(?:(?:SQL name|Dataset|Inputs|Description in the source|Definition):|Measured:.*on all rows$)"
)


def facts(draft: Draft) -> str:
    by_code, blocks = measured.by_code(draft), draft.body.content("Facts")
    kept = (block.text for block in blocks if not (block in by_code and _NEEDLESS_FACT.match(block.text)))
    return cut("\n".join(kept), 4_000)


def existing_text(draft: Draft) -> str:
    """People's text comes first, since it outranks the rest and must not be cut for it."""
    theirs, ours, figures = [], [], measured.by_code(draft)
    for key in ("title", "description"):
        if not draft.owns_field(key):
            theirs.append(f"{key}: {draft.document.text(key)}")
        elif draft.record.inputs:
            ours.append(f"{key}: {draft.document.text(key)}")
    for section in draft.body.sections:
        title, text = section.title or "Overview", section.text
        if section.title in (OVERVIEW, QUERIES) and draft.owns_section(section.title):
            ours += [f"{title}:\n{text}"] if text and draft.record.inputs else []
        elif section.title in _SAID_ELSEWHERE:
            by_code = (is_our_table, figures.__contains__, draft.has_written)
            own_words = "\n".join(b.text for b in section.content if not any(test(b) for test in by_code))
            theirs += [f"{title}:\n{cut(own_words, 3_000)}"] if own_words else []
        elif section.title not in ("Facts", BEWARE):
            kept = (b.text for b in section.content if not (DISAGREES in b.text and draft.has_written(b)))
            theirs += [f"{title}:\n{cut(words, 3_000)}"] if (words := "\n".join(kept)) else []
    groups = (
        ("By people or from documentation (it stays; agree with it):", cut("\n".join(theirs), 8_000)),
        ("Your earlier text (keep what still holds):", cut("\n".join(ours), 3_000)),
    )
    return "\n\n".join(f"{label}\n{text}" for label, text in groups if text)
