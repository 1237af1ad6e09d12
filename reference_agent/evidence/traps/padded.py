"""A key or a code with spaces around it, which equals neither its plain spelling nor its parent's key."""

from collections.abc import Iterator

from reference_agent.catalog import Kind
from reference_agent.catalog.shares import roughly
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.evidence.traps.checks import Check, Reading, count_if
from reference_agent.evidence.traps.subject import Field, Subject
from reference_agent.okf.markup import code

_LEAST_SHARE = 0.05  # of the values of a column that is no key, below which they are mere slips


def suspect(subject: Subject) -> Iterator[Check]:
    for field in subject.contents:
        if field.kind is Kind.TEXT and not field.is_time and _may_be_padded(field):
            yield _check(field)


def _is_key(field: Field) -> bool:
    return field.is_identifier or field.name in field.subject.table.primary_key


def _may_be_padded(field: Field) -> bool:
    """Where a look costs much, only if some value or a join that fails gives a reason."""
    is_code = _is_key(field) or field.figures.values_are_complete
    if is_code and any(value.strip(" ") not in ("", value) for value in field.seen):
        return True
    if not _is_key(field) or field.figures.values_are_complete:
        return False
    if field.parent and field.parent.match is not None and field.parent.match < 1:
        return True
    return not (field.subject.is_large or field.subject.dialect.bills_by_column)


def _check(field: Field) -> Check:
    dialect = field.subject.dialect

    def judge(readings: list[Reading]) -> Trap | None:
        before, padded = readings[0].figures
        if not padded or (not _is_key(field) and padded < _LEAST_SHARE * field.filled):
            return None
        where = "before" if before == padded else "around" if before else "after"
        share = roughly(padded / field.subject.rows)
        evidence = f"{code(field.name)} has spaces {where} its value in {share} of the rows."
        return Trap(TrapKind.PADDED, (field.name,), expression=f"TRIM({field.bare})", evidence=evidence)

    # An engine that compares loosely does not mind the spaces after a value.
    trimmed = dialect.length(f"{'LTRIM' if dialect.compares_text_loosely else 'TRIM'}({field.text})")
    is_padded = f"{field.text} LIKE '% %' AND {trimmed} BETWEEN 1 AND {dialect.length(field.text)} - 1"
    figures = [count_if(f"{field.text} LIKE ' %' AND {is_padded}"), count_if(is_padded)]
    return Check(figures, field.subject.origin, judge)
