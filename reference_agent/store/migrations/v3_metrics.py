"""A metric was a finished query, and is now a definition."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from reference_agent.catalog.definitions import definition_name
from reference_agent.okf.document import Document
from reference_agent.store.state import State

_OVER_ONE_TABLE = re.compile(r"SELECT (.+) AS [^\n]+\nFROM [^\n(]+(?:\nWHERE ((?s:.+)))?")


def migrate(state: State, concepts: Mapping[str, Document]) -> None:
    for key in sorted(state.keys_in("claims")):
        if '"Metric"' in state.text(key) and (record := state.load(key, dict[str, Any])):
            with suppress(LookupError, TypeError, AttributeError):  # whoever loads it reports the damage
                for claim in record["claims"]:
                    if claim["kind"] == "Metric" and "sql" in claim["statement"]:
                        _convert(claim["statement"], record["table"], record["origin"])
                state.save(key, record)


def _convert(metric: dict[str, Any], table: str, origin: str) -> None:
    if match := _OVER_ONE_TABLE.fullmatch(metric.pop("sql")):
        parts = {"table": table, "measure": match[1], "filter": (match[2] or "").replace("\n  AND", " AND")}
        parts |= {"name": definition_name(metric["name"]), "origin": origin}
        metric["defined_as"] = {key: text for key, text in parts.items() if text}
    else:
        metric["definition"] = f"{metric.get('definition', '')} It gets its query when --dbt is next given."
