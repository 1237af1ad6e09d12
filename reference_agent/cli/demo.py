"""Document a small, invented shop. Needs no key and no network."""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path

from reference_agent.cli import common
from reference_agent.errors import UsageError
from reference_agent.pipeline.flags import Flag

FLAGS = (
    Flag("--out", "DIR", "the bundle's folder", Path, default=Path("demo-bundle")),
    Flag("--keep", "DIR", "leave the shop's files and questions for `eval` in this new folder", Path),
    *common.optional_model(),
)


def run(args: argparse.Namespace) -> int:
    from reference_agent import visualization
    from reference_agent.cli.progress import showing_progress
    from reference_agent.cli.report import print_report
    from reference_agent.demo import shop, site
    from reference_agent.pipeline.enrich import enrich
    from reference_agent.pipeline.loop import run_to_end

    if args.keep and args.keep.exists() and any(args.keep.iterdir()):
        raise UsageError(f"{args.keep} is not empty. Give --keep a new folder.")
    with ExitStack() as stack:
        folder = args.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        database = shop.build_shop(folder)
        shop.write_questions(folder)
        seeds = () if args.model == "none" else (stack.enter_context(site.serve_handbook()),)
        known = {
            "dbt": shop.write_manifest(folder),
            "query_logs": shop.write_query_log(folder),
            "web_seeds": seeds,
        }
        given = common.arguments_from(args, source="duckdb", dataset=database, schema=shop.SCHEMAS, **known)
        report = run_to_end(enrich(given, stack.enter_context(showing_progress())))
    status = print_report(report, as_json=False)
    viewer = visualization.refresh(args.out) or visualization.visualize(args.out, name="Demo shop")
    print(*viewer.notices, f"Open {viewer.path.resolve().as_uri()}", sep="\n")
    return status
