"""The columns on which a query joins its tables, through CTEs, subqueries, renames and USING."""

from collections import defaultdict
from collections.abc import Iterator

from sqlglot import exp

from reference_agent.catalog.lineage import ColumnRef, Equalities
from reference_agent.sql.resolution import Relation, Resolution
from reference_agent.sql.shapes import Shape, descend
from reference_agent.sql.shown import unchanged_columns
from reference_agent.sql.trees import row_tests

_Side = tuple[Relation, Shape]


def equalities_in(names: Resolution) -> tuple[Equalities, ...]:
    """One entry for each two items of a FROM clause that a condition ties together."""
    groups = defaultdict(set)
    for sides in (*_in_conditions(names), *_in_using(names)):
        if all(len(shape.same) == 1 for _, shape in sides) and sides[0][0] is not sides[1][0]:
            ends = [(ColumnRef(*min(shape.same)), id(relation)) for relation, shape in sides]
            ends.sort(key=lambda end: (end[0].table, end[1]))  # in a self-join, each side keeps its place
            (one, here), (other, there) = ends
            groups[one.table, here, other.table, there].add((one, other))
    found = (min(sorted(pairs), sorted((b, a) for a, b in pairs)) for pairs in groups.values())
    return tuple(sorted({tuple(pairs) for pairs in found if any(a != b for a, b in pairs)}))


def _in_conditions(names: Resolution) -> Iterator[tuple[_Side, _Side]]:
    for _, test in row_tests(names.tree):
        if isinstance(test, exp.EQ | exp.NullSafeEQ):
            left, right = _side(names, test.left), _side(names, test.right)
            if left and right:
                yield left, right


def _side(names: Resolution, node: exp.Expr) -> _Side | None:
    """It may be cast, trimmed or put in another case."""
    columns = list(unchanged_columns(node))
    if len(columns) != 1 or node.find(exp.Query):
        return None
    shape = names.shape_of(columns[0])
    places = names.places_of(columns[0])
    return next(((each, shape) for each, path in places if descend(each.shape, path) == shape), None)


def _in_using(names: Resolution) -> Iterator[tuple[_Side, _Side]]:
    for join in names.tree.find_all(exp.Join):
        if not (join.args.get("using") and join.parent_select):
            continue
        relations = names.relations_of(join.parent_select)
        added = next((at for at, each in enumerate(relations) if each.join is join), 0)
        for key in map(names.key, join.args["using"]):
            sides = [
                (each, shape) for each in relations[: added + 1] if (shape := descend(each.shape, [key]))
            ]
            if len(sides) > 1 and sides[-1][0] is relations[added]:
                yield sides[0], sides[-1]
