"""Which joins are worth a query, judged from names and profiles alone."""

from dataclasses import dataclass

from reference_agent.catalog import Join, Kind
from reference_agent.evidence.joins import names
from reference_agent.evidence.joins.by_name import parents_by_name
from reference_agent.evidence.joins.by_values import parents_by_values
from reference_agent.evidence.joins.clues import Clue
from reference_agent.evidence.joins.parents import Parents, key_part_noun
from reference_agent.evidence.joins.sides import End, Side

_MOST_COMPOSITES = 5
_JOINABLE = (Kind.INTEGER, Kind.TEXT, Kind.UUID, Kind.BYTES, Kind.DATE)


@dataclass(frozen=True)
class Candidate:
    join: Join
    clue: Clue
    parent: End  # the first of the parent's columns

    @property
    def is_plain_reference(self) -> bool:
        return self.clue is Clue.NAME and self.parent.is_key


def candidates_for(child: End, parents: Parents) -> list[Candidate]:
    """The parents that this column may refer to, likeliest first. At most one of them is right."""
    if child.kind not in _JOINABLE or child.is_measure or child.name.is_prose:
        return []
    if child.figures.distinct == 0 or child.figures.null_share == 1:
        return []
    found: dict[End, Clue] = {}
    for parent, clue in (*parents_by_name(child, parents), *parents_by_values(child, parents)):
        found.setdefault(parent, clue)
    return [_candidate([child], [parent], clue) for parent, clue in found.items()]


def composite_candidates(child: Side, parents: Parents) -> list[Candidate]:
    by_stem = {end.name.stem: end for end in reversed(child.ends.values()) if len(end.column.path) == 1}
    by_noun = {names.noun(stem): end for stem, end in by_stem.items()}
    roles = dict.fromkeys(("", *(stem[0] for stem in reversed(by_stem) if len(stem) > 1)))
    found = []
    for parent in parents.with_key_parts_in(child):
        if parent.is_twin_of(child):
            continue
        key = [parent.ends[column] for column in parent.key]
        nouns = [key_part_noun(part) for part in key]
        for role in (role for role in roles if not role or any(role + noun in by_noun for noun in nouns)):
            ends = [end for noun in nouns if (end := by_noun.get(role + noun) or by_noun.get(noun))]
            if len(set(ends)) == len(key) and _could_refer_to_key(ends, key):
                found.append(_candidate(ends, key, Clue.WHOLE_KEY))
    return found if len({candidate.join.to_table for candidate in found}) <= _MOST_COMPOSITES else []


def _could_refer_to_key(ends: list[End], key: list[End]) -> bool:
    child, parent = ends[0].side, key[0].side
    if ends == key or not all(
        end is part or end.could_refer_to(part) for end, part in zip(ends, key, strict=True)
    ):
        return False
    same_grain = {end.column.name for end in ends} == set(child.key)
    return not same_grain or parent.seniority > child.seniority


def _candidate(ends: list[End], key: list[End], clue: Clue) -> Candidate:
    columns, to_columns = (tuple(end.column.name for end in side) for side in (ends, key))
    return Candidate(
        Join(ends[0].side.table.ref, columns, key[0].side.table.ref, to_columns, "inferred"), clue, key[0]
    )
