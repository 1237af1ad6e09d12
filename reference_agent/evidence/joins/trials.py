"""Test one candidate, in the form that serves it best."""

from dataclasses import dataclass

from reference_agent.catalog import Join, Kind
from reference_agent.evidence.joins.candidates import Candidate, Clue, join_on
from reference_agent.evidence.joins.composites import scoped
from reference_agent.evidence.joins.conditions import SPELLINGS, respelled, validities
from reference_agent.evidence.joins.meter import Meter
from reference_agent.evidence.joins.overlap import Overlap
from reference_agent.evidence.joins.parents import Parents
from reference_agent.evidence.joins.verdicts import holds, is_distinctive, share_found

_WORTH_A_CONDITION = 0.005  # of the child's rows
_WORTH_RESPELLING = 0.5  # the match, where no name points at the parent
_KEEPS_THE_MATCH = 0.9
_KEEPS_AN_IDENTIFIER = 0.5  # the share of distinct values among the parent's rows


@dataclass(frozen=True)
class Trial:
    candidate: Candidate
    join: Join  # measured, and perhaps with more columns or a condition
    overlap: Overlap

    @property
    def match(self) -> float:
        return self.join.match or 0

    @property
    def share(self) -> float:
        return share_found(self.overlap)

    @property
    def is_distinctive(self) -> bool:
        return is_distinctive(self.overlap, self.candidate.child)

    @property
    def holds(self) -> bool:
        child, parent = self.candidate.child, self.candidate.parent
        is_complete = self.join.cardinality == "one-to-one" and not child.figures.null_share
        if child.owner is parent.owner and is_complete:
            return False  # a hierarchy has a top, so this is another spelling of the row's own key
        has_parent = not self.join.multiplies_rows or self._is_key_with_duplicates
        return has_parent and holds(self.candidate, self.overlap)

    @property
    def _is_key_with_duplicates(self) -> bool:
        """Else the parent's column is a look-alike, a part of a key, or just another reference."""
        parent = self.candidate.parent
        if parent.name.marker and parent.name.noun in ("", parent.owner.noun):
            return parent.distinct_share >= _KEEPS_AN_IDENTIFIER
        is_part_of_key = parent.column.name in parent.owner.key and not parent.is_key
        is_named = self.is_distinctive or parent.is_named_after_its_table or parent.is_key
        return parent.is_unique and is_named and not is_part_of_key


def try_plainly(candidate: Candidate, meter: Meter, parents: Parents) -> Trial:
    """Where the parent's values repeat, more columns or a period may tell its rows apart."""

    def tried(join: Join) -> Trial:
        return Trial(candidate, *meter.compare(join))

    if candidate.parent.has_repeats and (pairs := scoped(candidate, parents)):
        composite = tried(respelled(join_on(pairs), meter.catalog))
        if composite.match >= _KEEPS_THE_MATCH and not composite.join.multiplies_rows:
            return composite
    plain = tried(respelled(candidate.join, meter.catalog))
    if plain.join.multiplies_rows and candidate.clue is Clue.NAME and holds(candidate, plain.overlap):
        best = None
        for join in validities(plain.join, candidate.child.owner, candidate.parent.owner, meter.catalog):
            if best and not _is_same_period(best.join, join):
                break
            dated = tried(join)
            keeps_match = dated.match >= _KEEPS_THE_MATCH * plain.match
            if keeps_match and not dated.join.multiplies_rows and (not best or dated.match > best.match):
                best = dated
        return best or plain
    return plain


def _is_same_period(one: Join, other: Join) -> bool:
    """Whether they differ only in counting the last day."""
    return one.on.replace("<=", "<") == other.on.replace("<=", "<")


def try_spellings(plain: Trial, meter: Meter) -> Trial:
    """With the mildest change of spelling that lifts the match, if any does. Most cost one query."""
    candidate, join = plain.candidate, plain.join
    has_text = Kind.TEXT in (candidate.child.kind, candidate.parent.kind)
    is_likely = candidate.words or plain.match >= _WORTH_RESPELLING
    is_plain = join.bare == respelled(candidate.join, meter.catalog)
    if join.match is None or join.match > 1 - _WORTH_A_CONDITION or not (has_text and is_likely and is_plain):
        return plain
    trials = (
        Trial(candidate, *meter.compare(respelled(candidate.join, meter.catalog, spelling)))
        for spelling in (SPELLINGS[-1], *SPELLINGS)
    )
    most = next(trials).match
    if most < plain.match + _WORTH_A_CONDITION:
        return plain
    best = plain
    for trial in trials:
        merges_parents = trial.overlap.parent_values < plain.overlap.parent_values
        if trial.match >= best.match + _WORTH_A_CONDITION and not merges_parents:
            best = trial
        if best.match > most - _WORTH_A_CONDITION:
            break
    return best
