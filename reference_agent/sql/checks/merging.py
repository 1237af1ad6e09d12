"""Rows that the engine has yet to merge."""

from collections.abc import Iterator
from functools import partial

from sqlglot import exp

from reference_agent.catalog.metadata import Merging
from reference_agent.catalog.traps import TrapKind
from reference_agent.findings import Finding
from reference_agent.sql.checks.query import Query, found_at, with_evidence
from reference_agent.sql.flow.model import Aggregate, Function, Read
from reference_agent.sql.layout import Layout


def unmerged(query: Query) -> Iterator[Finding]:
    """It is silent where the query merges the rows itself, or asks what no merge changes."""
    for read, trap in query.trapped(TrapKind.UNMERGED):
        merging, select = read.table.merging or Merging(""), read.node.parent_select
        if (isinstance(read.node.parent, exp.Final) and not merging.setting) or query.switches_on("final"):
            continue
        limit = select and select.args.get("limit")
        totals = [each for each in query.aggregates_of(read) if not isinstance(each.node, exp.Ordered)]
        is_safe = totals and all(_is_unchanged(each, read, merging) for each in totals)
        picks_rows = (limit and limit.expressions) or _is_ranked(query, read)
        is_too_late = merging.setting and "GROUP BY" in read.table.view_sql
        if not (is_safe or (picks_rows and not is_too_late)):
            message = with_evidence(f"`{read.table.name}` is read with rows that are not yet merged.", trap)
            remedy, fix = (
                "Write `FINAL` after its name and alias.",
                partial(Layout.as_merged, table=read.node),
            )
            if merging.setting:
                remedy = f"End the query in `{read.table.ending}`."
                fix = partial(Layout.with_setting, name=merging.setting)
            yield found_at(read.node, message, remedy, read.table.ref, fix)


def _is_unchanged(total: Aggregate, read: Read, merging: Merging) -> bool:
    key, own = read.fields(merging.key), {one for one in total.value.fields if one.read is read}
    if total.function in (Function.SUM, Function.OTHER) and own & read.fields(merging.additive):
        return True
    is_by_key = bool(key) and key <= {one for group in total.groups for one in group.fields}
    return not total.counts_repeats and (is_by_key or own <= key)


def _is_ranked(query: Query, read: Read) -> bool:
    """By a window. A subquery's LIMIT is a ranking too, and merges nothing."""
    tests = (each for each in query.flow.conditions if not isinstance(each.node, exp.Select))
    return any(each.value.is_ranked and read in each.value.grains for each in tests)
