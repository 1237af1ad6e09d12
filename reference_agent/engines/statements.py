"""Untrusted SQL as tokens and statements."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

import sqlglot
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from reference_agent.catalog import Dialect
from reference_agent.engines.protocol import QueryError

PARSER_ERRORS = (SqlglotError, AttributeError, IndexError, RecursionError, TypeError, ValueError)  # sqlglot's
PARENTHESES = {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}


@dataclass
class SqlStatement:
    tokens: list[Token] = field(default_factory=list)  # without its semicolon
    comments: list[str] = field(default_factory=list)  # also one on the line of that semicolon
    end: int | None = None  # where that semicolon stands


def tokens_of(sql: str, dialect: Dialect) -> list[Token]:
    try:
        return sqlglot.tokenize(sql, dialect.name)
    except SqlglotError:
        raise QueryError("The query has an unclosed quote or comment, or a malformed literal.") from None


def split(sql: str, dialect: Dialect) -> list[SqlStatement]:
    """A text's statements, without empty ones at its end."""
    statements = [SqlStatement()]
    for token in tokens_of(sql, dialect):
        statements[-1].comments += token.comments
        if token.token_type is TokenType.SEMICOLON:
            statements[-1].end = token.start
            statements.append(SqlStatement())
        else:
            statements[-1].tokens.append(token)
    while statements and not statements[-1].tokens:
        statements.pop()
    return statements


def one_statement(sql: str, dialect: Dialect) -> str:
    """The text without its closing semicolon, if it cannot reach outside a pair of parentheses."""
    statements = split(sql, dialect)
    if len(statements) != 1 or "\0" in sql:
        raise QueryError("Give exactly one query.")
    if min(depths(statements[0].tokens)) < 0:
        raise QueryError("The query closes a parenthesis that it did not open.")
    return sql[: statements[0].end]


def capped(query: str, rows: int) -> str:
    """Only a query can stand in a subquery, so the engine itself refuses every other statement."""
    return f"SELECT * FROM (\n{query}\n) AS _query LIMIT {rows:d}"


def outermost_tokens(tokens: list[Token]) -> set[TokenType]:
    return {token.token_type for token, depth in zip(tokens, depths(tokens), strict=True) if not depth}


def depths(tokens: list[Token], brackets: dict[TokenType, int] = PARENTHESES) -> list[int]:
    """How many brackets are open after each token."""
    return list(accumulate(brackets.get(token.token_type, 0) for token in tokens))


def with_neighbours(tokens: Sequence[Token]) -> Iterator[tuple[TokenType | None, Token, TokenType | None]]:
    """Each token between the types of the one before it and the one after it."""
    kinds = [None, *(token.token_type for token in tokens), None]
    return zip(kinds, tokens, kinds[2:], strict=False)


def starts_other_statement(token: Token, dialect: Dialect) -> bool:
    """Whether sqlglot knows it as the first word of something else than a SELECT."""
    reader, kind = sqlglot.Dialect.get_or_raise(dialect.name), token.token_type
    return kind in reader.parser_class.STATEMENT_PARSERS or kind in reader.tokenizer_class.COMMANDS
