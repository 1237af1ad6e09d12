"""One SELECT for the totals that are taken over the same rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.traps import Trap
from reference_agent.sql.metrics.dimensions import Dimension
from reference_agent.sql.metrics.expansion import Total, bound, columns_in, reached
from reference_agent.sql.metrics.formulas import as_sql, unrounded
from reference_agent.sql.metrics.routes import Reached
from reference_agent.sql.metrics.rows import Rows, indented, subquery
from reference_agent.sql.metrics.treatment import Treatment, parent_key


def select(outputs: Sequence[tuple[str, str]], clauses: str, groups: int = 0, first: str = "SELECT") -> str:
    """Each output is its SQL and its quoted name."""
    items = [sql if sql == name or sql.endswith(f".{name}") else f"{sql} AS {name}" for sql, name in outputs]
    listed = f" {items[0]}" if len(items) == 1 else indented("\n" + ",\n".join(items))
    return f"{first}{listed}\n{clauses}" + (f"\nGROUP BY {places(groups)}" if groups else "")


def places(number: int) -> str:
    return ", ".join(map(str, range(1, number + 1)))


@dataclass
class Part:
    knowledge: Knowledge
    note: Callable[[str], None]
    dimensions: Sequence[tuple[Dimension, str]]  # with their quoted names
    conditions: Sequence[exp.Expr]
    treatment: Treatment
    totals: list[Total] = field(default_factory=list)

    def sql(self, outputs: Callable[[dict[Total, str]], Sequence[tuple[str, str]]]) -> str:
        """`outputs` makes those after the dimensions from the totals' SQL."""
        first, treatment, dialect = self.totals[0], self.treatment, self.knowledge.catalog.dialect
        trees = [*(each.trees[first] for each, _ in self.dimensions), *(t.node for t in self.totals)]
        rows = Rows(self.knowledge, first.routes.start, [*trees, *self.conditions], self.note)
        cuts = [(each.sql(first, rows.values), name) for each, name in self.dimensions]
        conditions = [rows.values.sql(each) for each in self.conditions]
        conditions += self._last_date(treatment.snapshot, rows) if treatment.snapshot else []
        clauses = rows.clauses(treatment.waived, conditions)
        if not treatment.repeated:
            totals = {t: as_sql(unrounded(rows.values.tree(t.node), dialect), dialect) for t in self.totals}
            return select([*cuts, *outputs(totals)], clauses, len(cuts))
        key = parent_key(treatment.repeated, first)
        name, parent = first.definition.name, ", ".join(key)
        self.note(f"`{name}` takes its amount once for each `{parent}` (repeated-amount).")
        if any(not {*c.first_columns} <= {*key} for c in columns_in(*trees[: len(cuts)])):
            self.note("Where its rows fall into several groups, each group has the whole amount.")
        kept = [(rows.column(self._own(name)), f"parent_{n}") for n, name in enumerate(key, 1)]
        node = first.node.copy()
        arguments = [_argument_around(c, node) for c in node.find_all(exp.Column) if reached(c)]
        for number, argument in enumerate({id(each): each for each in arguments}.values(), 1):
            kept.append((rows.values.sql(argument), f"value_{number}"))
            argument.replace(exp.var(f"value_{number}"))
        once = subquery(select([*cuts, *kept], clauses, first="SELECT DISTINCT"))
        totals = dict.fromkeys(self.totals, as_sql(unrounded(node, dialect), dialect))
        return select([*((n, n) for _, n in cuts), *outputs(totals)], f"FROM {once} AS once_each", len(cuts))

    def _own(self, name: str) -> Reached:
        return self.totals[0].routes.column([name])

    def _last_date(self, trap: Trap, rows: Rows) -> list[str]:
        """The last in each period, of the dates that the conditions allow."""
        first = self.totals[0]
        stocks = trap.amounts_in(first.table)
        dates = [name for name in trap.columns if name not in (*stocks, *trap.key)]
        if not dates:
            return []

        def is_of_the_date(tree: exp.Expr) -> bool:
            columns = columns_in(tree)
            return bool(columns) and all(each.first_columns == (dates[0],) for each in columns)

        periods = [each for each, _ in self.dimensions if is_of_the_date(each.trees[first])]
        if any(not each.grain and not columns_in(each.trees[first])[0].route.steps for each in periods):
            return []
        conditions, date = list(filter(is_of_the_date, self.conditions)), bound(self._own(dates[0]))
        trees = [*conditions, *(each.trees[first] for each in periods)]
        inner = Rows(self.knowledge, first.routes.start, trees, self.note)
        last = inner.values.sql(exp.Max(this=date.copy()))
        sql = (
            f"SELECT {last}\n{inner.clauses(self.treatment.waived, list(map(inner.values.sql, conditions)))}"
        )
        if periods:
            sql += f"\nGROUP BY {', '.join(each.sql(first, inner.values) for each in periods)}"
        each = " in each period" if periods else ""
        self.note(f"`{first.table.ref}` is read on its last `{dates[0]}`{each} (snapshot).")
        own = as_sql(rows.values.tree(exp.Max(this=date)).this, self.knowledge.catalog.dialect)
        return [f"{own} {'IN' if periods else '='} {subquery(sql)}"]


def _argument_around(column: exp.Expr, aggregate: exp.Expr) -> exp.Expr:
    holders = (exp.AggFunc, exp.Distinct, exp.Where, exp.Ordered)
    while column.parent and column.parent is not aggregate and not isinstance(column.parent, holders):
        column = column.parent
    return column
