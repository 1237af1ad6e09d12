"""Time limits on queries. One thread watches them all: starting one costs more than a small query."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from math import inf

from reference_agent.engines.protocol import OverLimit, QueryError


@dataclass(eq=False)
class _Alarm:
    at: float
    interrupt: Callable[[], object]
    has_rung: bool = False


class _Watch:
    def __init__(self) -> None:
        self._alarms: set[_Alarm] = set()
        self._changed = threading.Condition()
        self._wakes_at = inf
        self._thread: threading.Thread | None = None

    def add(self, alarm: _Alarm) -> None:
        with self._changed:
            self._alarms.add(alarm)
            if self._thread is None or not self._thread.is_alive():  # a fork leaves threads behind
                self._thread = threading.Thread(target=self._watch, daemon=True)
                self._thread.start()
            elif alarm.at < self._wakes_at:
                self._changed.notify()

    def remove(self, alarm: _Alarm) -> None:
        with self._changed:
            self._alarms.discard(alarm)

    def _watch(self) -> None:
        with self._changed:
            while True:
                now = time.monotonic()
                for alarm in [alarm for alarm in self._alarms if alarm.at <= now]:
                    self._alarms.remove(alarm)
                    alarm.has_rung = True
                    with suppress(Exception):  # its connection may be closed, and the others still count
                        alarm.interrupt()
                self._wakes_at = min((alarm.at for alarm in self._alarms), default=inf)
                self._changed.wait(self._wakes_at - now if self._alarms else None)


_WATCH = _Watch()


@contextmanager
def time_limit(seconds: float, interrupt: Callable[[], object]) -> Iterator[None]:
    """Interrupt the block's query when the time is up, and report that as a `QueryError`."""
    alarm = _Alarm(time.monotonic() + seconds, interrupt)
    _WATCH.add(alarm)
    try:
        yield
    except Exception as error:
        if alarm.has_rung:
            raise too_slow(seconds) from error
        raise
    finally:
        _WATCH.remove(alarm)


def too_slow(seconds: float) -> QueryError:
    return OverLimit(f"The query did not finish within {seconds:g} seconds.")
