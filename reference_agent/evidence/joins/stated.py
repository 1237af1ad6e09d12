"""Joins that someone states: a person, the source, dbt, a page, query history or the model."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from sqlglot import exp

from reference_agent.catalog import Catalog, Join, Origin, Profile, TableRef
from reference_agent.catalog.claims import Claim, JoinsTo
from reference_agent.evidence.joins.conditions import with_cast
from reference_agent.evidence.joins.meter import Meter
from reference_agent.evidence.joins.trials import best_spelling
from reference_agent.evidence.privacy.values import holds_private_value
from reference_agent.sql.conditions import (
    BadCondition,
    bound_columns,
    condition_tree,
    turned_round,
    with_condition,
)


def declared_joins(catalog: Catalog, among: Collection[TableRef]) -> list[Join]:
    joins = (
        Join(ref, key.columns, key.to_table, key.to_columns, Origin.SOURCE)
        for ref in among
        for key in catalog.by_ref[ref].foreign_keys
        if key.to_table in among and len(key.columns) == len(key.to_columns)
    )
    return list({join.identity: join for join in joins}.values())


def claimed_joins(claims: Iterable[Claim], catalog: Catalog) -> list[Join]:
    joins = []
    for claim in claims:
        if isinstance(said := claim.statement, JoinsTo):
            join = Join(claim.table, said.columns, said.to_table, said.to_columns, claim.origin)
            try:
                joins.append(with_condition(join, said.on, catalog) if said.on else with_cast(join, catalog))
            except BadCondition:
                continue  # it names what has left the source
    return list(dict.fromkeys(joins))


def measure_stated(join: Join, meter: Meter) -> Join:
    """People write a join from either end, so one from a parent to its children is turned round."""
    if join.origin.names_only_columns:
        measured, _ = best_spelling(replace(join.bare, on=""), meter)
    else:
        measured, _ = meter.compare(with_cast(join, meter.catalog))
    may_turn = join.origin in (Origin.PERSON, Origin.HISTORY, Origin.SQL)
    may_turn &= not (measured.on and join.table == join.to_table)
    if may_turn and measured.cardinality == "one-to-many":
        turned, _ = meter.compare(turned_round(measured, meter.catalog))
        measured = measured if turned.match is None else turned
    return meter.with_orphans(measured)


def with_written_condition(
    join: Join, text: str, catalog: Catalog, profiles: Mapping[TableRef, Profile]
) -> Join:
    """A join by the model or from a page, with its condition if it has one. Raises `BadCondition`."""
    join = with_condition(join, text, catalog) if text.strip() else with_cast(join, catalog)
    if text.strip() and _reveals_values(join, catalog, profiles):
        raise BadCondition("It compares a private column with a literal, or quotes a private value.")
    return join


def _reveals_values(join: Join, catalog: Catalog, profiles: Mapping[TableRef, Profile]) -> bool:
    if not join.on:
        return False
    tree, _ = condition_tree(join, catalog)
    for test in tree.find_all(exp.Predicate):
        columns = bound_columns(test)
        if len({column.alias for column in columns}) == 1 and test.find(exp.Literal):
            figures = (profiles.get(c.table.ref, Profile()).columns.get(c.column.name) for c in columns)
            if any(each and each.private for each in figures):
                return True
    return holds_private_value([node.name for node in tree.find_all(exp.Literal) if node.is_string])
