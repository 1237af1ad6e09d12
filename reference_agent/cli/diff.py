"""List the tables and columns that differ between a source and its bundle. Exits with 1 on drift."""

import argparse

from reference_agent.cli import common
from reference_agent.okf.markup import one_line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_bundle(parser)
    common.add_source(parser)
    common.add_json(parser)


def run(args: argparse.Namespace) -> int:
    from reference_agent.pipeline.drift import find_drift

    drift = find_drift(args.source, common.source_from(args), args.bundle, common.tables_from(args))
    if args.json:
        common.print_json(drift)
    else:
        for item in drift:
            subject = f"table {item.table}" if item.column is None else f"column {item.table}.{item.column}"
            print(one_line(f"{item.change} {subject}" + (f": {item.detail}" if item.detail else "")))
        if any(item.change != "redescribed" for item in drift):
            print("Run `enrich` to bring the bundle up to date.")
        elif not drift:
            print("The bundle matches the source.")
    return 1 if drift else 0
