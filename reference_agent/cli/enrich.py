"""Write or update the bundle of one or more datasets."""

import argparse
import sys
from contextlib import ExitStack
from pathlib import Path

from reference_agent.catalog.changes import ChangeKind
from reference_agent.cli import common
from reference_agent.errors import UsageError
from reference_agent.pipeline import arguments
from reference_agent.pipeline.flags import Flag
from reference_agent.web.policy import read_seeds

_ANY = "any"
_FOUND = "what the run found"

FLAGS = (
    *arguments.FLAGS.values(),
    Flag(
        "--web-seed-file",
        "FILE",
        "a file of seeds, one a line, with # comments",
        default=(),
        repeats=True,
        group="documentation",
    ),
    Flag("--no-web", "", "skip the crawl, even with seeds", group="documentation", setting="allowed"),
    Flag("--summary", "FILE", "write the report as markdown, for a pull request", Path, group=_FOUND),
    Flag(
        "--fail-on",
        "KIND",
        f"exit with 1 on a change of this kind: {', '.join(ChangeKind)} or {_ANY}",
        choices=(*map(str, ChangeKind), _ANY),
        default=(),
        repeats=True,
        group=_FOUND,
    ),
    common.COMMIT,
    common.JSON,
    common.VERBOSE,
)


def run(args: argparse.Namespace) -> int:
    from reference_agent.cli.progress import showing_progress
    from reference_agent.cli.report import print_report
    from reference_agent.cli.summary import refuse_unwritable, write_summary
    from reference_agent.pipeline.enrich import enrich
    from reference_agent.pipeline.loop import run_to_end
    from reference_agent.pipeline.report import Report

    options = common.arguments_from(args, web_seeds=seeds_from(args))
    options.refuse_bad_values()
    summary = None if args.dry_run else args.summary
    if summary:
        refuse_unwritable(summary, args.out)

    def tell(report: Report) -> None:
        bars.close()
        if summary:
            write_summary(report, summary)
        print_report(report, args.json)
        sys.stdout.flush()

    with ExitStack() as bars:
        report = run_to_end(
            enrich(options, bars.enter_context(showing_progress(args.verbose)), tell, args.commit)
        )
    is_failing = any({change.kind, _ANY} & set(args.fail_on) for change in report.changes)
    return int(is_failing or not report.ok)


def seeds_from(args: argparse.Namespace) -> list[str]:
    if args.no_web:
        return []
    seeds = list(args.web_seeds)
    for path in args.web_seed_file:
        text = common.text_file("--web-seed-file", path, args.encoding)
        try:
            seeds += read_seeds(text)
        except UsageError as error:
            raise UsageError(f"{path}, {error}") from None
    return seeds
