"""The flags that set the crawl's seeds and limits."""

import argparse

from reference_agent.cli.common import add_repeatable, at_least, text_file
from reference_agent.errors import UsageError
from reference_agent.web.policy import CrawlPolicy, read_seeds


def add_web(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("documentation", "Without seeds there is no crawl.")
    add_repeatable(group, "--web-seed", "URL", "a page to start from")
    add_repeatable(group, "--web-seed-file", "FILE", "a file of seeds, one a line, with # comments")
    group.add_argument("--no-web", action="store_true", help="skip the crawl, even with seeds")
    add_limits(group)


def add_limits(group: argparse._ArgumentGroup) -> None:
    for flag, default, meaning in (
        ("--web-max-pages", CrawlPolicy.max_pages, "fetch at most this many pages"),
        ("--web-max-depth", CrawlPolicy.max_depth, "follow at most this many links from a seed"),
    ):
        group.add_argument(
            flag, type=at_least(0), default=default, metavar="N", help=f"{meaning} (default: %(default)s)"
        )
    add_repeatable(group, "--web-allowed-host", "H", "allow this host besides the seeds' own")
    add_repeatable(group, "--web-allowed-path-prefix", "P", "fetch only paths that start with this")
    add_repeatable(group, "--web-denied-path-substring", "S", "never fetch a path that holds this")


def policy_from(args: argparse.Namespace) -> CrawlPolicy:
    if args.no_web:
        return CrawlPolicy()
    filed = [seed for path in args.web_seed_file for seed in _seed_file(path, args.encoding)]
    return policy_for([*args.web_seed, *filed], args)


def policy_for(seeds: list[str], args: argparse.Namespace) -> CrawlPolicy:
    return CrawlPolicy(
        seeds=tuple(seeds),
        max_pages=args.web_max_pages,
        max_depth=args.web_max_depth,
        allowed_hosts=tuple(args.web_allowed_host),
        allowed_path_prefixes=tuple(args.web_allowed_path_prefix),
        denied_path_substrings=tuple(args.web_denied_path_substring),
    )


def _seed_file(path: str, encoding: str | None) -> list[str]:
    text = text_file("--web-seed-file", path, encoding)
    try:
        return read_seeds(text)
    except UsageError as error:
        raise UsageError(f"{path}, {error}") from None
