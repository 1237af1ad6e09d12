"""Find the concepts that best match some words."""

import argparse

from reference_agent.cli.common import BUNDLE, JSON, print_result, print_warnings
from reference_agent.okf.markup import one_line
from reference_agent.pipeline.flags import Flag, at_least

FLAGS = (
    Flag("query", "QUERY", "words; punctuation is taken as text", nargs="+"),
    BUNDLE,
    Flag("--type", "TYPE", "only concepts of this type, such as 'BigQuery Table'"),
    Flag("--tag", "TAG", "only concepts with this tag"),
    Flag("--limit", "N", "the most results to show", at_least(1), default=10),
    JSON,
)


def run(args: argparse.Namespace) -> int:
    from reference_agent.retrieval.cache import open_cache
    from reference_agent.retrieval.ranking import find

    with open_cache(args.bundle) as cache:
        hits = find(cache, " ".join(args.query), type=args.type, tag=args.tag, limit=args.limit)
        print_warnings(cache.skipped().values())
    lines = [f"{hit.id}  {one_line(hit.title)} ({hit.kind})\n    {hit.snippet}" for hit in hits]
    advice = "No concept matches. Try other words" + (", or no filter." if args.type or args.tag else ".")
    print_result(hits, args.json, lines or [advice])
    return 0
