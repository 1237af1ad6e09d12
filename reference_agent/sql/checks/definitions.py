"""An output that is named like a definition, and departs from it."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from reference_agent.catalog import Table, TableRef
from reference_agent.catalog.definitions import Definition, definition_name
from reference_agent.catalog.graphs import reachable
from reference_agent.catalog.traps import TrapKind
from reference_agent.catalog.words import singular
from reference_agent.errors import UsageError
from reference_agent.findings import Finding
from reference_agent.sql.checks.fingerprints import Fingerprints, Leaf, Unknown, first_cell, guarded
from reference_agent.sql.checks.query import Query, found_at
from reference_agent.sql.checks.redefinition import Redefinition
from reference_agent.sql.checks.samples import Sample, sorted_by
from reference_agent.sql.flow.model import Aggregate, Read, Value
from reference_agent.sql.layout import Fix
from reference_agent.sql.metrics.expansion import (
    Expander,
    Total,
    columns_in,
    reached,
    total_of,
    totals_in,
)
from reference_agent.sql.metrics.formulas import as_sql, unbound
from reference_agent.sql.trees import conjuncts


def definition(query: Query) -> Iterator[Finding]:
    binding = {singular(name): found[0] for name, found in query.knowledge.definitions.items() if found}
    for alias in query.nodes(exp.Alias) if binding else ():
        name = definition_name(alias.alias)
        meant = next(iter(query.knowledge.definitions.get(name, ())), None) or binding.get(singular(name))
        if meant and meant.binds and isinstance(alias.parent, exp.Select):
            # A broken definition is for `lint` and the queue to report.
            with suppress(UsageError, Unknown):
                yield from _Output(query, alias, meant, Expander(query.knowledge).metric(meant)).findings()


@dataclass
class _Output:
    query: Query
    alias: exp.Alias
    meant: Definition
    tree: exp.Expr

    def findings(self) -> Iterator[Finding]:
        totals, aggregates = totals_in(self.tree), self._aggregates
        if not aggregates or any(each.value.is_computed or each.partition is not None for each in aggregates):
            return  # it passes a figure on, which is judged where it is made
        if any(definition_name(c.column.name) == self.meant.name for t in totals for c in columns_in(t.node)):
            read = {each.table.ref for aggregate in aggregates for each in aggregate.reads}
            if read.isdisjoint(total.table.ref for total in totals):
                return  # it makes the column that the definition adds up
        if self.meant.is_segment and not all(isinstance(e.node, exp.Count | exp.CountIf) for e in aggregates):
            return
        tables = {total.table.ref for total in totals}
        if not tables <= {read.table.ref for each in aggregates for read in each.reads}:
            if not self._may_stand_for(tables):
                yield self._finding(f"is not computed from `{totals[0].table.name}`", None)
            return
        if not self._is_same(totals):
            yield self._finding("is computed otherwise", self._repair().rewritten)
        elif lacking := [test for total in totals for test in self._lacking(total)]:
            dialect = self.query.knowledge.catalog.dialect
            texts = dict.fromkeys(f"`{as_sql(unbound(test, dialect), dialect)}`" for test in lacking)
            yield self._finding(f"lacks the filter {' and '.join(texts)}", self._repair().filtered(lacking))

    def _repair(self) -> Redefinition:
        unkept = {
            total: [c for c in total.conditions if not all(self._keeps_to(c, e) for e in self._aggregates)]
            for total in totals_in(self.tree)
        }
        return Redefinition(self.query, self.alias, self.tree, self._aggregates, unkept)

    def _finding(self, how: str, fix: Fix | None) -> Finding:
        meant = self.meant
        what = (
            f"`{meant.formula}`" if meant.formula else f"`{meant.measure or 'COUNT(*)'}` over `{meant.table}`"
        )
        what += f" where `{meant.filter}`" if meant.filter else ""
        message = f"`{self.alias.alias}` {how}. By {meant.concept or 'its definition'}, it is {what}."
        return found_at(
            self.alias, message, "Follow the definition, or give the output another name.", fix=fix
        )

    @cached_property
    def _aggregates(self) -> list[Aggregate]:
        own = {id(node) for node in self.alias.walk(prune=lambda node: isinstance(node, exp.Select))}
        return list({id(e.node): e for e in self.query.flow.aggregates if id(e.node) in own}.values())

    def _may_stand_for(self, tables: set[TableRef]) -> bool:
        """Whether it reads their rows after a grouping, or a table that may have been made from them."""
        query, name = self.query, self.meant.name
        read = {each.table.ref for each in query.flow.reads}
        columns = {definition_name(one.column) for each in self._aggregates for one in each.value.fields}
        if not read or tables <= read or any(name in each or each in name for each in columns):
            return True
        copied = (t.of for ref in read for t in query.knowledge.traps.get(ref, ()) if t.kind is TrapKind.COPY)
        if tables & {*copied}:
            return True
        made = reachable([t.table.ref for t in totals_in(self.tree)], query.knowledge.lineage.readers)
        counts_keys = all(each.is_distinct for each in self._aggregates) and self._is_same(
            totals_in(self.tree)
        )
        return not (read - tables).isdisjoint(made) or counts_keys

    def _is_same(self, totals: Sequence[Total]) -> bool:
        knowledge = self.query.knowledge
        keys = {
            first_cell(self._stored(total.table, key[0]))
            for total in totals
            for key in (*knowledge.keys(total.table), total.table.primary_key, *self._entities(total.table))
            if len(key) == 1
        }
        prints = Fingerprints(keys.__contains__)
        if prints.of(self.tree, self._defined) != prints.of(self.alias.this, self._written(None)):
            return False
        counts = (
            each for each in self._aggregates if isinstance(each.node, exp.Count) and not each.is_distinct
        )
        return all(self._counts_rows_of(each, totals) for each in counts)

    def _entities(self, table: Table) -> list[tuple[str, ...]]:
        """What would be a key, once the table's traps are dealt with."""
        kinds = (TrapKind.DUPLICATES, TrapKind.VERSIONS, TrapKind.SNAPSHOT)
        return [trap.key for trap in self.query.knowledge.traps.get(table.ref, ()) if trap.kind in kinds]

    def _counts_rows_of(self, count: Aggregate, totals: Sequence[Total]) -> bool:
        """False if a join to a child surely repeats them."""
        query, tables = self.query, {total.table.ref for total in totals}
        for read in (read for read in count.reads if read.table.ref in tables):
            fixed = query.fixed_in_a_group(count, read)
            others = (other.table for other in count.reads if other not in fixed)
            joins = (join for other in others for join in query.knowledge.joins_from(other))
            if not any(j.to_table == read.table.ref and j.cardinality == "many-to-one" for j in joins):
                return True
        return False

    def _stored(self, table: Table, column: str) -> str:
        """The same for a column and the key that it joins to."""
        for join in self.query.knowledge.joins_from(table):
            if join.columns == (column,) and join.to_table != table.ref and join.cardinality != "one-to-one":
                return f"{join.to_table}.{join.to_columns[0]}"
        return f"{table.ref}.{column}"

    def _defined(self, node: exp.Expr) -> tuple[exp.Expr, Leaf] | Hashable:
        if total := total_of(node):
            return total.node, self._defined
        found = reached(node)
        return self._stored(found.route.table, found.column.name) if found else None

    def _written(self, columns: Mapping[int, Value] | None) -> Leaf:
        def leaf(node: exp.Expr) -> tuple[exp.Expr, Leaf] | Hashable:
            if not isinstance(node, exp.Column):
                return None
            value = self.query.value_of(node) if columns is None else columns.get(id(node), Value())
            if value.origin:
                return self._stored(value.origin.read.table, value.origin.column)
            if value.term and not value.is_computed:
                return value.term.node, self._written(value.term.columns)
            raise Unknown

        return leaf

    def _lacking(self, total: Total) -> Iterator[exp.Expr]:
        """Its conditions that no aggregate of the same measure keeps to."""
        prints = Fingerprints(lambda _: False)
        own = [e for e in self._aggregates if any(read.table.ref == total.table.ref for read in e.reads)]
        alike = [
            e for e in own if prints.of(e.node, self._written(None)) == prints.of(total.node, self._defined)
        ]
        for test in (*total.conditions, *_guards(total.node)):
            if not any(self._keeps_to(test, each) for each in alike or own):
                yield test

    def _keeps_to(self, test: exp.Expr, aggregate: Aggregate) -> bool:
        query, columns = self.query, columns_in(test)
        tables = {each.route.table.ref for each in columns}
        reads = [read for read in query.flow.reads if read.table.ref in tables]
        if tables - {read.table.ref for read in reads}:
            return any(
                self._is_tested(read, [c for e in columns for c in e.first_columns], aggregate, True)
                for read in aggregate.reads
            )
        for read in [read for read in reads if read in aggregate.reads] or reads:
            names = [each.column.name for each in columns if each.route.table.ref == read.table.ref]
            is_respelt = any(
                t.expression or t.spellings for t in query.traps_of(read) if {*t.columns} & {*names}
            )
            bad = (
                []
                if is_respelt or len(tables) > 1
                else sorted_by(query, read, unbound(test, query.knowledge.catalog.dialect))[1]
            )
            if bad and read in aggregate.reads:
                if not any(Sample(query, row).counts_in(aggregate) for row in bad):
                    return True
            elif self._is_tested(read, names, aggregate, False):
                return True
        return not columns

    def _is_tested(self, read: Read, names: Sequence[str], aggregate: Aggregate, by_query: bool) -> bool:
        fields = read.fields(names)
        tests = self.query.conditions_on(fields)
        if by_query:  # the parent's column may be read where it cannot be traced, or from a table made of it
            return any(not each.comparisons for each in tests)
        return bool(tests or fields & aggregate.value.fields)


def _guards(aggregate: exp.Expr) -> list[exp.Expr]:
    """The conditions inside an aggregate."""
    tests = [aggregate.expression.this] if isinstance(aggregate, exp.Filter) else []
    function = aggregate.find(exp.AggFunc)
    argument = function.this if function else None
    argument = argument.expressions[0] if isinstance(argument, exp.Distinct) else argument
    if isinstance(function, exp.CountIf):
        tests.append(argument)
    elif isinstance(argument, exp.Case | exp.If):
        tests.append(guarded(argument)[0])
    return [each for test in filter(None, tests) for each in conjuncts(test)]
