"""Write the SQL for metrics, by any dimensions and under conditions, with the tables' traps applied."""

import argparse

from reference_agent.cli.common import BUNDLE, JSON, print_result
from reference_agent.pipeline.flags import Flag

FLAGS = (
    Flag("names", "NAME", "of a metric", nargs="+"),
    BUNDLE,
    Flag(
        "--by",
        "DIMENSION",
        "column or table.column, perhaps with :day, :week, :month, :quarter or :year",
        repeats=True,
        setting="refused",
    ),
    Flag("--where", "CONDITION", "SQL on one row, or a segment's name", repeats=True, setting="refused"),
    JSON,
)


def run(args: argparse.Namespace) -> int:
    from reference_agent.okf.markup import printable
    from reference_agent.retrieval.metrics import metric

    result = metric(args.bundle, args.names, by=args.by or (), where=args.where or ())
    print_result(result, args.json, [printable(result.text)])
    return 0
