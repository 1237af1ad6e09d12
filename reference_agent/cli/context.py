"""Give what a question needs of a bundle as one compact text: tables, traps, joins and metrics."""

import argparse

from reference_agent.cli.common import BUNDLE, JSON, print_result
from reference_agent.defaults import CONTEXT_TOKENS
from reference_agent.pipeline.flags import Flag, at_least

FLAGS = (
    Flag("question", "QUESTION", "in plain words", nargs="+"),
    BUNDLE,
    Flag("--tokens", "N", "the text's budget", at_least(1), default=CONTEXT_TOKENS),
    JSON,
)


def run(args: argparse.Namespace) -> int:
    from reference_agent.okf.markup import printable
    from reference_agent.retrieval.contexts import context

    result = context(args.bundle, " ".join(args.question), tokens=args.tokens)
    print_result(result, args.json, [printable(result.text)])
    return 0
