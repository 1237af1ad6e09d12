"""Versions of an entity: each ends where the next begins, and the last is still open.

Real durations leave gaps, and billing periods all end. Events can follow each other in the same way, as
refills of a prescription do. They have amounts and identifiers of their own.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

from reference_agent.catalog import Kind
from reference_agent.catalog.quirks import QuirkKind
from reference_agent.catalog.shares import roughly
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.catalog.words import words
from reference_agent.evidence.traps import vocabulary
from reference_agent.evidence.traps.checks import Check, Reading, count_if
from reference_agent.evidence.traps.subject import FAR_FUTURE, Field, Subject, listed, names, spelled_out
from reference_agent.okf.markup import code

Entity = tuple[Field, ...]

_DAY = 86_400
_FEWEST_SUCCESSIONS = 3
_FEWEST_FLAGGED_SUCCESSIONS = 12  # a flag falls on the latest of two rows by chance every other time
_NEARLY_ALL = 0.9
_MOST_CHECKS = 6
_MOST_REGULAR_LENGTHS = 10  # in days: months, quarters and years have nine
_YES = ("1", "true", "t", "y", "yes", "j", "s", "x")


def suspect(subject: Subject) -> Iterator[Check]:
    times = [field for field in subject.fields if _seconds(field)]
    starts = [field for field in times if field.null_share < 0.5 and field.distinct > 1]
    pairs = [(start, end) for end in times if _open(end) for start in starts if _may_precede(start, end)]
    pairs.sort(key=lambda pair: abs(pair[1].place - pair[0].place - 1))
    flags = [field for field in subject.fields if _yes(field)]
    intervals = (
        _interval(entity, start, end, flags) for start, end in pairs for entity in _entities(subject, end)
    )
    yield from islice(intervals, _MOST_CHECKS)
    orders = [field for field in subject.fields if _is_an_order(field)][:2]
    if flags and orders:
        for entity in islice(_entities(subject, None), 1):
            if all(2 * len(entity) * part.distinct >= subject.rows / 4 for part in entity):
                yield from (_flagged(entity, order, flags[:4]) for order in orders if order not in entity)


def _seconds(field: Field) -> str:
    """SQL for the time as a number, or nothing if the column holds no times."""
    dialect = field.subject.dialect
    if field.is_number:
        time_code = field.time_code
        is_plain = time_code and (time_code.name == "YYYYMMDD" or time_code.name.startswith("epoch"))
        if not (time_code and is_plain):
            return ""
        within = (
            f"CASE WHEN {field.sql} BETWEEN {time_code.low:.0f} AND {time_code.high:.0f} THEN {field.sql} END"
        )
        return dialect.to_epoch(time_code.as_time(dialect, within))
    if field.kind is Kind.TEXT and field.days and "-" in (field.figures.low or ""):
        return dialect.to_epoch(f"CASE WHEN {dialect.is_date(field.sql)} THEN {field.sql} END")
    return dialect.to_epoch(field.sql) if field.kind.has_day else ""


def _never(end: Field) -> str:
    """The value that stands for "still open", if there is one."""
    if end.span and end.time_code:
        return "" if end.time_code.holds(end.span[1]) else end.figures.high or ""
    return (end.figures.high or "") if end.days and end.days[1].year >= FAR_FUTURE else ""


def _open(end: Field, name: str = "") -> str:
    """SQL that is true of the rows that have not ended."""
    name = name or end.bare
    tests = [f"{name} IS NULL"] if end.null_share else []
    if end.figures.has(QuirkKind.NOT_A_DATE):  # such as infinity
        tests.append(f"NOT ({end.subject.dialect.is_real_day(name)})")
    if end.figures.has(QuirkKind.EMPTY_STRING):
        tests.append(f"{name} = ''")
    if never := _never(end):
        tests.append(f"{name} = {end.literal(never)}")
    return f"({' OR '.join(tests)})" if len(tests) > 1 else "".join(tests)


def _may_precede(start: Field, end: Field) -> bool:
    has_none_ended = end.distinct == 1 and _never(end)
    if start is end or _never(start) or has_none_ended:
        return False
    return not (start.days and end.days) or start.days[0] <= end.days[0]


def _entities(subject: Subject, end: Field | None) -> Iterator[Entity]:
    """Likeliest first. There is about one for each open row."""
    parts = [
        field
        for field in subject.fields
        if field.kind in (Kind.INTEGER, Kind.TEXT, Kind.UUID)
        and (field.is_identifier or field.place < 3)
        and not (field.is_time or field.null_share or field.is_unique)
        and field.distinct > 1
    ]
    parts.sort(key=lambda field: (not field.is_identifier, -field.distinct))
    still_open = subject.rows - end.filled if end and _open(end) == f"{end.bare} IS NULL" else None
    for field in parts[:3]:
        if still_open is None or 0.4 * field.distinct <= still_open <= 1.1 * field.distinct:
            yield (field,)
    pair = tuple(sorted(parts, key=lambda field: field.place)[:2])
    if len(pair) == 2 and all(field.is_identifier for field in pair):
        combinations = pair[0].distinct * pair[1].distinct
        if still_open is None or max(field.distinct for field in pair) < still_open <= combinations:
            yield pair


def _interval(entity: Entity, start: Field, end: Field, flags: Sequence[Field]) -> Check:
    def judge(readings: list[Reading]) -> Trap | None:
        rows, followed, abutting, last_open, lengths, *agreeing = readings[0].figures
        is_a_chain = followed >= _FEWEST_SUCCESSIONS and abutting >= _NEARLY_ALL * followed
        if not is_a_chain or 2 * last_open < rows - followed:
            return None
        same = [flag for flag, count in zip(flags, agreeing, strict=True) if count == rows]
        sign = f"{code(end.name)} meets the next row's {code(start.name)}"
        # A state lasts until it changes, and each entity has one now. Bills come at regular times.
        is_a_state = last_open == rows - followed and lengths > _MOST_REGULAR_LENGTHS
        return _trap(entity, [start, end, *same[:1]], _open(end), followed / rows, sign, is_a_state)

    is_open = f"CASE WHEN {_open(end, end.sql)} THEN 1 ELSE 0 END"
    order = f"COALESCE({_seconds(start)}, -1e12), {is_open}, {_seconds(end)}"
    cells = [
        f"LEAD({_seconds(start)}) OVER (PARTITION BY {listed(entity)} ORDER BY {order}) AS _next",
        f"{_seconds(start)} AS _start",
        f"{_seconds(end)} AS _end",
        f"{is_open} AS _open",
        *(f"CASE WHEN {_yes(flag, flag.sql)} THEN 1 ELSE 0 END AS _flag{i}" for i, flag in enumerate(flags)),
    ]
    # An end is the next start itself, the instant before it, or the day before it.
    abuts = f"_next - _end BETWEEN -0.01 AND 1.01 OR ABS(_next - _end - {_DAY}) < 0.01"
    figures = [
        "COUNT(*)",
        "COUNT(_next)",
        count_if(abuts),
        count_if("_next IS NULL AND _open = 1"),
        f"COUNT(DISTINCT ROUND((_next - _start) / {_DAY}))",
        *(count_if(f"_flag{i} = _open") for i in range(len(flags))),
    ]
    return Check(figures, f"FROM (SELECT {', '.join(cells)} {start.subject.origin}) AS _v", judge)


def _is_an_order(field: Field) -> bool:
    """A time, or a number that counts from 0 or 1."""
    counts = field.kind is Kind.INTEGER and field.span in ((0, field.distinct - 1), (1, field.distinct))
    is_small = 2 < field.distinct <= 50 and not field.parent
    return not field.null_share and ((field.is_time and field.distinct > 1) or (counts and is_small))


def _yes(flag: Field, name: str = "") -> str:
    """SQL that is true where a flag is set, or nothing if the column is no flag."""
    yes = [value for value in flag.figures.values if value.lower() in _YES]
    if flag.distinct != 2 or len(yes) != 1 or flag.parent or (flag.is_number and flag.span != (0, 1)):
        return ""
    return f"{name or flag.bare} = {flag.literal(yes[0])}"


def _flagged(entity: Entity, order: Field, flags: Sequence[Field]) -> Check:
    """With no end, a flag on just the latest row of each entity says the same."""

    def judge(readings: list[Reading]) -> Trap | None:
        rows, followed, *agreeing = readings[0].figures
        flag = next((flag for flag, count in zip(flags, agreeing, strict=True) if count == rows), None)
        if flag is None or followed < _FEWEST_FLAGGED_SUCCESSIONS:
            return None
        sign = f"{code(flag.name)} is set on just the latest by {code(order.name)}"
        return _trap(entity, [order, flag], _yes(flag), followed / rows, sign)

    place = f"RANK() OVER (PARTITION BY {listed(entity)} ORDER BY {order.sql} DESC)"
    cells = [f"CASE WHEN {place} = 1 THEN 1 ELSE 0 END AS _last"]
    cells += [
        f"CASE WHEN {_yes(flag, flag.sql)} THEN 1 ELSE 0 END AS _flag{i}" for i, flag in enumerate(flags)
    ]
    figures = ["COUNT(*)", count_if("_last = 0"), *(count_if(f"_flag{i} = _last") for i in range(len(flags)))]
    return Check(figures, f"FROM (SELECT {', '.join(cells)} {order.subject.origin}) AS _v", judge)


def _trap(
    entity: Entity,
    columns: Sequence[Field],
    current: str,
    earlier: float,
    sign: str,
    is_a_state: bool = False,
) -> Trap:
    share = roughly(earlier).capitalize()
    evidence = f"{share} of the rows are earlier versions of their {spelled_out(entity)}: {sign}."
    trap = Trap(TrapKind.VERSIONS, names(columns), filter=current, key=names(entity), evidence=evidence)
    own = _signs_of_events(entity, is_a_state)
    if len(own) <= _signs_of_versions(columns) or any(field.is_loaders for field in columns):
        return trap
    return trap.doubted(f"Each row has its own {spelled_out(own)}, so it may be an event that counts.")


def _signs_of_events(entity: Entity, is_a_state: bool) -> list[Field]:
    """An amount, an identifier of the row, and a reference to its occasion, such as a visit.

    An amount that a state has from its start, such as a rent, is none.
    """
    subject = entity[0].subject
    is_price_list = vocabulary.PRICE.occurs_in(words(subject.table.name))
    amounts = [] if is_price_list else [field for field in subject.amounts if field not in entity]
    # A bare `id` numbers the rows of any table.
    ids = [own] if (own := subject.own_id) and (amounts or len(own.words) > 1) else []
    amounts = [field for field in amounts if ids or field.null_share or not is_a_state]
    most = max(field.distinct for field in entity)
    occasions = [f for f in subject.contents if f.parent and not f.is_time and f.distinct > 1.5 * most]
    return [*ids, *amounts[:1], *occasions[:1]]


def _signs_of_versions(columns: Sequence[Field]) -> int:
    """How many of the table, its times and its flag are named for versions."""
    table = words(columns[0].subject.table.name)
    named = {bool(_yes(field)) for field in columns if field.says(vocabulary.VALIDITY)}
    return vocabulary.VALIDITY.occurs_in(table) + len(named)
