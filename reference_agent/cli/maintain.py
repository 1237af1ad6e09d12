"""Tend any bundle: mend links, link orphans, and queue contradictions and duplicates."""

import argparse

from reference_agent.cli import common
from reference_agent.okf.markup import count


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_bundle(parser)
    common.add_model(parser)
    common.add_commit(parser)
    common.add_json(parser)


def run(args: argparse.Namespace) -> int:
    from reference_agent.pipeline.loop import run_to_end
    from reference_agent.pipeline.maintain import maintain

    report = run_to_end(maintain(args.bundle, common.model_from(args), commit=args.commit))
    if args.json:
        common.print_json(report)
    else:
        tokens = f"{report.input_tokens:,} tokens in, {report.output_tokens:,} out"
        print(*report.lines(), f"Cost: {count(report.model_calls, 'model call')} ({tokens}).", sep="\n")
    return 1 if report.failed else 0
