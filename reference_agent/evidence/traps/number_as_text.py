"""Figures stored as text, which sort by their first digit, and which a cast refuses or cuts short.

One query gives the shapes of the values, with `9` for each digit. They settle how the numbers are written.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from reference_agent.catalog import Kind
from reference_agent.catalog.dialect import word_set
from reference_agent.catalog.quirks import QuirkKind
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.evidence.privacy.rare import FEWEST_PEOPLE
from reference_agent.evidence.traps import vocabulary
from reference_agent.evidence.traps.checks import Check, Reading, count_if
from reference_agent.evidence.traps.subject import Field, Subject
from reference_agent.okf.markup import code

_SIGNS = "$€£¥%"
_NINES = str.maketrans("012345678", "9" * 9)
_MOST_SHAPES = 100
_LONGEST = 30
_MOST_OTHER_TEXTS = 4
_LONGEST_OTHER_TEXT = 12
_FEWEST_VALUES = 5
_MANY_VALUES = 20
# Words that end the name of a code which looks like a figure.
_CODES = word_set("version release sku postal year section icd fax mobile phone tel account serial card")


@dataclass(frozen=True)
class _Notation:
    thousands: str
    point: str

    def fits(self, shape: str) -> bool:
        whole = rf"9+|9{{1,3}}({re.escape(self.thousands)}999)+"
        number = rf"({whole})({re.escape(self.point)}9+)?|{re.escape(self.point)}9+"
        return bool(re.fullmatch(rf"-?[{_SIGNS}]?-?({number}) ?[{_SIGNS}]?", shape.strip(" ")))


_NOTATIONS = (_Notation(",", "."), _Notation(".", ","))


def suspect(subject: Subject) -> Iterator[Check]:
    for field in subject.contents:
        if field.distinct >= _FEWEST_VALUES and _may_hold_numbers(field) and not _is_a_code(field):
            yield _check(field)


def _may_hold_numbers(field: Field) -> bool:
    if field.figures.has(QuirkKind.TEXT_AMONG_NUMBERS, QuirkKind.NUMBERS_AS_TEXT, QuirkKind.MOSTLY_NUMBERS):
        return True
    if field.kind is not Kind.TEXT:
        return False
    shapes = Counter(value.translate(_NINES) for value in field.seen)
    fitting = sum(n for shape, n in shapes.items() if any(notation.fits(shape) for notation in _NOTATIONS))
    return 2 * fitting >= shapes.total() > 0


def _is_a_code(field: Field) -> bool:
    if field.parent or field.is_referred_to or field.is_time:
        return True
    return any(vocabulary.IDENTIFIER.has(word) or word in _CODES for word in field.words[-1:])


def _is_named_as_figure(field: Field) -> bool:
    lists = (vocabulary.MONEY, vocabulary.COUNT, vocabulary.NEVER_ZERO)
    return any(each.has(word) for each in lists for word in {*field.words[-1:]} - vocabulary.VALUE)


def _check(field: Field) -> Check:
    def judge(readings: list[Reading]) -> Trap | None:
        counts = {reading.label or "": reading.figures[0] for reading in readings}
        # `0,125` has a decimal comma, whatever `1,250` has.
        notations = _NOTATIONS[1:] if any(reading.figures[2] for reading in readings) else _NOTATIONS
        notation = max(notations, key=lambda each: sum(counts[shape] for shape in filter(each.fits, counts)))
        shapes = list(filter(notation.fits, counts))
        others = {shape: count for shape, count in counts.items() if shape not in shapes}
        numbers = sum(counts[shape] for shape in shapes)
        misfits = sum(count for shape, count in others.items() if "9" in shape)
        has_zeros_in_front = any(reading.figures[1] for reading in readings if reading.label in shapes)
        if 2 * numbers < field.filled or misfits > 0.02 * numbers or has_zeros_in_front:
            return None
        is_whole = all(re.fullmatch("9+", shape.strip(" ")) for shape in shapes)
        is_plain = not is_whole or _is_named_as_figure(field) or field.is_number
        if not is_plain and (not "".join(others).strip() or max(map(len, shapes)) > 5):
            return None  # nothing tells them from codes, and the profile says how they are stored
        is_complete = sum(counts.values()) == field.filled and not field.subject.profile.scope
        trap = _trap(field, notation, shapes, others, is_complete)
        return trap if is_plain or field.distinct >= _MANY_VALUES else trap.doubted("They may be codes.")

    shape, digits = field.text, f"TRIM({field.text})"
    for digit in "012345678":
        shape = f"REPLACE({shape}, '{digit}', '9')"
    zero_in_front = f"{digits} LIKE '0%' AND SUBSTR({digits}, 2, 1) BETWEEN '0' AND '9'"
    rows = f"{field.subject.origin} WHERE LENGTH({field.text}) <= {_LONGEST}"
    rest = f"{rows} GROUP BY 2 ORDER BY COUNT(*) DESC, 2 LIMIT {_MOST_SHAPES}"
    return Check(["COUNT(*)", count_if(zero_in_front), count_if(f"{digits} LIKE '0,%'")], rest, judge, shape)


def _trap(
    field: Field, notation: _Notation, shapes: Sequence[str], others: dict[str, float], is_complete: bool
) -> Trap:
    dialect, written = field.subject.dialect, {*"".join(shapes)}
    # The few other texts are named, unless one of them may be somebody's own.
    fewest = FEWEST_PEOPLE if field.figures.of_people else 1
    are_marks = all("9" not in t and len(t) <= _LONGEST_OTHER_TEXT and n >= fewest for t, n in others.items())
    is_listed = is_complete and are_marks and len(others) <= _MOST_OTHER_TEXTS
    texts = sorted(others) if is_listed else []
    text = field.bare
    for other in texts:
        text = f"NULLIF({text}, {dialect.literal(other)})"
    for sign in sorted(written & {*_SIGNS, notation.thousands, " "}):
        text = f"REPLACE({text}, {dialect.literal(sign)}, '')"
    if notation.point == "," and "," in written:
        text = f"REPLACE({text}, ',', '.')"
    number = f"CAST({text} AS {dialect.real_type})"
    stored = "has text among its numbers" if field.is_number else "holds numbers as text"
    how = ", with separators of thousands" if notation.thousands in written else ""
    return Trap(
        TrapKind.NUMBER_AS_TEXT,
        (field.name,),
        values=tuple(text for text in texts if text.strip()),
        expression=number if is_listed else f"CASE WHEN {dialect.is_number(text)} THEN {number} END",
        evidence=f"{code(field.name)} {stored}{how}.",
    )
