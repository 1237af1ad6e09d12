"""The queries under way, so that each ends at its time limit, when it is cancelled, or with its source."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from math import inf
from typing import Generic, TypeVar

from reference_agent.engines.protocol import OverLimit, QueryError

Handle = TypeVar("Handle")  # a connection or a job

_TRIES = 10
_SECONDS_A_TRY = 0.2
_SECONDS_A_LOOK = 0.05  # at the deadlines

_cancelled: ContextVar[threading.Event | None] = ContextVar("cancelled", default=None)


@contextmanager
def cancelled_by(event: threading.Event) -> Iterator[None]:
    """Setting the event ends this thread's queries in their engine, and no others."""
    token = _cancelled.set(event)
    try:
        yield
    finally:
        _cancelled.reset(token)


class Running(Generic[Handle]):
    def __init__(self, interrupt: Callable[[Handle], object]) -> None:
        self.stopped = threading.Event()
        self._interrupt = interrupt
        self._deadlines: dict[Handle, float] = {}
        self._events: dict[Handle, threading.Event] = {}
        self._changed = threading.Condition()
        self._is_watched = False

    def refuse_if_stopped(self) -> None:
        if self.stopped.is_set():
            raise QueryError("The source is closed.")
        if (event := _cancelled.get()) and event.is_set():
            raise QueryError("The query was cancelled.")

    @contextmanager
    def track(self, handle: Handle, seconds: float = inf) -> Iterator[None]:
        """`seconds` is for an engine that takes no time limit itself."""
        with self._changed:
            self.refuse_if_stopped()
            if event := _cancelled.get():
                self._events[handle] = event
            if (event or seconds < inf) and not self._is_watched:
                threading.Thread(target=self._watch, daemon=True).start()
                self._is_watched = True
            deadline = self._deadlines[handle] = time.monotonic() + seconds
        try:
            yield
        except KeyboardInterrupt:  # the thread stops waiting, but the server would work on
            self._try_to_interrupt(handle)
            raise
        except Exception as error:
            if time.monotonic() >= deadline:
                raise too_slow(seconds) from error
            raise
        finally:
            with self._changed:
                del self._deadlines[handle]
                self._events.pop(handle, None)
                self._changed.notify_all()

    def stop(self) -> None:
        with self._changed:
            self.stopped.set()
            # An engine ignores an interrupt that comes just before the query, so it is repeated.
            for _ in range(_TRIES):
                for handle in self._deadlines:
                    self._try_to_interrupt(handle)
                if self._changed.wait_for(lambda: not self._deadlines, _SECONDS_A_TRY):
                    return

    def _watch(self) -> None:
        """One thread serves a whole series of queries: starting one costs more than a small query."""
        while True:
            time.sleep(_SECONDS_A_LOOK)
            with self._changed:
                if not self._deadlines:
                    self._is_watched = False
                    return
                for handle, deadline in self._deadlines.items():
                    event = self._events.get(handle)
                    if time.monotonic() >= deadline or (event and event.is_set()):
                        self._try_to_interrupt(handle)

    def _try_to_interrupt(self, handle: Handle) -> None:
        with suppress(Exception):  # its server may be gone, and the others must still stop
            self._interrupt(handle)


def too_slow(seconds: float) -> QueryError:
    return OverLimit(f"The query did not finish within {seconds:g} seconds.")
