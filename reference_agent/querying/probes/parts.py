"""What the probes share: the query that ran, and other questions over its own FROM and WHERE."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from sqlglot import exp

from reference_agent.engines.protocol import QueryError
from reference_agent.engines.statements import one_statement
from reference_agent.findings import Finding
from reference_agent.querying.results import Answered, QueryResult
from reference_agent.sql.checks.query import Query, found_at
from reference_agent.sql.layout import Layout, NoRepair
from reference_agent.sql.trees import way_up


@dataclass
class Probing:
    answered: Answered
    query: Query
    findings: list[Finding] = field(default_factory=list)  # so far
    _results: dict[str, QueryResult] = field(default_factory=dict)
    _sizes: dict[str, int] = field(default_factory=dict)

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.answered.sql, self.query.knowledge.catalog.dialect)

    @cached_property
    def is_empty(self) -> bool:
        """No row, or the one row of nulls and zeros that aggregates give for none."""
        rows = self.answered.result.rows or []
        is_total = bool(self.query.flow.aggregates) and len(rows) == 1
        return not rows or (is_total and all(cell is None or cell == 0 for cell in rows[0]))

    @property
    def emptiness(self) -> str:
        rows = self.answered.result.rows
        return f"This returns {'no row' if not rows else 'null' if rows[0][0] is None else '0'}."

    def run(self, sql: str) -> QueryResult:
        """A variant of the query, cut like it. Several findings may have one repair."""
        if sql not in self._results:
            self._results[sql] = self.answered.run(sql)
        found, first = self._results[sql], self.answered.result
        if found.rows is None:
            raise QueryError("It was refused.")
        most = len(first.rows or []) if first.truncated else len(found.rows)
        return replace(found, rows=found.rows[:most], truncated=found.truncated or len(found.rows) > most)

    def size(self, sql: str, result: QueryResult) -> int:
        """How many rows a query has in all. The engine is asked only if some were left out, and once."""
        if not result.truncated:
            return len(result.rows or ())
        if sql not in self._sizes:
            query = one_statement(sql, self.layout.dialect)
            [(self._sizes[sql],)] = self.answered.count(f"SELECT COUNT(*) FROM (\n{query}\n) AS _q")
        return self._sizes[sql]

    def text(self, node: exp.Expr) -> str:
        return node.sql(self.layout.dialect.name, comments=False)

    def has(self, *rules: str) -> bool:
        return any(finding.rule in rules for finding in self.findings)


def seen(
    rule: str, node: exp.Expr, message: str, remedy: str, effect: str, repair: str | None = None
) -> Finding:
    return replace(found_at(node, message, remedy), rule=rule, effect=effect, repair=repair)


def own_query(
    probing: Probing,
    node: exp.Expr,
    outputs: Sequence[str],
    *,
    where: Iterable[exp.Expr] | None = None,
    joins: Sequence[exp.Expr] | None = None,
    keeps_groups: bool = False,
    groups: Sequence[str] = (),
) -> str:
    """The SELECT that a node stands in, with other outputs, under the CTEs that it can see."""
    select = node if isinstance(node, exp.Select) else node.parent_select
    if not select or not select.args.get("from_"):
        raise NoRepair
    new = exp.Select(expressions=[exp.var(text) for text in outputs], from_=select.args["from_"].copy())
    new.set("joins", [join.copy() for join in (select.args.get("joins") or [] if joins is None else joins)])
    if where is None:
        where = [select.args["where"].this] if select.args.get("where") else []
    if tests := list(where):
        new.set("where", exp.Where(this=exp.and_(*tests)))
    keys = [*(group_keys(select) if keeps_groups else ()), *map(exp.var, groups)]
    new.set("group", exp.Group(expressions=[key.copy() for key in keys]) if keys else None)
    new.set("with_", visible_ctes(select))
    return probing.text(new)


def group_keys(select: exp.Select) -> list[exp.Expr]:
    if not (group := select.args.get("group")):
        return []
    if group.args.get("all"):
        return [item.unalias() for item in select.expressions if not item.find(exp.AggFunc)]
    return [spelt_out(select, key) for key in group.expressions]


def spelt_out(select: exp.Select, key: exp.Expr) -> exp.Expr:
    """The expression for which a key of GROUP BY or ORDER BY stands, if it is a position or an alias."""
    items = select.expressions
    if key.is_int and 0 < int(key.name) <= len(items):
        item: exp.Expr = items[int(key.name) - 1].unalias()
        return item
    name = key.name.lower() if isinstance(key, exp.Column) and not key.table else None
    return next((each.unalias() for each in items if each.alias.lower() == name), key)


def visible_ctes(select: exp.Select) -> exp.With | None:
    """Its own and those around it, as one clause with which it can run alone."""
    ctes, is_recursive = list(select.ctes), bool(select.ctes and select.args["with_"].args.get("recursive"))
    for inner, outer in way_up(select):
        is_a_cte = isinstance(outer, exp.With)
        clause = outer if is_a_cte else None if inner.arg_key == "with_" else outer.args.get("with_")
        if clause:
            is_recursive |= bool(clause.args.get("recursive"))
            ctes = [*clause.expressions[: inner.index if is_a_cte else None], *ctes]
    return exp.With(expressions=[cte.copy() for cte in ctes], recursive=is_recursive) if ctes else None
