"""List all that depends on a table or a column: models, views, definitions, queries and exposures."""

import argparse

from reference_agent.cli.common import BUNDLE, JSON, print_result
from reference_agent.pipeline.flags import Flag

FLAGS = (Flag("name", "TABLE[.COLUMN]", "a table, a dbt model, or a column of one"), BUNDLE, JSON)


def run(args: argparse.Namespace) -> int:
    from reference_agent.retrieval.impact import impact

    result = impact(args.bundle, args.name)
    print_result(result, args.json, [result.text])
    return 0
