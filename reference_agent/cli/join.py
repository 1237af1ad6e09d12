"""Add a join, or reject a wrong one. Your word holds on every later run."""

import argparse

from reference_agent.cli import common
from reference_agent.pipeline.flags import Flag

FLAGS = (
    Flag("action", "", "`add` also restores a rejected join", choices=("add", "reject")),
    Flag("condition", "CONDITION", 'such as "orders.customer_id = customers.id"'),
    common.BUNDLE,
    common.BY,
    common.JSON,
)


def run(args: argparse.Namespace) -> int:
    from reference_agent.pipeline.decisions.joins import choose_join
    from reference_agent.pipeline.decisions.review import deciding_person

    by = deciding_person(args.by, args.bundle)
    choice = choose_join(args.bundle, args.condition, is_right=args.action == "add", by=by)
    if args.json:
        common.print_json(choice)
    elif args.action == "add":
        print(f"Added {choice.condition} to {choice.concept}. `enrich` keeps it measured.")
    elif choice.was_stated:
        print(f"Rejected {choice.condition}. `join add` restores it.")
    else:
        print(f"Rejected {choice.condition}. The bundle did not state it, and now never will.")
    return 0
