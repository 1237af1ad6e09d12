"""Labels, shapes and the causes of nulls, beside their columns; and a small table's rows."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from reference_agent.catalog import Join, Profile, TableRef
from reference_agent.catalog.detection import Lookup, NullWhen, Patterns, TextShape
from reference_agent.okf import markup
from reference_agent.store.draft import Draft
from reference_agent.store.measured import put_measured

ALL_ROWS = "All rows"

_MOST_LABELS = 25


@dataclass
class ColumnNotes:
    labels: dict[str, str] = field(default_factory=dict)  # by value, plain text
    remarks: list[str] = field(default_factory=list)  # markdown


def column_notes(
    ref: TableRef, profile: Profile, joins: Iterable[Join], patterns: Mapping[TableRef, Patterns]
) -> dict[str, ColumnNotes]:
    """`patterns` has the table's own, and those of its parents."""
    notes: dict[str, ColumnNotes] = defaultdict(ColumnNotes)
    own = patterns.get(ref, Patterns())
    for join in (join for join in joins if join.table == ref and len(join.columns) == 1 and not join.on):
        lookup = patterns.get(join.to_table, Patterns()).lookup
        if lookup and join.to_table != ref and lookup.columns[:1] == join.to_columns:
            pairs = [(row[0], row[1]) for row in lookup.rows if row[0] and row[1]]
            _label(notes[join.columns[0]], pairs, f"{join.to_table}.{lookup.columns[1]}")
    for labels in own.labels:
        _label(notes[labels.column], labels.pairs, labels.label)
    for shape in own.shapes:
        notes[shape.column].remarks.append(_shape(shape))
    for null in own.nulls:
        notes[null.column].remarks.append(_null(null))
    shown = {name for name, figures in profile.columns.items() if figures.distinct and not figures.private}
    return {name: each for name, each in notes.items() if name in shown}


def put_lookup(draft: Draft, lookup: Lookup | None) -> None:
    tables = {}
    if lookup:
        head = [map(markup.code, lookup.columns), ["---"] * len(lookup.columns)]
        cells = [*head, *([markup.literal(cell or "") for cell in row] for row in lookup.rows)]
        tables["rows"] = "\n".join(f"| {' | '.join(map(markup.cell, row))} |" for row in cells)
    put_measured(draft, ALL_ROWS, tables)


def _label(notes: ColumnNotes, pairs: Sequence[tuple[str, str]], source: str) -> None:
    if not notes.remarks:
        notes.labels = {value: markup.shortened(label, 60) for value, label in pairs}
        notes.remarks.append(f"labels in {markup.code(source)}")


def labelled(notes: ColumnNotes) -> str:
    """Each value with its label, for a column whose values the profile does not list."""
    if len(notes.labels) > _MOST_LABELS:
        return ""
    return ", ".join(f"{markup.code(value)} {markup.literal(label)}" for value, label in notes.labels.items())


def _shape(shape: TextShape) -> str:
    if shape.masks:
        return f"shaped like {' or '.join(markup.code(shape.prefix + mask) for mask in shape.masks)}"
    lengths = " to ".join(f"{length:,}" for length in dict.fromkeys(shape.lengths or ()))
    return f"{lengths} characters" + (f", beginning {markup.code(shape.prefix)}" if shape.prefix else "")


def _null(null: NullWhen) -> str:
    values = " or ".join("null" if value is None else markup.code(value) for value in null.values)
    return f"null {'except' if null.is_filled else 'exactly'} when {markup.code(null.other)} is {values}"
