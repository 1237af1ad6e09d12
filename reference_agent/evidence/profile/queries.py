"""The two queries of a profile: one counts, and one lists the values that the counts make worth listing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal

from reference_agent.catalog import Column, Kind, Table
from reference_agent.catalog.identifiers import quote
from reference_agent.evidence.privacy.values import SUSPECT_GLOBS, SUSPECT_PATTERN

MARKERS = ("", "#N/A", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null")  # of a missing value
ORDERED = (Kind.TEXT, Kind.INTEGER, Kind.NUMBER, Kind.DATE, Kind.TIMESTAMP, Kind.TIME)

_MARKER_LIST = ", ".join(f"'{marker}'" for marker in MARKERS)
_END_CHARACTERS = 300
_SUSPECT_CHARACTERS = 20_000
_NUMBER = "^-?[0-9]+(?:[.][0-9]+)?$"
_DATE = (
    "^(?:[12][0-9]{3}[-/][01][0-9][-/][0-3][0-9]|[0-3]?[0-9][/.][0-3]?[0-9][/.][12][0-9]{3})(?:$|[ T][0-9])"
)

Counts = dict[str, Any]
Listing = Literal["values", "markers", "suspects"]


@dataclass(frozen=True)
class _Dialect:
    text: str  # the type
    matches: str
    is_day: str  # empty if every date is one
    length: str = ""  # of an array
    unnest: str = ", UNNEST({}) AS {}(e)"
    element: str = "{}.e"


_DIALECTS = {
    "bigquery": _Dialect(
        "STRING", "REGEXP_CONTAINS({}, '{}')", "", "ARRAY_LENGTH", ", UNNEST({}) AS {}", "{}"
    ),
    "duckdb": _Dialect("TEXT", "regexp_matches({}, '{}')", "isfinite({})", "len"),
    "postgres": _Dialect("TEXT", "{} COLLATE \"C\" ~ '{}'", "isfinite({})", "cardinality"),
    "sqlite": _Dialect("TEXT", "", "{} GLOB '[0-9]*'"),
}


@dataclass(frozen=True)
class Probe:
    """A column as a query reaches it. A repeated one has a probe for the array and one for its elements."""

    column: Column
    dialect: str
    value: str
    unnests: str  # what follows the table in FROM
    is_array: bool = False

    @property
    def text(self) -> str:
        if self.dialect == "bigquery" and self.column.kind is Kind.OTHER:
            return f"TO_JSON_STRING({self.value})"
        return self.as_text(self.value)

    def as_text(self, sql: str) -> str:
        return f"CAST({sql} AS {_DIALECTS[self.dialect].text})"


def probes(table: Table, dialect: str) -> list[Probe]:
    """In an order that keeps those with the same FROM clause together."""
    words = _DIALECTS[dialect]
    found = []
    reached: dict[tuple[str, ...], tuple[str, str]] = {(): ("_t", "")}
    for column in table.columns:
        parent, unnests = reached[column.path[:-1]]
        value = f"{parent}.{quote(column.path[-1], dialect)}"
        if column.repeated:
            found.append(Probe(column, dialect, value, unnests, is_array=True))
            alias = f"_e{len(column.path)}"
            unnests += words.unnest.format(value, alias)
            value = words.element.format(alias)
        if not (column.repeated and column.kind is Kind.RECORD):
            found.append(Probe(column, dialect, value, unnests))
        reached[column.path] = value, unnests
    return sorted(found, key=lambda probe: probe.unnests)


def aggregates(probe: Probe, is_private: bool, is_exact: bool) -> dict[str, str]:
    """What to count of one column. No value of a column known to be private is asked for."""
    value, kind = probe.value, probe.column.kind
    if probe.is_array:
        return {"filled": _count_if(f"{_DIALECTS[probe.dialect].length}({value}) > 0")}
    wanted = {"filled": f"COUNT({value})"}
    if kind not in (Kind.RECORD, Kind.OTHER):
        wanted["distinct"] = f"COUNT(DISTINCT {value})" if is_exact else f"APPROX_COUNT_DISTINCT({value})"
    if is_private:
        return wanted
    if kind is Kind.TEXT:
        text = probe.text
        real = f"CASE WHEN {text} NOT IN ({_MARKER_LIST}) THEN {text} END"
        wanted |= {
            "low": f"SUBSTR(MIN({real}), 1, {_END_CHARACTERS})",
            "high": f"SUBSTR(MAX({real}), 1, {_END_CHARACTERS})",
            "longest": f"MAX(LENGTH({text}))",
            "markers": _count_if(f"{text} IN ({_MARKER_LIST})"),
            "numbers": _count_if(_is_number(probe)),
            "dates": _count_if(_is_date(probe)),
        }
    elif kind in ORDERED:
        if is_regular := _is_regular(probe):
            value = f"CASE WHEN {is_regular} THEN {value} END"
            wanted["regular"] = _count_if(is_regular)
        wanted |= {"low": probe.as_text(f"MIN({value})"), "high": probe.as_text(f"MAX({value})")}
    is_opaque = probe.dialect == "bigquery" and "JSON" not in probe.column.type
    if kind is Kind.TEXT or (kind is Kind.OTHER and not is_opaque):
        wanted["suspects"] = _count_if(_is_suspect(probe))
    return wanted


def counts_sql(plan: dict[Probe, dict[str, str]], relation: str, key: Sequence[str]) -> str:
    """One row with every aggregate. In one statement, BigQuery bills each column and each table once."""
    parts: list[str] = []
    for unnests, group in groupby(plan, key=lambda probe: probe.unnests):
        terms = ["COUNT(*)", *(term for probe in group for term in plan[probe].values())]
        named = ", ".join(f"{term} AS _c{len(parts)}_{i}" for i, term in enumerate(terms))
        parts.append(f"SELECT {named} FROM {relation} AS _t{unnests}")
    if key:
        repeated = f"SELECT 1 AS one FROM {relation} AS _t GROUP BY {', '.join(key)} HAVING COUNT(*) > 1"
        parts.append(f"SELECT COUNT(*) AS _repeated FROM ({repeated}) AS _d")
    if len(parts) == 1:
        return parts[0]
    return "SELECT * FROM " + " CROSS JOIN ".join(f"({part}) AS _p{i}" for i, part in enumerate(parts))


def read_counts(plan: dict[Probe, dict[str, str]], row: Sequence[Any]) -> Iterator[tuple[Probe, Counts]]:
    cells = iter(row)
    for _, group in groupby(plan, key=lambda probe: probe.unnests):
        rows = next(cells)
        for probe in group:
            yield probe, {"rows": rows} | {name: next(cells) for name in plan[probe]}


def listings_sql(wanted: Sequence[tuple[Probe, Listing, int]], relation: str) -> str:
    """Rows of (place in `wanted`, value, count), each list up to its limit."""
    parts = []
    for place, (probe, listing, limit) in enumerate(wanted):
        text, where, order = probe.text, f"{probe.value} IS NOT NULL", "3 DESC, 2"
        if listing == "markers":
            where = f"{text} IN ({_MARKER_LIST})"
        elif listing == "suspects":
            text, where = f"SUBSTR({text}, 1, {_SUSPECT_CHARACTERS})", _is_suspect(probe)
            # E-mail addresses come first, so that many harmless long numbers cannot crowd one out.
            order = f"MAX(CASE WHEN {probe.text} LIKE '%@%' THEN 1 ELSE 0 END) DESC, 2"
        parts.append(
            f"SELECT * FROM (SELECT {place} AS _place, {text} AS _value, COUNT(*) AS _count"
            f" FROM {relation} AS _t{probe.unnests} WHERE {where} GROUP BY 2 ORDER BY {order} LIMIT {limit})"
            f" AS _l{place}"
        )
    return " UNION ALL ".join(parts)


def _count_if(condition: str) -> str:
    return f"COUNT(CASE WHEN {condition} THEN 1 END)"


def _is_regular(probe: Probe) -> str:
    """Excludes NaN, infinities and SQLite's words among dates, which would hide the range of the rest."""
    if probe.column.kind is Kind.NUMBER:
        return f"{probe.value} - {probe.value} = 0"  # the one test that every engine has
    if probe.column.kind in (Kind.DATE, Kind.TIMESTAMP):
        return _DIALECTS[probe.dialect].is_day.format(probe.value)
    return ""


def _is_number(probe: Probe) -> str:
    text = probe.text
    if probe.dialect == "sqlite":
        digits = f"LTRIM({text}, '-')"
        return f"{digits} GLOB '[0-9]*' AND {digits} NOT GLOB '*[^0-9.]*' AND {text} NOT GLOB '*.*.*'"
    return _DIALECTS[probe.dialect].matches.format(text, _NUMBER)


def _is_date(probe: Probe) -> str:
    text = probe.text
    if probe.dialect == "sqlite":
        year = "[12][0-9][0-9][0-9]"
        shapes = (f"{year}[-/][01][0-9][-/][0-3][0-9]*", f"[0-3][0-9][/.][0-3][0-9][/.]{year}*")
        return " OR ".join(f"{text} GLOB '{shape}'" for shape in shapes)
    return f"LENGTH({text}) >= 8 AND " + _DIALECTS[probe.dialect].matches.format(text, _DATE)


def _is_suspect(probe: Probe) -> str:
    text = probe.text
    if probe.dialect == "sqlite":
        test = " OR ".join(f"{probe.value} GLOB '{glob}'" for glob in SUSPECT_GLOBS)
    else:
        test = _DIALECTS[probe.dialect].matches.format(text, SUSPECT_PATTERN)
    return f"LENGTH({text}) >= 7 AND ({test})"
