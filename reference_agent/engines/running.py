"""The queries under way, so that closing a source ends them and Ctrl-C need not wait."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Generic, TypeVar

from reference_agent.engines.protocol import QueryError

Handle = TypeVar("Handle")  # a connection or a job

_TRIES = 10
_SECONDS_A_TRY = 0.2


class Running(Generic[Handle]):
    def __init__(self, interrupt: Callable[[Handle], object]) -> None:
        self._interrupt = interrupt
        self._handles: list[Handle] = []
        self._is_stopped = False
        self._changed = threading.Condition()

    def refuse_if_stopped(self) -> None:
        if self._is_stopped:
            raise QueryError("The source is closed.")

    @contextmanager
    def track(self, handle: Handle) -> Iterator[None]:
        with self._changed:
            self.refuse_if_stopped()
            self._handles.append(handle)
        try:
            yield
        except KeyboardInterrupt:  # the thread stops waiting, but the server would work on
            with suppress(Exception):
                self._interrupt(handle)
            raise
        finally:
            with self._changed:
                self._handles.remove(handle)
                self._changed.notify_all()

    def stop(self) -> None:
        with self._changed:
            self._is_stopped = True
            # An engine ignores an interrupt that comes just before the query, so it is repeated.
            for _ in range(_TRIES):
                for handle in self._handles:
                    with suppress(Exception):  # its server may be gone, and the others must still stop
                        self._interrupt(handle)
                if self._changed.wait_for(lambda: not self._handles, _SECONDS_A_TRY):
                    return
