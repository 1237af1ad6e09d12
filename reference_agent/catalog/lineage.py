"""Column lineage: whose values stand in each column.

Derivations and twins are stored in a bundle's state, so a new field needs a default. They hold names only.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from reference_agent.catalog.lookup import Catalog
from reference_agent.catalog.metadata import TableRef

OTHERS = "*"  # in place of a column's name: all those that are not named


class ColumnRef(NamedTuple):
    """The table may be outside the catalog, and then goes by its full name. The column may have gone."""

    table: TableRef
    column: str

    def __str__(self) -> str:
        return f"{self.table}.{self.column}"


Equalities = tuple[tuple[ColumnRef, ColumnRef], ...]  # by which two tables are joined


Role = Literal["filter", "join", "grouping", "mention"]  # of a column whose values need not show


class Link(NamedTuple):
    """One step along the lineage."""

    to: ColumnRef
    is_same: bool  # the values come through as they are, apart from their type, case or padding


@dataclass(frozen=True)
class Derivation:
    """What the SQL of a view or a dbt model says of its columns. One that it lacks is untraced."""

    table: TableRef
    by: Literal["view", "dbt"]
    inputs: tuple[TableRef, ...] = ()
    # A link under `OTHERS` passes on each further column of a table under its own name, as `SELECT *` does.
    columns: dict[str, tuple[Link, ...]] = field(default_factory=dict)
    untraced: tuple[str, ...] = ()  # those of `columns` that may show more than their links say
    revision: str = ""  # a fingerprint of what was traced
    reworked: tuple[str, ...] = ()  # those of `columns` that pass values on through a cast or a function
    joins: tuple[Equalities, ...] = ()
    # For each of `columns`, those that it is computed from and does not show, as a count is.
    needs: dict[str, tuple[ColumnRef, ...]] = field(default_factory=dict)
    uses: dict[Role, tuple[ColumnRef, ...]] = field(default_factory=dict)  # by the query as a whole
    has_gaps: bool = True  # it may use more: a part of its SQL is not known, or `uses` was not recorded


@dataclass(frozen=True)
class Twin:
    """A column that holds the values of another, with no SQL to say so."""

    column: ColumnRef
    of: ColumnRef
    by: Literal["copy", "rename"]
    holds: bool | None = None  # None until the data has shown it either way


class Lineage:
    """The graph over a catalog, its views, a dbt project's models and the known twins."""

    def __init__(
        self,
        catalog: Catalog,
        derivations: Iterable[Derivation] = (),
        twins: Iterable[Twin] = (),
        named: Iterable[ColumnRef] = (),
    ) -> None:
        """`named` has further columns outside the catalog that are known to exist."""
        self._catalog = catalog
        self.models: set[TableRef] = set()  # dbt's, also those outside the catalog
        self.reworked: set[ColumnRef] = set()  # as in a `Derivation`
        self._with_gaps: set[TableRef] = set()  # likewise
        self._joins: list[Equalities] = []
        self._given = list(derivations)
        self._refs: dict[TableRef, TableRef] = {}
        self._derivations: dict[TableRef, list[Derivation]] = defaultdict(list)
        self._inputs: dict[TableRef, dict[TableRef, None]] = defaultdict(dict)
        self._readers: dict[TableRef, dict[TableRef, None]] = defaultdict(dict)
        self._sources: dict[ColumnRef, list[Link]] = {}
        self._users: dict[ColumnRef, list[Link]] = defaultdict(list)
        self._untraced: dict[TableRef, list[ColumnRef]] = defaultdict(list)
        self._twins: dict[ColumnRef, list[Twin]] = defaultdict(list)
        for derivation in self._given:
            self._add(derivation)
        for twin in (twin for twin in twins if twin.holds is not False):
            one, other = self.column(twin.column), self.column(twin.of)
            self._twins[one].append(Twin(one, other, twin.by, twin.holds))
            self._twins[other].append(Twin(other, one, twin.by, twin.holds))
        self._connect([*self._derived_columns(), *self._twins, *map(self.column, named)])

    @cached_property
    def joins(self) -> list[Equalities]:
        """Those in the SQL of all views and models."""
        return sorted({tuple((self.column(a), self.column(b)) for a, b in pairs) for pairs in self._joins})

    def __iter__(self) -> Iterator[ColumnRef]:
        """Every column that is made from another, or that another is made from."""
        return iter(self._sources)

    def sources(self, column: ColumnRef) -> Sequence[Link]:
        """The columns whose values it shows. A filter or a join's condition shows none."""
        return self._sources.get(column, ())

    def users(self, column: ColumnRef) -> Sequence[Link]:
        """The columns that show its values."""
        return self._users.get(column, ())

    def needers(self, column: ColumnRef) -> Sequence[tuple[ColumnRef, str]]:
        """What needs it without showing it: a column as `output`, or a table's rows in some `Role`."""
        return self._needers.get(column, ())

    @cached_property
    def _needers(self) -> dict[ColumnRef, list[tuple[ColumnRef, str]]]:
        found: dict[ColumnRef, list[tuple[ColumnRef, str]]] = defaultdict(list)
        for each in self._given:
            ways = [(name, "output", columns) for name, columns in each.needs.items()]
            for name, how, columns in (*ways, *(("", role, some) for role, some in each.uses.items())):
                needer = self.column(ColumnRef(each.table, name))
                for column in map(self.column, columns):
                    found[column] += [(needer, how)] if column.table != needer.table else []
        return found

    def onward(self, here: ColumnRef) -> list[tuple[ColumnRef, str]]:
        """All that depends on it directly, and how. A column with no name stands for its table's rows."""
        if not here.column:
            return [(ColumnRef(reader, ""), "input") for reader in self.readers(here.table)]
        steps = [*((link.to, "output") for link in self.users(here)), *self.needers(here)]
        shown = {to.table for to, via in steps if via != "mention"}
        return [(to, via) for to, via in steps if via != "mention" or to.table not in shown]

    @property
    def starts(self) -> list[ColumnRef]:
        """All from which a step may lead `onward`."""
        return sorted({*(ColumnRef(ref, "") for ref in self._readers), *self._users, *self._needers})

    def twins(self, column: ColumnRef) -> Sequence[Twin]:
        """Each as seen from this column, whichever of the two came first."""
        return self._twins.get(column, ())

    def untraced(self, table: TableRef) -> Sequence[ColumnRef]:
        """Its columns that may show any value of its inputs."""
        return self._untraced.get(table, ())

    def in_doubt(self, table: TableRef, known: Container[ColumnRef] = ()) -> list[ColumnRef]:
        """What of it may depend on any column of its inputs: its untraced columns, or else all its rows."""
        unsure = [each for each in self.untraced(table) if each not in known]
        is_all = table in self._with_gaps or any(each.column == OTHERS for each in unsure)
        return [ColumnRef(table, "")] if is_all else unsure

    def inputs(self, table: TableRef) -> list[TableRef]:
        return list(self._inputs.get(table, ()))

    def readers(self, table: TableRef) -> list[TableRef]:
        return list(self._readers.get(table, ()))

    def column(self, written: ColumnRef) -> ColumnRef:
        """As the graph spells it: like the catalog, or else in lower case."""
        ref = self._table(written.table)
        if not (table := self._catalog.by_ref.get(ref)):
            return ColumnRef(ref, written.column.casefold())
        if written.column in table.by_name:
            return ColumnRef(ref, written.column)
        return ColumnRef(ref, table.spellings.get(written.column.casefold(), written.column.casefold()))

    def _table(self, ref: TableRef) -> TableRef:
        """A table that was outside the catalog when it was stored may be in it by now."""
        if ref not in self._refs:
            is_outside = ref not in self._catalog.by_ref and "." in ref
            found = self._catalog.in_sql(ref.split("."), str.casefold) if is_outside else []
            self._refs[ref] = found[0].ref if len(found) == 1 else ref
        return self._refs[ref]

    def _add(self, derivation: Derivation) -> None:
        ref = self._table(derivation.table)

        def spelled(name: str) -> str:
            return self.column(ColumnRef(ref, name)).column

        columns: dict[str, tuple[Link, ...]] = {}
        for name, links in derivation.columns.items():
            columns[spelled(name)] = (*columns.get(spelled(name), ()), *links)
        self.reworked |= {ColumnRef(ref, spelled(name)) for name in derivation.reworked}
        self._joins += derivation.joins
        self._with_gaps |= {ref} if derivation.has_gaps else set()
        if derivation.by == "dbt":
            self.models.add(ref)
        untraced = tuple(map(spelled, derivation.untraced))
        self._derivations[ref].append(Derivation(ref, derivation.by, (), columns, untraced))
        for read in (read for read in map(self._table, derivation.inputs) if read != ref):
            self._inputs[ref][read] = self._readers[read][ref] = None

    def _derived_columns(self) -> Iterator[ColumnRef]:
        for ref, derivations in self._derivations.items():
            table = self._catalog.by_ref.get(ref)
            names = table.by_name if table else [OTHERS, *(name for d in derivations for name in d.columns)]
            yield from (ColumnRef(ref, name) for name in names)

    def _connect(self, columns: list[ColumnRef]) -> None:
        """A table outside the catalog has whichever columns turn up, before it or after it."""
        for column in columns:  # which grows meanwhile
            if column in self._sources:
                continue
            links = self._sources[column] = self._trace(column)
            for link in links:
                self._users[link.to].append(Link(column, link.is_same))
                columns.append(link.to)
            for reader in self._readers.get(column.table, ()):
                if reader not in self._catalog.by_ref and self._passes_on(reader, column.table):
                    columns.append(ColumnRef(reader, column.column))

    def _passes_on(self, reader: TableRef, table: TableRef) -> bool:
        links = (link for each in self._derivations[reader] for link in each.columns.get(OTHERS, ()))
        return any(self._table(link.to.table) == table for link in links)

    def _trace(self, column: ColumnRef) -> list[Link]:
        """It is traced if any one of its table's derivations says all that it shows."""
        derivations = self._derivations.get(column.table, [])
        said: dict[bool, list[Link]] = defaultdict(list)  # by whether they are all
        for derivation in derivations:
            key, found = _links_of(derivation, column.column)
            found = [Link(self.column(link.to), link.is_same) for link in found]
            is_said = key in derivation.columns and key not in derivation.untraced
            said[is_said and not any(self._has_gone(link.to) for link in found)] += found
        # A model outside the catalog has no further columns unless its SQL leaves room for them.
        is_absent = column == (column.table, OTHERS) and all(OTHERS not in d.columns for d in derivations)
        if derivations and not (True in said or is_absent):
            self._untraced[column.table].append(column)
        links = dict(sorted(said[True in said]))  # of two links to one column, the firmer comes last
        return [Link(*pair) for pair in links.items() if pair[0] != column]

    def _has_gone(self, column: ColumnRef) -> bool:
        table = self._catalog.by_ref.get(column.table)
        is_missing = table is not None and column.column not in (OTHERS, *table.by_name)
        return is_missing and column not in self._twins


def _links_of(derivation: Derivation, name: str) -> tuple[str, list[Link]]:
    """The key of `columns` that speaks of this column or field, and what it says."""
    columns, top = derivation.columns, name.partition(".")[0]
    if name in columns:
        return name, list(columns[name])
    if top in columns:
        return top, [Link(link.to, False) for link in columns[top]]
    return OTHERS, [Link(ColumnRef(link.to.table, name), link.is_same) for link in columns.get(OTHERS, ())]
