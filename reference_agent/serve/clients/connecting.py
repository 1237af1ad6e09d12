"""Where each client keeps a project's servers and skills, and what goes there."""

import json
import shutil
import sys
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from reference_agent.errors import UsageError
from reference_agent.okf.bundle import write_file
from reference_agent.serve.clients.editing import JSON, TOML

_PROGRAM = "reference-agent"
_WHEN = "Use before writing SQL or answering a question about this project's tables, joins or metrics."


class Client(NamedTuple):
    settings: str
    key: str  # that holds the servers
    skill: str
    next_step: str
    is_typed: bool = False  # it wants the transport named
    project: str = ""  # how a path begins, if the server may start outside the project's folder


CLIENTS = {
    "claude": Client(
        ".mcp.json",
        "mcpServers",
        ".claude/skills/{}/SKILL.md",
        "Start Claude Code in this folder, and approve the server.",
        is_typed=True,
    ),
    "codex": Client(
        ".codex/config.toml",
        "mcp_servers",
        ".agents/skills/{}/SKILL.md",
        "Start Codex in this folder, and trust the project.",
    ),
    "cursor": Client(
        ".cursor/mcp.json",
        "mcpServers",
        ".cursor/rules/{}.mdc",
        "Open this folder in Cursor, and enable the server in its MCP settings.",
        is_typed=True,
        project="${workspaceFolder}/",
    ),
    "gemini": Client(
        ".gemini/settings.json",
        "mcpServers",
        ".gemini/skills/{}/SKILL.md",
        "Start Gemini CLI in this folder, and trust the folder.",
    ),
    "vscode": Client(
        ".vscode/mcp.json",
        "servers",
        ".github/skills/{}/SKILL.md",
        "Open this folder in VS Code, and trust the server.",
        is_typed=True,
    ),
}


@dataclass(frozen=True)
class Connected:
    """These fields are also the `--json` output."""

    written: list[str]
    unchanged: list[str]
    next_step: str


def connect(client: Client, project: Path, bundle: Path, name: str) -> Connected:
    """Nothing is written unless all can be. A skill that exists may have a person's edits, so it stays."""
    project, bundle, skill = project.resolve(), bundle.resolve(), client.skill.format(name)
    is_inside = bundle.is_relative_to(project)
    path = client.project + bundle.relative_to(project).as_posix() if is_inside else str(bundle)
    places = {each: (project / each).resolve() for each in (client.settings, skill)}
    for each, place in places.items():
        if not place.is_relative_to(project):
            raise UsageError(f"{each} leads outside this folder. Add the server there by hand.")
    old = {each: place.read_bytes() if place.exists() else None for each, place in places.items()}
    new = {
        client.settings: _settings(client, old[client.settings] or b"", name, path),
        skill: old[skill] or _skill(skill, name),
    }
    written = [each for each in places if new[each] != old[each]]
    for each in written:
        write_file(places[each], new[each], replacing=old[each])
    return Connected(written, [each for each in places if each not in written], client.next_step)


def _settings(client: Client, data: bytes, name: str, bundle: str) -> bytes:
    """Of a server that is there already only the bundle changes, so that flags added by hand stay."""
    form, keys = TOML if client.settings.endswith(".toml") else JSON, (client.key, name)
    program, *start = _command()
    server: dict[str, Any] = {"type": "stdio"} if client.is_typed else {}
    server |= {"command": program, "args": [*start, "serve", "--bundle", bundle]}
    try:
        text = data.decode().removeprefix(mark := "\ufeff" if data.startswith(b"\xef\xbb\xbf") else "")
        settings = form.read(text)
        if not (isinstance(settings, dict) and isinstance(servers := settings.get(client.key, {}), dict)):
            raise ValueError(f"it has no map of `{client.key}`")
        if name not in servers:
            return (mark + form.with_value(text, keys, server)).encode()
        words = servers[name].get("args") if isinstance(servers[name], dict) else None
        if not (isinstance(words, list) and "--bundle" in words[:-1]):
            raise UsageError(f"{client.settings} has another server called {name}. Choose another --name.")
        at = words.index("--bundle") + 1
        if words[at] == bundle:
            return data
        return (mark + form.with_value(text, (*keys, "args", at), bundle)).encode()
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f"{client.settings} cannot be changed safely: {error}. Nothing was written. "
            f"Fix it, or add this to `{client.key}` by hand: {json.dumps({name: server})}"
        ) from None


def _command() -> list[str]:
    """A client does not activate a virtual environment, so there the path is needed."""
    found = shutil.which(_PROGRAM)
    is_anywhere = found and not (Path(found).parent.parent / "pyvenv.cfg").exists()
    return [_PROGRAM] if is_anywhere else [sys.executable, "-m", "reference_agent"]


def _skill(path: str, name: str) -> bytes:
    head = f"name: {name}\ndescription: {_WHEN}"
    if path.endswith(".mdc"):
        head = f"description: {_WHEN}\nalwaysApply: false"
    body = files(__package__).joinpath("skill.md").read_text(encoding="utf-8").format(name=name)
    return f"---\n{head}\n---\n\n{body}".encode()
