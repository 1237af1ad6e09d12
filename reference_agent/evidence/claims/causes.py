"""Which findings have one cause: a parent that lacks rows, or a column or table that passes its fault on."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace

from reference_agent.catalog import Join, TableRef
from reference_agent.catalog.claims import (
    CheckedClaim,
    Claim,
    JoinsTo,
    Key,
    Outcome,
    RowRule,
    Values,
    Withheld,
)
from reference_agent.catalog.graphs import reachable
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.lineage import ColumnRef, Lineage
from reference_agent.findings import Finding
from reference_agent.okf.markup import code, codes

_FEWEST_CHILDREN = 3  # two may each have orphans of their own


def causes_of(claims: Iterable[CheckedClaim], knowledge: Knowledge) -> dict[Claim, str]:
    """A sentence for each refuted claim that shares its cause with another."""
    refuted = [
        c.claim for c in claims if c.verdict.outcome is Outcome.REFUTED and c.claim.origin.is_documentation
    ]
    if len(refuted) < 2:
        return {}
    causes: dict[Claim, str] = {}
    by_parent: dict[str, dict[Claim, Hashable]] = defaultdict(dict)
    for claim in refuted:
        if isinstance(said := claim.statement, JoinsTo):
            parent = codes(f"{said.to_table}.{name}" for name in said.to_columns)
            by_parent[parent][claim] = _roots(claim, said.columns, knowledge)
    for parent, children in by_parent.items():
        if len({*children.values()}) >= _FEWEST_CHILDREN:
            causes |= dict.fromkeys(children, f"Many columns have values that {parent} lacks.")
    alike: dict[str, list[Claim]] = defaultdict(list)
    for claim in (claim for claim in refuted if claim not in causes):
        if roots := _roots(claim, _columns(claim, knowledge), knowledge):
            rule = _RULES[type(claim.statement)]
            alike[f"The values of {codes(map(str, roots))} break {rule}."].append(claim)
    return causes | {claim: cause for cause, same in alike.items() if same[1:] for claim in same}


def with_shared_causes(found: Mapping[TableRef, Sequence[Finding]], lineage: Lineage) -> list[Finding]:
    """The cause of each is the furthest table upstream that has a finding too. That one's come first."""
    roots = {ref: [each for each in reachable([ref], lineage.inputs) if each in found][-1] for ref in found}
    for ref in roots:  # the furthest may itself be made from a nearer one
        roots[ref] = reachable([ref], lambda each: [roots[each]])[-1]
    shared = {root for ref, root in roots.items() if root != ref}
    findings: list[Finding] = []
    for ref in sorted(found, key=lambda ref: (roots[ref], roots[ref] != ref, ref)):
        root = roots[ref]
        cause = f"A change in {code(root)} has reached the tables made from it." if root in shared else ""
        made = f" It is made from {code(root)}, which has changed too." if root != ref else ""
        findings += (replace(each, message=each.message + made, cause=cause) for each in found[ref])
    return findings


def cause_of_weakening(join: Join) -> str:
    return (
        f"{code(join.to_table)} now repeats values of {codes(join.to_columns)}."
        if join.had_unique_parent
        else ""
    )


_RULES: dict[type, str] = {
    Key: "a key",
    JoinsTo: "a reference to a parent",
    Values: "a list of values",
    RowRule: "a rule",
    Withheld: "a rule whose values are withheld",
}


def _columns(claim: Claim, knowledge: Knowledge) -> tuple[str, ...]:
    match said := claim.statement:
        case Key() | JoinsTo() | Withheld():
            return said.columns
        case Values():
            return (said.column,)
        case RowRule() if table := knowledge.catalog.by_ref.get(claim.table):
            words = set(re.findall(r"\w+", said.condition.casefold()))
            return tuple(name for name in table.by_name if name.casefold() in words)
    return ()


def _roots(claim: Claim, columns: Iterable[str], knowledge: Knowledge) -> tuple[ColumnRef, ...]:
    """Where the values were before they were passed on unchanged."""

    def source(column: ColumnRef) -> list[ColumnRef]:
        links = knowledge.lineage.sources(column)
        return [links[0].to] if len(links) == 1 and links[0].is_same else []

    return tuple(sorted(reachable([ColumnRef(claim.table, name)], source)[-1] for name in columns))
