"""What one request may take, and ending its query in the engine when time is up or the client goes."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from math import inf
from typing import TypeVar

from sqlglot import exp

from reference_agent.engines.protocol import OverLimit
from reference_agent.engines.running import cancelled_by, too_slow
from reference_agent.findings import Finding
from reference_agent.sql.checks.query import Query, found_at

T = TypeVar("T")

LONGEST_MADE = 1_000_000  # characters or elements, of one value
_SECONDS_A_LOOK = 0.05
_SECONDS_TO_CANCEL = 2.0  # that Ctrl-C waits for the engine


def huge_value(query: Query) -> Iterator[Finding]:
    """DuckDB makes such values for 2,048 rows at once, beyond its limit on memory and deaf to interrupts."""
    for node in query.names.tree.find_all(exp.Repeat, exp.Pad, exp.GenerateSeries):
        numbers = [float(each.name) for each in node.find_all(exp.Literal) if each.is_number]
        start = float(first.name) if (first := node.args.get("start")) and first.is_number else 0
        if max(numbers, default=0) - start > LONGEST_MADE and not isinstance(node.parent, exp.Table):
            yield found_at(node, f"{query.sql(node)} makes too large a value.", "Make a smaller one.")
        elif not isinstance(node, exp.GenerateSeries) and _most_made(node) > LONGEST_MADE:
            remedy = "Give its length as a number, or cap it as in LEAST(n, 100)."
            yield found_at(node, f"{query.sql(node)} may make too large a value.", remedy)


def _most_made(node: exp.Expr) -> float:
    """A length, or how many times a text is repeated, also by the calls inside this one."""
    size = (node.args.get("times") or node.expression).unnest()
    bounds = [size.this, *size.expressions] if isinstance(size, exp.Least) else [size]
    most = min(
        (float(each.name) for each in bounds if isinstance(each, exp.Literal) and each.is_number), default=inf
    )
    inner = (_most_made(each) for each in node.this.find_all(exp.Repeat, exp.Pad))
    return most * max(inner, default=1) if isinstance(node, exp.Repeat) else most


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
