"""What a view shows of things outside the catalog: routines, other datasets' views, and their policy tags."""

from contextlib import suppress
from dataclasses import replace

import sqlglot
from google.cloud import bigquery
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.lineage import Node, lineage

from reference_agent.catalog import Catalog, Table
from reference_agent.engines.bigquery.dialect import DIALECT
from reference_agent.engines.bigquery.reach import Reach, Use
from reference_agent.engines.bigquery.service import Metadata, TableId, full_id
from reference_agent.engines.bigquery.tables import flatten


def with_hidden_inputs(catalog: Catalog, reach: Reach, metadata: Metadata) -> Catalog:
    reader = _Reader(catalog, reach, metadata)
    datasets = tuple(
        replace(each, tables=tuple(reader.view(table) if table.view_sql else table for table in each.tables))
        for each in catalog.datasets
    )
    return replace(catalog, datasets=datasets, routines=reader.routines())


class _Reader:
    def __init__(self, catalog: Catalog, reach: Reach, metadata: Metadata) -> None:
        self._catalog, self._reach, self._metadata = catalog, reach, metadata
        self._tagged: dict[Use, set[str]] = {}

    def routines(self) -> dict[str, str]:
        """Each with the code of the outside views that it reads. Namesakes share an entry."""
        every_table = " ".join(table.name for table in self._catalog.tables)  # which hidden code may read
        views = [_use_of(table) for table in self._catalog.tables if table.view_sql]
        found: dict[str, list[str]] = {}
        for routine in (use for use in self._reach.behind(views) if use.kind == "routine"):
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
        tagged = self._made_from_tagged(_use_of(view), [use for use in direct if not self._inside(use)])
        # Its version is made from those of the tables that it names, and says nothing of any others.
        calls = self._reach.behind(use for use in self._reach.behind(direct) if use.kind != "table")
        return replace(
            view,
            inputs=tuple(sorted({*view.inputs, *(table.ref for table in reached if table)})),
            columns=tuple(
                replace(column, policy_tagged=True) if column.path[0].lower() in tagged else column
                for column in view.columns
            ),
            data_version=view.data_version if all(use.kind == "routine" for use in calls) else None,
        )

    def _inside(self, use: Use) -> Table | None:
        return next(iter(self._catalog.in_sql(use.id, str)), None) if use.kind == "table" else None

    def _schema(self, table: TableId) -> list[bigquery.SchemaField]:
        found = self._metadata.get(self._metadata.newest_match(table) if table.name.endswith("*") else table)
        return [] if isinstance(found, str) else found.schema

    def _tagged_in(self, table: Use) -> set[str]:
        """Its top-level columns that hold or show a protected field, in lower case."""
        if table not in self._tagged:
            fields = flatten(self._schema(table.id))
            self._tagged[table] = {field.path[0].lower() for field in fields if field.policy_tagged}
            self._tagged[table] |= self._made_from_tagged(table, self._reach.used_by(table))
        return self._tagged[table]

    def _made_from_tagged(self, view: Use, inputs: list[Use]) -> set[str]:
        """A column that cannot be traced counts, as does every one if a routine reads a protected field."""
        names = [field.name.lower() for field in self._schema(view.id)]
        called = self._reach.behind(use for use in inputs if use.kind == "routine")
        if any(self._tagged_in(use) for use in called if use.kind == "table"):
            return set(names)
        tagged = {use.id: self._tagged_in(use) for use in inputs if use.kind == "table"}
        if not any(tagged.values()):
            return set()
        clean: dict[str, bool] = {}
        with suppress(SqlglotError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
            clean = self._clean_outputs(view, tagged)
        # A view may rename its columns by place, and its schema may be older than what its `*` stands for.
        by_place = dict(zip(names, clean.values(), strict=True)) if len(names) == len(clean) else {}
        verdicts = {name: [each[name] for each in (clean, by_place) if name in each] for name in names}
        return {name for name, found in verdicts.items() if not (found and all(found))}

    def _clean_outputs(self, view: Use, tagged: dict[TableId, set[str]]) -> dict[str, bool]:
        """For each output of the view's query, whether it is known to show none of these columns."""
        tree = sqlglot.parse_one(self._reach.code_of(view), dialect=DIALECT.name)
        if any(map(_defeats_tracing, tree.walk())):
            return {}
        schema, forbidden = {}, {}
        for number, node in enumerate([table for table in tree.find_all(exp.Table) if table.db]):
            table = full_id([part.name for part in node.parts], *view.id[:2])
            if Use("table", table) not in self._reach.used_by(view):
                return {}  # an array
            # Under a plain name, letter case and a missing project cannot lead sqlglot astray.
            name = f"_table{number}"
            node.set("alias", node.args.get("alias") or exp.TableAlias(this=exp.to_identifier(node.name)))
            for key, part in {"this": exp.to_identifier(name), "db": None, "catalog": None}.items():
                node.set(key, part)
            forbidden[name] = tagged.get(table, set())
            if fields := self._schema(table):
                schema[name] = {field.name: "UNKNOWN" for field in fields}

        def is_clean(step: Node) -> bool:
            if isinstance(step.expression, exp.Table):
                columns = forbidden[step.expression.name]
                return not (
                    columns and exp.to_column(step.name, dialect=DIALECT.name).name.lower() in columns
                )
            stars = (star for star in step.expression.find_all(exp.Star) if star.parent_select)
            return not step.expression.find(exp.Placeholder, exp.TableColumn) and all(
                isinstance(star.parent, exp.Count) for star in stars
            )

        outputs = lineage(None, tree, schema, dialect=DIALECT.name, trim_selects=False)
        return {name.lower(): all(map(is_clean, output.walk())) for name, output in outputs.items()}


def _use_of(table: Table) -> Use:
    return Use("table", TableId(*DIALECT.table_path(table.resource)))


def _defeats_tracing(node: exp.Expr) -> bool:
    is_table_function = isinstance(node, exp.Table) and not isinstance(node.this, exp.Identifier)
    is_value_table = isinstance(node, exp.Select) and node.args.get("kind") == "VALUE"
    has_other_rules = node.args.get("by_name") or node.args.get("recursive") or isinstance(node, exp.Pivot)
    return bool(is_table_function or is_value_table or has_other_rules)
