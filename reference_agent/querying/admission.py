"""Whether a query may run. What cannot be read or traced is refused."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from reference_agent.catalog import Catalog
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.privacy import Privacy
from reference_agent.evidence.review import read_query
from reference_agent.findings import Finding
from reference_agent.okf.document import Document
from reference_agent.querying.pinning import pinned
from reference_agent.querying.privacy import private_uses
from reference_agent.querying.reach import Reach
from reference_agent.retrieval.library import Library
from reference_agent.sql.checks import SAFETY, apply_rules, filters
from reference_agent.sql.checks.query import Query
from reference_agent.sql.layout import Layout, NoRepair
from reference_agent.sql.parsing import MAX_CHARACTERS, UnreadableSql, too_deep
from reference_agent.store.choices import with_remembered

_RULES = (*SAFETY, filters.partition_filter)


class Refused(Exception):
    def __init__(self, *findings: Finding) -> None:
        super().__init__()
        self.findings = [replace(each, severity="error") for each in findings]


@dataclass(frozen=True)
class Admitted:
    query: Query
    text: str  # for the engine


class Admission:
    def __init__(self, library: Library, live: Catalog, is_of_source: Callable[[Document], bool]) -> None:
        """`live` is the source's own catalog."""
        self._library, self._is_of_source = library, is_of_source
        self._dialect, self._reach = live.dialect, Reach(live)

    def admit(self, sql: str) -> Admitted:
        """Raises `Refused`."""
        try:
            query = read_query(sql, self._knowledge(sql))
            findings = apply_rules(_RULES, query)
            if any(each.rule == "unknown-table" for each in findings):  # so that the remedy can suggest one
                findings = apply_rules(_RULES, read_query(sql, self._knowledge(sql, True))) or findings
            layout = Layout(sql, self._dialect)
            findings = (
                findings or list(self._reach.findings(query, layout.tokens)) or list(private_uses(query))
            )
            if not findings:
                return Admitted(query, pinned(layout, query.names, query.knowledge.catalog))
        except UnreadableSql as error:
            raise Refused(error.finding) from None
        except RecursionError:
            raise Refused(too_deep().finding) from None
        except NoRepair:
            raise Refused(
                Finding("untraced", "", "A table's name is unclear.", "Write it in full.")
            ) from None
        raise Refused(*findings)

    def _knowledge(self, sql: str, with_near_names: bool = False) -> Knowledge:
        """Of the source's tables that the text may name, under the privacy that the bundle remembers."""
        sql = sql[:MAX_CHARACTERS]
        with self._library.graph() as graph:
            named = [*graph.named_in(sql), *(graph.misspelt_in(sql) if with_near_names else ())]
            tables = dict.fromkeys(name for name in named if self._is_of_source(graph.document(name)))
            view = graph.view(tables, with_parents=True)
            privacy = with_remembered(Privacy(), graph.state)
        ours = (each for each in view.knowledge if not tables.keys().isdisjoint(each.catalog.by_id))
        knowledge = next(ours, None) or Knowledge(Catalog(self._dialect, ()))
        measured = ((ref, view.measurement(name)) for ref, name in knowledge.catalog.ids.items())
        public = tuple(f"{ref}.{column}" for ref, found in measured if found for column in found.public)
        return replace(knowledge, privacy=replace(privacy, public_columns=public))
