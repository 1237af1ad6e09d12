"""What `query` says that each mistake costs, and what its probes find, on every engine."""

from dataclasses import replace
from datetime import date, timedelta

import pytest

import reference_agent
from reference_agent.engines.protocol import NotAffordable, OverLimit
from reference_agent.querying import effects
from reference_agent.querying.figures import difference
from reference_agent.querying.results import QueryResult
from tests.support import any_engine

DAY = date(2025, 1, 1)
TABLES = {
    "shops": (
        {"shop_id": "int", "town": "text", "stars": "int"},
        [(n, f"Upper Mill {n}", n // 2) for n in range(1, 121)],
    ),
    "sales": (
        {"sale_id": "int", "shop_id": "int", "kind": "text", "total": "money", "deleted_at": "date"},
        [
            (n, None if n % 50 == 1 else n % 120 + 1, "web" if n % 2 else "till", n, None if n % 10 else DAY)
            for n in range(1, 401)
        ],
    ),
    "visits": (
        {"visit_id": "int", "shop_id": "int", "kind": "text", "seen_on": "date"},
        [(n, n % 120 + 1, "new" if n <= 130 else "old", DAY + timedelta(n)) for n in range(1, 241)],
    ),
}
LIVE = "deleted_at IS NULL"
SEEN = {
    "SELECT SUM(total) FROM sales": ("soft-delete", "This returns 80,200; with the repair it is 72,000."),
    "SELECT kind, COUNT(*) AS n FROM sales GROUP BY kind": (
        "soft-delete",
        "1 of 2 rows changes. For `till`, `n` is 200; with the repair it is 160.",
    ),
    "SELECT sale_id FROM sales": ("soft-delete", "This returns 400 rows; with the repair it returns 360."),
    "SELECT SUM(total) FROM sales WHERE kind = 'web'": None,  # no such sale is deleted
    "SELECT COUNT(*) FROM shops WHERE town IN ('Upper Mill 7', 'Upper Mill 9')": None,
    "SELECT stars FROM shops WHERE town = 'Uper Mill 7'": (
        ("no-match", "unknown-value"),
        "This returns no row",
    ),
    f"SELECT SUM(total) FROM sales WHERE {LIVE} AND total < 0 AND kind = 'web'": (
        "emptied",
        "This returns null. Without that filter, 200 rows would pass.",
    ),
    "SELECT town FROM shops s JOIN visits v ON v.shop_id = s.shop_id AND v.visit_id > s.stars + 900": (
        "emptied",
        "This returns no row.",
    ),
    "SELECT shop_id FROM shops ORDER BY stars DESC LIMIT 1": None,
    "SELECT shop_id FROM shops ORDER BY stars DESC LIMIT 2": ("limit-tie", "It leaves out 1 that ties"),
    "SELECT shop_id FROM shops ORDER BY stars DESC, shop_id LIMIT 2": None,
    f"SELECT SUM(total) FROM sales x JOIN shops s ON s.shop_id = x.shop_id WHERE {LIVE}": (
        "dropped-rows",
        "This returns 70,592; with the repair it is 72,000.",
    ),
    f"SELECT SUM(total) FROM sales x JOIN shops s ON s.shop_id = x.shop_id + 0 WHERE {LIVE}": None,
    "SELECT SUM(stars) FROM shops s JOIN visits v ON v.shop_id = s.shop_id WHERE v.kind = 'new'": (
        "multiplied-rows",
        "It takes 130 rows for 120.",
    ),
}
ENGINES = [e if e == "duckdb" else pytest.param(e, marks=pytest.mark.slow) for e in any_engine.ENGINES]


def prepared(request, tmp_path, engine):
    dataset = any_engine.load(request, engine, TABLES)
    assert reference_agent.enrich(engine, dataset, tmp_path / "bundle", model="none").ok
    prefix = "p.d." if engine == "bq" else ""

    def ask(sql, **options):
        for name in TABLES:
            sql = sql.replace(f"FROM {name}", f"FROM {prefix}{name}").replace(
                f"JOIN {name}", f"JOIN {prefix}{name}"
            )
        return reference_agent.query(tmp_path / "bundle", sql, engine, dataset, **options).findings

    return ask


@pytest.mark.parametrize("engine", ENGINES)
def test_each_finding_has_its_figures_and_one_that_changes_nothing_is_dropped(request, tmp_path, engine):
    ask = prepared(request, tmp_path, engine)
    for sql, expected in SEEN.items():
        found = ask(sql)
        assert len(found) == bool(expected), (sql, found)
        if expected and engine == "clickhouse":  # where the sum of no rows is 0
            expected = expected[0], expected[1].replace("returns null", "returns 0")
        for each in found:  # some engines give a result's names in capitals
            assert each.rule in expected[0] and each.effect.lower().startswith(expected[1].lower()), found
    assert [each.rule for each in ask("SELECT shop_id FROM shops ORDER BY stars DESC LIMIT 2", rows=1)] == [
        "limit-tie"
    ]


def test_a_tie_is_found_in_a_subquery_with_ctes_of_its_own(request, tmp_path):
    top = "WITH b AS (SELECT shop_id, stars FROM a) SELECT shop_id FROM b ORDER BY stars DESC LIMIT 2"
    sql = f"WITH a AS (SELECT shop_id, stars FROM shops) SELECT shop_id FROM ({top}) AS c"
    assert [each.rule for each in prepared(request, tmp_path, "duckdb")(sql)] == ["limit-tie"]


@pytest.mark.parametrize(("error", "why"), [(NotAffordable, "budget"), (OverLimit, "time is up")])
def test_a_finding_that_cannot_be_measured_stays_and_says_so(request, tmp_path, monkeypatch, error, why):
    def refuse(sql):
        raise error("no")

    def examined(answered, findings):
        return effects.examined(replace(answered, run=refuse, count=refuse), findings)

    monkeypatch.setattr("reference_agent.querying.running.examined", examined)
    [finding] = prepared(request, tmp_path, "sqlite")("SELECT SUM(total) FROM sales WHERE kind = 'web'")
    assert (finding.rule, why in finding.effect) == ("soft-delete", True)


def test_a_division_of_numbers_that_turn_out_whole_is_found(request, tmp_path):
    ask = prepared(request, tmp_path, "sqlite")
    [finding] = ask(f"SELECT SUM(total) / COUNT(*) FROM sales WHERE {LIVE} AND sale_id < 5")
    assert (finding.rule, finding.effect) == (
        "integer-division",
        "This returns 2; with the repair it is 2.5.",
    )


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([[2**53 + 1]], [[1]], "This returns 9,007,199,254,740,993; with the repair it is 1."),
        ([[0.1 + 0.2], [1]], [[1.0], [0.3]], ""),
        ([[94309.31]], [[90447.34]], "This returns 94,309.31; with the repair it is 90,447.34."),
        ([[100.001]], [[100.002]], "This returns 100.001; with the repair it is 100.002."),
        ([[None]], [["a`b"]], "This returns null; with the repair it is `` a`b ``."),
        ([[1], [2]], [[1], [3]], "1 of 2 rows changes. In the first, `x` is 2; with the repair it is 3."),
        ([[1], [2]], [[3], [4]], "2 of 2 rows change. In the first, `x` is 1; with the repair it is 3."),
        ([], [[1]], "This returns no row; with the repair it returns 1 row."),
    ],
)
def test_results_are_compared_by_value(before, after, expected):
    assert difference(QueryResult(["x"], before), QueryResult(["x"], after)) == expected
