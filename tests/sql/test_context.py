"""`context`: which concepts a question gets, and within what size."""

import shutil

import pytest

import reference_agent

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
