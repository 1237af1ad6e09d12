"""Version 1 kept no record of its measured lines. This makes one from what it did store.

The wording here is that version's, so it must not follow the product's. It reads the stored JSON as it
is, for the same reason.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from reference_agent.catalog import ColumnProfile
from reference_agent.errors import DocumentError
from reference_agent.okf import markup
from reference_agent.okf.document import Document
from reference_agent.okf.frontmatter import as_list
from reference_agent.okf.schema import schema_entries, shown_name
from reference_agent.store import pieces
from reference_agent.store.body import Block
from reference_agent.store.draft import Draft, load_draft
from reference_agent.store.normal_form import normal_form
from reference_agent.store.ownership import UNSURE, digest, record_key, stored_record
from reference_agent.store.state import State
from reference_agent.store.traits import traits_of

Json = Mapping[str, Any]

_TABLE_KEY, _JOINS_KEY = "x-reference-agent-table", "x-reference-agent-joins"
_CODE = r"`+[^`]+`+"
_TARGET = r"\((?:(?!\]\().)*?\.md\)"
_LINK = rf"\[(?:(?!\]\().)*\]{_TARGET}"
_TABLE = rf"({_LINK}|{_CODE})"
_NAME = r"""(?:"[^"]*"|`[^`]*`|[^ ·¶"`])+"""  # in SQL, where only quotes can hold a space
_SHARE = r"(under |over )?[\d.]+%"
_BASES = {
    "declared": "Declared as a foreign key.",
    "inferred": "Inferred from names, types and values.",
    "proposed": "Proposed by the model, and borne out by the data.",
    "documented": "Stated in the documentation.",
}
# The metadata behind these lines was stored only as a fingerprint, so their exact grammar must do.
_DECLARED = {
    "SQL name": _CODE,
    "Dataset": _LINK,
    "Engine": "BigQuery|SQLite|DuckDB|PostgreSQL|CSV and Parquet files, queried with DuckDB",
    "Kind": "view|materialized view|external table",
    "Key": rf"{_CODE}(, {_CODE})* \(declared\)",
    "Partitioning": rf"by (hour|day|month|year|range) on {_CODE}",
    "Required filter": rf"every query must filter on {_CODE}(, as in `.+`)?",
    "Clustering": rf"{_CODE}(, {_CODE})*",
    "Inputs": rf"{_TABLE}(, {_TABLE})*",
    "Labels": rf"{_CODE}(, {_CODE})*",
}


def migrate(state: State, concepts: Mapping[str, Document]) -> None:
    lines = _Lines(concepts)
    for concept_id, document in concepts.items():
        keys = document.fields
        if not (_TABLE_KEY in keys or _JOINS_KEY in keys or document.is_dataset):
            continue
        if (record := stored_record(state, concept_id)) and not record.measured:
            with suppress(DocumentError):
                draft = load_draft(state, concept_id, state.bundle.read_bytes(f"{concept_id}.md"), "")
                lines.record(draft, state.load(f"evidence/{concept_id}", dict[str, Any]) or {})
                state.save(record_key(concept_id), draft.record)


class _Lines:
    def __init__(self, concepts: Mapping[str, Document]) -> None:
        self._joins: dict[str, list[Json]] = defaultdict(list)  # by the name of either table
        for document in concepts.values():
            for join in _joins_in(document):
                for table in {str(join["from"]), str(join["to"])}:
                    self._joins[table].append(join)

    def record(self, draft: Draft, measurement: Json) -> None:
        """Record the lines and cells that the stored figures account for."""
        facts, joins = _Section(draft, "Facts"), _Section(draft, "Joins")
        for number, join in enumerate(_joins_in(draft.document)):
            facts.take(f"{number}", _from_clause(join))
            for label, pattern in _evidence(join):
                facts.take(f"{number}:{label}", _fact(label, pattern))
        if _JOINS_KEY in draft.document.fields:
            return
        for label, pattern in _DECLARED.items():
            facts.take(label, _fact(label, pattern), is_sure=False)
        for key, label, pattern in _figures(measurement):
            if not facts.take(key, _fact(label, pattern)):
                facts.expect(key)
        for label, pattern in (("Location", r"[\w-]+"), ("Description in the source", ".{300,}")):
            facts.expect(label, _fact(label, pattern))
        facts.take_definition()
        for number, join in enumerate(self._joins[str(draft.document.fields.get(_TABLE_KEY))]):
            joins.take(f"{number}", _join_line(join))
        types = {entry.name: entry.type for entry in schema_entries(draft.document.body)}
        for name, figures in measurement.get("profile", {}).get("columns", {}).items():
            share = figures.get("null_share")
            cells = ["" if share is None else _percent(share), *_values(figures)]
            hashes = [digest(markup.cell(cell)) for cell in cells if cell]
            known = {key: figures.get(key) for key in ("null_share", "distinct", "low", "high")}
            profile = ColumnProfile(values=tuple(figures.get("values", ())), **known)
            traits = traits_of(types.get(shown_name(name), ""), profile)
            if re.fullmatch(r"[^a-z]+|[^A-Z]+", type_name := types.get(shown_name(name), "")):
                hashes.append(UNSURE + digest(type_name))  # types were not stored
            draft.record.rows[shown_name(name)] = " ".join([*hashes, *sorted(traits)])


class _Section:
    def __init__(self, draft: Draft, title: str) -> None:
        section = draft.body.find(title)
        self._free: list[Block] = section.content if section else []
        self._measured, self._title = draft.record.measured, title

    def take(self, key: str, pattern: str, is_sure: bool = True) -> bool:
        """Record the first line that fits. A whole line comes before one with a remark behind it."""
        for boundary in (r"[^\S\n]*(\n|\Z)", r"\s"):
            for block in self._free:
                start, end = pieces.split(block.text)[0]
                text = block.text[start:end]
                for stop in reversed([found.start() for found in re.finditer(boundary, text)][:200]):
                    if re.fullmatch(pattern, normal_form(text[:stop])):
                        mark = pieces.mark(text[:stop])
                        self._measured[f"{self._title}:{key}"] = mark if is_sure else UNSURE + mark
                        self._free.remove(block)
                        return True
        return False

    def expect(self, key: str, pattern: str = "") -> None:
        """Record that there was such a line, but not its text: if it is replaced, the report quotes it."""
        if not pattern or any(re.match(pattern, normal_form(block.text)) for block in self._free):
            self._measured[f"{self._title}:{key}"] = ""

    def take_definition(self) -> None:
        for block in self._free:
            label, *rest = (block.text[start:end] for start, end in pieces.split(block.text))
            fence = next(filter(pieces.is_fence, rest), None)
            if fence and label.split()[1:2] == ["**Definition:**"]:
                marks = UNSURE + pieces.mark("- **Definition:**"), pieces.mark(fence)
                self._measured.setdefault(f"{self._title}:Definition", " ".join(marks))


def _joins_in(document: Document) -> list[Json]:
    entries = (entry for entry in document.items(_JOINS_KEY) if isinstance(entry, dict))
    return [entry for entry in entries if entry.get("from") and entry.get("to")]


def _exactly(markdown: str) -> str:
    return re.escape(normal_form(f"x {markdown}")[2:])


def _fact(label: str, pattern: str) -> str:
    return rf"- \*\*{label}:\*\* ({pattern})"


def _figures(measurement: Json) -> Iterator[tuple[str, str, str]]:
    """The key, label and pattern of each line that a stored measurement gave."""
    profile, lines = measurement.get("profile", {}), {}
    scope = profile.get("scope", "")
    if (rows := profile.get("rows")) is not None:
        lines["Rows"] = f"{rows:,}"
    if size := measurement.get("bytes"):
        lines["Size"] = markup.size(size)
    if span := profile.get("time_span"):
        ends = " to ".join(map(markup.literal, dict.fromkeys((span["first"], span["last"]))))
        lines["Time range"] = f"{ends}, by {markup.code(span['column'])}" + (
            ", in the measured part" if scope else ""
        )
    if shards := measurement.get("shards"):
        count, first, last = shards
        lines["Shards"] = f"{count:,}, from `{first}` to `{last}`; choose them with `_TABLE_SUFFIX`"
    if (rows := profile.get("measured_rows")) is not None:
        part = f"{markup.literal(scope)} ({markup.count(rows, 'row')}) only, not the whole table"
        lines["Measured"] = f"{measurement['at'][:10]}, on {part if scope else 'all rows'}"
    if missing := profile.get("missing"):
        lines["Not measured"] = markup.literal(missing)
    yield from ((label, label, _exactly(text)) for label, text in lines.items())
    if key := profile.get("key"):
        basis = r" \((declared, and )?measured unique( in the measured part)?\)"
        yield "Key", "Key", _exactly(", ".join(map(markup.code, key))) + basis
    for number, trap in enumerate(profile.get("traps", [])):
        yield f"Beware {number}", "Beware", _exactly(markup.literal(str(trap)))


def _values(figures: Json) -> list[str]:
    """What the Values cell may have said. The column's kind, which chose a range's spelling, is unknown."""
    traps, values = figures.get("traps", []), ", ".join(map(markup.code, figures.get("values", [])))
    is_estimate, ends = figures.get("distinct_is_estimate"), [figures.get("low"), figures.get("high")]
    distinct = ""
    if figures.get("distinct") and not any(str(trap).startswith("constant") for trap in traps):
        distinct = f"{'about ' if is_estimate else ''}{figures['distinct']:,} distinct"
    spellings = [[distinct]]
    if figures.get("private"):
        spellings = [["private", distinct]]
    elif values:
        spellings = [[values] if figures.get("values_are_complete") else [distinct, f"commonest: {values}"]]
    elif None not in ends:
        shown = [[show(str(end)) for end in dict.fromkeys(ends)] for show in (markup.code, str)]
        are_all = figures.get("distinct") == len(set(ends)) == 2 and not (is_estimate or traps)
        spellings = [[" or ".join(each)] if are_all else [" to ".join(each), distinct] for each in shown]
    bold = [f"**{markup.literal(str(trap))}**" for trap in traps]
    return ["; ".join(filter(None, [*parts, *bold])) for parts in spellings]


def _percent(share: float) -> str:
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{share * 100:.1f}".removesuffix(".0") + "%"


def _equalities(join: Json, space: str) -> str:
    """The condition, in a span or, with `·` for a space, in a fence. A span has lost its outer backticks."""

    def side(column: object) -> str:
        name = re.escape(str(column).rpartition(".")[2]).replace("_", "[_*]").replace("\\ ", space)
        return rf"""(?:"[^"]*"|`[^`]*`|[^{space}¶"])*?(?<![^\W_])["`]?{name}["`]?"""

    pairs = zip(as_list(join.get("columns")), as_list(join.get("to_columns")), strict=False)
    return f"{space}AND{space}".join(f"{side(one)}{space}={space}{side(other)}" for one, other in pairs)


def _named(table: object) -> str:
    link, absent = _exactly(markup.literal(str(table))), _exactly(markup.code(str(table)))
    return rf"(\[{link}\]{_TARGET}|{absent} \(not in this bundle\))"


def _match(join: Json, measured: str) -> str:
    if not isinstance(join.get("match"), int | float):
        reason = markup.literal(str(join.get("unmeasured", ""))).rstrip(".")
        return _exactly(f"unmeasured: {reason}" if reason else "unmeasured")
    scope = f" in {_exactly(markup.literal(str(join['scope'])))}" if join.get("scope") else ""
    return f"{'100%' if join['match'] == 1 else _SHARE} {measured}{scope}"  # the stored share is rounded


def _join_line(join: Json) -> str:
    cardinality = f"{re.escape(str(join['cardinality']))}, " if join.get("cardinality") else ""
    figures = rf"{cardinality}{_match(join, 'match')} \({re.escape(str(join.get('basis')))}\)"
    return rf"- ({_named(join['from'])}|{_named(join['to'])}): `{_equalities(join, ' ')}`, {figures}"


def _from_clause(join: Json) -> str:
    relation = rf"{_NAME}(·AS·{_NAME})?(,?·[A-Z·]*UNNEST[^¶]*)?"
    return rf"sql¶FROM·{relation}¶JOIN·{relation}¶··ON·{_equalities(join, '·')}¶"


def _evidence(join: Json) -> Iterator[tuple[str, str]]:
    yield "Tables", f"from {_named(join['from'])} to ({_named(join['to'])}|itself)"
    yield "Cardinality", re.escape(str(join.get("cardinality")))
    match = _match(join, f"of the rows that have {_CODE}(, {_CODE})* find a parent")
    yield "Match", rf"{match}(\. An inner join drops the others)?\."
    yield "Basis", re.escape(_BASES.get(str(join.get("basis")), ""))
