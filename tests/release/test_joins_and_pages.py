"""What earlier versions kept of joins and pages becomes decisions and claims."""

import json

import pytest

from reference_agent.catalog import Origin
from reference_agent.catalog.claims import Deprecated, JoinsTo, UsualFilter, Values
from reference_agent.okf.bundle import Bundle
from reference_agent.store.claims import ClaimStore
from reference_agent.store.migrations import open_state
from tests.release.test_frozen_bundle import joins_of


def test_a_pages_findings_become_its_claims(frozen):
    [path] = frozen.bundle.glob(".reference-agent/pages/*.json")
    more = {
        "value_lists": [{"concept_id": "tables/orders", "column": "status", "values": ["new", "paid"]}],
        "advice": [
            {"concept_id": "tables/orders", "filter": "total > 0"},
            {"concept_id": "tables/depots", "deprecated": True, "superseded_by": "tables/products"},
        ],
    }
    path.write_text(json.dumps(json.loads(path.read_text()) | more))
    claims = ClaimStore(open_state(Bundle(frozen.bundle))).made_by(Origin.PAGE)
    assert {(claim.table, claim.statement) for claim in claims} == {
        ("orders", JoinsTo(("promo",), "coupons", ("id",))),
        ("orders", Values("status", ("new", "paid"))),
        ("orders", UsualFilter("total > 0")),
        ("depots", Deprecated(superseded_by="products")),
    }
    assert {claim.place.title for claim in claims} == {"Orders"}


@pytest.mark.slow
def test_edits_of_version_1_s_join_documents_count(frozen, cli):
    folder = frozen.bundle / "references/joins"
    (folder / "customers__orders.md").unlink()
    edited = folder / "orders__products.md"
    edited.write_text(edited.read_text().replace("  columns: [product_id]", "  columns: [origin]"))
    source = ["--source", "sqlite", "--dataset", frozen.database]
    assert cli("enrich", *source, "--out", frozen.bundle, "--model", "none").status == 0
    joins = {ends: basis for ends, basis in joins_of(frozen.bundle).items() if ends[0] == "orders"}
    assert {ends[2] for ends in joins} == {"products", "depots", "coupons"}
    assert [(ends[1], joins[ends]) for ends in joins if ends[2] == "products"] == [("origin", "person")]
