"""A text that no row has, in a column whose values the bundle does not list."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from sqlglot import exp

from reference_agent.catalog import Kind
from reference_agent.findings import Finding
from reference_agent.okf.markup import code, codes
from reference_agent.querying.figures import difference
from reference_agent.querying.privacy import WITHHELD
from reference_agent.querying.probes.parts import Probing, seen
from reference_agent.sql.checks.query import named
from reference_agent.sql.flow.model import LiteralTest, ReadColumn

_MOST_LITERALS = 20
_MOST_REPORTED = 3
_NEAR = 0.8  # of a likeness, from which a text that does no harm may still be a slip


def no_match(probing: Probing) -> Iterator[Finding]:
    sought = list(_unlisted(probing))[:_MOST_LITERALS]
    if not sought:
        return
    dialect = probing.layout.dialect
    tests = (
        f"(SELECT COUNT(*) FROM (SELECT 1 AS _one FROM {column.read.table.sql_name}"
        f" WHERE {_name(probing, column)} = {dialect.literal(literal.name)} LIMIT 1) AS _p)"
        for _, column, literal in sought
    )
    [found] = probing.answered.count(f"SELECT {', '.join(tests)}")
    written = {literal.name for _, _, literal in sought}
    for test, column, literal in [each for each, n in zip(sought, found, strict=True) if not n][
        :_MOST_REPORTED
    ]:
        values = _alike(probing, column, literal.name)
        same = [value for value in values if _plain(value) == _plain(literal.name)]
        is_slip = bool(same or _nearest(literal.name, values, _NEAR)) and written.isdisjoint(
            values[:1] + same
        )
        if not (is_slip or (probing.is_empty and test.operator == "=")):
            continue
        message = f"No row of {named(column)} is {code(literal.name)}."
        near = same or _nearest(literal.name, values, 0.4)
        remedy = f"The nearest values are {codes(near)}." if near else "Look at the column's values."
        effect, repair = probing.emptiness if probing.is_empty else "It matches nothing.", None
        if len(same) == 1:
            repair = probing.layout.applied(probing.layout.replace(literal, dialect.literal(same[0])))
            effect = difference(probing.answered.result, probing.run(repair))
        if effect:
            yield seen("no-match", literal, message, remedy, effect, repair)


def _unlisted(probing: Probing) -> Iterator[tuple[LiteralTest, ReadColumn, exp.Literal]]:
    query, known = probing.query, set()
    root = query.names.tree.args.get("where")
    # A result that has rows shows that the tests which every row must pass were met.
    met = {id(c.node) for c in query.flow.conditions if root and c.node.find_ancestor(exp.Where) is root}
    for test in query.flow.comparisons:
        if not (column := test.value.copied) or test.operator not in ("=", "<>"):
            continue
        table, figures = column.read.table, query.figures(column)
        is_met = (
            not probing.is_empty and id(test.node) in met and test.operator == "=" and not test.literals[1:]
        )
        # The rest of a partitioned table may cost far more than the query did.
        if (
            column.kind is not Kind.TEXT
            or is_met
            or figures.private
            or figures.values_are_complete
            or table.partitioning
            or table.shards
        ):
            continue
        for literal in test.node.find_all(exp.Literal):
            is_new = literal.is_string and literal.name not in ("", *figures.values)
            is_told = any(f"`{literal.name}`" in finding.message for finding in probing.findings)
            if is_new and not is_told and (key := (table.ref, column.column, literal.name)) not in known:
                known.add(key)
                yield test, column, literal


def _name(probing: Probing, column: ReadColumn) -> str:
    return probing.layout.dialect.dotted(column.read.table.by_name[column.column].path)


def _alike(probing: Probing, column: ReadColumn, text: str) -> list[str]:
    """The values that share a word, a beginning or an end with it, as they may be shown."""
    name, parts = _name(probing, column), re.findall(r"[^\W_]+", text.lower())
    if not parts:
        return []
    patterns = [f"%{'%'.join(parts)}%", f"%{max(parts, key=len)}%", f"{parts[0][:3]}%", f"%{parts[-1][-3:]}"]
    tests = [f"LOWER({name}) LIKE {probing.layout.dialect.literal(each)}" for each in dict.fromkeys(patterns)]
    rank = " ".join(f"WHEN {test} THEN {place}" for place, test in enumerate(tests))
    order = f"MIN(CASE {rank} END), MIN(ABS(LENGTH({name}) - {len(text)})), 1"
    origin = f"FROM {column.read.table.sql_name} WHERE {' OR '.join(tests)}"
    rows = probing.answered.run(f"SELECT {name} {origin} GROUP BY {name} ORDER BY {order} LIMIT 100").rows
    return [row[0] for row in rows or () if isinstance(row[0], str) and row[0] != WITHHELD]


def _plain(text: str) -> str:
    return "".join(text.casefold().replace("_", " ").replace("-", " ").split())


def _nearest(text: str, values: list[str], cutoff: float) -> list[str]:
    by_plain = {_plain(value): value for value in reversed(values)}
    return [by_plain[each] for each in get_close_matches(_plain(text)[:200], by_plain, 3, cutoff)]
