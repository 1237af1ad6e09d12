"""Flags and output that several commands share."""

import argparse
import dataclasses
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from reference_agent.agents.settings import ModelOptions
from reference_agent.defaults import DEFAULT_MODEL
from reference_agent.engines import KINDS, SourceOptions, dialect_of


def add_bundle(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--bundle", required=True, type=Path, metavar="DIR", help="the bundle's folder")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def add_commit(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--commit", action="store_true", help="commit the changed files to git; never pushes")


def add_verbose(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-v", "--verbose", action="store_true", help="print a line for each item done")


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


def source_from(args: argparse.Namespace) -> SourceOptions:
    first, *more = args.dataset
    if more and not dialect_of(args.source).has_global_names:
        # As with any plain flag, a later one overrides. Scripts rely on that.
        print("warning: A bundle holds one database, so only the last --dataset is read.", file=sys.stderr)
        first, more = more[-1], []
    return SourceOptions(first, tuple(args.schema), args.billing_project, more_datasets=tuple(more))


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
        "--guidance",
        type=lambda path: path and text_file(path),  # argparse also converts the default
        default="",
        metavar="FILE",
        help="your team's rules, added to every prompt",
    )


def model_from(args: argparse.Namespace) -> ModelOptions:
    return ModelOptions(args.model, args.model_url, args.concurrency, args.max_model_calls, args.guidance)


def at_least(minimum: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < minimum:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of {minimum} or more")
        return int(text)

    return whole_number


def text_file(path: str) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise argparse.ArgumentTypeError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise argparse.ArgumentTypeError(f"{path} is not UTF-8; save it as UTF-8") from None


def print_json(result: Any) -> None:
    """Print dataclasses, lists and dicts as JSON."""

    def plain(value: Any) -> Any:
        is_record = dataclasses.is_dataclass(value) and not isinstance(value, type)
        return dataclasses.asdict(value) if is_record else str(value)

    print(json.dumps(result, default=plain, ensure_ascii=sys.stdout.encoding != "utf-8", indent=2))
