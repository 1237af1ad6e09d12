"""Rules against reading beyond the bundle's tables, where an engine may see a name otherwise than we do."""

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
from reference_agent.sql.trees import way_up

_REMEDY = "Read only the bundle's tables."
_OF_THE_SERVER = re.compile(r"pg_(?!typeof$)\w+|current_setting|current_query|getvariable")
_READING = {"from", "join", "table", "execute", "query", "query_table"}
_STATEMENTS = {"show", "describe", "desc", "summarize"}  # DuckDB takes them as subqueries
_ENDS_A_NAME = (TokenType.R_PAREN, TokenType.COMMA, TokenType.DOT)
_QUOTED = (TokenType.IDENTIFIER, TokenType.STRING)


class ReachRules:
    def __init__(self, live: Catalog) -> None:
        self._live, self._may_read = live, cache(self._routine_may_read)

    def findings(self, query: Query, tokens: Sequence[Token]) -> Iterator[Finding]:
        for finding in (*self._in_words(query, tokens), *_in_names(query), *self._new_columns(query)):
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


def _in_names(query: Query) -> Iterator[Finding]:
    tables = {id(node) for node, _ in query.names.tables}
    for node in query.names.tree.walk():
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier | exp.Dot):
            if not (id(node) in tables or _is_a_cte(node, query) or _is_an_array(node, query)):
                message = f"{query.sql(node)} may mean a table outside the bundle."
                remedy = "Define each name before its use, in one WITH, and spell it the same way."
                yield found_at(node, message, remedy)
        elif isinstance(node, exp.SessionParameter):
            yield found_at(node, f"{query.sql(node)} is a setting of the server.", _REMEDY)
        elif isinstance(node, exp.In) and (field := node.args.get("field")):
            is_sqlite = query.knowledge.catalog.dialect.name == "sqlite"
            if is_sqlite or isinstance(field, exp.Literal):
                yield found_at(node, f"{query.sql(field)} may mean a table.", "Write IN (SELECT …).")


def _is_a_cte(table: exp.Table, query: Query) -> bool:
    """On every engine: an earlier one, or the one in whose recursive step it stands."""
    if len(table.parts) > 1:
        return False
    dialect = query.knowledge.catalog.dialect
    is_exact = (dialect.has_exact_table_names and not dialect.has_global_names) or not table.name.isascii()
    for inner, outer in way_up(table):
        ctes = outer.ctes if isinstance(outer, exp.Query) and inner.arg_key != "with_" else []
        if isinstance(outer, exp.With):
            is_recursive = outer.args.get("recursive") or dialect.has_implicit_recursion
            ctes = outer.expressions[: (inner.index or 0) + bool(is_recursive and _is_in_step(table, inner))]
        for name in (cte.args["alias"].this for cte in ctes):
            is_same = query.names.key(name) == query.names.key(table.this)
            if is_same and (name.name == table.name or (name.name.isascii() and not is_exact)):
                return True
        if isinstance(outer, exp.With) and dialect.nested_ctes_may_miss_outer:
            break
    return False


def _is_in_step(table: exp.Table, cte: exp.Expr) -> bool:
    body = cte.this
    return isinstance(body, exp.Union) and any(inner is body.expression for inner, _ in way_up(table))


def _is_an_array(table: exp.Table, query: Query) -> bool:
    """`o.lines`, where the alias `o` is in reach. From a subquery in FROM it is not, and `o` is a dataset."""
    if not query.knowledge.catalog.dialect.has_value_tables or len(table.parts) < 2:
        return False
    first, way = query.names.key(table.parts[0]), list(way_up(table))
    below = {id(inner) for inner, _ in way}
    for inner, outer in way:
        if isinstance(outer, exp.Select) and inner.arg_key != "with_":
            relations = query.names.relations_of(outer)
            own = next((at for at, each in enumerate(relations) if id(each.node) in below), None)
            if own is not None:
                relations = [] if isinstance(relations[own].node, exp.Subquery) else relations[:own]
            elif inner.arg_key == "joins":
                relations = relations[: (inner.index or 0) + 2]
            if any(each.alias == first for each in relations):
                return True
    return False
