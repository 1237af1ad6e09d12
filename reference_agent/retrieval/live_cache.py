"""The search cache of a bundle that may change while several threads read it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from reference_agent.documents.reading.view import BundleView
from reference_agent.okf.bundle import Bundle
from reference_agent.retrieval.cache import Cache
from reference_agent.retrieval.table_graph import TableGraph
from reference_agent.retrieval.watcher import Watcher
from reference_agent.store.migrations import open_state

WATCH_FROM = 2_000  # files; fewer are simply looked at before each use


class LiveCache:
    def __init__(self, bundle: Bundle) -> None:
        self._cache, self._lock = Cache(bundle), threading.Lock()
        self._watcher: Watcher | None = None
        self._view: BundleView | None = None
        self._graph: TableGraph | None = None
        self.fingerprint = self._cache.refresh()  # changes whenever a concept's file does

    def close(self) -> None:
        if self._watcher:
            self._watcher.close()
        self._cache.close()

    def refresh(self) -> None:
        """See a write at once, where the watcher would report it a moment later."""
        with self._lock:
            self._refresh()

    @contextmanager
    def current(self) -> Iterator[Cache]:
        """The cache, up to date, for one thread at a time."""
        with self._lock:
            if not self._watcher and self._cache.query("SELECT 1 FROM files LIMIT 1 OFFSET ?", WATCH_FROM):
                self._watcher = Watcher(self._cache.bundle.root)
            if not self._watcher or self._watcher.may_have_changed():
                self._refresh()
            yield self._cache

    @property
    def graph(self) -> TableGraph:
        """It reads the cache, so use it only inside `current`."""
        if self._graph is None:
            self._graph = TableGraph(self._cache)
        return self._graph

    def view(self) -> BundleView:
        """Of all live tables and all joins."""
        with self.current() as cache:
            if self._view is None:
                ids = cache.query(
                    "SELECT id FROM tables WHERE NOT is_deprecated UNION SELECT id FROM join_ends"
                )
                self._view = BundleView(cache.documents(name for (name,) in ids), open_state(cache.bundle))
            return self._view

    def _refresh(self) -> None:
        if (fingerprint := self._cache.refresh()) != self.fingerprint:
            self.fingerprint, self._view, self._graph = fingerprint, None, None
