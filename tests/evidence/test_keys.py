from dataclasses import replace

import duckdb
import pytest

from reference_agent.catalog import ColumnProfile, Profile
from reference_agent.engines import QueryError, SourceOptions, open_source
from reference_agent.evidence.profile.key_hints import KeyHints
from reference_agent.evidence.profile.keys import find_key
from tests.support.join_trials import CountingSource, profile_all


@pytest.fixture
def orders(tmp_path):
    """Make the table `orders` from a select list over i = 0, 1, 2 and so on."""
    opened = []

    def make(columns, rows=200):
        path = tmp_path / "shop.duckdb"
        with duckdb.connect(path) as database:
            database.execute(f"CREATE TABLE orders AS SELECT {columns} FROM range({rows}) r(i)")
        opened.append(open_source("duckdb", SourceOptions(str(path))))
        dataset, profiles = profile_all(opened[0])
        return opened[0], dataset, dataset.tables[0], replace(profiles["orders"], key=())

    yield make
    for source in opened:
        source.close()


@pytest.mark.parametrize(
    ("columns", "rows", "key"),
    [
        ("i AS customer_id, i AS order_id", 200, ("order_id",)),
        ("'c' || i AS order_code, i AS id", 200, ("id",)),
        ("'X' || i AS plate, i % 3 AS doors", 200, ("plate",)),
        ("i % 2 AS paid, uuid() AS token", 200, ("token",)),
        ("i // 5 AS order_id, i % 5 AS line", 200, ("order_id", "line")),
        ("i // 2 AS film_id, i % 2 AS actor_id", 4, ("film_id", "actor_id")),
        ("i % 4 AS site, i % 2 AS a, i % 2 AS b, DATE '2024-01-01' + (i // 4)::INT AS d", 200, ("site", "d")),
        ("i // 27 AS a, i // 9 % 3 AS b, i // 3 % 3 AS c, i % 3 AS d", 81, ("a", "b", "c", "d")),
        ("i * 1.5::DOUBLE AS reading, i % 3 AS site", 200, ()),
        ("i AS amount, i % 3 AS site", 200, ()),
        ("'the text of row ' || i || ' is too long for a key' AS story, i % 3 AS site", 200, ()),
        ("'c' || i % 3 AS colour, 's' || i // 2 AS shape", 6, ()),
        ("1600000000 + i * 2 // 3 AS event_timestamp, 'e' || i % 9 AS event", 460, ()),
        ("i % 9 AS user_id, TIMESTAMP '2024-01-01' + INTERVAL (i * 9 // 10) SECOND AS seen", 460, ()),
        (
            "i % 9 AS payer_id, 'c' || i AS cheque_no, DATE '2024-01-01' + (i // 2)::INT AS d",
            40,
            ("cheque_no",),
        ),
        ("i // 3 AS order_id, i % 3 + 1 AS pos", 12, ("order_id", "pos")),
        ("NULLIF(i, 7) AS id", 200, ()),
        ("LEAST(i, 198) AS id", 200, ()),
        ("i AS id", 0, ()),
    ],
)
def test_key(orders, columns, rows, key):
    assert find_key(*orders(columns, rows)) == key


@pytest.mark.parametrize(
    ("columns", "hints", "key"),
    [
        ("i AS number, i + 7 AS ref", KeyHints(tested=(("ref",),)), ("ref",)),
        ("i AS order_id, i + 7 AS ref", KeyHints(tested=(("ref",),)), ("ref",)),
        ("i AS number, i // 2 AS ref", KeyHints(tested=(("ref",),)), ("number",)),
        ("i AS id, 'a' || i AS email", KeyHints(tested=(("email",),)), ("id",)),
        ("i AS id, '' AS shop", KeyHints(tested=(("id", "shop"),)), ("id", "shop")),
        ("i AS seq, i + 7 AS ref", KeyHints(joined_to=(("ref",),)), ("ref",)),
        ("i AS id, i + 7 AS ref", KeyHints(joined_to=(("ref",),)), ("id",)),
        ("i AS id", KeyHints(tested=(("gone",),)), ("id",)),
    ],
)
def test_what_others_say_outranks_a_guess_if_it_holds(orders, columns, hints, key):
    assert find_key(*orders(columns), hints) == key


@pytest.mark.parametrize(("declared", "key"), [(("a", "b"), ("a", "b")), (("a",), ("id",))])
def test_a_declared_key_is_preferred_if_it_holds(orders, declared, key):
    source, dataset, table, profile = orders("i AS id, i // 5 AS a, i % 5 AS b")
    assert find_key(source, dataset, replace(table, primary_key=declared), profile) == key


@pytest.mark.parametrize(("column", "estimate", "key"), [("i", 170, ("id",)), ("LEAST(i, 198)", 200, ())])
def test_an_estimate_is_checked_either_way(orders, column, estimate, key):
    source, dataset, table, _ = orders(f"{column} AS id")
    profile = Profile(200, 200, columns={"id": ColumnProfile(0, estimate, distinct_is_estimate=True)})
    assert find_key(source, dataset, table, profile) == key


def test_a_part_of_a_table_gives_only_a_key_that_a_name_supports(orders):
    source, dataset, table, profile = orders("i AS customer_id, i % 3 AS site")
    assert find_key(source, dataset, table, profile) == ("customer_id",)
    assert find_key(source, dataset, table, replace(profile, scope="the latest partition")) == ()


def test_a_table_without_a_key_costs_two_queries_at_most(orders):
    source, *rest = orders(", ".join(f"hash(i // 2, {n}) % 50 AS c{n}_id" for n in range(20)))
    counting = CountingSource(source)
    assert find_key(counting, *rest) == ()
    assert len(counting.queries) == 2


def test_a_key_that_holds_only_in_the_first_rows_is_passed_over(orders, monkeypatch):
    monkeypatch.setattr("reference_agent.evidence.profile.sampling._FIRST_ROWS", 30)
    late = "CASE WHEN i = 199 THEN 0 ELSE i % 5 END AS item_id"
    *rest, profile = orders(f"i // 5 AS order_id, {late}, i % 2 AS site_id, i % 5 AS line")
    assert find_key(*rest, profile) == ("order_id", "line")


def test_a_failed_query_gives_no_key(orders, monkeypatch):
    source, *rest = orders("i // 5 AS order_id, i % 5 AS line")

    def fail(sql):
        raise QueryError("timed out")

    monkeypatch.setattr(source, "query", fail)
    assert find_key(source, *rest) == ()
