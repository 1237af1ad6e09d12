"""A bundle as an agent consults it. Its tools serve both the MCP server and `ask`.

Their docstrings are what a model reads. They return bounded text, and raise `UsageError` with a remedy.
"""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from difflib import get_close_matches

from reference_agent import clock
from reference_agent.catalog import Catalog, TableRef
from reference_agent.defaults import CONTEXT_TOKENS
from reference_agent.documents.view import BundleView
from reference_agent.errors import UsageError
from reference_agent.lint.diagnostics import Finding
from reference_agent.lint.inventory import Inventory
from reference_agent.lint.status import status
from reference_agent.okf import index, links, markdown, markup, trust
from reference_agent.okf.bundle import RESERVED, Bundle
from reference_agent.okf.document import Document
from reference_agent.okf.errors import DocumentError
from reference_agent.okf.markup import shortened
from reference_agent.retrieval.atlas import Atlas
from reference_agent.retrieval.cache import Cache
from reference_agent.retrieval.checking import findings_in
from reference_agent.retrieval.contexts import Context, context_of
from reference_agent.retrieval.join_paths import Step, explain, shortest_path
from reference_agent.retrieval.ranking import find
from reference_agent.retrieval.watcher import Watcher
from reference_agent.sql.checks import MISNAMED
from reference_agent.sql.missing_names import queries_in
from reference_agent.store.state import State

PAGE_CHARACTERS = 16_000
HITS_A_PAGE = 10
MAX_FINDINGS = 20
WATCH_FROM = 2_000  # files; fewer are simply looked at before each reply


class Library:
    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self._cache = Cache(bundle)
        self._lock = threading.Lock()
        self._fingerprint = self._cache.refresh()
        self._watcher: Watcher | None = None
        self._view: tuple[int, BundleView] | None = None
        self._atlas: tuple[int, Atlas] | None = None
        self._status: tuple[object, str] = (None, "")

    def close(self) -> None:
        if self._watcher:
            self._watcher.close()
        self._cache.close()

    def refresh(self) -> None:
        """See a write at once, where the watcher would report it a moment later."""
        with self._lock:
            self._fingerprint = self._cache.refresh()

    def skipped(self) -> list[str]:
        with self._current() as cache:
            return cache.skipped()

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
            f"Concepts: {kinds or 'none yet'}{', and others' * (len(types) > 8)}",
            *(f"- {shortened(f'{name}: {title}. {text}', 160)}" for name, title, text in hubs),
        ]
        return "\n".join(filter(None, lines))

    def context(self, question: str, tokens: int = CONTEXT_TOKENS) -> str:
        """Call this first. Gives the tables, traps, columns, joins and metrics that a question needs."""
        return self.context_for(question, tokens).text

    def context_for(self, question: str, tokens: int = CONTEXT_TOKENS) -> Context:
        with self._current() as cache:
            return context_of(cache, self._current_atlas(), question, tokens)

    def check_sql(self, sql: str) -> str:
        """Call this on each query before you run it or hand it over, and mend what it finds.

        It knows what makes a valid query wrong: joins that multiply rows, deleted rows, misspelt values.
        """
        lines = [
            f"- Line {each.line}: {each.message} {each.remedy} [{each.rule}]" for each in self.findings(sql)
        ]
        if not lines:
            return "No findings. The query was checked against the bundle, and not run."
        shown = f", of which the first {MAX_FINDINGS}" if lines[MAX_FINDINGS:] else ""
        heading = f"{markup.count(len(lines), 'finding')}{shown}:"
        return "\n".join([heading, *(shortened(line, 800) for line in lines[:MAX_FINDINGS])])

    def findings(self, sql: str) -> list[Finding]:
        with self._current():
            return findings_in(self._current_atlas(), sql)

    def warnings_on(self, text: str) -> list[str]:
        """What `check` finds in the queries of some markdown, beyond the wrong names that guards refuse."""
        with self._current():
            atlas = self._current_atlas()
            found = [
                each for code in queries_in(text) if atlas.refs for each in findings_in(atlas, code.text)
            ]
        sentences = (
            f"{each.message} {each.remedy} [{each.rule}]" for each in found if each.rule not in MISNAMED
        )
        return list(dict.fromkeys(sentences))[:MAX_FINDINGS]

    def list_folder(self, folder: str = "", page: int = 1) -> str:
        """List a folder's subfolders and concepts, each with its id and a sentence. The root is ""."""
        folder = f"/{as_id(folder)}".removesuffix("/index").strip("/").removeprefix(".")
        prefix = f"{folder}/" if folder else ""
        with self._current() as cache:
            below = cache.listings("id >= ? AND id < ? || char(1114111)", prefix, prefix)
            skipped = [line for line in cache.skipped() if line.startswith(prefix)]
        if folder and not below:
            raise UsageError(
                f"There is no folder {_quoted(folder)} with concepts. List the root to see them."
            )
        here = {name: listing for name, listing in below.items() if "/" not in name[len(prefix) :]}
        sizes = Counter(prefix + name[len(prefix) :].partition("/")[0] for name in below if name not in here)
        said = index.current_lines(self.bundle, index.Folder(folder, subfolders=set(sizes)))
        lines = [shortened(self._introduction(prefix), 1_500)]
        for path, size in sizes.items():
            sentence = markdown.plain(said.get(f"{path}/index.md", "").partition(")")[2].strip(" -–—:"))
            lines.append(f"- {path}/ ({markup.count(size, 'concept')}) {shortened(sentence, 300)}")
        lines += [_entry(name, listing) for name, listing in here.items()]
        return _page("\n".join(filter(None, [*lines, *skipped[:10]])) or "The bundle has no concepts.", page)

    def read_concept(self, id: str, section: str = "", page: int = 1) -> str:
        """Read a concept by its id, such as tables/orders, or only the section with the given heading."""
        with self._current():
            concept_id, document = self._concept(id)
        state = [trust.trust_of(document), *["deprecated"] * document.deprecated]
        state += ["stale"] * trust.is_stale(document, clock.now())
        text = markdown.section(document.body, section.lstrip("# ").strip()) if section else str(document)
        header = f"Concept: {concept_id} ({', '.join(state)})"
        if text is None or len(text) > PAGE_CHARACTERS:
            titles = ", ".join(heading.title for heading in markdown.headings(document.body))
            header += f"\nSections: {shortened(titles, 1_000) or 'none'}"
        if text is None:
            raise UsageError(f"There is no section {_quoted(section)}.\n{header}")
        return f"{header}\n\n{_page(text.strip(), page)}"

    def search(self, query: str, type: str = "", tag: str = "", page: int = 1) -> str:
        """Find concepts by words in their titles, column names and text, optionally of one type or tag."""
        skip = (_page_number(page) - 1) * HITS_A_PAGE
        with self._current() as cache:
            hits = find(cache, query, type=type, tag=tag, limit=HITS_A_PAGE + 1, skip=skip)
        lines = [
            _entry(hit.id, index.Listing(hit.type + ", deprecated" * hit.deprecated, hit.title, hit.snippet))
            for hit in hits[:HITS_A_PAGE]
        ]
        lines += [f"[There is more: ask for page {page + 1}.]"] * (len(hits) > HITS_A_PAGE)
        return "\n".join(lines) or "No concept matches. Try other words, or list a folder."

    def best_matches(self, query: str, limit: int) -> list[str]:
        with self._current() as cache:
            return [hit.id for hit in find(cache, query, limit=limit)]

    def links(self, id: str, page: int = 1) -> str:
        """List the concepts that a concept links to, and those that link to it."""
        version = self.bundle.declared_version()
        with self._current() as cache:
            concept_id, document = self._concept(id)
            outgoing = links.edges(concept_id, document, cache, version)
            likely = cache.listings("number IN (SELECT number FROM links WHERE target = ?)", concept_id)
            lines = ["Links to:" if outgoing else "Links to nothing."]
            lines += [_entry(*item) for name in outgoing for item in cache.listings("id = ?", name).items()]
            incoming = [
                _entry(name, likely[name])
                for name, other in cache.documents(likely).items()
                if concept_id in links.edges(name, other, cache, version)
            ]
        return _page(
            "\n".join([*lines, "", "Linked from:" if incoming else "Nothing links here.", *incoming]), page
        )

    def join_path(self, from_table: str, to_table: str) -> str:
        """Give SQL that joins two tables over recorded joins, with each step's cardinality and match rate."""
        view = self.view()
        catalog, start, goal = _two_tables(view, as_id(from_table), as_id(to_table))
        joins = [
            Step(found.join, found.concept_id)
            for found in view.joins
            if found.catalog is catalog
            and found.join.columns
            and view.live_id(catalog, found.join.table)
            and view.live_id(catalog, found.join.to_table)
        ]
        if not (path := shortest_path(joins, start, goal)):
            return (
                f"The bundle records no joins that lead from {start} to {goal}. Their concepts may say more."
            )
        return explain(path, joins, catalog)[:PAGE_CHARACTERS]

    def view(self) -> BundleView:
        """Of the tables and joins, read again only when the bundle has changed."""
        with self._current() as cache:
            if self._view is None or self._view[0] != self._fingerprint:
                ids = cache.query(
                    "SELECT id FROM tables WHERE NOT is_deprecated UNION SELECT id FROM join_ends"
                )
                documents = cache.documents(concept_id for (concept_id,) in ids)
                self._view = self._fingerprint, BundleView(documents, State(self.bundle))
            return self._view[1]

    def status(self) -> str:
        """Sum up the bundle: types, described columns, trust, hubs, gaps and recent changes."""
        with self._current():
            reserved = [
                entry.stat().st_mtime_ns for path, entry in self.bundle.entries() if _is_reserved(path)
            ]
            key = self._fingerprint, reserved, clock.now().replace(minute=0, second=0)
        if self._status[0] != key:  # it reads every file, so other tools must not wait for it
            self._status = key, str(status(Inventory(self.bundle)))[:PAGE_CHARACTERS]
        return self._status[1]

    @contextmanager
    def _current(self) -> Iterator[Cache]:
        with self._lock:
            if not self._watcher and self._cache.query("SELECT 1 FROM files LIMIT 1 OFFSET ?", WATCH_FROM):
                self._watcher = Watcher(self.bundle.root)
            if not self._watcher or self._watcher.may_have_changed():
                self._fingerprint = self._cache.refresh()
            yield self._cache

    def _current_atlas(self) -> Atlas:
        if self._atlas is None or self._atlas[0] != self._fingerprint:
            self._atlas = self._fingerprint, Atlas(self._cache)
        return self._atlas[1]

    def _concept(self, written: str) -> tuple[str, Document]:
        for name in (markup.printable(written), links.as_spelled_in(self._cache, as_id(written))):
            if name in self._cache and (found := self._cache.documents([name])):
                return name, found[name]
        for sentence in self._cache.skipped():
            if sentence.startswith(f"{name}.md "):
                raise UsageError(sentence)
        near = [hit.id for hit in find(self._cache, name.rpartition("/")[2][:200].strip() or ".", limit=3)]
        advice = f"Did you mean {' or '.join(near)}?" if near else "Search, or list a folder."
        raise UsageError(f"There is no concept {_quoted(written)} in this bundle. {advice}")

    def _introduction(self, prefix: str) -> str:
        """What people wrote in an index besides its entries."""
        with suppress(DocumentError):
            if document := self.bundle.read(f"{prefix}index.md"):
                body = document.body[:PAGE_CHARACTERS]
                found = (node for node in markdown.nodes(body) if node.kind == "Paragraph" and not node.depth)
                texts = [markdown.plain(body[node.start : node.end]) for node in found]
                return " ".join([document.text("title"), document.text("description"), *texts])
        return ""


def _is_reserved(path: str) -> bool:
    return path.rpartition("/")[2] in RESERVED


def as_id(name: str) -> str:
    """An id or folder, from the way that a link spells it."""
    return markup.printable(name).strip().removeprefix("./").lstrip("/").removesuffix(".md")


def _quoted(text: str) -> str:
    return repr(shortened(text, 200))


def _entry(concept_id: str, listing: index.Listing) -> str:
    kind, title = shortened(listing.type, 60), shortened(listing.title, 120)
    return f"- {concept_id}: {title} ({kind}). {shortened(listing.description, 300)}".rstrip()


def _two_tables(view: BundleView, first: str, second: str) -> tuple[Catalog, TableRef, TableRef]:
    """Each is given by its ref, its concept's id or its name in SQL."""
    found = [
        (catalog, one.ref, other.ref)
        for catalog in view.catalogs
        if (one := catalog.find(first)) and (other := catalog.find(second))
    ]
    if len(found) == 1:
        return found[0]
    ids = [concept_id for catalog in view.catalogs for concept_id in catalog.by_id]
    for name in (first, second):
        meant = [c.ids[t.ref] for c in view.catalogs for t in c.in_sql([name], str.casefold)]
        if len(meant) > 1:
            raise UsageError(
                f"Several tables are called {_quoted(name)}. Give an id: {markup.some(meant, 8)}."
            )
        if not any(catalog.find(name) for catalog in view.catalogs):
            refs = [ref for catalog in view.catalogs for ref in catalog.ids]
            near = get_close_matches(name[:200], ids if "/" in name else refs, n=3)
            advice = f"Did you mean {' or '.join(near)}?" if near else "Search for it first."
            raise UsageError(f"The bundle describes no table {_quoted(name)}. {advice}")
    raise UsageError(f"{_quoted(first)} and {_quoted(second)} are not in one bundle. Give two ids of one.")


def _page_number(page: int) -> int:
    if not 1 <= page <= 100_000:
        raise UsageError("Pages count from 1.")
    return page


def _page(text: str, page: int) -> str:
    """Pages end at a line's end where they can."""
    bounds = [0]
    while len(text) - (start := bounds[-1]) > PAGE_CHARACTERS:
        bounds.append(
            text.rfind("\n", start + PAGE_CHARACTERS // 2, start + PAGE_CHARACTERS) + 1
            or start + PAGE_CHARACTERS
        )
    if _page_number(page) > len(bounds):
        raise UsageError(f"The last page is {len(bounds)}.")
    if page == len(bounds):
        return text[bounds[-1] :]
    return (
        f"{text[bounds[page - 1] : bounds[page]]}\n[Page {page} of {len(bounds)}. Ask for page {page + 1}.]"
    )
