"""Offer a bundle to agents as an MCP server, and over HTTP to people as a web app."""

import argparse
import os
import secrets
import sys
from contextlib import ExitStack, closing, suppress

from reference_agent.cli.common import (
    BUNDLE,
    COMMIT,
    CONNECTION,
    arguments_from,
    optional_model,
    print_warnings,
)
from reference_agent.cli.signals import die_on_signals
from reference_agent.errors import UsageError
from reference_agent.okf.bundle import Bundle
from reference_agent.pipeline.flags import Flag, at_least

FLAGS = (
    BUNDLE,
    Flag("--writable", "", "also let agents and people change the bundle"),
    COMMIT,
    Flag("--query", "", "also let agents run SELECT queries on --source and --dataset"),
    Flag("--http", "", "serve MCP and the web app over HTTP, in place of stdio", setting="allowed"),
    Flag("--host", "HOST", "default: 127.0.0.1; an address beyond loopback needs REFERENCE_AGENT_TOKEN"),
    Flag("--port", "PORT", "default: 8000; 0 takes any free port", at_least(0)),
    *(flag._replace(required=False) for flag in CONNECTION),
    *optional_model(),
)


def run(args: argparse.Namespace) -> int:
    from reference_agent.pipeline.connecting import open_queries
    from reference_agent.pipeline.git import refuse_unless_tracked
    from reference_agent.retrieval.library import Library
    from reference_agent.serve import http
    from reference_agent.serve.app import app_routes
    from reference_agent.serve.mcp_server import build_server
    from reference_agent.serve.writer import Writer

    if not args.http and (args.host, args.port) != (None, None):
        raise UsageError("--host and --port are for HTTP. Add --http.")
    if args.query and not (args.source and args.dataset):
        raise UsageError("--query needs --source and --dataset, as `enrich` was given them.")
    bundle = Bundle.existing(args.bundle) if args.writable else Bundle.nonempty(args.bundle)
    if args.writable and args.commit:
        refuse_unless_tracked(bundle.root)
    token = os.environ.get(http.TOKEN_VARIABLE, "").strip()
    port = 8000 if args.port is None else args.port
    listener = http.listen(args.host or "127.0.0.1", port, token) if args.http else None
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        library, model = stack.enter_context(closing(Library(bundle))), arguments_from(args).model_options()
        writer = stack.enter_context(closing(Writer(library, model, args.commit))) if args.writable else None
        queries = stack.enter_context(open_queries(library, arguments_from(args))) if args.query else None
        server = build_server(library, writer, queries)
        print_warnings(library.skipped())
        if listener:
            routes, url = app_routes(library, writer, model, queries), http.url_of(listener)
            lines = [f"Serving {args.bundle} on {url}mcp", f"The web app is at {url}"]
            if (args.writable or queries) and not token:  # or any user of this machine could write or query
                token = secrets.token_urlsafe(24)
                lines[1] += f"?token={token}"
                lines.append(f"An MCP client must send the header: Authorization: Bearer {token}")
                lines.append(
                    f"This token ends with the server. For one that lasts, set {http.TOKEN_VARIABLE}."
                )
            print(*lines, sep="\n", file=sys.stderr)
            http.serve(server, routes, listener, token)
        else:
            print(f"Serving {args.bundle} on stdio", file=sys.stderr)
            # A thread waits on stdin, and no write is put off.
            die_on_signals(queries.source.close if queries else None)
            server.run()
    return 0
