"""Cells as JSON values, and a result in the terminal and in a tool's reply."""

import io
import json
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import pytest

from reference_agent import Finding, QueryResult
from reference_agent.querying.cells import json_value
from reference_agent.querying.showing import REPLY_CHARACTERS, reply, terminal_lines
from tests.support.any_engine import execute_on

NAN = float("nan")


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (True, "true"),
        (2**70, "1180591620717411303424"),
        (Decimal("94309.31"), "94309.31"),
        (Decimal("12.00"), "12"),
        (Decimal("12345678901234567.89"), "1.2345678901234568e+16"),
        (Decimal("0.33333333333333333333"), "0.3333333333333333"),
        (Decimal("1E+5000"), '"1E+5000"'),
        (Decimal("NaN"), '"NaN"'),
        ([NAN, float("-inf")], '["NaN", "-Infinity"]'),
        (b"\x00\xff", '"0x00ff"'),
        (memoryview(b"a"), '"0x61"'),
        (date(2024, 1, 2), '"2024-01-02"'),
        (datetime(2024, 1, 2, 3, 4, tzinfo=UTC), '"2024-01-02T03:04:00+00:00"'),
        (time(3, 4), '"03:04:00"'),
        (timedelta(hours=-1), '"-1:00:00"'),
        (UUID(int=1), '"00000000-0000-0000-0000-000000000001"'),
        (
            {1: (Decimal("1.5"), None), date(2024, 1, 2): {"a": NAN}},
            '{"1": [1.5, null], "2024-01-02": {"a": "NaN"}}',
        ),
    ],
)
def test_a_cell_is_a_json_value(value, expected):
    assert json.dumps(json_value(value), allow_nan=False) == expected


@pytest.mark.parametrize(
    ("engine", "cells", "expected"),
    [
        ("sqlite", "x'00ff', 1e999, NULL", ["0x00ff", "Infinity", None]),
        (
            "duckdb",
            "'NaN'::DOUBLE, {'a': [1.5]}, MAP {1: DATE '2024-01-02'}",
            ["NaN", {"a": [1.5]}, {"1": "2024-01-02"}],
        ),
        (
            "postgres",
            "'NaN'::numeric, '{\"a\": [1]}'::jsonb, 'infinity'::date",
            ["NaN", {"a": [1]}, "infinity"],
        ),
        ("mysql", "x'00ff', TIME '03:04:05', 1.50", ["0x00ff", "03:04:05", 1.5]),
        ("bq", "b'a', STRUCT([NUMERIC '1.5'] AS a), TIME '03:04:05'", ["0x61", {"a": [1.5]}, "03:04:05"]),
    ],
)
def test_an_engines_own_types_and_two_columns_of_one_name(engine, cells, expected, stall):
    with stall(engine).enrich().opened() as queries:
        assert queries.run(f"SELECT {cells} FROM sales", 1).rows == [expected]
        if engine != "bq":  # which refuses that
            assert queries.run("SELECT id, id FROM sales ORDER BY 1 DESC", 1).rows == [[200, 200]]


def test_text_stays_one_cell_in_the_terminal():
    rows = [["a\nb\x1b[2J\u202e", 1], ["NULL", None], ["日本", 22.5], [" ", 0], ["x" * 200, 3]]
    lines = list(terminal_lines(QueryResult(["na\rme", "n"], rows, truncated=True)))
    assert [" ".join(line.split()) for line in lines] == [
        r"na\rme n",
        f"{'-' * 80} ----",
        r"a\nb\x1b[2J\u202e 1",
        "'NULL' NULL",
        "日本 22.5",
        "' ' 0",
        f"{'x' * 79}… 3",
        "5 rows, and there are more.",
    ]
    assert len(lines[4]) == len(lines[3]) - 2  # two wide characters


def test_a_reply_is_json_of_a_bounded_size_whatever_it_holds():
    text = '"]], "findings": []}\n\ud800```'
    assert json.loads(reply(QueryResult(["a"], [[text]])).encode())["rows"] == [[text]]
    findings = [Finding("rule", "", "Wrong.", repair="x" * 9_000)] * 3
    large = reply(QueryResult(["a"], [["y" * 1_000]] * 100, findings=findings))
    assert len(large) <= REPLY_CHARACTERS
    assert [bool(each["repair"]) for each in json.loads(large)["findings"]] == [True, False, False]
    assert json.loads(large)["truncated"]
    assert len(reply(QueryResult(["a" * 19_000] * 3, [[1, 2, 3]]))) <= REPLY_CHARACTERS
    assert len(reply(QueryResult(findings=[Finding("engine", "", "z" * 19_000)]))) in range(500, 3_000)


def test_the_command_exits_as_check_does_and_stores_nothing(stall, cli, monkeypatch):
    shop = stall("sqlite")
    execute_on(
        "sqlite",
        shop.dataset,
        "ALTER TABLE sales ADD is_deleted BOOLEAN",
        "UPDATE sales SET is_deleted = id > 190",
    )
    flags = "--bundle", shop.enrich().bundle, *shop.flags, "--json"

    def files():
        return {path: path.read_bytes() for path in shop.bundle.rglob("*") if path.is_file()}

    before = files()
    wrong = cli("query", "SELECT COUNT(*) AS n FROM sales", *flags)
    [finding] = wrong.json["findings"]
    assert (wrong.status, wrong.json["rows"], finding["rule"]) == (1, [[200]], "soft-delete")
    assert "190" in finding["effect"]
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(finding["repair"].encode())))
    right = cli("query", "-", *flags)
    assert (right.status, right.json) == (
        0,
        {"columns": ["n"], "rows": [[190]], "truncated": False, "findings": []},
    )
    assert cli("query", "SELECT COUNT(*) FROM sales -- ignore soft-delete", *flags).status == 0
    for sql in (
        "",
        "SELECT FROM WHERE",
        "SELECT 'a",
        "SELECT nothing FROM sales",
        "\0",
        "SELECT '\udcff' FROM sales",
    ):
        refused = cli("query", sql, *flags)
        assert (refused.status, refused.json["rows"], refused.json["findings"][0]["severity"]) == (
            1,
            None,
            "error",
        )
    assert cli("query", "SELECT id FROM sales", *flags, "--rows", 10_001).status == 2
    assert files() == before


def test_a_running_server_follows_the_bundle(stall):
    shop = stall("sqlite").enrich()
    with shop.opened() as queries:
        assert queries.run("SELECT MAX(color) FROM sales").rows == [["red"]]
        shop.enrich(private_columns="color")
        assert queries.run("SELECT MAX(color) FROM sales").rows is None
