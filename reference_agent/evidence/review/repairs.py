"""The whole statement with one finding fixed. It is offered only if judging it again shows that."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from reference_agent.catalog import Dialect
from reference_agent.findings import Finding
from reference_agent.sql.checks.query import Fixable
from reference_agent.sql.layout import Layout, NoRepair

MOST_REPAIRED = 400_000  # characters, of all the repairs of one statement


def with_repairs(
    findings: Sequence[Finding], sql: str, dialect: Dialect, judge: Callable[[str, str], list[Finding]]
) -> Iterator[Finding]:
    """`judge` takes a statement and a rule's name, and gives that rule's findings and any errors."""
    layout, left = None, MOST_REPAIRED
    errors = {_gist(each) for each in findings if each.severity == "error"}
    for finding in findings:
        repair = None
        if isinstance(finding, Fixable) and (left := left - len(sql)) >= 0:
            layout = layout or Layout(sql, dialect)
            with suppress(NoRepair):
                text = layout.applied(edit for fix in finding.fixes for edit in fix(layout))
                remaining = judge(text, finding.rule)
                new_errors = {_gist(each) for each in remaining if each.severity == "error"} - errors
                before = sum(each.rule == finding.rule for each in findings)
                if not new_errors and sum(each.rule == finding.rule for each in remaining) < before:
                    repair = text
        yield finding.with_repair(repair)


def _gist(finding: Finding) -> tuple[str, str]:
    return finding.rule, finding.message
