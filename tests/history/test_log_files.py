"""The logs that servers and warehouses write, and the rows of them that do not count."""

import csv
import io
import json
import random
from dataclasses import replace

import pytest

from reference_agent.catalog import Catalog, Dataset
from reference_agent.engines import dialects
from reference_agent.engines.history import LoggedQuery
from reference_agent.errors import UsageError
from reference_agent.evidence.origins.history.logs import read_log
from reference_agent.evidence.origins.history.sieve import Sieve
from tests.history.test_distilling import read
from tests.support.query_logs import club_at, given_for, write_log

GOOD = "SELECT plan, SUM(price) AS total\nFROM sales s JOIN accounts a ON s.buyer = a.id GROUP BY plan"
BAD = "SELECT SUM(id) AS total FROM attic WHERE state = 'old'"
DIGEST = (
    "SELECT `plan` , SUM ( `price` ) AS `total` FROM `sales` `s` JOIN `accounts` `a`"
    " ON `s` . `buyer` = `a` . `id` WHERE `memo` IN (...) AND `units` > ? GROUP BY `plan` LIMIT ?, ... "
)
DIALECTS = {dialect.name: dialect for dialect in dialects()}


@pytest.fixture(scope="module")
def club(tmp_path_factory):
    return given_for(club_at(tmp_path_factory.mktemp("club") / "club.sqlite"))


def as_csv(rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def csvlog(lines):
    return as_csv(
        [
            "2025-01-01 10:00:00.1 UTC",
            "ann",
            db,
            7,
            "",
            session,
            *[""] * 5,
            level,
            "00000",
            text,
            *[""] * 5,
            sql,
        ]
        + [""] * 6
        for db, session, level, text, sql in lines
    )


def jsonlog(lines):
    keys = ("dbname", "session_id", "error_severity", "message", "statement")
    return "\n".join(json.dumps({"user": "ann", **dict(zip(keys, line, strict=True))}) for line in lines)


def slow(sql, before="", extra=""):
    head = f"# Time: 250101 10:00:00\n# User@Host: ann[ann] @ [::1]  Id: 8\n# Query_time: 1.5 {extra}\n"
    return f"{head}{before}SET timestamp=1735725600;\n{sql};\n"


def export(**failure):
    rows = [
        {"QUERY_TEXT": GOOD, "DATABASE_NAME": "CLUB", "EXECUTION_STATUS": "SUCCESS", "ERROR_CODE": None}
    ] * 3
    rows += [{"QUERY_TEXT": BAD, "DATABASE_NAME": "DEV"}, {"QUERY_TEXT": BAD, **failure}]
    return json.dumps(rows, indent=2)


POSTGRES = [
    ("", "0", "LOG", "database system is ready to accept connections", ""),
    ("club", "a", "LOG", f"statement: {BAD}", ""),
    ("club", "b", "LOG", f"statement: {GOOD}", ""),
    ("club", "a", "ERROR", "division by zero", BAD),
    ("club", "b", "LOG", f"duration: 0.1 ms  bind <unnamed>: {BAD}", ""),
    ("club", "b", "LOG", f"duration: 0.2 ms  execute S_1: {GOOD}", ""),
    ("club", "b", "LOG", f'statement: DECLARE "c 1" NO SCROLL CURSOR WITH HOLD FOR {GOOD}', ""),
    ("dev", "c", "LOG", f"statement: {BAD}", ""),
]
BANNER = (
    "/usr/sbin/mysqld, Version: 8.0.36 (Source). started with:\nTcp port: 3306\nTime  Id Command  Argument\n"
)
SLOW = (
    BANNER + slow(BAD, "use dev;\n") + slow(GOOD, "use `club`;\n") + BANNER + slow(GOOD, extra="Errno: 0") * 2
)
SLOW += slow(BAD, extra="Errno: 1054")
DIGESTS = [("SCHEMA_NAME", "DIGEST_TEXT", "COUNT_STAR", "SUM_ERRORS", "QUERY_SAMPLE_TEXT")]
DIGESTS += [("club", "SELECT ?", 4, 1, GOOD), ("NULL", BAD, 5, 5, ""), ("dev", BAD, 9, 0, "")]
LOGS = {
    "postgresql.csv": csvlog(POSTGRES),
    "postgresql.json": jsonlog(POSTGRES),
    "host-slow.log": SLOW,
    "slow.sql": SLOW,
    "digests.csv": as_csv(DIGESTS),
    "status.json": export(EXECUTION_STATUS="FAIL"),
    "state.json": export(state="CANCELED"),
    "result.json": export(error_result={"reason": "invalidQuery"}),
    "success.json": export(success=False),
}


@pytest.mark.parametrize("name", LOGS)
def test_only_what_succeeded_in_this_database_counts(club, tmp_path, name):
    expected = read(club, write_log(tmp_path / "plain.jsonl", [(GOOD, "ann", 3)])).claims
    (tmp_path / name).write_text(LOGS[name])
    reading = read(club, tmp_path / name)
    assert reading.claims == expected
    failed, elsewhere = (message.lower() for _, message in reading.notices)
    assert failed.startswith("left out 1 row of queries that failed")
    assert elsewhere.startswith("left out 1 row of another database: `dev`")


def test_a_digest_without_a_sample_parses_as_mysql(club, tmp_path):
    (path := tmp_path / "digests.csv").write_text(
        as_csv([DIGESTS[0], ("club", DIGEST, 9, 0, "SELECT pl...")])
    )
    reading = read(replace(club, catalog=replace(club.catalog, dialect=DIALECTS["mysql"])), path)
    assert reading.notices == []
    assert "JoinsTo" in [type(claim.statement).__name__ for claim in reading.claims]


@pytest.mark.parametrize("text", ["", BANNER])
def test_a_slow_log_that_was_just_rotated_is_empty(tmp_path, text):
    (path := tmp_path / "slow.log").write_text(text)
    assert list(read_log(path, DIALECTS["mysql"])) == []


def test_a_broken_array_is_refused_with_its_place(club, tmp_path):
    (path := tmp_path / "log.json").write_text(export()[:-9])
    with pytest.raises(UsageError, match=r"not JSON .*line \d+"):
        read(club, path)


@pytest.mark.parametrize(
    ("name", "qualifier", "database", "sql", "expected"),
    [
        ("shop", ("public",), "SHOP", "FROM t", [()]),
        ("shop.sales", ("sales",), "shop", "FROM t", [()]),
        ("shop.sales", ("sales",), "sales", "FROM sales.t", []),
        ("shop.sales", ("sales",), "dev", 'FROM "shop"."sales".t', [("dev",)]),
        ("shop", ("shop",), "shop", "FROM t", [("shop",)]),
        ("shop", ("shop",), "dev", "FROM `shop` . `t`", [("dev",)]),
        ("shop", ("shop",), "dev", "FROM workshop.t", []),
        ("shop", ("acme", "shop"), "acme", "FROM shop.t", [()]),
    ],
)
def test_where_a_query_s_bare_names_are_looked_up(name, qualifier, database, sql, expected):
    sieve = Sieve(Catalog(DIALECTS["postgres"], (Dataset(name, "", (), qualifier),)))
    assert [each.default_dataset for each in sieve.ours([LoggedQuery(sql, database=database)])] == expected


@pytest.mark.parametrize("seed", range(5))
def test_any_statement_comes_out_of_a_server_s_log_as_it_went_in(tmp_path, seed):
    chance = random.Random(seed)
    pieces = ["'", '"', ",", ";", "\n", "\t", " ", "é", "statement: ", "# note", "use x;", "\\", "|"]
    texts = [f"SELECT {''.join(chance.choices(pieces, k=12))}{n}" for n in range(20)]
    lines = [("club", chance.choice("abc"), "LOG", f"statement: {text}", "") for text in texts]
    for name, data in {
        "a.csv": csvlog(lines),
        "a.json": jsonlog(lines),
        "a.log": "".join(map(slow, texts)),
    }.items():
        (tmp_path / name).write_text(data, encoding="utf-8")
        found = [
            each.sql.removesuffix(";\n") for each in read_log(tmp_path / name, DIALECTS["mysql"], "utf-8")
        ]
        assert sorted(found) == sorted(texts), name
