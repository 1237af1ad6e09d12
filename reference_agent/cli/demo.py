"""Document a small, invented shop. Needs no key and no network."""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path

from reference_agent.cli import common
from reference_agent.engines import SourceOptions
from reference_agent.errors import UsageError
from reference_agent.web.policy import CrawlPolicy


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        default="demo-bundle",
        metavar="DIR",
        help="the bundle's folder (default: %(default)s)",
    )
    parser.add_argument(
        "--keep",
        type=Path,
        metavar="DIR",
        help="leave the shop's files and questions for `eval` in this new folder",
    )
    common.add_model(parser, default="none")


def run(args: argparse.Namespace) -> int:
    from reference_agent import visualization
    from reference_agent.cli.progress import showing_progress
    from reference_agent.cli.report import print_report
    from reference_agent.demo import (
        SCHEMAS,
        build_shop,
        serve_handbook,
        write_manifest,
        write_query_log,
        write_questions,
    )
    from reference_agent.evidence.origins.protocol import ProviderOptions
    from reference_agent.pipeline.enrich import enrich
    from reference_agent.pipeline.loop import run_to_end
    from reference_agent.pipeline.options import EnrichOptions

    if args.keep and args.keep.exists() and any(args.keep.iterdir()):
        raise UsageError(f"{args.keep} is not empty. Give --keep a new folder.")
    with ExitStack() as stack:
        folder = args.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        database = build_shop(folder)
        write_questions(folder)
        seeds = () if args.model == "none" else (stack.enter_context(serve_handbook()),)
        options = EnrichOptions(
            source_kind="duckdb",
            source=SourceOptions(str(database), SCHEMAS),
            out=args.out,
            model=common.model_from(args),
            web=CrawlPolicy(seeds),
            origins=ProviderOptions(write_manifest(folder), query_logs=(write_query_log(folder),)),
        )
        report = run_to_end(enrich(options, stack.enter_context(showing_progress())))
    status = print_report(report, as_json=False)
    viewer = visualization.refresh(args.out) or visualization.visualize(args.out, name="Demo shop")
    print(*viewer.notices, f"Open {viewer.path.resolve().as_uri()}", sep="\n")
    return status
