"""How long one request may take, and ending its query in the engine when time is up or the client goes."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from reference_agent.engines.protocol import OverLimit
from reference_agent.engines.running import cancelled_by, too_slow

T = TypeVar("T")

_SECONDS_A_LOOK = 0.05
_SECONDS_TO_CANCEL = 2.0  # that Ctrl-C waits for the engine


class Busy(OverLimit):
    """Other queries held every place until the time was up."""


class Cancelled(OverLimit):
    """The client has gone."""


class Deadline:
    """One time limit for a query together with those that look into its findings."""

    def __init__(self, seconds: float, places: threading.Semaphore, cancelled: threading.Event) -> None:
        self._seconds, self._places, self._cancelled = seconds, places, cancelled
        self._end = time.monotonic() + seconds

    def spend(self, work: Callable[[float], T]) -> T:
        """`work` is given the seconds left. It has its own thread, since a driver may not hear Ctrl-C."""
        self._refuse_if_over(too_slow(self._seconds))
        while not self._places.acquire(timeout=_SECONDS_A_LOOK):
            self._refuse_if_over(Busy("The server is busy with other queries."))
        outcome, abandoned = Future[T](), threading.Event()
        threading.Thread(target=self._work, args=(work, outcome, abandoned), daemon=True).start()
        try:
            while not wait([outcome], _SECONDS_A_LOOK).done:
                self._refuse_if_over(too_slow(self._seconds))
        except KeyboardInterrupt:
            abandoned.set()
            wait([outcome], _SECONDS_TO_CANCEL)
            raise
        finally:
            abandoned.set()
        if isinstance(outcome.exception(), OverLimit):  # the engine would name only the seconds left
            self._refuse_if_over(too_slow(self._seconds))
        return outcome.result()

    def _work(self, work: Callable[[float], T], outcome: Future[T], abandoned: threading.Event) -> None:
        try:
            with cancelled_by(abandoned):
                # Never 0, which to a server means no limit.
                outcome.set_result(work(max(self._end - time.monotonic(), 0) + _SECONDS_A_LOOK))
        except BaseException as error:
            outcome.set_exception(error)
        finally:
            self._places.release()

    def _refuse_if_over(self, late: Exception) -> None:
        if self._cancelled.is_set():
            raise Cancelled("The query was cancelled.")
        if time.monotonic() >= self._end:
            raise late
