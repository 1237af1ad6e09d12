"""Checking SQL as people keep it: several statements, some of which store a query's result, with comments."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby

import sqlglot
from sqlglot import TokenType
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token

from reference_agent.catalog import Dialect
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.sql.checks import MISNAMED, Problem, check_query

_SILENCER = re.compile(r"\s*(?:check:\s*)?(?:ignore|noqa:)\s+([\w, -]+)", re.IGNORECASE)
_STORES_A_QUERY = (TokenType.CREATE, TokenType.INSERT)
_STARTS_A_QUERY = (TokenType.SELECT, TokenType.WITH)
_DEPTH = {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}


@dataclass(frozen=True)
class _Statement:
    sql: str
    lines_before: int = 0
    silenced: frozenset[str] = frozenset()
    creates: str = ""  # the name of a table or view, in lower case


def check_script(text: str, knowledges: Sequence[Knowledge]) -> list[Problem]:
    """Where a folder holds several bundles, the text is judged by the one that knows most of its names."""
    readings = [list(_problems(text, knowledge)) for knowledge in knowledges]
    return min(readings, key=lambda found: [sum(each.rule == rule for each in found) for rule in MISNAMED])


def _problems(text: str, knowledge: Knowledge) -> Iterator[Problem]:
    created: set[str] = set()
    for statement in list(_statements(text, knowledge.catalog.dialect)) or [_Statement(text)]:
        for problem in check_query(statement.sql, knowledge, statement.silenced, created):
            yield replace(problem, line=problem.line + statement.lines_before)
        created.add(statement.creates)


def _statements(text: str, dialect: Dialect) -> Iterator[_Statement]:
    """None if the text cannot even be split, which the check of the whole then reports."""
    try:
        tokens = sqlglot.Dialect.get_or_raise(dialect.name).tokenize(text)
    except SqlglotError:
        return
    # A semicolon goes with the statement that it ends, and so does a comment on its line.
    numbers = accumulate((token.token_type is TokenType.SEMICOLON for token in tokens), initial=0)
    offset = lines = 0
    for _, numbered in groupby(zip(numbers, tokens, strict=False), key=lambda pair: pair[0]):
        own = [token for _, token in numbered]
        comments = (_SILENCER.match(comment) for token in own for comment in token.comments)
        silenced = frozenset(
            name for found in comments if found for name in re.split("[, ]+", found[1].lower())
        )
        if own := [token for token in own if token.token_type is not TokenType.SEMICOLON]:
            query, creates = _stored_query(own)
            lines, offset = lines + text.count("\n", offset, query[0].start), query[0].start
            yield _Statement(text[offset : query[-1].end + 1], lines, silenced, creates)


def _stored_query(tokens: list[Token]) -> tuple[list[Token], str]:
    """The query of `CREATE … AS` or `INSERT`, and the name that it creates. Any other statement as it is."""
    if tokens[0].token_type in _STORES_A_QUERY:
        depths = list(accumulate(_DEPTH.get(token.token_type, 0) for token in tokens))
        for place, token in enumerate(tokens):
            follows_as = tokens[place - 1].token_type is TokenType.ALIAS and depths[place - 1] == 0
            if (token.token_type in _STARTS_A_QUERY and not depths[place]) or follows_as:
                names = [t.text for t, depth in zip(tokens[: place - 1], depths, strict=False) if not depth]
                creates = next((name for name in reversed(names) if name != ")"), "") if follows_as else ""
                return tokens[place:], creates.rpartition(".")[2].lower()
    return tokens, ""
