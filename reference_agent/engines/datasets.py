"""Which datasets a run reads, and how they become one catalog."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import unquote

from reference_agent.catalog import Catalog, Dataset, Dialect, Table, TableRef
from reference_agent.engines.declarations import uri_part
from reference_agent.engines.protocol import Row, SourceOptions
from reference_agent.errors import UsageError
from reference_agent.okf.markup import some

_NAMES_SHOWN = 40


def is_glob(name: str) -> bool:
    return not set("*?[").isdisjoint(name)


def refuse_schemas(options: SourceOptions, reason: str) -> None:
    if options.schemas:
        raise UsageError(f"--schema has no use here: {reason}. Leave it out.")


_COARSEST_CLOCK = 2  # seconds, of a file system


def database_file(options: SourceOptions, dialect: Dialect) -> Path:
    path = Path(options.dataset).expanduser()
    if not path.is_file():
        raise UsageError(f"There is no file {path}. Give --dataset the path of a {dialect.engine} database.")
    return path


def file_version(database: Path, log_suffix: str) -> str:
    """Of a database file and its write-ahead log. Empty if a change could still get the same time.

    Take it before opening the file, which another may replace while it is being read.
    """
    files = []
    for path in (real := database.resolve(), Path(f"{real}{log_suffix}")):
        with suppress(OSError):
            files.append(path.stat())
    if any(time.time() - file.st_mtime < _COARSEST_CLOCK for file in files):
        return ""
    return " ".join(f"{file.st_ino}:{file.st_size}:{file.st_mtime_ns}:{file.st_ctime_ns}" for file in files)


def read_schemas(
    dialect: Dialect,
    options: SourceOptions,
    database: str,
    existing: Collection[str],
    in_use: Collection[str],
    read: Callable[[str, str], Dataset],
) -> Catalog:
    """The catalog of a database that has schemas. `in_use` names those that hold a table.

    `database` is its resource, and `read` is given the name and the resource of each chosen schema.
    """
    datasets = [
        replace(read(name, f"{database}/{uri_part(name)}"), is_asked_for=is_asked_for)
        for name, is_asked_for in choose_schemas(dialect, options, database, existing).items()
    ]
    # With no `--schema`, a database whose tables all lie in other schemas would give an empty bundle.
    asked = [dataset for dataset in datasets if dataset.is_asked_for]
    is_empty = not any(each.tables or each.resource in options.documented for each in asked)
    if is_empty and not options.schemas and (names := users_schemas(dialect, in_use)):
        raise UsageError(
            f"The default schema, {asked[0].qualifier[-1]}, has no table. "
            f"Give --schema one or more of: {names}; or '*' for all."
        )
    return catalog_of(dialect, datasets, options)


def with_other_views(catalog: Catalog, views: Iterable[Row]) -> Catalog:
    """`views` has the schema, name and query of each view in the database."""
    own = {dataset.qualifier[-1] for dataset in catalog.datasets}
    others = (
        Table(name, "", "", (), "view", view_sql=sql or "", prefix=schema)
        for schema, name, sql in views
        if schema not in own
    )
    return replace(catalog, outside=tuple(others))


def users_schemas(dialect: Dialect, schemas: Iterable[str]) -> str:
    """For a message: their names, without the system's own."""
    return some(sorted(name for name in schemas if not dialect.is_system_schema(name)), _NAMES_SHOWN)


def choose_schemas(
    dialect: Dialect, options: SourceOptions, resource: str, existing: Collection[str]
) -> dict[str, bool]:
    """The schemas to read, each with whether it was asked for. A glob passes over the system's own.

    `resource` is the database's. A documented schema that fits a glob is chosen even if it has been
    dropped, so that its tables are deprecated.
    """
    documented = [
        unquote(each.removeprefix(f"{resource}/"))
        for each in options.documented
        if each.startswith(f"{resource}/")
    ]
    chosen = {name: False for name in documented if name in existing}
    fold = _folding(dialect)

    def fitting(wanted: str) -> list[str]:
        return [name for name in existing if fold(name) == fold(wanted)] or [
            name
            for name in {*existing, *documented}
            if is_glob(wanted)
            and not dialect.is_system_schema(name)
            and fnmatchcase(fold(name), fold(wanted))
        ]

    for wanted in options.schemas or (dialect.default_schema,):
        found = fitting(wanted) or fitting(dialect.folded(wanted))  # as it is spelt, or as SQL would read it
        if not found:
            names = users_schemas(dialect, existing)
            raise UsageError(f"There is no schema {wanted!r}. Give --schema one of: {names}.")
        chosen |= dict.fromkeys(found, True)
    return dict(sorted(chosen.items()))


def catalog_of(dialect: Dialect, datasets: Sequence[Dataset], options: SourceOptions) -> Catalog:
    """Gives each table its ref, and turns the names in keys and views into refs.

    In those, a dataset spells its own tables by their bare names, and others with their qualifier.
    A key that leads out of the catalog is dropped.
    """
    # A glob meets schemas that hold nothing, which are worth no document.
    wanted = [each for each in datasets if each.tables or each.resource in options.documented]
    named = _with_prefixes(wanted or datasets[:1], options)
    loose = Catalog(dialect, tuple(named))

    def resolved(table: Table, dataset: Dataset) -> Table:
        def ref(written: TableRef) -> TableRef:
            prefix, _, name = written.rpartition(".")
            own = dataset.by_name.get(written)
            found = [own] if own else loose.in_sql([prefix, name] if prefix else [name], _folding(dialect))
            return found[0].ref if len(found) == 1 else written

        keys = (replace(key, to_table=ref(key.to_table)) for key in table.foreign_keys)
        return replace(
            table,
            foreign_keys=tuple(key for key in keys if key.to_table in loose.by_ref),
            inputs=tuple(sorted(set(map(ref, table.inputs)))),
        )

    return Catalog(
        dialect, tuple(replace(each, tables=tuple(resolved(t, each) for t in each.tables)) for each in named)
    )


def _folding(dialect: Dialect) -> Callable[[str], str]:
    """Gives a name from the engine's own catalog as the engine compares it."""
    return str if dialect.has_exact_table_names or dialect.name_case != "ignored" else str.lower


def _with_prefixes(datasets: Sequence[Dataset], options: SourceOptions) -> list[Dataset]:
    """A dataset keeps the prefix that it has. A bundle's only dataset gets none."""
    is_alone = len(datasets) == 1 and not options.documented
    uses = Counter(each.qualifier[-1] for each in datasets)
    named = []
    for dataset in datasets:
        short = dataset.qualifier[-1]
        is_shared = uses[short] > 1 or short in options.documented.values()
        new = "" if is_alone else ".".join(dataset.qualifier) if is_shared else short
        if prefix := options.documented.get(dataset.resource, new):
            tables = tuple(replace(table, prefix=prefix) for table in dataset.tables)
            dataset = replace(dataset, name=prefix, prefix=prefix, tables=tables)
        named.append(dataset)
    return named
