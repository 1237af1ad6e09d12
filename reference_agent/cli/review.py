"""Record that you have checked concepts. A review counts until the meaning changes."""

import argparse

from reference_agent.cli import common
from reference_agent.pipeline.flags import Flag

FLAGS = (
    Flag("ids", "ID", "a concept id, such as tables/orders", nargs="+"),
    Flag("--by", "NAME", "the reviewer, recorded as human:NAME", required=True),
    common.BUNDLE,
)


def run(args: argparse.Namespace) -> int:
    from reference_agent.pipeline.decisions.review import review

    ids = list(dict.fromkeys(name.removesuffix(".md") for name in args.ids))
    actor = review(args.bundle, ids, args.by)
    print(f"Reviewed by {actor}: {', '.join(ids)}")
    return 0
