"""Values that look private though their column is not known to be, in a result or in an engine's error."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from reference_agent.catalog import Table
from reference_agent.engines.protocol import QueryError
from reference_agent.evidence.privacy.columns import released_columns
from reference_agent.evidence.privacy.sensitive import holds_sensitive_values
from reference_agent.evidence.privacy.values import holds_private_value
from reference_agent.evidence.review import engine_refusal
from reference_agent.findings import Finding
from reference_agent.querying.cells import as_text
from reference_agent.sql.checks.query import Query
from reference_agent.sql.shapes import Shape

WITHHELD = "(withheld)"


@dataclass(frozen=True)
class _Origin:
    table: Table
    column: str
    was_screened: bool  # by `enrich`, in all rows


def screened(columns: Sequence[str], rows: list[list[Any]], query: Query) -> list[list[Any]]:
    shapes = [shape for name, shape in (query.names.output.fields or {}).items() if name != "*"]
    has_places = len(shapes) == len(columns) and not query.names.tree.is_star
    by_name = query.names.output.fields or {}
    unreleased = _unreleased(query)
    hidden = []
    for at, name in enumerate(columns):
        is_named = [each.lower() for each in columns].count(name.lower()) == 1
        shape = shapes[at] if has_places else by_name.get(name.lower(), Shape()) if is_named else Shape()
        texts = [as_text(row[at]) for row in rows if isinstance(row[at], str | list | dict)]
        hidden.append(_private_texts(texts, _origins(shape, unreleased)) if texts else set())
    if not any(hidden):
        return rows
    return [
        [
            WITHHELD if texts and cell is not None and as_text(cell) in texts else cell
            for cell, texts in zip(row, hidden, strict=True)
        ]
        for row in rows
    ]


def _unreleased(query: Query) -> dict[tuple[str, str], _Origin]:
    knowledge, found = query.knowledge, {}
    for table in {table.ref: table for _, table in query.names.tables}.values():
        profile, released = knowledge.profile(table), released_columns(table, knowledge.privacy)
        # Under `no_samples`, `enrich` has read no value to judge.
        is_whole = not (profile.scope or knowledge.privacy.no_samples)
        for name in (name for name in table.by_name or ["*"] if name not in released):
            was_screened = (
                is_whole and knowledge.figures(table, name).distinct != 0 and name in profile.columns
            )
            found[str(table.ref), name] = _Origin(table, name, was_screened)
    return found


def _origins(shape: Shape, unreleased: dict[tuple[str, str], _Origin]) -> list[_Origin]:
    if not shape.is_traced or shape.fields:
        return list(unreleased.values())
    return [unreleased[each] for each in shape.origins if each in unreleased]


def _private_texts(texts: list[str], origins: Sequence[_Origin]) -> set[str]:
    """A few rows may look like names by chance. So where `enrich` saw all, each value is judged alone."""
    if not origins:
        return set()
    name, distinct = origins[0].column if len(origins) == 1 else "", set(texts)
    if all(each.was_screened for each in origins):
        suspects = distinct if holds_private_value(texts, name) else ()
        return {text for text in suspects if holds_private_value([text], name)}
    tables = {each.table.ref: each.table for each in origins}.values()
    is_private = holds_private_value(texts, name) or any(holds_sensitive_values(t, texts) for t in tables)
    return distinct if is_private else set()


def without_values(error: QueryError, sql: str, query: Query) -> Finding:
    """An error keeps the query's own words, which could confirm a guess at a private value in it."""
    shapes = map(query.names.shape_of, query.names.tree.find_all(exp.Column))
    tables = [table for _, table in query.names.tables]
    has_private = any(query.is_private(table.ref, name) for table in tables for name in table.by_name)
    may_quote = any(table.view_sql for table in tables) or (
        has_private
        and (
            query.names.tree.find(exp.SetOperation)
            or any(join.args.get("using") or join.method for join in query.names.tree.find_all(exp.Join))
            or any(query.is_private(*origin) for shape in shapes for origin in shape.origins)
        )
    )
    return engine_refusal(error, "" if may_quote else sql, query)
