"""What privacy withholds in whole runs, what it says of that, and how it is overruled."""

import re

import pytest

POSTS = """
CREATE TABLE users (username TEXT PRIMARY KEY, plan TEXT);
CREATE TABLE posts (id INTEGER PRIMARY KEY, owner TEXT {key}, topic TEXT);
INSERT INTO users VALUES ('markone', 'free'), ('marktwo', 'paid'), ('marksix', 'paid');
WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 30)
INSERT INTO posts
SELECT i, (SELECT username FROM users WHERE rowid = i % 3 + 1), iif(i % 2, 'art', 'law') FROM n;
CREATE VIEW latest AS SELECT id, owner AS who, topic FROM posts;
"""


def reasons(entries):
    return {f"{each['concept'].removeprefix('tables/')}.{each['column']}": each["reason"] for each in entries}


def sent(team):
    return " ".join(str(request) for request in team.model.requests)


def assert_settled(team, *flags):
    before = team.files()
    assert team.enrich(*flags)["withheld"] == []
    assert (team.asked, team.files()) == ([], before)


def test_privacy_follows_a_declared_key_and_then_a_view(team):
    team.sql(POSTS.format(key="REFERENCES users(username)"))
    report = team.enrich()
    assert reasons(report["withheld"]) == {
        "customers.email": "by its name",
        "users.username": "by its name",
        "posts.owner": "by the column it joins",
        "latest.who": "by the column it is made from",
    }
    assert team.holds("markone") == [] and "markone" not in sent(team)
    assert "art" in sent(team)
    assert_settled(team)


def test_privacy_follows_an_inferred_join_in_both_directions(team):
    team.sql("""
        CREATE TABLE uses (id INTEGER PRIMARY KEY, coupon_code TEXT);
        INSERT INTO uses SELECT id, iif(id % 2, 'SPRING', 'AUTUMN') FROM orders""")
    for flags in (("--private-column", "coupons.code"), ("--private-column", "uses.coupon_code")):
        team.enrich(*flags)
        assert team.holds("SPRING") == [] and "SPRING" not in sent(team)
        assert_settled(team, *flags)
        team.wait(days=8)
        team.enrich(*flags)
        assert team.holds("SPRING") == []
        team.enrich("--public-column", flags[1])
        assert {"tables/uses.md", "tables/coupons.md"} <= set(team.holds("SPRING"))


def test_a_view_inherits_what_only_the_values_of_its_input_show(team):
    team.sql("""
        CREATE TABLE raw (c1 TEXT);
        INSERT INTO raw SELECT 'mark' || (id % 2) || '@example.org' FROM orders;
        CREATE VIEW cut AS SELECT substr(c1, 1, 5) AS c2 FROM raw""")
    found = reasons(team.enrich()["withheld"])
    assert (found["raw.c1"], found["cut.c2"]) == ("by its values", "by the column it is made from")
    assert team.holds("mark0") == [] and "mark0" not in sent(team)
    assert_settled(team)


def test_the_report_says_what_could_not_be_traced(team):
    team.sql(
        "CREATE VIEW parts AS SELECT tier, j.value AS part FROM customers c, json_each(json_array(c.id)) AS j"
    )
    [notice] = [each for each in team.enrich()["notices"] if each["subject"] == "tables/parts"]
    assert "`part` cannot be traced" in notice["message"]
    assert "`basic`" in team.text("tables/parts")
    assert team.enrich("--public-column", "parts.part")["notices"] == []


def test_a_released_column_is_shown_until_the_flag_goes(team):
    team.sql("ALTER TABLE coupons ADD c1 TEXT DEFAULT 'desk@example.org'")
    flags = ("--public-column", "customers.email", "--public-column", "c?")
    assert team.enrich(*flags)["withheld"] == []
    for value in ("user1@example.com", "desk@example.org"):
        assert team.holds(value) and value in sent(team)
    assert_settled(team, *flags)
    assert reasons(team.enrich()["withheld"]) == {
        "customers.email": "by its name",
        "coupons.c1": "by its values",
    }
    assert team.holds("@example") == []


def test_a_wildcard_does_not_release_a_column_that_is_named_as_private(team):
    report = team.enrich(
        "--public-column", "customers.*", "--private-column", "tier", "--public-column", "emial"
    )
    assert reasons(report["withheld"]) == {"customers.tier": "by --private-column"}
    assert "Did you mean email?" in report["notices"][0]["message"]


def test_a_dry_run_lists_what_would_be_withheld_and_why(team):
    team.sql(POSTS.format(key="REFERENCES users(username)"))
    out = team.cli(*team.command("--dry-run", "--private-column", "total")).out
    assert "tables/customers: email (by its name)" in out
    assert "tables/orders: total (by --private-column)" in out
    assert "tables/posts: owner (by the column it joins, users.username)" in out
    assert not team.bundle.exists()


def test_privacy_reaches_the_document_of_a_dropped_table(team):
    team.sql("CREATE VIEW copied AS SELECT status AS s FROM orders")
    team.answer("tables/coupons", overview="The code SPRING is the oldest of those that the shop hands out.")
    team.enrich()
    team.append("tables/coupons", "\n# Ours\n\nAsk marketing.\n")
    team.sql("DROP TABLE coupons; DROP VIEW copied")
    assert team.enrich()["withheld"] == []
    assert team.holds("SPRING")
    flags = ("--private-column", "coupons.code", "--private-column", "orders.status")
    report = team.enrich(*flags)
    assert reasons(report["withheld"]).keys() == {"coupons.code", "orders.status", "copied.s"}
    assert team.holds("SPRING") == team.holds("refunded") == []
    assert "Ask marketing." in team.text("tables/coupons") and "10 or 15" in team.text("tables/coupons")
    assert not any("Matches no" in each["message"] for each in report["notices"])
    assert_settled(team, *flags)
    team.enrich("--no-samples")
    assert "10 or 15" not in team.text("tables/coupons")


def test_stored_values_that_today_s_rules_object_to_are_withheld_at_once(team):
    team.enrich()
    state = team.bundle / ".reference-agent/evidence/tables/coupons.json"
    state.write_text(state.read_text().replace("SPRING", "06 12 34 56 70"))
    team.sql("UPDATE coupons SET code = '06 12 34 56 70' WHERE code = 'SPRING'")
    assert reasons(team.enrich()["withheld"]) == {"coupons.code": "by its values"}
    assert team.holds("06 12 34") == []


PLANS = """
CREATE TABLE plans (code TEXT PRIMARY KEY, label TEXT);
INSERT INTO plans VALUES ('MARKA', 'Marked one'), ('MARKB', 'Marked two');
CREATE TABLE subs (id INTEGER PRIMARY KEY, plan_code TEXT);
INSERT INTO subs SELECT id, iif(id = 7, 'MARKC', iif(id % 2, 'MARKA', 'MARKB')) FROM orders;
"""


@pytest.mark.parametrize(
    ("dropped", "column", "marker"),
    [("subs", "plans.code", "MARK"), ("plans", "plans.code", "MARK"), ("subs", "plans.label", "Marked")],
)
def test_privacy_still_follows_the_joins_that_a_dropped_table_had(team, dropped, column, marker):
    team.sql(PLANS)
    team.enrich("--model", "none")
    team.sql(f"DROP TABLE {dropped}")
    team.enrich("--model", "none")
    assert team.holds(marker)
    flags = ("--model", "none", "--private-column", column)
    team.enrich(*flags)
    assert team.holds(marker) == []
    assert_settled(team, *flags)


def test_a_join_by_the_model_withholds_values_in_the_same_run(team):
    team.sql("""
        CREATE TABLE users (username TEXT PRIMARY KEY);
        INSERT INTO users SELECT 'mark' || id FROM orders;
        CREATE TABLE notes (id INTEGER PRIMARY KEY, c1 TEXT);
        INSERT INTO notes SELECT id, 'mark' || (id % 2 + 1) FROM orders""")
    team.enrich("--model", "none")
    assert team.holds("mark1")
    team.answer("tables/notes", joins=[{"columns": ["c1"], "table": "users", "to_columns": ["username"]}])
    assert reasons(team.enrich()["withheld"]) == {"notes.c1": "by the column it joins"}
    assert team.holds("mark1") == []
    team.enrich()
    assert team.asked == []


@pytest.mark.parametrize("is_recorded", [True, False], ids=["today", "as released"])
def test_a_dropped_table_loses_the_time_range_of_a_private_column(team, is_recorded):
    team.sql("CREATE TABLE visits AS SELECT id, date('1987-01-01', id || ' days') AS seen FROM orders")
    team.enrich("--model", "none")
    team.sql("DROP TABLE visits")
    team.enrich("--model", "none")
    if not is_recorded:
        record = team.bundle / ".reference-agent/concepts/tables/visits.json"
        record.write_text(re.sub(r'"Facts:Time range"', '"Facts:Size"', record.read_text()))
    assert "**Time range:** 1987" in team.text("tables/visits")
    assert team.enrich("--model", "none", "--private-column", "seen")["notices"] == []
    assert team.holds("1987-") == [] and "**Rows:** 40" in team.text("tables/visits")


def test_a_moved_document_leaves_no_values_under_its_old_id(team):
    team.sql("ALTER TABLE coupons ADD label TEXT; UPDATE coupons SET label = percent || ' off'")
    team.enrich("--model", "none")
    assert ".reference-agent/traps/tables/coupons.json" in team.holds("SPRING")
    team.path("tables/coupons").rename(team.path("tables/vouchers"))
    team.enrich("--model", "none", "--private-column", "code")
    assert team.holds("SPRING") == []
