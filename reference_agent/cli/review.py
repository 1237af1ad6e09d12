"""Record that you have checked concepts. A review counts until the meaning changes."""

import argparse

from reference_agent.cli import common


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", nargs="+", metavar="ID", help="a concept id, such as tables/orders")
    parser.add_argument("--by", required=True, metavar="NAME", help="the reviewer, recorded as human:NAME")
    common.add_bundle(parser)


def run(args: argparse.Namespace) -> int:
    from reference_agent.pipeline.decisions.review import review

    ids = list(dict.fromkeys(name.removesuffix(".md") for name in args.ids))
    actor = review(args.bundle, ids, args.by)
    print(f"Reviewed by {actor}: {', '.join(ids)}")
    return 0
