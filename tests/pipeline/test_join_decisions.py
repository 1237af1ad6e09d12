"""A person's word on a join is one decision, and what is shown follows from those that stand."""

import json
import shutil

import pytest

from reference_agent.catalog.claims import JoinsTo, NoJoin
from reference_agent.okf.bundle import Bundle
from reference_agent.pipeline.decisions.joins import choose_join, show_decisions
from reference_agent.pipeline.writing import transaction
from reference_agent.store.decisions import Decisions
from reference_agent.store.migrations import open_state
from tests.pipeline.test_joins import DEPOTS, DOCUMENT, INFERRED, choose, entries, night, settles, stated

ENDS = ("depot_id",), "depots", ("id",)
AS_INFERRED = [("depot_id", "depots", "id", "inferred")]


@pytest.fixture
def post(team):
    team.sql(DEPOTS)
    night(team)
    return team


def decided(team):
    return list(Decisions(open_state(Bundle(team.bundle))))


def take_back(team):
    with transaction(team.bundle) as workspace:
        decisions = Decisions(workspace.state)
        [claim] = decisions
        decisions.take_back(claim)
        show_decisions(workspace, claim.table, claim.statement.to_table)


def test_a_rejection_says_who_made_it_and_what_it_replaced(post):
    choose_join(post.bundle, INFERRED, is_right=False, by="human:ada")
    [claim] = decided(post)
    assert (claim.table, claim.statement, claim.signature.by) == ("parcels", NoJoin(*ENDS), "human:ada")
    assert claim.signature.replaced == "the join that the data gave"


@pytest.mark.parametrize("how", ["reject", "add", "edit", "delete"])
def test_a_decision_that_is_taken_back_leaves_the_join_as_it_was(post, how):
    before, condition = entries(post), f"{INFERRED} AND depots.id > 5"
    if how == "delete":
        post.path(DOCUMENT).unlink()
    elif how == "edit":
        post.edit(DOCUMENT, INFERRED, condition)
    else:
        choose(post, how, condition)
    night(post)
    said = {"reject": NoJoin(*ENDS), "delete": NoJoin(*ENDS, by_deletion=True)}
    assert [claim.statement for claim in decided(post)] == [said.get(how, JoinsTo(*ENDS, condition))]
    take_back(post)
    assert entries(post) == before and INFERRED in post.text("tables/parcels")
    night(post)
    assert entries(post) == before and decided(post) == []


def test_a_rejection_holds_when_a_merge_brings_back_the_document(post):
    text = post.text(DOCUMENT)
    choose(post, "reject", INFERRED)
    post.path(DOCUMENT).write_text(text)
    night(post)
    assert stated(post) == [] and settles(post)


def test_a_decision_that_arrives_alone_takes_effect(post):
    Decisions(open_state(Bundle(post.bundle))).record("parcels", JoinsTo(("hub",), "depots", ("id",)))
    night(post)
    assert stated(post) == [*AS_INFERRED, ("hub", "depots", "id", "person")]
    assert entries(post)[1]["match"] == 1


def test_a_persons_join_outlasts_the_state(post):
    choose(post, "add", "parcels.hub = depots.id")
    shutil.rmtree(post.bundle / ".reference-agent")
    night(post)
    assert stated(post) == [*AS_INFERRED, ("hub", "depots", "id", "person")]
    assert len(decided(post)) == 1


def test_a_deletion_that_version_2_recorded_holds_and_can_be_taken_back(post):
    state = post.bundle / ".reference-agent"
    [pair] = state.glob("joins/pairs/depots-parcels-*")
    record = {"tables": ["depots", "parcels"]}
    join = dict(zip(("columns", "to_table", "to_columns"), ENDS, strict=True), table="parcels")
    pair.write_text(json.dumps(record | {"document": DOCUMENT}))
    (state / "joins/rejected").mkdir()
    deleted = {"is_deleted": True, "deleted": [join | {"basis": "inferred"}]}
    (state / "joins/rejected" / pair.name).write_text(json.dumps(record | deleted))
    post.path(DOCUMENT).unlink()
    night(post)
    assert stated(post) == [] and not list(state.glob("joins/rejected/*"))
    take_back(post)
    night(post)
    assert stated(post) == AS_INFERRED and entries(post)[0]["match"] == 1


def test_the_join_of_a_table_that_is_deprecated_but_still_there_can_be_rejected(post):
    post.edit("tables/depots", "\ntitle:", "\nstatus: deprecated\ntitle:")
    night(post)
    assert choose_join(post.bundle, INFERRED, is_right=False).was_stated
    assert "parcels.depot_id" not in post.text("tables/depots") + post.text("tables/parcels")
