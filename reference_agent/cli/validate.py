"""Check that a bundle conforms to the Open Knowledge Format."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from reference_agent.cli.common import add_bundle, add_json, print_json
from reference_agent.okf.markup import count, printable

if TYPE_CHECKING:
    from reference_agent.lint.diagnostics import Finding


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_bundle(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    from reference_agent.lint.validation import validate

    return report(validate(args.bundle), args.json)


def report(findings: Sequence["Finding"], as_json: bool, **more: object) -> int:
    """Print the findings, and return the exit status."""
    errors = sum(finding.severity == "error" for finding in findings)
    warnings = len(findings) - errors
    if as_json:
        print_json({"errors": errors, "warnings": warnings, "findings": findings, **more})
    else:
        for finding in findings:
            print(printable(str(finding)))
        print(f"{count(errors, 'error')}, {count(warnings, 'warning')}.")
    return 1 if errors else 0
