"""Check that a bundle conforms to the Open Knowledge Format."""

import argparse

from reference_agent.cli.common import BUNDLE, JSON, print_findings

FLAGS = (BUNDLE, JSON)


def run(args: argparse.Namespace) -> int:
    from reference_agent.lint.validation import validate

    return print_findings(validate(args.bundle), args.json)
