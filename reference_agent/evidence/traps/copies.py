"""A table that is an exact or outdated copy of another."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from math import inf

from reference_agent.catalog.graphs import reachable
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.layers import Layer
from reference_agent.catalog.shares import roughly
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.catalog.words import words
from reference_agent.evidence.traps import vocabulary
from reference_agent.evidence.traps.checks import Check, Reading, count_if
from reference_agent.evidence.traps.subject import Field, Subject
from reference_agent.okf.markup import code

_SAME_LAYOUT = 0.75
_FEWEST_ROWS = 5
_MOST_COMPARED = 12
_MOST_RIVALS = 30  # so that the work grows with the tables, and not with their pairs
_MOST_ORIGINALS = 2


class Originals:
    """Finds the tables of which one may be a copy, by their profiles alone. A view is known to be derived."""

    def __init__(self, subjects: Sequence[Subject], known: Knowledge) -> None:
        """`known` gives the lineage, the layers and what is deprecated."""
        self.of = cache(self._search)
        self._known = known
        self._seniority = cache(self._rank)
        self._ancestry = cache(lambda ref: {*reachable([ref], known.lineage.inputs)})
        self._with_column: dict[str, list[Subject]] = defaultdict(list)
        self._with_name: dict[str, list[Subject]] = defaultdict(list)
        for subject in sorted(filter(_is_comparable, subjects), key=self._seniority):
            self._with_name[_stem(subject)].append(subject)
            for field in subject.fields:
                self._with_column[field.name].append(subject)

    def _search(self, copy: Subject) -> list[Subject]:
        """The likeliest first: by name, then by the ends of their ranges, then by size."""
        if not _is_comparable(copy):
            return []
        telling = sorted(copy.fields, key=lambda field: -field.distinct)[:3]
        lists = [self._with_name[_stem(copy)], *(self._with_column[field.name] for field in telling)]
        rivals, rank = {other for each in lists for other in each[:_MOST_RIVALS]}, self._seniority(copy)
        seniors = (other for other in rivals if self._seniority(other) < rank)
        fitting = [other for other in seniors if _fits(copy, other) and self._may_replace(other, copy)]
        fitting.sort(
            key=lambda o: (_stem(o) != _stem(copy), -_same_ends(copy, o), o.rows, self._seniority(o))
        )
        return fitting[:_MOST_ORIGINALS]

    def _may_replace(self, original: Subject, copy: Subject) -> bool:
        """Not if SQL makes one from the other or both from one input, nor if it is less fit to be read."""
        ours, theirs = copy.table.ref, original.table.ref
        if self._known.deprecated.get(theirs) or self._ancestry(ours) & self._ancestry(theirs):
            return False
        layer, their_layer = self._known.layers.get(ours), self._known.layers.get(theirs)
        if layer and their_layer:
            return layer is their_layer
        return their_layer is not Layer.SOURCE or _is_named_as_copy(copy, original)

    def _rank(self, subject: Subject) -> tuple[object, ...]:
        """The original has more rows, later times or the plainer name."""
        latest = max((field.days[1].toordinal() for field in subject.fields if field.days), default=0)
        table = subject.table
        return (
            bool(self._known.deprecated.get(table.ref)),
            len(_old_words(table.ref)),
            -subject.rows,
            -latest,
            not table.primary_key,
            len(table.ref),
            table.ref,
        )


def suspect(subject: Subject) -> Iterator[Check]:
    return (_check(subject, original) for original in subject.originals)


def _is_comparable(subject: Subject) -> bool:
    is_whole = not subject.profile.scope and not subject.table.view_sql
    return is_whole and subject.rows >= _FEWEST_ROWS and len(subject.fields) > 1


@lru_cache(2**14)
def _old_words(ref: str) -> frozenset[str]:
    return frozenset(filter(vocabulary.OLD.has, words(ref)))


def _stem(subject: Subject) -> str:
    """`orders`, for `orders_backup` and `Orders2`."""
    return "".join(w for w in words(subject.table.name) if not (w.isdigit() or vocabulary.OLD.has(w)))


def _is_named_as_copy(copy: Subject, original: Subject) -> bool:
    return bool(_old_words(copy.table.ref) - _old_words(original.table.ref))


def _same_ends(copy: Subject, original: Subject) -> int:
    pairs = [(ours.figures, theirs.figures) for ours, theirs in _shared(copy, original)]
    return sum((ours.low == theirs.low) + (ours.high == theirs.high) for ours, theirs in pairs)


def _shared(copy: Subject, original: Subject) -> list[tuple[Field, Field]]:
    """The key first."""
    pairs = [(f, original.by_name[f.name]) for f in copy.fields if f.name in original.by_name]
    if copy.dialect.has_time_types:  # otherwise a copy of a date is declared a number
        pairs = [(ours, theirs) for ours, theirs in pairs if ours.kind is theirs.kind]
    return sorted(pairs, key=lambda pair: (pair[0].name not in original.profile.key, -pair[0].distinct))


def _has_more(copy: Subject, original: Subject) -> bool:
    """Whether it has a column of its own, other than the time at which it was made."""
    own = (column for column in copy.table.columns if column.name not in original.table.by_name)
    return any(not column.kind.is_time for column in own)


def _fits(copy: Subject, original: Subject) -> bool:
    is_named = _is_named_as_copy(copy, original)
    # Two of one name are one table in two layers.
    if not is_named and (copy.table.name == original.table.name or _has_more(copy, original)):
        return False
    shared = _shared(copy, original)
    if len(shared) < max(2, _SAME_LAYOUT * max(len(copy.fields), len(original.fields))):
        return False
    if is_named:
        return True
    # A copy begins where its original does. A slice of other years does not.
    starts = [
        ours.figures.low == theirs.figures.low
        for ours, theirs in shared
        if ours.is_time or ours.is_identifier
    ]
    return 2 * sum(starts) >= len(starts)


def _check(copy: Subject, original: Subject) -> Check:
    shared = _shared(copy, original)
    compared = shared[:_MOST_COMPARED]

    def judge(readings: list[Reading]) -> Trap | None:
        ours, theirs, both, later = readings[0].figures
        of = code(original.table.ref)
        if ours == theirs == both:
            same = "rows" if shared == compared else f"rows, in the {len(compared)} columns compared,"
            evidence = f"It has the same {same} as {of}."
        elif both >= ours * _least_in_common(copy, original, theirs - ours, later):
            evidence = (
                f"{roughly(both / ours).capitalize()} of its rows are also in {of}, "
                f"and it lacks or differs in {roughly(1 - both / theirs)} of that table's."
            )
        else:
            return None
        trap = Trap(TrapKind.COPY, of=original.table.ref, evidence=evidence)
        if _is_plain(copy, original, is_exact=ours == theirs == both):
            return trap
        return trap.doubted("One may be built from the other, and both be in use.")

    sides = []
    for side, subject in enumerate((copy, original)):
        cells = ", ".join(f"{pair[side].sql} AS _v{i}" for i, pair in enumerate(compared))
        sides.append(f"SELECT {side} AS _side, {cells} {subject.origin}")
    values = ", ".join(f"_v{i}" for i in range(len(compared)))
    # What an outdated copy lacks comes after its last row, by key or by time.
    orders = [0, *[i for i, (ours, _) in enumerate(compared) if i and ours.is_time][:2]]
    is_later = " OR ".join(
        f"{value} > {copy.dialect.greatest_of_all(f'CASE WHEN MIN(_side) = 0 THEN {value} END')}"
        for value in (_sortable(compared[i][0], f"_v{i}") for i in orders)
    )
    rows = (
        f"SELECT MIN(_side) AS _least, MAX(_side) AS _most, CASE WHEN {is_later} THEN 1 END AS _later"
        f" FROM ({' UNION ALL '.join(sides)}) AS _u GROUP BY {values}"
    )
    figures = [count_if("_least = 0"), count_if("_most = 1"), count_if("_least < _most"), "COUNT(_later)"]
    return Check(figures, f"FROM ({rows}) AS _r", judge)


def _is_plain(copy: Subject, original: Subject, is_exact: bool) -> bool:
    """A step of a pipeline has its input's rows too, so the names must speak of a copy."""
    ours, theirs = set(words(copy.table.name)), set(words(original.table.name))
    if _has_more(copy, original) and any(field.is_loaders for field in copy.fields):
        return False
    if _is_named_as_copy(copy, original):
        return _stem(copy) == _stem(original) or not is_exact
    is_one_year = bool(re.fullmatch(r"(19|20)\d\d", " ".join(ours - theirs)))
    return _stem(copy) == _stem(original) and theirs < ours and (is_exact or not is_one_year)


def _least_in_common(copy: Subject, original: Subject, lacking: float, later: float) -> float:
    """Rows that are lacking all over show a selection, such as the customers of one country, and no copy."""
    if _is_named_as_copy(copy, original):
        return 0.2
    if lacking > 0:
        return 0.6 if later >= 0.9 * lacking else inf
    return 0.8


def _sortable(field: Field, sql: str) -> str:
    """Not every engine has a greatest UUID or truth value."""
    return sql if field.is_number or field.is_time else field.subject.dialect.as_text(sql)
