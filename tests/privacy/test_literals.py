"""The SQL of views and models is shown without the literals that may be private values."""

import pytest

from tests.support.manifests import model, save_manifest

BAND = ("--private-column", "staff.band")


@pytest.mark.parametrize("flags", [(), ("--no-samples",)])
def test_a_personal_literal_is_masked_in_a_view_and_in_a_model(office, team, flags):
    sql = "SELECT id FROM customers WHERE email <> 'ann@example.com' AND tier = 'basic'"
    team.sql(f"CREATE VIEW v AS {sql}; CREATE TABLE m AS {sql}")
    manifest = save_manifest(
        team.bundle.parent, model("customers"), model("m", reads=["customers"], compiled_code=sql)
    )
    office.run("--dbt", manifest, *flags)
    assert office.places_of("ann@") == []
    shown = "email <> '?' AND tier = " + ("'?'" if flags else "'basic'")
    assert {"tables/v.md", "Concept: tables/v", "Concept: tables/m"} <= set(office.places_of(shown))


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT id FROM staff WHERE band IN ('MARK1', 'MARK2')",
        "SELECT id FROM staff WHERE lower(band) LIKE '%MARK1%'",
        "SELECT id FROM staff WHERE band BETWEEN 'MARK1' AND 'MARK2'",
        'SELECT id FROM staff WHERE band = "MARK1"',
        "SELECT id FROM staff WHERE band = 'it''s MARK1' /* or MARK2 */",
        "SELECT id FROM staff WHERE band || '\\' <> 'MARK1'",
        "SELECT id FROM staff WHERE instr(band, 'MARK1')",
        "SELECT id FROM staff WHERE band > 98765",
        "SELECT CASE band WHEN 'MARK1' THEN 1 END AS x FROM staff",
        "SELECT coalesce(band, 'MARK1') AS x FROM staff",
        "SELECT id FROM (SELECT id, band AS b FROM staff) WHERE b = 'MARK1'",
        "WITH t AS (SELECT 'MARK1' AS team) SELECT id, team FROM staff WHERE band IN (SELECT team FROM t)",
        "WITH top(b) AS (VALUES ('MARK1')) SELECT id FROM staff JOIN top ON b = band",
        "SELECT band AS x, team FROM staff UNION ALL SELECT 'MARK1' AS team, 'red' AS x",
    ],
)
def test_a_literal_that_meets_a_private_column_is_masked(office, team, sql):
    team.sql(f"CREATE VIEW v AS {sql}")
    team.cli(*team.command("--model", "none", *BAND))
    assert team.holds("MARK") == team.holds("98765") == []
    assert "FROM" in team.text("tables/v")


@pytest.mark.parametrize("literal", ["'Maria Garcia'", "'+49 30 1234567'", "'x' -- ask ann@example.com\n"])
def test_a_personal_literal_is_masked_beside_any_column(team, literal):
    team.sql(f"CREATE VIEW v AS SELECT id FROM orders WHERE status <> {literal}")
    team.enrich("--model", "none")
    assert team.holds("Garcia") == team.holds("1234567") == team.holds("ann@") == []


def test_other_literals_stay(office, team):
    sql = (
        "SELECT band, CASE WHEN id > 20 THEN 'late' ELSE 'early' END AS age, round(id / 100.0, 2) AS share,"
        " strftime('%Y-%m', 'now') AS month FROM staff WHERE team = 'red' LIMIT 30"
    )
    team.sql(f"CREATE VIEW v AS {sql}")
    office.run(*BAND, "--model", "none")
    assert sql in team.text("tables/v")


def test_a_stored_literal_goes_when_its_column_becomes_private_and_returns_with_it(office, team):
    sql = "SELECT id FROM staff WHERE band <> 'MARK7'"
    team.sql(f"CREATE VIEW v AS {sql}; CREATE TABLE m AS {sql}")
    manifest = save_manifest(
        team.bundle.parent, model("staff"), model("m", reads=["staff"], compiled_code=sql)
    )
    team.answer("tables/m", overview="Everyone but those in MARK7, who are listed elsewhere.")
    office.run("--dbt", manifest)
    before = team.holds("MARK7")
    office.run(*BAND, "--include", "orders")
    assert len(before) == 4 and office.places_of() == []
    office.run("--dbt", manifest, "--public-column", "band")
    assert team.holds("MARK7") == before
