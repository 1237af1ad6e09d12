"""Parents that have versions, duplicates or keys of another type, and tables that are copies."""

import duckdb
import pytest

import reference_agent
from reference_agent.catalog.traps import Trap, TrapKind
from tests.support.definitions import define
from tests.support.query_pairs import state_traps

TABLES = """
    CREATE TABLE tiers AS SELECT n AS member_id, 'old' AS tier, DATE '2020-01-01' AS since,
        DATE '2024-01-11' AS until FROM range(1, 21) AS r(n)
        UNION ALL SELECT n, 'new', DATE '2024-01-11', NULL FROM range(1, 21) AS r(n);
    CREATE TABLE venues AS SELECT n % 4 AS venue_id, 'zone ' || n % 2 AS zone FROM range(8) AS r(n);
    CREATE TABLE staff AS SELECT n::TEXT AS badge, 'team ' || n % 2 AS team FROM range(100, 110) AS r(n);
    CREATE TABLE visits AS SELECT n AS visit_id, n % 20 + 1 AS member_id, n % 4 AS venue_id,
        100 + n % 10 AS host, DATE '2024-01-01' + n::INT AS day FROM range(40) AS r(n);
    CREATE TABLE visits_old AS FROM visits LIMIT 30;
    CREATE TABLE tips AS FROM (VALUES (1, 5), (1, 5), (2, 7), (NULL, 1), (NULL, 1)) AS t(tip_id, amount);
"""
TRAPS = {
    "tiers": [Trap(TrapKind.VERSIONS, ("since", "until"), "until IS NULL", key=("member_id",))],
    "venues": [Trap(TrapKind.DUPLICATES, ("venue_id",), key=("venue_id",))],
    "tips": [Trap(TrapKind.DUPLICATES, ("tip_id",), key=("tip_id",))],
    "visits_old": [Trap(TrapKind.COPY, of="visits")],
}
SAME_MEMBER = "visits.member_id = tiers.member_id"
AT_THE_TIME = " AND visits.day >= tiers.since AND (visits.day < tiers.until OR tiers.until IS NULL)"


@pytest.mark.parametrize(
    ("join", "name", "by", "expected"),
    [
        (SAME_MEMBER + AT_THE_TIME, "seen", ["tier"], [("new", 30), ("old", 10)]),
        (f"{SAME_MEMBER} AND tiers.until IS NULL", "seen", ["tier"], [("new", 40)]),
        ("visits.venue_id = venues.venue_id", "seen", ["zone"], [("zone 0", 20), ("zone 1", 20)]),
        ("CAST(visits.host AS TEXT) = staff.badge", "seen", ["team"], [("team 0", 20), ("team 1", 20)]),
        ("", "seen_before", [], [(40,)]),
        ("", "tipped", [], [(14,)]),
    ],
)
def test_no_row_is_repeated_or_lost(tmp_path, cli, join, name, by, expected):
    with duckdb.connect(database := tmp_path / "club.duckdb") as connection:
        connection.execute(TABLES)
    bundle = tmp_path / "bundle"
    assert reference_agent.enrich("duckdb", database, bundle, model="none").ok
    if join:
        assert cli("join", "add", join, "--bundle", bundle).status == 0
        assert reference_agent.enrich("duckdb", database, bundle, model="none").ok
    state_traps(bundle, TRAPS)
    define(bundle, "seen", table="visits", measure="COUNT(*)")
    define(bundle, "seen_before", table="visits_old", measure="COUNT(*)")
    define(bundle, "tipped", table="tips", measure="SUM(amount)")
    sql = reference_agent.metric(bundle, name, by=by).sql
    with duckdb.connect(database) as connection:
        assert connection.execute(sql).fetchall() == expected, sql
    assert reference_agent.check(bundle, sql) == [], sql
