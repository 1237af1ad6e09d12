"""A division that lost its fraction, where the types were not known beforehand."""

from collections.abc import Iterator

from sqlglot import exp

from reference_agent.findings import Finding
from reference_agent.querying.figures import difference
from reference_agent.querying.probes.parts import Probing, seen
from reference_agent.sql.checks.arithmetic import as_fraction, multiply_first, wants_a_fraction
from reference_agent.sql.checks.decimals import Places


def truncated(probing: Probing) -> Iterator[Finding]:
    query = probing.query
    if not query.knowledge.catalog.dialect.truncates_division or probing.has("integer-division"):
        return
    divisions = [
        node for node in query.nodes(exp.Div) if wants_a_fraction(node) and not _has_a_fraction(node)
    ]
    if query.knowledge.catalog.dialect.rounds_quotients:  # `rounded_quotient` judges those of decimals
        places = Places(query)
        divisions = [node for node in divisions if not places.of(node)]
    if not divisions:
        return
    repair = probing.layout.applied(edit for node in divisions for edit in as_fraction(node, probing.layout))
    if effect := difference(probing.answered.result, probing.run(repair)):
        message = f"{query.sql(divisions[0])} divided whole numbers, so the engine dropped the fraction."
        yield seen("integer-division", divisions[0], message, multiply_first(query), effect, repair)


def _has_a_fraction(node: exp.Expr) -> bool:
    casts = (cast.to.is_type(*exp.DataType.REAL_TYPES) for cast in node.find_all(exp.Cast))
    return any(casts) or any(each.is_number and not each.is_int for each in node.find_all(exp.Literal))
