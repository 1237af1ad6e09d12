"""Write a bundle's descriptions to a dbt project, a Knowledge Catalog context set or a CSV dictionary."""

import argparse
from pathlib import Path

from reference_agent.cli import common


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_bundle(parser)
    parser.add_argument("--format", required=True, choices=("dbt", "catalog", "csv"), help="what to write")
    parser.add_argument(
        "--out",
        required=True,
        type=Path,
        metavar="PATH",
        help="the dbt project's folder, a folder for the context set, or the CSV file",
    )
    parser.add_argument(
        "--apply", action="store_true", help="for dbt: change the files, and not only show the diff"
    )
    common.add_json(parser)


def run(args: argparse.Namespace) -> int:
    from reference_agent.okf.markup import count
    from reference_agent.pipeline.export import export

    report = export(args.bundle, args.format, args.out, args.apply)
    if args.json:
        common.print_json(report)
        return 0
    amount = count(report.descriptions, "concept" if args.format == "catalog" else "description")
    files = report.out if args.format == "csv" else f"{count(len(report.files), 'file')} in {report.out}"
    if not report.files:
        print(f"Nothing to write to {report.out}.")
    elif report.applied:
        print(f"Wrote {amount} to {files}.")
    else:
        print(f"{report.diff}\nNothing was written. --apply adds {amount} to {files}.")
    for line in common.remark_lines(Notices=report.notices):
        print(line)
    return 0
