"""The parents whose values, as far as the profiles show them, could be a column's."""

import re

from reference_agent.catalog import Kind
from reference_agent.evidence.joins.clues import Clue
from reference_agent.evidence.joins.parents import Parents, common_start
from reference_agent.evidence.joins.sides import SMALL_INTEGER, End

_MOST_BY_VALUES = 8
_SHORTEST_UNIVERSAL_ID = 16


def parents_by_values(child: End, parents: Parents) -> list[tuple[End, Clue]]:
    if child.is_descriptive or child.kind is Kind.DATE or child.figures.distinct is None:
        return []
    if child.kind is Kind.INTEGER and (child.is_key or not child.span or child.span[1] < SMALL_INTEGER):
        return []
    fitting = [end for end in parents.with_values_like(child) if _values_could_match(child, end)]
    fitting = [end for end in fitting if not any(_extends(end, other) for other in fitting)]
    fitting.sort(key=lambda end: (_misfit(child, end), child.distance_to(end)))
    lookalikes = {(end.extremes, end.figures.distinct) for end in fitting[:3]}
    if len(fitting) >= 3 and len(lookalikes) == 1 and fitting[0].extremes:
        return []  # several tables list the same codes, and nothing singles one out
    return [(end, Clue.VALUES) for end in fitting[:_MOST_BY_VALUES]]


def _extends(end: End, other: End) -> bool:
    """`user_settings` borrows its key from `users`."""
    is_borrowed = end.is_key and other.is_key and end.name.noun == other.side.noun
    return is_borrowed and other.side.name_words < end.side.name_words


def _values_could_match(child: End, parent: End) -> bool:
    if not child.could_refer_to(parent) or child.side.is_twin_of(parent.side):
        return False
    if child.side is parent.side:
        return parent.is_key and (bool(child.figures.null_share) or not child.is_unique)
    if child.is_unique and not _may_extend(child, parent):
        return False
    if child.span and parent.span:
        return parent.span[0] <= child.span[1] <= parent.span[1] or bool(parent.side.profile.scope)
    if child.extremes and parent.extremes and not parent.side.profile.scope:
        (low, high), (first, last) = (sorted(map(_collated, end.extremes or ())) for end in (child, parent))
        return low <= last and first <= high
    return True


def _may_extend(child: End, parent: End) -> bool:
    """Two lists of the same codes are no join, unless names or far-flung values tie them together."""
    if parent.side.name_words < child.side.name_words:
        return True
    is_universal = child.kind is Kind.UUID or len(child.figures.low or "") >= _SHORTEST_UNIVERSAL_ID
    if child.name.stem and child.is_named_after_its_table:
        return False
    if child.is_key or child.is_own_identifier:
        is_reference = bool(child.name.stem) and (child.name == parent.name or child.name.marker == "id")
        return (is_universal or is_reference) and parent.side.seniority > child.side.seniority
    return parent.is_key and (
        is_universal or (parent.side.profile.rows or 0) > (child.side.profile.rows or 0)
    )


def _misfit(child: End, parent: End) -> tuple[object, ...]:
    """A child's extremes lie just inside its parent's, and often are the same."""
    ours, theirs = child.extremes or (), parent.extremes or ()
    shared = sum(len(common_start(a, b)) for a, b in zip(ours, theirs, strict=False) if len(a) == len(b))
    outside = not child.span and any(not theirs[0] <= value <= theirs[1] for value in ours if theirs)
    distinct = parent.figures.distinct or 0
    is_too_few = distinct < (child.figures.distinct or 0)
    return (
        parent.side.table.kind != "table",
        outside,
        -shared,
        bool(ours) != bool(theirs),
        not parent.is_key,
        is_too_few,
        distinct,
    )


def _collated(value: str) -> str:
    """Engines sort case and punctuation in different ways."""
    return re.sub(r"[\W_]", "", value.casefold())
