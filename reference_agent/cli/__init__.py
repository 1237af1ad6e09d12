"""The command line. A command is a module with a docstring, `FLAGS` and `run(args)`.

Command modules import their work inside `run`, so that `--help` loads no heavy library.
"""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress

from reference_agent.cli import signals
from reference_agent.cli.parsing import parse
from reference_agent.errors import BundleError, SourceLost, UsageError
from reference_agent.okf import workers
from reference_agent.passwords import refuse_misplaced


def main(argv: Sequence[str] | None = None) -> int:
    # ADK and a large bundle are millions of lasting objects, which the collector would walk again and again.
    # `check` makes about 90,000, and so ends before the first walk.
    gc.set_threshold(150_000, 3)
    atexit.register(gc.freeze)
    if argv is None:  # we are the program, rather than called from another
        signals.interrupt_on_signals()
    workers.may_start_processes = argv is None
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name must not crash a narrow encoding
    try:
        args = parse(sys.argv[1:] if argv is None else argv)
        refuse_misplaced(vars(args))
        return int(args.run(args))
    except (UsageError, BundleError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1 if isinstance(error, SourceLost) else 2
    except (KeyboardInterrupt, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not signals.received:  # DuckDB turns the interrupt into one
            raise
        with suppress(OSError):  # the terminal may be gone
            print("Interrupted. What was finished is saved.", file=sys.stderr, flush=True)
        # A plain exit would wait for the threads that are still in a query.
        os._exit(128 + (signals.received or signal.SIGINT))
    except BrokenPipeError:
        # The reader left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        print(f"error: {error.strerror or error}{place}. Fix that and run again.", file=sys.stderr)
        return 1
