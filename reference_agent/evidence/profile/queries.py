"""The two queries of a profile: one counts, and one lists the values that the counts make worth listing."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import partial
from typing import Any, Literal

from reference_agent.catalog import Column, Dialect, Kind, Table
from reference_agent.catalog.measurements import STEPS_A_DECADE
from reference_agent.engines.protocol import Row
from reference_agent.evidence.privacy.values import (
    SUSPECT_GLOBS,
    SUSPECT_HINTS,
    SUSPECT_PATTERN,
    SUSPECT_SIGNS,
)

MARKERS = ("", "#N/A", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null")  # of a missing value
HUGE_BYTES = 2**20

_MARKER_LIST = ", ".join(f"'{marker}'" for marker in MARKERS)
_END_CHARACTERS = 300
_SUSPECT_CHARACTERS = 20_000
_SHORTEST_SUSPECT = 7

Counts = dict[str, Any]
Listing = Literal["values", "markers", "suspects"]


@dataclass(frozen=True)
class Probe:
    """A column as a query reaches it. A repeated one has a probe for the array and one for its elements."""

    column: Column
    dialect: Dialect
    value: str
    unnests: str  # what follows the table in FROM
    is_array: bool = False
    largest: int | None = None  # the bytes of its largest cell, if that is known
    weight: str = ""  # how many rows each row stands for, if equal values were counted before
    step: str = ""  # where its `_step` stands, if that was worked out with them

    @property
    def text(self) -> str:
        return self.dialect.column_as_text(self.value, self.column)

    @property
    def is_huge(self) -> bool:
        """Then only its nulls are counted, since each aggregate would hold a copy of that cell."""
        return (self.largest or 0) > HUGE_BYTES

    def count_if(self, condition: str) -> str:
        if self.weight:
            return f"COALESCE(SUM(CASE WHEN {condition} THEN {self.weight} END), 0)"
        return f"COUNT(CASE WHEN {condition} THEN 1 END)"


def probes(table: Table, dialect: Dialect) -> list[Probe]:
    """In an order that keeps those with the same FROM clause together."""
    found = []
    reached: dict[tuple[str, ...], tuple[str, str]] = {(): ("_t", "")}
    for column in table.columns:
        parent, unnests = reached[column.path[:-1]]
        value = f"{parent}.{dialect.quote(column.path[-1])}"
        if column.repeated:
            found.append(Probe(column, dialect, value, unnests, is_array=True))
            depth = len(column.path)
            unnests += dialect.with_elements(value, f"_r{depth}", f"_e{depth}", ",")
            value = f"_e{depth}"
        if not (column.repeated and column.kind is Kind.RECORD):
            found.append(Probe(column, dialect, value, unnests))
        reached[column.path] = value, unnests
    return sorted(found, key=lambda probe: probe.unnests)


def aggregates(probe: Probe, is_private: bool, is_exact: bool) -> dict[str, str]:
    """What to count of one column. No value of a column known to be private is asked for."""
    value, kind = probe.value, probe.column.kind
    if probe.is_array:
        return {"filled": probe.count_if(f"{probe.dialect.array_length(value)} > 0")}
    wanted = {"filled": probe.count_if(f"{value} IS NOT NULL") if probe.weight else f"COUNT({value})"}
    if probe.is_huge:
        return wanted
    if kind not in (Kind.RECORD, Kind.OTHER):
        exact = probe.dialect.exactly(value, probe.column)
        wanted["distinct"] = (
            f"COUNT(DISTINCT {exact})" if is_exact else probe.dialect.estimated_distinct(exact)
        )
    if is_private:
        return wanted
    if kind is Kind.TEXT:
        text = probe.text
        real = f"CASE WHEN {text} NOT IN ({_MARKER_LIST}) THEN {text} END"
        first = f"{test} AND " if (test := probe.dialect.may_be_a_figure(text)) else ""
        wanted |= {
            "low": probe.dialect.start_of(f"MIN({real})", _END_CHARACTERS),
            "high": probe.dialect.start_of(f"MAX({real})", _END_CHARACTERS),
            "longest": f"MAX({probe.dialect.length(text)})",
            "markers": probe.count_if(f"{text} IN ({_MARKER_LIST})"),
            "numbers": probe.count_if(first + probe.dialect.is_number(text)),
            "dates": probe.count_if(first + probe.dialect.is_date(text)),
        }
    elif kind.is_number or kind.is_time:
        value = _if_regular(probe)
        if is_regular := _is_regular(probe):
            wanted["regular"] = probe.count_if(is_regular)
        if kind.is_time and (sorts := probe.dialect.sorts_by_time(value, probe.column)):
            wanted["unsorted"] = probe.count_if(f"NOT ({sorts})")
        wanted |= {
            "low": probe.dialect.column_as_text(f"MIN({value})", probe.column),
            "high": probe.dialect.column_as_text(f"MAX({value})", probe.column),
        }
        if kind.is_number:
            wanted |= _scale(probe)
    if probe.dialect.can_search(probe.column) and (probe.largest or _SHORTEST_SUSPECT) >= _SHORTEST_SUSPECT:
        wanted["suspects"] = probe.count_if(_is_suspect(probe))
    return wanted


Lists = dict[tuple[Probe, Listing], list[tuple[str, int]]]  # values with their counts, best first


@dataclass
class Counted:
    """The answer to a counting query."""

    counts: dict[Probe, Counts] = field(default_factory=dict)
    repeated_keys: int = 0  # values of the declared key that occur more than once
    lists: Lists = field(default_factory=dict)  # if it lists values too


class CountingQuery:
    """One row with every aggregate. Each value of a `repeating` column is looked at once, with its count."""

    def __init__(
        self,
        probes: Sequence[Probe],
        private: Container[str],
        is_exact: bool,
        key: Sequence[str],
        repeating: Container[Probe] = (),
    ) -> None:
        self._key = key
        # The probes that share a FROM clause: by what it unnests, and what it groups, if anything.
        self._parts: dict[tuple[str, str], dict[Probe, dict[str, str]]] = defaultdict(dict)
        for probe in probes:
            grouped = _grouped(probe) if probe in repeating else ""
            counted = replace(probe, value="_value", weight="_n", step="_step") if grouped else probe
            wanted = aggregates(counted, probe.column.name in private, is_exact)
            if grouped:
                wanted["distinct"] = "COUNT(_value)"
            self._parts[probe.unnests, grouped][probe] = wanted

    def sql(self, relation: str) -> str:
        parts: list[str] = []
        for (unnests, grouped), plan in self._parts.items():
            rows, total = f"{relation} AS _t{unnests}", "COUNT(*)"
            if grouped:
                rows = f"(SELECT {grouped}, COUNT(*) AS _n FROM {rows} GROUP BY 1) AS _g"
                total = "COALESCE(SUM(_n), 0)"
            terms = [total, *(term for wanted in plan.values() for term in wanted.values())]
            named = ", ".join(f"{term} AS _c{len(parts)}_{i}" for i, term in enumerate(terms))
            parts.append(f"SELECT {named} FROM {rows}")
        if key := ", ".join(self._key):
            repeated = f"SELECT 1 AS one FROM {relation} AS _t GROUP BY {key} HAVING COUNT(*) > 1"
            parts.append(f"SELECT COUNT(*) AS _repeated FROM ({repeated}) AS _d")
        if len(parts) == 1:
            return parts[0]
        return "SELECT * FROM " + " CROSS JOIN ".join(f"({part}) AS _p{i}" for i, part in enumerate(parts))

    def read(self, rows: Sequence[Row]) -> Counted:
        # Some engines give a sum of counts as a decimal.
        counted, cells = Counted(), (int(cell) if isinstance(cell, Decimal) else cell for cell in rows[0])
        for plan in self._parts.values():
            total = next(cells)
            for probe, wanted in plan.items():
                counted.counts[probe] = {"rows": total} | {name: next(cells) for name in wanted}
        counted.repeated_keys = next(cells, 0)
        return counted


def selection(probe: Probe, listing: Listing) -> tuple[str, str, str]:
    """What a list shows, which values it holds, and their rank: empty if the commonest come first."""
    if listing == "markers":
        return probe.text, f"{probe.text} IN ({_MARKER_LIST})", ""
    if listing == "suspects":
        # E-mail addresses come first, so that many harmless long numbers cannot crowd one out.
        rank = f"CASE WHEN {probe.text} LIKE '%@%' THEN 1 ELSE 0 END"
        return probe.dialect.start_of(probe.text, _SUSPECT_CHARACTERS), _is_suspect(probe), rank
    return probe.text, f"{probe.value} IS NOT NULL", ""


def listings_sql(wanted: Sequence[tuple[Probe, Listing, int]], relation: str) -> str:
    """Rows of (place in `wanted`, value, count), each list up to its limit."""
    parts = []
    for place, (probe, listing, limit) in enumerate(wanted):
        text, where, rank = selection(probe, listing)
        parts.append(
            f"SELECT * FROM (SELECT {place} AS _place, {text} AS _value, COUNT(*) AS _count"
            f" FROM {relation} AS _t{probe.unnests} WHERE {where} GROUP BY 2"
            f" ORDER BY {f'MAX({rank})' if rank else 3} DESC, 2 LIMIT {limit}) AS _l{place}"
        )
    return " UNION ALL ".join(parts)


def _grouped(probe: Probe) -> str:
    step = f", {_step(probe)} AS _step" if probe.column.kind.is_number else ""
    return f"{probe.dialect.exactly(probe.value, probe.column)} AS _value{step}"


def _size(probe: Probe) -> str:
    return f"NULLIF(ABS({probe.dialect.as_real(_if_regular(probe), probe.column)}), 0)"


def _step(probe: Probe) -> str:
    """A whole number, so that the order of adding cannot change a sum."""
    return f"ROUND({STEPS_A_DECADE} * {probe.dialect.log10(_size(probe))})"


def _scale(probe: Probe) -> dict[str, str]:
    step = probe.step or _step(probe)
    times = f" * {probe.weight}" if probe.weight else ""
    return {
        "sized": probe.count_if(f"{probe.step or _size(probe)} IS NOT NULL"),
        "steps": f"SUM({step}{times})",
        "squares": f"SUM({step} * {step}{times})",
    }


def _if_regular(probe: Probe) -> str:
    return f"CASE WHEN {test} THEN {probe.value} END" if (test := _is_regular(probe)) else probe.value


def _is_regular(probe: Probe) -> str:
    """Excludes NaN, infinities and SQLite's words among dates, which would hide the range of the rest."""
    if probe.column.kind is Kind.NUMBER:
        return probe.dialect.is_finite(probe.value)
    if probe.column.kind.has_day:
        return probe.dialect.is_real_day(probe.value)
    return ""


def _is_suspect(probe: Probe) -> str:
    may_match = partial(probe.dialect.may_match, probe.value, probe.text)
    has_sign = may_match("|".join(SUSPECT_SIGNS), [f"*{sign}*" for sign in SUSPECT_SIGNS])
    has_hint = " OR ".join(may_match(hint, ["*"]) for hint in SUSPECT_HINTS)
    matches = may_match(SUSPECT_PATTERN, SUSPECT_GLOBS)
    return f"LENGTH({probe.text}) >= {_SHORTEST_SUSPECT} AND ({has_sign}) AND ({has_hint}) AND ({matches})"
