"""Check SQL, or a change to a dbt project, against the bundle. Exits with 1 on any finding."""

import argparse
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches
from itertools import groupby
from pathlib import Path
from typing import BinaryIO, TextIO

from reference_agent.cli.common import BUNDLE, ENCODING, JSON, print_findings, print_warnings
from reference_agent.errors import UsageError
from reference_agent.findings import Finding
from reference_agent.formats.text import decode, refusing_unreadable
from reference_agent.pipeline.flags import Flag

FLAGS = (
    Flag(
        "inputs",
        "SQL|FILE",
        "a query, a file, or a folder of .sql files; standard input if there is none, or for -",
        nargs="*",
    ),
    BUNDLE,
    Flag("--dbt", "MANIFEST", "judge what has changed in this dbt project", Path, setting="ignored"),
    Flag("--summary", "FILE", "write the findings as a comment for a pull request", Path, setting="ignored"),
    Flag("--ignore", "RULE", "report nothing of this rule", repeats=True, setting="adds"),
    Flag("--allow-warnings", "", "exit with 1 only on an error", setting="allowed"),
    ENCODING,
    JSON,
)


def run(args: argparse.Namespace) -> int:
    from reference_agent.retrieval.cache import open_cache
    from reference_agent.retrieval.checking import findings_in
    from reference_agent.retrieval.table_graph import TableGraph

    _refuse_bad_flags(args)
    changed: list[str] = []
    removed: list[str] = []
    with open_cache(args.bundle) as cache:
        print_warnings(cache.skipped().values())
        graph = TableGraph(cache)
        if args.dbt:
            from reference_agent.gate import check_project

            findings, changed, removed = check_project(graph, args.dbt)
        else:
            texts = (each for given in args.inputs or ["-"] for each in _texts(given, args.encoding))
            findings = [finding for path, sql in texts for finding in findings_in(graph, sql, path)]
    findings = [finding for finding in findings if finding.rule not in (args.ignore or ())]
    more = {"changed": changed, "removed": removed} if args.dbt else {}
    has_errors = print_findings(findings, args.json, _lines(findings), fixed=[], **more)
    if args.summary:
        from reference_agent.cli.pull_request import comment

        args.summary.write_text(comment(findings, changed, removed), encoding="utf-8", errors="replace")
    if os.environ.get("GITHUB_ACTIONS") == "true":
        _annotate(findings, sys.stderr if args.json else sys.stdout)
    return has_errors if args.allow_warnings else int(bool(findings))


def _refuse_bad_flags(args: argparse.Namespace) -> None:
    if args.dbt and args.inputs:
        raise UsageError("Give SQL or --dbt, not both.")
    if not (args.dbt or args.inputs) and sys.stdin.isatty():
        raise UsageError("Give a query or a file, or pipe SQL in.")
    if args.ignore:
        from reference_agent.gate import RULE_NAMES

        for name in (name for name in args.ignore if name not in RULE_NAMES):
            [near] = get_close_matches(name, RULE_NAMES, 1, cutoff=0)
            raise UsageError(f"--ignore: there is no rule {name!r}. Did you mean {near!r}?")
    if args.summary:
        from reference_agent.cli.summary import refuse_unwritable

        refuse_unwritable(args.summary, args.bundle)


def _annotate(findings: list[Finding], stream: TextIO) -> None:
    from reference_agent.cli.pull_request import annotation

    for finding in findings:
        if not finding.path.startswith("<"):  # it is in no file
            print(annotation(finding), file=stream)


def _texts(given: str, encoding: str | None) -> Iterator[tuple[str, str]]:
    """Each with the path that its findings show."""
    from reference_agent.retrieval.checking import NO_FILE

    if given == "-":
        yield "<stdin>", _read("<stdin>", sys.stdin.buffer, encoding)
    elif _exists(given):
        files = _files_in(Path(given)) if Path(given).is_dir() else [Path(given)]
        if not files:
            raise UsageError(f"{given} holds no .sql file.")
        for file in files:
            with file.open("rb") as stream:
                yield str(file), _read(str(file), stream, encoding)
    elif re.fullmatch(r"\S*[/\\]\S*|(?!(select|with)\s).*\.(sql|txt)", given, re.IGNORECASE):
        raise UsageError(f"There is no file {given}.")
    else:
        yield NO_FILE, given


def _files_in(folder: Path) -> list[Path]:
    """dbt's `target` has folders that are named like files."""
    return sorted(path for path in folder.rglob("*.[sS][qQ][lL]") if path.is_file())


def _lines(findings: list[Finding]) -> Iterator[str]:
    """A repaired statement follows the last finding that it fixes."""
    from reference_agent.retrieval.repairs import shown_repairs

    for _, group in groupby(findings, lambda finding: finding.path):
        own = list(group)
        repairs = {id(each.fixed[-1]): each for each in shown_repairs(own, _fits_a_screen)}
        for finding in own:
            yield str(finding)
            if repair := repairs.get(id(finding)):
                yield f"  {repair.heading}"
                yield from (f"    {line}" for line in repair.text.split("\n"))


def _fits_a_screen(sql: str) -> bool:
    return sql.count("\n") < 30


def _read(name: str, stream: BinaryIO, encoding: str | None) -> str:
    from reference_agent.retrieval.checking import MAX_CHARACTERS

    if len(data := stream.read(4 * MAX_CHARACTERS + 1)) > 4 * MAX_CHARACTERS:
        raise UsageError(f"{name} is longer than {MAX_CHARACTERS:,} characters. Check it in parts.")
    with refusing_unreadable(f"{name} cannot be read"):
        return decode(data, encoding)


def _exists(given: str) -> bool:
    with suppress(OSError, ValueError):  # a query may be too long for a file's name
        return bool(given) and Path(given).exists()
    return False
