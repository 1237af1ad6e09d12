"""Parsed expressions as SQL that people would write."""

from collections.abc import Mapping

from sqlglot import exp

from reference_agent.catalog import Dialect
from reference_agent.sql.metrics.expansion import Total, reached, total_of

_NEGATED = {exp.Is: "IS NOT", exp.In: "NOT IN", exp.Like: "NOT LIKE", exp.Between: "NOT BETWEEN"}


def as_sql(tree: exp.Expr, dialect: Dialect) -> str:
    """With `x IS NOT NULL`, where sqlglot has `NOT x IS NULL`."""

    def negated(node: exp.Expr) -> exp.Expr:
        test = node.this if isinstance(node, exp.Not) else None
        if not isinstance(test, exp.Is | exp.In | exp.Like | exp.Between) or test.args.get("negate"):
            return node
        words, left, whole = _NEGATED[type(test)], as_sql(test.this, dialect), as_sql(test, dialect)
        start = f"{left} {words.replace('NOT', '').strip()} "
        return exp.var(f"{left} {words} {whole.removeprefix(start)}") if whole.startswith(start) else node

    return tree.transform(negated).sql(dialect.name, comments=False, copy=False)


def unrounded(tree: exp.Expr, dialect: Dialect) -> exp.Expr:
    """The same tree, in which no average of decimals is cut to their places."""
    for average in list(tree.find_all(exp.Avg)) if dialect.rounds_averages else ():
        value = average.this.expressions[0] if isinstance(average.this, exp.Distinct) else average.this
        factor = exp.Paren(this=value.copy()) if isinstance(value, exp.Binary) else value.copy()
        value.replace(exp.Mul(this=exp.var(dialect.real_one), expression=factor))
    return tree


def unbound(tree: exp.Expr, dialect: Dialect) -> exp.Expr:
    """With bare columns."""

    def bare(node: exp.Expr) -> exp.Expr:
        found = reached(node)
        return exp.to_column(dialect.dotted(found.column.path), dialect=dialect.name) if found else node

    return tree.transform(bare)


def formula_sql(tree: exp.Expr, totals: Mapping[Total, str], dialect: Dialect) -> str:
    """No division truncates, and one by zero gives NULL."""

    def written(node: exp.Expr) -> exp.Expr:
        if total := total_of(node):
            return exp.var(totals[total])
        if not isinstance(node, exp.Div):
            return node
        left, right = (formula_sql(side, totals, dialect) for side in (node.left, node.right.unnest()))
        is_guarded = isinstance(node.right.unnest(), exp.Nullif | exp.Literal)
        return exp.var(f"{dialect.as_dividend(left)} / {right if is_guarded else f'NULLIF({right}, 0)'}")

    return as_sql(tree.transform(written), dialect)
