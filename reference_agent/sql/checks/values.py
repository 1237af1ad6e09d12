"""A literal that its column does not hold.

A query may well provide for a value that is yet to come. So it is a finding only if the literal looks like a
mistake for a stored value, or if the query gives nothing because of it.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from itertools import islice

from sqlglot import exp

from reference_agent.catalog import Kind
from reference_agent.catalog.traps import TrapKind
from reference_agent.catalog.words import common_start
from reference_agent.findings import Finding
from reference_agent.sql.checks.emptiness import Emptiness
from reference_agent.sql.checks.literals import Spelling, as_compared, as_number, respelling, without_marks
from reference_agent.sql.checks.query import Query, found_at, listed, named
from reference_agent.sql.flow.model import LiteralTest, ReadColumn
from reference_agent.sql.layout import Fix, Layout, TextEdit

MAX_VALUES_SHOWN = 12

_MOST_COMPARED = 500  # for a suggestion
_LONGEST_CODE = 3
_SHORTEST_WORD = 4  # in which one wrong letter is a slip, and not another word
_FEWEST_WITH_A_PREFIX = 10
_WHOLE = re.compile(r"-?\d+")
_ENUM = re.compile(r"\b(enum\d*|set)\b", re.IGNORECASE)
_WILDCARD = re.compile(r"^%.*\w|[^\d\s%]%(?![0-9A-F]{2})")  # and no percentage or escape in a URL


@dataclass(frozen=True)
class _Absent:
    message: str
    remedy: str
    is_mistake: bool = False  # whatever the query does with it
    fix: Fix | None = None


def unknown_value(query: Query) -> Iterator[Finding]:
    tests = {id(test.node): test for test in query.flow.comparisons if test.operator in ("=", "<>")}
    columns: dict[Hashable, _Values] = {}
    absent: dict[int, list[_Absent]] = {}
    for key, test in tests.items():
        origin, spell = test.value.origin, respelling(test.value)
        column = origin.declared if origin else None
        if origin and spell and column and not column.repeated:
            form = (origin, *map(type, test.value.respellings))
            values = columns[form] = columns.get(form) or _Values(query, origin, spell)
            absent[key] = list(values.absent(test))
    failing = [
        tests[key].node
        for key, found in absent.items()
        if tests[key].operator == "=" and len(found) == len(tests[key].literals)
    ]
    emptiness = Emptiness(query, failing)
    emptying = {id(node) for node in failing if emptiness.follows_from(node)}
    for key, found in absent.items():
        for each in (each for each in found if each.is_mistake or key in emptying):
            yield found_at(tests[key].node, each.message, each.remedy, fix=each.fix)


class _Values:
    """What is known of a column's values, as the functions around it spell them."""

    def __init__(self, query: Query, origin: ReadColumn, spell: Spelling) -> None:
        self._query, self._origin = query, origin
        self._is_text = origin.kind is Kind.TEXT
        self._same = as_compared(query, origin) if self._is_text else as_number
        self._traps = {trap.kind for trap in query.traps_of(origin.read) if origin.column in trap.columns}
        values, self._is_complete = _known_values(query, origin)
        self._values = dict.fromkeys(map(spell, values))

    def absent(self, test: LiteralTest) -> Iterator[_Absent]:
        lacking = [t for t in test.literals if t not in self._values and self._same(t) not in self._stored]
        if TrapKind.VARIANTS in self._traps and len(lacking) < len(test.literals):
            return  # a list of spellings may well have one to spare
        dialect, column = self._query.knowledge.catalog.dialect, self._origin.column
        is_strict = dialect.ranks_text_above_numbers
        if dialect.numbers_enums and _ENUM.search(self._origin.read.table.by_name[column].type):
            lacking = [text for text in lacking if not _WHOLE.fullmatch(text)]
        for literal in lacking:
            near = self._near_misses(literal) if self._is_text else []
            if TrapKind.PADDED in self._traps and any(value.strip() == literal for value in near):
                continue  # which `padded` tells
            if near:
                yield self._misspelt(test, literal, near)
            elif not self._is_complete and self._is_text:
                yield from _of_another_shape(self._query, test, self._origin, literal)
            elif self._is_complete and (self._is_text or is_strict or _WHOLE.fullmatch(as_number(literal))):
                yield self._unheard_of(literal)

    def _near_misses(self, literal: str) -> list[str]:
        """The values that differ only in case, accents and what stands between words, or else by a slip."""
        plain = _plain(literal)
        if plain in self._by_plain or not self._is_complete:
            return self._by_plain.get(plain, []) if plain else []
        return [value for other, values in self._by_plain.items() if _slips(plain, other) for value in values]

    def _misspelt(self, test: LiteralTest, literal: str, near: list[str]) -> _Absent:
        return _Absent(
            f"{named(self._origin)} never holds `{literal}`.{self._shown if self._is_complete else ''}",
            f"Did you mean {listed(near[:3], ' or ')}?",
            # A query that also names the true spelling is only being careful.
            self._written.isdisjoint(map(self._same, near)),
            _respelled(test, literal, near[0]) if len(near) == 1 else None,
        )

    def _unheard_of(self, literal: str) -> _Absent:
        day = self._query.knowledge.measured_on.get(self._origin.read.table.ref)
        when = f"when it was measured on {day}" if day else "when it was measured"
        what = f"`{literal}`" if literal.strip() else "blank text"
        message = f"{named(self._origin)} held no {what} {when}.{self._shown}"
        likes = get_close_matches(_plain(literal)[:200], list(islice(self._by_plain, _MOST_COMPARED)), 1)
        advice = f"Did you mean `{self._by_plain[likes[0]][0]}`?" if likes else "Use a value that it holds."
        remedy = f"{advice} If this one is newer, run `enrich`."
        return _Absent(message, remedy, self._is_of_another_kind(literal))

    def _is_of_another_kind(self, literal: str) -> bool:
        """A word where the column has codes, or an initial where it has words, with no true one beside it."""
        if len(self._values) < 2 or not literal.isalpha() or not self._written.isdisjoint(self._stored):
            return False
        lengths = sorted(map(len, self._values))
        if len(literal) == 1:
            return lengths[0] > _LONGEST_CODE and any(value[0] == literal for value in self._values)
        return lengths[-1] <= _LONGEST_CODE and len(literal) > lengths[-1] + 2

    @cached_property
    def _stored(self) -> set[str]:
        return set(map(self._same, self._values))

    @cached_property
    def _written(self) -> set[str]:
        return {self._same(text) for test in self._query.tests_on(self._origin) for text in test.literals}

    @cached_property
    def _by_plain(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for value in self._values:
            found[_plain(value)].append(value)
        return dict(found)

    @cached_property
    def _shown(self) -> str:
        words = "Its values include" if len(self._values) > MAX_VALUES_SHOWN else "All its values are"
        return f" {words}: {listed(islice(self._values, MAX_VALUES_SHOWN))}."


def _known_values(query: Query, origin: ReadColumn) -> tuple[Sequence[str], bool]:
    """And whether they are all. Whole numbers that are keys are left out, as new ones arrive by the day."""
    knowledge, table, figures = query.knowledge, origin.read.table, query.figures(origin)
    column = table.by_name[origin.column]
    if knowledge.profile(table).scope or figures.private:
        return (), False
    if not figures.values_are_complete:
        is_text = column.kind is Kind.TEXT
        labels = knowledge.labels.get(table.ref, {}).get(column.name, ()) if is_text else ()
        return labels, bool(labels) and len(labels) == figures.distinct
    references = (name for join in knowledge.joins_from(table) for name in join.columns)
    is_code = column.kind is Kind.INTEGER and column.name not in (*references, *knowledge.profile(table).key)
    return (figures.values, bool(figures.values)) if column.kind is Kind.TEXT or is_code else ((), False)


def _of_another_shape(query: Query, test: LiteralTest, origin: ReadColumn, literal: str) -> Iterator[_Absent]:
    """Where the values are too many to list: a pattern, or a label in the place of a key."""
    figures, node = query.figures(origin), test.node
    seen = figures.quoted_values
    if not figures.distinct or not test.value.copied or query.knowledge.profile(origin.read.table).scope:
        return
    if _WILDCARD.search(literal) and not any("%" in text for text in seen):
        message = f"{query.sql(node)} looks for the sign `%` itself, and not for a pattern."
        yield _Absent(message, "Use `LIKE`.", True, _with_like(node))
    elif figures.low and figures.high and figures.distinct >= _FEWEST_WITH_A_PREFIX:
        prefix = re.sub(r"[^a-z].*", "", common_start(figures.low.lower(), figures.high.lower()))
        if len(prefix) > 1 and literal.strip() and not literal.lower().startswith(prefix):
            start = figures.low[: len(prefix)]
            message = f"{named(origin)} never holds `{literal}`. All its values begin with `{start}`."
            joins = query.knowledge.joins_from(origin.read.table)
            parent = next((join.to_table for join in joins if origin.column in join.columns), None)
            remedy = f"Join `{parent}`, and look for it there." if parent else "Look in another column."
            yield _Absent(message, remedy)


def _plain(text: str) -> str:
    text = text if text.isascii() else without_marks(text)
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", " ", text.casefold().strip())


def _slips(one: str, other: str) -> bool:
    """Whether a letter of a longer word is added, dropped, changed, or swapped with the next."""
    if abs(len(one) - len(other)) > 1:
        return False
    start = len(common_start(one, other))
    end = len(common_start(one[start:][::-1], other[start:][::-1]))
    here, there = one[start : len(one) - end], other[start : len(other) - end]
    word = one[:start].rpartition(" ")[2] + one[start:].partition(" ")[0]
    if here + there == " ":
        return True
    if not (here + there).isalpha() or len(word) < _SHORTEST_WORD + (len(here) == len(there) == 1):
        return False
    return max(len(here), len(there)) == 1 or (len(here) == 2 and here == there[::-1])


def _respelled(test: LiteralTest, literal: str, value: str) -> Fix:
    nodes = [node for node in test.node.find_all(exp.Literal) if node.is_string and node.name == literal]
    return lambda layout: [e for node in nodes for e in layout.replace(node, layout.dialect.literal(value))]


def _with_like(node: exp.Expr) -> Fix | None:
    def fix(layout: Layout) -> list[TextEdit]:
        word = layout.keyword("LIKE" if isinstance(node, exp.EQ) else "NOT LIKE")
        return layout.replace(node, f"{layout.text(node.this)} {word} {layout.text(node.expression)}")

    return fix if isinstance(node, exp.EQ | exp.NEQ) and node.expression.is_string else None
