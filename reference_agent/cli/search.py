"""Find the concepts that best match some words."""

import argparse

from reference_agent.cli.common import (
    BUNDLE,
    JSON,
    print_json,
    print_warnings,
)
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
    if args.json:
        print_json(hits)
        return 0
    for hit in hits:
        print(f"{hit.id}  {one_line(hit.title)} ({hit.kind})\n    {hit.snippet}")
    if not hits:
        print("No concept matches. Try other words" + (", or no filter." if args.type or args.tag else "."))
    return 0
