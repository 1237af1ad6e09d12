"""Tend any bundle: fix links, link orphans, and queue contradictions and duplicates."""

import argparse

from reference_agent.cli import common
from reference_agent.okf.markup import count

FLAGS = (common.BUNDLE, *common.group("model"), common.COMMIT, common.JSON)


def run(args: argparse.Namespace) -> int:
    from reference_agent.pipeline.loop import run_to_end
    from reference_agent.pipeline.maintain import maintain

    model = common.arguments_from(args).model_options()
    report = run_to_end(maintain(args.bundle, model, commit=args.commit))
    tokens = f"{report.input_tokens:,} tokens in, {report.output_tokens:,} out"
    cost = f"Cost: {count(report.model_calls, 'model call')} ({tokens})."
    common.print_result(report, args.json, [*report.lines(), cost])
    return 1 if report.failed else 0
