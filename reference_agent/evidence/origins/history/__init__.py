"""Query history as claims. No user name, comment or raw query is kept: only what is distilled here."""

from collections.abc import Callable, Iterator
from itertools import islice

from reference_agent.catalog import Origin, TableRef
from reference_agent.catalog.claims import BuiltFrom, Claim, Place, Statement, UsualFilter
from reference_agent.engines.history import KeepsHistory, NewestOfHistory, NoHistory, PartOfHistory
from reference_agent.errors import UsageError
from reference_agent.evidence.origins.history.examples import Examples
from reference_agent.evidence.origins.history.filters import Filters, filters_in
from reference_agent.evidence.origins.history.habits import Habits
from reference_agent.evidence.origins.history.joins import Joins
from reference_agent.evidence.origins.history.literals import Literals
from reference_agent.evidence.origins.history.logs import check_log, read_log
from reference_agent.evidence.origins.history.metrics import Metrics
from reference_agent.evidence.origins.history.queries import read_query
from reference_agent.evidence.origins.history.sieve import Sieve
from reference_agent.evidence.origins.history.tally import LogTally
from reference_agent.evidence.origins.history.use import UseTally
from reference_agent.evidence.origins.protocol import OriginInput, OriginReport
from reference_agent.okf.markup import count
from reference_agent.sql.parsing import UnreadableSql

MOST_PARSED = 20_000  # different queries

_PLACE = Place(title="Query history")
_PLACE_OF_A_PART = Place(title="A part of the query history")
_SUBJECT = "query history"


def refuse_early(given: OriginInput) -> None:
    """A log is read after the profiles. A mistake in naming it should not cost those."""
    if given.options.history_projects and not given.options.history:
        raise UsageError("--history-project says whose jobs --history reads. Add --history.")
    for path in given.options.query_logs:
        check_log(path, given.options.encoding)


def read(given: OriginInput) -> OriginReport | None:
    options, dialect = given.options, given.catalog.dialect
    if not (options.query_logs or options.history):
        return None
    literals = Literals(given.profiles, given.privacy)
    tally, notices, place, is_whole = LogTally(dialect, literals), [], _PLACE, True
    try:
        if options.history:
            if not isinstance(given.source, KeepsHistory):
                raise NoHistory(f"{dialect.engine_title} keeps none that can be read. Give --query-log.")
            for logged in given.source.history(options.history_projects):
                tally.add(logged)
    except PartOfHistory as error:
        knows_whole = any(claim.origin is Origin.HISTORY and claim.place == _PLACE for claim in given.claims)
        if knows_whole and not isinstance(error, NewestOfHistory):
            notice = f"Not used, since the bundle has learnt from the whole. {error}"
            return OriginReport([], [("--history", notice)], keeps=lambda claim: True)
        notices.append(("--history", f"Only a part was read. {error}"))
        place, is_whole = _PLACE if isinstance(error, NewestOfHistory) else _PLACE_OF_A_PART, False
    except NoHistory as error:
        notices.append(("--history", f"Not read. {error}"))
        if not options.query_logs or any(claim.origin is Origin.HISTORY for claim in given.claims):
            return OriginReport([], notices, keeps=lambda claim: True)  # a part must not outvote the whole
        tally = LogTally(dialect, literals)
    sieve = Sieve(given.catalog)
    for path in dict.fromkeys(options.query_logs):
        for logged in sieve.ours(read_log(path, dialect, options.encoding)):
            tally.add(logged)
    notices += ((_SUBJECT, text) for text in sieve.notices())
    statements = _distil(given, literals, tally, is_whole, lambda text: notices.append((_SUBJECT, text)))
    claims = [Claim(table, said, Origin.HISTORY, place) for table, said in statements]
    return OriginReport(sorted(claims, key=repr), notices, keeps=lambda claim: not claims)


def _distil(
    given: OriginInput, literals: Literals, tally: LogTally, is_whole: bool, notify: Callable[[str], None]
) -> Iterator[tuple[TableRef, Statement]]:
    catalog = given.catalog
    habits = Habits(tally.accounts, given.claims)
    joins = Joins(habits, catalog, given.profiles)
    filters, metrics = Filters(habits), Metrics(habits, catalog)
    examples, uses = Examples(habits, catalog, literals, given.profiles), UseTally(habits, catalog)

    variants = sorted(tally.variants(), key=lambda v: (-len(v.runs), -v.runs.total(), v.sql))
    unreadable = tally.unreadable
    for variant in islice(variants, MOST_PARSED):
        try:
            query = read_query(variant.sql, catalog, literals, variant.default_dataset)
        except UnreadableSql:
            unreadable += variant.lines
            uses.see_unparsed(variant.sql)
            continue
        if query:
            for support in (habits.everything, *(habits.tables[ref] for ref in query.tables)):
                support.add(variant)
            found = filters_in(query)
            filters.see(query, found, variant)
            metrics.see(query, found, joins.see(query, variant), variant)
            examples.see(query, found, variant)
            uses.see(query, variant)

    if unreadable:
        notify(f"Skipped {count(unreadable, 'line')} that did not parse as {catalog.dialect.title}.")
    if len(variants) > MOST_PARSED:
        notify(f"Only the commonest {MOST_PARSED:,} of {len(variants):,} different queries count.")
    if not habits.tables:
        notify("No query reads a table of this bundle, so nothing was learned from it.")
        return
    usual = list(filters.usual())
    yield from ((each.table, UsualFilter(each.text)) for each in usual)
    yield from filters.through_others(usual)
    yield from joins.statements()
    yield from metrics.statements(usual)
    yield from examples.statements(usual)
    inputs = {table.ref: list(table.inputs) for table in catalog.tables}
    for claim in given.claims:
        if isinstance(claim.statement, BuiltFrom) and claim.table in inputs:
            inputs[claim.table] += claim.statement.tables
    yield from uses.statements(inputs, is_complete=is_whole and len(variants) <= MOST_PARSED)
