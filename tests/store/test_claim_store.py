from dataclasses import replace

from reference_agent.catalog import Origin
from reference_agent.catalog.claims import (
    CheckedClaim,
    Claim,
    Description,
    JoinsTo,
    Key,
    Outcome,
    Personal,
    Place,
    RowRule,
    UsualFilter,
    Verdict,
)
from reference_agent.okf.bundle import Bundle
from reference_agent.store.claims import ClaimStore
from reference_agent.store.state import State

KEY = Claim("orders", Key(("id",)), Origin.DBT, Place("test.shop.unique_id"))
MARK = Claim("sales.people", Personal("nick"), Origin.DBT)


def opened(folder, saves=True):
    state = State(Bundle(folder))
    state.saves = saves
    return ClaimStore(state)


def claims_in(folder):
    return [checked.claim for checked in opened(folder)]


def test_statements_with_the_same_fields_come_back_as_what_they_were(tmp_path):
    statements = [RowRule("a > 0"), UsualFilter("a > 0"), JoinsTo(("a",), "b", ("id",)), Description("Ä | b")]
    claims = [Claim("orders", statement, Origin.PAGE) for statement in statements]
    opened(tmp_path).replace(Origin.PAGE, claims)
    assert claims_in(tmp_path) == claims


def test_a_claim_leaves_only_when_its_own_origin_no_longer_makes_it(tmp_path):
    opened(tmp_path).replace(Origin.DBT, [KEY, MARK])
    opened(tmp_path).replace(Origin.HISTORY, [])
    assert claims_in(tmp_path) == [KEY, MARK]
    opened(tmp_path).replace(Origin.DBT, [], was_read=lambda claim: claim.table == "orders")
    assert claims_in(tmp_path) == [MARK]
    opened(tmp_path).replace(Origin.DBT, [])
    assert not list(tmp_path.glob(".reference-agent/claims/*/*"))


def test_a_claim_that_is_made_again_keeps_its_verdict(tmp_path):
    store = opened(tmp_path)
    store.replace(Origin.DBT, [KEY])
    checked = CheckedClaim(KEY, Verdict(Outcome.REFUTED, 10, 2))
    store.keep_verdicts("orders", [checked])
    other = replace(KEY, statement=Key(("code",)))
    opened(tmp_path).replace(Origin.DBT, [KEY, other])
    assert list(opened(tmp_path)) == [checked, CheckedClaim(other)]


def test_the_strongest_origin_comes_first(tmp_path):
    store = opened(tmp_path, saves=False)
    for origin in (Origin.MODEL, Origin.PERSON, Origin.PAGE):
        store.replace(origin, [Claim("orders", Description(origin.value), origin)])
    assert [said.text for said, _ in store.said("orders", Description)] == ["person", "page", "model"]
    assert not list(tmp_path.iterdir())
