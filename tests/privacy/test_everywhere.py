"""A value that becomes private leaves the whole bundle, whatever the run covers or a merge brings."""

import pytest

from reference_agent.guards.contributions import save_synthesis
from reference_agent.pipeline.writing import transaction
from tests.pipeline.test_merges import merge

PLANS = """
CREATE TABLE plans (code TEXT PRIMARY KEY, label TEXT);
INSERT INTO plans VALUES ('A1', 'MARKed one'), ('B2', 'MARKed two');
CREATE TABLE subs (id INTEGER PRIMARY KEY, plan_code TEXT REFERENCES plans);
INSERT INTO subs SELECT id, iif(id % 2, 'A1', 'B2') FROM orders;
"""
LABEL = ("--private-column", "plans.label")


@pytest.mark.parametrize(
    "scope",
    [("--include", "plans"), ("--include", "subs"), ("--include", "orders"), ("--concept", "tables/plans")],
)
def test_labels_leave_other_tables_in_a_partial_run(office, team, scope):
    team.sql(PLANS)
    team.answer("tables/subs", description="Each is on MARKed one or another plan.")
    office.run()
    assert "labels in" in team.text("tables/subs")
    team.model.respond = lambda request: None
    office.run(*LABEL, *scope)
    assert office.places_of("MARKed") == []
    office.run()
    assert office.places_of("MARKed") == [] and "`A1` (50%)" in team.text("tables/subs")


def test_no_samples_reaches_the_tables_that_a_run_leaves_out(office, team):
    office.run()
    office.run("--no-samples", "--include", "coupons")
    assert office.places_of() == office.places_of("refunded") == office.places_of("2.5 to") == []


def test_a_left_out_table_keeps_what_is_not_private(office, team):
    team.sql("ALTER TABLE staff ADD deleted_at DATE; UPDATE staff SET deleted_at = '2025-01-01' WHERE id < 6")
    office.run()
    team.edit("tables/staff", "Scripted meaning of team.", "Their shirts.")
    assert office.run("--private-column", "band", "--include", "orders") == {
        "staff.band": "by --private-column"
    }
    assert office.places_of() == [] and team.asked == ["datasets/shop"]
    for kept in ("`blue`", "Their shirts.", "Add `deleted_at IS NULL`"):
        assert kept in team.text("tables/staff")


def test_another_tables_example_that_compares_the_column_goes(office, team):
    sql = (
        "SELECT COUNT(*) AS n FROM orders JOIN staff USING (id) WHERE band = 'MARK' || '1' OR band = 'MARK1'"
    )
    team.answer("tables/orders", queries=[{"title": "Theirs", "sql": sql}])
    office.run()
    assert "tables/orders.md" in office.places_of()
    office.run("--private-column", "band", "--model", "none")
    assert office.places_of() == []


def test_a_saved_answer_loses_the_value_and_a_persons_text_is_reported(office, team):
    office.run()
    with transaction(team.bundle) as workspace:
        saved = save_synthesis(
            workspace, "Which bands?", "They are MARK0 and MARK1.", [], by="reference_agent/m"
        )
    team.append("tables/orders", "\n# Ours\n\nAsk those in MARK2.\n")
    office.run("--private-column", "band", "--model", "none")
    assert "They are … and …." in team.text(saved)
    assert office.places_of() == ["tables/orders.md"]
    assert "quotes a value that is now withheld" in office.notices("tables/orders")


@pytest.mark.parametrize("private_first", [True, False])
def test_a_merge_with_a_branch_from_before_brings_nothing_back(office, team, private_first):
    team.sql(PLANS)
    office.run()

    def hide():
        team.model.respond = lambda request: None
        office.run(*LABEL, "--private-column", "band")

    def go_on():
        team.sql(
            "INSERT INTO plans VALUES ('C3', 'MARKed six'); INSERT INTO staff VALUES (99, 'red', 'MARK1')"
        )
        team.reword("MARKed")
        team.enrich("--concept", "tables/subs", "--concept", "tables/staff", "--concept", "tables/plans")

    merge(team, *((hide, go_on) if private_first else (go_on, hide)))
    team.model.respond = lambda request: None
    office.run()
    assert office.places_of() == []
