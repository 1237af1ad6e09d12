"""What a view shows of things outside the catalog: routines, and other datasets' tables and views."""

from collections.abc import Iterator
from dataclasses import replace

from reference_agent.catalog import Catalog, Table
from reference_agent.engines.bigquery.dialect import DIALECT
from reference_agent.engines.bigquery.reach import Reach, TableUse
from reference_agent.engines.bigquery.service import Metadata, TableId
from reference_agent.engines.bigquery.tables import flatten


def with_hidden_inputs(catalog: Catalog, reach: Reach, metadata: Metadata) -> Catalog:
    reader = _Reader(catalog, reach, metadata)
    datasets = tuple(
        replace(each, tables=tuple(reader.view(table) if table.view_sql else table for table in each.tables))
        for each in catalog.datasets
    )
    return replace(catalog, datasets=datasets, routines=reader.routines(), outside=tuple(reader.outside()))


class _Reader:
    def __init__(self, catalog: Catalog, reach: Reach, metadata: Metadata) -> None:
        self._catalog, self._reach, self._metadata = catalog, reach, metadata
        self._reached = reach.behind(_use_of(table) for table in catalog.tables if table.view_sql)

    def routines(self) -> dict[str, str]:
        """Each with the code of the outside views that it reads. Namesakes share an entry."""
        every_table = " ".join(table.name for table in self._catalog.tables)  # which hidden code may read
        found: dict[str, list[str]] = {}
        for routine in (use for use in self._reached if use.kind == "routine"):
            found.setdefault(routine.id.name.lower(), []).extend(
                every_table
                if use.kind == "routine" and isinstance(self._metadata.routine(use.id), str)
                else self._reach.code_of(use)
                for use in self._reach.behind([routine], self._inside)
                if not self._inside(use)
            )
        return {name: "\n".join(filter(None, codes)) for name, codes in found.items()}

    def view(self, view: Table) -> Table:
        direct = self._reach.used_by(_use_of(view))
        reached = map(self._inside, self._reach.behind(direct, self._inside))
        # Its version is made from those of the tables that it names, and says nothing of any others.
        calls = self._reach.behind(use for use in self._reach.behind(direct) if use.kind != "table")
        return replace(
            view,
            inputs=tuple(sorted({*view.inputs, *(table.ref for table in reached if table)})),
            data_version=view.data_version if all(use.kind == "routine" for use in calls) else None,
        )

    def _inside(self, use: TableUse) -> Table | None:
        return next(iter(self._catalog.in_sql(use.id, str)), None) if use.kind == "table" else None

    def outside(self) -> Iterator[Table]:
        """The tables and views of other datasets that the catalog's views read, as far as we may see them."""
        for use in (use for use in self._reached if use.kind == "table" and not self._inside(use)):
            named = self._metadata.newest_match(use.id) if use.id.name.endswith("*") else use.id
            if not isinstance(found := self._metadata.get(named), str):
                columns, prefix = tuple(flatten(found.schema)), f"{use.id.project}.{use.id.dataset}"
                sql = self._reach.code_of(use)
                yield Table(
                    use.id.name, "", "", columns, "view" if sql else "table", view_sql=sql, prefix=prefix
                )


def _use_of(table: Table) -> TableUse:
    return TableUse("table", TableId(*DIALECT.table_path(table.resource)))
