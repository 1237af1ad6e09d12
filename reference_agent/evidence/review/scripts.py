"""Checking SQL as people keep it. Only what the engine would refuse is an error here."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial

from reference_agent.catalog import Dialect
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.engines.protocol import QueryError
from reference_agent.engines.statements import depths, tokens_of
from reference_agent.evidence.review import review
from reference_agent.evidence.review.script_parts import ScriptPart, parts_of
from reference_agent.findings import Finding, FullRepair
from reference_agent.sql.checks import MISNAMED, OF_CHECK, name_of
from reference_agent.sql.lenient import as_literals, resolve_leniently
from reference_agent.sql.parsing import ONE_QUERY, UNREADABLE, UnreadableSql

_SILENCER = re.compile(r"\s*(?:check:\s*)?ignore\s+([\w, -]+)", re.IGNORECASE)


def check_script(text: str, knowledges: Sequence[Knowledge]) -> list[Finding]:
    """Where a folder holds several bundles, the text is judged by the one that knows most of its names."""
    readings = [list(_findings(text, knowledge)) for knowledge in knowledges]
    return min(readings, key=lambda found: [sum(each.rule == rule for each in found) for rule in MISNAMED])


def _findings(text: str, knowledge: Knowledge) -> Iterator[Finding]:
    try:
        parts = list(parts_of(text, knowledge.catalog.dialect))
    except QueryError as error:
        yield Finding(UNREADABLE, "", str(error), "Check its quotes and comments.", "error")
        return
    if not any(part.query or UNREADABLE in silenced_by(part.comments) for part in parts):
        yield Finding(UNREADABLE, "", "There is no query here, so nothing was checked.", "Give a SELECT.")
    made, offset, line = set[str](), 0, 1
    for part in parts:
        if part.query:
            line, offset = line + text.count("\n", offset, part.whole.start), part.whole.start
            yield from _in_statement(text, part, line, knowledge, made)
        made |= part.makes


def silenced_by(texts: Iterable[str]) -> set[str]:
    comments = filter(None, map(_SILENCER.match, texts))
    return {name for found in comments for name in re.split("[, ]+", found[1].lower())}


def _in_statement(
    text: str, part: ScriptPart, line: int, knowledge: Knowledge, made: Collection[str]
) -> Iterator[Finding]:
    assert part.query
    sql, dialect, silenced = text[part.query], knowledge.catalog.dialect, silenced_by(part.comments)
    before, after = text[part.whole.start : part.query.start], text[part.query.stop : part.whole.stop]
    read = lru_cache(1)(partial(resolve_leniently, catalog=knowledge.catalog, made=made))
    if dialect.has_double_quoted_text and '"' in sql:
        with suppress(UnreadableSql):  # so that the rules see them as the values that they are
            sql = as_literals(read(sql).texts, sql, dialect)
    rules = [rule for rule in OF_CHECK if name_of(rule) not in silenced]
    whole = lru_cache(1)(lambda full: FullRepair(line, text[part.whole], before + full.new + after))
    for finding in review(sql, knowledge, rules=rules, repairs=True, read=read):
        if finding.rule not in silenced:
            yield replace(
                _refused_or_unread(finding, sql, dialect) if finding.rule == UNREADABLE else finding,
                line=finding.line + line - 1 + before.count("\n"),
                repair=finding.repair and before + finding.repair + after,
                full_repair=finding.full_repair and whole(finding.full_repair),
            )


def _refused_or_unread(finding: Finding, sql: str, dialect: Dialect) -> Finding:
    """Our parser knows less than the engine's, so its failure alone proves nothing."""
    levels = depths(tokens_of(sql, dialect))
    if levels[-1] or min(levels) < 0 or dialect.is_malformed(sql):
        return finding
    reason = finding.message.replace("has a syntax error", "cannot be read")
    reason = reason.replace("is not allowed", "is not a query")
    remedy = "Try it on the engine, which may accept it." if "cannot be read" in reason else finding.remedy
    remedy = "Only queries are." if remedy == ONE_QUERY else remedy
    return replace(finding, message=f"{reason} It was not checked.", remedy=remedy, severity="warning")
