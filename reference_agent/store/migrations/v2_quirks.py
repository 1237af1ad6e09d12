"""Version 1 stored a profile's quirks as sentences, under the name `traps`."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from reference_agent.catalog.quirks import QuirkKind
from reference_agent.okf.document import Document
from reference_agent.store.state import State

_PARTS = {
    "text": "(?P<text>(?s:.*))",
    "count": "(?P<count>[0-9,]+)",
    "times": "(?:once|(?P<count>[0-9,]+) times)",
}


def migrate(state: State, concepts: Mapping[str, Document]) -> None:
    for key in state.keys_in("evidence"):
        if '"traps"' in (text := state.text(key)):
            with suppress(ValueError):  # whoever loads it reports the damage
                state.save(key, json.loads(text.removeprefix("\ufeff"), object_hook=_with_quirks))


def _with_quirks(record: dict[str, Any]) -> dict[str, Any]:
    if isinstance(record.get("traps"), list):  # a column of that name is a mapping
        record["quirks"] = [_quirk(str(text)) for text in record.pop("traps")]
    return record


def _quirk(sentence: str) -> dict[str, Any]:
    for kind in QuirkKind:
        pattern = re.escape(kind.wording).replace(r"\{", "{").replace(r"\}", "}").format(**_PARTS)
        if match := re.fullmatch(pattern, sentence):
            found = match.groupdict()
            count = int((found["count"] or "1").replace(",", "")) if "count" in found else 0
            return {"kind": kind, "count": count, "text": found.get("text", "")}
    raise AssertionError("a caveat is any sentence")
