"""Check SQL against what was measured of the data. Exits with 1 on any finding."""

import argparse
import io
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from reference_agent.cli.common import add_bundle, add_json, print_findings, print_warnings
from reference_agent.errors import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="*",
        metavar="SQL|FILE",
        help="a query, a file, or a folder of .sql files; standard input if there is none, or for -",
    )
    add_bundle(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    from reference_agent.retrieval.cache import open_cache
    from reference_agent.retrieval.checking import findings_in
    from reference_agent.retrieval.table_graph import TableGraph

    if not args.inputs and sys.stdin.isatty():
        raise UsageError("Give a query or a file, or pipe SQL in.")
    with open_cache(args.bundle) as cache:
        print_warnings(cache.skipped().values())
        graph = TableGraph(cache)
        texts = (each for given in args.inputs or ["-"] for each in _texts(given))
        findings = [finding for path, sql in texts for finding in findings_in(graph, sql, path)]
    print_findings(findings, args.json, fixed=[])
    return 1 if findings else 0


def _texts(given: str) -> Iterator[tuple[str, str]]:
    """Each with the path that its findings show."""
    from reference_agent.retrieval.checking import MAX_CHARACTERS, NO_FILE

    if given == "-":
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(encoding="utf-8", errors="replace")
        yield "<stdin>", sys.stdin.read(MAX_CHARACTERS + 1)
    elif _exists(given):
        files = sorted(Path(given).rglob("*.sql")) if Path(given).is_dir() else [Path(given)]
        if not files:
            raise UsageError(f"{given} holds no .sql file.")
        yield from ((str(file), _read(file)) for file in files)
    elif re.fullmatch(r"\S*[/\\]\S*|(?!(select|with)\s).*\.(sql|txt)", given, re.IGNORECASE):
        raise UsageError(f"There is no file {given}.")
    else:
        yield NO_FILE, given


def _read(file: Path) -> str:
    from reference_agent.formats import UnreadableFile
    from reference_agent.formats.text import TextFile
    from reference_agent.retrieval.checking import MAX_CHARACTERS

    if file.stat().st_size > 4 * MAX_CHARACTERS:
        raise UsageError(f"{file} is longer than {MAX_CHARACTERS:,} characters. Check it in parts.")
    try:
        return "".join(TextFile.at(file).lines())
    except UnreadableFile as error:
        raise UsageError(f"{file} cannot be read: {error}") from None


def _exists(given: str) -> bool:
    with suppress(OSError, ValueError):  # a query may be too long for a file's name
        return bool(given) and Path(given).exists()
    return False
