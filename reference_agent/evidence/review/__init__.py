"""The one judge of SQL, whoever wrote it: by the rules of `sql/checks`, and then by the engine."""

from collections.abc import Callable, Collection
from functools import cache

from reference_agent.catalog import Catalog, Profile, Table, TableRef
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.engines.protocol import QueryError, Source
from reference_agent.evidence.review.repairs import with_repairs
from reference_agent.findings import Finding
from reference_agent.sql.checks import NAMES, RULES, WARNINGS, Rule, apply_rules, name_of
from reference_agent.sql.checks.query import Query
from reference_agent.sql.parsing import UNREADABLE, UnreadableSql, resolve
from reference_agent.sql.resolution import Resolution

_LONGEST_MESSAGE = 600


def review(
    sql: str,
    knowledge: Knowledge,
    source: Source | None = None,
    rules: Collection[Rule] = RULES,
    repairs: bool = False,
    read: Callable[[str], Resolution] | None = None,
    query: Query | None = None,
) -> list[Finding]:
    """What is wrong with one query, by line. The engine sees it only if no rule finds an error.

    `query` is for a caller that has read the SQL already.
    """
    try:
        if not query:
            names = read(sql) if read else resolve(sql, knowledge.catalog)
            query = Query(names, knowledge, privacy_test(knowledge))
        findings = apply_rules(rules, query)
    except UnreadableSql as error:
        return [error.finding]
    if source and not errors(findings):
        try:
            source.check(sql)
        except QueryError as error:
            return [engine_refusal(error, sql, query)]
    if not repairs:
        return [finding.with_repair(None) for finding in findings]

    def judge(repaired: str, names: Collection[str]) -> list[Finding]:
        chosen = [rule for rule in rules if rule not in WARNINGS or name_of(rule) in names]
        return review(repaired, knowledge, rules=chosen, read=read)

    return with_repairs(findings, sql, knowledge.catalog.dialect, judge)


def privacy_test(knowledge: Knowledge) -> Callable[[TableRef, str], bool]:
    """Whether a column is private. It looks at each table once."""
    private = cache(lambda ref: _private_columns(knowledge.catalog.by_ref[ref], knowledge))
    return lambda ref, name: name in private(ref)


def errors(findings: Collection[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]


def on_its_page(table: TableRef | None, findings: Collection[Finding]) -> list[Finding]:
    """A copy's own document, or a deprecated table's, may show how to read it."""
    excused = ("copy", "deprecated-table")
    return [each for each in findings if not (each.rule in excused and each.subject == table)]


def unknown_names(sql: str, catalog: Catalog) -> list[Finding]:
    """The tables and columns that the catalog certainly lacks."""
    return [each for each in review(sql, Knowledge(catalog), rules=NAMES) if each.rule != UNREADABLE]


def _private_columns(table: Table, knowledge: Knowledge) -> Collection[str]:
    from reference_agent.evidence.privacy.columns import withheld_columns  # slow to load, for `check`

    return withheld_columns(table, knowledge.profile(table), knowledge.privacy)


def engine_refusal(error: QueryError, sql: str, query: Query) -> Finding:
    """The engine's message may quote a value."""
    from reference_agent.evidence.privacy.scrubbing import scrubbed
    from reference_agent.evidence.privacy.values import holds_private_value

    knowledge, tables = query.knowledge, [table for _, table in query.names.tables]
    is_open = not query.may_call_a_routine and all(
        _is_screened(t, knowledge.profile(t)) and not _private_columns(t, knowledge) for t in tables
    )
    message = str(error)
    if knowledge.privacy.no_samples or not is_open or holds_private_value([message]):
        message = scrubbed(error, tables, sql)
    return Finding("engine", "", f"The engine refused the query: {message[:_LONGEST_MESSAGE]}", "", "error")


def _is_screened(table: Table, profile: Profile) -> bool:
    """Whether every value that a query can touch was looked at. A view may touch more than it shows."""
    return bool(profile.measured_rows) and not (profile.scope or table.view_sql)
