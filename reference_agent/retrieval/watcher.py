"""Knowing that a large bundle has not changed, without a look at each of its files."""

import time
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer

TRUST_SECONDS = 30  # a network drive sends no notice of another machine's edit

_CHANGES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
]


class Watcher(events.FileSystemEventHandler):
    def __init__(self, root: Path) -> None:
        self._changed, self._looked_at = True, time.monotonic()
        self._observer = Observer()
        try:
            self._observer.schedule(self, str(root), recursive=True, event_filter=_CHANGES)
            self._observer.start()
        except OSError:  # the system has no watches left
            self._observer.unschedule_all()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        self._changed = True

    def may_have_changed(self) -> bool:
        """Since the last call. Always true once watching has failed, as when the folder was replaced."""
        changed, self._changed = self._changed, False
        if changed := changed or time.monotonic() - self._looked_at >= TRUST_SECONDS:
            self._looked_at = time.monotonic()
        return changed or not any(emitter.is_alive() for emitter in self._observer.emitters)

    def close(self) -> None:
        self._observer.stop()
