"""Rules against reading beyond the bundle's tables, by a function, a statement or a new column."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from sqlglot import TokenType, exp
from sqlglot.tokenizer_core import Token

from reference_agent.catalog import Catalog
from reference_agent.catalog.graphs import reachable
from reference_agent.engines.statements import with_neighbours
from reference_agent.findings import Finding
from reference_agent.sql.checks.query import Query, found_at

_OF_THE_SERVER = re.compile(r"pg_(?!typeof$)\w+|current_setting|current_query|getvariable")
_READING = {"from", "join", "table", "execute", "query", "query_table"}
_STATEMENTS = {"show", "describe", "desc", "summarize"}  # DuckDB takes them as subqueries
_ENDS_A_NAME = (TokenType.R_PAREN, TokenType.COMMA, TokenType.DOT)
_QUOTED = (TokenType.IDENTIFIER, TokenType.STRING)


class ReachRules:
    def __init__(self, live: Catalog) -> None:
        self._live, self._may_read = live, cache(self._routine_may_read)

    def findings(self, query: Query, tokens: Sequence[Token]) -> Iterator[Finding]:
        for finding in (*self._in_words(query, tokens), *self._new_columns(query)):
            yield Finding(
                finding.rule or "untraced", "", finding.message, finding.remedy, "error", finding.line
            )

    def _in_words(self, query: Query, tokens: Sequence[Token]) -> Iterator[Finding]:
        """sqlglot renames the functions that it knows, and takes some statements for names."""
        known = {name.lower() for _, table in query.names.tables for name in (table.name, *table.by_name)}
        for before, token, after in with_neighbours(tokens):
            word = token.text.lower()
            # PostgreSQL also calls a function that is written like a field.
            is_call = after is TokenType.L_PAREN or (before is TokenType.DOT and word not in known)
            if is_call and (_OF_THE_SERVER.fullmatch(word) or self._may_read(word)):
                message = f"The function `{token.text}` may read more than the bundle's tables."
                yield Finding("side-effect", "", message, "Write the query without it.", line=token.line)
            is_table = token.token_type is TokenType.TABLE and before not in (TokenType.DOT, TokenType.ALIAS)
            is_table &= not (is_call and query.names.tree.find(exp.TableFromRows))  # `side_effect` judges it
            is_statement = word in _STATEMENTS and token.token_type not in _QUOTED
            if is_table or (is_statement and before is TokenType.L_PAREN and after not in _ENDS_A_NAME):
                remedy = "Write a plain SELECT, and quote a column of that name."
                yield Finding("", "", f"{word.upper()} is not allowed.", remedy, line=token.line)

    def _routine_may_read(self, name: str) -> bool:
        routines = self._live.routines
        if name not in routines:
            return False

        def words(routine: str) -> set[str]:
            return set(re.findall(r"\w+", routines[routine].lower()))

        reading = _READING.union(table.name.lower() for table in self._live.tables)
        called = reachable([name], lambda each: sorted(words(each) & routines.keys()))
        return any(
            words(each) & reading or any(map(_OF_THE_SERVER.fullmatch, words(each))) for each in called
        )

    def _new_columns(self, query: Query) -> Iterator[Finding]:
        """Nobody has looked whether they are private."""
        for node, table in query.names.tables:
            today = self._live.by_ref.get(table.ref)
            if today and today.by_name.keys() - table.by_name.keys() and _takes_unnamed_columns(query):
                message = f"`{table.name}` has columns that the bundle does not know yet."
                yield found_at(node, message, "Name each column that you need, or run `enrich`.")


def _takes_unnamed_columns(query: Query) -> bool:
    for node in query.names.tree.walk():
        shape = query.names.shape_of(node)
        if isinstance(node, exp.Column) and (shape.fields or not shape.is_traced):
            return True
        if isinstance(node, exp.Star) and not isinstance(node.parent, exp.Count):
            return True
        if isinstance(node, exp.Columns | exp.PositionalColumn | exp.Pivot):
            return True
        if isinstance(node, exp.Table) and node.alias_column_names:
            return True
    return False
