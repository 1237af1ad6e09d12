"""A trap as it may be published where its values may not."""

import re
from dataclasses import replace

from reference_agent.catalog.privacy import Privacy
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.evidence.privacy.columns import released_columns
from reference_agent.evidence.privacy.values import holds_private_value
from reference_agent.evidence.traps.subject import Subject


def screened(trap: Trap, subject: Subject, privacy: Privacy) -> Trap:
    """The trap itself stays: that a column has total rows or a placeholder reveals no value."""
    values = [*trap.values, *(value for group in trap.spellings for value in group)]
    screened_columns = set(trap.marks) - released_columns(subject.table, privacy)
    figures = [subject.profile.columns[name] for name in trap.marks]
    # The values of the other kinds are customary ones, such as `deleted` and 999, and nobody's own.
    is_private = any(each.private for each in figures) or any(
        each.hides_rare_values and group[0] not in each.values for each in figures for group in trap.spellings
    )
    if not (
        privacy.no_samples or is_private or any(holds_private_value(values, n) for n in screened_columns)
    ):
        return trap
    # The literals of these two are a table's required filter and a format.
    is_harmless = trap.kind in (TrapKind.SNAPSHOT, TrapKind.ENCODED_TIME)
    return replace(
        trap,
        values=(),
        spellings=(),
        filter=trap.filter if is_harmless else _without_literal(trap.filter, trap, subject),
        expression=trap.expression if is_harmless else _without_literal(trap.expression, trap, subject),
    )


def _without_literal(sql: str, trap: Trap, subject: Subject) -> str:
    rest = sql
    for name in sorted(trap.columns, key=len, reverse=True):
        rest = rest.replace(subject.by_name[name].bare, "")
    return "" if re.search(r"['\d]", rest) else sql
