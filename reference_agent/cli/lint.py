"""Check a bundle's health: links, indexes, reviews, sources and SQL."""

import argparse

from reference_agent.cli.common import BUNDLE, JSON, print_findings
from reference_agent.okf.bundle import Bundle
from reference_agent.pipeline.flags import Flag

FLAGS = (
    BUNDLE,
    Flag("--fix", "", "first fix indexes, and links that have one evident target"),
    Flag("--disable", "RULE", "switch a rule off", default=(), repeats=True),
    JSON,
)


def run(args: argparse.Namespace) -> int:
    from reference_agent.lint.linting import fix, lint
    from reference_agent.pipeline.writing import transaction

    fixed = []
    if args.fix:
        with transaction(Bundle.nonempty(args.bundle).root) as workspace:
            fixed = fix(workspace, args.disable)
    if not args.json:
        for path in fixed:
            print(f"Fixed {path}")
    return print_findings(lint(args.bundle, args.disable), args.json, fixed=fixed)
