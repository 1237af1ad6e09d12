"""The command line. A command is a module with a docstring, `add_arguments(parser)` and `run(args)`.

Command modules import their work inside `run`, so that `--help` loads no heavy library.
"""

import argparse
import atexit
import gc
import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from reference_agent import __version__
from reference_agent.cli import settings, signals
from reference_agent.errors import SourceLost, UsageError
from reference_agent.okf import workers
from reference_agent.okf.errors import BundleError
from reference_agent.passwords import refuse_misplaced, without_password

COMMANDS = (
    "demo",
    "enrich",
    "ingest",
    "diff",
    "join",
    "review",
    "queue",
    "maintain",
    "export",
    "push",
    "visualize",
    "validate",
    "lint",
    "status",
    "search",
    "context",
    "check",
    "ask",
    "eval",
    "serve",
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(without_password(message))  # it quotes the words that were not understood


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="reference-agent",
        description="Turn a dataset and its documentation into an Open Knowledge Format bundle.",
        epilog="Start with `reference-agent demo`. Exit status: 0, all done; "
        "1, something failed or was found, and is listed; 2, nothing could start.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = importlib.import_module(f"{__name__}.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        if name != "demo":
            settings.add_flag(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    # ADK and a large bundle are millions of lasting objects, which the collector would walk again and again.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if argv is None:  # we are the program, rather than called from another
        signals.interrupt_on_signals()
    workers.may_start_processes = argv is None
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name must not crash a narrow encoding
    try:
        args = settings.parse(build_parser(), sys.argv[1:] if argv is None else argv)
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
        print(f"error: {error.strerror or error}{place}. Mend that and run again.", file=sys.stderr)
        return 1
