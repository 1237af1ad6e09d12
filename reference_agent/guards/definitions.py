"""The guard on a definition that a model has found in a page."""

import re
from collections.abc import Sequence
from dataclasses import replace

from reference_agent.catalog import Origin
from reference_agent.catalog.claims import Claim, Metric
from reference_agent.catalog.definitions import Definition, definition_name
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.engines.protocol import Source
from reference_agent.evidence.claims.screening import Screen
from reference_agent.evidence.definitions.queries import compiled
from reference_agent.evidence.review import review
from reference_agent.guards.page_submission import SubmittedDefinition
from reference_agent.guards.problems import BadPiece
from reference_agent.okf import ids
from reference_agent.sql.checks import SAFETY
from reference_agent.sql.parsing import tables_in


def checked_name(text: str) -> str:
    name = definition_name(text)
    if not (re.fullmatch(r"[^\W\d]\w{0,59}", name) and ids.is_safe(name)):
        raise BadPiece("malformed", "its name must be a few plain words, such as net_revenue")
    return name


def as_definition(given: SubmittedDefinition, knowledge: Knowledge) -> Definition:
    name, named = checked_name(given.name), given.table.strip().strip("/").removesuffix(".md")
    table = knowledge.catalog.find(named)
    measure, condition, time, formula = map(
        str.strip, (given.measure, given.filter, given.time, given.formula)
    )
    ref = "" if formula else table.ref if table else named
    return Definition(name, ref, measure, condition, time, formula, Origin.PAGE)


def checked_claim(
    metric: Metric, beside: Sequence[Definition], knowledge: Knowledge, source: Source | None
) -> Claim:
    """A formula may name the definitions `beside` it, which the bundle does not have yet."""
    assert metric.defined_as
    known = {**{each.name: [each] for each in beside}, **knowledge.definitions}
    query = compiled(metric.defined_as, replace(knowledge, definitions=known))
    if query.problem:
        raise BadPiece("bad-sql", f"it is refused. {query.problem}")
    if found := review(query.sql, knowledge, source, SAFETY):
        raise BadPiece("bad-sql", f"its SQL is refused. {found[0].text}")
    own = metric.defined_as.table
    table, *others = sorted(tables_in(query.sql, knowledge.catalog), key=lambda ref: (ref != own, ref))
    claim = Claim(table, replace(metric, other_tables=tuple(others)), Origin.PAGE)
    if Screen(knowledge).withholds(claim):
        raise BadPiece("private", "it quotes a value that is withheld; leave it out")
    return claim
