"""Finding the queries in a script, among its other statements and the commands of a client."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import TokenType
from sqlglot.tokenizer_core import Token

from reference_agent.catalog import Dialect
from reference_agent.engines.statements import SqlStatement, depths, split, starts_other_statement

_CLIENT_COMMAND = re.compile(r"\s*(\\|\.[a-z])")  # as in `\set` or `.mode`
_BETWEEN_STATEMENTS = re.compile(r";\s*(--.*)?$")
_EXPLAIN = re.compile(
    r"explain\b(\s*\((?!\s*(select|with|from)\b)[^()]*\)"
    r"|\s+(analy[sz]e|verbose|extended|query\s+plan|format\s*=\s*\w+)\b)*",
    re.IGNORECASE,
)
_REST_OF_LINE = re.compile(r"[ \t]*--[^\n]*")
_STARTS_A_QUERY = {TokenType.SELECT, TokenType.WITH, TokenType.FROM, TokenType.PIVOT, TokenType.UNPIVOT}
_AFTER_A_STORED_QUERY = re.compile(
    r"ON (CONFLICT|DUPLICATE)\b|RETURNING |WITH (NO DATA|DATA$|CHECK OPTION|(LOCAL|CASCADED) CHECK)"
)
# Of the statements that sqlglot does not know as such.
_OTHER_STATEMENTS = re.compile(
    "abort|assert|call|checkpoint|close|cluster|deallocate|discard|end|export|flush|import|listen|lock|notify"
    "|optimize|reindex|release|reset|savepoint|start|summarize|unlock|vacuum"
)
_ROUTINES = {"FUNCTION", "MACRO", "PROCEDURE", "TRIGGER", "EVENT", "RULE", "POLICY"}
_BEFORE_A_NAME = {"IF", "NOT", "EXISTS", "ONLY", "TEMP", "TEMPORARY", "UNLOGGED", "TABLE"}


@dataclass(frozen=True)
class ScriptPart:
    """One statement."""

    whole: slice  # with its comments and its semicolon
    query: slice | None
    comments: list[str]
    makes: set[str]  # the tables and variables that it makes or changes, in lower case


def parts_of(text: str, dialect: Dialect) -> Iterator[ScriptPart]:
    """Raises `QueryError` for an unclosed quote."""
    plain = _without_client_commands(text)
    statements = split(plain, dialect)
    if (opened := _without_prefixes(plain, statements)) != plain:
        statements = split(opened, dialect)
    done, is_in_a_routine = 0, False
    for statement in statements:
        start, end = done, len(text) if statement.end is None else statement.end + 1
        done = comment.end() if (comment := _REST_OF_LINE.match(text, end)) else end
        if not (tokens := statement.tokens):
            continue
        words = [_word(token) for token in tokens]
        if is_in_a_routine or (words[0] == "CREATE" and _is_a_routine(words)):
            is_in_a_routine = (is_in_a_routine or "BEGIN" in words) and words != ["END"]
            found = []
        else:
            found = _query_in(tokens, words, dialect)
        own = plain[start:done]
        whole = slice(done - len(own.lstrip()), start + len(own.rstrip()))
        query = slice(found[0].start, found[-1].end + 1) if found else None
        yield ScriptPart(whole, query, statement.comments, _made_by(tokens, words))


def _word(token: Token) -> str:
    is_quoted = token.token_type in (TokenType.STRING, TokenType.IDENTIFIER)
    return "?" if is_quoted else token.text.upper()


def _blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def _without_client_commands(text: str) -> str:
    """Such a command has a line to itself, between statements. All else keeps its place."""
    lines, is_between, is_comment = text.split("\n"), True, False
    for place, line in enumerate(lines):
        if is_comment or (is_between and line.lstrip().startswith("/*")):
            _, end, line = line.partition("*/")
            is_comment = not end
        elif is_between and _CLIENT_COMMAND.match(line):
            lines[place], line = _blank(line), ""
        if line.strip() and not line.lstrip().startswith("--"):
            is_between = bool(_BETWEEN_STATEMENTS.search(line))
    return "\n".join(lines)


def _without_prefixes(text: str, statements: list[SqlStatement]) -> str:
    """sqlglot takes all that follows these words for one string."""
    pieces, done = [], 0
    for first in (each.tokens[0] for each in statements if each.tokens):
        if explain := _EXPLAIN.match(text, first.start):
            new = _blank(explain[0])
        elif first.token_type is TokenType.COMMAND and _word(first) == "BEGIN":  # of a block
            new = _blank(first.text)
        elif first.token_type is TokenType.REPLACE:
            new = "INSERT "
        else:
            continue
        pieces += [text[done : first.start], new]
        done = first.start + len(new)
    return "".join([*pieces, text[done:]])


def _is_a_routine(words: list[str]) -> bool:
    """Its body has names that only it knows."""
    return next((word for word in words if word in _ROUTINES or word in ("TABLE", "VIEW")), "") in _ROUTINES


def _query_in(tokens: list[Token], words: list[str], dialect: Dialect) -> list[Token]:
    """A statement of an unknown kind counts as a query, so that it is reported."""
    if words[0] in ("CREATE", "INSERT", "COPY"):
        return _stored_query(tokens, words)
    is_other = starts_other_statement(tokens[0], dialect) or _OTHER_STATEMENTS.fullmatch(words[0].lower())
    return [] if is_other and tokens[0].token_type not in _STARTS_A_QUERY else tokens


def _stored_query(tokens: list[Token], words: list[str]) -> list[Token]:
    levels = depths(tokens)
    for start in range(1, len(tokens) - 1):
        if levels[start - 1] or (words[0] == "COPY" and start > 1):
            continue
        inner = next((t for t in map(tokens.__getitem__, range(start, len(tokens))) if t.text != "("), None)
        is_option = words[0] == "CREATE" and words[start - 1] != "AS" and words[start] != "SELECT"
        if words[start] == "VALUES" or words[start - 1] == "DEFAULT":
            break
        if inner and inner.token_type in _STARTS_A_QUERY and not is_option:
            outside = (place for place in range(start + 1, len(tokens)) if not levels[place - 1])
            is_copy = words[0] == "COPY"
            ends = (p for p in outside if is_copy or _AFTER_A_STORED_QUERY.match(" ".join(words[p : p + 3])))
            return tokens[start : next(ends, None)]
    return []


def _made_by(tokens: list[Token], words: list[str]) -> set[str]:
    if words[0] == "DECLARE":
        names = [tokens[place + 1] for place, word in enumerate(words[:-1]) if word in ("DECLARE", ",")]
        return {name.text.lower() for name in names}
    if words[0] == "ALTER" and not {"ADD", "RENAME", "CHANGE"} & set(words):
        return set()
    marks = {"CREATE": ("TABLE", "VIEW"), "ALTER": ("TABLE", "VIEW", "TO"), "SELECT": ("INTO",)}
    places = [place + 1 for place, word in enumerate(words) if word in marks.get(words[0], ())]
    made = set()
    for place in places:
        while place < len(words) and words[place] in _BEFORE_A_NAME:
            place += 1
        while words[place + 1 : place + 2] in (["."], ["-"]):
            place += 2
        made |= {name.text.rpartition(".")[2].lower() for name in tokens[place : place + 1]}
    return made
