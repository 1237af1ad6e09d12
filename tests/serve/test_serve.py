"""The SDK's client against the real process."""

import asyncio
import os
import socket
import subprocess
import sys
from contextlib import contextmanager

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from reference_agent.okf.bundle import Bundle

SERVE = ["-m", "reference_agent", "serve", "--bundle"]
READERS = {
    "context",
    "check_sql",
    "metric_sql",
    "impact",
    "list_folder",
    "read_concept",
    "search",
    "links",
    "join_path",
    "status",
}
NEW = {"title": "Fees", "description": "What is owed.", "body": "A zebra's fee."}
TOKEN = "a-token-for-the-test"


@contextmanager
def over_http(bundle, *flags, **env):
    command = [sys.executable, *SERVE, bundle, "--http", "--port", "0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env={**os.environ, **env}) as process:
        try:
            url = process.stderr.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            yield url
        finally:
            process.terminate()


async def use(transport, bundle, writable):
    async with Client(transport) as client:

        async def call(tool, refused=False, **arguments):
            reply = await client.call_tool(tool, arguments)
            assert reply.is_error == refused, reply.content
            return reply.content[0].text

        assert "SQLite Table (5)" in client.instructions and "tables/loans" in client.instructions
        tools = {tool.name for tool in (await client.list_tools()).tools}
        assert tools == READERS | ({"suggest", "write_concept", "maintain"} if writable else set())
        assert "tables/loans" in await call("list_folder", folder="tables")
        assert "late_fee" in await call("read_concept", id="tables/loans", section="Schema")
        assert (await call("search", query="late fee", type="SQLite Table")).startswith("- tables/loans")
        assert "datasets/lending" in await call("links", id="tables/loans")
        assert "JOIN" in await call("join_path", from_table="loans", to_table="branches")
        assert "SQLite Table (5)" in await call("status")
        assert "no concept" in await call("read_concept", refused=True, id="../outside")
        assert "Give a query" in await call("search", refused=True, query=" ")
        bundle.concept("by-hand", "An aardvark.")
        assert "by-hand" in await call("search", query="aardvark")
        if not writable:
            await call("write_concept", refused=True, id="a", **NEW)
            return
        forged = {"verified": {"by": "human:a", "at": "2999-01-01"}}
        await asyncio.gather(*(call("write_concept", id=name, tags=["t"], **NEW, **forged) for name in "abc"))
        assert (await call("search", query="zebra")).count("Fees") == 3
        assert "human" not in bundle.read("a.md")
        assert "inside the bundle" in await call("write_concept", refused=True, id="../a", **NEW)
        with Bundle(bundle).locked():  # possible only because the server holds no lock between writes
            assert "Another run" in await call("write_concept", refused=True, id="d", **NEW)


@pytest.mark.parametrize("writable", [False, True])
@pytest.mark.slow
def test_over_stdio(lending, writable):
    arguments = [*SERVE, str(lending), *["--writable"] * writable]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    asyncio.run(use(server, lending, writable))


def status_of(url, **headers):
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    headers = {"Accept": "application/json, text/event-stream", **headers}
    return httpx2.post(url, json=ping, headers=headers, trust_env=False).status_code


async def use_http(url, bundle, writable, **headers):
    async with httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http:
        await use(streamable_http_client(url, http_client=http), bundle, writable)


def test_over_http(lending):
    with over_http(lending) as url:
        asyncio.run(use_http(url, lending, False))
        assert status_of(url, Origin="http://localhost:6274") == 200
        assert status_of(url, Origin="https://other.example") == 403
        assert status_of(url, Host="other.example") == 421


@pytest.mark.slow
def test_over_http_with_a_token(lending):
    with over_http(lending, "--writable", REFERENCE_AGENT_TOKEN=TOKEN) as url:
        assert status_of(url) == status_of(url, Authorization="Bearer wrong") == 401
        asyncio.run(use_http(url, lending, True, Authorization=f"Bearer {TOKEN}"))


def test_refuses_to_start(lending, cli, monkeypatch):
    monkeypatch.delenv("REFERENCE_AGENT_TOKEN", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert (
            "Cannot listen"
            in cli("serve", "--bundle", lending, "--http", "--port", taken.getsockname()[1]).err
        )
    assert "Add --http" in cli("serve", "--bundle", lending, "--port", "1").err
    monkeypatch.setattr(socket, "create_server", None)  # the refusal comes before any socket
    ran = cli("serve", "--bundle", lending, "--http", "--host", "0.0.0.0")
    assert ran.status == 2 and "REFERENCE_AGENT_TOKEN" in ran.err
