"""Untrusted SQL as tokens."""

from itertools import accumulate

import sqlglot
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from reference_agent.catalog import Dialect
from reference_agent.engines.protocol import QueryError


def tokens_of(sql: str, dialect: Dialect) -> list[Token]:
    try:
        return sqlglot.tokenize(sql, dialect.name)
    except SqlglotError:
        raise QueryError("The query has an unclosed quote or comment, or a malformed literal.") from None


def one_statement(sql: str, dialect: Dialect) -> str:
    """The text without its closing semicolon, if it cannot reach outside a pair of parentheses."""
    tokens = tokens_of(sql, dialect)
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        sql = sql[: tokens.pop().start]
    types = [token.token_type for token in tokens]
    if not types or TokenType.SEMICOLON in types or "\0" in sql:
        raise QueryError("Give exactly one query.")
    if min(accumulate((each == TokenType.L_PAREN) - (each == TokenType.R_PAREN) for each in types)) < 0:
        raise QueryError("The query closes a parenthesis that it did not open.")
    return sql
