"""What metrics are cut by: a column within reach, perhaps by day, week, month, quarter or year."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from reference_agent.catalog import Kind
from reference_agent.catalog.lookup import name_parts
from reference_agent.errors import UsageError
from reference_agent.sql.metrics.expansion import Expander, Total, bound, reached
from reference_agent.sql.metrics.routes import Reached
from reference_agent.sql.metrics.values import ValueWriter

GRAINS = ("day", "week", "month", "quarter", "year")
_OWN_TIME = ("time", "metric_time", "")  # each metric's `time`


@dataclass(frozen=True)
class Dimension:
    parts: tuple[str, ...]
    grain: str
    trees: dict[Total, exp.Expr]

    def sql(self, total: Total, values: ValueWriter) -> str:
        tree = self.trees[total]
        return values.period(tree, self.grain) if self.grain else values.sql(tree)

    @property
    def names(self) -> list[str]:
        """For its output, the plainest first."""
        grain = [self.grain] if self.grain else []
        return ["_".join([*parts, *grain]) for parts in (self.parts[-1:], self.parts)]


def dimension(written: str, totals: Sequence[Total], expander: Expander) -> Dimension:
    name, grain = written.strip(), ""
    if not any(total.table.column_at([name]) for total in totals):
        if ":" in name:
            name, _, grain = (text.strip() for text in name.rpartition(":"))
        elif name.lower() in GRAINS and all(total.definition.time for total in totals):
            name, grain = "", name
        if (grain := grain.lower()) not in (*GRAINS, "") or not (name or grain):
            raise UsageError(
                f"`{written[:200]}` is no dimension. Give a column, perhaps with :{', :'.join(GRAINS)}."
            )
    parts = name_parts(name)
    trees = {total: _tree(name, total, expander) for total in totals}
    found = {total: each for total, tree in trees.items() if (each := reached(tree))}
    if name.lower() not in _OWN_TIME and len({each.identity for each in found.values()}) > 1:
        trees = _in_one_table(found, grain) or trees
    for each in found.values():
        if each.column.repeated or each.column.kind is Kind.RECORD:
            raise UsageError(f"{each} is an array or a record, so nothing can be grouped by it.")
    return Dimension(parts, grain, trees)


def _tree(name: str, total: Total, expander: Expander) -> exp.Expr:
    table, definition = total.table, total.definition
    if name.lower() not in _OWN_TIME or (table.column_at([name]) and not definition.time):
        return bound(total.routes.column([name] if table.column_at([name]) else name_parts(name) or [name]))
    if definition.time:
        return expander.time(definition, total.routes)
    dates = [column.name for column in table.columns if column.kind.has_day]
    advice = f" Give it one, or name a column, such as `{dates[0]}:month`." if dates else ""
    raise UsageError(f"`{definition.name}` has no `time`.{advice}")


def _in_one_table(found: dict[Total, Reached], grain: str) -> dict[Total, exp.Expr]:
    """Where several tables have the name, one that all metrics reach gives it the same meaning for all."""
    for each in found.values():
        table = each.route.table
        if all(total.routes.reaches(table.ref) for total in found):
            return {t: bound(Reached(t.routes.to(table, each.column.name), each.column)) for t in found}
    if not grain and len({each.column.kind for each in found.values()}) > 1:
        columns = " and ".join(dict.fromkeys(map(str, found.values())))
        raise UsageError(f"{columns} differ in type. Ask for their metrics one at a time.")
    return {}
