"""The shape of values that are too many to list. A few rows suggest a mask, and all rows must fit it."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from reference_agent.catalog import Kind
from reference_agent.catalog.detection import TextShape
from reference_agent.evidence.traps.checks import Check, Reading, count_if
from reference_agent.evidence.traps.subject import ROWS, Field, Subject

_MOST_MASKS = 4
_MOST_COLUMNS = 40
_LONGEST = 64
_FEWEST_SEEN = 5
_REPEATING = 20  # rows a value, from which it pays to match each value only once
_CLASSES = {"#": "[0-9]", "A": "[A-Z]", "a": "[a-z]", "x": "[0-9a-f]"}
_MASKABLE = re.compile(r"[A-Za-z0-9 ._/:+()-]+")
_PREFIX = re.compile(r"https?://[a-z0-9.-]+/|[A-Za-z]{1,12}[-_:/]?(?=\d)|[A-Za-z]{1,12}[-_:/]")


def unlisted(subject: Subject) -> list[Field]:
    return [
        field
        for field in subject.fields
        if field.kind is Kind.TEXT
        and len(field.column.path) == 1
        and field.filled >= _FEWEST_SEEN
        and not (field.figures.private or field.figures.values_are_complete or field.is_time)
    ][:_MOST_COLUMNS]


def suspect(subject: Subject, rows: Sequence[Mapping[str, Any]]) -> Iterator[Check]:
    for field in unlisted(subject):
        values = [value for row in rows if isinstance(value := row.get(field.name), str)]
        yield _check(field, _guess(field, values))


def _check(field: Field, guess: TextShape) -> Check:
    def judge(readings: list[Reading]) -> list[TextShape]:
        misfits, shortest, longest = map(int, readings[0].figures)
        if guess.masks and not misfits:
            return [guess]
        return [TextShape(field.name, (), "" if misfits else guess.prefix, (shortest, longest))]

    subject, fits = field.subject, _fits(field, guess)
    lengths = (f"{end}({subject.dialect.length(field.text)})" for end in ("MIN", "MAX"))
    rest = subject.origin
    repeats = subject.is_large and field.filled > _REPEATING * field.distinct
    is_exact = not field.column.ignores or subject.dialect.compares_text_loosely  # where `sql` is a cast
    if fits and repeats and is_exact and not subject.is_sample:
        rest = f"FROM (SELECT DISTINCT {field.sql} AS {field.bare} {rest}) AS {ROWS}"
    return Check([count_if(f"NOT ({fits})") if fits else "0", *lengths], rest, judge)


def _guess(field: Field, values: list[str]) -> TextShape:
    if len(set(values)) < _FEWEST_SEEN:
        return TextShape(field.name)
    start = _PREFIX.match(values[0])
    prefix = start[0] if start and all(value.startswith(start[0]) for value in values) else ""
    rests = [value.removeprefix(prefix) for value in values]
    if not all(len(rest) <= _LONGEST and _MASKABLE.fullmatch(rest) for rest in rests):
        return TextShape(field.name, prefix=prefix)
    is_hexadecimal = all(re.fullmatch("[0-9a-f-]{8,}", rest) for rest in rests) and re.search(
        "[a-f]", "".join(rests)
    )
    masks = Counter(re.sub("[0-9a-f]", "x", rest) if is_hexadecimal else _mask(rest) for rest in rests)
    is_code = all(re.search("[#x]", mask) or mask.isupper() for mask in masks)
    return TextShape(
        field.name, tuple(sorted(masks)) if len(masks) <= _MOST_MASKS and is_code else (), prefix
    )


def _mask(text: str) -> str:
    return re.sub("[0-9]", "#", re.sub("[a-z]", "a", re.sub("[A-Z]", "A", text)))


def _fits(field: Field, guess: TextShape) -> str:
    """A class of characters is written alike in a regular expression and a glob."""
    start = "".join(map(_just, guess.prefix))
    globs = [start + "".join(_CLASSES.get(sign) or _just(sign) for sign in mask) for mask in guess.masks]
    if globs:
        return field.subject.dialect.may_match(field.sql, field.text, f"^({'|'.join(globs)})$", globs)
    return field.subject.dialect.may_match(field.sql, field.text, f"^{start}", [f"{start}*"]) if start else ""


def _just(sign: str) -> str:
    return f"[{sign}]" if sign in ".+()" else sign
