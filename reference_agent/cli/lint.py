"""Check a bundle's health: links, indexes, reviews, sources and SQL."""

import argparse

from reference_agent.cli.common import add_bundle, add_json, print_findings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_bundle(parser)
    parser.add_argument(
        "--fix", action="store_true", help="first mend indexes, and links that have one evident target"
    )
    parser.add_argument(
        "--disable", action="append", default=[], metavar="RULE", help="switch a rule off (repeatable)"
    )
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    from reference_agent.lint.diagnostics import open_bundle
    from reference_agent.lint.linting import fix, lint
    from reference_agent.pipeline.writing import transaction

    fixed = []
    if args.fix:
        with transaction(open_bundle(args.bundle).root) as workspace:
            fixed = fix(workspace, args.disable)
    if not args.json:
        for path in fixed:
            print(f"Fixed {path}")
    return print_findings(lint(args.bundle, args.disable), args.json, fixed=fixed)
