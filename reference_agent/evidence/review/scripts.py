"""Checking SQL as people keep it: several statements, some of which store a query's result, with comments."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlglot import TokenType
from sqlglot.tokenizer_core import Token

from reference_agent.catalog.knowledge import Knowledge
from reference_agent.engines.protocol import QueryError
from reference_agent.engines.statements import depths, split
from reference_agent.evidence.review import review
from reference_agent.findings import Finding
from reference_agent.sql.checks import MISNAMED, OF_CHECK, name_of

_SILENCER = re.compile(r"\s*(?:check:\s*)?ignore\s+([\w, -]+)", re.IGNORECASE)
_STORES_A_QUERY = (TokenType.CREATE, TokenType.INSERT)
_STARTS_A_QUERY = (TokenType.SELECT, TokenType.WITH)


def check_script(text: str, knowledges: Sequence[Knowledge]) -> list[Finding]:
    """Where a folder holds several bundles, the text is judged by the one that knows most of its names."""
    readings = [list(_findings(text, knowledge)) for knowledge in knowledges]
    return min(readings, key=lambda found: [sum(each.rule == rule for each in found) for rule in MISNAMED])


def _findings(text: str, knowledge: Knowledge) -> Iterator[Finding]:
    try:
        statements = [each for each in split(text, knowledge.catalog.dialect) if each.tokens]
    except QueryError:
        statements = []
    if not statements:
        yield from review(text, knowledge, rules=OF_CHECK)  # which says why it cannot be read
    created, offset, lines = set[str](), 0, 0
    for statement in statements:
        query, creates = _stored_query(statement.tokens)
        lines, offset = lines + text.count("\n", offset, query[0].start), query[0].start
        comments = filter(None, map(_SILENCER.match, statement.comments))
        silenced = {name for found in comments for name in re.split("[, ]+", found[1].lower())}
        rules = [rule for rule in OF_CHECK if name_of(rule) not in silenced]
        for finding in review(text[offset : query[-1].end + 1], knowledge, rules=rules, repairs=True):
            if finding.rule != "unknown-table" or finding.subject.rpartition(".")[2].lower() not in created:
                yield replace(finding, line=finding.line + lines)
        created.add(creates)


def _stored_query(tokens: list[Token]) -> tuple[list[Token], str]:
    """The query of `CREATE … AS` or `INSERT`, and the name that it creates. Any other statement as it is."""
    if tokens[0].token_type in _STORES_A_QUERY:
        levels = depths(tokens)
        for place, token in enumerate(tokens):
            follows_as = tokens[place - 1].token_type is TokenType.ALIAS and levels[place - 1] == 0
            if (token.token_type in _STARTS_A_QUERY and not levels[place]) or follows_as:
                names = [t.text for t, depth in zip(tokens[: place - 1], levels, strict=False) if not depth]
                creates = next((name for name in reversed(names) if name != ")"), "") if follows_as else ""
                return tokens[place:], creates.rpartition(".")[2].lower()
    return tokens, ""
