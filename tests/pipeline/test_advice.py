"""Which traps are stated: witnesses for and against, lineage, parents' filters, and the whole."""

import random
import sqlite3
from contextlib import closing

import pytest

import reference_agent
from reference_agent.documents.traps.fields import TRAPS_KEY, traps_in
from tests.support.manifests import data_test, model, save_manifest


def rows(table, count, cells):
    numbers = f"WITH n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < {count - 1})"
    return f"{numbers} INSERT INTO {table} SELECT {cells} FROM n;"


def day(days):
    return f"date('2025-01-01', ({days}) || ' days')"


DELETED = f"""
ALTER TABLE orders ADD placed_on DATE; ALTER TABLE orders ADD deleted_at DATE;
UPDATE orders SET placed_on = {day("id * 3")}, deleted_at = iif(id % 8, NULL, {day("id * 3 + 9")});
ALTER TABLE customers ADD deleted_at DATE;
UPDATE customers SET deleted_at = {day("id")} WHERE id IN (2, 7);
"""
LINES = f"""
CREATE TABLE order_lines (id INTEGER PRIMARY KEY, order_id INTEGER REFERENCES orders, amount REAL);
{rows("order_lines", 120, "i + 1, i % 40 + 1, i * 1.25")}
CREATE TABLE line_taxes (id INTEGER PRIMARY KEY, line_id INTEGER REFERENCES order_lines, tax REAL);
{rows("line_taxes", 240, "i + 1, i % 120 + 1, i * 0.25")}
"""
PERIOD = f"{day('i % 3 * 50 + i / 3')}, iif(i % 3 = 2, NULL, {day('i % 3 * 50 + i / 3 + 50')})"
STAYS = f"""
CREATE TABLE stays (
    id INTEGER PRIMARY KEY, customer_id INT, tier TEXT, valid_from DATE, valid_to DATE, is_current BOOLEAN);
{rows("stays", 36, f"i + 1, i / 3 + 1, 'T' || (i % 5), {PERIOD}, i % 3 = 2")}
"""
IGNORING = """
CREATE VIEW by_tier AS SELECT tier, count(*) AS n FROM {0} GROUP BY tier;
CREATE VIEW all_of_them AS SELECT count(*) AS n FROM {0};
"""
OF_LINES = "order_id IN (SELECT id FROM orders WHERE deleted_at IS NULL)"


def measure(team, *flags):
    return team.enrich("--model", "none", "--refresh-after", "0d", *flags)


def traps(team, table, kind):
    return [trap for trap in traps_in(team.document(f"tables/{table}")) if trap.kind == kind]


def inherited(team, table):
    return [trap.filter for trap in traps(team, table, "inherited-filter") if not trap.suspected]


def rules(team, sql):
    return [finding.rule for finding in reference_agent.check(team.bundle, sql)]


def queue(team, *flags):
    return team.cli("queue", "--bundle", team.bundle, "--json", *flags).json


def ask(team, sql):
    with closing(sqlite3.connect(team.database)) as connection:
        return connection.execute(sql).fetchall()


@pytest.fixture
def lines(team):
    team.sql(DELETED + LINES)
    measure(team)
    return team


def test_parts_and_their_parts_inherit_and_events_do_not(lines):
    assert inherited(lines, "order_lines") == [OF_LINES]
    assert inherited(lines, "line_taxes") == [f"line_id IN (SELECT id FROM order_lines WHERE {OF_LINES})"]
    assert inherited(lines, "orders") == []
    before = lines.files()
    lines.wait(days=30)
    measure(lines)
    assert lines.files() == before


def test_check_asks_for_an_inherited_filter_once(lines):
    joined = "SELECT SUM(amount) FROM order_lines l JOIN orders o ON o.id = l.order_id"
    for sql, expected in {
        "SELECT SUM(amount) FROM order_lines": ["inherited-filter"],
        f"SELECT SUM(amount) FROM order_lines WHERE {OF_LINES}": [],
        "SELECT SUM(amount) FROM order_lines WHERE order_id = 8": [],
        joined: ["soft-delete"],
        f"{joined} WHERE o.deleted_at IS NULL": [],
        "SELECT SUM(tax) FROM line_taxes t JOIN order_lines l ON l.id = t.line_id": ["inherited-filter"],
    }.items():
        assert rules(lines, sql) == expected, sql


def test_its_repair_gives_what_the_joins_would(lines):
    [finding] = reference_agent.check(lines.bundle, "SELECT SUM(tax) FROM line_taxes")
    joined = "line_taxes JOIN order_lines l ON l.id = line_id JOIN orders o ON o.id = order_id"
    assert ask(lines, finding.repair) == ask(lines, f"SELECT SUM(tax) FROM {joined} WHERE deleted_at IS NULL")


def test_a_step_that_only_passes_marked_rows_on_is_no_finding(team):
    team.sql(DELETED + "CREATE VIEW stg_customers AS SELECT * FROM customers;")
    measure(team)
    assert rules(team, "SELECT * FROM customers") == []
    assert rules(team, "SELECT tier FROM customers") == ["soft-delete"]


def test_it_goes_with_the_parents_trap_and_stays_when_the_parent_is_left_out(lines):
    lines.sql("INSERT INTO order_lines VALUES (999, 1, 5)")
    measure(lines, "--include", "order_lines")
    assert inherited(lines, "order_lines") == [OF_LINES]
    lines.sql("UPDATE orders SET deleted_at = NULL")
    measure(lines)
    assert inherited(lines, "order_lines") == inherited(lines, "line_taxes") == []


@pytest.mark.parametrize(
    ("name", "more", "cell", "is_part"),
    [
        ("payments", "amount REAL", "i * 1.5", True),
        ("order_notes", "written_at TIMESTAMP", day("(i % 40 + 1) * 3"), True),
        ("order_items", "shipped_on DATE", day("i * 2"), True),
        ("order_views", "seen_at TIMESTAMP", day("i * 2"), False),
        ("tickets", "opened_on DATE", day("i * 2"), False),
    ],
)
def test_a_row_with_a_time_of_its_own_only_refers_to_its_parent(team, name, more, cell, is_part):
    table = f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, order_id INTEGER REFERENCES orders, {more});"
    team.sql(DELETED + table + rows(name, 120, f"i + 1, i % 40 + 1, {cell}"))
    measure(team)
    assert inherited(team, name) == [OF_LINES] * is_part


@pytest.mark.parametrize("seed", range(4))
def test_the_filter_drops_just_the_rows_of_excluded_parents(team, seed):
    chance = random.Random(seed)
    parents = [(n // 2, n % 2, chance.choice(["NULL", "0", "0", "1"])) for n in range(40)]
    children = [(*chance.choice(parents)[:2], n) for n in range(90)] + [(77, 0, 90)] * (seed % 2)
    team.sql(f"""
        CREATE TABLE bills (year_no INT, bill_no INT, is_deleted BOOLEAN, PRIMARY KEY (year_no, bill_no));
        CREATE TABLE bill_lines (year_no INT, bill_no INT, n INT,
            FOREIGN KEY (year_no, bill_no) REFERENCES bills);
        INSERT INTO bills VALUES {", ".join(f"({a}, {b}, {c})" for a, b, c in parents)};
        INSERT INTO bill_lines VALUES {", ".join(map(str, children))};""")
    measure(team)
    [condition] = inherited(team, "bill_lines")
    gone = {parent[:2] for parent in parents if parent[2] == "1"}
    kept = ask(team, f"SELECT n FROM bill_lines AS any_alias WHERE {condition} ORDER BY n")
    assert kept == [child[2:] for child in children if child[:2] not in gone]


@pytest.mark.parametrize(("join", "expected"), [("JOIN", 1), ("LEFT JOIN", 0)])
@pytest.mark.parametrize("by", ["views", "history"])
def test_events_inherit_where_the_teams_queries_leave_them_out(team, tmp_path, join, expected, by):
    origin = f"FROM orders o {join} customers c ON c.id = o.customer_id AND c.deleted_at IS NULL"
    queries = [f"SELECT {what} AS n {origin}" for what in ("SUM(total)", "AVG(total)", "MAX(total)")]
    views = "".join(f"CREATE VIEW v{n} AS {sql};" for n, sql in enumerate(queries))
    team.sql(DELETED + views * (by == "views"))
    (log := tmp_path / "log.sql").write_text(";\n".join([*queries * 2, "SELECT COUNT(*) FROM orders"]))
    measure(team, *["--query-log", log] * (by == "history"))
    wanted = "customer_id IN (SELECT id FROM customers WHERE deleted_at IS NULL)"
    assert inherited(team, "orders") == [wanted] * expected


@pytest.mark.parametrize("flags", [(), ("--include", "orders")])
def test_a_parents_value_that_turns_private_leaves_its_children(team, flags):
    team.sql(LINES + "UPDATE orders SET status = 'Deleted' WHERE id % 5 = 0")
    measure(team)
    assert "'Deleted'" in inherited(team, "line_taxes")[0]
    measure(team, "--private-column", "orders.status", *flags)
    assert [name for name, text in team.files().items() if b"'Deleted'" in text] == []


@pytest.mark.parametrize(
    ("views", "is_suspected"),
    [
        ("", False),
        (IGNORING.format("stays"), True),
        ("CREATE VIEW mid AS SELECT * FROM stays;" + IGNORING.format("mid"), True),
        ("CREATE VIEW one AS SELECT * FROM stays; CREATE VIEW two AS SELECT tier FROM stays;", False),
        (IGNORING.format("stays WHERE valid_from <= '2025-03-01' AND valid_to > '2025-03-01'"), False),
        ("CREATE VIEW all_of_them AS SELECT count(*) AS n FROM stays;", False),
    ],
)
def test_advice_that_the_teams_sql_ignores_is_only_suspected(team, views, is_suspected):
    team.sql(STAYS + views)
    measure(team)
    assert [trap.suspected for trap in traps(team, "stays", "versions")] == [is_suspected]
    assert rules(team, "SELECT COUNT(*) FROM stays") == ["versions"] * (not is_suspected)


def test_deleted_rows_stay_stated_whatever_the_views_do(team):
    team.sql(DELETED + IGNORING.format("customers"))
    measure(team)
    assert rules(team, "SELECT COUNT(*) FROM customers") == ["soft-delete"]


@pytest.mark.parametrize(("choice", "expected"), [("confirm", ["versions"]), ("reject", [])])
def test_a_person_settles_a_suspected_trap_once_for_its_lineage(team, choice, expected):
    team.sql(STAYS + "CREATE VIEW mid AS SELECT * FROM stays;" + IGNORING.format("mid"))
    measure(team)
    [item] = queue(team)["items"]
    assert (item["kind"], item["concept"]) == ("suspected-trap", "tables/stays")
    queue(team, "--settle", item["id"], "--choose", choice, "--by", "ada")
    assert rules(team, "SELECT COUNT(*) FROM stays") == expected
    measure(team)
    assert rules(team, "SELECT COUNT(*) FROM mid") == expected
    assert queue(team)["items"] == []
    [decision] = team.cli("queue", "decisions", "--bundle", team.bundle, "--json").json["decisions"]
    assert team.cli("queue", "undo", decision["id"], "--bundle", team.bundle).status == 0
    assert [each["id"] for each in queue(team)["items"]] == [item["id"]]


def test_a_tested_key_says_that_each_row_is_a_thing(team, tmp_path):
    team.sql(STAYS)
    measure(team, "--dbt", save_manifest(tmp_path, model("stays"), data_test("unique", "stays", "id")))
    assert [trap.suspected for trap in traps(team, "stays", "versions")] == [True]
    test = data_test("unique", "stays", "customer_id", config={"where": "valid_to IS NULL"})
    measure(team, "--dbt", save_manifest(tmp_path, model("stays"), data_test("unique", "stays", "id"), test))
    assert [(trap.suspected, trap.witness) for trap in traps(team, "stays", "versions")] == [(False, "dbt")]


def test_a_trap_follows_its_rows_under_other_names(team):
    team.sql(f"""{DELETED}
        CREATE VIEW sales AS SELECT id, total, deleted_at AS f7 FROM orders;
        CREATE VIEW bin AS SELECT id, deleted_at AS f7 FROM orders WHERE id % 8 = 0;
        CREATE VIEW named AS SELECT o.id, c.deleted_at AS f8
            FROM orders o JOIN customers c ON c.id = customer_id;""")
    measure(team)
    assert [(t.filter, t.carried_from) for t in traps(team, "sales", "soft-delete")] == [
        ("f7 IS NULL", "orders")
    ]
    assert traps(team, "bin", "soft-delete") == traps(team, "named", "soft-delete") == []


def test_a_code_that_fixes_the_unit_is_as_good_as_the_unit(team):
    cells = "i, 'W' || (i % 4), 'C' || (i % 3), iif(i % 3, 50 + i * 0.5, 900 + i), iif(i % 3, 'kg', 'ml')"
    team.sql(
        "CREATE TABLE readings (id INT, ward TEXT, code TEXT, value REAL, unit TEXT);"
        + rows("readings", 90, cells)
    )
    measure(team)
    assert rules(team, "SELECT AVG(value) FROM readings WHERE code = 'C1'") == []
    assert rules(team, "SELECT AVG(value) FROM readings WHERE ward = 'W1'") == ["mixed-units"]


def test_filters_that_leave_no_row_together_are_not_both_stated(team):
    team.sql(DELETED)
    measure(team)
    entry = "- {kind: usual-filter, columns: [id], filter: id % 8 = 0}\n"
    path = team.path("tables/orders")
    path.write_text(path.read_text().replace(f"{TRAPS_KEY}:\n", f"{TRAPS_KEY}:\n{entry}"))
    measure(team)
    assert [trap.suspected for trap in traps(team, "orders", "soft-delete")] == [True]
    assert [trap.suspected for trap in traps(team, "orders", "usual-filter")] == [False]
