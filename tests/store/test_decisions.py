"""The store of decisions. A merge is the union of two states' files."""

import shutil
from dataclasses import replace

import pytest

from reference_agent.catalog.claims import Dismissal, HasTrap, JoinsTo, NoJoin, NoTrap, Signature
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.okf.bundle import Bundle
from reference_agent.store.decisions import Decisions
from reference_agent.store.renames import Rename
from reference_agent.store.state import State

JOIN, NO_JOIN = JoinsTo(("shop",), "shops", ("id",)), NoJoin(("shop",), "shops", ("id",))
TRAP = Trap(TrapKind.SOFT_DELETE, ("gone",))
RENAME = Rename("orders", "gone", "left", {"gone": '"left"', "orders.gone": 'orders."left"'})


@pytest.fixture
def branch(tmp_path, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1767225600")

    def open_branch(name="main", *merged):
        (tmp_path / name).mkdir(exist_ok=True)
        for other in merged:
            shutil.copytree(tmp_path / other, tmp_path / name, dirs_exist_ok=True)
        return Decisions(State(Bundle(tmp_path / name)))

    return open_branch


def statements(decisions):
    return [claim.statement for claim in decisions]


def test_the_latest_stands_and_taking_it_back_restores_the_one_before(branch):
    first = branch().record("orders", JOIN, "human:ada")
    assert branch().record("orders", JOIN, "human:bo") == first
    second = branch().record("orders", NO_JOIN, "human:bo", "a join")
    assert list(branch()) == [second]
    assert second.signature.at > first.signature.at
    decisions = branch()
    decisions.take_back(next(iter(decisions)))
    assert list(decisions) == list(branch()) == [first]
    assert branch().record("orders", NO_JOIN, "human:bo", "a join") in branch()


def test_two_branches_agree_on_what_stands(branch):
    branch("one").record("orders", JOIN, "human:ada")
    branch("other").record("shops", NoJoin(("id",), "orders", ("shop",)), "human:bo")
    assert len(branch("a", "one", "other").history()) == 2
    assert len(statements(branch("a"))) == 1
    assert list(branch("a")) == list(branch("b", "other", "one"))


def test_what_was_taken_back_stays_so_when_another_branch_has_it(branch):
    undated = Signature("", "", settles="8e52cc78")
    branch("other").record("orders", Dismissal("refuted-claim"), signature=undated)
    decisions = branch()
    decisions.take_back(decisions.record("orders", Dismissal("refuted-claim"), signature=undated))
    assert list(branch("main", "other")) == []
    branch().record("orders", Dismissal("refuted-claim"), signature=undated)
    assert list(branch()) == []


def test_a_decision_follows_a_rename_on_another_branch(branch):
    trap = replace(TRAP, filter="GONE IS NULL AND kind <> 'gone' AND foregone = gone(1)")
    branch().record("orders", HasTrap(trap))
    branch().record("shops", JoinsTo(("gone",), "orders", ("gone",), "shops.gone = orders.gone + 1"))
    branch("night").note_rename(RENAME)
    branch("night").note_rename(Rename("orders", "", "sales", {"orders": "sales"}))
    merged = branch("main", "night")
    [said] = merged.said("sales", HasTrap)
    assert said.trap.columns == ("left",)
    assert said.trap.filter == "\"left\" IS NULL AND kind <> 'gone' AND foregone = gone(1)"
    assert merged.said("shops", JoinsTo) == [
        JoinsTo(("gone",), "sales", ("left",), 'shops.gone = sales."left" + 1')
    ]


def test_a_name_that_is_used_again_is_another_column(branch):
    decisions = branch()
    decisions.record("orders", NoTrap(TRAP))
    decisions.note_rename(RENAME)
    decisions.note_rename(RENAME)
    [rename] = decisions.renames
    decisions.note_rename(replace(rename, is_over=True))
    decisions.record("orders", HasTrap(TRAP))
    assert set(statements(branch())) == {NoTrap(replace(TRAP, columns=("left",))), HasTrap(TRAP)}


@pytest.mark.parametrize("damage", ["", "<<<<<<< HEAD\n{}", '{"table": "orders"}'])
def test_a_damaged_file_is_named_and_kept(branch, tmp_path, damage):
    branch().record("orders", JOIN)
    [path] = (tmp_path / "main").rglob("orders-*.json")
    path.write_text(damage)
    decisions = branch()
    assert list(decisions) == []
    assert decisions.unreadable == [path.relative_to(tmp_path / "main").as_posix()]
    assert path.read_text() == damage
