"""The candidate parents of one column compete on evidence."""

from collections.abc import Callable, Sequence
from itertools import groupby

from reference_agent.catalog import Join
from reference_agent.evidence.joins.by_name import parents_by_name
from reference_agent.evidence.joins.candidates import Candidate, Clue
from reference_agent.evidence.joins.meter import Meter, was_skipped
from reference_agent.evidence.joins.parents import Parents
from reference_agent.evidence.joins.trials import Trial, is_hopeless, try_plainly, try_spellings

_MOST_OF_A_STRENGTH = 6
_CONVINCING = 0.8  # a match above which weaker clues are not tested
_AS_GOOD = 0.02  # matches that differ by less
_FAR_BETTER = 0.2
_NARROWER = 2


def run_trials(candidates: Sequence[Candidate], meter: Meter, parents: Parents) -> list[Trial]:
    """Strongest clues first, and no further than needed."""
    trials: list[Trial] = []
    for _, group in groupby(sorted(candidates, key=_order), key=lambda candidate: candidate.strength):
        rivals = list(group)[:_MOST_OF_A_STRENGTH]
        if any(_settles(trial, rivals[0].clue) for trial in trials):
            break
        tried: list[Trial] = []
        for candidate in rivals:
            if any(t.holds and outdoes_namesake(t.candidate, t.join, candidate) for t in tried):
                continue
            is_taken = candidate.parent.owner in (t.candidate.parent.owner for t in tried if _is_flawless(t))
            if not (is_taken or is_hopeless(candidate, meter)):
                tried.append(try_plainly(candidate, meter, parents))
        if not any(map(_is_flawless, tried)):
            tried = [try_spellings(trial, meter) for trial in tried]
        trials += tried
    return trials


def outdoes_namesake(held: Candidate, join: Join, rival: Candidate) -> bool:
    """Whether a parent in the child's own schema fits so well that its namesake elsewhere could not win."""
    ours, theirs = held.parent.owner.table, rival.parent.owner.table
    is_namesake = (ours.name, held.parent.column.name) == (theirs.name, rival.parent.column.name)
    is_nearer = ours.prefix == held.child.owner.table.prefix != theirs.prefix
    return is_namesake and is_nearer and (join.match or 0) > 1 - _FAR_BETTER and not join.multiplies_rows


def _order(candidate: Candidate) -> tuple[object, ...]:
    child, parent = candidate.child, candidate.parent
    if candidate.clue is Clue.VALUES:
        return (1,)  # they come in order
    return (
        0,
        [-part for part in candidate.strength],
        not candidate.has_same_name,
        child.kind is not parent.kind,
        not parent.is_key,
        child.owner.table.prefix != parent.owner.table.prefix,
        -len(child.owner.name_words & parent.owner.name_words),
        parent.owner.ref,
    )


def _is_flawless(trial: Trial) -> bool:
    return trial.holds and trial.match == 1 and not trial.join.multiplies_rows


def _settles(trial: Trial, weaker: Clue) -> bool:
    """Whether no candidate with this weaker clue could win."""
    if not trial.holds or trial.share < _CONVINCING:
        return was_skipped(trial.join)
    may_be_lookalike = trial.join.multiplies_rows and trial.is_distinctive
    may_be_side_table = trial.candidate.is_namesake_only and weaker is Clue.LIKENESS
    return not (may_be_lookalike or may_be_side_table)


def winners(trials: Sequence[Trial], parents: Parents) -> list[Trial]:
    """None if no candidate holds, and several if nothing tells them apart."""
    # A `store_id` means the parent's `store_id`, though its `store_sk` counts through the same numbers.
    namesakes = {t.join.to_table for t in trials if t.candidate.has_same_name and t.share >= _CONVINCING}
    standing = [
        trial
        for trial in trials
        if trial.holds
        and (trial.candidate.has_same_name or trial.is_distinctive or trial.join.to_table not in namesakes)
    ]
    for rule in RULES:
        if len(standing) > 1:
            beaten = [t for t in standing if any(rule(r, t, parents) for r in standing if r is not t)]
            standing = [trial for trial in standing if trial not in beaten] or standing
    # Equal columns of one table lead to the same rows.
    return list({trial.join.to_table: trial for trial in reversed(standing)}.values())[::-1]


# Each rule says whether the first trial beats the second. An earlier rule counts for more.


def unique_beats_lookalike(one: Trial, other: Trial, parents: Parents) -> bool:
    is_as_good = one.is_distinctive and one.match >= other.match - _AS_GOOD
    return is_as_good and unique_parent_wins(one, other, parents)


def far_better_match_beats_name(one: Trial, other: Trial, _: Parents) -> bool:
    return one.is_distinctive and one.share >= other.share + _FAR_BETTER


def stronger_name_wins(one: Trial, other: Trial, _: Parents) -> bool:
    return one.candidate.strength > other.candidate.strength


def better_match_wins(one: Trial, other: Trial, _: Parents) -> bool:
    is_further = _is_near(other) and not _is_near(one)
    return one.share >= other.share + (_FAR_BETTER if is_further else _AS_GOOD)


def unique_parent_wins(one: Trial, other: Trial, parents: Parents) -> bool:
    is_unique = other.join.multiplies_rows and not one.join.multiplies_rows
    return is_unique and not _refers_onward(one, other, parents)


def subtype_beats_its_entity(one: Trial, other: Trial, parents: Parents) -> bool:
    """If every party on a payslip is an employee, though few parties are, it means the employee."""
    narrowing = one.overlap.parent_values / other.overlap.parent_values
    is_no_chance = narrowing <= 1 / _NARROWER and narrowing**one.overlap.matched_values < 0.001
    is_subtype = one.candidate.clue is Clue.NAME and parents.is_reference(one.candidate.parent)
    return is_subtype and is_no_chance and one.match >= other.match


def entity_beats_side_table(one: Trial, other: Trial, parents: Parents) -> bool:
    is_side_table = _refers_onward(other, one, parents) and not _refers_onward(one, other, parents)
    return is_side_table and one.share > other.share - _AS_GOOD


def nearer_table_wins(one: Trial, other: Trial, _: Parents) -> bool:
    def nearness(trial: Trial) -> tuple[bool, int, bool]:
        words = trial.candidate.parent.owner.name_words
        is_guess = trial.candidate.clue <= Clue.ROLE
        shared = 0 if is_guess else len(words & trial.candidate.child.owner.name_words)
        return _is_near(trial), shared, "dim" in words

    return nearness(one) > nearness(other)


def better_covered_parent_wins(one: Trial, other: Trial, _: Parents) -> bool:
    return one.overlap.coverage >= _NARROWER * other.overlap.coverage


def key_beats_second_identifier(one: Trial, other: Trial, _: Parents) -> bool:
    def standing(trial: Trial) -> tuple[bool, bool, bool]:
        parent = trial.candidate.parent
        return trial.candidate.has_same_name, parent.is_named_after_its_table, parent.is_key

    return standing(one) > standing(other)


def original_beats_copy(one: Trial, other: Trial, _: Parents) -> bool:
    """`customers` beats `stg_customers`."""
    return other.candidate.parent.owner.extends(one.candidate.parent.owner)


RULES: tuple[Callable[[Trial, Trial, Parents], bool], ...] = (
    unique_beats_lookalike,
    far_better_match_beats_name,
    subtype_beats_its_entity,
    entity_beats_side_table,
    stronger_name_wins,
    better_match_wins,
    unique_parent_wins,
    nearer_table_wins,
    better_covered_parent_wins,
    key_beats_second_identifier,
    original_beats_copy,
)


def _is_near(trial: Trial) -> bool:
    return trial.candidate.child.owner.table.prefix == trial.candidate.parent.owner.table.prefix


def _refers_onward(one: Trial, other: Trial, parents: Parents) -> bool:
    """Whether the first parent is itself a child of the second."""
    ours, theirs = one.candidate.parent, other.candidate.parent
    if ours.owner is theirs.owner:
        return False
    named = (found for found in parents_by_name(ours, parents) if found.clue >= Clue.LIKENESS)
    is_extension = ours.owner.extends(theirs.owner) and one.candidate.strength <= other.candidate.strength
    return is_extension or any(found.parent is theirs for found in named)
