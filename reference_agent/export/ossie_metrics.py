"""A metric's query as one expression over datasets, which is all that Ossie has for a metric."""

from collections.abc import Mapping

import sqlglot
from sqlglot import exp

from reference_agent.catalog import Join, Table, TableRef
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.traps import TrapKind
from reference_agent.errors import UsageError
from reference_agent.sql.metrics.formulas import as_sql
from reference_agent.sql.metrics.routes import Route, Routes
from reference_agent.sql.trees import conjuncts

# Those that pass over a null, so that a filter can go inside them.
_SKIP_NULLS = (
    *(exp.Sum, exp.Avg, exp.Min, exp.Max, exp.Count, exp.CountIf, exp.Median, exp.ApproxDistinct),
    *(exp.Stddev, exp.StddevPop, exp.StddevSamp, exp.Variance, exp.VariancePop),
    *(exp.LogicalOr, exp.LogicalAnd, exp.PercentileCont, exp.PercentileDisc),
)


class CannotHold(Exception):
    """One expression would give another result. The message says why."""


def is_relationship(join: Join, knowledge: Knowledge) -> bool:
    """Whether it is an equality of plain columns that leads to one row."""
    tables = knowledge.catalog.by_ref
    is_plain = all(ref in tables and {*names} <= {*tables[ref].top_names} for ref, names in join.ends)
    return is_plain and not (join.on or join.multiplies_rows)


class Flattener:
    def __init__(self, knowledge: Knowledge, datasets: Mapping[TableRef, str]) -> None:
        self._knowledge, self._dialect, self._datasets = knowledge, knowledge.catalog.dialect, datasets

    def expression(self, sql: str) -> str:
        """The query's conditions go inside its aggregates. Raises `CannotHold`."""
        select = sqlglot.parse_one(sql, dialect=self._dialect.name)
        assert isinstance(select, exp.Select)
        if select.args.get("group"):
            raise CannotHold("its amounts are in several units")
        if not select.ctes:
            return as_sql(self._outputs(select)[0], self._dialect)
        parts = {
            name.casefold(): exp.paren(tree) if isinstance(tree, exp.Binary) else tree
            for cte in select.ctes
            for name, tree in zip(cte.this.named_selects, self._outputs(cte.this), strict=True)
        }
        whole = select.selects[0].unalias()
        whole = whole.transform(lambda n: parts[n.name.casefold()].copy() if isinstance(n, exp.Column) else n)
        return as_sql(whole, self._dialect)

    def _outputs(self, select: exp.Select) -> list[exp.Expr]:
        first = select.args["from_"].this
        table = self._table(first)
        if select.find(exp.Subquery) and any(
            trap.kind is TrapKind.SNAPSHOT for trap in self._knowledge.traps.get(table.ref, ())
        ):
            raise CannotHold("it takes the last date of each period")
        relations: dict[str, tuple[Table, exp.Expr | None]] = {first.alias_or_name: (table, None)}
        for join in select.args.get("joins") or ():
            relations[join.this.alias_or_name] = self._parent(join, table)
        where = select.args.get("where")
        condition = self._qualified(where.this, relations, table) if where else None
        return [
            self._qualified(output.unalias(), relations, table).transform(
                lambda node: self._filtered(node, condition, table) if _is_whole_aggregate(node) else node
            )
            for output in select.selects
        ]

    def _table(self, node: exp.Expr) -> Table:
        parts = [part.name for part in node.parts] if isinstance(node, exp.Table) else []
        if not (parts and (found := self._knowledge.catalog.in_sql(parts, str.casefold))):
            raise CannotHold("it takes repeated rows or amounts only once")
        return found[0]

    def _parent(self, join: exp.Join, start: Table) -> tuple[Table, exp.Expr | None]:
        """With the condition on the rows of it that count."""
        inner = join.this.this if isinstance(join.this, exp.Subquery) else None
        table = self._table(inner.args["from_"].this if inner else join.this)
        try:
            step = Routes(self._knowledge, Route(start)).to(table, "").steps[-1]
        except (UsageError, IndexError):
            raise CannotHold(f"it must say which join leads to `{table.ref}`") from None
        compared = {each.name for test in conjuncts(join.args["on"]) for each in test.find_all(exp.Column)}
        is_that_join = compared == {*step.join.columns, *step.join.to_columns}
        if not (is_that_join and is_relationship(step.join, self._knowledge)):
            raise CannotHold(f"its join to `{table.ref}` is no plain relationship, or not the nearest")
        where = inner.args.get("where") if inner else None
        return table, self._qualified(where.this, {table.name: (table, None)}, table) if where else None

    def _qualified(
        self, tree: exp.Expr, relations: Mapping[str, tuple[Table, exp.Expr | None]], own: Table
    ) -> exp.Expr:
        """With its dataset in front of each column, and NULL for the columns of a parent that is left out."""
        whole = exp.Paren(this=tree.copy())
        for node in list(whole.find_all(exp.Column)):
            names, inner = [part.name for part in node.parts], node.find_ancestor(exp.Select)
            is_named = len(names) > 1 and names[0] in relations
            if inner and not (
                is_named and all(t.alias_or_name != names[0] for t in inner.find_all(exp.Table))
            ):
                continue
            table, condition = relations[names[0]] if is_named else (own, None)
            path = [self._datasets[table.ref], *names[is_named:]]
            column = exp.var(".".join(map(self._dialect.quote, path)))
            node.replace(exp.case().when(condition.copy(), column) if condition else column)
        return whole.this.pop()  # type: ignore[no-any-return]

    def _filtered(self, node: exp.Expr, condition: exp.Expr | None, table: Table) -> exp.Expr:
        node, tests = node.copy(), [condition.copy()] if condition else []
        if isinstance(node, exp.Filter):
            node, tests = node.this, [*tests, node.expression.this]
        function = node.find(exp.AggFunc)
        own = f"{self._dialect.quote(self._datasets[table.ref])}."
        if not any(each.name.startswith(own) for tree in (node, *tests) for each in tree.find_all(exp.Var)):
            always = exp.var(own + self._dialect.quote(self._never_null(table)))  # it tells whose rows count
            if isinstance(node.this, exp.Star) and not tests:
                return exp.Count(this=always)
            tests.append(always.is_(exp.null()).not_())
        if not tests:
            return node
        holder = node.find(exp.Ordered) if isinstance(node, exp.WithinGroup) else function
        assert holder
        values = holder.this.expressions if isinstance(holder.this, exp.Distinct) else [holder.this]
        if not isinstance(function, _SKIP_NULLS) or len(values) != 1:
            raise CannotHold("its filter cannot go inside its aggregate")
        value = exp.Literal.number(1) if isinstance(values[0], exp.Star) else values[0].copy()
        values[0].replace(exp.case().when(exp.and_(*tests), value))
        return node

    def _never_null(self, table: Table) -> str:
        profile = self._knowledge.profile(table)
        for name in (*table.primary_key, *profile.key, *table.by_name):
            column = table.by_name[name]
            is_filled = column.required or self._knowledge.figures(table, name).null_share == 0
            if is_filled and name in table.top_names:
                return name
        raise CannotHold(f"it counts rows of `{table.ref}`, which has no column that is never null")


def _is_whole_aggregate(node: exp.Expr) -> bool:
    return isinstance(node, exp.AggFunc | exp.Filter | exp.WithinGroup | exp.IgnoreNulls)
