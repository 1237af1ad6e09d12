"""Reading untrusted SQL, within limits."""

import re

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import ParseError

from reference_agent.catalog import Catalog, Dialect, Profile, Table, TableRef
from reference_agent.engines.protocol import QueryError
from reference_agent.engines.statements import (
    PARENTHESES,
    PARSER_ERRORS,
    depths,
    split,
    starts_other_statement,
)
from reference_agent.findings import Finding
from reference_agent.sql.partitions import required_conditions
from reference_agent.sql.resolution import FindTable, Resolution

MAX_CHARACTERS = 20_000
MAX_NESTING = 20  # of brackets
UNREADABLE = "unreadable-sql"
ONE_QUERY = "Write exactly one read-only SELECT query."

_BRACKETS = PARENTHESES | {TokenType.L_BRACKET: 1, TokenType.R_BRACKET: -1}


class UnreadableSql(Exception):
    """The text is not one query."""

    def __init__(self, message: str, remedy: str = ONE_QUERY, line: int = 1) -> None:
        super().__init__(f"{message} {remedy}")
        self.finding = Finding(UNREADABLE, "", message, remedy, "error", line)


def too_deep() -> UnreadableSql:
    return UnreadableSql("The query is nested too deeply.", "Write a simpler one.")


def tables_in(sql: str, catalog: Catalog) -> set[TableRef]:
    """The names of the dataset's tables that the query reads."""
    try:
        return {table.ref for _, table in resolve(sql, catalog).tables}
    except UnreadableSql:
        return set()


def unfenced(text: str) -> str:
    """SQL without the markdown fence that a model may put around it."""
    return re.sub(r"\A```\w*\n(.*)```\Z", r"\1", text.strip(), flags=re.DOTALL).strip()


def trimmed(sql: str) -> str:
    """Without the space around it and the semicolon after it."""
    return sql.strip().rstrip(";").rstrip()


def as_query(sql: str, table: Table, catalog: Catalog, profile: Profile | None) -> str:
    """A bare expression, such as a metric, as a query over `table`. A whole query is returned as it is."""
    sql = trimmed(sql)
    try:
        if isinstance(parse(sql, catalog.dialect).unnest(), exp.Query):
            return sql
    except UnreadableSql:
        if re.match(r"(select|with)\b", sql, re.IGNORECASE):
            return sql
    where = (profile and profile.example_filter) or " AND ".join(required_conditions(catalog, table))
    # The alias lets the expression say `table.column`, also where the full name is a quoted path.
    alias = catalog.dialect.quote(table.name) if f"{table.name}." in sql else ""
    return f"SELECT {sql}\nFROM {table.in_from(alias)}" + (f"\nWHERE {where}" if where else "")


def resolve(sql: str, catalog: Catalog, find: FindTable | None = None) -> Resolution:
    """What the query's names stand for. Raises `UnreadableSql`."""
    tree = parse(sql, catalog.dialect)
    if not isinstance(tree, exp.Query):
        raise UnreadableSql("This is not a query.")
    try:
        return Resolution(tree, catalog, find)
    except RecursionError:
        raise too_deep() from None


def parse(sql: str, dialect: Dialect, longest: int = MAX_CHARACTERS, pivots: bool = False) -> exp.Expr:
    if len(sql) > longest:
        raise UnreadableSql(f"The query is longer than {longest:,} characters.", "Write a shorter one.")
    if "\n<<<<<<< " in sql:  # even in a comment, it would make its document look half merged
        raise UnreadableSql("The SQL has a merge conflict's marker.", "Remove it.")
    try:
        statements = split(sql, dialect)
        if len(statements) != 1:
            raise UnreadableSql(f"This is {'more than one statement' if statements else 'empty'}.")
        tokens = statements[0].tokens
        is_a_pivot = pivots and tokens[0].token_type in (TokenType.PIVOT, TokenType.UNPIVOT)
        # sqlglot logs a statement that it cannot parse, so only queries and expressions reach it.
        if starts_other_statement(tokens[0], dialect) and not is_a_pivot:
            raise UnreadableSql(f"{tokens[0].text.upper()} is not allowed.")
        if max(depths(tokens, _BRACKETS)) > MAX_NESTING:
            raise too_deep()
        (tree,) = sqlglot.Dialect.get_or_raise(dialect.name).parser().parse(tokens, sql)
    except ParseError as error:
        if isinstance(error.__cause__, RecursionError):
            raise too_deep() from None
        where = "".join(f" near `{e['highlight']}` (line {e['line']})" for e in error.errors[:1])
        raise UnreadableSql(
            f"The SQL has a syntax error{where}.",
            f"Write it in the {dialect.name} dialect.",
            next((each["line"] for each in error.errors), 1),
        ) from None
    except (QueryError, *PARSER_ERRORS):
        raise UnreadableSql("The SQL cannot be read.", "Check its quotes, comments and arguments.") from None
    if tree is None:
        raise UnreadableSql("This is empty.")
    if any(token.token_type is TokenType.SETTINGS for token in tokens):
        for setting in [each for each in tree.find_all(exp.EQ) if each.arg_key == "settings"]:
            setting.set("this", exp.var(setting.this.name))  # which is no column
    return tree
