"""Checks of a query against what was measured of the data. A rule is a function, named as its findings are.

A false finding costs more than a missed one. So a rule speaks only with evidence, and keeps silent where the
query does something with a trap that it does not understand.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from sqlglot import exp

from reference_agent.catalog.knowledge import Knowledge
from reference_agent.sql.checks import aggregates, fan_out, filters, joins, literals, names
from reference_agent.sql.checks.query import Flaw, Query
from reference_agent.sql.flow.tracing import trace
from reference_agent.sql.parsing import UnreadableSql, resolve, too_deep

_RULES: tuple[Callable[[Query], Iterator[Flaw]], ...] = (
    names.unknown_table,
    names.unknown_column,
    names.deprecated_table,
    names.copy,
    literals.unknown_value,
    literals.variants,
    literals.encoded_time,
    joins.rejected_join,
    joins.join_condition,
    joins.unknown_join,
    fan_out.fan_out,
    filters.soft_delete,
    filters.usual_filter,
    filters.versions,
    filters.partition_filter,
    aggregates.repeated_amount,
    aggregates.rollup,
    aggregates.duplicates,
    aggregates.placeholder,
    aggregates.mixed_units,
    aggregates.snapshot,
)
RULES = {rule.__name__.replace("_", "-"): rule for rule in _RULES}
UNREADABLE = "unreadable-sql"
MISNAMED = (UNREADABLE, "unknown-table", "unknown-column")
# An engine refuses a query that breaks one of these. With any other, the query runs and its answer is wrong.
REFUSED = (*MISNAMED, "partition-filter")


@dataclass(frozen=True, order=True)
class Problem:
    line: int
    rule: str
    message: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}"


def check_query(
    sql: str, knowledge: Knowledge, silenced: Collection[str] = (), created: Collection[str] = ()
) -> list[Problem]:
    """The problems of one query, by line. `created` names the tables that its script made, in lower case."""
    try:
        tree, resolution = resolve(sql, knowledge.catalog)
        if change := tree.find(exp.DML):
            message = f"{change.key.upper()} is not checked."
            raise UnreadableSql(message, "Write a SELECT query.", _line_of(change))
        query = Query(resolution, trace(tree, resolution), knowledge)
        flaws = [(name, flaw) for name, rule in RULES.items() if name not in silenced for flaw in rule(query)]
    except (UnreadableSql, RecursionError) as error:
        unreadable = error if isinstance(error, UnreadableSql) else too_deep()
        return [Problem(unreadable.line, UNREADABLE, unreadable.message, unreadable.remedy)]
    flaws = [(n, flaw) for n, flaw in flaws if n != "unknown-table" or flaw.node.name.lower() not in created]
    problems = sorted(Problem(_line_of(flaw.node), name, flaw.message, flaw.remedy) for name, flaw in flaws)
    # An aggregate that HAVING or ORDER BY repeats is reported once.
    return sorted({(each.rule, each.message): each for each in reversed(problems)}.values())


def _line_of(node: exp.Expr | None) -> int:
    """Only names and literals know their line, so a node takes that of its first part, or of its parent."""
    while node:
        if lines := [part.meta["line"] for part in node.walk() if "line" in part.meta]:
            return int(min(lines))
        node = node.parent
    return 1
