"""Write or update the bundle of one or more datasets."""

import argparse
import re
import sys
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

from reference_agent.catalog.changes import ChangeKind
from reference_agent.cli import common
from reference_agent.cli.web_options import add_web, policy_from
from reference_agent.defaults import REFRESH_AFTER
from reference_agent.okf.bundle import VERSIONS

_ANY = "any"
_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", "--bundle", required=True, type=Path, metavar="DIR", help="the bundle's folder"
    )
    common.add_source(parser)
    common.add_model(parser)
    add_web(parser)

    known = parser.add_argument_group("what the team already knows")
    known.add_argument("--dbt", type=Path, metavar="MANIFEST", help="a dbt project's target/manifest.json")
    common.add_repeatable(
        known, "--dbt-schema", "FROM=TO", "read the manifest's schema FROM as the schema TO"
    )
    common.add_repeatable(known, "--query-log", "FILE", "past queries, as .sql, .jsonl or .csv")
    known.add_argument(
        "--history", action="store_true", help="read past queries from BigQuery's jobs or pg_stat_statements"
    )
    common.add_repeatable(
        known, "--history-project", "PROJECT", "read this project's jobs, not the billing project's"
    )

    evidence = parser.add_argument_group("privacy and cost")
    samples = evidence.add_mutually_exclusive_group()
    samples.add_argument(
        "--no-samples",
        action="store_true",
        help="keep every value out of bundle and prompts, until --samples",
    )
    samples.add_argument("--samples", action="store_true", help="end an earlier --no-samples")
    common.add_repeatable(
        evidence,
        "--private-column",
        "GLOB",
        "withhold the values of `column` or `table.column`, until --public-column",
    )
    common.add_repeatable(
        evidence, "--public-column", "GLOB", "show these columns' values, unless a policy protects them"
    )
    common.add_byte_budget(evidence, "the whole run")

    work = parser.add_argument_group("what is redone")
    common.add_repeatable(work, "--concept", "ID", "redo only this concept, such as tables/orders")
    work.add_argument("--force", action="store_true", help="redo the tool's own text; people's edits stay")
    work.add_argument(
        "--refresh-after",
        type=duration,
        default=REFRESH_AFTER,
        metavar="AGE",
        help="measure changed data again once the figures are this old, such as 12h (default: 7d)",
    )
    work.add_argument(
        "--okf-version", choices=VERSIONS, help="default: the bundle's own, or 0.3 for a new one"
    )
    work.add_argument(
        "--dry-run", action="store_true", help="show tables, model calls and bytes; spend nothing"
    )

    told = parser.add_argument_group("what the night found")
    told.add_argument(
        "--summary", type=Path, metavar="FILE", help="write the report as markdown, for a pull request"
    )
    told.add_argument(
        "--fail-on",
        action="append",
        default=[],
        choices=[*(kind.value for kind in ChangeKind), _ANY],
        metavar="KIND",
        help=f"exit with 1 on a change of this kind (repeatable): {', '.join(ChangeKind)} or {_ANY}",
    )
    common.add_commit(parser)
    common.add_json(parser)
    common.add_verbose(parser)


def run(args: argparse.Namespace) -> int:
    from reference_agent.catalog.privacy import Privacy
    from reference_agent.cli.progress import showing_progress
    from reference_agent.cli.report import print_report
    from reference_agent.cli.summary import refuse_unwritable, write_summary
    from reference_agent.evidence.origins.protocol import ProviderOptions
    from reference_agent.pipeline.enrich import enrich
    from reference_agent.pipeline.loop import run_to_end
    from reference_agent.pipeline.options import EnrichOptions
    from reference_agent.pipeline.report import Report

    options = EnrichOptions(
        source_kind=args.source,
        source=common.budgeted_source_from(args),
        out=args.out,
        model=common.model_from(args),
        concepts=tuple(name.removesuffix(".md") for name in args.concept),
        tables=common.tables_from(args),
        privacy=Privacy(tuple(args.private_column), args.no_samples, tuple(args.public_column), args.samples),
        web=policy_from(args),
        origins=ProviderOptions(
            args.dbt,
            tuple(args.dbt_schema),
            tuple(map(Path, args.query_log)),
            args.history,
            tuple(args.history_project),
            args.encoding,
        ),
        refresh_after=args.refresh_after,
        okf_version=args.okf_version,
        force=args.force,
        dry_run=args.dry_run,
        commit=args.commit,
    )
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
        report = run_to_end(enrich(options, bars.enter_context(showing_progress(args.verbose)), tell))
    is_failing = any({change.kind, _ANY} & set(args.fail_on) for change in report.changes)
    return int(is_failing or not report.ok)


def duration(text: str) -> timedelta:
    match = re.fullmatch(r"(\d{1,7}(?:\.\d+)?) ?([smhdw])|0", text.strip().lower())
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is no age; write it as 30m, 12h, 7d or 2w")
    return timedelta(seconds=float(match[1]) * _SECONDS[match[2]] if match[1] else 0)
