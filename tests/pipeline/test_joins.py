import shutil
import sqlite3
from contextlib import closing

import pytest
import yaml

from reference_agent.documents.joins.fields import JOINS_KEY
from reference_agent.okf.bundle import Bundle
from reference_agent.retrieval.library import Library
from tests.support.model_server import Call, well_behaved
from tests.support.site_fixtures import page
from tests.support.team_fixtures import files_of

NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {})"
DEPOTS = f"""
CREATE TABLE depots (id INTEGER, backup_id INTEGER, town TEXT);
CREATE TABLE parcels (id INTEGER, depot_id INTEGER, hub INTEGER, weight REAL);
{NUMBERS.format(20)} INSERT INTO depots SELECT i, 21 - i, 'town ' || i FROM n;
{NUMBERS.format(200)} INSERT INTO parcels SELECT i, i % 10 + 1, i % 20 + 1, i / 2.0 FROM n;
"""
VERSIONS = f"""
CREATE TABLE stores (store_sk INTEGER, store_id INTEGER, valid_from DATE, valid_to DATE);
CREATE TABLE sales (id INTEGER, shop INTEGER, sold_on DATE, amount REAL);
{NUMBERS.format(10)} INSERT INTO stores SELECT i, i, '2024-01-01', '2024-07-01' FROM n;
{NUMBERS.format(10)} INSERT INTO stores SELECT i + 10, i, '2024-07-01', '2099-01-01' FROM n;
{NUMBERS.format(100)}
INSERT INTO sales SELECT i, i % 10 + 1, date('2024-01-02', (3 * i) || ' days'), 1 FROM n;
"""
DOCUMENT = "references/joins/depots__parcels"
INFERRED = "parcels.depot_id = depots.id"
DATED = (
    "sales.shop = stores.store_id AND sales.sold_on >= stores.valid_from AND sales.sold_on < stores.valid_to"
)


@pytest.fixture
def post(team):
    team.sql(DEPOTS)
    night(team)
    return team


def night(team, *flags, days=0, status=0):
    team.wait(days)
    return team.enrich("--model", "none", *flags, status=status)


def entries(team, child="parcels"):
    """As a program with a YAML 1.1 library reads them."""
    fronts = (yaml.safe_load(text.split("---\n")[1]) for text in team.concept_files().values())
    return [entry for front in fronts for entry in front.get(JOINS_KEY, []) if entry["from"] == child]


def stated(team, child="parcels"):
    return [(e["columns"][0], e["to"], e["to_columns"][0], e["basis"]) for e in entries(team, child)]


def choose(team, action, condition, status=0):
    ran = team.cli("join", action, condition, "--bundle", team.bundle)
    assert ran.status == status, ran
    return ran.out + ran.err


def settles(team):
    before = team.files()
    night(team)
    return team.files() == before


def path_rows(team, start, goal):
    sql = Library(Bundle(team.bundle)).join_path(start, goal).split("```sql\n")[1].split("```")[0]
    with closing(sqlite3.connect(team.database)) as connection:
        return len(connection.execute(sql).fetchall())


def test_a_join_says_what_it_does_to_rows(team):
    team.sql(DEPOTS + "INSERT INTO parcels (depot_id) VALUES (1), (1), (77), (77), (88)")
    night(team)
    [entry] = entries(team)
    assert (entry["parent_share"], entry["usual_children"], entry["most_children"]) == (0.5, 20, 22)
    assert entry["orphans"] == ["77", "88"]
    assert "usually 20, and at most 22" in team.text(DOCUMENT) and "most often `77`, `88`" in team.text(
        DOCUMENT
    )


@pytest.mark.parametrize("flags", [["--no-samples"], ["--private-column", "parcels.depot_id"]])
def test_values_without_a_parent_leave_when_they_become_private(team, flags):
    team.sql(DEPOTS + "INSERT INTO parcels (depot_id) VALUES (7654321)")
    night(team)
    assert f"{DOCUMENT}.md" in team.holds("7654321")
    night(team, *flags)
    assert stated(team) and team.holds("7654321") == []


@pytest.mark.slow
def test_runs_over_some_of_the_tables_leave_the_others_alone_and_meet_in_the_end(team):
    team.sql(DEPOTS + "INSERT INTO parcels (depot_id) VALUES (77)")
    night(team, "--exclude", "parcels")
    night(team, "--include", "parcels")
    assert stated(team) == []
    night(team)
    before = files_of(team.bundle / ".reference-agent" / "joins")
    for flag in ("--include", "--exclude"):
        night(team, flag, "parcels")
        assert entries(team)[0]["orphans"] == ["77"]
        assert files_of(team.bundle / ".reference-agent" / "joins") == before


def test_a_nights_new_rows_leave_a_join_as_it_is_unless_they_say_something_new(team):
    team.sql(DEPOTS + "INSERT INTO parcels (depot_id) VALUES (77), (1), (1)")
    night(team)
    team.sql("INSERT INTO parcels (depot_id) VALUES (2), (3), (4), (5), (6), (7)")
    assert night(team, days=8)["updated"] == ["tables/parcels"]
    team.sql("INSERT INTO parcels (depot_id) VALUES (1)")
    assert night(team, days=8)["updated"] == [DOCUMENT, "tables/parcels"] and "at most 23" in team.text(
        DOCUMENT
    )


def test_an_added_join_is_shown_at_once_and_measured_on_the_next_run(post):
    assert DOCUMENT in choose(post, "add", "depots.id = parcels.hub")
    assert "the next run of enrich measures it" in post.text("tables/parcels")
    night(post)
    [added] = [entry for entry in entries(post) if entry["basis"] == "person"]
    assert (added["columns"], added["cardinality"], added["match"]) == (["hub"], "many-to-one", 1)
    assert settles(post)
    night(post, "--force")
    assert len(stated(post)) == 2


def test_a_rejected_join_appears_nowhere_until_it_is_added(post):
    choose(post, "reject", "depots.id = parcels.depot_id")
    for flags in ([], ["--force"]):
        night(post, *flags, days=8)
        assert stated(post) == [] and post.holds(INFERRED) == []
        assert "no joins" in Library(Bundle(post.bundle)).join_path("parcels", "depots")
    found = post.cli("check", f"SELECT 1 FROM parcels JOIN depots ON {INFERRED}", "--bundle", post.bundle)
    assert found.status == 1 and "rejected" in found.out
    choose(post, "add", INFERRED)
    night(post)
    assert stated(post) == [("depot_id", "depots", "id", "person")] and entries(post)[0]["match"] == 1
    assert not post.document(DOCUMENT).deprecated and settles(post)


def test_a_declared_join_can_be_rejected_too(post):
    choose(post, "reject", "orders.customer_id = customers.id")
    night(post, days=8)
    assert stated(post, "orders") == []


@pytest.mark.slow
def test_the_model_cannot_bring_a_rejected_join_back(post):
    choose(post, "reject", INFERRED)
    post.answer("tables/parcels", joins=[{"columns": ["depot_id"], "table": "depots", "to_columns": ["id"]}])
    post.enrich()
    assert stated(post) == []


@pytest.mark.parametrize(
    ("condition", "cause"),
    [("parcels.depot = depots.id", "no column `depot`"), ("parcels.id > depots.id", "must equate")],
)
def test_a_bad_condition_changes_nothing(post, condition, cause):
    before = post.files()
    assert cause in choose(post, "add", condition, status=2)
    assert post.files() == before


@pytest.mark.slow
@pytest.mark.parametrize("restore", ["force", "add", "file"])
def test_a_deleted_document_stays_away_until_it_is_asked_for(post, restore):
    text = post.text(DOCUMENT)
    post.path(DOCUMENT).unlink()
    for days in (0, 8):
        night(post, days=days)
        assert not post.path(DOCUMENT).exists() and "depots" not in post.text("tables/parcels")
    if restore == "add":
        choose(post, "add", INFERRED)
    elif restore == "file":
        post.path(DOCUMENT).write_text(text)
    night(post, *(["--force"] if restore == "force" else []))
    assert [join[:3] for join in stated(post)] == [("depot_id", "depots", "id")]


def test_starting_afresh_or_moving_a_document_rejects_nothing(post):
    post.path(DOCUMENT).rename(post.path("references/depot"))
    night(post)
    assert len(stated(post)) == 1 and not post.path(DOCUMENT).exists()
    for path in post.concept_files():
        (post.bundle / path).unlink()
    night(post)
    assert len(stated(post)) == 1


@pytest.mark.parametrize(
    ("old", "new"), [("to_columns: [id]", "to_columns: [backup_id]"), ("= depots.id", "= depots.backup_id")]
)
def test_an_edited_join_stays_corrected(post, old, new):
    post.edit(DOCUMENT, old, new)
    for flags in ([], ["--force"]):
        night(post, *flags, days=8)
        assert stated(post) == [("depot_id", "depots", "backup_id", "person")]
        assert post.holds(INFERRED) == [] and post.text(DOCUMENT).count("```sql") == 1
    assert entries(post)[0]["match"] == 1 and settles(post)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("  basis:", f"  on: {INFERRED} AND depots.id > 5\n  note: mine\n  basis:"),
        ("= depots.id\n", "= depots.id\n  and depots.id > 5\n"),
    ],
)
def test_a_condition_added_by_hand_is_measured_and_used_whole(post, old, new):
    post.edit(DOCUMENT, old, new)
    night(post)
    [entry] = entries(post)
    assert (entry["on"], entry["match"]) == (f"{INFERRED} AND depots.id > 5", 0.5)
    assert ("note" in entry) == ("note" in new)
    assert path_rows(post, "parcels", "depots") == path_rows(post, "depots", "parcels") == 100
    assert post.text(DOCUMENT).count("```sql") == 1 and settles(post)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("to: depots", "to: customers"),
        ("depots\n  ON parcels.depot_id = depots", "customers\n  ON parcels.depot_id = customers"),
    ],
)
@pytest.mark.slow
def test_a_join_that_is_edited_to_another_parent_moves_to_that_pairs_document(post, old, new):
    post.edit(DOCUMENT, old, new)
    for days in (0, 8):
        night(post, days=days)
        assert stated(post) == [("depot_id", "customers", "id", "person")] and entries(post)[0]["match"] == 1
    assert post.document(DOCUMENT).deprecated and settles(post)


def test_an_edit_that_makes_no_sense_is_reported_and_left(post):
    post.edit(DOCUMENT, "= depots.id", "= depots.code")
    text = post.text(DOCUMENT)
    [failure] = night(post, status=1)["failed"]
    assert "no column `code`" in failure["message"] and post.text(DOCUMENT) == text


def test_a_persons_condition_follows_a_renamed_table(post):
    choose(post, "add", "parcels.hub = depots.id AND depots.id > 5")
    post.sql("ALTER TABLE depots RENAME TO bases")
    night(post)
    night(post)
    [entry] = entries(post)[-1:]
    assert (entry["on"], entry["match"]) == ("parcels.hub = bases.id AND bases.id > 5", 0.75)


def test_a_persons_join_outlasts_a_column_that_goes_and_returns(post):
    choose(post, "add", "parcels.hub = depots.id")
    post.sql("ALTER TABLE parcels RENAME hub TO away; UPDATE parcels SET away = 'x' || away")
    night(post)
    assert len(stated(post)) == 1
    post.sql("ALTER TABLE parcels RENAME away TO hub; UPDATE parcels SET hub = substr(hub, 2)")
    night(post)
    assert ("hub", "depots", "id", "person") in stated(post)


@pytest.mark.parametrize(
    ("damage", "repair", "warning"),
    [
        (
            f"{NUMBERS.format(20)} INSERT INTO depots SELECT depots.* FROM depots, n",
            "DELETE FROM depots WHERE rowid > 20",
            "multiplies rows",
        ),
        (
            "UPDATE parcels SET depot_id = depot_id + 900 WHERE depot_id > 3",
            "UPDATE parcels SET depot_id = depot_id % 900",
            "every row found a parent before, and now 30% do",
        ),
        ("DELETE FROM depots", "INSERT INTO depots SELECT * FROM copy", "cannot be measured"),
    ],
)
def test_a_weakened_join_stays_with_a_warning_until_the_night_of_the_repair(post, damage, repair, warning):
    post.sql(f"CREATE TABLE copy AS SELECT * FROM depots; {damage}")
    report = night(post, days=8)
    assert stated(post) == [("depot_id", "depots", "id", "inferred")]
    assert any(warning in notice["message"] for notice in report["notices"])
    assert all(warning in post.text(name) for name in (DOCUMENT, "tables/parcels", "tables/depots"))
    assert warning in Library(Bundle(post.bundle)).join_path("parcels", "depots") and settles(post)
    post.sql(repair)
    night(post, days=1)
    assert (entries(post)[0]["cardinality"], entries(post)[0]["match"]) == ("many-to-one", 1)
    assert post.holds(warning) == [] and "**Rows:** 20" in post.text("tables/depots")


def test_a_dated_join_keeps_its_condition_when_its_parent_gains_duplicates(team):
    team.sql(VERSIONS.replace("shop", "store_id"))
    night(team)
    [before] = entries(team, "sales")
    team.sql("INSERT INTO stores SELECT * FROM stores WHERE store_sk < 3")
    night(team, days=8)
    [after] = entries(team, "sales")
    assert after["on"] == before["on"] and after["had_unique_parent"]


def test_a_join_that_an_earlier_release_inferred_has_no_claim_to_stay(post):
    shutil.rmtree(post.bundle / ".reference-agent" / "joins")
    post.edit(DOCUMENT, "columns: [depot_id]", "columns: [hub]")
    post.edit(DOCUMENT, "parcels.depot_id", "parcels.hub")
    night(post)
    assert stated(post) == [("depot_id", "depots", "id", "inferred")]


def test_a_weakened_join_gives_way_to_a_better_parent(post):
    post.sql("CREATE TABLE new_depots AS SELECT * FROM depots; DELETE FROM depots WHERE id > 3")
    night(post, days=8)
    assert stated(post) == [("depot_id", "new_depots", "id", "inferred")]


def test_parents_that_cannot_be_told_apart_are_left_to_a_person(team):
    team.sql(
        DEPOTS
        + "CREATE TABLE north_depots AS SELECT id FROM depots; ALTER TABLE depots RENAME TO south_depots"
    )
    [notice] = night(team)["notices"]
    assert stated(team) == [] and "join add" in notice["message"]
    assert "`north_depots` and `south_depots` equally" in team.text("tables/parcels") and settles(team)
    choose(team, "reject", "parcels.depot_id = north_depots.id")
    assert night(team)["notices"] == [] and stated(team) == [("depot_id", "south_depots", "id", "inferred")]
    assert team.holds("equally") == []


@pytest.mark.slow
def test_the_model_may_propose_a_condition(team):
    team.sql(VERSIONS)
    proposal = {"columns": ["shop"], "table": "stores", "to_columns": ["store_id"]}
    team.answer("tables/sales", joins=[proposal | {"on": DATED}])
    team.enrich()
    [entry] = entries(team, "sales")
    assert (entry["on"], entry["cardinality"], entry["basis"]) == (DATED, "many-to-one", "proposed")


@pytest.mark.slow
@pytest.mark.parametrize("command", ["enrich", "ingest"])
def test_a_pages_condition_is_kept_whole(team, tmp_path, site, command):
    team.sql(VERSIONS)
    text = "Join sales to stores on the shop, with the day of the sale within the validity of the store."
    join = {
        "table": "sales",
        "columns": ["shop"],
        "to_table": "stores",
        "to_columns": ["store_id"],
        "on": DATED,
    }
    reference = {
        "kind": "join",
        "title": "Stores",
        "description": "Dated.",
        "body": "",
        "quote": text,
        "join": join,
    }

    def respond(request):
        is_page = request.subject.startswith("Page: ")
        return Call("record_findings", references=[reference]) if is_page else well_behaved(request)

    team.model.respond = respond
    if command == "ingest":
        (tmp_path / "page.md").write_text(f"# Stores\n\n{text}\n")
        night(team)
        assert team.cli("ingest", tmp_path / "page.md", "--bundle", team.bundle).status == 0
        night(team)
    else:
        site.pages["/stores"] = page("Stores", text)
        team.enrich("--web-seed", f"{site.url}/stores")
    [entry] = entries(team, "sales")
    assert (entry["on"], entry["match"], entry["basis"]) == (DATED, 1, "documented")
    assert path_rows(team, "sales", "stores") == 100
