"""Times stored as numbers or as text, which compare and sort wrongly with a date."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from reference_agent.catalog import Kind
from reference_agent.catalog.quirks import QuirkKind
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.evidence.traps import vocabulary
from reference_agent.evidence.traps.checks import Check, Reading, count_if
from reference_agent.evidence.traps.subject import Field, Subject
from reference_agent.evidence.traps.time_codes import TimeCode
from reference_agent.okf.markup import code

_ISO = "%Y-%m-%d"
_DAYS = (
    *(_ISO, "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%b %d, %Y", "%B %d, %Y"),
)
_CLOCKS = ("", " %H:%M:%S", " %H:%M", "%H%M%S")
_SHOWN = {"Y": "YYYY", "y": "YY", "m": "MM", "d": "DD", "b": "Mon", "B": "Month"}
_SHOWN |= {"H": "HH", "M": "MI", "S": "SS"}
_ISO_START = re.compile(r"\d{4}-\d\d-\d\d")
_LOOKS_LIKE_A_DAY = re.compile(
    r"\d{1,4}[-/. ]\w{1,3}[-/. ]\d{2,4}\b.*|[A-Z][a-z]+ \d\d?, \d{4}|\d{10}(\d{3})?"
)
_TRIED = 300
_FEWEST_VALUES = 5
_FEWEST_BEYOND_CHANCE = 30


def suspect(subject: Subject) -> Iterator[Check]:
    for field in subject.contents:
        if field.figures.private or field.distinct < 2:
            continue
        if field.time_code:
            # The key of a calendar table is meant to be joined, not read.
            if not (field.parent or field.is_referred_to):
                yield _numbers(field, field.time_code)
        elif field.kind is Kind.INTEGER:
            fits_a_clock = field.span and field.span[0] >= 0 and 1200 < field.span[1] <= 2400
            if fits_a_clock and "time" in field.words[-1:]:
                yield _clock(field)
        elif _may_be_text(field):
            yield _texts(field)


def _numbers(field: Field, time_code: TimeCode) -> Check:
    def judge(readings: list[Reading]) -> Trap | None:
        real, fitting, low, high = readings[0].figures
        is_named = field.says(vocabulary.TIME)
        # Serial numbers lie close together, whatever they start from.
        is_spread = time_code.pattern or high - low >= max(10 * field.distinct, high / 20_000)
        if not real or fitting < real or not (is_named or (is_spread and field.distinct >= _FEWEST_VALUES)):
            return None
        evidence = f"Every value of {code(field.name)} is a plausible time in this encoding."
        trap = _trap(field, time_code.name, time_code.as_time(field.subject.dialect, field.bare), evidence)
        is_plain = is_named or field.distinct >= _FEWEST_BEYOND_CHANCE or time_code.pattern
        return trap if is_plain else trap.doubted("So few numbers may lie in that range by chance.")

    fits = f"{field.sql} BETWEEN {time_code.low:.0f} AND {time_code.high:.0f}"
    if time_code.pattern:
        fits += f" AND SUBSTR({field.text}, 5, 2) BETWEEN '01' AND '12'"
        fits += f" AND SUBSTR({field.text}, 7, 2) <= '31'"
    real = (
        f"{field.sql} > 0 AND {field.text} NOT LIKE '9999%' AND {field.sql} NOT IN (2147483647, 253402300799)"
    )
    figures = ["COUNT(*)", count_if(fits), f"MIN({field.sql})", f"MAX({field.sql})"]
    return Check(figures, f"{field.subject.origin} WHERE {real}", judge)


def _clock(field: Field) -> Check:
    """A duration in minutes has as many values that end in 60 to 99 as any others."""

    def judge(readings: list[Reading]) -> Trap | None:
        evidence = f"No value of {code(field.name)} ends in 60 to 99, so a difference is not in minutes."
        return None if readings[0].figures[0] or field.distinct < 50 else _trap(field, "HHMM", "", evidence)

    minutes = field.subject.dialect.remainder(field.sql, 100)
    return Check([count_if(f"{minutes} >= 60")], field.subject.origin, judge)


def _may_be_text(field: Field) -> bool:
    figures = field.figures
    ends = [end for end in (figures.low, figures.high, *figures.values[:1]) if end]
    is_iso = bool(ends) and all(map(_ISO_START.match, ends))
    if not field.subject.dialect.has_time_types:
        if is_iso:
            return False  # that is how such an engine stores a time
        if field.kind.has_day:
            return True
    if field.kind is not Kind.TEXT or field.parent:
        return False
    if figures.has(QuirkKind.DATES_AS_TEXT, QuirkKind.MOSTLY_DATES):
        return True
    return all(map(_LOOKS_LIKE_A_DAY.fullmatch, ends)) if ends else field.says(vocabulary.TIME)


def _texts(field: Field) -> Check:
    dialect = field.subject.dialect

    def judge(readings: list[Reading]) -> Trap | None:
        values = [reading.label for reading in readings if reading.label]
        for unit, digits, scale in (("seconds", 10, ""), ("milliseconds", 13, " / 1000")):
            are_epochs = values and all(re.fullmatch(rf"1\d{{{digits - 1}}}", v) for v in values)
            if are_epochs and field.says(vocabulary.TIME):
                seconds = f"CAST({field.bare} AS {dialect.real_type}){scale}"
                evidence = f"The values of {code(field.name)} are plausible times in this encoding."
                return _trap(field, f"epoch {unit}", dialect.from_epoch(seconds), evidence)
        patterns = [pattern for value in values if (pattern := _patterns(value))]
        if not patterns or len(patterns) < 0.9 * len(values):
            return None
        common = [each for each in patterns[0] if all(each in others for others in patterns)]
        is_padded = len({*map(len, values)}) == 1
        is_iso = all(map(_ISO_START.match, values)) or (common == [_ISO] and is_padded)
        if is_iso and not dialect.has_time_types:
            return None  # that is how such an engine stores a time
        evidence = f"The values of {code(field.name)} are times written as text"
        if len(common) != 1:
            shown = " or ".join(map(_shown, common)) or "several formats"
            return _trap(field, shown, "", f"{evidence}, and the data does not settle on one format.")
        text = field.bare
        if is_padded and field.figures.has(QuirkKind.EMPTY_STRING, QuirkKind.MARKER, QuirkKind.MOSTLY_DATES):
            text = f"CASE WHEN LENGTH({text}) = {len(values[0])} THEN {text} END"
        if common == [_ISO] and is_padded:
            return _trap(field, "ISO 8601", dialect.as_time(text), f"{evidence}.")
        expression = dialect.parse_time(text, common[0]) if is_padded or dialect.has_time_types else ""
        order = "" if is_padded and common[0].startswith("%Y") else ", which does not sort by time"
        return _trap(field, _shown(common[0]), expression, f"{evidence}{order}.")

    # Values from both ends of the alphabet: only a day above 12 tells days from months.
    rows = f"{field.subject.origin} WHERE LENGTH({field.text}) BETWEEN 6 AND 40"
    ranked = (
        "SELECT _value, ROW_NUMBER() OVER (ORDER BY _value) AS _n, COUNT(*) OVER () AS _all"
        f" FROM (SELECT DISTINCT {field.text} AS _value {rows}) AS _d"
    )
    rest = f"FROM ({ranked}) AS _v WHERE _n <= {_TRIED // 2} OR _all - _n < {_TRIED // 2}"
    return Check(["0"], rest, judge, "_value")


def _patterns(value: str) -> list[str]:
    if re.match(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d", value):
        return [_ISO]
    found = []
    shape = re.sub(r"[^\W_]+", "", value)
    for pattern in (day + clock for day in _DAYS for clock in _CLOCKS):
        if re.sub("%.", "", pattern) != shape or (not shape and len(value) != len(_shown(pattern))):
            continue
        with suppress(ValueError):
            if datetime.strptime(value, pattern).year >= 1753:
                found.append(pattern)
    return found


def _shown(pattern: str) -> str:
    return re.sub("%(.)", lambda match: _SHOWN[match[1]], pattern)


def _trap(field: Field, encoding: str, expression: str, evidence: str) -> Trap:
    return Trap(
        TrapKind.ENCODED_TIME, (field.name,), encoding=encoding, expression=expression, evidence=evidence
    )
