"""Which joins are worth a query, judged from names and profiles alone."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

from reference_agent.catalog import Join, Kind
from reference_agent.evidence.joins import names, vocabulary
from reference_agent.evidence.joins.parents import Parents, common_start, key_part_noun
from reference_agent.evidence.joins.sides import SMALL_INTEGER, End, Side

_MOST_BY_NAME = 3
_MOST_BY_VALUES = 8
_MOST_COMPOSITES = 5
_SHORTEST_GLUED_ENDING = 4
_SHORTEST_UNIVERSAL_ID = 16
_JOINABLE = (Kind.INTEGER, Kind.TEXT, Kind.UUID, Kind.BYTES, Kind.DATE)


class Clue(Enum):
    """Why a join is suspected. The weaker the clue, the more the data must show."""

    NAME = auto()  # `customer_id` and `customers`
    PART_OF_NAME = auto()  # `billing_address_id` and `addresses`
    LIKENESS = auto()  # `cust_no` and `customers`
    ROLE = auto()  # `created_by` and `users`
    VALUES = auto()  # nothing but the shape of the values
    WHOLE_KEY = auto()  # the child has every column of the parent's key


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
    for parent, clue in (*_by_name(child, parents), *_by_values(child, parents)):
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
    return not same_grain or _seniority(parent) > _seniority(child)


def _candidate(ends: list[End], key: list[End], clue: Clue) -> Candidate:
    columns, to_columns = (tuple(end.column.name for end in side) for side in (ends, key))
    return Candidate(
        Join(ends[0].side.table.name, columns, key[0].side.table.name, to_columns, "inferred"), clue, key[0]
    )


def _seniority(side: Side) -> tuple[int, int, int, str]:
    """Of two tables with one key, the parent has more rows, or else the plainer name or more columns."""
    return side.profile.rows or 0, -len(side.entity), len(side.ends), side.table.name


def _by_name(child: End, parents: Parents) -> list[tuple[End, Clue]]:
    """The parents of the first reading of the name that fits any."""
    if child.is_own_identifier and (child.is_unique or not child.name.stem):
        return []
    readings = _readings_of_key(child, parents) if child.is_key else _readings(child, parents)
    for ends, clue in readings:
        fitting = [end for end in ends if child.could_refer_to(end) and _is_apart(child, end)]
        if fitting:
            best = sorted(fitting, key=lambda end: _distance(child, end))[:_MOST_BY_NAME]
            return [(end, _weakened(clue, child, end)) for end in best]
    return []


def _readings_of_key(child: End, parents: Parents) -> Iterator[tuple[Iterable[End], Clue]]:
    """A table's key refers to another only in an extension table, which keeps the parent's name for it."""
    yield parents.by_table.find(child.name.noun), Clue.NAME
    namesakes = [end for end in parents.by_column.find(child.name.noun) if end.is_key]
    yield (end for end in namesakes if end.is_own_identifier), Clue.NAME
    extended = (end for end in namesakes if end.side.name_words < child.side.name_words)
    yield extended, Clue.PART_OF_NAME


def _readings(child: End, parents: Parents) -> Iterator[tuple[Iterable[End], Clue]]:
    stem = child.name.stem
    while stem:
        for cut in range(len(stem)):
            ending = names.noun(stem[cut:])
            clue = Clue.PART_OF_NAME if cut else Clue.NAME
            if cut and _is_ordinal(child):
                return
            yield parents.by_table.find(ending), clue
            yield parents.by_column.find(ending), clue
            if ending in parents.table_nouns:
                return  # it names a table that the data rules out, so looser readings would mislead
            yield _without_siblings(parents.by_table_ending.find(ending), ending), Clue.PART_OF_NAME
        if not stem[-1].isdigit():
            break
        stem = stem[:-1]  # `player1_id`
    if stem and not _is_polymorphic(child):
        yield from _loose_readings(child, stem, parents)


def _loose_readings(child: End, stem: names.Words, parents: Parents) -> Iterator[tuple[Iterable[End], Clue]]:
    whole = names.noun(stem)
    bare = tuple(vocabulary.PREPOSITION.sub("", " ".join(stem)).split())
    if vocabulary.SAME_TABLE_ROLE.fullmatch(whole):
        yield (end for end in child.side.ends.values() if end.is_key), Clue.ROLE
        return
    endings = [bare[cut:] for cut in range(len(bare))]
    for ending in endings if child.name.marker or child.kind is not Kind.INTEGER else endings[:1]:
        noun = names.noun(ending)
        synonyms = [word for group in _SYNONYMS if noun in group for word in group]
        alike = [
            *parents.by_table.find(noun, *synonyms),
            *parents.by_abbreviation.find(noun, noun.removesuffix("o")),  # `prodotto`, `prodotti`
            *parents.by_table.find(*sorted(names.abbreviations(ending))),
        ]
        yield (end for end in alike if end.side is not child.side or ending != stem), Clue.LIKENESS
    for cut in range(1, len(stem[-1]) - _SHORTEST_GLUED_ENDING + 1):  # `billingaddressid`
        yield parents.by_table.find(names.noun([stem[-1][cut:]])), Clue.LIKENESS
    yield from _people(child, whole, parents)


_SYNONYMS = [[names.noun([word]) for word in group] for group in vocabulary.SYNONYMS]


def _people(child: End, role: str, parents: Parents) -> Iterator[tuple[Iterable[End], Clue]]:
    if vocabulary.STAFF_ROLE.fullmatch(role):
        people = (*vocabulary.STAFF, *vocabulary.USERS)
    elif vocabulary.USER_ROLE.fullmatch(role):
        people = (*vocabulary.USERS, *vocabulary.STAFF)
    else:
        return
    for index in (parents.by_table, parents.by_table_ending):
        for noun in (names.noun([word]) for word in people):
            yield _without_siblings(index.find(noun), noun), Clue.ROLE
    if vocabulary.SUPERIOR.fullmatch(role) and child.figures.null_share:  # a hierarchy has a top
        yield (end for end in child.side.ends.values() if end.is_key), Clue.ROLE


def _without_siblings(ends: list[End], noun: str) -> Iterator[End]:
    """`group_users` is no table of users if it has a `user_id` to point at them."""
    for end in ends:
        columns = end.side.ends.values()
        if not any(c.name.noun == noun and c.name.marker == "id" and not c.is_unique for c in columns):
            yield end


def _is_ordinal(child: End) -> bool:
    """`sort_order` and `birth_year` point at no order and no year."""
    is_plain_integer = child.kind is Kind.INTEGER and not child.name.marker
    return is_plain_integer and child.name.stem[-1] in {*vocabulary.SEQUENCES, "order"}


def _is_polymorphic(child: End) -> bool:
    """Beside an `owner_type`, an `owner_id` points at a different table in each row."""
    return any(end.name.stem == (*child.name.stem, "type") for end in child.side.ends.values())


def _is_apart(child: End, parent: End) -> bool:
    if child.side is parent.side:
        return parent.is_key and not child.is_own_identifier
    return not (child.name == parent.name and child.side.is_twin_of(parent.side))


def _distance(child: End, parent: End) -> tuple[object, ...]:
    """Among parents that the name fits equally, the one in the same corner of the schema comes first."""
    return (
        not (parent.is_key or parent.is_own_identifier or parent.name == child.name),
        -len(child.side.name_words & parent.side.name_words),
        "dim" not in parent.side.name_words,
        parent.name != child.name,
        parent.name.marker != child.name.marker,
        not parent.is_key,
        (child.figures.distinct or 0) > (parent.figures.distinct or 0),
        len(parent.side.entity),
        parent.figures.distinct or 0,
        parent.side.table.name,
    )


def _weakened(clue: Clue, child: End, parent: End) -> Clue:
    """A `level` or a `track_number` may be a plain number, though a table has that name."""
    is_doubtful = child.name.marker != "id" and not (
        child.name.marker and child.name.marker == parent.name.marker
    )
    if clue in (Clue.NAME, Clue.PART_OF_NAME) and child.kind is Kind.INTEGER and is_doubtful:
        return Clue.LIKENESS
    return clue


def _by_values(child: End, parents: Parents) -> list[tuple[End, Clue]]:
    if child.is_descriptive or child.kind is Kind.DATE or child.figures.distinct is None:
        return []
    if child.kind is Kind.INTEGER and (child.is_key or not child.span or child.span[1] < SMALL_INTEGER):
        return []
    fitting = [end for end in parents.with_values_like(child) if _values_could_match(child, end)]
    fitting = [end for end in fitting if not any(_extends(end, other) for other in fitting)]
    fitting.sort(key=lambda end: (_misfit(child, end), _distance(child, end)))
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
    if child.is_key or child.is_own_identifier:
        is_namesake = bool(child.name.stem) and child.name == parent.name
        return (is_universal or is_namesake) and _seniority(parent.side) > _seniority(child.side)
    return parent.is_key and (is_universal or _seniority(parent.side)[0] > _seniority(child.side)[0])


def _misfit(child: End, parent: End) -> tuple[object, ...]:
    """A child's extremes lie just inside its parent's, and often are the same."""
    ours, theirs = child.extremes or (), parent.extremes or ()
    shared = sum(len(common_start(a, b)) for a, b in zip(ours, theirs, strict=False) if len(a) == len(b))
    outside = not child.span and any(not theirs[0] <= value <= theirs[1] for value in ours if theirs)
    distinct = parent.figures.distinct or 0
    is_too_few = distinct < (child.figures.distinct or 0)
    return outside, -shared, bool(ours) != bool(theirs), not parent.is_key, is_too_few, distinct


def _collated(value: str) -> str:
    """Engines sort case and punctuation in different ways."""
    return re.sub(r"[\W_]", "", value.casefold())
