"""The web app's routes, on the real server."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.model_server import Call, well_behaved
from tests.support.web_app import serving

pytestmark = pytest.mark.slow

TOKEN = "a-token-for-the-test"
ORDERS = "tables/orders"
NEW_NOTE = {"kind": "note", "text": ""}


def test_the_rules_on_token_host_and_origin_cover_every_route(team):
    team.enrich("--model", "none")
    with serving(team.bundle, "--writable", REFERENCE_AGENT_TOKEN=TOKEN) as app:
        client, own = app.client, app.url.removesuffix("/")

        def statuses(**headers):
            return {client.get("", headers=headers).status_code, app.post("queue", headers).status_code}

        assert statuses() == statuses(Authorization="Bearer wrong") == {401}
        assert "orders" not in client.get("").text
        assert client.post("sign-in", data={"token": "wrong"}).status_code == 401
        assert (
            client.post(
                "sign-in", data={"token": TOKEN}, headers={"Origin": "https://other.example"}
            ).status_code
            == 403
        )
        cookie = client.post("sign-in", data={"token": TOKEN}).headers["set-cookie"]
        assert "HttpOnly" in cookie and "SameSite=lax" in cookie and TOKEN not in cookie
        assert statuses() == statuses(Origin=own) == {200}
        assert statuses(Host="other.example") == {421}
        for origin in ("https://other.example", "http://127.0.0.1:1", "null"):
            assert statuses(Origin=origin) == {403}
        assert statuses(Origin="https://docs.example", **{"X-Forwarded-Host": "docs.example"}) == {200}
        assert client.post("mcp", json={}).status_code == 401
        assert (
            client.post("api/edit", content="{}", headers={"Content-Type": "text/plain"}).status_code == 415
        )
        assert app.post("check", sql="x" * 200_000).status_code == 413
        assert app.post("edit", id=ORDERS, seen=NEW_NOTE, text="x" * 20_001, name="Ada").status_code == 400
        assert app.post("edit", id=ORDERS, seen=NEW_NOTE, text="x", name=" ").status_code == 400
        for outside in ("../shop", "index", ".reference-agent/format"):
            assert "refused" in app.edit(outside, NEW_NOTE, "x")
    assert TOKEN not in app.log and "Traceback" not in app.log


def test_a_server_that_is_not_writable_has_no_route_that_writes(team):
    team.enrich("--model", "none")
    with serving(team.bundle) as app:
        assert {app.post(name).status_code for name in ("edit", "settle", "join", "save", "ask")} == {404}
        assert app.send("check", sql="SELECT totl FROM orders")["findings"][0]["rule"] == "unknown-column"


def test_edits_are_a_persons_and_outlast_a_forced_run(team):
    team.sql(
        "ALTER TABLE orders ADD deleted_at TEXT; UPDATE orders SET deleted_at = '2025-01-02' WHERE id % 9 = 0"
    )
    team.enrich()
    with serving(team.bundle, "--writable") as app:
        seen = app.part(ORDERS, "column", "total")
        app.edit(ORDERS, seen, "In <b>cents</b> | net.")
        assert app.edit(ORDERS, seen, "In euros.", "Bo") == {"conflict": "In <b>cents</b> | net."}
        app.edit(ORDERS, app.part(ORDERS, "description"), "Our orders.")
        read = app.edit(ORDERS, app.part(ORDERS, "overview"), "# No heading\n\n- one")
        app.edit(ORDERS, NEW_NOTE, "Ask finance.")
        assert "has changed" in app.send("review", id=ORDERS, version=read["version"], name="Bo")["refused"]

        trap = {"id": ORDERS, "name": "Ada", "kind": "usual-filter", "columns": ["status"]}
        assert "statos" in app.send("add-trap", **trap, filter="statos = 'paid'")["refused"]
        found, _ = app.send("add-trap", **trap, filter="status = 'paid'", evidence="<i>Only</i> paid.")[
            "traps"
        ]
        app.send("reject-trap", id=ORDERS, name="Ada", identity=found["identity"])
        app.send("join", name="Ada", condition="orders.customer_id = customers.id", is_right=False)
        assert "refused" in app.send("join", name="Ada", condition="orders.x = y.z", is_right=True)
        app.edit(ORDERS, app.part(ORDERS, "note"), "Ask Bo. (Ada)")
        version = app.send("concept", id=ORDERS)["version"]
        assert (
            app.send("review", id=ORDERS, version=version, name="Bo")["concept"]["trust"] == "human-reviewed"
        )
    assert team.document(ORDERS).fields["generated"]["by"] == "human:Ada"
    assert "reviewed by human:Bo" in team.text("log") and "Our orders." in team.text("tables/index")
    team.enrich("--force")
    text, document = team.text(ORDERS), team.document(ORDERS)
    assert team.columns(ORDERS)["total"] == "In &lt;b>cents&lt;/b> | net."
    assert all(words in text for words in ("Our orders.", "\\# No heading\n\n- one", "- Ask Bo. (Ada)"))
    assert [trap["kind"] for trap in document.items("x-reference-agent-traps")] == ["usual-filter"]
    assert "&lt;i>Only" in document.body and "customers.id" not in text


def test_twenty_clients_editing_while_enrich_runs_lose_nothing(team):
    team.enrich("--model", "none")
    is_running, may_end = threading.Event(), threading.Event()

    def respond(request):
        is_running.set()
        may_end.wait(60)
        return well_behaved(request)

    def client(number):
        for turn in range(3):
            assert "concept" in app.edit(ORDERS, NEW_NOTE, f"note {number}/{turn}", f"P{number}")
            may_end.set()  # so that the run writes this very document among the edits
        seen = app.part(ORDERS, "column", "status")
        while "conflict" in (reply := app.edit(ORDERS, seen, f"{seen['text']} w{number}w")):
            seen |= {"text": reply["conflict"]}
        assert "concept" in reply

    team.model.respond = respond
    with serving(team.bundle, "--writable") as app, ThreadPoolExecutor(20) as pool:
        command = [sys.executable, "-m", "reference_agent", *team.command()]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
            assert is_running.wait(120)
            list(pool.map(client, range(20)))
            assert run.wait() == 0, run.stdout.read()
    text = team.text(ORDERS)
    assert all(text.count(f"note {number}/{turn} ") == 1 for number in range(20) for turn in range(3))
    assert all(f"w{number}w" in team.columns(ORDERS)["status"] for number in range(20))
    assert "Scripted" in team.columns(ORDERS)["total"]


def test_a_chat_tells_its_steps_follows_up_and_checks_its_sql(team):
    team.enrich("--model", "none")

    def answer(status):
        text = f"So:\n\n```sql\nSELECT SUM(total) FROM orders WHERE status = '{status}'\n```"
        return Call(
            "answer", known=True, text=text, citations=[{"id": ORDERS, "quote": "**SQL name:** `orders`"}]
        )

    with serving(team.bundle, "--writable", "--model", "gemini-test") as app:
        team.model.script(Call("search", query="refund"), answer("payed"), answer("paid"))
        earlier = [{"question": "What are the orders' totals?", "answer": "In `total`."}]
        *steps, last = app.events("And only the good ones?", earlier=earlier)
        assert {"Reading tables/orders", "Searching for refund"} <= {each["step"] for each in steps}
        assert "They asked: What are the orders' totals?" in team.model.requests[0].first_message
        assert "'paid'" in last["answer"] and last["warnings"] == []
        assert "'paid'" in team.text(app.send("save", answer=last["key"])["saved"])
        assert "refused" in app.send("save", answer="made-up")

        team.model.script(*[answer("payed")] * 3)
        last = app.events("Total of paid orders?")[-1]
        assert (last["answer"], last["key"]) == ("So:", None) and "payed" in last["warnings"][0]
