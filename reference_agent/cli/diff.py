"""List the tables and columns that differ between a source and its bundle. Exits with 1 on drift."""

import argparse

from reference_agent.cli import common
from reference_agent.findings import Finding
from reference_agent.okf.markup import one_line

FLAGS = (common.BUNDLE, *common.group("source"), common.JSON)


def run(args: argparse.Namespace) -> int:
    from reference_agent.pipeline.drift import find_drift

    drift = find_drift(common.arguments_from(args))
    if args.json:
        common.print_json(list(map(_as_json, drift)))
    else:
        for item in drift:
            subject = f"column {item.subject}.{item.column}" if item.column else f"table {item.subject}"
            print(one_line(f"{item.rule} {subject}" + (f": {item.message}" if item.message else "")))
        if any(item.rule != "redescribed" for item in drift):
            print("Run `enrich` to bring the bundle up to date.")
        elif not drift:
            print("The bundle matches the source.")
    return 1 if drift else 0


def _as_json(item: Finding) -> dict[str, str | None]:
    return {"change": item.rule, "table": item.subject, "column": item.column or None, "detail": item.message}
