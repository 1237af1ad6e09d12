"""The parents that a column's name points at."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from reference_agent.catalog import Kind
from reference_agent.evidence.joins import names, vocabulary
from reference_agent.evidence.joins.clues import Clue
from reference_agent.evidence.joins.parents import Parents
from reference_agent.evidence.joins.sides import End

_MOST_BY_NAME = 3
_FEWEST_FOR_A_HIERARCHY = 10
_SYNONYMS = [[names.noun([word]) for word in group] for group in vocabulary.SYNONYMS]

# Ways to read a name, strictest first, each with the parents that it yields.
Readings = Iterator[tuple[Iterable[End], Clue]]


def parents_by_name(child: End, parents: Parents) -> list[tuple[End, Clue]]:
    """The parents of the strictest kind of reading that fits any, likeliest first."""
    if child.is_own_identifier and (child.is_unique or not child.name.stem):
        return []
    readings = _readings_of_key(child, parents) if child.is_key else _readings(child, parents)
    for clue, group in groupby(readings, key=itemgetter(1)):
        found: dict[End, Clue] = {}
        for ends, _ in group:
            fitting = (end for end in ends if child.could_refer_to(end) and _is_apart(child, end))
            found |= {end: _weakened(clue, child, end) for end in sorted(fitting, key=child.distance_to)}
        if found:
            return list(found.items())[:_MOST_BY_NAME]
    return []


def _readings_of_key(child: End, parents: Parents) -> Readings:
    """A table's key refers to another only in an extension table, which keeps the parent's name for it."""
    yield parents.by_table.find(child.name.noun), Clue.NAME
    namesakes = [end for end in parents.by_column.find(child.name.noun) if end.is_key]
    yield (end for end in namesakes if end.is_own_identifier), Clue.NAME
    if not child.is_named_after_its_table:
        yield (end for end in namesakes if end.is_named_after_its_table), Clue.PART_OF_NAME
    extended = (end for end in namesakes if end.side.name_words < child.side.name_words)
    yield extended, Clue.PART_OF_NAME


def _readings(child: End, parents: Parents) -> Readings:
    stem = child.name.stem
    while stem:
        for cut in (cut for cut, word in enumerate(stem) if not word.isdigit()):
            ending = names.noun(stem[cut:])
            clue = Clue.PART_OF_NAME if cut else Clue.NAME
            if cut and (child.is_ordinal or child.is_named_after_its_table):
                return
            yield parents.by_table.find(ending), clue
            yield (end for end in parents.by_column.find(ending) if _is_upstream(end, child)), clue
            if ending in parents.table_nouns:
                return  # it names a table that the data rules out, so looser readings would mislead
            ends = _without_siblings(parents.by_table_ending.find(ending), ending)
            if stem[cut] in vocabulary.CLASSIFIERS:  # the `type_id` of `orders` needs `order_types`
                is_bare = vocabulary.BEFORE_AND_AFTER.issuperset(stem[:cut])
                ends = (end for end in ends if is_bare and end.side.name_words & child.side.name_words)
            yield ends, Clue.PART_OF_NAME
        if not stem[-1].isdigit():
            break
        stem = stem[:-1]  # `player1_id`
    if stem and not _is_polymorphic(child):
        yield from _loose_readings(child, stem, parents)


def _loose_readings(child: End, stem: names.Words, parents: Parents) -> Readings:
    whole = names.noun(stem)
    bare = tuple(vocabulary.PREPOSITION.sub("", " ".join(stem)).split())
    if vocabulary.SAME_TABLE_ROLE.fullmatch(whole):
        yield (end for end in child.side.ends.values() if end.is_key), Clue.ROLE
        return
    endings = [bare[cut:] for cut, word in enumerate(bare) if not word.isdigit()]
    for ending in endings if child.name.marker or child.kind is not Kind.INTEGER else endings[:1]:
        noun = names.noun(ending)
        synonyms = [word for group in _SYNONYMS if noun in group for word in group]
        alike = [
            *parents.by_table.find(noun, *synonyms),
            *_without_siblings(parents.by_likeness.find(noun, names.sound(noun)), noun),
            *parents.by_table.find(*sorted(names.abbreviations(ending))),
        ]
        yield (end for end in alike if end.side is not child.side or ending != stem), Clue.LIKENESS
    for cut in range(1, len(stem[-1]) - names.SHORTEST_GLUED + 1):  # `billingaddressid`
        yield parents.by_table.find(names.noun([stem[-1][cut:]])), Clue.LIKENESS
    yield from _people(child, whole, parents)
    yield _by_role_and_range(child, parents), Clue.ROLE


def _people(child: End, role: str, parents: Parents) -> Readings:
    if vocabulary.STAFF_ROLE.fullmatch(role):
        people = (*vocabulary.STAFF, *vocabulary.USERS)
    elif vocabulary.USER_ROLE.fullmatch(role) or names.words(child.column.name)[-1] in ("by", "uid"):
        people = (*vocabulary.USERS, *vocabulary.STAFF)
    else:
        return
    for index in (parents.by_table, parents.by_table_ending):
        for noun in (names.noun([word]) for word in people):
            yield _without_siblings(index.find(noun), noun), Clue.ROLE
    if vocabulary.SUPERIOR.fullmatch(role) and child.figures.null_share:  # a hierarchy has a top
        yield (end for end in child.side.ends.values() if end.is_key), Clue.ROLE


def _by_role_and_range(child: End, parents: Parents) -> list[End]:
    """`cleaner_id` names only a kind of row, so its range must single out one table of that kind."""
    if child.kind is not Kind.INTEGER or not child.reads_as_reference:
        return []
    role = " ".join(child.name.stem)
    nouns = [
        names.noun([noun]) for pattern, kind in vocabulary.ROLES if pattern.search(role) for noun in kind
    ]
    ends = [*parents.by_table.find(*nouns), *parents.by_table_ending.find(*nouns)]
    if child.figures.null_share and (child.figures.distinct or 0) >= _FEWEST_FOR_A_HIERARCHY:
        ends += child.side.ends.values()
    fitting = {end for end in ends if end.is_key and end.kind is child.kind and child.spreads_over(end)}
    return list(fitting) if len(fitting) == 1 else []


def _without_siblings(ends: list[End], noun: str) -> Iterator[End]:
    """`group_users` is no table of users if it has a `user_id` to point at them."""
    for end in ends:
        columns = end.side.ends.values()
        if not any(c.name.noun == noun and c.name.marker == "id" and not c.is_unique for c in columns):
            yield end


def _is_upstream(parent: End, child: End) -> bool:
    """Where two unique columns share a name, the join runs one way only."""
    if not child.is_unique or child.side is parent.side or child.name != parent.name:
        return True
    return parent.is_key or parent.side.seniority > child.side.seniority


def _is_polymorphic(child: End) -> bool:
    """Beside an `owner_type`, an `owner_id` points at a different table in each row."""
    return names.Name((*child.name.stem, "type"), "") in child.side.column_names


def _is_apart(child: End, parent: End) -> bool:
    if child.side is parent.side:
        return parent.is_key and not child.is_own_identifier
    return not (child.name == parent.name and child.side.is_twin_of(parent.side))


def _weakened(clue: Clue, child: End, parent: End) -> Clue:
    """A `level` or a `track_number` may be a plain number, though a table has that name."""
    is_doubtful = child.name.marker not in ("id", parent.name.marker or "id")
    if clue in (Clue.NAME, Clue.PART_OF_NAME) and child.kind is Kind.INTEGER and is_doubtful:
        return Clue.LIKENESS
    return clue
