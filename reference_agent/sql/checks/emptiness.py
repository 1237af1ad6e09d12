"""Whether a test that no row passes leaves the query without its answer."""

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

from sqlglot import exp

from reference_agent.sql.checks.query import Query
from reference_agent.sql.trees import conjuncts


class Emptiness:
    def __init__(self, query: Query, failing: Collection[exp.Expr]) -> None:
        self._query, self._failing = query, {id(node) for node in failing}
        self._needed: dict[int, bool] = {}

    def follows_from(self, test: exp.Expr) -> bool:
        """An alternative that may hold, an outer join or a UNION keeps the answer alive."""
        select = self._filters.get(id(test))
        return select is not None and self._is_needed(select)

    @cached_property
    def _filters(self) -> dict[int, exp.Expr]:
        """The SELECT that has no rows if a test fails."""
        found: dict[int, exp.Expr] = {}
        for clause in self._query.nodes(exp.Where, exp.Having, exp.Join):
            test = clause.args.get("on") if isinstance(clause, exp.Join) else clause.this
            if isinstance(clause, exp.Join) and not _is_inner(clause):
                continue
            if test and isinstance(clause.parent, exp.Select):
                for part in conjuncts(test):
                    found |= dict.fromkeys([id(part), *self._causes(part)], clause.parent)
        return found

    def _causes(self, test: exp.Expr) -> list[int]:
        """The failing tests that make this one fail."""
        test = test.unnest()
        if not isinstance(test, exp.And | exp.Or):
            return [id(test)] if id(test) in self._failing else []
        parts = list(map(self._causes, test.flatten()))
        return [cause for part in parts for cause in part] if isinstance(test, exp.And) or all(parts) else []

    def _is_needed(self, rows: exp.Expr) -> bool:
        if id(rows) not in self._needed:
            self._needed[id(rows)] = False  # for a CTE that reads itself
            self._needed[id(rows)] = self._feeds_the_answer(rows)
        return self._needed[id(rows)]

    def _feeds_the_answer(self, rows: exp.Expr) -> bool:
        parent = rows.parent
        if rows is self._query.names.tree or parent is None:
            return True
        if isinstance(parent, exp.CTE):
            return any(map(self._is_needed, self._uses[id(parent)]))
        if isinstance(parent, exp.SetOperation):
            is_first = isinstance(parent, exp.Except) and rows is parent.this
            return (is_first or isinstance(parent, exp.Intersect)) and self._is_needed(parent)
        if isinstance(parent, exp.Join | exp.From) and parent.parent:
            sides = {join.side for join in parent.parent.args.get("joins") or ()}
            is_kept = isinstance(parent, exp.From) or _is_inner(parent)
            return is_kept and sides.isdisjoint(("RIGHT", "FULL")) and self._is_needed(parent.parent)
        if isinstance(parent, exp.Predicate | exp.Exists):
            is_a_value_still = isinstance(parent, exp.Is) or rows.find(exp.Count)
            return not is_a_value_still and self.follows_from(parent)
        # A subquery that gives a figure of the result, perhaps through arithmetic.
        return not isinstance(parent, exp.Coalesce | exp.Lateral) and self._is_needed(parent)

    @cached_property
    def _uses(self) -> dict[int, list[exp.Expr]]:
        """Of each CTE."""
        found = defaultdict(list)
        for select in self._query.nodes(exp.Select):
            for relation in self._query.names.relations_of(select):
                if relation.node and isinstance(relation.reads, exp.CTE):
                    found[id(relation.reads)].append(relation.node)
        return found


def _is_inner(node: exp.Expr | None) -> bool:
    return isinstance(node, exp.Join) and not node.side and node.kind != "ANTI"
