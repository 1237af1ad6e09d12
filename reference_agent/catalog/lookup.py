"""The one answer to "which table does this name mean?"."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from reference_agent.catalog.dialect import Dialect
from reference_agent.catalog.metadata import Column, Dataset, Table, TableRef

_NAME_PART = re.compile(r'"((?:[^"]|"")*)"|([^."`]+)')


def name_parts(written: str) -> tuple[str, ...]:
    """Of a dotted name. Double quotes hold one part, and backticks may hold a whole path."""
    return tuple(quoted.replace('""', '"') or bare for quoted, bare in _NAME_PART.findall(written))


@dataclass(frozen=True)
class Catalog:
    """The datasets of one engine that are documented together."""

    dialect: Dialect
    datasets: tuple[Dataset, ...]
    ids: Mapping[TableRef, str] = field(default_factory=dict)  # of the tables that have or get a document
    # The code of the users' macros and functions, by their names in lower case. A view may read through them.
    routines: Mapping[str, str] = field(default_factory=dict)
    # What views read in other datasets, each with its qualifier as its prefix. Its columns may be unknown.
    outside: tuple[Table, ...] = ()
    data_version: str = field(default="", compare=False)  # of a database file: it changes with any row
    is_stored: bool = field(default=False, compare=False)  # so shards may have arrived since it was read

    @cached_property
    def tables(self) -> tuple[Table, ...]:
        return tuple(table for dataset in self.datasets for table in dataset.tables)

    @cached_property
    def by_ref(self) -> dict[TableRef, Table]:
        return {table.ref: table for table in self.tables}

    @cached_property
    def by_id(self) -> dict[str, Table]:
        return {concept_id: self.by_ref[ref] for ref, concept_id in self.ids.items()}

    @property
    def reads_outside(self) -> bool:
        """Whether a view may read through something that the catalog lacks."""
        views = [table for table in self.tables if table.is_view]
        return any(self.routines or not self.by_ref.keys() >= set(view.inputs) for view in views)

    def dataset_of(self, table: Table) -> Dataset:
        return self._datasets[table.ref]

    def schema_of(self, dataset: Dataset) -> str:
        """The last part of what stands before its tables' names in SQL."""
        return dataset.qualifier[-1] if dataset.qualifier else self.dialect.default_schema

    def column(self, ref: TableRef, name: str) -> Column | None:
        table = self.by_ref.get(ref)
        return table.by_name.get(name) if table else None

    def find(self, written: str) -> Table | None:
        """The table that a person, a page or a model means by a ref, a concept id or a qualified name.

        Case and quotes are forgiven. None if no table fits, or several do.
        """
        for text in (written, written.strip().strip('`"')):
            if table := self.by_ref.get(TableRef(text)) or self.by_id.get(text):
                return table
        parts = name_parts(written.strip())
        found = self.in_sql(parts, str.casefold) or self.in_sql([written.strip()], str.casefold)
        exact = [table for table in found if table.name == parts[-1]]
        return (exact or found)[0] if len(exact or found) == 1 else None

    def in_sql(self, parts: Sequence[str], fold: Callable[[str], str]) -> list[Table]:
        """The tables that a dotted name can mean, where `fold` gives a name as the engine compares it."""
        if not parts:
            return []
        *prefix, name = parts
        found = [
            table
            for table in self._by_folded_name.get(name.casefold(), ())
            if fold(table.name) == fold(name) and self.is_inside(self.dataset_of(table), prefix, fold)
        ]
        if not found and self.dialect.has_wildcard_tables:
            families = (
                _family(name, dataset, self.is_stored)
                for dataset in self.datasets
                if self.is_inside(dataset, prefix, fold)
            )
            found = list(filter(None, families))
        # A bare name is looked up in the default schema first.
        default = (self.dialect.default_schema,)
        return [table for table in found if self.dataset_of(table).qualifier[-1:] in ((), default)] or found

    def is_inside(self, dataset: Dataset, prefix: Sequence[str], fold: Callable[[str], str]) -> bool:
        """Whether what stands before a table's name can mean this dataset."""
        if not prefix or (not dataset.qualifier and self.dialect.has_global_names):
            return True
        own = fold(".".join(dataset.qualifier or (self.dialect.default_schema,)))
        written = fold(".".join(prefix))
        # A connection reaches one database, so its name before the schema says nothing.
        has_database = not self.dialect.has_global_names and written.endswith(f".{own}")
        return has_database or f".{own}".endswith(f".{written}")

    def can_meet(self, one: Table, other: Table) -> bool:
        """Whether one query can read both."""
        return self.dataset_of(one).location.casefold() == self.dataset_of(other).location.casefold()

    def namesakes(self, table: Table) -> list[Table]:
        """The tables of all datasets that have its name in any case, itself included."""
        return self._by_folded_name[table.name.casefold()]

    def alias(self, ref: TableRef, beside: Collection[TableRef]) -> str:
        """What a query that we write calls a table: its name, unless one beside it has that too."""
        table = self.by_ref.get(ref)
        if table is None or not table.prefix:
            return ref
        others = (self.by_ref[other] for other in beside if other != ref and other in self.by_ref)
        is_shared = any(other.name.casefold() == table.name.casefold() for other in others)
        return table.long_alias if is_shared else table.name

    @cached_property
    def _datasets(self) -> dict[TableRef, Dataset]:
        return {table.ref: dataset for dataset in self.datasets for table in dataset.tables}

    @cached_property
    def _by_folded_name(self) -> dict[str, list[Table]]:
        found = defaultdict(list)
        for table in self.tables:
            found[table.name.casefold()].append(table)
        return found


def _family(name: str, dataset: Dataset, may_have_grown: bool) -> Table | None:
    """The table that a shard's name or a wildcard stands for."""
    for table in sorted(dataset.tables, key=lambda table: -len(table.name)):
        suffix = name.removeprefix(table.name)
        if name.startswith(table.name) and re.fullmatch(r"\d*\*|\d+", suffix):
            if table.shards and not suffix.endswith("*"):
                is_later = len(suffix) == len(table.shards[-1]) and suffix > table.shards[-1]
                if (is_later and may_have_grown) or name in map(table.shard_name, table.shards):
                    return table
            elif table.shards or "*" in table.sql_name or suffix == "*":
                return table
    if name.endswith("*"):
        return next((table for table in dataset.tables if table.name.startswith(name[:-1])), None)
    return None
