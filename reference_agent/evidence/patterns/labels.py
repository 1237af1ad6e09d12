"""A code, and the column that spells it out."""

from collections.abc import Iterator

from reference_agent.catalog import Kind
from reference_agent.catalog.detection import Labels
from reference_agent.catalog.quirks import QuirkKind
from reference_agent.evidence.traps.checks import Check, Reading
from reference_agent.evidence.traps.subject import Field, Subject

_MOST_CODES = 300
_MOST_PAIRS = 6
_FEWEST_ROWS = 12


def suspect(subject: Subject) -> Iterator[Check]:
    fields = [
        field
        for field in subject.fields
        if 1 < field.distinct <= min(_MOST_CODES, field.filled / 2)
        and field.filled >= _FEWEST_ROWS
        and field.kind in (Kind.TEXT, Kind.INTEGER)
        and not (field.figures.private or field.figures.hides_rare_values or field.is_time)
    ]
    pairs = ((code, label) for code in fields for label in fields if _may_label(code, label))
    for code, label in sorted(pairs, key=lambda pair: abs(pair[0].place - pair[1].place))[:_MOST_PAIRS]:
        yield _check(code, label)


def _may_label(code: Field, label: Field) -> bool:
    if (code.distinct, code.filled) != (label.distinct, label.filled) or label.kind is not Kind.TEXT:
        return False
    if label.figures.has(QuirkKind.NUMBERS_AS_TEXT):
        return False
    if code.kind is Kind.INTEGER:
        return code.is_identifier or (bool(code.figures.values) and abs(code.place - label.place) == 1)
    return 0 < 1.5 * _length(code) <= _length(label)


def _length(field: Field) -> float:
    values = field.figures.values
    return sum(map(len, values)) / len(values) if values else 0


def _check(code: Field, label: Field) -> Check:
    listed = label.figures.values if label.figures.values_are_complete else ()

    def judge(readings: list[Reading]) -> list[Labels]:
        if len(readings) != code.distinct or any(reading.figures[0] != 1 for reading in readings):
            return []
        places = {reading.label or "": int(reading.figures[1]) for reading in readings}
        order = sorted(places)
        if code.kind is Kind.INTEGER:
            order.sort(key=len)  # so that 9 comes before 10
        pairs = tuple((value, listed[places[value] - 1]) for value in order) if all(places.values()) else ()
        return [Labels(code.name, label.name, pairs)]

    # A check gives one text a row, so the label comes back as its place in the profile's list.
    cases = " ".join(f"WHEN {label.literal(value)} THEN {place}" for place, value in enumerate(listed, 1))
    first = f"MIN({label.text})"
    has_one = f"CASE WHEN {first} = MAX({label.text}) THEN 1 END"
    figures = [has_one, f"CASE {first} {cases} END" if listed else "0"]
    rest = f"{code.subject.origin} WHERE {code.sql} IS NOT NULL GROUP BY 2 LIMIT {2 * _MOST_CODES}"
    with_several = (
        f"SELECT 1 AS one {code.subject.first_rows([code, label])} WHERE {code.sql} IS NOT NULL"
        f" GROUP BY {code.text} HAVING {first} <> MAX({label.text})"
    )
    return Check(figures, rest, judge, code.text, with_several)
