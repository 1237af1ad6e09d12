"""Add the MCP server and a short skill to an agent's settings in the current folder."""

import argparse
import re
from pathlib import Path

from reference_agent.cli.common import BUNDLE, JSON, print_result
from reference_agent.okf.bundle import Bundle
from reference_agent.pipeline.flags import Flag
from reference_agent.serve.clients.connecting import CLIENTS, connect


def server_name(text: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", text) or len(text) > 64:
        raise argparse.ArgumentTypeError(f"{text!r} is no name of lower-case letters, digits and hyphens")
    return text


FLAGS = (
    Flag("client", "", "Claude Code, Codex, Cursor, Gemini CLI or VS Code", choices=tuple(CLIENTS)),
    BUNDLE,
    Flag("--name", "NAME", "of the server and the skill", server_name, default="reference-agent"),
    JSON,
)


def run(args: argparse.Namespace) -> int:
    done = connect(CLIENTS[args.client], Path.cwd(), Bundle.nonempty(args.bundle).root, args.name)
    lines = [*(f"Wrote {each}" for each in done.written), *(f"Kept {each}" for each in done.unchanged)]
    print_result(done, args.json, [*lines, done.next_step])
    return 0
