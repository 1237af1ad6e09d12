"""What the table agent is told of claims that the table's document does not show it."""

from collections.abc import Iterator, Sequence

from reference_agent.agents.read_tools import cut
from reference_agent.catalog import Table
from reference_agent.catalog.claims import BuiltFrom, CheckedClaim, Metric, Outcome, UsualFilter
from reference_agent.okf import markup

MAX_SQL = 1_800  # characters
MAX_METRICS = 6


def claimed_parts(claims: Sequence[CheckedClaim], table: Table) -> Iterator[tuple[str, str]]:
    """Parts of the message, each with its title. The strongest origin's claims come first."""
    said = [(checked.claim.statement, checked.claim.origin.speaker, checked.verdict) for checked in claims]
    for sql, speaker in [(each.sql, who) for each, who, _ in said if isinstance(each, BuiltFrom)][:1]:
        if sql and not table.view_sql:  # a view's own definition is among its facts
            yield f"The SQL by which {speaker} builds it", _shortened(sql)
    filters = (
        f"{markup.code(each.condition)}, says {speaker}"
        for each, speaker, verdict in said
        if isinstance(each, UsualFilter) and verdict.outcome is Outcome.HOLDS
    )
    yield "Usual filters", cut("\n".join(filters), 600)
    metrics = [each for each, _, _ in said if isinstance(each, Metric)][:MAX_METRICS]
    lines = (markup.shortened(f"{m.title or m.name}: {m.description or m.sql}", 200) for m in metrics)
    yield "Metrics that are defined on it", "\n".join(lines)


def _shortened(sql: str) -> str:
    """A long model names its inputs first and its columns last, so the middle goes."""
    text = "\n".join(filter(None, map(str.strip, sql.splitlines())))
    if len(text) > MAX_SQL:
        text = f"{text[: MAX_SQL // 3]}\n…\n{text[-2 * MAX_SQL // 3 :]}"
    return markup.fenced(text)
