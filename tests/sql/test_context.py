"""`context`: which concepts a question gets, and within what size."""

import shutil

import pytest

import reference_agent
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.documents.retirement import REMOVED_KEY
from tests.support.query_pairs import state_traps

METRIC = """---
type: Reference
title: Takings
description: What we keep.
---

Counted on [orders](/tables/orders.md).

```sql
SELECT SUM(total) FROM orders WHERE status <> 'cancelled'
```
"""


def needed(context):
    """The tables before those that may also bear on the question."""
    first = context.text.partition("# Tables that may also")[0]
    return {name[7:] for name in context.concepts if f"({name};" in first}


def test_it_holds_the_tables_named_and_those_that_connect_them(shop, cli):
    ran = cli("context", "Which product categories does each plan buy?", "--bundle", shop, "--json")
    context = reference_agent.Context(**ran.json)
    assert needed(context) == {"products", "lines", "orders", "accounts", "plans"}
    assert set(context.concepts[:2]) == {"tables/products", "tables/plans"}
    for fact in ("lines.product_id = products.id (many-to-one", "removed_at IS NULL", "`business`", "SQLite"):
        assert fact in context.text


def test_a_value_finds_its_table_and_is_shown_on_any_budget(shop):
    context = reference_agent.context(shop, "How much arrived broken?", tokens=200)
    assert context.concepts[0] == "tables/returns" and "`broken`" in context.text


def test_a_parent_whose_usual_filter_bears_on_the_question_comes_along(shop):
    context = reference_agent.context(shop, "What quantity was sold?")
    assert needed(context) == {"lines", "orders", "accounts"} and "NOT is_test" in context.text


def test_a_copy_gives_way_to_its_original_unless_it_is_asked_for(shop):
    assert "tables/orders_old" not in reference_agent.context(shop, "freight by priority").concepts
    assert {"orders", "orders_old"} <= needed(reference_agent.context(shop, "What is in orders_old?"))


def test_a_metric_brings_its_definition_and_its_table(shop, tmp_path):
    bundle = shutil.copytree(shop, tmp_path / "bundle")
    (bundle / "takings.md").write_text(METRIC)
    context = reference_agent.context(bundle, "takings last year")
    assert {"takings", "tables/orders"} <= set(context.concepts) and "status <> 'cancelled'" in context.text


def test_a_bundle_without_tables_gives_its_pages(tmp_path):
    (tmp_path / "takings.md").write_text(METRIC)
    assert reference_agent.context(tmp_path, "What are takings?").concepts == ["takings"]
    assert "No concept matches" in reference_agent.context(tmp_path, "zebra ?!").text


@pytest.mark.parametrize("tokens", [1, 30, 100, 300, 600])
def test_the_budget_holds_and_what_is_left_out_is_named(shop, tokens):
    context = reference_agent.context(shop, "Which product categories does each plan buy?", tokens=tokens)
    assert len(context.text.encode()) <= 3.5 * tokens
    if tokens >= 100:
        assert "Left out: tables/" in context.text
        assert all(f"({concept_id};" in context.text for concept_id in context.concepts)


@pytest.mark.parametrize("question", [" ", "a" * 3_000])
def test_a_question_that_is_empty_or_huge_is_refused(shop, cli, question):
    assert cli("context", question, "--bundle", shop).status == 2


@pytest.mark.parametrize("query", ["orders", "orders lines", "lines of big orders"])
def test_in_search_a_table_outranks_its_joins(shop, query):
    found = [hit.id for hit in reference_agent.search(shop, query, limit=50)]
    first_join = next(place for place, name in enumerate(found) if "/joins/" in name)
    assert {"tables/orders", "tables/lines"} <= set(found[:first_join])


BY_A_MODEL = "generated: {by: reference_agent/some-model, at: 2026-02-01T00:00:00Z}\n"
REVIEWED = "verified: [{by: 'human:kim', at: %s-01T00:00:00Z}]\n"
DEFINED = "x-reference-agent-definition: {table: orders, measure: SUM(%s)}\n"


@pytest.fixture
def copy(shop, tmp_path):
    return shutil.copytree(shop, tmp_path / "bundle")


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.mark.parametrize(
    ("old", "new", "marks"),
    [
        ("title:", "title:", ""),
        ("title:", "status: draft\ntitle:", "; draft"),
        ("title:", "stale_after: 2020-01-01\ntitle:", "; stale"),
        ("title:", f"{BY_A_MODEL}title:", "; unreviewed"),
        ("title:", f"{BY_A_MODEL}{REVIEWED % '2026-03'}title:", ""),
        ("title:", f"{BY_A_MODEL}{REVIEWED % '2026-01'}title:", "; unreviewed"),
        ("SUM(total)", "SUM(gross)", "; broken"),
        ("FROM orders", "FROM sales", "; broken"),
        ("title:", f"{DEFINED % 'total'}title:", ""),
        ("title:", f"{DEFINED % 'gross'}title:", "; broken"),
    ],
)
def test_a_page_is_marked(copy, old, new, marks):
    (copy / "takings.md").write_text(METRIC.replace(old, new))
    assert f"## Takings (takings{marks})\n" in reference_agent.context(copy, "takings").text


def test_a_table_is_marked_but_measurements_need_no_review(copy):
    replace_in(copy / "tables/plans.md", "title:", "status: draft\ntitle:")
    assert "(tables/plans; 3 rows; key id; draft)" in reference_agent.context(copy, "plans").text


def test_a_definition_comes_first_and_is_not_crowded_out(copy):
    (copy / "takings.md").write_text(METRIC)
    context = reference_agent.context(
        copy, "takings of orders, lines, products, accounts and plans", tokens=220
    )
    assert context.concepts[0] == "takings"
    assert "SELECT SUM(total) FROM orders WHERE status <> 'cancelled'" in context.text


def test_what_a_person_wrote_on_a_table_is_there_before_any_detail(copy):
    replace_in(copy / "tables/plans.md", "# Joins", "# Notes\n\nNobody has paid since May.\n\n# Joins")
    replace_in(
        copy / "tables/plans.md", "| `monthly_price` | REAL | |", "| `monthly_price` | REAL | In crowns. |"
    )
    text = reference_agent.context(copy, "plans", tokens=170).text
    assert "Nobody has paid since May.\n- monthly_price REAL: In crowns" in text
    assert "`business`" not in text


def test_a_suspected_trap_gives_no_advice_and_gives_way(copy):
    stated = Trap(TrapKind.INHERITED_FILTER, ("order_id",), "order_id NOT IN (7)", of="orders")
    doubted = Trap(TrapKind.SOFT_DELETE, ("reason",), "reason IS NULL", evidence="Most have one.").doubted(
        "Why?"
    )
    state_traps(copy, {"returns": [doubted, stated]})
    roomy, tight = (reference_agent.context(copy, "returns", tokens=n).text for n in (4_000, 150))
    assert roomy.index("Add `order_id NOT IN (7)`") < roomy.index("Only suspected")
    assert "reason IS NULL" not in roomy
    assert ("order_id NOT IN (7)" in tight, "suspected" in tight) == (True, False)


def test_a_page_is_broken_once_its_table_has_left_the_warehouse(copy):
    (copy / "takings.md").write_text(METRIC)
    replace_in(copy / "tables/orders.md", "title:", f"status: deprecated\n{REMOVED_KEY}: {{}}\ntitle:")
    context = reference_agent.context(copy, "takings")
    assert "(takings; broken)" in context.text
    assert "tables/orders" not in context.concepts
