"""What the table agent is told of claims that the table's document does not show it."""

from collections.abc import Iterator

from reference_agent.agents.read_tools import cut
from reference_agent.catalog import Table
from reference_agent.catalog.claims import BuiltFrom, Metric, Outcome, UsualFilter
from reference_agent.okf import markup
from reference_agent.store.claims import ClaimStore

MAX_SQL = 1_800  # characters
MAX_METRICS = 6


def claimed_parts(claims: ClaimStore, table: Table) -> Iterator[tuple[str, str]]:
    """Parts of the message, each with its title."""
    for lineage, checked in claims.said(table.ref, BuiltFrom)[:1]:
        if lineage.sql and not table.view_sql:  # a view's own definition is among its facts
            yield f"The SQL by which {checked.claim.origin.speaker} builds it", _shortened(lineage.sql)
    filters = (
        f"{markup.code(usual.condition)}, says {checked.claim.origin.speaker}"
        for usual, checked in claims.said(table.ref, UsualFilter)
        if checked.verdict.outcome is Outcome.HOLDS
    )
    yield "Usual filters", cut("\n".join(filters), 600)
    metrics = (
        markup.shortened(f"{metric.title or metric.name}: {metric.description or metric.sql}", 200)
        for metric, _ in claims.said(table.ref, Metric)[:MAX_METRICS]
    )
    yield "Metrics that are defined on it", "\n".join(metrics)


def _shortened(sql: str) -> str:
    """A long model names its inputs first and its columns last, so the middle goes."""
    text = "\n".join(filter(None, map(str.strip, sql.splitlines())))
    if len(text) > MAX_SQL:
        text = f"{text[: MAX_SQL // 3]}\n…\n{text[-2 * MAX_SQL // 3 :]}"
    return markup.fenced(text)
