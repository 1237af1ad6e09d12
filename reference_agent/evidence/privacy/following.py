"""Carry privacy from a column to wherever its values also stand.

It flows down the lineage always, up the lineage where the values are the same, and across twins and joins.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from reference_agent.catalog import (
    Catalog,
    Column,
    ColumnProfile,
    Join,
    Kind,
    Profile,
    Reason,
    Table,
    TableRef,
)
from reference_agent.catalog.graphs import reachable
from reference_agent.catalog.lineage import OTHERS, ColumnRef, Lineage
from reference_agent.catalog.privacy import Inheritance, Privacy
from reference_agent.evidence.lineage.tracing import outside_tables
from reference_agent.evidence.privacy.columns import names_a_column_of, released_columns, still_private
from reference_agent.evidence.privacy.names import is_name_of_a_thing, is_of_people, is_public_postcode
from reference_agent.evidence.privacy.rare import columns_of_people
from reference_agent.evidence.privacy.sensitive import is_about_people

_SEEN_IN_VALUES = (Reason.VALUES, Reason.FREE_TEXT)
_NEARLY_UNIQUE = 0.8


def follow(
    catalog: Catalog,
    lineage: Lineage,
    tables: Mapping[TableRef, Table],
    privacy: Privacy,
    profiles: Mapping[TableRef, Profile],
    joins: Iterable[Join],
) -> Privacy:
    """`privacy` with all that follows from it. `tables` are the `known_tables`."""
    marks = set(map(lineage.column, map(ColumnRef._make, privacy.marked)))
    start = replace(privacy, followed={}, marked=frozenset(_with_parts(marks, tables, catalog)))
    flow = _Spreading(catalog, lineage, tables, start, profiles, joins)
    return replace(
        privacy,
        followed=flow.followed(),
        of_people=columns_of_people(catalog, lineage, profiles, {*flow.private, *flow.released}),
    )


def known_tables(catalog: Catalog, lineage: Lineage) -> dict[TableRef, Table]:
    """The catalog's tables and the lineage's others, each with the columns that only the lineage knows."""
    tables = {ref: _in_lower_case(table) for ref, table in outside_tables(catalog).items()} | catalog.by_ref
    kinds = {ColumnRef(t.ref, c.name): c.kind for t in tables.values() for c in t.columns}
    unknown = {column: Kind.TEXT for column in lineage if column not in kinds}
    pending = [column for column in lineage if column in kinds]
    for column in pending:  # which grows meanwhile, as a type passes to the columns with the same values
        links = (link.to for link in (*lineage.sources(column), *lineage.users(column)) if link.is_same)
        for other in (*links, *(twin.of for twin in lineage.twins(column))):
            if other not in kinds:
                kinds[other] = unknown[other] = kinds[column]
                pending.append(other)
    added = defaultdict(list)
    for (ref, name), kind in unknown.items():
        added[ref].append(Column((name,), "", kind))
    for ref, columns in added.items():
        prefix, _, name = ref.rpartition(".")
        table = tables.get(ref) or Table(name, ref, "", (), prefix=prefix)
        tables[ref] = replace(table, columns=(*table.columns, *columns))
    return tables


def _in_lower_case(table: Table) -> Table:
    return replace(
        table, columns=tuple(replace(c, path=tuple(map(str.casefold, c.path))) for c in table.columns)
    )


class _Spreading:
    def __init__(
        self,
        catalog: Catalog,
        lineage: Lineage,
        tables: Mapping[TableRef, Table],
        privacy: Privacy,
        profiles: Mapping[TableRef, Profile],
        joins: Iterable[Join],
    ) -> None:
        self._catalog, self._lineage, self._tables = catalog, lineage, tables
        self._privacy, self._profiles = privacy, profiles
        self._partners: dict[ColumnRef, list[ColumnRef]] = defaultdict(list)
        self._joined_to_people: set[TableRef] = set()
        for child, parent in _joined_columns(catalog, joins):
            self._partners[child].append(parent)
            self._partners[parent].append(child)
            if is_of_people(tables[parent.table]):
                self._joined_to_people.add(child.table)
        self.released = {
            ColumnRef(ref, name) for ref, table in tables.items() for name in released_columns(table, privacy)
        }
        self._own = dict(self._own_reasons())
        self.private: dict[ColumnRef, Inheritance] = {}
        self._risen: set[ColumnRef] = set()

    def followed(self) -> dict[tuple[TableRef, str], Inheritance]:
        """The firmest reasons go first, since a column keeps the first that reaches it."""
        protected = self._protected()
        order = (Reason.POLICY, Reason.CHOICE, Reason.MARK, Reason.NAME, *_SEEN_IN_VALUES, Reason.SENSITIVE)
        for root in order:
            self._spread([column for column, reason in self._own.items() if reason is root], root)
        while untraced := list(self._untraced()):
            self._spread(untraced, Reason.UNTRACED)
        inherited = {column: link for column, link in self.private.items() if not self._is_own(column)}
        return dict((inherited | protected).items())

    def _is_own(self, column: ColumnRef) -> bool:
        """Whether it is private anyway. A mark may have been made under another spelling of its table."""
        return self._own.get(column, Reason.MARK) is not Reason.MARK

    def _own_reasons(self) -> Iterator[tuple[ColumnRef, Reason]]:
        for ref, table in self._tables.items():
            profile = self._profiles.get(ref, Profile())
            for name, reason in still_private(table, profile, self._privacy).items():
                if name in table.by_name and reason is not Reason.UNSCREENED:
                    yield ColumnRef(ref, name), reason

    def _protected(self) -> dict[ColumnRef, Inheritance]:
        """A view that may show a protected column cannot be queried either. A table made from it can."""
        found: dict[ColumnRef, Inheritance] = {}

        def views(column: ColumnRef) -> Iterator[ColumnRef]:
            untraced = (
                each for ref in self._lineage.readers(column.table) for each in self._lineage.untraced(ref)
            )
            for other in (*(link.to for link in self._lineage.users(column)), *untraced):
                if self._tables[other.table].is_view and self._own.get(other) is not Reason.POLICY:
                    found.setdefault(other, Inheritance(Reason.POLICY, column, Reason.POLICY))
                    yield other

        reachable([column for column, reason in self._own.items() if reason is Reason.POLICY], views)
        return found

    def _spread(self, starts: list[ColumnRef], root: Reason) -> None:
        """What is private only as a mixture of other columns makes none of them private in turn."""
        rising, falling, crossing = deque[ColumnRef](), deque[ColumnRef](), deque[ColumnRef]()

        def reach(column: ColumnRef, link: Inheritance, rises: bool) -> None:
            if column in self.released and self._own.get(column) is not Reason.POLICY:
                return
            if rises and column not in self._risen:
                self._risen.add(column)
                rising.append(column)
            if column not in self.private:
                own = self._own.get(column)
                self.private[column] = replace(link, reason=own, source=None) if own else link
                falling.append(column)
                crossing.append(column)

        for column in starts:
            # Of several columns that one unites, its values cannot tell which brought the private ones.
            is_mixed = root in _SEEN_IN_VALUES and len(self._lineage.sources(column)) > 1
            reach(column, Inheritance(root, None, root), root is not Reason.UNTRACED and not is_mixed)
        while rising or falling or crossing:
            if rising:
                column = rising.popleft()
                for other in self._above(column, root):
                    reach(other, Inheritance(Reason.COPY, column, root), True)
            elif falling:
                column = falling.popleft()
                for other in (*(link.to for link in self._lineage.users(column)), *self._fields(column)):
                    reach(other, Inheritance(Reason.ORIGIN, column, root), False)
            else:
                column = crossing.popleft()
                for other, reason in self._across(column, root):
                    if other not in self.private:
                        reach(other, Inheritance(reason, column, root), root is not Reason.UNTRACED)

    def _above(self, column: ColumnRef, root: Reason) -> Iterator[ColumnRef]:
        inputs = [self._tables[ref] for ref in self._lineage.inputs(column.table) if ref in self._tables]
        for other in (link.to for link in self._lineage.sources(column) if link.is_same):
            if root is Reason.NAME and is_name_of_a_thing(other.column):
                continue  # as in `company_name AS customer_name`
            is_looked_up = root is Reason.SENSITIVE and len(self._lineage.inputs(column.table)) > 1
            is_looked_up = is_looked_up and (self._is_label(other) or any(map(is_about_people, inputs)))
            if not self._is_a_list(other, root, is_looked_up):
                yield other

    def _across(self, column: ColumnRef, root: Reason) -> Iterator[tuple[ColumnRef, Reason]]:
        for twin in self._lineage.twins(column):
            yield twin.of, Reason.COPY if twin.by == "copy" else Reason.RENAMED
        for other in self._partners.get(column, ()) if root is not Reason.UNTRACED else ():
            if not self._is_a_list(other, root, True):
                yield other, Reason.JOIN

    def _is_a_list(self, column: ColumnRef, root: Reason, is_looked_up: bool) -> bool:
        """A list of postal codes does not say who lives where, nor a list of diseases who has one."""
        table = self._tables[column.table]
        if root is Reason.SENSITIVE and is_looked_up:
            return not is_about_people(table) and table.ref not in self._joined_to_people
        return not root.is_decreed and is_public_postcode(table.name, column.column)

    def _is_label(self, column: ColumnRef) -> bool:
        """Whether it tells its table's rows apart. Outside the catalog, nothing is shown anyway."""
        table, profile = self._tables[column.table], self._profiles.get(column.table, Profile())
        if column.table not in self._catalog.by_ref:
            return True
        distinct = profile.columns.get(column.column, ColumnProfile()).distinct or 0
        is_code = table.by_name[column.column].kind is Kind.TEXT or column.column in profile.key
        return is_code and distinct >= _NEARLY_UNIQUE * (profile.measured_rows or 1)

    def _fields(self, column: ColumnRef) -> Iterator[ColumnRef]:
        table = self._tables[column.table]
        if table.by_name[column.column].kind is Kind.RECORD:
            inner = (name for name in table.by_name if name.startswith(f"{column.column}."))
            yield from (ColumnRef(column.table, name) for name in inner)

    def _untraced(self) -> Iterator[ColumnRef]:
        """The columns that may show anything of a table with private data. A truth value shows little."""
        holders = {column.table for column in self.private}
        outside = (table for ref, table in self._tables.items() if ref not in self._catalog.by_ref)
        holders.update(table.ref for table in outside if names_a_column_of(table, self._privacy))
        for reader in sorted({reader for ref in holders for reader in self._lineage.readers(ref)}):
            for column in self._lineage.untraced(reader):
                is_decided = column in self.private or column in self.released
                if not is_decided and self._tables[reader].by_name[column.column].kind is not Kind.BOOLEAN:
                    yield column


def _with_parts(
    marks: set[ColumnRef], tables: Mapping[TableRef, Table], catalog: Catalog
) -> Iterator[ColumnRef]:
    """Outside the catalog no schema lists the fields, so a mark covers its record and its fields."""
    yield from marks
    for ref, marked in (mark for mark in marks if mark.table not in catalog.by_ref and mark.table in tables):
        for name in tables[ref].by_name:
            if marked == OTHERS or name.startswith(f"{marked}.") or marked.startswith(f"{name}."):
                yield ColumnRef(ref, name)


def _joined_columns(catalog: Catalog, joins: Iterable[Join]) -> Iterator[tuple[ColumnRef, ColumnRef]]:
    """Each child and parent that a declared key or a known join says hold the same values."""
    ends = {join.ends for join in joins}
    ends |= {((t.ref, k.columns), (k.to_table, k.to_columns)) for t in catalog.tables for k in t.foreign_keys}
    for (child, columns), (parent, to_columns) in sorted(ends):
        for column, to_column in zip(columns, to_columns, strict=False):
            pair = ColumnRef(child, column), ColumnRef(parent, to_column)
            if all(catalog.column(*each) for each in pair):
                yield pair
