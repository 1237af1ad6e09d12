"""Rows that the engine has yet to merge. The catalog tells, whether or not one is unmerged today."""

from reference_agent.catalog import Catalog, Table
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.sql.checks import apply_rules, merging
from reference_agent.sql.checks.query import Query
from reference_agent.sql.parsing import UnreadableSql, resolve


def unmerged_traps(table: Table, catalog: Catalog) -> list[Trap]:
    if not table.merging or (table.merging.setting and _merges_them_itself(table, catalog)):
        return []
    return [Trap(TrapKind.UNMERGED, expression=table.ending, evidence=table.merging.how)]


def _merges_them_itself(view: Table, catalog: Catalog) -> bool:
    """Whether `check` sees all that the view reads, and has nothing against its SQL."""
    if not view.inputs or not catalog.by_ref.keys() >= {*view.inputs}:
        return False
    try:
        traps = {ref: unmerged_traps(catalog.by_ref[ref], catalog) for ref in view.inputs}
        query = Query(resolve(view.view_sql, catalog), Knowledge(catalog, traps=traps))
        return not apply_rules([merging.unmerged], query)
    except (UnreadableSql, RecursionError):
        return False
