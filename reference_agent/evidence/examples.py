"""The full check of an example query."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from reference_agent.catalog import Catalog, Profile, Table, TableRef
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.privacy import Privacy
from reference_agent.engines.protocol import QueryError, Source
from reference_agent.evidence.privacy.columns import withheld_columns
from reference_agent.evidence.privacy.scrubbing import scrubbed
from reference_agent.evidence.privacy.values import holds_private_value
from reference_agent.sql.parsing import UnreadableSql, problems_of, resolve, static_problems, tables_in
from reference_agent.sql.rules import RULES, ExampleQuery

_LONGEST_MESSAGE = 600


def sql_problems(sql: str, knowledge: Knowledge, source: Source | None) -> list[str]:
    """Why a query may not land: by parsing, and then by the engine if there is one."""
    catalog = knowledge.catalog
    if left_out := sorted(tables_in(sql, catalog) - catalog.ids.keys()):
        return [f"The table {left_out[0]} is not part of this bundle; leave it out."]
    if source is None:
        return static_problems(sql, catalog)
    return query_problems(sql, source, catalog, knowledge.profiles, knowledge.privacy)


def query_problems(
    sql: str,
    source: Source,
    catalog: Catalog,
    profiles: Mapping[TableRef, Profile],
    privacy: Privacy,
    rules: Sequence[Callable[[ExampleQuery], Iterator[str]]] = RULES,
    seconds: float | None = None,
) -> list[str]:
    """Why this query may not land in a bundle. The engine sees it only if all else is well."""
    try:
        tree, names = resolve(sql, catalog)
    except UnreadableSql as error:
        return [str(error)]
    if problems := problems_of(tree, names, catalog):
        return problems
    tables = list({table.ref: table for _, table in names.tables}.values())
    private = frozenset(
        (table.ref, column)
        for table in tables
        for column in withheld_columns(table, profiles.get(table.ref, Profile()), privacy)
    )
    example = ExampleQuery(tree, names, catalog, profiles, private)
    if problems := [problem for rule in rules for problem in rule(example)]:
        return list(dict.fromkeys(problems))
    try:
        source.check(sql, seconds)
    except QueryError as error:
        message = str(error)
        is_screened = all(_is_screened(table, profiles.get(table.ref)) for table in tables)
        if private or privacy.no_samples or not is_screened or holds_private_value([message]):
            message = scrubbed(message, tables, sql)
        return [f"The engine refused the query: {message[:_LONGEST_MESSAGE]}"]
    return []


def _is_screened(table: Table, profile: Profile | None) -> bool:
    """Whether every value that a query can touch was looked at. A view may touch more than it shows."""
    return profile is not None and bool(profile.measured_rows) and not (profile.scope or table.view_sql)
