"""Write a bundle's descriptions to BigQuery, PostgreSQL or DuckDB. Shows the plan unless told to --apply."""

import argparse
from itertools import groupby

from reference_agent.cli import common
from reference_agent.okf.markup import count, one_line, shortened

_WIDTH = 80


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_bundle(parser)
    common.add_source(parser)
    parser.add_argument("--apply", action="store_true", help="write, and not only show the plan")
    parser.add_argument("--overwrite", action="store_true", help="also replace text that someone else wrote")
    parser.add_argument(
        "--reviewed-only", action="store_true", help="only the tables that a person has reviewed"
    )
    common.add_json(parser)


def run(args: argparse.Namespace) -> int:
    from reference_agent.pipeline.push import PushOptions, push

    source, tables = common.source_from(args), common.tables_from(args)
    report = push(
        PushOptions(args.bundle, args.source, source, tables, args.apply, args.overwrite, args.reviewed_only)
    )
    if args.json:
        common.print_json(report)
        return 1 if report.failed else 0
    for concept, changes in groupby(report.changes, key=lambda change: change.concept):
        print(one_line(concept))
        for change in changes:
            text = shortened(change.new, _WIDTH) or "(emptied)"
            print(f"  {change.action} {one_line(change.column or '(table)')}: {text}")
            if change.action == "replace":
                print(f"    was: {one_line(change.old)}")
    for line in common.remark_lines(Notices=report.notices, Failed=report.failed):
        print(line)
    amount = count(len(report.changes), "description")
    if not report.changes:
        print("Nothing was written." if report.failed else "Nothing to write.")
    else:
        print(f"Wrote {amount}." if report.applied else f"Nothing was written. --apply writes {amount}.")
    return 1 if report.failed else 0
