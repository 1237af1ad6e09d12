"""History in whole runs: from a file, from BigQuery's jobs and from pg_stat_statements."""

import re

import pytest

from reference_agent.documents.traps.fields import traps_in
from reference_agent.okf.bundle import Bundle
from tests.support.query_logs import CLUB, a_night, write_log
from tests.support.strict_bigquery.rest import denied
from tests.support.team_fixtures import files_of

TABLES = (
    "CREATE TABLE {d}.accounts AS"
    " SELECT n AS id, MOD(n, 10) = 0 AS is_test, CONCAT('note ', n) AS memo FROM {n}",
    "CREATE TABLE {d}.attic AS SELECT n AS id FROM {n}",
)
QUERIES = (
    "SELECT COUNT(*) FROM {d}.accounts WHERE NOT is_test AND memo = 'MARK' -- MARK",
    "SELECT MAX(id) AS newest_member FROM {d}.accounts WHERE NOT is_test /* MARK */",
)


def listed(text):
    return re.findall(r"^[*-] \[.*?\]\((?:\.\./tables/)?(\w+)\.md\)", text, re.MULTILINE)


def test_a_log_shapes_the_bundle_and_the_same_habits_change_no_byte(team, tmp_path):
    team.sql(CLUB + "CREATE TABLE zeta_stock (id INT, lot TEXT); CREATE TABLE alpha_stock (id INT, lot TEXT)")
    stock = [("SELECT lot FROM zeta_stock", who, 200) for who in ("ann", "bob", "cyd", "dee")]
    planted = ("SELECT SUM(price) FROM sales WHERE memo = 'MARK' -- MARK", "MARK@example.org", 9)
    team.enrich("--model", "none")
    log = write_log(tmp_path / "log.jsonl", [*a_night(0), *stock, planted, ("MARK", "ann", 1)])
    report = team.enrich("--query-log", log)
    assert [each["message"] for each in report["notices"]] == ["Skipped 1 line that did not parse as SQLite."]
    assert team.holds("MARK") == [] and "MARK" not in f"{team.model.requests} {report}"

    [trap] = [trap for trap in traps_in(team.document("tables/accounts")) if trap.kind == "usual-filter"]
    assert trap.filter == "is_test = 0"
    assert "SUM(sales.price * sales.units) AS turnover" in team.text("references/metrics/turnover")
    assert "sales.buyer = accounts.id" in team.text("references/joins/accounts__sales")
    assert "GROUP BY\n  day" in team.text("tables/sales")
    for page in ("tables/index", "datasets/shop"):
        order = listed(team.text(page))
        assert order.index("zeta_stock") < order.index("accounts") < order.index("attic")
    hits = team.cli("search", "stock", "--bundle", team.bundle, "--json").out
    assert hits.index("zeta_stock") < hits.index("alpha_stock")

    before = team.files()
    write_log(log, [*a_night(1), *stock, planted])
    team.enrich("--query-log", log)
    team.enrich()  # an origin that is not given keeps its claims
    assert (team.files(), team.asked) == (before, [])

    write_log(log, [("SELECT state FROM attic", who, 9) for who in ("ann", "bob")])
    team.enrich("--query-log", log)
    assert listed(team.text("tables/index"))[0] == listed(team.text("datasets/shop"))[0] == "attic"
    assert team.document("references/metrics/turnover").deprecated


def test_an_engine_with_no_history_says_so_and_goes_on(team):
    [notice] = team.enrich("--history", "--model", "none")["notices"]
    assert "Give --query-log" in notice["message"]


def enrich(cli, folder, source, dataset, *flags):
    command = (
        "enrich",
        "--source",
        source,
        "--dataset",
        dataset,
        "--out",
        folder / "bundle",
        "--model",
        "none",
    )
    ran = cli(*command, "--history", "--json", *flags)
    assert ran.status == 0, ran
    return [notice["message"] for notice in ran.json["notices"] if notice["subject"] == "--history"]


def assert_learned(folder):
    files = files_of(folder / "bundle")
    assert not any(b"MARK" in data for data in files.values())
    assert "NOT is_test" in [
        trap.filter for trap in traps_in(Bundle(folder / "bundle").read("tables/accounts.md"))
    ]
    assert b"not read in the query history" in files["tables/attic.md"]  # though we measured it
    return files


def test_bigquery_s_jobs(bigquery, judged_emulator, cli, tmp_path, monkeypatch):
    numbers = "UNNEST(GENERATE_ARRAY(1, 30)) AS n"
    dataset = bigquery.new_dataset(*(sql.replace("{n}", numbers).replace("{d}", "`{d}`") for sql in TABLES))
    for sql in QUERIES * 6:
        bigquery.client.query(sql.format(d=f"`{dataset}`")).result()
    assert enrich(cli, tmp_path, "bq", dataset) == []
    files = assert_learned(tmp_path)
    assert enrich(cli, tmp_path, "bq", dataset, "--history-project", "test-project") == []
    forward = judged_emulator.answer

    def without_the_permission(method, path, *rest):
        if method == "GET" and "allUsers=True" in path:
            raise denied("Project test-project")
        return forward(method, path, *rest)

    monkeypatch.setattr(judged_emulator, "answer", without_the_permission)
    [notice] = enrich(cli, tmp_path, "bq", dataset)
    assert "bigquery.jobs.listAll" in notice
    assert files_of(tmp_path / "bundle") == files


def test_pg_stat_statements(postgres_url, cli, tmp_path):
    psycopg = pytest.importorskip("psycopg")
    with psycopg.connect(postgres_url, autocommit=True, prepare_threshold=None) as connection:
        for sql in TABLES:
            connection.execute(sql.format(d="public", n="generate_series(1, 30) AS n"))
        [notice] = enrich(cli, tmp_path, "postgres", postgres_url)
        assert "CREATE EXTENSION pg_stat_statements" in notice
        role = f"reader_{postgres_url[-8:]}"
        connection.execute("CREATE EXTENSION pg_stat_statements")
        connection.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'MARK' IN ROLE pg_read_all_data")
        for sql in (
            *QUERIES * 6,
            "SELECT id FROM accounts WHERE NOT is_test AND now() > date '2020-01-01' - interval '1 day'",
        ):
            connection.execute(sql.format(d="public"))
    assert enrich(cli, tmp_path, "postgres", postgres_url) == []
    files = assert_learned(tmp_path)
    [notice] = enrich(cli, tmp_path, "postgres", re.sub(r"//.*@", f"//{role}:MARK@", postgres_url))
    assert "pg_read_all_stats" in notice
    assert files_of(tmp_path / "bundle") == files


def test_a_common_query_that_falls_into_a_trap_is_no_example(team, tmp_path):
    team.sql(
        "ALTER TABLE orders ADD deleted_at TEXT; UPDATE orders SET deleted_at = '2025-01-05' WHERE id < 6"
    )
    naive = "SELECT status, SUM(total) FROM orders GROUP BY status"
    right = "SELECT customer_id, SUM(total) FROM orders WHERE deleted_at IS NULL GROUP BY customer_id"
    log = write_log(tmp_path / "log.jsonl", [(sql, who, 9) for sql in (naive, right) for who in "abcd"])
    team.enrich("--model", "none", "--query-log", log)
    examples = team.text("tables/orders").partition("# Queries in use")[2]
    assert "customer_id" in examples and "status" not in examples
    assert team.holds("GROUP BY\\n  status")  # it is a claim, and only not shown
