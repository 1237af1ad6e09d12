"""Claims and verdicts in words, as inline markdown."""

from functools import partial

from reference_agent.catalog import Origin
from reference_agent.catalog.claims import (
    CheckedClaim,
    Example,
    JoinsTo,
    Key,
    Metric,
    Outcome,
    RowRule,
    Statement,
    UsualFilter,
    Values,
    Verdict,
    Withheld,
)
from reference_agent.okf import markup
from reference_agent.okf.markup import code, count, literal

DISAGREES = "disagrees with the data."
codes = partial(markup.codes, most=30)


def stated(statement: Statement) -> str:
    """What is claimed, without a full stop."""
    match statement:
        case Key(columns):
            text = f"{codes(columns)} {'is unique' if len(columns) == 1 else 'are unique together'}"
        case JoinsTo(columns, to_table, to_columns):
            text = f"Each {codes(columns)} occurs in {codes(f'{to_table}.{name}' for name in to_columns)}"
            text += f" with {_sql(statement.to_where)}" if statement.to_where else ""
        case Values(column, values):
            text = f"{code(column)} is one of {codes(values)}"
        case RowRule(condition, words):
            text = f"{literal(words).rstrip('.')}: {_sql(condition)}" if words else _sql(condition)
        case UsualFilter(condition):
            return f"Queries should have {_sql(condition)}"
        case Withheld(columns):
            return f"A rule on {codes(columns)}, whose values are withheld"
        case Metric():
            return f"The metric {code(statement.name)}"
        case Example(title):
            return f"The query “{literal(title)}”"
        case _:
            raise TypeError(f"The data says nothing of {statement}")
    return f"{text}, where {_sql(statement.where)}" if statement.where else text


def standing(verdict: Verdict) -> str:
    """How a claim that is not refuted has fared, without a full stop."""
    if verdict.outcome is Outcome.UNCHECKED:
        return f"not checked, since {verdict.obstacle or 'it is new'}"
    rows = f"all but {count(verdict.exceptions, 'row')}" if verdict.exceptions else "all rows"
    return f"holds on {rows}" + (f" of {literal(verdict.scope)}" if verdict.scope else "")


def disagreement(checked: CheckedClaim, marker: str = "") -> str:
    """All that is to say of a refuted claim. `marker` cites its place."""
    return f"{_subject(checked)}: {checked.claim.origin.speaker} {DISAGREES}{marker} {refutation(checked)}"


def _subject(checked: CheckedClaim) -> str:
    table, statement = checked.claim.table, checked.claim.statement
    if isinstance(statement, Values):
        return code(f"{table}.{statement.column}")
    if isinstance(statement, Key | JoinsTo | Withheld) and statement.columns:
        return code(f"{table}.{', '.join(statement.columns)}")
    return code(table)


def failure(checked: CheckedClaim) -> str:
    """Why a claim does not hold, whether it is refuted or unchecked."""
    verdict = checked.verdict
    if verdict.outcome is Outcome.REFUTED:
        return refutation(checked)
    return f"{stated(checked.claim.statement)}: {verdict.obstacle}. {verdict.detail}".strip()


def refutation(checked: CheckedClaim) -> str:
    """Both sides of a refuted claim, in sentences."""
    claim, statement, verdict = checked.claim, checked.claim.statement, checked.verdict
    sentences = []
    if claim.origin is not Origin.PAGE:
        named = f" in {code(claim.place.title)}" if claim.place.title else ""
        sentences.append(f"Claimed{named}: {stated(statement)}.")
    elif isinstance(statement, Values):
        sentences.append(f"Documented: {codes(statement.values)}.")
    elif isinstance(statement, UsualFilter):
        sentences.append(f"{stated(statement)}.")
    if verdict.rows and verdict.exceptions:
        part = f" in {literal(verdict.scope)}" if verdict.scope else ""
        sentences.append(f"False for {verdict.exceptions:,} of {count(verdict.rows, 'row')}{part}.")
    if verdict.match is not None:
        sentences.append(f"Only {markup.percent(verdict.match)} of the rows find a parent by this join.")
    lists = {
        "In the data": verdict.found,
        "Not documented": verdict.unlisted,
        "Not in the data": verdict.absent,
    }
    return " ".join(
        [*sentences, *(f"{label}: {codes(values)}." for label, values in lists.items() if values)]
    )


def _sql(text: str) -> str:
    return code(markup.shortened(text, 500))
