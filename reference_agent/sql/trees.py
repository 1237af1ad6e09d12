"""Ways through a parsed query that need none of its names resolved."""

from collections.abc import Callable, Iterator

from sqlglot import exp

_LISTS_OF_KEYS = (exp.Rollup, exp.Cube, exp.GroupingSets, exp.Tuple, exp.Paren)


def conjuncts(tree: exp.Expr) -> Iterator[exp.Expr]:
    """The tests that must all hold, in the order written. One with OR keeps its parentheses."""
    inner = tree.unnest()
    if isinstance(inner, exp.And):
        for test in inner.flatten(unnest=False):
            yield from conjuncts(test)
    else:
        yield tree if isinstance(inner, exp.Or) else inner


def row_tests(tree: exp.Expr) -> Iterator[tuple[exp.Select, exp.Expr]]:
    """Each test in a WHERE or an ON, with its SELECT. That of an aggregate's FILTER leaves no row out."""
    for clause in tree.find_all(exp.Where, exp.Join):
        condition = clause.args.get("on") if isinstance(clause, exp.Join) else clause.this
        if condition and (select := clause.parent_select) and not isinstance(clause.parent, exp.Filter):
            yield from ((select, test) for test in conjuncts(condition))


def keys_in(clause: exp.Expr) -> Iterator[exp.Expr]:
    """Of a GROUP BY or a DISTINCT ON, also those inside ROLLUP, CUBE, GROUPING SETS or brackets."""
    for item in clause.iter_expressions():
        yield from keys_in(item) if isinstance(item, _LISTS_OF_KEYS) else [item]


def union_chain(node: exp.SetOperation) -> list[exp.SetOperation]:
    """The operations of `a UNION b UNION c` in the order written. They may be too many to recur through."""
    chain = [node]
    while isinstance(left := chain[-1].this, exp.SetOperation) and not left.args.get("with_"):
        chain.append(left)
    return chain[::-1]


def clause_of(table: exp.Expr) -> exp.Expr | None:
    """The FROM or JOIN that has it, as a rule."""
    return table.parent.parent if isinstance(table.parent, exp.Final) else table.parent


def way_up(node: exp.Expr) -> Iterator[tuple[exp.Expr, exp.Expr]]:
    """The node with its parent, then that with its own, and so on."""
    while node.parent:
        yield node, node.parent
        node = node.parent


def with_columns_as(tree: exp.Expr, text_for: Callable[[exp.Column], str | None]) -> exp.Expr:
    """A copy with SQL text in place of each column for which some is given."""
    return tree.transform(lambda n: exp.var(sql) if isinstance(n, exp.Column) and (sql := text_for(n)) else n)
