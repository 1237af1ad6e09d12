"""The ways in which times are written as numbers."""

from dataclasses import dataclass
from datetime import date

from reference_agent import clock
from reference_agent.catalog import Dialect

_DAY = 86_400
_YEAR = 365.25 * _DAY
_EXCEL_1970 = 25_569
_JULIAN_1970 = 2_440_587.5


@dataclass(frozen=True)
class TimeCode:
    name: str
    low: float
    high: float
    number: str = "{}"  # SQL that makes of a value the digits for `pattern`, or else the seconds since 1970
    pattern: str = ""  # where its digits are a year, a month and perhaps a day

    def as_time(self, dialect: Dialect, sql: str) -> str:
        """SQL for the real time."""
        if self.pattern:
            return dialect.parse_time(dialect.as_text(self.number.format(sql)), self.pattern)
        return dialect.from_epoch(self.number.format(sql))

    def holds(self, number: float) -> bool:
        if not self.low <= number <= self.high:
            return False
        digits = f"{number:.0f}01"
        try:
            return not self.pattern or bool(date(int(digits[:4]), int(digits[4:6]), int(digits[6:8])))
        except ValueError:
            return False


def is_no_time(number: float) -> bool:
    """Zero, a negative number or a row of nines, which stand for "none" in every code."""
    return number <= 0 or f"{number:.0f}".startswith("9999") or number in (19000101, 2**31 - 1, 253402300799)


def fitting(low: float, high: float, is_named_as_time: bool) -> TimeCode | None:
    """The code of a column with this range. Where the name is silent, only recent times are believed."""
    ends = [end for end in (low, high) if not is_no_time(end)]
    if not ends or (low == high and not is_named_as_time):
        return None
    return next((code for code in _codes(is_named_as_time) if all(map(code.holds, ends))), None)


def _codes(is_named_as_time: bool) -> list[TimeCode]:
    now = clock.now().year + 1
    first, last = (1985, now + 20) if is_named_as_time else (2005, now + 1)
    start, end = (first - 1970) * _YEAR, (last - 1970) * _YEAR
    earliest = 1900 if is_named_as_time else 1990
    codes = [
        TimeCode("YYYYMMDD", earliest * 10**4, last * 10**4, pattern="%Y%m%d"),
        TimeCode("YYYYMM", earliest * 100, last * 100, "{} * 100 + 1", "%Y%m%d"),
        TimeCode("YYYYMMDDHHMMSS", earliest * 10**10, last * 10**10, pattern="%Y%m%d%H%M%S"),
    ]
    for power, unit in enumerate(("seconds", "milliseconds", "microseconds", "nanoseconds")):
        scale = 1000**power
        seconds = f"{{}} / {scale}" if power else "{}"
        codes.append(TimeCode(f"epoch {unit}", start * scale, end * scale, seconds))
    if is_named_as_time:
        for name, zero in (("days since 1899-12-30", _EXCEL_1970), ("Julian days", _JULIAN_1970)):
            seconds = f"({{}} - {zero}) * {_DAY}.0"
            codes.append(TimeCode(name, zero + start / _DAY, zero + end / _DAY, seconds))
    return codes
