"""Show a bundle at a glance: counts, trust, hubs, gaps and recent changes."""

import argparse

from reference_agent.cli.common import BUNDLE, JSON, print_result
from reference_agent.okf.bundle import Bundle

FLAGS = (BUNDLE, JSON)


def run(args: argparse.Namespace) -> int:
    from reference_agent.lint.inventory import Inventory
    from reference_agent.lint.status import status

    result = status(Inventory(Bundle.nonempty(args.bundle)))
    print_result(result, args.json, [str(result)])
    return 0
