"""Whether a query may run. What cannot be read or traced is refused."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

from sqlglot import exp

from reference_agent.catalog import Catalog, TableRef
from reference_agent.catalog.definitions import Definition
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.privacy import Choice, Privacy
from reference_agent.evidence.review import privacy_test
from reference_agent.findings import Finding
from reference_agent.okf.document import Document
from reference_agent.querying.huge_values import huge_value
from reference_agent.querying.pinning import pinned
from reference_agent.querying.privacy import private_uses
from reference_agent.querying.reach import ReachRules
from reference_agent.retrieval.library import Library
from reference_agent.retrieval.table_graph import TableGraph
from reference_agent.sql.checks import SAFETY, apply_rules, filters
from reference_agent.sql.checks.examples import private_literal
from reference_agent.sql.checks.query import Query
from reference_agent.sql.layout import Layout, NoRepair
from reference_agent.sql.lenient import as_literals, resolve_leniently
from reference_agent.sql.parsing import MAX_CHARACTERS, UnreadableSql, resolve, too_deep
from reference_agent.store.choices import with_remembered

_RULES = (*SAFETY, filters.partition_filter, huge_value)
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_REMEMBERED = 64  # sets of tables


class NotAdmitted(Exception):
    def __init__(self, *findings: Finding) -> None:
        super().__init__()
        self.findings = [replace(each, severity="error") for each in findings]


@dataclass(frozen=True)
class Admitted:
    query: Query
    sql: str  # that `query` was read from
    text: str  # for the engine
    comments: list[str]


class Admission:
    def __init__(self, library: Library, live: Catalog, is_of_source: Callable[[Document], bool]) -> None:
        """`live` is the source's own catalog."""
        self._library, self._is_of_source = library, is_of_source
        self._dialect, self._reach = live.dialect, ReachRules(live)
        self._known = lru_cache(_REMEMBERED)(self._know)
        self._graph: TableGraph | None = None

    def admit(self, sql: str, is_shown: bool = True) -> Admitted:
        """Raises `NotAdmitted`. If nobody will see its result, it may select private columns."""
        try:
            if _NOT_TEXT.search(sql):
                raise UnreadableSql("The SQL holds bytes that are no text.", "Send it as UTF-8.")
            query = self._read(sql)
            if self._dialect.has_double_quoted_text and query.names.missing:
                texts = resolve_leniently(sql, query.knowledge.catalog).texts
                values = [t for t in texts if isinstance(t.parent, exp.Predicate) and t.arg_key != "this"]
                query = self._read(sql := as_literals(values, sql, self._dialect))
            findings = apply_rules(_RULES, query)
            if any(each.rule == "unknown-table" for each in findings):  # so that the remedy can suggest one
                findings = apply_rules(_RULES, self._read(sql, True)) or findings
            layout = Layout(sql, self._dialect)
            findings = findings or list(self._reach.findings(query, layout.tokens))
            if not findings:
                findings = private_uses(query, sql) if is_shown else apply_rules([private_literal], query)
            if not findings:
                comments = [comment for token in layout.tokens for comment in token.comments]
                return Admitted(query, sql, pinned(layout, query.names, query.knowledge.catalog), comments)
        except UnreadableSql as error:
            raise NotAdmitted(error.finding) from None
        except RecursionError:
            raise NotAdmitted(too_deep().finding) from None
        except NoRepair:
            raise NotAdmitted(
                Finding("untraced", "", "A table's name is unclear.", "Write it in full.")
            ) from None
        raise NotAdmitted(*findings)

    def _read(self, sql: str, with_near_names: bool = False) -> Query:
        text = sql[:MAX_CHARACTERS]
        with self._library.graph() as graph:
            if graph is not self._graph:  # the bundle has changed
                self._graph = graph
                self._known.cache_clear()
            named = [*graph.named_in(text), *(graph.misspelt_in(text) if with_near_names else ())]
            definitions = tuple(graph.defined_in(text))
            named += graph.under(definitions)
            remembered = with_remembered(Privacy(), graph.state)
            knowledge, is_private = self._known(
                graph, tuple(named), definitions, remembered.remembered, remembered.no_samples
            )
        return Query(resolve(sql, knowledge.catalog), knowledge, is_private)

    def _know(
        self,
        graph: TableGraph,
        named: tuple[str, ...],
        definitions: tuple[Definition, ...],
        choices: tuple[Choice, ...],
        no_samples: bool,
    ) -> tuple[Knowledge, Callable[[TableRef, str], bool]]:
        knowledge = self._knowledge(
            graph, named, definitions, Privacy(no_samples=no_samples, remembered=choices)
        )
        return knowledge, privacy_test(knowledge)

    def _knowledge(
        self, graph: TableGraph, named: tuple[str, ...], definitions: tuple[Definition, ...], privacy: Privacy
    ) -> Knowledge:
        """Of those of the tables that are the source's, under the privacy that the bundle remembers."""
        tables = dict.fromkeys(name for name in named if self._is_of_source(graph.document(name)))
        view = graph.view(tables, with_parents=True, definitions=definitions)
        ours = (each for each in view.knowledge if not tables.keys().isdisjoint(each.catalog.by_id))
        knowledge = next(ours, None) or Knowledge(Catalog(self._dialect, ()))
        return view.under(privacy, knowledge)
