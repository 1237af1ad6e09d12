"""Write a bundle as one HTML file, with a graph, search and every document."""

import argparse
import sys
from pathlib import Path

from reference_agent.cli.common import BUNDLE
from reference_agent.pipeline.flags import Flag

FLAGS = (
    BUNDLE,
    Flag("--out", "FILE", "the file to write (default: DIR/viz.html)", Path),
    Flag("--name", "TEXT", "the page's title (default: the folder's name)"),
    Flag(
        "--libraries",
        "",
        "inline works offline; cdn makes a smaller file that needs a network",
        choices=("inline", "cdn"),
        default="inline",
    ),
)


def run(args: argparse.Namespace) -> int:
    from reference_agent.okf.markup import count
    from reference_agent.visualization import visualize

    result = visualize(args.bundle, out=args.out, name=args.name, libraries=args.libraries)
    for notice in result.notices:
        print(f"notice: {notice}", file=sys.stderr)
    print(f"Wrote {result.path}: {count(result.concepts, 'concept')}, {count(result.links, 'link')}.")
    if result.unreadable:
        print(f"Left out {count(len(result.unreadable), 'file')} that cannot be read:")
        print("\n".join(f"  {finding}" for finding in result.unreadable))
    return 1 if result.unreadable else 0
