"""A second night: what is fetched, paid for, replaced and kept."""

import random
import shutil

import pytest

from reference_agent.okf import bundle
from tests.support.findings import note, offered_links, reference
from tests.support.model_server import Fail
from tests.support.site_fixtures import page

CENTS, EUROS = "Amounts are in cents.", "Amounts are in euros."
LATE, EARLY = "Orders arrive a day late.", "Orders arrive a day early."


def publish(shop, path, unit, timing, title="Timing"):
    shop.site.pages[path] = page(path[1:], f"{unit} {timing}")
    shop.findings[path] = {
        "notes": [note(unit, "amount"), note(timing)],
        "references": [reference(title, timing)],
    }


@pytest.fixture
def shop(shop):
    shop.site.pages["/"] = page("Guide", links=["/a", "/b"])
    shop.findings["/"] = lambda request: {"follow": offered_links(request.first_message)}
    publish(shop, "/a", CENTS, LATE)
    shop.site.pages["/b"] = page("b", "Nothing yet.")
    return shop


@pytest.mark.parametrize(("etags", "status"), [(True, 304), (False, 200)])
def test_an_unchanged_site_costs_no_call_and_no_byte_and_is_still_followed(shop, etags, status):
    shop.site.etags = etags
    shop.enrich()
    before = shop.files()
    shop.site.pages["/b"] += "<footer>Built again tonight</footer>" * (not etags)
    ran = shop.enrich()
    assert (shop.model.requests, ran.json["pages_unchanged"]) == ([], 3)
    assert {hit.path: hit.status for hit in shop.site.hits[1:]} == dict.fromkeys(["/", "/a", "/b"], status)
    assert shop.files() == before


def test_a_changed_page_replaces_its_own_findings_only(shop):
    publish(shop, "/b", CENTS, "Orders are never deleted.")
    shop.enrich()
    publish(shop, "/a", EUROS, EARLY)
    shop.enrich()
    orders, timing = shop.text("tables/orders"), shop.text("references/timing")
    assert shop.asked == ["/a"]
    assert f"{CENTS}[^b-docs] {EUROS}[^a-docs] |" in orders
    assert all(EARLY in text and "never deleted" in text and LATE not in text for text in (orders, timing))


def test_a_reference_that_no_page_states_is_deprecated_until_one_does(shop):
    shop.enrich()
    publish(shop, "/a", CENTS, EARLY, "Arrival")
    assert shop.enrich().json["deprecated"] == ["references/timing"]
    assert "timing.md" not in shop.text("tables/orders")
    assert shop.lint().status == 0
    publish(shop, "/a", CENTS, LATE)
    shop.enrich()
    assert "deprecated" not in shop.text("references/timing")
    assert "timing.md" in shop.text("tables/orders")


def test_a_description_goes_with_the_page_that_gave_it(shop):
    publish(shop, "/b", CENTS, EARLY)
    shop.enrich()
    shop.site.pages["/a"], shop.findings["/a"] = page("a", "Nothing now."), None
    shop.enrich()
    assert f"description: {EARLY}" in shop.text("references/timing")


def test_lost_state_doubles_no_text(shop):
    shop.enrich()
    shutil.rmtree(shop.bundle / ".reference-agent")
    shop.enrich()
    text = shop.text("tables/orders") + shop.text("references/timing")
    assert [text.count(part) for part in (CENTS, LATE, "timing.md", "orders.md)")] == [1, 2, 1, 2]


def test_edits_and_deletions_survive_a_changed_page_and_force(shop):
    publish(shop, "/b", CENTS, "Orders are never deleted.", "Deletion")
    shop.enrich()
    shop.edit("tables/orders", f"- {LATE}", "- Two days, in truth.")
    shop.edit("tables/orders", CENTS, "Pence, in truth.")
    shop.edit("references/timing", LATE, "Ann says two days.")
    shop.edit("references/timing", "title: Timing", "title: Delays")
    (shop.bundle / "references/deletion.md").unlink()
    shop.enrich("--force")
    assert LATE not in shop.text("tables/orders") + shop.text("references/timing")
    publish(shop, "/a", EUROS, EARLY)
    shop.enrich()
    orders, timing = shop.text("tables/orders"), shop.text("references/timing")
    assert all(text in orders for text in ("Two days, in truth.", "Pence, in truth.", EUROS, EARLY))
    assert all(text in timing for text in ("Ann says two days.", "title: Delays", EARLY))
    assert "references/deletion.md" not in shop.files()


def test_a_page_whose_call_failed_is_redone_and_keeps_its_findings_meanwhile(shop):
    shop.enrich()
    publish(shop, "/a", EUROS, EARLY)
    answer, shop.findings["/a"] = shop.findings["/a"], Fail(400)
    assert shop.enrich().status == 1
    assert CENTS in shop.text("tables/orders")
    shop.findings["/a"] = answer
    assert (shop.enrich().status, shop.asked) == (0, ["/a"])
    assert CENTS not in shop.text("tables/orders")


def test_a_page_whose_repair_was_cut_short_is_redone(shop):
    sound = shop.findings["/a"]
    unsound = {"notes": [note("This is not on the page.")]}
    shop.findings["/a"] = lambda request: unsound if request.turn == 1 else Fail(400)
    assert shop.enrich().status == 1
    shop.findings["/a"] = sound
    shop.enrich()
    assert shop.asked == ["/a"] and CENTS in shop.text("tables/orders")


def test_a_spent_call_budget_leaves_the_rest_for_the_next_run(shop):
    shop.enrich("--no-web")
    assert shop.enrich("--max-model-calls", 2, "--concurrency", 1).status == 1
    assert (shop.enrich().status, shop.asked) == (0, ["/b"])


@pytest.mark.slow
def test_a_crash_at_any_write_resumes_to_the_same_documents(shop, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    shop.enrich()
    start = shop.files()
    publish(shop, "/a", EUROS, EARLY, "Arrival")
    write_file, left = bundle.write_file, [0]

    def failing(*arguments, **options):
        left[0] -= 1
        if left[0] == 0:
            raise OSError(28, "No space left on device")
        write_file(*arguments, **options)

    def concepts():
        return {path: text for path, text in shop.files().items() if text.startswith("---\ntype")}

    monkeypatch.setattr(bundle, "write_file", failing)
    shop.enrich()
    expected, writes = concepts(), -left[0]
    for failing_write in range(1, writes + 1):
        for path in shop.files().keys() - start.keys():
            (shop.bundle / path).unlink()
        for path, text in start.items():
            (shop.bundle / path).write_text(text)
        left[0] = failing_write
        assert shop.enrich().status == 1
        shop.enrich()
        assert concepts() == expected, failing_write


@pytest.mark.parametrize("limit", [("--web-max-depth", 0), ("--web-max-pages", 1)])
def test_wider_limits_reach_the_links_of_an_unchanged_page(shop, limit):
    shop.enrich(*limit)
    shop.enrich()
    assert shop.asked == ["/", "/a", "/b"]


def test_narrower_limits_hold_for_remembered_links_and_cost_nothing(shop):
    shop.enrich()
    shop.enrich("--web-denied-path-substring", "/a")
    assert (shop.site.asked, shop.asked) == (["/", "/b"], [])


def test_a_new_table_gets_its_notes_under_force(shop):
    shop.enrich()
    shop.sql("CREATE TABLE refunds (amount INTEGER)")
    shop.findings["/a"]["notes"].append(note(CENTS, "amount", "tables/refunds"))
    shop.enrich()
    assert shop.asked == []
    shop.enrich("--force")
    assert CENTS in shop.text("tables/refunds")


def test_concept_changes_no_other_text_and_the_next_full_run_does_the_rest(shop):
    shop.enrich()
    publish(shop, "/a", EUROS, EARLY)
    shop.findings["/a"]["notes"].append(note(EARLY, concept_id="tables/customers"))
    assert shop.enrich("--concept", "tables/customers").json["updated"] == ["tables/customers"]
    assert EARLY in shop.text("tables/customers")
    shop.enrich()
    assert EUROS in shop.text("tables/orders")


def test_a_reference_always_says_what_its_pages_say_now(shop):
    chance = random.Random(3)
    bodies = ["Stated as one line.", "- first item\n- second item", "| A | B |\n|---|---|\n| cell | cell |"]
    said, typed = {}, []
    shop.site.pages.clear()
    for night in range(10):
        path = chance.choice(["/a", "/b", "/c"])
        said[path] = chance.sample(bodies, chance.randint(0 if night else 1, 2))
        shop.site.pages[path] = page(path, f"{CENTS} Night {night}.")
        shop.findings[path] = {"references": [reference("Term", body, quote=CENTS) for body in said[path]]}
        shop.enrich(seeds=said)
        text = shop.text("references/term")
        assert [text.count(body) for body in bodies] == [
            any(body in s for s in said.values()) for body in bodies
        ]
        assert all(line in text for line in typed)
        if chance.random() < 0.3:
            typed.append(f"Typed on day {night}.")
            shop.edit("references/term", "\n---\n", f"\n---\n\n{typed[-1]}\n")
