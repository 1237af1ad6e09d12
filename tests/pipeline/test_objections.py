"""What the model is told of a table's inputs, and what comes of its objections and explanations."""

import pytest

from reference_agent.catalog import Column, Kind, Origin
from reference_agent.documents.descriptions.labels import is_only_labelled
from reference_agent.guards.objections import ObjectionText, Target, checked_objection
from reference_agent.guards.problems import BadPiece
from reference_agent.guards.text import Destination
from tests.pipeline.test_advice import DELETED, LINES, STAYS, inherited, queue, rules, traps
from tests.support.manifests import data_test, model, save_manifest

REASON = "Each row is a stay of its own."
ALL_STAYS = [{"title": "How many stays?", "sql": "SELECT COUNT(*) AS n FROM stays"}]
TARGETS = [
    Target("trap", "versions", ("Versions", "versions"), ("start_date", "end_date"), None),
    Target("trap", "age", ("Placeholder", "placeholder"), ("age",), None),
    Target("trap", "cost", ("Placeholder", "placeholder"), ("cost",), None),
    Target("trap", "deleted", ("Deleted rows", "soft-delete"), ("gone_at",), Origin.DBT),
    Target("key", "key", ("key", "grain"), ("number",), None),
    Target("join", "shop", ("join", "foreign key"), ("shop_id", "id", "shops"), None),
    Target("join", "user", ("join", "foreign key"), ("user_id", "id", "users"), None),
]


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        ({"about": "Versions"}, "versions"),
        ({"kind": "versions", "column": "end_date"}, "versions"),
        ({"about": "trap", "subject": "versions:end_date,start_date"}, "versions"),
        ({"trap": "`end_date` IS NULL"}, "versions"),
        ({"about": "trap", "reason": "These are no versions."}, "versions"),
        ("These rows are not versions of one thing.", "versions"),
        ({"about": "placeholder", "columns": ["cost"]}, "cost"),
        ({"about": "placeholders", "reason": "A cost of 0 means free."}, "cost"),
        ({"about": "key"}, "key"),
        ({"about": "Guessed key", "columns": "number"}, "key"),
        ({"about": "join", "columns": ["user_id"]}, "user"),
        ({"about": "foreign key to shops"}, "shop"),
        ({"about": "t.shop_id = shops.id"}, "shop"),
        ({"about": "soft_delete"}, "witnessed"),
        ({"about": "Deleted rows"}, "witnessed"),
        ({"about": "placeholder"}, "unknown-name"),
        ({"about": "join"}, "unknown-name"),
        ({"about": "snapshot", "columns": ["end_date"]}, "unknown-name"),
        ({"about": "none", "reason": "All is well."}, "unknown-name"),
        ({"about": "versions", "reason": " "}, "malformed"),
    ],
)
def test_an_objection_is_understood_however_it_names_its_subject(sent, expected):
    given = ObjectionText.model_validate(sent if isinstance(sent, str) else {"reason": "No."} | sent)
    try:
        assert checked_objection(given, TARGETS, Destination("t.md", ())).subject == expected
    except BadPiece as bad:
        assert bad.problem.rule == expected


@pytest.mark.parametrize("reason", ["Ask ann@example.com.", "See https://example.com/why."])
def test_a_reason_that_fails_a_guard_is_left_out(reason):
    given = ObjectionText(about="versions", reason=reason)
    assert checked_objection(given, TARGETS, Destination("t.md", ())).reason == ""


def message(team, table):
    return next(r.first_message for r in team.model.requests if r.subject == f"Concept: tables/{table}")


def items(team, *flags):
    return [(item["kind"], item["concept"]) for item in queue(team, *flags)["items"]]


def test_an_objected_trap_is_suspected_at_once_and_stays_so_while_the_model_objects(team):
    team.sql(STAYS + "CREATE VIEW tiers AS SELECT * FROM stays")
    team.answer("tables/stays", objections=[{"about": "Versions", "reason": REASON}], queries=ALL_STAYS)
    assert team.enrich()["dropped"] == []
    first = message(team, "stays")
    assert team.asked.count("tables/stays") == 1
    assert [trap.suspected for name in ("stays", "tiers") for trap in traps(team, name, "versions")] == [
        True
    ] * 2
    assert ALL_STAYS[0]["sql"] in team.text("tables/stays")
    assert rules(team, ALL_STAYS[0]["sql"]) == []
    [item] = queue(team)["items"]
    assert item["sides"][1] == {"who": "the model", "says": REASON}

    before = team.files()
    team.enrich()
    assert (team.files(), team.asked) == (before, [])

    team.enrich("--force")
    assert message(team, "stays").startswith(first.partition("\n\n## Facts")[0])
    assert REASON in message(team, "stays")
    assert traps(team, "stays", "versions")[0].suspected

    team.answer("tables/stays")
    team.enrich("--force")
    assert (traps(team, "tiers", "versions")[0].suspected, items(team)) == (False, [])


def test_the_parts_of_an_objected_parent_lose_their_filter_in_the_same_run(team):
    team.sql(DELETED + LINES)
    team.answer("tables/orders", objections=[{"about": "Deleted rows", "reason": REASON}])
    team.enrich()
    assert inherited(team, "order_lines") == inherited(team, "line_taxes") == []
    before = team.files()
    team.enrich()
    assert team.files() == before


def test_an_objection_to_a_carried_trap_is_asked_about(team):
    team.sql(STAYS + "CREATE VIEW tiers AS SELECT * FROM stays")
    team.answer("tables/tiers", objections=[{"about": "Versions", "reason": REASON}])
    team.enrich()
    assert items(team) == [("suspected-trap", "tables/tiers")]


@pytest.mark.parametrize(("queries", "calls"), [([], 1), (ALL_STAYS, 3)])
def test_a_witness_outweighs_an_objection(team, tmp_path, queries, calls):
    team.sql(STAYS)
    key = data_test("unique", "stays", "customer_id", config={"where": "is_current"})
    team.answer("tables/stays", objections=[{"about": "Versions", "reason": REASON}], queries=queries)
    team.enrich("--dbt", save_manifest(tmp_path, model("stays"), key))
    answers = [result for request in team.model.requests for result in request.tool_results]
    assert team.asked.count("tables/stays") == calls
    assert any("dbt as its witness" in answer for answer in answers) == bool(queries)
    assert (traps(team, "stays", "versions")[0].suspected, items(team)) == (False, [])


@pytest.mark.parametrize("choice", ["keep", "reject"])
def test_a_guessed_key_and_an_inferred_join_go_to_the_queue(team, choice):
    team.sql("CREATE TABLE visits AS SELECT id AS visit_id, customer_id FROM orders")
    objections = [{"about": about, "reason": REASON} for about in ("key", "join", "snapshot")]
    team.answer("tables/visits", objections=objections)
    [dropped] = team.enrich()["dropped"]
    assert "snapshot" in dropped["message"]
    assert items(team) == [("doubted-join", "tables/visits"), ("doubted-key", "tables/visits")]
    join = queue(team)["items"][0]["id"]
    assert items(team, "--settle", join, "--choose", choice, "--by", "ada") == [
        ("doubted-key", "tables/visits")
    ]
    assert ("visits.customer_id = customers.id" in team.text("tables/visits")) == (choice == "keep")


def test_a_declared_key_or_join_is_beyond_objection(team):
    team.answer("tables/orders", objections=[{"about": about, "reason": REASON} for about in ("key", "join")])
    assert (team.enrich()["dropped"], items(team)) == ([], [])


@pytest.mark.parametrize("flags", [(), ("--include", "coupons")])
def test_a_value_that_turns_private_leaves_reasons_and_explanations(team, tmp_path, flags):
    team.sql(STAYS + "UPDATE stays SET tier = 'Platinum' WHERE tier = 'T1'")
    team.answer(
        "tables/stays",
        objections=[{"about": "Versions", "reason": "Platinum stays overlap."}],
        columns=[{"name": "tier", "description": "The best is Platinum."}],
    )
    team.enrich("--dbt", save_manifest(tmp_path, model("stays", columns={"tier": "TODO"})))
    assert "Platinum" in team.columns("tables/stays")["tier"]
    team.enrich("--model", "none", "--private-column", "stays.tier", *flags)
    assert team.holds("Platinum") == []
    assert traps(team, "stays", "versions")[0].suspected


@pytest.mark.parametrize(
    ("name", "description", "expected"),
    [
        ("total", "TODO", True),
        ("total", "TBD: ask finance what this is.", True),
        ("total", "-", True),
        ("vbeln", "Sales Document", True),
        ("orderLineId", "Order line id.", True),
        ("total", "Net value (From raw.orders.total.)", True),
        ("total", "In cents.", False),
        ("total", "Amount paid in cents", False),
        ("total", "税込みの注文金額を円単位で表したもの", False),
        ("total", "", False),
    ],
)
def test_a_label_is_told_from_a_description(name, description, expected):
    column = Column((name,), type="TEXT", kind=Kind.TEXT, description=description)
    assert is_only_labelled(column) == expected


def test_a_label_is_explained_beside_it_until_it_is_a_description(team, tmp_path):
    def run(total, *flags):
        columns = {"total": total, "status": "Whether the money was kept."}
        team.enrich("--dbt", save_manifest(tmp_path, model("orders", columns=columns)), *flags)
        return team.columns("tables/orders")

    columns = run("TODO")
    assert columns["total"].startswith("TODO Scripted meaning of total.")
    assert columns["status"] == "Whether the money was kept."
    before = team.files()
    assert (run("TODO"), team.files(), team.asked) == (columns, before, [])
    assert run("TODO", "--force") == columns
    assert run("What was paid, in euros.", "--model", "none")["total"] == "What was paid, in euros."


def test_the_model_is_told_of_the_inputs_and_of_no_unrelated_table(team, tmp_path):
    team.sql(
        DELETED + "CREATE VIEW sales AS SELECT status, SUM(total) AS takings FROM orders GROUP BY status"
    )
    orders = model("orders", columns={"total": "Paid, in euros."}, description="One row a checkout.")
    team.enrich("--dbt", save_manifest(tmp_path, orders))
    team.enrich("--force")
    told = message(team, "sales")
    assert "tables/orders: One row a checkout.\n  - **Deleted rows:**" in told
    assert "In orders:\n  `takings`, from `total`: Paid, in euros." in told
    assert "  `status`:" not in told  # which only the model has described
    assert "coupons" not in told
