"""The full check of an example query, and the example that code writes where there is no model."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from reference_agent.catalog import Catalog, Column, ColumnProfile, Dialect, Kind, Profile, Table, TableRef
from reference_agent.engines.protocol import QueryError, Source
from reference_agent.evidence.privacy.columns import private_columns
from reference_agent.evidence.privacy.scrubbing import scrubbed
from reference_agent.evidence.privacy.settings import Privacy
from reference_agent.evidence.privacy.values import holds_private_value
from reference_agent.evidence.profile.figures import is_label
from reference_agent.evidence.profile.scope import column_sql
from reference_agent.sql.parsing import resolve, static_problems
from reference_agent.sql.rules import RULES, Example

_LONGEST_MESSAGE = 600
_STARTER_COLUMNS = 8


def query_problems(
    sql: str,
    source: Source,
    catalog: Catalog,
    profiles: Mapping[TableRef, Profile],
    privacy: Privacy,
    rules: Sequence[Callable[[Example], Iterator[str]]] = RULES,
) -> list[str]:
    """Why this query may not land in a bundle. The engine sees it only if all else is well."""
    if problems := static_problems(sql, catalog):
        return problems
    tree, names = resolve(sql, catalog)
    tables = list({table.ref: table for _, table in names.tables}.values())
    private = frozenset(
        (table.ref, column)
        for table in tables
        for column in _private_names(table, profiles.get(table.ref, Profile()), privacy)
    )
    example = Example(tree, names, catalog, profiles, private)
    if problems := [problem for rule in rules for problem in rule(example)]:
        return list(dict.fromkeys(problems))
    try:
        source.check(sql)
    except QueryError as error:
        message = str(error)
        is_screened = all(_is_screened(table, profiles.get(table.ref)) for table in tables)
        if private or privacy.no_samples or not is_screened or holds_private_value([message]):
            message = scrubbed(message, tables, sql)
        return [f"The engine refused the query: {message[:_LONGEST_MESSAGE]}"]
    return []


def starter_query(
    source: Source, catalog: Catalog, table: Table, profile: Profile, privacy: Privacy
) -> tuple[str, str] | None:
    """The title and SQL of the most telling query that passes the checks."""
    private = _private_names(table, profile, privacy)
    hidden = {column.path[0] for column in table.columns if column.name in private}
    columns = [column for column in table.columns if len(column.path) == 1 and column.name not in hidden]
    origin = f"FROM {table.sql_name}" + (
        f"\nWHERE {profile.example_filter}" if profile.example_filter else ""
    )
    for title, selected, ending in _starters(columns, profile, catalog.dialect) if table.columns else ():
        sql = f"SELECT {selected}\n{origin}{ending}"
        if not query_problems(sql, source, catalog, {table.ref: profile}, privacy):
            return title, sql
        if profile.failed:
            break
    return None


def _starters(columns: list[Column], profile: Profile, dialect: Dialect) -> Iterator[tuple[str, str, str]]:
    """(title, select list, what follows WHERE), best first."""
    count = "COUNT(*) AS row_count"
    plain = {c: profile.columns.get(c.name, ColumnProfile()) for c in columns if not c.repeated}
    groups = [
        column
        for column, figures in plain.items()
        if column.kind in (Kind.TEXT, Kind.BOOLEAN)
        and 2 <= (figures.distinct or 0) <= min(50, (profile.measured_rows or 0) / 2)
        and (figures.null_share or 0) < 0.5
        and not figures.quirks
        and all(map(is_label, figures.values))
    ]
    for column in groups[:1]:
        name = column_sql(column, dialect)
        yield f"Rows by {column.name}", f"{name}, {count}", f"\nGROUP BY {name}\nORDER BY row_count DESC"
    span = profile.time_span
    for column in plain:
        if (
            span
            and column.name == span.column
            and column.kind is not Kind.TEXT
            and span.first[:7] != span.last[:7]
        ):
            month = dialect.month(column_sql(column, dialect))
            yield f"Rows by month of {column.name}", f"{month} AS month, {count}", "\nGROUP BY 1\nORDER BY 1"
    if columns:
        yield (
            "A few rows",
            ", ".join(column_sql(c, dialect) for c in columns[:_STARTER_COLUMNS]),
            "\nLIMIT 10",
        )
    yield "Number of rows", count, ""


def _private_names(table: Table, profile: Profile, privacy: Privacy) -> set[str]:
    measured = {name for name, figures in profile.columns.items() if figures.private}
    return measured | set(private_columns(table, privacy))


def _is_screened(table: Table, profile: Profile | None) -> bool:
    """Whether every value that a query can touch was looked at. A view may touch more than it shows."""
    return profile is not None and bool(profile.measured_rows) and not (profile.scope or table.view_sql)
