"""A query under review, with the questions that several rules ask of it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from sqlglot import exp

from reference_agent.catalog import ColumnProfile, TableRef
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.catalog.words import singular, words
from reference_agent.findings import Finding
from reference_agent.sql.flow.closure import Closure
from reference_agent.sql.flow.model import (
    Aggregate,
    Condition,
    Fields,
    Flow,
    LiteralTest,
    Read,
    ReadColumn,
    Value,
)
from reference_agent.sql.flow.tracing import trace
from reference_agent.sql.layout import Fix
from reference_agent.sql.resolution import Resolution

Node = TypeVar("Node", bound=exp.Expr)


@dataclass(frozen=True)
class Query:
    names: Resolution
    knowledge: Knowledge
    is_private: Callable[[TableRef, str], bool] = lambda table, column: False

    @cached_property
    def flow(self) -> Flow:
        return trace(self.names)

    @property
    def may_call_a_routine(self) -> bool:
        """A function that sqlglot does not know may be a user's, which can read any table."""
        return bool(self.nodes(exp.Anonymous))

    def nodes(self, *kinds: type[Node]) -> list[Node]:
        """Those of exactly these classes."""
        return [node for kind in kinds for node in self._nodes.get(kind, ()) if isinstance(node, kind)]

    def value_of(self, node: exp.Expr) -> Value:
        """What a name stands for. Empty for any other expression."""
        return self._values.get(id(node.unnest())) or Value()

    def figures(self, column: ReadColumn) -> ColumnProfile:
        return self.knowledge.figures(column.read.table, column.column)

    @cached_property
    def _nodes(self) -> dict[type, list[exp.Expr]]:
        found = defaultdict(list)
        for node in self.names.tree.dfs():
            found[type(node)].append(node)
        return found

    @cached_property
    def _values(self) -> dict[int, Value]:
        return {id(node): value for node, value in self.flow.columns}

    def knowing(self, knowledge: Knowledge) -> "Query":
        """The same query, to be judged by other knowledge of the same catalog."""
        other = Query(self.names, knowledge, self.is_private)
        vars(other)["flow"] = self.flow
        return other

    def trapped(self, *kinds: TrapKind) -> Iterator[tuple[Read, Trap]]:
        for read in self.flow.reads:
            yield from ((read, trap) for trap in self.traps_of(read) if trap.kind in kinds)

    def traps_of(self, read: Read) -> Iterable[Trap]:
        return self.knowledge.traps.get(read.table.ref, ())

    def is_read_twice(self, read: Read) -> bool:
        """Whether the query has another use of its table."""
        return any(other.table is read.table and other is not read for other in self.flow.reads)

    def conditions_on(self, fields: Fields) -> list[Condition]:
        found = {condition for one in fields for condition in self._conditions.get(one, ())}
        return sorted(found, key=lambda condition: condition.place)

    def conditions_of(self, read: Read) -> list[Condition]:
        return self._conditions.get(read, [])

    def tests_on(self, column: ReadColumn) -> list[LiteralTest]:
        return self._tests.get(column, [])

    def aggregates_of(self, read: Read) -> list[Aggregate]:
        """Those that meet its rows one by one."""
        return self._aggregates.get(read, [])

    @cached_property
    def _conditions(self) -> dict[Read | ReadColumn, list[Condition]]:
        found: dict[Read | ReadColumn, list[Condition]] = defaultdict(list)
        for condition in self.flow.conditions:
            for one in condition.value.fields:
                found[one].append(condition)
            for read in {one.read for one in condition.value.fields}:
                found[read].append(condition)
        return found

    @cached_property
    def _tests(self) -> dict[ReadColumn | None, list[LiteralTest]]:
        found = defaultdict(list)
        for test in self.flow.comparisons:
            found[test.value.origin].append(test)
        return found

    @cached_property
    def _aggregates(self) -> dict[Read, list[Aggregate]]:
        found = defaultdict(list)
        for aggregate in self.flow.aggregates:
            for read in aggregate.reads:
                found[read].append(aggregate)
        return found

    def is_thinned(self, read: Read) -> bool:
        """Whether its rows are chosen among their likes: by a window, or against another use of the table."""
        if any(each.value.is_ranked and read in each.value.grains for each in self.flow.conditions):
            return True
        for condition in self.conditions_of(read):
            twins = {one.read for one in condition.value.fields if one.read.table is read.table}
            if condition.value.is_ranked or len(twins) > 1:
                return True
            is_against_a_query = condition.value.is_computed and not condition.comparisons
            if is_against_a_query and self._reads_again(condition, read):
                return True
        return False

    def fixed_by(self, given: Iterable[Hashable]) -> Set[Hashable]:
        """The values and rows of which there is only one, once these are fixed."""
        if (key := frozenset(given)) not in self._closures:
            self._closures[key] = Closure(key, self._dependencies, self._always_fixed)
        return self._closures[key]

    @cached_property
    def _closures(self) -> dict[frozenset[Hashable], Closure]:
        return {}

    @cached_property
    def _always_fixed(self) -> frozenset[Hashable]:
        return frozenset(Closure((right for _, right in self._dependencies[None]), self._dependencies))

    def fixed_in_a_group(self, aggregate: Aggregate, *more: Hashable) -> Set[Hashable]:
        return self.fixed_by([*(value.identity for value in aggregate.groups), *aggregate.block.outer, *more])

    def switches_on(self, setting: str) -> bool:
        given = (each for each in self.nodes(exp.EQ) if each.arg_key == "settings")
        return any(e.this.name == setting and e.expression.sql().lower() in ("1", "true") for e in given)

    def sql(self, node: exp.Expr) -> str:
        """For a message."""
        text = node.sql(self.knowledge.catalog.dialect.name, comments=False)
        return f"`{text if len(text) <= 80 else text[:79] + '…'}`"

    def _reads_again(self, condition: Condition, read: Read) -> bool:
        """Whether the condition takes the least or greatest of the same table's rows."""
        again = [
            aggregate
            for aggregate in self.flow.aggregates
            if not aggregate.counts_repeats
            and any(other.table is read.table and other is not read for other in aggregate.reads)
        ]
        columns = {one.column for one in condition.value.fields if one.read is read}
        return any(one.column in columns for aggregate in again for one in aggregate.value.fields)

    @cached_property
    def _dependencies(self) -> dict[Hashable, list[tuple[frozenset[Hashable], Hashable]]]:
        """The query's own and its tables' keys, by each item on the left, or by None if there is none."""
        rules = list(self.flow.dependencies)
        rules += [(frozenset([one.read]), one) for one in self.flow.used]
        for read in self.flow.reads:
            rules += [(frozenset(read.fields(key)), read) for key in self.knowledge.keys(read.table)]
        found = defaultdict(list, {None: []})
        for left, right in rules:
            for item in left or [None]:
                found[item].append((left, right))
        return found


@dataclass(frozen=True, kw_only=True)
class Fixable(Finding):
    """A finding whose remedy is mechanical. `review` makes its `repair` from this, if that is asked for."""

    fixes: tuple[Fix, ...] = field(compare=False)  # one for each place that has the same finding


def found_at(
    node: exp.Expr | None, message: str, remedy: str, subject: str = "", fix: Fix | None = None
) -> Finding:
    """Only names and literals know their line, so a node takes that of its first part, or of its parent."""
    lines: list[int] = []
    while node and not lines:
        lines, node = [part.meta["line"] for part in node.walk() if "line" in part.meta], node.parent
    line = min(lines, default=1)
    if fix:
        return Fixable("", subject, message, remedy, line=line, fixes=(fix,))
    return Finding("", subject, message, remedy, line=line)


def named(one: ReadColumn) -> str:
    return f"`{one.read.table.name}.{one.column}`"


def listed(names: Iterable[str], joint: str = ", ") -> str:
    return joint.join(f"`{name}`" for name in names)


def with_evidence(sentence: str, trap: Trap) -> str:
    return f"{sentence} {trap.evidence}".strip()


def use_expression(trap: Trap, otherwise: str) -> str:
    """The remedy for a trap that may come with SQL to use in place of its column."""
    return f"Use `{trap.expression}`." if trap.expression else otherwise


def alias_words(aggregate: Aggregate) -> set[str]:
    """What the query calls the aggregate, as words in the singular."""
    parent = aggregate.node.parent
    return singular_words(parent.alias) if isinstance(parent, exp.Alias) else set()


def singular_words(name: str) -> set[str]:
    return {singular(word) for word in words(name)}
