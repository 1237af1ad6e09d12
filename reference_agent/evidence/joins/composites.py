"""Joins on several columns."""

from collections.abc import Iterator
from math import prod

from reference_agent.evidence.joins import names, vocabulary
from reference_agent.evidence.joins.candidates import Candidate, Pairs
from reference_agent.evidence.joins.columns import ProfiledColumn, ProfiledTable
from reference_agent.evidence.joins.parents import Parents

_MOST_PARENTS = 5
_LEADING_COLUMNS = 5
_SPARSE = 0.25


def scoped(candidate: Candidate, parents: Parents) -> Pairs:
    """A town's name is unique only within its country: add the columns that give the scope, if any do."""
    child, parent = candidate.child, candidate.parent
    key = parent.owner.key_columns
    if parent in key:
        scope = [part for part in key if part is not parent]
    else:
        leading = list(parent.owner.columns.values())[:_LEADING_COLUMNS]
        filled = (part for part in leading if part is not parent and not part.figures.null_share)
        scope = [part for part in filled if parents.is_reference(part) and not part.is_measure]
    role = "".join(child.name.stem[: -candidate.words or None]) if candidate.words else ""
    found = [(_counterpart(child.owner, part, role), part) for part in scope]
    pairs = [(ours, theirs) for ours, theirs in found if ours and ours is not child]
    is_complete = len(pairs) == len(scope) or parent not in key
    return [(child, parent), *pairs] if pairs and is_complete else []


def whole_keys(child: ProfiledTable, parents: Parents) -> list[Pairs]:
    """The keys of other tables of which the child has every column."""
    roles = dict.fromkeys(("", *(c.name.stem[0] for c in child.columns.values() if len(c.name.stem) > 1)))
    found = [
        pairs
        for parent in parents.with_key_parts_in(child)
        if not parent.is_twin_of(child) and not any(part.is_own_identifier for part in parent.key_columns)
        for pairs in _readings(child, parent, list(roles))
        if _is_reference(pairs, parents)
    ]
    return found if len({pairs[0][1].owner for pairs in found}) <= _MOST_PARENTS else []


def _readings(child: ProfiledTable, parent: ProfiledTable, roles: list[str]) -> Iterator[Pairs]:
    key, seen = parent.key_columns, [parent.key_columns]
    for role in roles:
        columns = list(filter(None, (_counterpart(child, part, role) for part in key)))
        if len(set(columns)) == len(key) and columns not in seen:
            seen.append(columns)
            yield list(zip(columns, key, strict=True))


def _counterpart(child: ProfiledTable, part: ProfiledColumn, role: str) -> ProfiledColumn | None:
    """The child's column for a part of the parent's key."""
    for noun in (role + part.noun_elsewhere, part.noun_elsewhere, part.owner.noun + part.name.noun):
        for column in child.by_noun.get(noun, ()):
            if column is part or (column.kind is part.kind and column.could_refer_to(part)):
                return column
    return None


def _is_reference(pairs: Pairs, parents: Parents) -> bool:
    """Two tables of facts may have the same columns, without one referring to the other."""
    child, parent = pairs[0][0].owner, pairs[0][1].owner
    roles = [ours for ours, theirs in pairs if ours.noun_elsewhere != theirs.noun_elsewhere]
    if any(ours.name.noun in parents.table_nouns and ours.name.noun != parent.noun for ours in roles):
        return False  # it is no role, but another table's name
    if child.extends(parent) and not roles:
        return True
    if (
        any(ours.figures.distinct == 1 != theirs.figures.distinct for ours, theirs in pairs)
        and child.is_small
    ):
        return False  # a few rows that all have the line number 1 find one anywhere
    own = [part for part in parent.key_columns if not parents.is_reference(part)]
    is_same_grain = {ours for ours, _ in pairs} == set(child.key_columns)
    if is_same_grain and (not own or (child.profile.rows or 0) >= (parent.profile.rows or 0)):
        return False
    if len(pairs) > 2:
        return any(names.noun(part.name.stem[:1]) in parent.name_words for part in own)
    if len(own) == 2:  # a natural key, unless it is only a year and a month
        return not all(vocabulary.SEQUENCES.intersection(part.name.stem) for part in own)
    if own:  # an order's line is a thing; a shop's year is a figure on the shop
        stem = own[0].name.stem
        is_numbered = bool(own[0].name.marker) or not vocabulary.STEPS.isdisjoint(stem)
        return is_numbered and vocabulary.PERIODS.isdisjoint(stem)
    # A link table that pairs most things with most others would match any child.
    possible = prod(part.figures.distinct or 1 for part in parent.key_columns)
    return not roles and (parent.profile.rows or 0) <= _SPARSE * possible
