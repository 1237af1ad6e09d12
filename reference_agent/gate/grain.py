"""Whether a row of a model stands for something else than before. It speaks only where the SQL shows that."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from reference_agent.okf import markup
from reference_agent.sql.checks.query import Query
from reference_agent.sql.flow.model import Grain, Read, Summary, Value


class _Part(NamedTuple):
    """One of the things that together name a row."""

    table: str  # whose row it is; or else
    columns: frozenset[tuple[str, str]] = frozenset()  # those that a key of a grouping is made of
    written: str = ""  # that key's expression, if it is more than a column

    def __str__(self) -> str:
        if self.table:
            return f"row of `{self.table.rpartition('.')[2]}`"
        return self.written or markup.codes(sorted({name for _, name in self.columns}))


def change_of_grain(old: Query, new: Query) -> str:
    """A sentence, or nothing."""
    try:
        before, after = _parts(old), _parts(new)
    except RecursionError:
        return ""
    if before is None or after is None:
        return ""
    was, now = ({(part.table, part.columns) for part in parts} for parts in (before, after))
    # A row may mean the same where another table or column takes the place of one.
    is_swap = len(was) == len(now) and sorted(bool(t) for t, _ in was) == sorted(bool(t) for t, _ in now)
    could_have_stayed = all(_is_there(p, new) for p in before) or all(_is_there(p, old) for p in after)
    if was == now or (is_swap and not could_have_stayed):
        return ""
    return f"It had {_in_words(before)}, and now has {_in_words(after)}."


def _parts(query: Query) -> list[_Part] | None:
    """None if it cannot be told, as of a union, or of rows that a window picks."""
    if any(condition.value.is_ranked for condition in query.flow.conditions):
        return None
    items = list(dict.fromkeys(_items(query, query.flow.grains)))
    for item in reversed(items.copy()):
        if _identity(item) in query.fixed_by(_identity(other) for other in items if other is not item):
            items.remove(item)
    if any(isinstance(item, Summary) or (isinstance(item, Value) and not item.fields) for item in items):
        return None
    # A join multiplies rows only as far as is known if the joined table's keys are.
    if items[1:] and any(isinstance(i, Read) and not query.knowledge.profile(i.table).rows for i in items):
        return None
    return [_part(query, item) for item in items if not isinstance(item, Summary)]


def _items(query: Query, grains: list[Grain]) -> Iterator[Grain | Value]:
    for grain in grains:
        if isinstance(grain, Read) or not grain.of:
            yield grain
            continue
        # Groups by a table's key are that table's rows.
        fixed = query.fixed_by(key.identity for key in grain.keys)
        yield from (inner for inner in _items(query, grain.of) if _identity(inner) in fixed)
        yield from (key for key in grain.keys if key.grains or key.is_computed)  # not a constant


def _identity(item: Grain | Value) -> Hashable:
    return item.identity if isinstance(item, Value) else item


def _part(query: Query, item: Read | Value) -> _Part:
    if isinstance(item, Read):
        return _Part(item.table.ref)
    written = query.sql(item.term.node.unalias()) if item.term and not item.origin else ""
    return _Part("", frozenset((one.read.table.ref, one.column) for one in item.fields), written)


def _is_there(part: _Part, query: Query) -> bool:
    tables = [read.table for read in query.flow.reads]
    there = {(table.ref, name) for table in tables for name in table.by_name}
    return any(part.table == table.ref for table in tables) if part.table else part.columns <= there


def _in_words(parts: list[_Part]) -> str:
    return f"a row for each {' and '.join(map(str, parts))}" if parts else "one row"
