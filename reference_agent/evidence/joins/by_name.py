"""The parents that a column's name points at."""

from collections.abc import Iterable, Iterator

from reference_agent.catalog import Kind
from reference_agent.evidence.joins import names, vocabulary
from reference_agent.evidence.joins.clues import Clue
from reference_agent.evidence.joins.parents import Parents
from reference_agent.evidence.joins.sides import End

_MOST_BY_NAME = 3
_SHORTEST_GLUED_ENDING = 4
_SYNONYMS = [[names.noun([word]) for word in group] for group in vocabulary.SYNONYMS]

# Ways to read a name, strictest first, each with the parents that it yields.
Readings = Iterator[tuple[Iterable[End], Clue]]


def parents_by_name(child: End, parents: Parents) -> list[tuple[End, Clue]]:
    """The parents of the first reading of the name that fits any."""
    if child.is_own_identifier and (child.is_unique or not child.name.stem):
        return []
    readings = _readings_of_key(child, parents) if child.is_key else _readings(child, parents)
    for ends, clue in readings:
        fitting = [end for end in ends if child.could_refer_to(end) and _is_apart(child, end)]
        if fitting:
            best = sorted(fitting, key=lambda end: child.distance_to(end))[:_MOST_BY_NAME]
            return [(end, _weakened(clue, child, end)) for end in best]
    return []


def _readings_of_key(child: End, parents: Parents) -> Readings:
    """A table's key refers to another only in an extension table, which keeps the parent's name for it."""
    yield parents.by_table.find(child.name.noun), Clue.NAME
    namesakes = [end for end in parents.by_column.find(child.name.noun) if end.is_key]
    yield (end for end in namesakes if end.is_own_identifier), Clue.NAME
    extended = (end for end in namesakes if end.side.name_words < child.side.name_words)
    yield extended, Clue.PART_OF_NAME


def _readings(child: End, parents: Parents) -> Readings:
    stem = child.name.stem
    while stem:
        for cut in (cut for cut, word in enumerate(stem) if not word.isdigit()):
            ending = names.noun(stem[cut:])
            clue = Clue.PART_OF_NAME if cut else Clue.NAME
            if cut and (_is_ordinal(child) or child.is_named_after_its_table):
                return
            yield parents.by_table.find(ending), clue
            yield (end for end in parents.by_column.find(ending) if _is_upstream(end, child)), clue
            if ending in parents.table_nouns:
                return  # it names a table that the data rules out, so looser readings would mislead
            ends = _without_siblings(parents.by_table_ending.find(ending), ending)
            if stem[cut] in vocabulary.CLASSIFIERS:  # the `type_id` of `orders` needs `order_types`
                ends = (end for end in ends if not cut and end.side.name_words & child.side.name_words)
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
            *parents.by_abbreviation.find(noun, noun.removesuffix("o")),  # `prodotto`, `prodotti`
            *parents.by_table.find(*sorted(names.abbreviations(ending))),
        ]
        yield (end for end in alike if end.side is not child.side or ending != stem), Clue.LIKENESS
    for cut in range(1, len(stem[-1]) - _SHORTEST_GLUED_ENDING + 1):  # `billingaddressid`
        yield parents.by_table.find(names.noun([stem[-1][cut:]])), Clue.LIKENESS
    yield from _people(child, whole, parents)


def _people(child: End, role: str, parents: Parents) -> Readings:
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


def _is_upstream(parent: End, child: End) -> bool:
    """Where two unique columns share a name, the join runs one way only."""
    if not child.is_unique or child.side is parent.side or child.name != parent.name:
        return True
    return parent.is_key or parent.side.seniority > child.side.seniority


def _is_ordinal(child: End) -> bool:
    """`sort_order` and `birth_year` point at no order and no year."""
    is_plain_integer = child.kind is Kind.INTEGER and not child.name.marker
    return is_plain_integer and child.name.stem[-1] in {*vocabulary.SEQUENCES, "order"}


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
