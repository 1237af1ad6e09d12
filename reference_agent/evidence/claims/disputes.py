"""What only a person can settle: documentation that the data refutes, and origins that disagree."""

import re
from collections.abc import Iterable, Iterator
from itertools import combinations

from reference_agent.catalog import TableRef
from reference_agent.catalog.claims import CheckedClaim, Description, Outcome, Values
from reference_agent.evidence.claims import wording
from reference_agent.evidence.claims.value_lists import comparable
from reference_agent.okf import markup


def disputes(claims: Iterable[CheckedClaim]) -> Iterator[tuple[str, tuple[CheckedClaim, ...]]]:
    """Each as inline markdown, with its claims: one if the other side is the data, else the stronger first.

    History and the model only guess, so they give way without a dispute.
    """
    on_one_thing: dict[tuple[TableRef, type, str], list[CheckedClaim]] = {}
    for checked in claims:
        claim, statement = checked.claim, checked.claim.statement
        if not claim.origin.is_documentation:
            continue
        if checked.verdict.outcome is Outcome.REFUTED:
            yield wording.disagreement(checked), (checked,)
        elif isinstance(statement, Description) or (isinstance(statement, Values) and not statement.where):
            on_one_thing.setdefault((claim.table, type(statement), statement.column), []).append(checked)
    for (table, _, column), said in on_one_thing.items():
        for sides in combinations(sorted(said, key=lambda checked: checked.claim.origin.rank), 2):
            if sides[0].claim.origin != sides[1].claim.origin and _differ(*sides):
                name = markup.code(f"{table}.{column}" if column else table)
                yield f"{name}: {_says(sides[0])}, but {_says(sides[1])}.", sides


def says_the_same(one: str, other: str) -> bool:
    """Whether the words of one text run through the other."""
    shorter, longer = sorted(
        (" ".join(re.findall(r"\w+", text.casefold())) for text in (one, other)), key=len
    )
    return f" {shorter} " in f" {longer} "


def _differ(one: CheckedClaim, other: CheckedClaim) -> bool:
    match one.claim.statement, other.claim.statement:
        case Description(text), Description(other_text):
            return not says_the_same(text, other_text)
        case Values(_, values), Values(_, other_values):
            return set(map(comparable, values)) != set(map(comparable, other_values))
    return False


def _says(checked: CheckedClaim) -> str:
    statement, speaker = checked.claim.statement, checked.claim.origin.speaker
    if isinstance(statement, Description):
        return f"{speaker} says “{markup.literal(markup.shortened(statement.text, 300))}”"
    return f"{speaker} says that {wording.stated(statement)}"
