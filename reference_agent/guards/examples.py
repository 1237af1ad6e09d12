"""The rules of `check`, on the examples that the model hands in."""

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import replace

from reference_agent.catalog import Join, Table
from reference_agent.catalog.knowledge import Knowledge, by_table
from reference_agent.sql.checks import REFUSED, check_query
from reference_agent.sql.parsing import tables_in


def example_problems(
    sql: str, knowledge: Knowledge, subject: Table | None, proposed: Sequence[Join] = ()
) -> list[str]:
    """Why a query that runs is wrong all the same. No comment silences a rule here."""
    more = {ref: [*knowledge.joins.get(ref, ()), *joins] for ref, joins in by_table(proposed).items()}
    knowledge = replace(knowledge, joins=ChainMap(more, knowledge.joins))  # type: ignore[arg-type]
    # A copy's own document, or a deprecated table's, may show how to read it.
    excused = (
        ("copy", "deprecated-table") if subject and subject.ref in tables_in(sql, knowledge.catalog) else ()
    )
    return [str(problem) for problem in check_query(sql, knowledge, (*REFUSED, *excused))]
