"""Check that a bundle conforms to the Open Knowledge Format."""

import argparse

from reference_agent.cli.common import add_bundle, add_json, print_findings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_bundle(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    from reference_agent.lint.validation import validate

    return print_findings(validate(args.bundle), args.json)
