"""Flags and output that several commands share."""

import argparse
import dataclasses
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reference_agent.agents.settings import ModelOptions
from reference_agent.defaults import DEFAULT_MODEL
from reference_agent.engines import KINDS, SourceOptions, dialect_of
from reference_agent.errors import UsageError
from reference_agent.findings import Finding
from reference_agent.formats import UnreadableFile
from reference_agent.formats.text import decode, known_encoding
from reference_agent.okf.markup import count, one_line, printable, size

if TYPE_CHECKING:
    from reference_agent.pipeline.options import TableFilter


def add_bundle(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--bundle", required=True, type=Path, metavar="DIR", help="the bundle's folder")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def add_commit(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--commit", action="store_true", help="commit the changed files to git; never pushes")


def add_verbose(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-v", "--verbose", action="store_true", help="print a line for each item done")


def add_encoding(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--encoding",
        type=known_encoding,
        metavar="NAME",
        help="the encoding of every text file given, such as windows-1251 (default: detected for each)",
    )


def add_source(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("source")
    group.add_argument("--source", required=True, choices=KINDS, help="the kind of source")
    group.add_argument(
        "--dataset",
        required=True,
        action="append",
        metavar="X",
        help="a database's file or URL, or a folder of files; for bq, project.dataset or a glob (repeatable)",
    )
    group.add_argument("--billing-project", metavar="P", help="the project that pays for BigQuery queries")
    add_repeatable(group, "--schema", "NAME", "a schema, or a glob; by default the database's usual one")
    add_repeatable(group, "--include", "GLOB", "only the tables whose name matches")
    add_repeatable(group, "--exclude", "GLOB", "leave out the tables whose name matches")
    add_encoding(group)


def source_from(args: argparse.Namespace) -> SourceOptions:
    first, *more = args.dataset
    if more and not dialect_of(args.source).has_global_names:
        # As with any plain flag, a later one overrides. Scripts rely on that.
        print("warning: A bundle holds one database, so only the last --dataset is read.", file=sys.stderr)
        first, more = more[-1], []
    return SourceOptions(
        first, tuple(args.schema), args.billing_project, more_datasets=tuple(more), encoding=args.encoding
    )


def budgeted_source_from(args: argparse.Namespace) -> SourceOptions:
    """For a command that also has the flags of `add_byte_budget`."""
    budget = {"max_bytes": args.max_bytes, "max_slot_hours": args.max_slot_hours, "scan": tuple(args.scan)}
    return dataclasses.replace(source_from(args), **budget)


def tables_from(args: argparse.Namespace) -> "TableFilter":
    from reference_agent.pipeline.options import TableFilter

    return TableFilter(tuple(args.include), tuple(args.exclude))


def add_byte_budget(group: argparse._ArgumentGroup, spent_on: str) -> None:
    group.add_argument(
        "--max-bytes",
        type=byte_size,
        default=SourceOptions.max_bytes,
        metavar="SIZE",
        help=f"the most that BigQuery may bill for {spent_on} (default: 10GiB)",
    )
    group.add_argument(
        "--max-slot-hours",
        type=hours,
        default=SourceOptions.max_slot_hours,
        metavar="N",
        help=f"in a BigQuery reservation, the most slot time for {spent_on} (default: %(default)s)",
    )
    add_repeatable(group, "--scan", "GLOB", "query these tables although their cost is unknown")


def byte_size(text: str) -> int:
    """`GB` is decimal; `GiB` and a bare `G` are binary."""
    match = re.fullmatch(
        r"(\d{1,20}(?:\.\d+)?) ?(?:([kmgtp])(ib?|b)?|b)?", text.strip().lower().replace("_", "")
    )
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is no size; write it as 500MB, 10GiB or 1TB")
    power = "kmgtp".index(match[2]) + 1 if match[2] else 0
    return int(float(match[1]) * (1000 if match[3] == "b" else 1024) ** power)


def hours(text: str) -> float:
    if not re.fullmatch(r"\d{0,9}\.?\d{1,9}", text) or not float(text):
        raise argparse.ArgumentTypeError(f"{text!r} is no number of hours above 0; write it as 10 or 0.5")
    return float(text)


def spent(bytes_billed: int, slot_seconds: int) -> str:
    """What follows the model's cost in a report."""
    billed = f"; {size(bytes_billed)} billed" if bytes_billed else ""
    return billed + (f"; {slot_time(slot_seconds)} of the reservation" if slot_seconds else "")


def slot_time(seconds: int) -> str:
    return f"{seconds / 3600:,.1f} slot-hours" if seconds >= 3600 else count(seconds, "slot-second")


def add_repeatable(group: argparse._ArgumentGroup, flag: str, metavar: str, meaning: str) -> None:
    group.add_argument(flag, action="append", default=[], metavar=metavar, help=f"{meaning} (repeatable)")


def add_model(parser: argparse.ArgumentParser, default: str = DEFAULT_MODEL) -> None:
    group = parser.add_argument_group("model")
    group.add_argument(
        "--model",
        default=default,
        metavar="M",
        help="a Gemini id, openai/NAME, anthropic/NAME, or none for facts alone (default: %(default)s)",
    )
    group.add_argument("--model-url", metavar="URL", help="the model's server, such as one for openai/NAME")
    group.add_argument(
        "--concurrency", type=at_least(1), default=8, metavar="N", help="model calls at once (default: 8)"
    )
    group.add_argument(
        "--max-model-calls", type=at_least(0), metavar="N", help="make at most this many calls"
    )
    group.add_argument(
        "--guidance", default="", metavar="FILE", help="your team's rules, added to every prompt"
    )
    parser.set_defaults(encoding=None)  # for the commands that have no --encoding


def model_from(args: argparse.Namespace) -> ModelOptions:
    guidance = args.guidance and text_file("--guidance", args.guidance, args.encoding)
    return ModelOptions(args.model, args.model_url, args.concurrency, args.max_model_calls, guidance)


def at_least(minimum: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < minimum:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of {minimum} or more")
        return int(text)

    return whole_number


def text_file(flag: str, path: str, encoding: str | None) -> str:
    try:
        return decode(Path(path).read_bytes(), encoding)
    except OSError as error:
        raise UsageError(f"{flag}: cannot read {path}: {error.strerror}.") from None
    except UnreadableFile as error:
        raise UsageError(f"{flag}: cannot read {path}: {error}") from None


def print_json(result: Any) -> None:
    """Print dataclasses, lists and dicts as JSON. A finding among them is its subject and message."""

    def plain(value: Any) -> Any:
        if isinstance(value, Finding):
            return value.as_json(("subject", "message"))
        is_record = dataclasses.is_dataclass(value) and not isinstance(value, type)
        return (
            {f.name: getattr(value, f.name) for f in dataclasses.fields(value)} if is_record else str(value)
        )

    print(json.dumps(result, default=plain, ensure_ascii=sys.stdout.encoding != "utf-8", indent=2))


def print_findings(findings: Sequence[Finding], as_json: bool, **more: object) -> int:
    """Print the findings, and return the exit status."""
    errors = sum(finding.severity == "error" for finding in findings)
    warnings = len(findings) - errors
    if as_json:
        print_json(
            {
                "errors": errors,
                "warnings": warnings,
                "findings": [each.as_json() for each in findings],
                **more,
            }
        )
    else:
        for finding in findings:
            print(printable(str(finding)))
        print(f"{count(errors, 'error')}, {count(warnings, 'warning')}.")
    return 1 if errors else 0


def print_warnings(messages: Iterable[str]) -> None:
    for message in messages:
        print(f"warning: {message}", file=sys.stderr)


def remark_lines(**by_heading: Sequence[Finding]) -> Iterator[str]:
    for heading, remarks in by_heading.items():
        if remarks:
            yield f"{heading}:"
            yield from (f"  {one_line(remark.subject)}: {one_line(remark.message)}" for remark in remarks)
