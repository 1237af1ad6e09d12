"""Bring documents, data dictionaries or web pages into a bundle, or start a wiki from them."""

import argparse
import re
from pathlib import Path

from reference_agent.cli import common
from reference_agent.pipeline.flags import Flag

FLAGS = (
    Flag(
        "paths",
        "PATH",
        "a folder, a URL, an HTML, Markdown, text, PDF or .docx file, or a .csv or .xlsx dictionary",
        nargs="+",
    ),
    common.BUNDLE,
    Flag("--force", "", "read unchanged documents again"),
    common.ENCODING,
    *common.group("model"),
    *common.group("limits for URLs"),
    common.COMMIT,
    common.JSON,
    common.VERBOSE,
)


def run(args: argparse.Namespace) -> int:
    from reference_agent.cli.progress import showing_progress
    from reference_agent.cli.report import print_report
    from reference_agent.pipeline.ingest import ingest
    from reference_agent.pipeline.loop import run_to_end

    urls = [path for path in args.paths if re.match(r"\w{2,}://", path)]
    paths = [Path(path) for path in args.paths if path not in urls]
    given = common.arguments_from(args, web_seeds=urls)
    with showing_progress(args.verbose) as progress:
        report = run_to_end(ingest(paths, given, args.commit, progress))
    return print_report(report, args.json)
