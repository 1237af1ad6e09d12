"""Only what changed is done again, and what leaves the source is deprecated."""

import re
import shutil
import subprocess

import pytest

from reference_agent.engines.protocol import NotAffordable, QueryError
from reference_agent.engines.sqlite.source import SQLiteSource
from reference_agent.okf import trust


def test_an_unchanged_night_costs_and_changes_nothing(team):
    team.enrich()
    team.cli("visualize", "--bundle", team.bundle)
    before = team.files()
    for days in (1, 30):
        team.wait(days)
        report = team.enrich()
        assert (team.asked, report["updated"]) == ([], [])
        assert team.files() == before


def test_a_bundle_is_the_same_from_another_checkout(team, tmp_path):
    team.enrich()
    before = team.files()
    shutil.copytree(team.bundle, tmp_path / "other" / "bundle")
    team.database = shutil.copy(team.database, tmp_path / "other")
    team.bundle = tmp_path / "other" / "bundle"
    team.enrich()
    assert team.files() == before and team.holds(str(tmp_path)) == []


def test_the_state_of_two_branches_merges(team, tmp_path):
    def state_of_index(name):
        return shutil.copy(team.bundle / ".reference-agent/concepts/tables/index.json", tmp_path / name)

    team.enrich()
    base = shutil.copytree(team.bundle, tmp_path / "base")
    versions = [state_of_index("base.json")]
    team.reword("Second")
    for table in ("customers", "orders"):  # neighbours in the index
        shutil.copytree(base, team.bundle, dirs_exist_ok=True)
        team.enrich("--concept", f"tables/{table}")
        versions.append(state_of_index(f"{table}.json"))
    assert len({path.read_text() for path in versions}) == 3
    assert subprocess.run(["git", "merge-file", versions[1], versions[0], versions[2]]).returncode == 0


def test_a_changed_table_costs_that_table(team):
    team.enrich()
    customers = team.text("tables/customers")
    team.sql("ALTER TABLE orders ADD note TEXT")
    team.wait(days=1)
    assert team.enrich()["updated"] == team.asked == ["tables/orders"]
    assert "note" in team.columns("tables/orders") and team.text("tables/customers") == customers
    assert team.text("log").index("## 2026-01-02\n\n* **Update**: [tables/orders]") < team.text("log").index(
        "01-01"
    )


@pytest.mark.parametrize("name", ["unit\nprice", "unit\xa0price", " price ", ""])
def test_names_with_odd_spacing_are_known_again(team, name):
    team.sql(f'CREATE TABLE "{name}" (id INT, "{name}" INT)')
    team.enrich("--model", "none")
    [concept_id] = [path[:-3] for path, text in team.concept_files().items() if "| INT |" in text]
    team.edit(concept_id, "` | INT | |", "` | INT | Mine. |")
    team.edit(concept_id, "` | INT | |", "` | INT | Mine. |")
    before = team.files()
    team.enrich("--model", "none")
    assert team.files() == before
    assert team.cli("diff", *team.command()[1:5], "--bundle", team.bundle).status == 0


def test_a_new_table_takes_its_place_in_the_dataset_s_list(team):
    team.enrich()
    team.sql("CREATE TABLE invoices (id INT)")
    team.enrich()
    names = re.findall(r"^- \[(\w+)", team.text("datasets/shop"), re.M)
    assert names == ["coupons", "customers", "invoices", "orders"]


def test_a_new_table_is_joined_to_the_old_ones(team):
    team.enrich()
    team.sql(
        "CREATE TABLE refunds (order_id INTEGER); INSERT INTO refunds SELECT id FROM orders WHERE id % 4 = 0"
    )
    team.enrich()
    assert team.asked == ["datasets/shop", "references/joins", "tables", "tables/refunds"]
    assert "orders__refunds.md" in team.text("tables/orders")


def test_new_rows_refresh_old_figures_only_and_keep_a_review(team):
    team.enrich()
    assert team.cli("review", "tables/orders", "--by", "ada", "--bundle", team.bundle).status == 0
    team.sql("INSERT INTO orders VALUES (41, 99, 'lost', 1)")
    team.wait(days=6)
    assert team.enrich("--refresh-after", "7d")["updated"] == []
    team.wait(days=1)
    team.enrich("--refresh-after", "7d")
    assert team.asked == []
    assert all(figure in team.text("tables/orders") for figure in ("**Rows:** 41", "`lost`", "97.6% match"))
    assert trust.trust_of(team.document("tables/orders")) == "human-reviewed"


def test_a_review_stops_counting_when_the_meaning_changes(team):
    team.enrich()
    team.cli("review", "tables/orders", "tables/coupons", "--by", "ada", "--bundle", team.bundle)
    assert team.document("tables/orders").fields["verified"] == [
        {"by": "human:ada", "at": "2026-01-01T00:00:00Z"}
    ]
    team.sql("ALTER TABLE orders ADD note TEXT")
    team.enrich("--model", "none")
    assert trust.trust_of(team.document("tables/orders")) == "unverified"
    assert trust.trust_of(team.document("tables/coupons")) == "human-reviewed"
    team.cli("review", "tables/orders", "--by", "ada", "--bundle", team.bundle)
    assert trust.trust_of(team.document("tables/orders")) == "human-reviewed"


def test_a_review_of_an_unknown_concept_records_none(team):
    team.enrich("--model", "none")
    before = team.files()
    ran = team.cli("review", "tables/orders", "tables/ordrs", "--by", "ada", "--bundle", team.bundle)
    assert ran.status == 2 and "tables/orders" in ran.err and team.files() == before


def test_force_and_concept_redo_the_tool_s_text(team):
    team.enrich()
    before = team.concept_files()
    team.reword("Second")
    team.enrich("--concept", "tables/orders")
    assert team.asked == ["tables/orders"]
    assert [name for name, text in team.concept_files().items() if text != before[name]] == [
        *("datasets/shop.md", "tables/orders.md")
    ]
    team.reword("Third")
    team.enrich("--force")
    assert team.holds("Scripted") == team.holds("Second") == []


def test_prose_comes_with_the_first_model_and_stays_without_one(team):
    team.enrich("--model", "none")
    team.answer("tables/orders", queries=[{"title": "Sum", "sql": "SELECT SUM(total) FROM orders"}])
    team.enrich()
    assert len(team.asked) == 8
    before = team.files()
    team.enrich("--model", "none", "--force")
    assert team.files() == before
    team.sql("ALTER TABLE orders DROP total")
    team.enrich("--model", "none")
    assert "Scripted overview" in team.text("tables/orders") and "total" not in team.text("tables/orders")
    team.enrich()
    assert "tables/orders" in team.asked


def test_new_guidance_calls_the_model_again(team, tmp_path):
    team.enrich()
    (tmp_path / "rules.md").write_text("Be brief.")
    team.enrich("--guidance", tmp_path / "rules.md")
    assert len(team.asked) == 8


def test_a_dropped_table_is_deprecated_and_returns_as_it_was(team):
    team.enrich()
    team.edit("tables/orders", "generated:", "status: draft\ngenerated:")
    before = team.concept_files()
    shutil.copy(team.database, team.database.with_name("saved"))
    team.sql("DROP TABLE orders")
    assert team.enrich()["deprecated"] == ["references/joins/customers__orders", "tables/orders"]
    assert "Scripted overview of orders" in team.text("tables/orders")
    assert "orders" not in team.text("tables/customers") + team.text("datasets/shop")
    assert team.cli("lint", "--bundle", team.bundle).status == 0
    assert team.enrich()["updated"] == []
    team.database.with_name("saved").replace(team.database)
    team.enrich()
    assert team.concept_files() == before and "tables/orders" not in team.asked


def test_a_person_s_deprecation_stays(team):
    team.enrich()
    team.edit("tables/orders", "generated:", "status: deprecated\ngenerated:")
    team.enrich("--force")
    assert team.document("tables/orders").deprecated


def test_a_filtered_table_is_left_alone(team):
    team.enrich()
    before = team.files()
    team.enrich("--exclude", "cust*")
    assert team.files() == before
    team.sql("DROP TABLE coupons")
    team.enrich("--include", "orders")
    assert team.files() == before


def test_a_dropped_table_s_join_is_left_alone_until_a_run_covers_it(team):
    team.enrich()
    team.sql("DROP TABLE orders")
    assert team.enrich("--concept", "tables/coupons")["updated"] == []


def test_a_table_that_sat_out_meets_those_that_came_meanwhile(team):
    team.enrich("--model", "none")
    team.sql(
        "CREATE TABLE refunds (order_id INTEGER); INSERT INTO refunds SELECT id FROM orders WHERE id % 4 = 0"
    )
    team.enrich("--model", "none", "--exclude", "orders")
    team.enrich("--model", "none")
    assert "orders__refunds.md" in team.text("tables/orders")


def test_an_unreadable_table_is_left_alone(team):
    team.sql("CREATE TABLE t (a); INSERT INTO t VALUES (1); CREATE VIEW v AS SELECT a FROM t")
    team.enrich()
    before = team.text("tables/v")
    team.sql("DROP TABLE t")
    team.enrich("--force", status=1)
    assert team.text("tables/v") == before


def test_a_column_made_private_loses_its_values_even_without_a_model(team):
    queries = [{"title": "Refunds", "sql": "SELECT id FROM orders WHERE status = 'refunded'"}]
    columns = [{"name": "total", "description": "Kept when refunded."}]
    team.answer(
        "tables/orders",
        overview="Some are refunded.",
        description="Or refunded.",
        queries=queries,
        columns=columns,
    )
    team.enrich()
    team.cli("visualize", "--bundle", team.bundle)
    assert "viz.html" in team.holds("refunded")
    team.enrich("--private-column", "status", "--model", "none")
    assert team.holds("refunded") == []
    team.reword("Later")
    team.enrich("--private-column", "status")
    assert team.asked == ["datasets/shop", "tables/orders"]
    assert not any("refunded" in request.body for request in team.model.requests)


def test_diff_lists_drift_from_metadata(team):
    def diff(*flags):
        return team.cli(
            "diff", "--source", "sqlite", "--dataset", team.database, "--bundle", team.bundle, *flags
        )

    team.enrich("--model", "none")
    team.sql("DELETE FROM orders")
    assert diff().status == 0
    before = team.files()
    team.sql(
        "DROP TABLE coupons; CREATE TABLE new (a); ALTER TABLE orders DROP status;"
        "ALTER TABLE orders DROP total; ALTER TABLE orders ADD total TEXT; ALTER TABLE orders ADD note TEXT"
    )
    ran = diff("--json")
    assert (ran.status, team.files()) == (1, before)
    assert [(item["change"], item["table"], item["column"]) for item in ran.json] == [
        ("removed", "coupons", None),
        ("added", "new", None),
        ("retyped", "orders", "total"),
        ("added", "orders", "note"),
        ("removed", "orders", "status"),
    ]
    assert "retyped column orders.total: REAL to TEXT" in diff().out
    team.enrich("--model", "none")
    assert diff().status == 0


@pytest.mark.parametrize("error", [NotAffordable, QueryError])
def test_a_join_that_cannot_be_measured_is_reported_keeps_its_figures_and_is_retried(
    team, monkeypatch, error
):
    def refusing(source, sql, real=SQLiteSource.query):
        if "visits" in sql and "customers" in sql:
            raise error("The query was refused.")
        return real(source, sql)

    join = "references/joins/customers__visits"
    team.sql("CREATE TABLE visits AS SELECT id, customer_id FROM orders")
    team.enrich("--model", "none")
    before = team.text(join)
    team.sql("INSERT INTO visits VALUES (41, 99)")
    with monkeypatch.context() as patch:
        patch.setattr(SQLiteSource, "query", refusing)
        report = team.enrich("--model", "none", "--force", status=int(error is QueryError))
    notices = report["failed" if error is QueryError else "notices"]
    assert any("visits.customer_id = customers.id was not measured" in n["message"] for n in notices)
    assert team.text(join) == before
    assert (join in team.enrich("--model", "none")["updated"]) == (error is QueryError)
    assert team.enrich("--model", "none", "--max-bytes", "1TB")["notices"] == []
    assert "97.6%" in team.text(join)
