"""Bring documents, data dictionaries or web pages into a bundle, or start a wiki from them."""

import argparse
import re
from pathlib import Path

from reference_agent.cli import common
from reference_agent.cli.web_options import add_limits, policy_for


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="+",
        metavar="PATH",
        help="a folder, a URL, an HTML, Markdown, text, PDF or .docx file, or a .csv or .xlsx dictionary",
    )
    common.add_bundle(parser)
    parser.add_argument("--force", action="store_true", help="read unchanged documents again")
    common.add_encoding(parser)
    common.add_model(parser)
    add_limits(parser.add_argument_group("limits for URLs"))
    common.add_commit(parser)
    common.add_json(parser)
    common.add_verbose(parser)


def run(args: argparse.Namespace) -> int:
    from reference_agent.cli.progress import showing_progress
    from reference_agent.cli.report import print_report
    from reference_agent.pipeline.ingest import ingest
    from reference_agent.pipeline.loop import run_to_end

    urls = [path for path in args.paths if re.match(r"\w{2,}://", path)]
    paths = [Path(path) for path in args.paths if path not in urls]
    web = policy_for(urls, args)
    with showing_progress(args.verbose) as progress:
        report = run_to_end(
            ingest(
                paths,
                web,
                args.bundle,
                common.model_from(args),
                encoding=args.encoding,
                force=args.force,
                commit=args.commit,
                progress=progress,
            )
        )
    return print_report(report, args.json)
