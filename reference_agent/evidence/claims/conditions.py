"""Conditions over one row, as claims give them. They are untrusted SQL."""

from functools import lru_cache

import sqlglot
from sqlglot import exp

from reference_agent.catalog import Catalog, Dialect, Kind, Table
from reference_agent.catalog.claims import JoinsTo, Key, RowRule, Statement, UsualFilter, Values
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.engines.statements import PARSER_ERRORS
from reference_agent.evidence.review import review
from reference_agent.sql.checks import SAFETY
from reference_agent.sql.parsing import MAX_CHARACTERS


def conditions_of(statement: Statement) -> list[str]:
    """Those that speak of the claim's own table."""
    found = [statement.condition] if isinstance(statement, RowRule | UsualFilter) else []
    if isinstance(statement, Key | JoinsTo | Values | RowRule) and statement.where:
        found.append(statement.where)
    return found


def enclosed(condition: str) -> str:
    """In brackets, which close even if it ends in a comment."""
    return f"({condition}\n)"


def condition_problem(condition: str, table: Table, catalog: Catalog) -> str:
    """Why this may not be run; empty if it may."""
    alias = catalog.dialect.quote(table.name)
    query = f"SELECT 1 FROM {table.sql_name} AS {alias} WHERE {enclosed(condition)}"
    if found := review(query, Knowledge(catalog), rules=SAFETY):
        return found[0].text
    tree = _parsed(condition, catalog.dialect.name)
    if tree is None or tree.find(exp.Query, exp.AggFunc, exp.Window):
        return "It must be one condition over one row, with no subquery, aggregate or window."
    return "" if tree.find(exp.Column) else "It names no column."


def never_null(statement: Statement, table: Table, dialect: Dialect) -> str | None:
    """The column of which a rule says just this."""
    if not isinstance(statement, RowRule) or statement.where:
        return None
    column = table.by_name.get(statement.condition.removesuffix(" IS NOT NULL").strip('"`'))
    if column and statement.condition == f"{dialect.dotted(column.path)} IS NOT NULL":
        return column.name
    return None


def columns_in(condition: str, table: Table, dialect: Dialect) -> tuple[str, ...]:
    """By their true names."""
    tree = _parsed(condition, dialect.name)
    named = {name.name.casefold() for name in tree.find_all(exp.Identifier)} if tree else set()
    columns = (column for column in table.columns if column.kind is not Kind.RECORD)
    return tuple(column.name for column in columns if named.issuperset(map(str.casefold, column.path)))


def compared_with_literals(condition: str, table: Table, dialect: Dialect) -> set[str]:
    """The columns of which the condition may quote a value: all of them, if it cannot be read."""
    if not any(character.isdigit() or character in "'\"$" for character in condition):
        return set()
    tree = _parsed(condition, dialect.name)
    if tree is None:
        return {name for name in table.by_name if name.rpartition(".")[2].casefold() in condition.casefold()}
    named, ends = set[str](), set[str]()
    for literal in tree.find_all(exp.Literal, exp.RawString, exp.ByteString, exp.National, exp.Heredoc):
        test = literal.find_ancestor(exp.Predicate, exp.Case) or literal.parent or tree
        for name in test.find_all(exp.Identifier):
            named.add(name.name.casefold())
            if not isinstance(name.parent, exp.Column) or name.arg_key == "this":
                ends.add(name.name.casefold())
    # In `buyer_id.plan`, a column with no fields is only the way to a parent.
    found = (column for column in table.columns if named.issuperset(map(str.casefold, column.path)))
    return {c.name for c in found if c.path[-1].casefold() in ends or c.kind in (Kind.RECORD, Kind.OTHER)}


@lru_cache(maxsize=1024)
def _parsed(condition: str, dialect: str) -> exp.Expr | None:
    if len(condition) > MAX_CHARACTERS:
        return None
    try:
        return sqlglot.parse_one(condition, dialect=dialect, into=exp.Condition)
    except PARSER_ERRORS:
        return None
