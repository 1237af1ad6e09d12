"""A private value stays out of the places beside a column's own figures: joins, traps and old documents."""

PORTS = """
CREATE TABLE ports (code TEXT PRIMARY KEY, berths INTEGER);
INSERT INTO ports SELECT 'P' || (100 + id), id % 3 FROM customers;
CREATE TABLE calls (id INTEGER PRIMARY KEY, port_code TEXT REFERENCES ports);
INSERT INTO calls SELECT id, iif(id = 7, 'MARK', 'P' || (100 + customer_id)) FROM orders;
"""
JOIN = "references/joins/calls__ports"


def night(team, *flags):
    return team.enrich("--model", "none", *flags)


def test_values_without_a_parent_leave_a_join_although_the_run_leaves_out_its_parent(team):
    team.sql(PORTS)
    night(team)
    assert "MARK" in team.text(JOIN)
    night(team, "--private-column", "calls.port_code", "--exclude", "ports")
    assert team.holds("MARK") == []


def test_a_dropped_table_loses_values_that_were_shown_only_by_leave(team):
    team.sql("ALTER TABLE coupons ADD c1 TEXT DEFAULT 'desk@example.org'")
    night(team, "--public-column", "c1")
    team.sql("DROP TABLE coupons")
    night(team, "--public-column", "c1")
    assert "desk@example.org" in team.text("tables/coupons")
    night(team)
    assert team.holds("desk@example.org") == []


def test_privacy_reaches_a_column_from_the_key_that_it_refers_to_and_back(team):
    team.sql(PORTS)
    for column in ("ports.code", "calls.port_code"):
        night(team, "--private-column", column)
        assert team.holds("P101") == []
