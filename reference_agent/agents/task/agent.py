"""One conversation for a question. The ways of answering differ only in their knowledge and tools."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from pydantic import BaseModel

from reference_agent.agents.models import Judgement, Model, WriteTool, prompt
from reference_agent.agents.read_tools import cut
from reference_agent.agents.sql_runs import SqlRuns
from reference_agent.catalog import Catalog, Table
from reference_agent.findings import Finding
from reference_agent.okf.markup import one_line
from reference_agent.sql.parsing import unfenced

MAX_CALLS = 4


class _Answer(BaseModel):
    sql: str


async def answer_with_sql(
    model: Model,
    question: str,
    knowledge: str,
    check: Callable[[str], list[Finding]] | None = None,
    runs: SqlRuns | None = None,
) -> str:
    """`check` judges the first answer only. The second stands, since a finding may not apply."""

    def judge(given: _Answer) -> Judgement[str]:
        nonlocal check
        sql = unfenced(given.sql)
        problems, check = check(sql) if check else [], None
        return Judgement(sql, problems)

    write = WriteTool("answer_with_sql", "Hand in the query that answers the question.", _Answer, judge)
    message = f"Task: {one_line(question)}\n\n{knowledge}"
    tools, calls = ([runs.run_sql], 2 * MAX_CALLS) if runs else ([], MAX_CALLS)
    judgement = await model.converse(prompt("task", bool(runs)), message, write, tools, calls)
    if judgement.cut_short:
        raise judgement.cut_short
    return judgement.sound


def schema_text(catalog: Catalog, table: Table, rows: list[dict[str, Any]]) -> str:
    """What the source itself tells of a table, with some of its rows."""
    heading = f"## {table.sql_name}"
    samples = (cut(json.dumps(row, ensure_ascii=False, separators=(",", ":")), 1_500) for row in rows)
    return "\n".join([heading, *_declared(catalog, table), *samples])


def _declared(catalog: Catalog, table: Table) -> Iterator[str]:
    if table.description.strip():
        yield cut(one_line(table.description), 300)
    for column in table.columns:
        comment = f": {cut(one_line(column.description), 200)}" if column.description.strip() else ""
        yield f"- {catalog.dialect.dotted(column.path)} {column.type}{comment}"
    if table.primary_key:
        yield f"Primary key: {', '.join(table.primary_key)}"
    for key in table.foreign_keys:
        yield f"Foreign key: {', '.join(key.columns)} to {key.to_table} ({', '.join(key.to_columns)})"
    if table.partitioning and table.partitioning.filter_required:
        yield f"Requires a filter on {table.partitioning.column}"
