"""Traps as a table's frontmatter holds them for programs."""

import json
from dataclasses import asdict
from typing import Any

from reference_agent.catalog import Origin
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.okf.document import Document, as_text
from reference_agent.okf.frontmatter import as_list

TRAPS_KEY = "x-reference-agent-traps"


def as_field(trap: Trap) -> dict[str, Any]:
    entry = json.loads(json.dumps(asdict(trap)))  # with lists for tuples, and plain text for enums
    return {key: value for key, value in entry.items() if value}


def traps_in(document: Document) -> list[Trap]:
    """The well-formed entries, stated or suspected."""
    return [trap for entry in document.items(TRAPS_KEY) if (trap := read_entry(entry))]


def read_entry(entry: Any) -> Trap | None:
    if not isinstance(entry, dict) or entry.get("kind") not in list(TrapKind):
        return None
    return Trap(
        kind=TrapKind(entry["kind"]),
        columns=_texts(entry.get("columns")),
        filter=as_text(entry.get("filter")),
        of=as_text(entry.get("of")),
        key=_texts(entry.get("key")),
        amounts=_texts(entry.get("amounts")),
        values=_texts(entry.get("values")),
        spellings=tuple(map(_texts, as_list(entry.get("spellings")))),
        encoding=as_text(entry.get("encoding")),
        expression=as_text(entry.get("expression")),
        evidence=as_text(entry.get("evidence")),
        origin=next((origin for origin in Origin if origin == entry.get("origin")), Origin.PERSON),
        suspected=entry.get("suspected") is True,
        doubt=as_text(entry.get("doubt")),
        witness=next((origin for origin in Origin if origin == entry.get("witness")), None),
        carried_from=as_text(entry.get("carried_from")),
    )


def _texts(value: Any) -> tuple[str, ...]:
    return tuple(map(str, as_list(value)))
