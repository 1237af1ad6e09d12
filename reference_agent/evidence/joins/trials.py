"""Test one candidate in the form that serves it best, and judge whether its match could be chance."""

from dataclasses import dataclass

from reference_agent.catalog import Join, Kind
from reference_agent.evidence.joins.candidates import Candidate, Clue, join_on
from reference_agent.evidence.joins.columns import FEW_ROWS, LARGE_INTEGER
from reference_agent.evidence.joins.composites import scoped
from reference_agent.evidence.joins.conditions import SPELLINGS, respelled, validities, with_cast
from reference_agent.evidence.joins.meter import Meter
from reference_agent.evidence.joins.overlap import Overlap
from reference_agent.evidence.joins.parents import Parents

_WORTH_A_CONDITION = 0.005  # of the child's rows
_WORTH_RESPELLING = 0.5  # the match, where no name points at the parent
_KEEPS_THE_MATCH = 0.9
_KEEPS_AN_IDENTIFIER = 0.5  # the share of distinct values among the parent's rows
_HALF = 0.5
_MOST = 0.75
_NEARLY_ALL = 0.9
_LETTERS = 26
_CHANCE_OF_CODES = 1e-2
_CHANCE_OF_NUMBERS = 1e-5  # lower, since numbers are seldom spread evenly
_CHANCE_OF_STOPPING_SHORT = 1e-3
_MOST_DENSITY = 0.6
_FEWEST_SCATTERED_NUMBERS = 5
_FEWEST_FOR_A_ROLE = 8  # a `home_team` has many values; a `base_stat` of 1 to 5 fits any short table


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
        """That finds a parent: of the rows or of the values, whichever is higher."""
        return max(self.overlap.matched_rows / (self.overlap.rows or 1), self.overlap.share_of_values)

    @property
    def is_distinctive(self) -> bool:
        """Whether so many unrelated values would hardly all hit the parent's."""
        child, overlap = self.candidate.child, self.overlap
        if child.kind in (Kind.UUID, Kind.BYTES):
            return True
        if child.kind is Kind.DATE or not overlap.matched_values:
            return False
        if not overlap.is_numeric:
            density = min(1.0, overlap.parent_values * _LETTERS**-overlap.length)
            return overlap.length > 1 and bool(density**overlap.matched_values <= _CHANCE_OF_CODES)
        if child.name.marker and child.span and child.span[0] >= LARGE_INTEGER and not child.is_unique:
            return True
        density = overlap.parent_values_within / overlap.width
        is_scattered = density <= _MOST_DENSITY and overlap.matched_values >= _FEWEST_SCATTERED_NUMBERS
        return is_scattered and bool(density**overlap.matched_values <= _CHANCE_OF_NUMBERS)

    @property
    def holds(self) -> bool:
        child, parent = self.candidate.child, self.candidate.parent
        is_complete = self.join.cardinality == "one-to-one" and not child.figures.null_share
        if child.owner is parent.owner and is_complete:
            return False  # a hierarchy has a top, so this is another spelling of the row's own key
        has_parent = not self.join.multiplies_rows or self._is_key_with_duplicates
        return has_parent and self.matches_enough

    @property
    def matches_enough(self) -> bool:
        """Whether the data gives what the clue leaves in doubt."""
        candidate, overlap = self.candidate, self.overlap
        if not overlap.matched_values:
            return False
        child, clue, share, distinctive = candidate.child, candidate.clue, self.share, self.is_distinctive
        if clue is Clue.VALUES:
            is_pairing = self.join.cardinality == "one-to-one" and overlap.matched_values < FEW_ROWS
            if is_pairing and child.kind is not Kind.UUID and not child.owner.extends(candidate.parent.owner):
                return False  # a few rows that each meet one other
            return distinctive and overlap.share_of_values >= _NEARLY_ALL
        is_whole_name = candidate.words >= len(child.name.stem)
        is_named = clue >= Clue.PART_OF_NAME and (is_whole_name or child.name.marker)
        if overlap.values == 1 and not (is_named or child.name.marker == "id"):
            return False  # one flag, such as `S`, is in many a list of codes
        if clue is Clue.LIKENESS and candidate.words and not (is_whole_name or distinctive):
            return share >= _NEARLY_ALL and overlap.matched_values >= _FEWEST_FOR_A_ROLE and self._spreads
        if clue is Clue.NAME and (distinctive or (is_whole_name and not child.is_key)):
            return share >= _HALF
        if distinctive or (clue >= Clue.PART_OF_NAME and not child.is_key and not candidate.is_namesake_only):
            return share >= _MOST
        return share >= _NEARLY_ALL and (clue is not Clue.LIKENESS or self._spreads)

    @property
    def _spreads(self) -> bool:
        """References spread over their parent, whereas levels and flags meet only its first few rows."""
        overlap = self.overlap
        if not overlap.is_numeric:
            return True
        if overlap.matched_values == 1 and overlap.values > 1:
            return False
        reached = overlap.parent_values_reached / overlap.parent_values
        enough = _HALF if self.candidate.child.name.marker == "id" else _MOST
        return reached >= enough or bool(reached**overlap.matched_values >= _CHANCE_OF_STOPPING_SHORT)

    @property
    def _is_key_with_duplicates(self) -> bool:
        """Else the parent's column is a look-alike, a part of a key, or just another reference."""
        parent = self.candidate.parent
        if parent.name.marker and parent.name.noun in ("", parent.owner.noun):
            return parent.distinct_share >= _KEEPS_AN_IDENTIFIER
        is_part_of_key = parent.column.name in parent.owner.key and not parent.is_key
        is_named = self.is_distinctive or parent.is_named_after_its_table or parent.is_key
        return parent.is_unique and is_named and not is_part_of_key


def is_hopeless(candidate: Candidate, meter: Meter) -> bool:
    """A guess from values alone needs nearly all of them to match. Text may yet do so in another spelling."""
    if candidate.clue is not Clue.VALUES:
        return False
    child, join = candidate.child, respelled(candidate.join, meter.catalog)
    has_text = Kind.TEXT in (child.column.kind, candidate.parent.column.kind)
    return meter.meets_under(join, 1 if has_text else _HALF * (child.figures.distinct or 0))


def try_plainly(candidate: Candidate, meter: Meter, parents: Parents) -> Trial:
    """Where the parent's values repeat, more columns or a period may tell its rows apart."""

    def tried(join: Join) -> Trial:
        return Trial(candidate, *meter.compare(join))

    if candidate.parent.has_repeats and (pairs := scoped(candidate, parents)):
        composite = tried(respelled(join_on(pairs), meter.catalog))
        if composite.match >= _KEEPS_THE_MATCH and not composite.join.multiplies_rows:
            return composite
    plain = tried(respelled(candidate.join, meter.catalog))
    if plain.join.multiplies_rows and candidate.clue is Clue.NAME and plain.matches_enough:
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
    candidate = plain.candidate
    is_likely = candidate.words or plain.match >= _WORTH_RESPELLING
    if not is_likely or plain.join.bare != respelled(candidate.join, meter.catalog):
        return plain
    return Trial(candidate, *best_spelling(candidate.join, meter))


def best_spelling(bare: Join, meter: Meter) -> tuple[Join, Overlap]:
    """With the mildest change of spelling that lifts the match, if any does. Most cost one query."""
    best = plain, overlap = meter.compare(with_cast(bare, meter.catalog))
    spellings = [respelled(bare, meter.catalog, spelling) for spelling in SPELLINGS]
    has_text = spellings[0] != respelled(bare, meter.catalog)
    if plain.match is None or plain.match > 1 - _WORTH_A_CONDITION or not has_text:
        return best
    match, most = plain.match, meter.compare(spellings[-1])[0].match or 0
    if most < match + _WORTH_A_CONDITION:
        return best
    for join, figures in map(meter.compare, spellings):
        merges_parents = figures.parent_values < overlap.parent_values
        if join.match and join.match >= match + _WORTH_A_CONDITION and not merges_parents:
            best, match = (join, figures), join.match
        if match > most - _WORTH_A_CONDITION:
            break
    return best
