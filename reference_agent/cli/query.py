"""Run one SELECT safely, and measure what each mistake in it costs. Exits with 1 on any finding."""

import argparse
import sys

from reference_agent.cli.common import BUNDLE, CONNECTION, JSON, arguments_from, print_result
from reference_agent.defaults import QUERY_ROWS
from reference_agent.formats.text import decode, refusing_unreadable
from reference_agent.pipeline.flags import Flag, at_least

FLAGS = (
    Flag("sql", "SQL", "the query, or - for standard input"),
    BUNDLE,
    Flag("--rows", "N", "show at most this many rows, up to 10,000", at_least(1), default=QUERY_ROWS),
    *CONNECTION,
    JSON,
)
_MOST_READ = 2**20  # bytes, which is more than any query may have


def run(args: argparse.Namespace) -> int:
    from reference_agent.pipeline.connecting import query_once
    from reference_agent.querying.showing import terminal_lines

    sql = args.sql
    if sql == "-":
        with refusing_unreadable("<stdin> cannot be read"):
            sql = decode(sys.stdin.buffer.read(_MOST_READ), args.encoding)
    result = query_once(arguments_from(args), sql, args.rows)
    print_result(result.as_json(), args.json, terminal_lines(result))
    return 1 if result.findings else 0
