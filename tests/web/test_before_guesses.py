"""What documentation says outranks what the model guesses."""

import pytest

from reference_agent.agents.web.relevance import PageMentions, Signs, TableRanking
from reference_agent.okf.bundle import Bundle
from tests.support.findings import note
from tests.support.manifests import model, save_manifest
from tests.support.site_fixtures import page

CENTS = "Amounts are in cents."
LIMBO = "Leave out orders in limbo."
RETIRED = "Do not use customers any more; use orders."


def says(shop, *notes):
    shop.site.pages["/"] = page("Guide", " ".join(each["text"] for each in notes) or "Nothing here.")
    shop.findings["/"] = {"notes": list(notes)}


def test_a_page_s_word_replaces_the_guess_which_returns_when_it_is_withdrawn(shop):
    says(shop, note(CENTS, "amount"))
    shop.enrich()
    assert f"| INTEGER | {CENTS}[^guide-docs] |" in shop.text("tables/orders")
    shop.enrich("--force")
    described = shop.message("Concept: tables/orders").partition("## Columns already described")[2]
    assert CENTS in described.partition("\n## ")[0]
    assert f"| INTEGER | {CENTS}[^guide-docs] |" in shop.text("tables/orders")
    says(shop)
    shop.enrich()
    shop.enrich()
    assert "| INTEGER | Scripted meaning of amount. |" in shop.text("tables/orders")


def test_a_page_adds_to_a_declared_description(shop, tmp_path):
    says(shop, note(CENTS, "amount"))
    shop.enrich("--dbt", save_manifest(tmp_path, model("orders", columns={"amount": "What was paid."})))
    assert f"| What was paid. {CENTS}[^guide-docs] |" in shop.text("tables/orders")


@pytest.mark.slow
def test_a_page_gives_a_usual_filter_and_deprecates_a_table_until_it_no_longer_does(shop):
    retired = note(RETIRED, concept_id="tables/customers", deprecated=True, superseded_by="orders")
    says(shop, note(LIMBO, filter="status <> 'limbo'"), retired)
    assert shop.enrich().json["dropped"] == []
    concepts = Bundle(shop.bundle).scan().concepts
    [trap] = concepts["tables/orders"].items("x-reference-agent-traps")
    assert (trap["kind"], trap["filter"]) == ("usual-filter", "status <> 'limbo'")
    assert concepts["tables/customers"].deprecated
    assert concepts["tables/customers"].text("superseded_by") == "orders.md"
    before = shop.files()
    shop.enrich()
    assert shop.files() == before
    says(shop)
    shop.enrich()
    assert "deprecated" not in shop.text("tables/customers").lower()
    assert "usual-filter" not in shop.text("tables/orders")


@pytest.mark.slow
def test_an_ingested_page_can_deprecate_a_table_and_take_that_back(shop):
    shop.enrich(seeds=())
    (shop.drop / "news.md").write_text(RETIRED)
    shop.findings["news.md"] = {"notes": [note(RETIRED, concept_id="tables/customers", deprecated=True)]}
    shop.ingest()
    assert "status: deprecated" in shop.text("tables/customers")
    (shop.drop / "news.md").write_text("All is well.")
    shop.findings["news.md"] = {"notes": []}
    shop.ingest()
    assert "status: deprecated" not in shop.text("tables/customers")


@pytest.mark.parametrize(
    ("advice", "reported"),
    [
        ({"filter": "gone = 1"}, "its filter is refused"),
        ({"filter": "id IN (SELECT id FROM customers)"}, "no subquery"),
        ({"filter": "agent = 7"}, "a value that is withheld"),
        ({"deprecated": True, "column": "status"}, "retires the whole table"),
        ({"filter": "status = 'open'"}, "disagrees with the data"),
    ],
)
def test_unsound_advice_is_reported_and_not_followed(shop, advice, reported):
    says(shop, note(LIMBO, **advice))
    report = shop.enrich("--private-column", "agent").json
    assert reported in str(report["dropped"] + report["notices"])
    assert "usual-filter" not in shop.text("tables/orders") and "deprecated" not in shop.text("tables/orders")


def test_the_page_s_message_shows_types_and_visible_values(shop):
    says(shop, note("Orders and customers."))
    shop.enrich("--private-column", "tier")
    assert "status TEXT (`limbo`, `new`, `paid`)" in shop.message(
        "/"
    ) and "amount INTEGER (7 to 420)" in shop.message("/")
    assert "tier TEXT" in shop.message("/") and "gold" not in shop.message("/")


@pytest.mark.parametrize(
    ("title", "text", "table"),
    [
        ("Bestellungen", "Jede Zeile ist ein Kauf im Laden.", "sales_orders"),
        ("Les factures", "Une ligne par document émis.", "invoices"),
        ("注文について", "一行が一件です。", "sales_orders"),
        ("Заказы", "Одна строка на покупку.", "sales_orders"),
        ("Suppliers", "One row for each firm.", "lieferanten"),
        ("Transakcje", "Jeden wiersz.", "transactions"),
        ("Zustände", "Möglich sind QUEUED und RETRYING.", "tbl_77"),
        ("Wetterstationen", "Die Messwerte jeder Station.", "wx"),
    ],
)
def test_a_table_is_found_from_a_page_in_another_language(title, text, table):
    tables = {
        name: Signs([name], ["id"])
        for name in ("aa", "ab", "sales_orders", "invoices", "lieferanten", "transactions")
    }
    tables["tbl_77"] = Signs(["tbl_77"], ["st"], values=["QUEUED", "RETRYING"])
    tables["wx"] = Signs(["wx"], ["id"], description="Stündliche Messwerte.")
    assert TableRanking(tables).best(PageMentions("https://example.com/p", title, text), 1) == [table]


@pytest.mark.slow
def test_an_ingest_leaves_lineage_alone(shop):
    shop.sql("CREATE VIEW paid AS SELECT * FROM orders WHERE status = 'paid'")
    shop.enrich("--dbt", save_manifest(shop.drop.parent, model("orders")), seeds=())
    assert "**Feeds:** [paid](paid.md)" in shop.text("tables/orders")
    (shop.drop / "news.md").write_text("All is well.")
    assert shop.ingest().json["updated"] == []
