"""`maintain` on a wiki with planted faults, and a scripted model."""

import asyncio
import re

import pytest

from reference_agent.agents.settings import ModelOptions
from reference_agent.lint.linting import lint
from reference_agent.okf.bundle import Bundle
from reference_agent.retrieval.library import Library
from reference_agent.serve.mcp_server import build_server
from reference_agent.serve.writer import Writer
from tests.support.model_server import Call

FOURTEEN, THIRTY = "A refund is paid within 14 days.", "We pay each refund within 30 days."
PARCELS = "Parcels leave the warehouse by courier on weekdays."
PAGES = {
    "home": "Start with [refunds](refunds.md), [returns](policies/returns.md) and [shipping](shipping.md).",
    "refunds": f"{FOURTEEN} It goes to the card that paid. See [home](home.md) and [tax](tax.md).",
    "policies/returns": f"Goods can be sent back. {THIRTY} Mind the [delivery rules](../delivery.md#post).",
    "shipping": f"{PARCELS} Delivery takes two days. See [refunds](Refunds.md).",
    "couriers": "A courier collects parcels from the warehouse ramp at noon.",
}


def sensible(request):
    task, _, name = request.subject.partition(": ")
    shown = re.findall(r'<concept id="(.+)">', request.first_message)
    if task == "Orphan":
        return Call("propose_links", links=[{"concept": "shipping", "quote": PARCELS}])
    if task == "Missing":
        meant = {"concept": "shipping", "quote": "Delivery takes two days."}
        return Call("mend_link", **(meant if name == "delivery" else {"concept": "", "quote": ""}))
    found = []
    for first, quote, other, other_quote in (
        ("refunds", FOURTEEN, "policies/returns", THIRTY),
        ("policies/returns", THIRTY, "refunds", FOURTEEN),
    ):
        if (
            name == first
            and other in shown
            and quote in request.first_message
            and other_quote in request.first_message
        ):
            found.append(
                {
                    "quote": quote,
                    "concept": other,
                    "other_quote": other_quote,
                    "explanation": "The days differ.",
                }
            )
    return Call("report_contradictions", contradictions=found)


@pytest.fixture
def maintain(wiki, cli, model_server):
    for name, body in PAGES.items():
        wiki.concept(name, body, description=None)
    model_server.respond = sensible

    def run(*flags, status=0):
        model_server.requests.clear()
        ran = cli("maintain", "--bundle", wiki, "--json", *flags)
        assert ran.status == status, ran
        return ran.json

    return run


def queue(cli, wiki, *flags):
    return cli("queue", "--bundle", wiki, "--json", *flags).json["items"]


def test_it_mends_links_and_orphans_and_queues_a_contradiction(maintain, wiki, cli):
    before = {name: wiki.read(f"{name}.md") for name in PAGES}
    report = maintain()
    assert (report["orphans"], report["wanted_pages"], report["dropped"]) == ([], ["tax"], [])
    assert wiki.read("policies/returns.md") == before["policies/returns"].replace(
        "delivery.md", "shipping.md"
    )
    linked = (
        before["shipping"].replace("Refunds.md", "refunds.md") + "\n# See also\n\n- [couriers](couriers.md)\n"
    )
    assert wiki.read("shipping.md") == linked and wiki.read("refunds.md") == before["refunds"]
    assert [
        f.message for f in lint(wiki) if f.rule in ("orphan", "broken-link") and "tax" not in f.message
    ] == []
    [item] = queue(cli, wiki)
    assert item["kind"] == "contradiction" and [side["says"] for side in item["sides"]] == [THIRTY, FOURTEEN]
    assert len(report["queued"]) == 1


def test_calls_follow_what_changed(maintain, wiki, cli, model_server):
    maintain()
    settled = wiki.snapshot()
    assert maintain()["model_calls"] == 0 and wiki.snapshot() == settled
    wiki.replace("refunds.md", "14 days", "30 days")
    assert queue(cli, wiki) == []
    assert maintain()["model_calls"] == 1 and model_server.requests[0].subject == "Compare: refunds"
    assert not [path for path in wiki.snapshot() if "doubts" in path]


def test_what_is_invented_is_refused(maintain, wiki, cli, model_server):
    def inventive(request):
        call = sensible(request)
        for found in call.args.get("contradictions", []):
            found["other_quote"] = "Refunds are never paid at all."
        for link in call.args.get("links", []):
            link["concept"] = "nowhere"
        if call.args.get("concept"):
            call.args["quote"] = "This page is about delivery rules."
        return call

    model_server.respond = inventive
    report = maintain()
    assert queue(cli, wiki) == [] and report["orphans"] == ["couriers"]
    assert report["wanted_pages"] == ["delivery", "tax"] and len(report["dropped"]) == 3
    assert maintain()["model_calls"] == 0


def test_a_link_that_a_person_removed_stays_removed(maintain, wiki):
    maintain()
    wiki.replace("shipping.md", "\n# See also\n\n- [couriers](couriers.md)\n", "")
    wiki.replace("couriers.md", "at noon", "at one")
    assert maintain()["orphans"] == ["couriers"] and "See also" not in wiki.read("shipping.md")


def test_a_spent_budget_leaves_the_rest_for_the_next_run(maintain, wiki, cli):
    report = maintain("--max-model-calls", "2", status=1)
    assert "Still waiting" in report["failed"][0]["message"]
    assert maintain()["orphans"] == [] and len(queue(cli, wiki)) == 1


def test_a_person_settles_a_contradiction_and_a_duplicate(maintain, wiki, cli):
    wiki.concept("old/couriers", "Couriers come at ten.", title="Couriers")
    maintain()
    contradiction, duplicate = queue(cli, wiki)
    queue(cli, wiki, "--settle", contradiction["id"], "--choose", "refunds", "--by", "ada")
    assert f"- “{THIRTY}” does not hold; see [refunds](../refunds.md). (ada)" in wiki.read(
        "policies/returns.md"
    )
    assert queue(cli, wiki, "--settle", duplicate["id"], "--choose", "couriers", "--by", "ada") == []
    assert "status: deprecated" in wiki.read("old/couriers.md") and "../couriers.md" in wiki.read(
        "old/couriers.md"
    )
    assert maintain()["queued"] == [] == queue(cli, wiki)


def test_measurements_are_not_compared(lending, cli, model_server):
    before = {path: data for path, data in lending.snapshot().items() if path.endswith(".md")}
    assert cli("maintain", "--bundle", lending).out.startswith("Nothing needs tending.\nCost: 0 model calls")
    assert before.items() <= lending.snapshot().items()


def test_a_writable_server_offers_it(maintain, wiki):
    library = Library(Bundle(wiki))
    writer = Writer(library, ModelOptions("none"))
    offered = [
        {tool.name for tool in asyncio.run(build_server(library, each).list_tools())}
        for each in (None, writer)
    ]
    assert offered[1] - offered[0] == {"maintain", "suggest", "write_concept"}
    assert "Orphans: couriers\nWanted pages: delivery, tax" in writer.maintain()
    assert "(refunds.md)" in wiki.read("shipping.md")
    library.close()
