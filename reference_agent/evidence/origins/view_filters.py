"""The filter that the views and dbt models over a table apply to it.

`paid_orders` has a filter too, but answers one question. So a filter counts only if half of those
that read the table apply it, and it shows that it is meant for every question.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from sqlglot import exp

from reference_agent.catalog import Catalog, Origin, Table, TableRef
from reference_agent.catalog.claims import BuiltFrom, Claim, Place, UsualFilter
from reference_agent.catalog.words import singular, words
from reference_agent.evidence.lineage.equalities import equalities_in
from reference_agent.evidence.origins.history.filters import Filter, FilterMeaning, filters_in
from reference_agent.evidence.origins.history.literals import Literals
from reference_agent.evidence.origins.history.queries import ParsedQuery
from reference_agent.evidence.origins.protocol import OriginInput, OriginReport
from reference_agent.sql.flow.model import ReadColumn
from reference_agent.sql.flow.tracing import trace
from reference_agent.sql.parsing import UnreadableSql, resolve

_CLEANED = """
    actual base clean cleaned cleansed current dim fact fct filtered int latest live prod raw real source src
    staging stg v valid view vw
"""
_UNWANTED_ROWS = re.compile(r"test|delet|remov|internal|dummy|spam|\bbot|_bot|void", re.IGNORECASE)
_REFERENCE = re.compile(r"""\{\{\s*(?:ref|source)\((?:[^()]*,)?\s*['"]([^'"()]+)['"]\s*\)\s*\}\}""")
_SETTINGS = re.compile(r"\{\{\s*config\(.*?\)\s*\}\}|\{#.*?#\}", re.DOTALL)


class _ViewQuery(ParsedQuery):
    def tests(self) -> Iterator[tuple[exp.Select, exp.Expr]]:
        """Not those that pick the rows of a list to leave out, nor the test for a missing partner."""
        flow = trace(self.names)
        fields = {id(condition.node): condition.value.fields for condition in flow.conditions}
        tests = [
            (select, test, fields.get(id(test.unnest()), frozenset())) for select, test in super().tests()
        ]
        kept = {each.read for each in flow.shown} | {read for read in flow.listed if not read.is_optional}
        kept |= {read for each in flow.aggregates if each.block is flow.result for read in each.reads}
        kept |= {each.read for aggregate in flow.aggregates for each in aggregate.value.fields}
        if any(join.side for join in self.tree.find_all(exp.Join)):
            joined = {end for pairs in equalities_in(self.names) for pair in pairs for end in pair}
            for field in (each for _, test, found in tests if test.find(exp.Is) for each in found):
                is_partner = field.read.is_optional or field.read not in flow.listed
                if is_partner and (
                    (field.read.table.ref, field.column) in joined or self._is_never_null(field)
                ):
                    kept.discard(field.read)
        for select, test, found in tests:
            if len(reads := {each.read for each in found}) <= 1 and reads <= kept:
                yield select, test

    def _is_never_null(self, field: ReadColumn) -> bool:
        figures = self.literals.figures(field.read.table.ref, field.column)
        return figures is not None and figures.null_share == 0


def read(given: OriginInput) -> OriginReport:
    catalog = given.catalog
    # That several views share a filter is only a hint, which is not used where query history can tell.
    has_history = given.options.query_logs or given.options.history
    has_history = has_history or any(claim.origin is Origin.HISTORY for claim in given.claims)
    claims = []
    for ref, by_reader in sorted(_filters_by_table(given).items()):
        for meaning in sorted({meaning for filters in by_reader.values() for meaning in filters}):
            applying = sorted(reader for reader, filters in by_reader.items() if meaning in filters)
            found, first = by_reader[applying[0]][meaning], catalog.by_ref[applying[0]]
            # A table that one reader takes tickets from, and another tasks, is divided and not cleaned.
            is_divided = any(meaning.rules_out(other) for filters in by_reader.values() for other in filters)
            is_meant_for_all = (
                (_is_the_table_cleaned(first, catalog.by_ref[ref]) and not is_divided)
                or _leaves_out_unwanted_rows(meaning)
                or (len(applying) == len(by_reader) > 1 and meaning.only_excludes and not has_history)
            )
            if is_meant_for_all and 2 * len(applying) >= len(by_reader):
                claims.append(Claim(ref, UsualFilter(found.text), Origin.SOURCE, Place(first.ref, first.ref)))
    return OriginReport(claims, keeps=lambda claim: not isinstance(claim.statement, UsualFilter))


def _filters_by_table(given: OriginInput) -> dict[TableRef, dict[TableRef, dict[FilterMeaning, Filter]]]:
    """For each table, the filters of each view or model that reads it."""
    found: dict[TableRef, dict[TableRef, dict[FilterMeaning, Filter]]] = defaultdict(dict)
    readers = list(_views_and_models(given.catalog, given.claims))
    literals = Literals(given.profiles if readers else {}, given.privacy)
    for reader, inputs, sql in readers:
        with suppress(UnreadableSql, RecursionError):
            names = resolve(sql, given.catalog, partial(_input_named, inputs))
            filters = sorted(filters_in(query := _ViewQuery(names, given.catalog, literals)))
            for ref in query.tables - {reader.ref}:
                found[ref][reader.ref] = {each.meaning: each for each in filters if each.table == ref}
    return found


def _views_and_models(catalog: Catalog, claims: Sequence[Claim]) -> Iterator[tuple[Table, list[Table], str]]:
    """Each view or model, what it reads, and its SQL."""
    models = {c.table: c.statement for c in claims if isinstance(c.statement, BuiltFrom) and c.statement.sql}
    for table in catalog.tables:
        model = models.get(table.ref, BuiltFrom(()))
        if sql := table.view_sql or _REFERENCE.sub(r"\1", _SETTINGS.sub("", model.sql)):
            inputs = table.inputs if table.view_sql else model.tables
            yield table, [catalog.by_ref[ref] for ref in inputs if ref in catalog.by_ref], sql


def _input_named(inputs: Sequence[Table], node: exp.Table) -> Table | None:
    """A view may use a bare name, and a model that of a development schema."""
    named = [table for table in inputs if table.name.casefold() == node.name.casefold()]
    return named[0] if len(named) == 1 else None


def _is_the_table_cleaned(reader: Table, table: Table) -> bool:
    """As `stg_shop__orders` is to `raw_orders`."""

    def subject(name: str) -> list[str]:
        return [singular(w) for w in words(name.rpartition("__")[2]) if w not in _CLEANED.split()]

    return subject(reader.name) == subject(table.name)


def _leaves_out_unwanted_rows(meaning: FilterMeaning) -> bool:
    """As `NOT is_test` and `deleted_at IS NULL` do. `deleted_at IS NOT NULL` keeps only those rows."""
    excludes = not meaning.is_negated if meaning.value == "NULL" else meaning.is_negated
    return excludes and bool(_UNWANTED_ROWS.search(f"{meaning.subject} {meaning.value}"))
