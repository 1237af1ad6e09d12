"""`serve --query`: who may run SQL, many clients at once, and queries whose client has gone."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import httpx
import pytest
from mcp import Client, StdioServerParameters

from reference_agent.querying import running, showing
from reference_agent.serve import sql_tool
from reference_agent.serve.mcp_server import build_server
from tests.support.query_fixtures import ENDLESS, endless_queries, eventually
from tests.support.web_app import serving

COUNT = "SELECT COUNT(*) + {} FROM sales"
ACCEPT = {"Accept": "application/json, text/event-stream"}


def call_of(sql):
    params = {"name": "run_sql", "arguments": {"sql": sql}}
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}


async def run_sql(client, sql, **more):
    reply = await client.call_tool("run_sql", {"sql": sql, **more})
    return reply.content[0].text if reply.is_error else json.loads(reply.content[0].text)


@contextmanager
def server_of(shop):
    with shop.opened() as queries:
        yield build_server(queries._admission._library, queries=queries)


@pytest.mark.parametrize("engine", ["sqlite", "duckdb", "postgres", "mysql"])
def test_twenty_clients_get_their_answers_beside_a_query_that_never_ends(engine, stall):
    async def client_of(server, sql):
        async with Client(server) as client:
            return await run_sql(client, sql)

    async def use(server):
        endless = asyncio.create_task(client_of(server, ENDLESS))
        await asyncio.sleep(0.2)
        answers = await asyncio.gather(*(client_of(server, COUNT.format(n)) for n in range(19)))
        assert [each["rows"] for each in answers] == [[[200 + n]] for n in range(19)]
        assert not endless.done()
        endless.cancel()

    with server_of(stall(engine).enrich()) as server:
        asyncio.run(use(server))


def test_a_refusal_says_why_and_a_reply_is_bounded(stall, monkeypatch):
    async def use(server):
        async with Client(server) as client:
            assert "1 to 10,000 rows" in await run_sql(client, COUNT.format(0), rows=10_001)
            large = await run_sql(client, "SELECT a.id, b.color FROM sales AS a, sales AS b", rows=10_000)
            assert large["truncated"]
            assert showing.REPLY_CHARACTERS - 100 < len(json.dumps(large)) <= showing.REPLY_CHARACTERS
            monkeypatch.setattr(running, "SECONDS", 0.3)
            monkeypatch.setattr(sql_tool, "MOST_CALLS", 1)
            late, busy = await asyncio.gather(run_sql(client, ENDLESS), run_sql(client, ENDLESS))
            assert (late["rows"], late["findings"][0]["rule"]) == (None, "limit")
            assert "busy" in busy

    with server_of(stall("sqlite").enrich()) as server:
        asyncio.run(use(server))


def test_only_the_flag_switches_queries_on(stall, cli, tmp_path):
    shop = stall("sqlite").enrich()
    assert "--query needs --source" in cli("serve", "--bundle", shop.bundle, "--query").err
    (settings := tmp_path / "settings.toml").write_text("query = true")
    assert (
        "Give --query each time"
        in cli("serve", "--bundle", shop.bundle, *shop.flags, "--config", settings).err
    )


@pytest.mark.slow
def test_over_http_queries_need_the_flag_and_a_token(stall):
    shop = stall("sqlite").enrich()
    with serving(shop.bundle, *shop.flags) as app:
        assert "Unknown tool" in app.client.post("mcp", json=call_of(COUNT.format(1)), headers=ACCEPT).text
    with serving(shop.bundle, "--query", *shop.flags) as app:
        request = {"json": call_of(COUNT.format(4511)), "headers": ACCEPT}
        assert httpx.post(f"{app.url}mcp", **request, trust_env=False).status_code == 401
        assert "[[4711]]" in app.client.post("mcp", **request).text
    assert "4711" not in app.log
    assert "4511" not in app.log


@pytest.mark.parametrize("engine", ["postgres"])  # a server would work on, and can be asked
class TestTheClientGoes:
    @pytest.fixture
    def shop(self, engine, stall):
        shop = stall(engine).enrich()
        shop.wait_for = lambda number: eventually(lambda: endless_queries(engine, shop.dataset) == number)
        return shop

    def test_by_cancelling_its_call(self, shop):
        async def use(server):
            async with Client(server) as client:
                call = asyncio.create_task(run_sql(client, ENDLESS))
                await asyncio.to_thread(shop.wait_for, 1)
                call.cancel()
                await asyncio.to_thread(shop.wait_for, 0)
                assert (await run_sql(client, COUNT.format(0)))["rows"] == [[200]]

        words = ["-m", "reference_agent", "serve", "--bundle", str(shop.bundle), "--query", *shop.flags]
        asyncio.run(use(StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ))))

    def test_by_dropping_the_connection(self, shop):
        async def use(app):
            async with httpx.AsyncClient(headers=app.client.headers, trust_env=False, timeout=60) as client:
                for leave in (asyncio.Task.cancel, lambda _: app.process.terminate()):
                    call = asyncio.create_task(
                        client.post(f"{app.url}mcp", json=call_of(ENDLESS), headers=ACCEPT)
                    )
                    await asyncio.to_thread(shop.wait_for, 1)
                    leave(call)
                    await asyncio.to_thread(shop.wait_for, 0)
                with suppress(httpx.HTTPError):
                    await call

        with serving(shop.bundle, "--query", *shop.flags) as app:
            asyncio.run(use(app))

    @pytest.mark.parametrize("command", ["query", "serve"])
    @pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, None])
    def test_by_a_signal_or_the_end_of_input(self, shop, command, number):
        if (command, number) == ("query", None):
            number = signal.SIGHUP
        words = [command, ENDLESS if command == "query" else "--query", "--bundle", shop.bundle, *shop.flags]
        hello = {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "t", "version": "1"},
        }
        messages = [
            {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello},
            {"jsonrpc": "2.0", "method": "notifications/initialized"},
            call_of(ENDLESS),
        ]
        with subprocess.Popen(
            [sys.executable, "-m", "reference_agent", *words], stdin=subprocess.PIPE, text=True
        ) as process:
            try:
                print(*map(json.dumps, messages), sep="\n", file=process.stdin, flush=True)
                shop.wait_for(1)
                process.send_signal(number) if number else process.stdin.close()
                shop.wait_for(0)
            finally:
                process.kill()
