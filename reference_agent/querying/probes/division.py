"""A division that lost its fraction, where the types were not known beforehand."""

from collections.abc import Iterator

from sqlglot import exp

from reference_agent.findings import Finding
from reference_agent.querying.figures import difference
from reference_agent.querying.probes.parts import Probing, seen


def truncated(probing: Probing) -> Iterator[Finding]:
    """By a constant, as in `year / 10`, that is often meant."""
    divisions = [
        node
        for node in probing.query.names.tree.find_all(exp.Div)
        if node.args.get("typed")
        and node.expression.find(exp.Column, exp.AggFunc)
        and not _has_a_fraction(node)
    ]
    if not divisions or any(finding.repair and "/" in finding.message for finding in probing.findings):
        return
    layout = probing.layout
    repair = layout.applied(edit for node in divisions for edit in layout.around(node.this, "1.0 * ", ""))
    if effect := difference(probing.answered.result, probing.run(repair)):
        message = f"{probing.query.sql(divisions[0])} divides whole numbers, and the fraction is cut off."
        yield seen("truncated", divisions[0], message, "Multiply by 1.0 first.", effect, repair)


def _has_a_fraction(node: exp.Expr) -> bool:
    casts = (cast.to for cast in node.find_all(exp.Cast))
    literals = (each for each in node.find_all(exp.Literal) if each.is_number)
    return any(to.is_type(*exp.DataType.REAL_TYPES) for to in casts) or any(
        not each.is_int for each in literals
    )
