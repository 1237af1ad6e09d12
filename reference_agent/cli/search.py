"""Find the concepts that best match some words."""

import argparse

from reference_agent.cli.common import add_bundle, add_json, at_least, print_json, print_warnings
from reference_agent.okf.markup import one_line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", nargs="+", metavar="QUERY", help="words; punctuation is taken as text")
    add_bundle(parser)
    parser.add_argument("--type", help="only concepts of this type, such as 'BigQuery Table'")
    parser.add_argument("--tag", help="only concepts with this tag")
    parser.add_argument(
        "--limit", type=at_least(1), default=10, metavar="N", help="the most results to show (default: 10)"
    )
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    from reference_agent.retrieval.cache import open_cache
    from reference_agent.retrieval.ranking import find

    with open_cache(args.bundle) as cache:
        hits = find(cache, " ".join(args.query), type=args.type, tag=args.tag, limit=args.limit)
        print_warnings(cache.skipped().values())
    if args.json:
        print_json(hits)
        return 0
    for hit in hits:
        print(f"{hit.id}  {one_line(hit.title)} ({hit.kind})\n    {hit.snippet}")
    if not hits:
        print("No concept matches. Try other words" + (", or no filter." if args.type or args.tag else "."))
    return 0
