"""Lists of values in documentation."""

import re
from collections.abc import Sequence

from reference_agent.catalog import Profile
from reference_agent.evidence.claims.value_lists import comparable
from reference_agent.okf import markdown, markup

_CODE = re.compile(r"`([^`]+)`")
_LEADING_VALUE = re.compile(r"\s*(?:`([^`]+)`|\*\*(.+?):?\*\*|(.+?)(?=:\s|\s[=—–(-]|\.?$))")
_ENUMERATION = re.compile(r"\b(?:one of|values(?: are|:))[: ]+(.+?)(?:\.\s|\.?$|;)", re.IGNORECASE)
_LONGEST_BARE_VALUE = 2  # words; anything longer is a description


def listed_values(text: str) -> tuple[str, ...]:
    """The first cells of a table, the heads of a list's items, or what follows `one of`."""
    entries = [
        markdown.cells(source)[0] if node.kind == "TableRow" else source.partition(" ")[2].partition("\n")[0]
        for node in markdown.nodes(text)
        if node.kind in ("TableRow", "Item") and (source := text[node.start : node.end].strip())
    ]
    if not entries and (sentence := _ENUMERATION.search(markup.one_line(text))):
        listing = re.sub(r"\s*\([^)]*\)", "", sentence[1])
        entries = _CODE.findall(listing) or re.split(r",? (?:or|and) |, ", listing)
        if not _CODE.search(listing) and any(len(entry.split()) > _LONGEST_BARE_VALUE for entry in entries):
            return ()
    heads = filter(None, (_LEADING_VALUE.match(entry.strip()) for entry in entries))
    values = tuple(dict.fromkeys((head[1] or head[2] or head[3]).strip("'\"“” ") for head in heads))
    return values if len(values) > 1 else ()


def column_for(values: Sequence[str], text: str, profile: Profile) -> str:
    """The column that a list is about: the one that has most of its values, or that the text names."""
    listed = set(map(comparable, values))

    def evidence(column: str) -> int:
        shared = listed & set(map(comparable, profile.columns[column].values))
        name = re.escape(column.rpartition(".")[2]).replace("_", "[_ ]")
        is_named = bool(re.search(rf"(?<!\w){name}(e?s)?(?!\w)", text, re.IGNORECASE))
        # Small numbers are shared by chance.
        telling = sum(not value.isdecimal() for value in shared)
        return telling + 2 + len(shared) if is_named else telling

    best = max(
        (name for name, figures in profile.columns.items() if figures.values), key=evidence, default=""
    )
    return best if best and evidence(best) >= 2 else ""
