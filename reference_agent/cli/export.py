"""Write a bundle to a dbt project, a Knowledge Catalog context set, a CSV dictionary or an Ossie model."""

import argparse
from pathlib import Path

from reference_agent.cli import common
from reference_agent.pipeline.flags import Flag
from reference_agent.pipeline.report import remark_lines

FLAGS = (
    common.BUNDLE,
    Flag("--format", "", "what to write", choices=("dbt", "catalog", "csv", "ossie"), required=True),
    Flag(
        "--out",
        "PATH",
        "the dbt project's folder, a folder for the context set, or the CSV or Ossie file",
        Path,
        required=True,
    ),
    Flag("--apply", "", "for dbt: change the files, and not only show the diff"),
    common.JSON,
)


def run(args: argparse.Namespace) -> int:
    from reference_agent.okf.markup import count
    from reference_agent.pipeline.export import export

    report = export(args.bundle, args.format, args.out, args.apply)
    if args.json:
        common.print_json(report)
        return 0
    amount = count(report.descriptions, "concept" if args.format == "catalog" else "description")
    files = (
        report.out
        if args.format in ("csv", "ossie")
        else f"{count(len(report.files), 'file')} in {report.out}"
    )
    if not report.files:
        print(f"Nothing to write to {report.out}.")
    elif report.applied:
        print(f"Wrote {amount} to {files}.")
    else:
        print(f"{report.diff}\nNothing was written. --apply adds {amount} to {files}.")
    for line in remark_lines(Notices=report.notices):
        print(line)
    return 0
