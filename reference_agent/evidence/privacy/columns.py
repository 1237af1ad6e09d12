"""Which columns are private, and sample rows without them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Any

from reference_agent.catalog import Catalog, Column, Kind, Profile, Table
from reference_agent.engines.protocol import QueryError, Source
from reference_agent.evidence.privacy.names import is_private_name, named_as_private
from reference_agent.evidence.privacy.settings import Privacy
from reference_agent.evidence.privacy.values import holds_private_value
from reference_agent.sql.parsing import UnreadableSql, resolve
from reference_agent.sql.resolution import Shape

BY_TAG = "by its policy tag"
BY_CHOICE = "by --private-column"
BY_NAME = "by its name"
BY_VALUES = "by its values"
BY_ORIGIN = "by the column it is made from"

_SAMPLE_CHARACTERS = 100
_SAMPLE_ELEMENTS = 3
_SAMPLE_KEYS = 10
_SCREENED_CHARACTERS = 20_000

Path = tuple[str, ...]


def private_columns(
    catalog: Catalog | None, table: Table, privacy: Privacy, readers: Path = ()
) -> dict[str, str]:
    """Why each column is private, as far as metadata tells. With the dataset, a view's inputs count too."""
    reasons = {column.name: BY_NAME for column in named_as_private(table)}
    if catalog and table.view_sql and table.ref not in readers:
        inherited = _inherited(catalog, table, privacy, readers)
        reasons |= {name: why for name, why in inherited.items() if why == BY_TAG or name not in reasons}
    for column in table.columns:
        if column.policy_tagged:
            reasons[column.name] = BY_TAG
        elif reasons.get(column.name) != BY_TAG and any(
            matches_choice(name, glob)
            for glob in privacy.private_columns
            for name in spellings(table, column)
        ):
            reasons[column.name] = BY_CHOICE
        of_parent = reasons.get(".".join(column.path[:-1]))
        if of_parent and (of_parent == BY_TAG or column.name not in reasons):
            reasons[column.name] = of_parent
    return reasons


def spellings(table: Table, column: Column) -> tuple[str, ...]:
    """The names by which `--private-column` finds this column."""
    return column.name, column.path[-1], f"{table.name}.{column.name}", f"{table.ref}.{column.name}"


def matches_choice(name: str, glob: str) -> bool:
    name, glob = name.casefold(), glob.casefold()
    return name == glob or fnmatchcase(name, glob)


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
    """A few rows for the model, as JSON values: without private fields, and cut short."""
    if privacy.no_samples or (table.view_sql and not profile.columns):  # only a profile knows a view's inputs
        return []
    reasons = {name: figures.private for name, figures in profile.columns.items() if figures.private}
    reasons = private_columns(None, table, privacy) | reasons
    denied = {c.path[0] for c in table.columns if c.policy_tagged or reasons.get(c.name) == BY_TAG}
    wanted = [c for c in table.columns if len(c.path) == 1 and c.name not in reasons and c.name not in denied]
    try:
        rows = source.sample_rows(table, wanted, limit) if wanted else []
    except QueryError:
        return []
    seen = defaultdict(list)
    for path, value in _leaves(rows, ()):
        seen[".".join(path)].append(str(value)[:_SCREENED_CHARACTERS])
    hidden = set(reasons)
    for name, values in seen.items():
        if holds_private_value(values, name):
            hidden.add(name)
        if name in table.by_name:
            hidden.update(values_of_private_keys(table, table.by_name[name], values))
    return [_shown(row, (), table, hidden) for row in rows]


def _leaves(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield path, name  # the keys of a map or of JSON are data too
            yield from _leaves(inner, (*path, str(name)))
    elif isinstance(value, list | tuple):
        for element in value:
            yield from _leaves(element, path)
    elif value is not None and not isinstance(value, bytes | memoryview):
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
    if isinstance(value, list | tuple):
        elements = [_shown(element, path, table, hidden) for element in value[:_SAMPLE_ELEMENTS]]
        return elements + ["…"] * (len(value) > _SAMPLE_ELEMENTS)
    if isinstance(value, bytes | memoryview):
        return f"({len(value)} bytes)"
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    text = str(value)
    return text if len(text) <= _SAMPLE_CHARACTERS else text[:_SAMPLE_CHARACTERS] + "…"


def _inherited(catalog: Catalog, view: Table, privacy: Privacy, readers: Path) -> dict[str, str]:
    """The columns of a view that show values of a private column."""
    try:
        names = resolve(view.view_sql, catalog)[1]
    except UnreadableSql:
        return {}
    private = {
        (table.ref, column): reason
        for table in {table.ref: table for _, table in names.tables}.values()
        for column, reason in private_columns(catalog, table, privacy, (*readers, view.ref)).items()
    }
    outputs = {name: shape for name, shape in (names.output.fields or {}).items() if name != "*"}
    tops = [column.name for column in view.columns if len(column.path) == 1]
    by_place = dict(zip(tops, outputs.values(), strict=True)) if len(tops) == len(outputs) else {}
    reasons = {}
    for column in view.columns:
        top = column.path[0]
        shape = outputs.get(top) or outputs.get(top.lower()) or by_place.get(top) or Shape()
        for part in column.path[1:]:
            shape = (shape.fields or {}).get(part.lower(), shape)
        found = {
            reason
            for (table, name), reason in private.items()
            for origin_table, origin in shape.origins
            if table == origin_table
            and (name == origin or (not shape.fields and name.startswith(f"{origin}.")))
        }
        if found:
            reasons[column.name] = BY_TAG if BY_TAG in found else BY_ORIGIN
    return reasons
