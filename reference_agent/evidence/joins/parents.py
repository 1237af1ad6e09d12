"""Indexes of the columns that others may refer to, so that no step looks at all pairs of tables."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Generic, TypeVar

from reference_agent.catalog import Kind
from reference_agent.evidence.joins import names, vocabulary
from reference_agent.evidence.joins.sides import End, Side

_CROWD = 50
_FEWEST_ROWS_FOR_A_SECOND_KEY = 10
_LONGEST_PREFIX = 12
_SHORTEST_GLUED_FRONT = 3

Entry = TypeVar("Entry")


class Index(Generic[Entry]):
    """A label that a crowd shares points at none of them, which also bounds the work of a look-up."""

    def __init__(self) -> None:
        self._entries: defaultdict[Hashable, list[Entry]] = defaultdict(list)

    def add(self, entry: Entry, labels: Iterable[Hashable]) -> None:
        for label in labels:
            self._entries[label].append(entry)

    def find(self, *labels: Hashable) -> list[Entry]:
        found = (self._entries.get(label, ()) for label in labels)
        return list(dict.fromkeys(entry for entries in found if len(entries) <= _CROWD for entry in entries))


class Parents:
    def __init__(self, sides: Sequence[Side]) -> None:
        self.table_nouns = {side.noun for side in sides}
        self._table_endings = {names.sound(names.noun(side.entity[-1:])) for side in sides}
        self.by_table = Index[End]()  # `customers`, under `customer`
        self.by_table_ending = Index[End]()  # `shop_customers`, under `customer`
        self.by_likeness = Index[End]()  # `customers`, under `cust`; `classrooms`, under `room`
        self.by_column = Index[End]()  # `planes.tailnum`, under `tail`
        self._by_shape = Index[End]()
        self._by_key_part = Index[Side]()
        filled = [side for side in sides if side.profile.measured_rows != 0]
        for side in filled:
            for end in side.ends.values():
                if self._is_target(end):
                    self._add(end)
        uses = Counter(end.name.noun for side in filled for end in side.ends.values())
        for side in filled:
            if len(side.key) > 1 and all(column in side.ends for column in side.key):
                parts = [key_part_noun(side.ends[column]) for column in side.key]
                self._by_key_part.add(side, [min(parts, key=uses.__getitem__)])

    def with_values_like(self, child: End) -> list[End]:
        if child.kind is Kind.INTEGER:
            return self._by_shape.find(_digits(child.span[1])) if child.span else []
        if not child.extremes:
            return self._by_shape.find(child.kind)
        labels = (
            (value[:cut], length)
            for value in (*child.extremes, *child.figures.values[:1])
            for cut in range(min(len(value), _LONGEST_PREFIX) + 1)
            for length in (len(value), None)
        )
        return self._by_shape.find(*labels)

    def with_key_parts_in(self, child: Side) -> list[Side]:
        stems = (end.name.stem for end in child.ends.values())
        return self._by_key_part.find(*(names.noun(stem[cut:]) for stem in stems for cut in range(len(stem))))

    def _is_target(self, end: End) -> bool:
        if end.is_key or not end.is_unique or len(end.column.path) > 1 or end.column.repeated:
            return end.is_key
        if end.is_own_identifier:
            return True
        rows = end.side.profile.measured_rows or 0
        if rows < _FEWEST_ROWS_FOR_A_SECOND_KEY or end.is_descriptive or self._is_reference(end):
            return False
        if end.kind is Kind.INTEGER:
            is_exactly_unique = end.figures.distinct == rows or end.figures.distinct_is_estimate
            return bool(end.name.marker) and is_exactly_unique
        is_code = not any(" " in value or "@" in value for value in end.extremes or ())
        return end.kind in (Kind.TEXT, Kind.UUID) and is_code and not end.figures.private

    def _is_reference(self, end: End) -> bool:
        """A profile's `user_id` is unique, but refers to `auth_user` itself."""
        noun = end.name.noun
        names_a_table = noun in self.table_nouns or names.sound(noun) in self._table_endings
        return names_a_table and not end.side.noun.endswith(noun)

    def _add(self, end: End) -> None:
        entity, name = end.side.entity, end.name
        if entity:
            self.by_table.add(end, [end.side.noun])
            self.by_table_ending.add(end, (names.noun(entity[cut:]) for cut in range(1, len(entity))))
            last = names.noun(entity[-1:])
            glued = (last[cut:] for cut in range(_SHORTEST_GLUED_FRONT, len(last) - names.SHORTEST_GLUED + 1))
            self.by_likeness.add(end, {*names.abbreviations(entity), names.sound(end.side.noun), *glued})
            if entity[-1] in vocabulary.TABLE_DESCRIPTORS and len(entity) > 1:
                self.by_likeness.add(end, [names.noun(entity[:-1])])
        is_period = name.marker != "id" and not vocabulary.SEQUENCES.isdisjoint(name.stem[-1:])
        is_period &= end.side.noun not in vocabulary.SEQUENCES
        is_label = end.is_descriptive and len(name.stem) == 1
        if end.kind in (Kind.DATE, Kind.TIMESTAMP, Kind.TIME) or is_period or is_label:
            return  # every table has its own dates, years and names
        if name.stem:
            self.by_column.add(end, [name.noun])
        self._by_shape.add(end, _shapes(end))


def key_part_noun(part: End) -> str:
    """What other tables call it: the `id` of `orders` is their `order_id`."""
    return part.name.noun or part.side.noun


def common_start(one: str, other: str) -> str:
    return "".join(a for a, _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))


def _shapes(end: End) -> Iterator[Hashable]:
    """Every value shares the prefix of the two extremes, and a code has their length too."""
    if end.kind is Kind.INTEGER:
        if end.span and end.has_telling_integers:
            yield from range(_digits(end.span[0]), _digits(end.span[1]) + 1)
        return
    yield end.kind
    low, high = end.extremes or ("", "?")
    prefix = "" if end.side.profile.scope else common_start(low, high)[:_LONGEST_PREFIX]
    yield prefix, len(low) if len(low) == len(high) else None


def _digits(number: float) -> int:
    return len(f"{max(number, 0):.0f}")
