"""A small table of codes and their labels, in full."""

from collections.abc import Mapping, Sequence
from typing import Any

from reference_agent.catalog import Kind
from reference_agent.catalog.detection import Lookup
from reference_agent.evidence.traps.subject import Field, Subject, names

MOST_ROWS = 50

_MOST_COLUMNS = 6
_LONGEST_CELL = 100
_SHOWN_KINDS = (Kind.TEXT, Kind.INTEGER, Kind.NUMBER, Kind.BOOLEAN)


def lookup_columns(subject: Subject) -> list[Field]:
    """The key, its label and the others; none if this is no lookup table. One with personal data is none."""
    profile = subject.profile
    is_personal = any(figures.private or figures.of_people for figures in profile.columns.values())
    if not 1 < subject.rows <= MOST_ROWS or profile.scope or is_personal:
        return []
    fields = [
        f for f in subject.fields if f.kind in _SHOWN_KINDS and len(f.column.path) == 1 and f.distinct > 1
    ]
    unique = [field for field in fields if field.is_unique and field.kind in (Kind.TEXT, Kind.INTEGER)]
    keys = [f for f in unique if f.is_referred_to] or [f for f in unique if (f.name,) == profile.key]
    texts = [
        field for field in fields if field.kind is Kind.TEXT and field not in keys[:1] and not field.is_time
    ]
    labels = [field for field in texts if field.distinct >= 0.8 * subject.rows]
    widest = 2 * _MOST_COLUMNS if keys and keys[0].is_referred_to else _MOST_COLUMNS
    if not keys or not labels or len(subject.table.columns) > widest:
        return []
    label = min(labels, key=lambda field: field.is_identifier)
    return [keys[0], label, *(field for field in fields if field not in (keys[0], label))][:_MOST_COLUMNS]


def read_lookup(subject: Subject, rows: Sequence[Mapping[str, Any]]) -> Lookup | None:
    """`rows` have been screened, and may lack a column for that reason."""
    columns = names(lookup_columns(subject))
    if not columns or len(rows) != subject.rows or any(name not in row for row in rows for name in columns):
        return None
    ordered = sorted(rows, key=lambda row: (isinstance(row[columns[0]], str), row[columns[0]]))
    return Lookup(columns, tuple(tuple(_text(row[name]) for name in columns) for row in ordered))


def _text(value: Any) -> str | None:
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None else str(value)[: _LONGEST_CELL + 1]
