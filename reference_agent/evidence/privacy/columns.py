"""Which columns are private, and sample rows without them."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from reference_agent.catalog import Column, ColumnProfile, Kind, Measurement, Profile, Reason, Table
from reference_agent.catalog.privacy import Choice, Privacy
from reference_agent.catalog.quirks import QuirkKind
from reference_agent.engines.protocol import QueryError, Source
from reference_agent.evidence.privacy.free_text import is_free_text
from reference_agent.evidence.privacy.names import is_private_name, named_as_private
from reference_agent.evidence.privacy.rare import FEWEST_PEOPLE, common_cells
from reference_agent.evidence.privacy.sensitive import holds_sensitive_values, named_as_sensitive
from reference_agent.evidence.privacy.values import holds_private_value
from reference_agent.evidence.profile.sampling import evenly, rows_from_across

_SEEN_IN_VALUES = (Reason.VALUES, Reason.FREE_TEXT, Reason.UNSCREENED)
_UNREAD = (QuirkKind.HUGE_CELLS, QuirkKind.MAY_BE_MASKED)
_LISTS, _BYTES = (list, tuple), (bytes, memoryview)
_SAMPLE_CHARACTERS = 100
_SAMPLE_ELEMENTS = 3
_SAMPLE_KEYS = 10
_SCREENED_CHARACTERS = 20_000
_SCREENED_ROWS = 20  # names and bare numbers are known only in a crowd
_REMEMBERED_CHARACTERS = 2_000

Path = tuple[str, ...]

_recently_judged = lru_cache(2**12)(holds_private_value)  # a run asks about the same values several times


def private_columns(table: Table, privacy: Privacy) -> dict[str, Reason]:
    """Why each column is private, as far as can be told before any of its values is read."""
    named = named_as_private(table.name, table.columns)
    sensitive = named_as_sensitive(table.name, table.columns)
    released = released_columns(table, privacy)
    reasons: dict[str, Reason] = {}
    for column in table.columns:
        link = privacy.followed.get((table.ref, column.name))
        handed_down = (link and link.reason), reasons.get(".".join(column.path[:-1]))
        if column.policy_tagged or Reason.POLICY in handed_down:
            reasons[column.name] = Reason.POLICY
        elif column.name in released:
            continue
        elif _private_globs(table, column, privacy):
            reasons[column.name] = Reason.CHOICE
        elif (table.ref, column.name) in privacy.marked:
            reasons[column.name] = Reason.MARK
        elif column.name in named:
            reasons[column.name] = Reason.NAME
        elif column.name in sensitive:
            reasons[column.name] = Reason.SENSITIVE
        elif reason := handed_down[0] or handed_down[1]:
            reasons[column.name] = reason
    return reasons


def withheld_columns(table: Table, profile: Profile, privacy: Privacy) -> dict[str, Reason]:
    """`private_columns`, and whatever else the profile withholds."""
    measured = {name: figures.private for name, figures in profile.columns.items() if figures.private}
    return measured | private_columns(table, privacy)


def still_private(table: Table, profile: Profile, privacy: Privacy) -> dict[str, Reason]:
    """The same for a profile from earlier settings, of which only what it saw in the values still counts."""
    released = released_columns(table, privacy)
    seen = {
        name: figures.private
        for name, figures in profile.columns.items()
        if figures.private in _SEEN_IN_VALUES and name not in released
    }
    return seen | private_columns(table, privacy)


def released_columns(table: Table, privacy: Privacy) -> set[str]:
    """Those that `--public-column` covers. A wildcard does not undo a `--private-column` that has none."""
    released: set[str] = set()
    if not privacy.public_columns:
        return released
    for column in table.columns:
        public = _matching(privacy.public_columns, table, column, privacy)
        private = _private_globs(table, column, privacy)
        is_covered = public or ".".join(column.path[:-1]) in released
        if is_covered and (any(map(_is_exact, public)) or not any(map(_is_exact, private))):
            released.add(column.name)
    return released


def choices_on(table: Table, column: Column, privacy: Privacy) -> list[Choice]:
    """The remembered ones that cover this column."""
    standing = {c.glob: c for c in privacy.remembered if f"{table.ref}.{column.name}" not in c.released}
    return [standing[glob] for glob in _matching(standing, table, column, privacy)]


def names_a_column_of(table: Table, privacy: Privacy) -> bool:
    """Whether a choice is about this table, though the column may be unknown."""
    globs = (
        glob.rpartition(".")[0] for glob in (*privacy.private_columns, *(c.glob for c in privacy.remembered))
    )
    return any(
        matches_choice(name, glob) for glob in globs if glob.strip("*") for name in (table.name, table.ref)
    )


def _private_globs(table: Table, column: Column, privacy: Privacy) -> list[str]:
    if not (privacy.private_columns or privacy.remembered):
        return []
    remembered = (choice.glob for choice in choices_on(table, column, privacy))
    return [*_matching(privacy.private_columns, table, column, privacy), *remembered]


def _matching(globs: Collection[str], table: Table, column: Column, privacy: Privacy) -> list[str]:
    if not globs:
        return []
    names = (*spellings(table, column), *privacy.former_names.get((table.ref, column.name), ()))
    folded = {name.casefold() for name in names}
    return [
        glob
        for glob, text, is_pattern in _folded(tuple(globs))
        if text in folded or (is_pattern and any(matches_choice(name, glob) for name in names))
    ]


@lru_cache(256)
def _folded(globs: tuple[str, ...]) -> list[tuple[str, str, bool]]:
    """`query` gives one for each column that was chosen, and most are plain names."""
    return [(glob, glob.casefold(), not set("*?[").isdisjoint(glob)) for glob in globs]


def _is_exact(glob: str) -> bool:
    return "*" not in glob and "?" not in glob


def spellings(table: Table, column: Column) -> tuple[str, ...]:
    """The names by which `--private-column` and `--public-column` find this column."""
    return column.name, column.path[-1], f"{table.name}.{column.name}", f"{table.ref}.{column.name}"


def matches_choice(name: str, glob: str) -> bool:
    name, glob = name.casefold(), glob.casefold()
    return name == glob or (not glob.replace(".", "_").isidentifier() and fnmatchcase(name, glob))


def withholds_exactly(measured: Measurement, table: Table, privacy: Privacy) -> bool:
    """Whether a stored measurement hides the columns that today's names and choices hide, and no more."""
    columns = measured.profile.columns
    hidden = {*measured.private, *(name for name, figures in columns.items() if figures.private)}
    return (
        set(measured.public) == released_columns(table, privacy)
        # A merge may have put one branch's figures beside the other's mark.
        and not any(each.values or each.low for name, each in columns.items() if name in hidden)
        and all(hidden.isdisjoint(reading.scales) for reading in measured.history)
        and set(measured.private) <= private_columns(table, privacy).keys() <= hidden
        and all(
            figures.of_people == ((table.ref, name) in privacy.of_people) or figures.null_share is None
            for name, figures in columns.items()
            if not figures.private
        )
    )


def quotes_private_values(measured: Measurement, table: Table) -> bool:
    """By today's rules, outside the columns that it was told to show."""
    columns, rows = measured.profile.columns, measured.profile.measured_rows
    return any(
        reason_to_withhold(table, name, columns[name], rows) for name in columns.keys() - measured.public
    )


def reason_to_withhold(table: Table, name: str, figures: ColumnProfile, rows: int | None) -> Reason | None:
    """What today's rules have against the values that a column's figures quote."""
    values = tuple(filter(None, (*figures.values, figures.low, figures.high)))
    return reason_in_values(table, name, values, repeats(figures, rows)) if values else None


def reason_in_values(table: Table, name: str, values: Sequence[str], is_repeating: bool) -> Reason | None:
    judge = _recently_judged if sum(map(len, values)) <= _REMEMBERED_CHARACTERS else holds_private_value
    if judge(tuple(values), name) or holds_sensitive_values(table, values):
        return Reason.VALUES
    return Reason.FREE_TEXT if is_free_text(table, name, values, is_repeating) else None


def repeats(figures: ColumnProfile, rows: int | None) -> bool:
    """Whether its values occur so often that they are categories."""
    filled = (rows or 0) * (1 - (figures.null_share or 0))
    return bool(figures.distinct and filled >= FEWEST_PEOPLE * figures.distinct)


def is_key_of_pairs(table: Table, column: Column) -> bool:
    """Whether this field names the entries of a key-value array."""
    parent = table.by_name.get(".".join(column.path[:-1]))
    if not parent or not parent.repeated or column.kind is not Kind.TEXT:
        return False
    name = column.path[-1].lower()
    return name == "key" or (name == "name" and f"{parent.name}.value" in table.by_name)


def values_of_private_keys(table: Table, key: Column, keys: Iterable[str]) -> list[str]:
    """The other fields of a key-value array, if one of its keys is such as `email`."""
    if not is_key_of_pairs(table, key) or not any(map(is_private_name, keys)):
        return []
    depth = len(key.path) - 1
    return [c.name for c in table.columns if c.path[:depth] == key.path[:-1] and c.path[depth:] and c != key]


def safe_sample(
    source: Source, table: Table, profile: Profile, privacy: Privacy, limit: int
) -> list[dict[str, Any]]:
    """A few rows for a model, with nothing that is one person's own."""
    rows = screened_rows(source, table, table.columns, profile, privacy, limit)
    released = released_columns(table, privacy)
    return list(filter(None, (common_cells(table, profile, row, released) for row in rows)))


def screened_rows(
    source: Source, table: Table, columns: Sequence[Column], profile: Profile, privacy: Privacy, limit: int
) -> list[dict[str, Any]]:
    """As JSON values: without private fields, and cut short."""
    if privacy.no_samples or (table.view_sql and (profile.failed or not profile.columns)):
        return []
    reasons = withheld_columns(table, profile, privacy)
    denied = {c.path[0] for c in table.columns if reasons.get(c.name) is Reason.POLICY}
    unread = (name for name, figures in profile.columns.items() if figures.has(*_UNREAD))
    denied |= {table.by_name[name].path[0] for name in unread}
    wanted = [c for c in columns if len(c.path) == 1 and c.name not in reasons and c.name not in denied]
    try:
        rows = rows_from_across(source, table, profile, wanted, max(limit, _SCREENED_ROWS)) if wanted else []
    except QueryError:
        return []
    seen = defaultdict(list)
    for path, value in (leaf for row in rows for name in row for leaf in _leaves(row[name], name)):
        seen[path].append(str(value)[:_SCREENED_CHARACTERS])
    hidden: set[str] = set()
    for name, values in seen.items():
        listed = profile.columns.get(name, ColumnProfile())
        if reason_in_values(table, name, values, repeats(listed, profile.measured_rows)):
            hidden.add(name)
        if name in table.by_name:
            hidden.update(values_of_private_keys(table, table.by_name[name], values))
    released = released_columns(table, privacy)
    hidden = {name for name in hidden if not {name, name.partition(".")[0]} & released}
    hidden |= reasons.keys()
    return [
        {name: _shown(cell, (name,), table, hidden) for name, cell in row.items() if name not in hidden}
        for row in evenly(rows, limit)
    ]


def _leaves(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield path, name  # the keys of a map or of JSON are data too
            yield from _leaves(inner, f"{path}.{name}")
    elif isinstance(value, _LISTS):
        for element in value:
            yield from _leaves(element, path)
    elif value is not None and not isinstance(value, _BYTES):
        yield path, value


def _shown(value: Any, path: Path, table: Table, hidden: set[str]) -> Any:
    if isinstance(value, dict):
        paths = {(*path, str(name)): inner for name, inner in value.items()}
        kept = [each for each in paths if ".".join(each) not in hidden]
        if any(".".join(each) not in table.by_name for each in kept):
            # This is JSON or a map, where no schema says whose `name` it is.
            kept = [each for each in kept if not is_private_name(each[-1]) and each[-1].lower() != "name"]
            kept = kept[:_SAMPLE_KEYS]
        return {each[-1]: _shown(paths[each], each, table, hidden) for each in kept}
    if isinstance(value, _LISTS):
        elements = [_shown(element, path, table, hidden) for element in value[:_SAMPLE_ELEMENTS]]
        return [*elements, "…"] if len(value) > _SAMPLE_ELEMENTS else elements
    if isinstance(value, _BYTES):
        return f"({len(value)} bytes)"
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    text = str(value)
    return text if len(text) <= _SAMPLE_CHARACTERS else text[:_SAMPLE_CHARACTERS] + "…"
