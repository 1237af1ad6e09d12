"""A bundle as an agent consults it. Its tools serve both the MCP server and `ask`.

Their docstrings are what a model reads. They return bounded text, and raise `UsageError` with a remedy.
"""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from reference_agent import clock
from reference_agent.defaults import CONTEXT_TOKENS
from reference_agent.errors import UsageError
from reference_agent.evidence.review.code_blocks import queries_in
from reference_agent.findings import Finding
from reference_agent.lint.inventory import Inventory
from reference_agent.lint.status import status
from reference_agent.okf import index, links, markdown, markup, trust
from reference_agent.okf.bundle import RESERVED, Bundle
from reference_agent.okf.document import Document
from reference_agent.okf.markup import shortened
from reference_agent.retrieval.cache import Cache
from reference_agent.retrieval.checking import NO_STATE, findings_in
from reference_agent.retrieval.contexts import Context, context_of
from reference_agent.retrieval.impact import impact_of
from reference_agent.retrieval.metrics import metric_sql
from reference_agent.retrieval.ranking import find
from reference_agent.retrieval.repairs import shown_repairs
from reference_agent.retrieval.replies import PAGE_CHARACTERS, checked_page, page_of, quoted
from reference_agent.retrieval.table_graph import TableGraph
from reference_agent.retrieval.watcher import Watcher
from reference_agent.sql.checks import MISNAMED
from reference_agent.store.decisions import mark_of_decisions

HITS_A_PAGE = 10
MAX_FINDINGS = 20
MAX_REPAIRS = 12_000  # characters in one reply
WATCH_FROM = 2_000  # files; fewer are simply looked at before each use


class Library:
    """Several threads may use it, while the bundle changes."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self._cache, self._lock = Cache(bundle), threading.Lock()
        self._watcher: Watcher | None = None
        self._graph: TableGraph | None = None
        self._fingerprint: object = None
        self._status: tuple[object, str] = (None, "")
        self._refresh()

    def close(self) -> None:
        if self._watcher:
            self._watcher.close()
        self._cache.close()

    def refresh(self) -> None:
        """See a write at once, where the watcher would report it a moment later."""
        with self._lock:
            self._refresh()

    def skipped(self) -> list[str]:
        """A sentence for each file that cannot be read."""
        with self._current() as cache:
            return list(cache.skipped().values())

    def overview(self) -> str:
        """A few lines on what the bundle is about."""
        with self._current() as cache:
            types = cache.query("SELECT type, count(*) FROM concepts GROUP BY 1 ORDER BY 2 DESC, 1")
            hubs = cache.query(
                "SELECT id, title, description FROM concepts ORDER BY type LIKE '%Dataset' DESC,"
                " id NOT IN (SELECT id FROM tables WHERE NOT is_deprecated),"
                " (SELECT count(*) FROM links WHERE target = concepts.id) DESC, id"
                " LIMIT 8"
            )
        kinds = ", ".join(f"{shortened(name, 40)} ({number:,})" for name, number in types[:8])
        lines = [
            f"Name: {self.bundle.root.name}",
            shortened(self._introduction(""), 400),
            f"Concepts: {kinds or 'none yet'}{', and others' if len(types) > 8 else ''}",
            *(f"- {shortened(f'{name}: {title}. {text}', 160)}" for name, title, text in hubs),
        ]
        return "\n".join(filter(None, lines))

    def context(self, question: str, tokens: int = CONTEXT_TOKENS) -> str:
        """Call this first. Gives the tables, traps, columns, joins and metrics that a question needs."""
        return self.context_for(question, tokens).text

    def context_for(self, question: str, tokens: int = CONTEXT_TOKENS, is_a_test: bool = False) -> Context:
        with self.graph() as graph:
            return context_of(graph, question, tokens, is_a_test)

    def check_sql(self, sql: str) -> str:
        """Call this on each query before you run it or hand it over, and fix what it finds.

        It knows what makes a valid query wrong: joins that multiply rows, deleted rows, misspelt values.
        Where the fix is mechanical, it gives the repaired statement.
        """
        findings = self.findings(sql)
        lines = [f"- Line {each.line}: {each.text} [{each.rule}]" for each in findings]
        if not lines:
            return "No findings. The query was checked against the bundle, and not run."
        shown = f", of which the first {MAX_FINDINGS}" if lines[MAX_FINDINGS:] else ""
        heading = f"{markup.count(len(lines), 'finding')}{shown}:"
        reply = [heading, *(shortened(line, 800) for line in lines[:MAX_FINDINGS])]
        room = MAX_REPAIRS
        for repair in shown_repairs(findings, fits=lambda text: len(text) <= MAX_REPAIRS):
            if (room := room - len(repair.text)) < 0:
                return "\n".join(
                    [*reply, "", "More repairs are too long to show. Fix these, and call again."]
                )
            reply += ["", repair.heading, markup.fenced(repair.text, "diff" if repair.is_diff else "sql")]
        return "\n".join(reply)

    def metric_sql(
        self, metrics: list[str], by: list[str] | None = None, where: list[str] | None = None
    ) -> str:
        """Give right SQL for defined metrics. Use it in place of writing their SQL yourself.

        `by` has dimensions: `column` or `table.column`, of a metric's table or its parents, or `time` for
        the metric's own date; add :day, :week, :month, :quarter or :year to a date. `where` has SQL
        conditions on such columns, or names of segments. Joins and traps are dealt with.
        """
        with self.graph() as graph:
            return markup.fenced(metric_sql(graph, metrics, by or (), where or ()).text, "sql")

    def impact(self, name: str, page: int = 1) -> str:
        """Call this before you rename, drop or change something, given as `table` or `table.column`.

        It lists the models, views, definitions, queries and exposures that depend on it, with their use.
        """
        with self.graph() as graph:
            return page_of(impact_of(graph, name).text, page)

    def findings(self, sql: str) -> list[Finding]:
        with self.graph() as graph:
            return findings_in(graph, sql)

    @contextmanager
    def graph(self) -> Iterator[TableGraph]:
        """Other tools wait meanwhile."""
        with self._current() as cache:
            self._graph = self._graph or TableGraph(cache)
            yield self._graph

    def warnings_on(self, text: str) -> list[str]:
        """What `check` finds in the queries of some markdown, beyond the wrong names that guards refuse."""
        with self.graph() as graph:
            found = [
                each for code in queries_in(text) if graph.refs for each in findings_in(graph, code.text)
            ]
        sentences = (f"{each.text} [{each.rule}]" for each in found if each.rule not in (*MISNAMED, NO_STATE))
        return list(dict.fromkeys(sentences))[:MAX_FINDINGS]

    def list_folder(self, folder: str = "", page: int = 1) -> str:
        """List a folder's subfolders and concepts, each with its id and a sentence. The root is ""."""
        folder = f"/{as_id(folder)}".removesuffix("/index").strip("/").removeprefix(".")
        prefix = f"{folder}/" if folder else ""
        with self._current() as cache:
            below = cache.listings("id >= ? AND id < ? || char(1114111)", prefix, prefix)
            skipped = [line for name, line in cache.skipped().items() if name.startswith(prefix)]
        if folder and not below:
            raise UsageError(f"There is no folder {quoted(folder)} with concepts. List the root to see them.")
        here = {name: listing for name, listing in below.items() if "/" not in name[len(prefix) :]}
        sizes = Counter(prefix + name[len(prefix) :].partition("/")[0] for name in below if name not in here)
        said = index.current_lines(self.bundle, index.Folder(folder, subfolders=set(sizes)))
        lines = [shortened(self._introduction(prefix), 1_500)]
        for path, size in sizes.items():
            sentence = markdown.plain(said.get(f"{path}/index.md", "").partition(")")[2].strip(" -–—:"))
            lines.append(f"- {path}/ ({markup.count(size, 'concept')}) {shortened(sentence, 300)}")
        lines += [_entry(name, listing) for name, listing in here.items()]
        return page_of(
            "\n".join(filter(None, [*lines, *skipped[:10]])) or "The bundle has no concepts.", page
        )

    def read_concept(self, id: str, section: str = "", page: int = 1) -> str:
        """Read a concept by its id, such as tables/orders, or only the section with the given heading."""
        with self._current() as cache:
            concept_id, document = _concept(cache, id)
        state: list[str] = [trust.trust_of(document)]
        if document.deprecated:
            state.append("deprecated")
        if trust.is_stale(document, clock.now()):
            state.append("stale")
        text = markdown.section(document.body, section.lstrip("# ").strip()) if section else str(document)
        header = f"Concept: {concept_id} ({', '.join(state)})"
        if text is None or len(text) > PAGE_CHARACTERS:
            titles = ", ".join(heading.title for heading in markdown.headings(document.body))
            header += f"\nSections: {shortened(titles, 1_000) or 'none'}"
        if text is None:
            raise UsageError(f"There is no section {quoted(section)}.\n{header}")
        return f"{header}\n\n{page_of(text.strip(), page)}"

    def search(self, query: str, type: str = "", tag: str = "", page: int = 1) -> str:
        """Find concepts by words in their titles, column names and text, optionally of one type or tag."""
        skip = (checked_page(page) - 1) * HITS_A_PAGE
        with self._current() as cache:
            hits = find(cache, query, type=type, tag=tag, limit=HITS_A_PAGE + 1, skip=skip)
        lines = [
            _entry(hit.id, index.Listing(hit.kind, hit.title, hit.snippet)) for hit in hits[:HITS_A_PAGE]
        ]
        if len(hits) > HITS_A_PAGE:
            lines.append(f"[There is more: ask for page {page + 1}.]")
        return "\n".join(lines) or "No concept matches. Try other words, or list a folder."

    def best_matches(self, query: str, limit: int) -> list[str]:
        with self._current() as cache:
            return [hit.id for hit in find(cache, query, limit=limit)]

    def links(self, id: str, page: int = 1) -> str:
        """List the concepts that a concept links to, and those that link to it."""
        version = self.bundle.declared_version()
        with self._current() as cache:
            concept_id, document = _concept(cache, id)
            outgoing = links.edges(concept_id, document, cache, version)
            likely = cache.listings("number IN (SELECT number FROM links WHERE target = ?)", concept_id)
            lines = ["Links to:" if outgoing else "Links to nothing."]
            lines += [_entry(*item) for name in outgoing for item in cache.listings("id = ?", name).items()]
            incoming = [
                _entry(name, likely[name])
                for name, other in cache.documents(likely).items()
                if concept_id in links.edges(name, other, cache, version)
            ]
        return page_of(
            "\n".join([*lines, "", "Linked from:" if incoming else "Nothing links here.", *incoming]), page
        )

    def join_path(self, from_table: str, to_table: str, route: int = 1) -> str:
        """Give SQL that joins two tables, with their filters. Lists other routes, which `route` chooses."""
        from reference_agent.retrieval.join_paths import join_path  # reading SQL takes a slow import

        with self.graph() as graph:
            view = graph.whole_view
        return join_path(view, as_id(from_table), as_id(to_table), route)[:PAGE_CHARACTERS]

    def status(self) -> str:
        """Sum up the bundle: types, described columns, trust, hubs, gaps and recent changes."""
        with self._current():
            reserved = [file.stat().st_mtime_ns for _, file in self.bundle.entries() if file.name in RESERVED]
            key = self._fingerprint, reserved, clock.now().replace(minute=0, second=0)
        if self._status[0] != key:  # it reads every file, so other tools must not wait for it
            self._status = key, str(status(Inventory(self.bundle)))[:PAGE_CHARACTERS]
        return self._status[1]

    @contextmanager
    def _current(self) -> Iterator[Cache]:
        """The cache, up to date, for one thread at a time."""
        with self._lock:
            if not self._watcher and self._cache.query("SELECT 1 FROM files LIMIT 1 OFFSET ?", WATCH_FROM):
                self._watcher = Watcher(self.bundle.root)
            if not self._watcher or self._watcher.may_have_changed():
                self._refresh()
            yield self._cache

    def _refresh(self) -> None:
        fingerprint = self._cache.refresh(), mark_of_decisions(self.bundle.root)
        if fingerprint != self._fingerprint:
            self._fingerprint, self._graph = fingerprint, None

    def _introduction(self, prefix: str) -> str:
        """What people wrote in an index besides its entries."""
        document = self.bundle.try_read(f"{prefix}index.md") or Document()
        body = document.body[:PAGE_CHARACTERS]
        found = (node for node in markdown.nodes(body) if node.kind == "Paragraph" and not node.depth)
        texts = [markdown.plain(body[node.start : node.end]) for node in found]
        return " ".join([document.text("title"), document.text("description"), *texts])


def as_id(name: str) -> str:
    """An id or folder, from the way that a link spells it."""
    return markup.printable(name).strip().removeprefix("./").lstrip("/").removesuffix(".md")


def _concept(cache: Cache, written: str) -> tuple[str, Document]:
    for name in (markup.printable(written), links.as_spelled_in(cache, as_id(written))):
        if name in cache and (found := cache.documents([name])):
            return name, found[name]
    if problem := cache.skipped().get(name):
        raise UsageError(problem)
    near = [hit.id for hit in find(cache, name.rpartition("/")[2][:200].strip() or ".", limit=3)]
    advice = f"Did you mean {' or '.join(near)}?" if near else "Search, or list a folder."
    raise UsageError(f"There is no concept {quoted(written)} in this bundle. {advice}")


def _entry(concept_id: str, listing: index.Listing) -> str:
    kind, title = shortened(listing.type, 60), shortened(listing.title, 120)
    return f"- {concept_id}: {title} ({kind}). {shortened(listing.description, 300)}".rstrip()
