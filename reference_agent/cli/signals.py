"""SIGTERM and SIGHUP end a command as Ctrl-C does, so that its queries are cancelled on the way out."""

import signal
import time
from collections.abc import Callable
from math import inf
from types import FrameType

# `timeout`, and a shell whose terminal has closed, send their signal twice. The second must not cut
# the cancelling short.
_REPEAT_SECONDS = 5

received: int | None = None
_received_at = -inf


def interrupt_on_signals() -> None:
    """A signal that is ignored, as SIGHUP is under `nohup`, stays so."""
    for number in (getattr(signal, name, None) for name in ("SIGTERM", "SIGHUP")):
        if number and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _interrupt)


def die_on_signals(first: Callable[[], object] | None = None) -> None:
    """For a command whose threads would hold up a clean exit, and that has at most one thing to end."""

    def die(number: int, frame: FrameType | None) -> None:
        signal.signal(number, signal.SIG_IGN)  # it may come twice
        try:
            if first:
                first()
        finally:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

    for number in signal.valid_signals():
        if signal.getsignal(number) is _interrupt:
            signal.signal(number, die if first else signal.SIG_DFL)


def _interrupt(number: int, frame: FrameType | None) -> None:
    global received, _received_at
    if callable(handler := signal.getsignal(signal.SIGTERM)) and handler is not _interrupt:
        handler(signal.SIGTERM, frame)  # the web server's, which first finishes its requests
    elif time.monotonic() - _received_at > _REPEAT_SECONDS:
        received, _received_at = number, time.monotonic()
        raise KeyboardInterrupt
