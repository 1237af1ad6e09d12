"""Give what a question needs of a bundle as one compact text: tables, traps, joins and metrics."""

import argparse

from reference_agent.cli.common import add_bundle, add_json, at_least, print_json
from reference_agent.defaults import CONTEXT_TOKENS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("question", nargs="+", metavar="QUESTION", help="in plain words")
    add_bundle(parser)
    parser.add_argument(
        "--tokens",
        type=at_least(1),
        default=CONTEXT_TOKENS,
        metavar="N",
        help="the text's budget (default: %(default)s)",
    )
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    from reference_agent.okf.markup import printable
    from reference_agent.retrieval.contexts import context

    result = context(args.bundle, " ".join(args.question), tokens=args.tokens)
    if args.json:
        print_json(result)
    else:
        print("\n".join(map(printable, result.text.split("\n"))))
    return 0
