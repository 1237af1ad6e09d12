"""`connect`, and what a client sees when it starts the server."""

import asyncio
import json
import random
import tomllib
from contextlib import closing
from pathlib import Path

import pytest
import yaml
from mcp import Client, StdioServerParameters

from reference_agent.cli import main
from reference_agent.okf.bundle import Bundle
from reference_agent.retrieval.library import Library
from reference_agent.serve.clients.connecting import CLIENTS
from reference_agent.serve.clients.editing import JSON
from reference_agent.serve.mcp_server import build_server
from reference_agent.serve.writer import Writer


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    for folder in ("my café", "other"):
        write(tmp_path / folder / "note.md", "---\ntype: Note\ntitle: A note\n---\nText.\n")
    monkeypatch.chdir(tmp_path)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(text.encode())


def files():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def connect(client, bundle="my café", *more):
    return main(["connect", client, "--bundle", bundle, *more])


def servers(client):
    text = Path(CLIENTS[client].settings).read_text(encoding="utf-8-sig")
    return (tomllib.loads if client == "codex" else JSON.read)(text)[CLIENTS[client].key]


@pytest.mark.parametrize("client", CLIENTS)
def test_it_adds_the_server_and_a_skill_once_and_no_secret(client, monkeypatch):
    monkeypatch.setenv("REFERENCE_AGENT_TOKEN", "hush-hush")
    assert connect(client) == 0
    first = files()
    assert (connect(client), files()) == (0, first)
    assert servers(client)["reference-agent"]["args"][-3:-1] == ["serve", "--bundle"]
    _, head, body = Path(CLIENTS[client].skill.format("reference-agent")).read_text().split("---\n")
    assert "SQL" in yaml.safe_load(head)["description"]
    assert "`context`" in body
    assert not any(b"hush" in data for data in first.values())


def test_the_server_starts_from_what_it_wrote():
    async def tools(server):
        async with Client(StdioServerParameters(command=server["command"], args=server["args"])) as client:
            return [tool.name for tool in (await client.list_tools()).tools]

    connect("claude")
    server = json.loads(Path(".mcp.json").read_text())["mcpServers"]["reference-agent"]
    assert "context" in asyncio.run(tools(server))


@pytest.mark.parametrize(
    ("client", "text"),
    [
        (
            "vscode",
            '// ours\n{ // why\n\t"servers": {\n\t\t/* a */ "a": {"url": "http://x//y",}, // b\n\t},\n}',
        ),
        ("vscode", "// nothing yet"),
        ("vscode", '{"servers": {\n  // none\n}, "inputs": [{"servers": {}}]}'),
        ("gemini", '\ufeff{\r\n    "theme": "dark",\r\n    "n": 1.50\r\n}\r\n'),
        ("codex", '# ours\nmodel = "o"\n\n[mcp_servers.a]\ncommand = "a" # why'),
    ],
)
def test_every_byte_of_the_settings_stays(client, text):
    write(path := Path(CLIENTS[client].settings), text)
    path.chmod(0o600)
    assert connect(client) == 0
    remaining = iter(new := path.read_bytes())
    assert all(byte in remaining for byte in text.encode())
    assert "reference-agent" in servers(client)
    assert b"\r" not in new or new.count(b"\r\n") == new.count(b"\n")
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_a_second_run_changes_only_the_bundle(client):
    connect(client)
    settings, skill = Path(CLIENTS[client].settings), Path(CLIENTS[client].skill.format("reference-agent"))
    write(settings, mine := settings.read_text().replace('"serve",', '"serve", "--writable",'))
    write(skill, "My own words.")
    assert connect(client, "other") == 0
    assert (settings.read_text(), skill.read_text()) == (mine.replace("my café", "other"), "My own words.")
    assert connect(client, "my café", "--name", "cafe") == 0
    assert set(servers(client)) == {"reference-agent", "cafe"}


@pytest.mark.parametrize(
    ("client", "text"),
    [
        ("claude", '{"mcpServers": {'),
        ("claude", '{"a": 1} /* open'),
        ("claude", "[]"),
        ("claude", '{"mcpServers": []}'),
        ("claude", '{"mcpServers": {"reference-agent": {"url": "http://127.0.0.1:8000/mcp"}}}'),
        ("codex", 'mcp_servers = {a = {command = "a"}}'),
        ("codex", "model ="),
    ],
)
def test_settings_that_it_cannot_change_are_left_alone(client, text, capsys):
    write(CLIENTS[client].settings, text)
    before = files()
    assert (connect(client), files()) == (2, before)
    assert CLIENTS[client].settings in capsys.readouterr().err


def test_it_writes_nothing_outside_the_project(tmp_path_factory):
    Path(".claude").symlink_to(outside := tmp_path_factory.mktemp("outside"))
    assert (connect("claude"), list(outside.iterdir()), Path(".mcp.json").exists()) == (2, [], False)


def test_any_json_with_comments_gains_just_the_value():
    chance = random.Random(28)

    def value(depth):
        if not depth or chance.random() < 0.3:
            return chance.choice([1.5, None, "// no comment", '"}', "a\\", [], [{"s": {}}, [1]]])
        return {key: value(depth - 1) for key in chance.sample(["a", "b", "/*", ":"], chance.randrange(4))}

    for _ in range(200):
        old = {"a": value(3)} | chance.choice([{}, {"s": {}}, {"s": {"b": value(2)}}])
        lines = json.dumps(old, indent=chance.choice([None, 1, "\t"])).split("\n")
        text = "".join(line + chance.choice(["\n", ' // "s": {\n', " /* }, */ "]) for line in lines)
        new = JSON.with_value(text, ("s", "n"), {"x": [1]})
        assert JSON.read(new) == old | {"s": old.get("s", {}) | {"n": {"x": [1]}}}


def test_instructions_and_descriptions_fit_in_2_kb():
    wide = "倉庫" * 300
    for n in range(12):
        write(f"other/{'表' * 40}{n}.md", f"---\ntype: {n}{wide}\ntitle: {wide}\ndescription: {wide}\n---\n")
    write("other/index.md", f"{wide}\n")

    async def seen(server):
        async with Client(server) as client:
            return client.instructions, (await client.list_tools()).tools

    with closing(Library(Bundle.existing("other"))) as library, closing(Writer(library, None)) as writer:
        instructions, tools = asyncio.run(seen(build_server(library, writer, queries=object())))
    assert "Name: other" in instructions
    assert max(len(text.encode()) for text in (instructions, *(tool.description for tool in tools))) <= 2_000
    loaded = {tool.name for tool in tools if tool.meta == {"anthropic/alwaysLoad": True}}
    assert loaded == {"context", "check_sql", "run_sql"}
