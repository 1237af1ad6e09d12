"""What EXPLAIN tells a role that may only read. It needs no warehouse."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from reference_agent.catalog import Table
from reference_agent.catalog.lookup import name_parts
from reference_agent.engines.protocol import QueryError
from reference_agent.engines.snowflake.connection import Session
from reference_agent.engines.snowflake.dialect import DIALECT

Plan = list[dict[str, Any]]  # its operations

_CONSTANT = re.compile(r"'(?:[^']|'')*'|-?[\d.]+|null|true|false", re.IGNORECASE)
_TABLES_A_STATEMENT = 100


def plan_of(session: Session, query: str) -> Plan:
    """Empty if there is none. The query that follows meets the same refusal, and reports it."""
    with suppress(QueryError, ValueError, KeyError):
        [(content,)] = session.rows(f"EXPLAIN USING JSON {query}")
        return [operation for step in json.loads(content)["Operations"] for operation in step]
    return []


def has_row_policy(plan: Plan) -> bool:
    return any(each.get("operation") == "DynamicSecureView" for each in plan)


def masked_in(plan: Plan, table: Table, computed: set[str]) -> set[str]:
    """The plan of `SELECT *` shows what a mask gives, even one that comes from a tag.

    It also shows a constant for a column that stores only one, so these are only suspects.
    """

    def is_masked(name: str, shown: str) -> bool:
        if table.is_view or name in computed:
            return bool(_CONSTANT.fullmatch(shown)) and shown.lower() not in table.view_sql.lower()
        return bool(_CONSTANT.fullmatch(shown)) or name_parts(shown)[-1:] != (name,)

    results = _results(plan)
    if len(results) != len(table.columns) or table.rows == 0:
        return set()
    return {name for name, shown in zip(table.by_name, results, strict=True) if is_masked(name, shown)}


def last_changes(session: Session, tables: Sequence[str]) -> dict[str, str]:
    """A token for each that moves with every write, if the compiler works it out. SHOW has none."""
    found: dict[str, str] = {}
    for start in range(0, len(tables), _TABLES_A_STATEMENT):
        batch = tables[start : start + _TABLES_A_STATEMENT]
        calls = ", ".join(f"SYSTEM$LAST_CHANGE_COMMIT_TIME({DIALECT.literal(name)})" for name in batch)
        if len(tokens := _results(plan_of(session, f"SELECT {calls}"))) == len(batch):
            found |= zip(batch, tokens, strict=True)
    return found


def _results(plan: Plan) -> list[str]:
    return next((each.get("expressions", []) for each in plan[::-1] if each.get("operation") == "Result"), [])
