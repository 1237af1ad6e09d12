"""Whether a table's rows are parts of a parent, as lines are of an order, or only refer to it.

A deleted order takes its lines with it. A deleted customer's orders did take place.
"""

from reference_agent.catalog import Join, Kind
from reference_agent.catalog.words import Words, singular, words
from reference_agent.evidence.advice.counts import Counts
from reference_agent.evidence.traps import vocabulary
from reference_agent.evidence.traps.subject import Field, Subject

_LINES = ("line", "item", "detail", "position", "posten", "zeile", "ligne", "linea", "riga", "regel")
_FEW = 10  # parts of one parent, where no name says that they are parts
_NEARLY_ALL = 0.9
_ONE_SITTING = 3_600  # seconds


def is_part(child: Subject, join: Join, parent: Subject, is_parent_a_part: bool, counts: Counts) -> bool:
    fields = [child.by_name.get(name) for name in join.columns]
    if not all(field and not field.null_share for field in fields):
        return False
    key = child.table.primary_key or child.profile.key
    if {*key} == {*join.columns} and not child.own_id:
        return True  # more columns of the same thing
    if _owner(child).columns != join.columns:
        return False
    is_its_own = _place_in_name(child, join) is not None or _is_numbered(child, join, key)
    is_event = is_parent_a_part or (_own_time(parent) is not None and not _has_names(parent))
    if not (is_its_own or (is_event and (join.usual_children or 1) <= _FEW and not _has_names(child))):
        return False
    if any(line in "".join(_subject_of(child.table.name)[-2:]) for line in _LINES):
        return True  # even if each is shipped on a day of its own
    time = _own_time(child)
    return time is None or _is_written_at_once(time, join, counts)


def _owner(child: Subject) -> Join:
    """Of its parents, the first that it is named after, or else the one with the fewest rows to each."""

    def closeness(join: Join) -> tuple[float, int, int]:
        place = _place_in_name(child, join)
        distinct = max(child.by_name[name].distinct for name in join.columns)
        return (float("inf"), 0, -distinct) if place is None else (place, -len(_stem(join)), -distinct)

    joins = (join for join in child.joins if join.table == child.table.ref != join.to_table)
    return min((join for join in joins if child.by_name.keys() >= {*join.columns}), key=closeness)


def _subject_of(name: str) -> Words:
    return tuple(map(singular, words(name.rpartition(".")[2].rpartition("__")[2])))


def _stem(join: Join) -> str:
    """What the child calls its parent: `order`, for `order_id` or `orderid`."""
    said = [singular(word) for word in words(join.columns[0]) if word not in vocabulary.IDENTIFIER.whole]
    return "".join(said).removesuffix("id").removesuffix("key") or "".join(_subject_of(join.to_table))


def _place_in_name(child: Subject, join: Join) -> int | None:
    """Where its name speaks of the parent. The last word says what it is itself, as in `order_products`."""
    own = _subject_of(child.table.name)
    stems = {_stem(join), "".join(_subject_of(join.to_table))}
    for place in range(len(own)):
        rest = "".join(own[place:])
        whole = {"".join(own[place:end]) for end in range(place + 1, len(own))}
        if stems & whole or any(rest.startswith(stem + line) for stem in stems for line in _LINES):
            return place
    return None


def _is_numbered(child: Subject, join: Join, key: tuple[str, ...]) -> bool:
    """Whether a row is known by its parent and a number that starts again for each."""
    rest = [child.by_name.get(name) for name in key if name not in join.columns]
    if not {*join.columns} < {*key} or len(rest) != 1 or not (number := rest[0]):
        return False
    return number.kind is Kind.INTEGER and not number.parent and bool(number.span and number.span[0] <= 10)


def _own_time(subject: Subject) -> Field | None:
    """When a row came about. The time of a load says nothing of that."""
    times = (field for field in subject.fields if field.is_time and field.distinct > 1)
    return next((field for field in times if not field.says(vocabulary.LOADING)), None)


def _has_names(subject: Subject) -> bool:
    """As customers and products have, and orders do not."""
    texts = (field for field in subject.fields if field.kind is Kind.TEXT)
    return any(not (f.is_identifier or f.is_time) and f.distinct >= _NEARLY_ALL * subject.rows for f in texts)


def _is_written_at_once(time: Field, join: Join, counts: Counts) -> bool:
    test = f"MIN({time.bare}) = MAX({time.bare})"
    if time.days and (time.days[1] - time.days[0]).days > 2 and not time.is_number:
        first, last = (time.subject.dialect.to_epoch(f"{end}({time.bare})") for end in ("MIN", "MAX"))
        test = f"{last} - {first} <= {_ONE_SITTING}"
    apart = counts.groups_failing(join.columns, test)
    return apart is not None and apart <= 1 - _NEARLY_ALL
