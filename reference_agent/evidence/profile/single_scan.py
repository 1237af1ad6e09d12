"""A profile's counts and lists from one statement that names the table once, in GoogleSQL.

BigQuery bills a column again in each statement, draws another sample for each, and lets none name a sample
twice. So every row is turned into cells of (place, text), equal cells are counted, and all figures come
from those counts.
"""

import json
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from itertools import groupby
from typing import Any

from reference_agent.catalog import Column, Kind
from reference_agent.engines.protocol import Row
from reference_agent.evidence.profile import figures
from reference_agent.evidence.profile.queries import Counted, Listing, Probe, aggregates, selection

_SQL_TYPES = {"INTEGER": "INT64", "FLOAT": "FLOAT64", "BOOLEAN": "BOOL"}
_LISTED_KINDS = (Kind.TEXT, Kind.INTEGER, Kind.BOOLEAN)


class SingleScan:
    def __init__(
        self, probes: Sequence[Probe], private: Container[str], shows_values: bool, key: Sequence[str]
    ) -> None:
        self._probes, self._key, self._shows_values = probes, key, shows_values
        # Columns of one type and privacy share their aggregates: a place's cells are cast back to that type.
        places: dict[tuple[Column, bool], list[int]] = defaultdict(list)
        for place, probe in enumerate(probes):
            is_private = probe.column.name in private
            places[_type_of(probe, is_private), is_private].append(place)
        self._slots = [
            (Probe(column, probes[0].dialect, f"_v{number}", "", weight="_n"), is_private, members)
            for number, ((column, is_private), members) in enumerate(places.items())
        ]
        self._terms = [dict(self._terms_of(slot, is_private)) for slot, is_private, _ in self._slots]

    def sql(self, relation: str) -> str:
        slots = ", ".join(
            f"IF(_place IN ({', '.join(map(str, members))}), {_cast_back(slot.column)}, NULL) AS {slot.value}"
            for slot, _, members in self._slots
        )
        terms = ", ".join(term for terms in self._terms for term in terms.values())
        return (
            f"SELECT _place, SUM(_n), COUNTIF(_n > 1), {terms} FROM (SELECT _place, _n, {slots} FROM ("
            f"SELECT _c.place AS _place, _c.text AS _text, COUNT(*) AS _n"
            f" FROM (SELECT {self._cells()} AS _cells FROM {relation} AS _t) AS _r, UNNEST(_r._cells) AS _c"
            f" GROUP BY 1, 2"
            # A place needs a row also if it has no cell.
            f" UNION ALL SELECT _p, NULL, 0 FROM UNNEST(GENERATE_ARRAY(0, {len(self._probes)})) AS _p"
            f") AS _counts) AS _typed GROUP BY _place"
        )

    def read(self, rows: Sequence[Row]) -> Counted:
        by_place = {row[0]: row for row in rows}
        counted = Counted(repeated_keys=by_place[len(self._probes)][2])
        start = 3
        for (_, _, members), terms in zip(self._slots, self._terms, strict=True):
            for place in members:
                cells = dict(zip(terms, by_place[place][start:], strict=False))
                self._read_place(self._probes[place], by_place[place][1], cells, counted)
            start += len(terms)
        return counted

    def _read_place(self, probe: Probe, rows: int, cells: dict[str, Any], counted: Counted) -> None:
        for listing in figures.LONGEST_LISTS:
            listed = json.loads(cells.pop(f"list of {listing}", None) or "null") or ()
            counted.lists[probe, listing] = [(each["v"], each["n"]) for each in listed if each]
        if probe.is_array or probe.column.kind in (Kind.RECORD, Kind.OTHER):
            cells = {name: cell for name, cell in cells.items() if name in ("filled", "suspects")}
        counted.counts[probe] = {"rows": rows, **cells}

    def _terms_of(self, slot: Probe, is_private: bool) -> Iterator[tuple[str, str]]:
        is_opaque = slot.column.kind is Kind.BYTES
        counts = aggregates(slot, is_private or is_opaque, is_exact=True)
        yield from counts.items()
        listings: list[Listing] = ["suspects"] if "suspects" in counts else []
        if self._shows_values and not is_private and slot.column.kind in _LISTED_KINDS:
            listings += ["values", "markers"] if "markers" in counts else ["values"]
        for listing in listings:
            text, where, rank = selection(slot, listing)
            if listing == "values":
                where += f" AND LENGTH({text}) <= {figures.LONGEST_VALUE}"
            # Values that do not belong sort last, since the emulator keeps nulls where there is a LIMIT.
            order = f"IF({where}, {rank or '_n'}, -1) DESC, {text}"
            yield (
                f"list of {listing}",
                f"TO_JSON_STRING(ARRAY_AGG(IF({where}, STRUCT({text} AS v, _n AS n), NULL) IGNORE NULLS"
                f" ORDER BY {order} LIMIT {figures.LONGEST_LISTS[listing]}))",
            )

    def _cells(self) -> str:
        """An array with the cells of one row. The place after the last column's is the declared key's."""
        arrays = []
        for unnests, group in groupby(enumerate(self._probes), key=lambda each: each[1].unnests):
            cells = f"[{', '.join(_cell(place, _text_of(probe)) for place, probe in group)}]"
            if unnests:
                cells = f"ARRAY(SELECT _c FROM {unnests.removeprefix(', ')}, UNNEST({cells}) AS _c)"
            arrays.append(cells)
        if self._key:
            parts = ", ".join(f"{part} AS k{number}" for number, part in enumerate(self._key))
            arrays.append(f"[{_cell(len(self._probes), f'TO_JSON_STRING(STRUCT({parts}))')}]")
        return f"ARRAY_CONCAT({', '.join(arrays)})" if len(arrays) > 1 else arrays[0]


def _cell(place: int, text: str) -> str:
    return f"STRUCT({place} AS place, {text} AS text)"


def _text_of(probe: Probe) -> str:
    """Null for a null or an empty array, and empty where nothing else is asked of the value."""
    value, column = probe.value, probe.column
    if probe.is_array:
        return f"IF(ARRAY_LENGTH({value}) > 0, '', NULL)"
    if column.kind is Kind.BYTES:
        return f"TO_HEX({value})"
    if column.kind in (Kind.RECORD, Kind.OTHER):
        return f"IF({value} IS NULL, NULL, {probe.text if probe.dialect.can_search(column) else repr('')})"
    return probe.text


def _type_of(probe: Probe, is_private: bool) -> Column:
    """What the cells are cast back to. `BYTES` stands for text of which only the counts matter."""
    column = probe.column
    name = column.type.removeprefix("ARRAY<").removesuffix(">")
    if not (probe.is_array or is_private) and probe.dialect.can_search(column):
        return Column((), "STRING", Kind.TEXT)
    if probe.is_array or is_private or column.kind in (Kind.BYTES, Kind.RECORD, Kind.OTHER):
        return Column((), "STRING", Kind.BYTES)
    return Column((), _SQL_TYPES.get(name, name), column.kind)


def _cast_back(column: Column) -> str:
    return "_text" if column.type == "STRING" else f"SAFE_CAST(_text AS {column.type})"
