"""The type of a CSV column: the first form that every one of its values fits, or else text."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import duckdb

from reference_agent.catalog.words import words

# What statistics offices print in place of a figure that is secret, unreliable or not yet known.
WITHHELD = ("*", "**", "***", "..", "...", "…", ":", "--", "–", "—")
# Among numbers, dates and booleans these are missing values, in any letter case. Among text they are text.
MISSING = (
    *("na", "n/a", "n.a.", "null", "none", "nan", "nat", "\\n", "-", "."),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
    *WITHHELD,
)
SAMPLE_ROWS = 200
DATES = ("date", "day", "at", "on", "due", "created", "updated", "datum", "fecha")
WITH_UNIT = re.compile(r"-?(?P<before>[$€£¥] ?)?-?\d[\d.,]*(?P<after> ?[$€£¥%]| [A-Za-z]{1,3})?")
SERIAL_DATE = re.compile(r"[2-5]\d{4}(\.\d+)?")  # from 1954 to 2064
# People type both `1.5` and `1.50` in a column whose name ends in one of these, and mean the same.
AMOUNTS = ("amount", "balance", "cost", "fee", "price", "rate", "revenue", "total", "weight", "eur", "usd")


@dataclass(frozen=True)
class Form:
    pattern: str
    value: str  # SQL over the cell `{0}`, which is NULL if the cell only looks right
    doubt: str = ""  # why there are two readings, in which case the column stays text
    remark: str = ""  # on a column that does get the type

    @property
    def caveat(self) -> str:
        """What a reader should know of the column, as the end of a sentence."""
        return f"is read as text, because {self.doubt}" if self.doubt else self.remark

    def typed(self, column: str) -> str:
        value = column if self.doubt else self.value.format(column)
        # Every other marker fails to convert, and so is NULL already.
        return f"nullif({value}, 'NaN')" if value.endswith("DOUBLE)") else value


WHOLE = r"-?(0|[1-9]\d{0,17})"  # a leading zero or plus, or more digits than fit, makes it a code
LEAD = r"-?[1-9]\d{0,2}"
SPACE = "[ \u00a0\u202f'’]"
CLOCK = r"\d\d?:\d\d(:\d\d(\.\d+)?)?"
ISO_DATE = r"\d{4}[-/]\d\d?[-/]\d\d?"
SLASH_DATE = r"\d\d?/\d\d?/\d{4}"
DOT_DATE = r"\d\d?\.\d\d?\.\d{4}"


def _number(thousands: str, point: str) -> Form:
    digits = f"""regexp_replace({{0}}, '[^-0-9{point}]', '', 'g')"""
    return Form(
        rf"({WHOLE}|{LEAD}({thousands}\d{{3}})+)([{point}]\d+)?",
        f"TRY_CAST(replace({digits}, ',', '.') AS DOUBLE)",
    )


def _written_dates(time_pattern: str, time_formats: Sequence[str], sql_type: str) -> list[Form]:
    def parse(*dates: str) -> str:
        formats = [date + time for date in dates for time in time_formats]
        return f"try_strptime({{0}}, {formats})::{sql_type}"

    day_first, month_first = parse("%d/%m/%Y"), parse("%m/%d/%Y")
    both = f"CASE WHEN {day_first} IS NOT NULL THEN {month_first} END"
    return [
        Form(SLASH_DATE + time_pattern, both, "day and month could be either way round"),
        Form(SLASH_DATE + time_pattern, day_first),
        Form(SLASH_DATE + time_pattern, month_first),
        Form(DOT_DATE + time_pattern, parse("%d.%m.%Y")),
        Form(r"\d\d?[ -][A-Za-z]{3,9}[ -]\d{4}" + time_pattern, parse("%d %b %Y", "%d-%b-%Y", "%d %B %Y")),
        Form(r"[A-Za-z]{3,9} \d\d?, \d{4}" + time_pattern, parse("%b %d, %Y", "%B %d, %Y")),
    ]


# `1.234` is a decimal in standard CSV, but may be a thousand where semicolons separate the fields.
POINT_OR_THOUSANDS = Form(rf"{WHOLE}|{LEAD}\.\d{{3}}", "{0}", "the point could mark decimals or thousands")
DECIMAL = Form(
    rf"({WHOLE}|({WHOLE}|-)?\.\d+)(e\d+|[eE][-+]\d+)?|{WHOLE}\.\d+E\d+|-?(?i:inf|infinity)",
    "TRY_CAST({0} AS DOUBLE)",
)
FORMS = (
    Form(rf"{WHOLE}(\.0)?", "TRY_CAST({0} AS BIGINT)"),  # pandas writes 12.0 in a column with gaps
    POINT_OR_THOUSANDS,
    DECIMAL,
    Form(rf"{WHOLE}|{LEAD},\d{{3}}", "{0}", "the comma could mark decimals or thousands"),
    _number(",", "."),
    _number(r"\.", ","),
    _number(SPACE, "."),
    _number(SPACE, ","),
    Form("(?i:true|false)", "TRY_CAST({0} AS BOOLEAN)"),
    Form(ISO_DATE, "TRY_CAST({0} AS DATE)"),
    Form(f"{ISO_DATE}([T ]{CLOCK})?", "TRY_CAST({0} AS TIMESTAMP)"),
    Form(rf"{ISO_DATE}[T ]{CLOCK}(Z| UTC|[-+]\d\d(:?\d\d)?)", "TRY_CAST({0} AS TIMESTAMPTZ)"),
    Form(r"\d\d?:\d\d:\d\d(\.\d+)?", "TRY_CAST({0} AS TIME)"),
    *_written_dates("", [""], "DATE"),
    *_written_dates(f" {CLOCK}( [AP]M)?", [" %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"], "TIMESTAMP"),
)
TEXT = Form(".*", "nfc_normalize({0})")
DOTTED_CODE = Form(".*", "{0}", "some of its values differ only in their last zeros, as codes may")


def forms_of(
    database: duckdb.DuckDBPyConnection, table: str, columns: Mapping[str, str], separator: str
) -> dict[str, Form]:
    """The form of each column of a table of trimmed text. `columns` gives each one's name in the file."""
    forms = [form for form in FORMS if separator == ";" or form is not POINT_OR_THOUSANDS]
    sample = database.execute(f"SELECT {', '.join(columns)} FROM {table} LIMIT {SAMPLE_ROWS}").fetchall()
    found = dict.fromkeys(columns, TEXT)
    for position, column in enumerate(columns):
        # The sample only rules forms out. All rows decide, and the first form tried mostly fits.
        for form in _plausible(forms, {row[position] for row in sample}):
            [(fits, has_withheld, zeros_matter)] = database.execute(_test(table, column, form)).fetchall()
            if fits and zeros_matter and not set(words(columns[column])[-1:]) & set(AMOUNTS):
                found[column] = DOTTED_CODE
            elif fits:
                remark = _remark(columns[column], [row[position] for row in sample], has_withheld)
                found[column] = replace(form, remark=remark)
            if fits is not False:  # None means that the column has no values
                break
        if found[column] is TEXT and (doubt := _why_no_numbers([row[position] for row in sample])):
            found[column] = replace(TEXT, doubt=doubt)
    return found


def _why_no_numbers(sample: list[str | None]) -> str:
    """For a column of text that a reader would take for numbers."""
    cells = [cell for cell in sample if cell and cell.lower() not in MISSING]
    matches = [WITH_UNIT.fullmatch(unicodedata.normalize("NFKC", cell)) for cell in cells]
    if not cells or not all(matches):
        return ""
    if any(match and (match["before"] or match["after"]) for match in matches):
        return "its figures have a unit or a currency sign"
    return "it has digits of full width" if any(re.search("[０-９]", cell) for cell in cells) else ""


def _remark(name: str, sample: list[str | None], has_withheld: bool) -> str:
    if has_withheld:
        return "has marks such as ** or .. in place of values, which count as null"
    cells = [cell for cell in sample if cell]
    if cells and set(words(name)) & set(DATES) and all(map(SERIAL_DATE.fullmatch, cells)):
        return "is read as numbers, which may be a spreadsheet's dates: days since 1899-12-30"
    return ""


def _plausible(forms: list[Form], cells: set[str | None]) -> list[Form]:
    values = [cell for cell in cells if cell and cell.lower() not in MISSING]
    return [form for form in forms if all(re.fullmatch(form.pattern, value) for value in values)]


def _test(table: str, column: str, form: Form) -> str:
    pattern = form.pattern.replace("'", "''")
    markers = ", ".join(f"'{marker}'" for marker in MISSING)
    fits = f"regexp_full_match(cell, '{pattern}') AND ({form.value.format('cell')}) IS NOT NULL"
    withheld = ", ".join(f"'{mark}'" for mark in WITHHELD)
    # Measurements mix `0.0` with `0.00` too, so only what could be a code counts.
    dotted = r"FILTER (regexp_full_match(cell, '[1-9]\d*\.0*[1-9]\d*'))"
    zeros_matter = (
        f"count(*) {dotted} > count(DISTINCT rtrim(cell, '0')) {dotted}" if form is DECIMAL else "false"
    )
    return (
        f"SELECT bool_and({fits}) FILTER (lower(cell) NOT IN ({markers})), bool_or(cell IN ({withheld})), "
        f"{zeros_matter} FROM (SELECT DISTINCT {column} AS cell FROM {table})"
    )
