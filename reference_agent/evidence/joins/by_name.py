"""The parents that a column's name points at."""

from collections.abc import Iterable, Iterator

from reference_agent.catalog import Kind
from reference_agent.catalog.words import Words
from reference_agent.evidence.joins import names, vocabulary
from reference_agent.evidence.joins.candidates import Candidate, Clue
from reference_agent.evidence.joins.columns import ProfiledColumn
from reference_agent.evidence.joins.parents import Parents

_FEWEST_KINDS = 12

# Ways to read a name, strictest first: the parents, the clue, and how many words of the name it rests on.
Readings = Iterator[tuple[Iterable[ProfiledColumn], Clue, int]]


def parents_by_name(child: ProfiledColumn, parents: Parents) -> list[Candidate]:
    stem = child.name.stem
    while stem and stem[-1].isdigit() and not parents.by_table.find(names.noun(stem)):
        stem = stem[:-1]  # `player1_id`
    if not stem or (child.is_own_identifier and child.is_unique):
        return []
    found = _fitting(child, _exact_readings(child, stem, parents))
    names_a_table = any(names.noun(stem[cut:]) in parents.table_nouns for cut in range(len(stem)))
    # Where it names a table that the data rules out, looser readings would mislead.
    if all(one.is_namesake_only for one in found) and not (
        names_a_table or child.is_key or _is_polymorphic(child)
    ):
        known = {one.parent for one in found}
        found += (
            one for one in _fitting(child, _loose_readings(child, stem, parents)) if one.parent not in known
        )
    return found


def _fitting(child: ProfiledColumn, readings: Readings) -> list[Candidate]:
    found: dict[ProfiledColumn, Candidate] = {}
    for columns, clue, words in readings:
        for parent in columns:
            is_comparable = child.kind is parent.kind or clue is Clue.NAME or child.name == parent.name
            is_comparable |= clue is Clue.PART_OF_NAME and bool(child.name.marker)
            if is_comparable and child.could_refer_to(parent) and _runs_this_way(child, parent):
                found.setdefault(parent, Candidate(child, parent, _doubted(clue, child, parent), words))
    return list(found.values())


def _exact_readings(child: ProfiledColumn, stem: Words, parents: Parents) -> Readings:
    """The longest ending of the name counts: the words before it are a role."""
    for cut in (cut for cut, word in enumerate(stem) if not word.isdigit()):
        if cut and (child.is_ordinal or child.is_named_after_its_table):
            return
        noun, words = names.noun(stem[cut:]), len(stem) - cut
        named = [c for c in parents.by_table.find(noun) if c.is_key or not parents.is_reference(c)]
        namesakes = [c for c in parents.by_column.find(noun) if not (cut and child.is_key)]
        named += (c for c in namesakes if c.is_own_identifier or _is_subtype_for(child, c, parents))
        is_classifier = words == 1 and stem[cut] in vocabulary.CLASSIFIERS
        if not cut or (child.name.marker and not is_classifier):
            yield _own_kinds(child, stem[cut:], parents), Clue.NAME, words + 1
        yield named, Clue.NAME, words
        others = [c for c in (*parents.by_table_ending.find(noun), *namesakes) if c.is_unique]
        if noun in parents.table_nouns:
            yield (c for c in others if _may_stand_in(c, noun, named)), Clue.PART_OF_NAME, words
            return
        if is_classifier:  # the `type_id` of `orders` is their own
            is_telling = (child.figures.distinct or 0) >= _FEWEST_KINDS  # a few small numbers fit any list
            near = (c for c in others if c in namesakes or c.owner.name_words & child.owner.name_words)
            if cut:
                others = []
            elif not is_telling:
                others = list(near)
        yield others, Clue.PART_OF_NAME, words


def _own_kinds(child: ProfiledColumn, stem: Words, parents: Parents) -> Iterator[ProfiledColumn]:
    """The `kind_id` of `items` points at `item_kinds`, unless that merely links items to kinds."""
    entity, noun = child.owner.entity, names.noun(stem)
    if names.noun(stem[-1:]) not in parents.last_words:
        return
    for words in (entity[start:end] for end in range(len(entity), 0, -1) for start in range(end)):
        for parent in parents.by_table.find(
            names.noun([*words, *stem]), names.noun([names.noun(words), *stem])
        ):
            is_borrowed = noun in parent.owner.linked_nouns or parent.name.noun == noun in parents.table_nouns
            if parent.is_unique and parent.owner is not child.owner and not is_borrowed:
                yield parent


def _may_stand_in(parent: ProfiledColumn, noun: str, named: list[ProfiledColumn]) -> bool:
    """For the table that the name points at, if that fails: a newer copy of it, or another such list."""
    is_such_a_list = parent.name.noun == noun and parent.owner.noun.endswith(noun)
    return is_such_a_list or any(parent.owner.is_twin_of(other.owner) for other in named)


def _is_subtype_for(child: ProfiledColumn, parent: ProfiledColumn, parents: Parents) -> bool:
    """`employees` shares the key of `parties`, and still is what the `party_id` of `payslips` means."""
    table = parent.owner
    if not parent.is_key or parent.name.noun not in parents.table_nouns or parent.name.noun in table.noun:
        return False
    return parents.is_entity(table) or child.owner.extends(table)


def _loose_readings(child: ProfiledColumn, stem: Words, parents: Parents) -> Readings:
    role, own_key = " ".join(stem), [c for c in child.owner.key_columns if c.is_key]
    if vocabulary.SAME_TABLE_ROLE.fullmatch(role):
        yield own_key, Clue.ROLE, 0
        return
    bare = stem[:-1] if stem[-1] in ("by", "via", "to", "from", "of") else stem  # `ship_via`
    endings = [bare[cut:] for cut, word in enumerate(bare) if not word.isdigit()]
    if child.name.has_marker_first:
        endings += (bare[:cut] for cut in range(len(bare) - 1, 0, -1))
    for ending in endings if child.name.marker or child.kind is not Kind.INTEGER else endings[:1]:
        noun = names.noun(ending)
        alike = parents.by_table.find(noun, *sorted(names.abbreviations(ending)))
        alike += parents.by_likeness.find(noun, names.sound(noun))
        unique = [c for c in alike if c.is_unique and (c.owner is not child.owner or ending != stem)]
        yield unique, Clue.LIKENESS, 0
    for cut in range(1, len(stem[-1]) - names.SHORTEST_GLUED + 1):  # `billingaddressid`
        yield parents.by_table.find(names.noun([stem[-1][cut:]])), Clue.LIKENESS, 0
    yield _people(child, role, parents), Clue.ROLE, 0


def _people(child: ProfiledColumn, role: str, parents: Parents) -> list[ProfiledColumn]:
    """Staff and users act on anything. Other people, and vaguer roles, need a range that fits."""

    def keys_of(words: frozenset[str]) -> list[ProfiledColumn]:
        nouns = sorted(names.noun([word]) for word in words)
        return [
            c for c in (*parents.by_table.find(*nouns), *parents.by_table_ending.find(*nouns)) if c.is_key
        ]

    is_actor = vocabulary.ACTOR.fullmatch(role) or child.column.name.casefold().endswith("_uid")
    if not (is_actor or (child.name.marker == "id" and vocabulary.MAYBE_ACTOR.fullmatch(role))):
        return []
    found = keys_of(vocabulary.STAFF) if is_actor else []
    # A `manager_id` that is null for some rows, the top of a hierarchy, points at its own table.
    if not found and vocabulary.SUPERIOR.fullmatch(role) and child.figures.null_share:
        return [column for column in child.owner.key_columns if column.is_key]
    return found + [
        c for c in keys_of(vocabulary.PEOPLE) if child.spreads_over(c) and not parents.has_double(c)
    ]


def _runs_this_way(child: ProfiledColumn, parent: ProfiledColumn) -> bool:
    if child.owner is parent.owner:
        if child.is_own_identifier:  # the `river` that a river flows into
            return parent.is_key and parent.is_label and bool(child.figures.null_share)
        is_alike = parent.is_own_identifier and parent.name.marker == child.name.marker
        return (parent.is_key or is_alike) and not child.is_key
    if child.name.noun != parent.name.noun:
        return True
    if child.owner.is_twin_of(parent.owner):
        return False
    if not child.is_unique or parent.is_own_identifier or child.name.stem != parent.name.stem:
        return not (child.is_own_identifier and parent.has_repeats)
    # Of two unique columns of one name, only one refers to the other.
    if parent.has_repeats or child.is_named_after_its_table:
        return False
    if child.owner.extends(parent.owner) or parent.is_named_after_its_table:
        return True
    is_senior = parent.owner.seniority > child.owner.seniority and not parent.owner.extends(child.owner)
    has_own_numbers = child.is_counter and child.span != parent.span
    return (is_senior and not has_own_numbers) or child.has_repeats


def _is_polymorphic(child: ProfiledColumn) -> bool:
    """Beside an `owner_type`, an `owner_id` points at a different table in each row."""
    return names.Name((*child.name.stem, "type"), "") in child.owner.column_names


def _doubted(clue: Clue, child: ProfiledColumn, parent: ProfiledColumn) -> Clue:
    """A `level` or a `track_number` may be a plain number, though a table has that name."""
    is_number = Kind.INTEGER in (child.kind, parent.kind)
    is_doubtful = is_number and child.name.marker not in ("id", parent.name.marker or "id")
    return min(clue, Clue.LIKENESS) if is_doubtful else clue
