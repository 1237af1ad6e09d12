"""What is made of a log."""

import random
from dataclasses import replace

import pytest

from reference_agent.catalog import Origin
from reference_agent.catalog.claims import BuiltFrom, Claim, Example, JoinsTo, Metric, Use, UsualFilter
from reference_agent.catalog.privacy import Privacy
from reference_agent.engines import dialects
from reference_agent.errors import UsageError
from reference_agent.evidence.origins import history, view_filters
from reference_agent.evidence.origins.history import logs
from reference_agent.evidence.origins.history.scanning import SLOT, scanner_for
from reference_agent.evidence.origins.protocol import OriginOptions
from tests.support.query_logs import a_night, club_at, given_for, write_log

DUPES = "WITH d AS (SELECT id AS dupe FROM sales WHERE state = 'void')"
PEOPLE = ("ann", "bob", "cyd")


@pytest.fixture(scope="module")
def club(tmp_path_factory):
    return given_for(club_at(tmp_path_factory.mktemp("club") / "club.sqlite"))


def read(given, path, claims=()):
    given = replace(given, options=OriginOptions(query_logs=(path,)), claims=claims)
    history.refuse_early(given)
    return history.read(given)


@pytest.fixture
def distil(club, tmp_path):
    """`distil(kind, *rows)` gives [(table, statement)]. A bare query is run five times by three people."""

    def statements(kind, *rows):
        rows = [
            each for r in rows for each in ([(r, who, 5) for who in PEOPLE] if isinstance(r, str) else [r])
        ]
        claims = read(club, write_log(tmp_path / "log.jsonl", rows)).claims
        return [(claim.table, claim.statement) for claim in claims if isinstance(claim.statement, kind)]

    return statements


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 1 FROM sales s JOIN accounts a ON s.buyer = a.id AND a.plan = 'pro'",
        "SELECT 1 FROM sales s JOIN accounts a ON s.buyer = a.id AND s.day = a.joined",
        "SELECT 1 FROM accounts, sales WHERE accounts.id = sales.buyer",
        "WITH x AS (SELECT buyer AS b FROM sales) SELECT 1 FROM accounts a LEFT JOIN x ON (a.ID = x.b)",
        "SELECT 1 FROM accounts a WHERE EXISTS (SELECT 1 FROM sales s WHERE s.buyer = a.id)",
        "CREATE TABLE t AS SELECT 1 FROM sales s JOIN accounts a ON s.buyer = a.id",
        "BEGIN; INSERT INTO t (x) SELECT 1 FROM sales s JOIN accounts a ON s.buyer = a.id; COMMIT",
    ],
)
def test_a_join_is_the_same_however_it_is_written(distil, sql):
    assert distil(JoinsTo, sql) == [("sales", JoinsTo(("buyer",), "accounts", ("id",)))]


def test_a_join_keeps_its_cast_and_its_range(distil):
    [(_, cast)] = distil(JoinsTo, "SELECT 1 FROM accounts a JOIN sales s ON CAST(s.ref AS INTEGER) = a.id")
    assert cast == JoinsTo(("ref",), "accounts", ("id",), "CAST(sales.ref AS INTEGER) = accounts.id")
    naive = "SELECT fee FROM accounts JOIN prices USING (plan)"
    whole = (
        "SELECT 1 FROM accounts a, prices p WHERE p.plan = a.plan AND joined BETWEEN valid_from AND valid_to"
    )
    [(_, ranged)] = distil(JoinsTo, naive, whole)
    assert ranged.columns == ("plan",) and "BETWEEN prices.valid_from AND prices.valid_to" in ranged.on


def test_pairing_up_rows_is_no_join(distil):
    assert distil(JoinsTo, "SELECT 1 FROM sales a JOIN sales b ON a.buyer = b.buyer AND a.id < b.id") == []


def test_a_join_that_was_written_once_is_no_claim(distil):
    assert distil(JoinsTo, ("SELECT 1 FROM sales s JOIN accounts a ON s.id = a.id", "ann", 1)) == []


def test_a_usual_filter_counts_in_each_of_its_spellings(distil):
    spellings = ("NOT is_test", "a.is_test = 0", "is_test <> 1", "0 = is_test", "is_test IS NOT TRUE")
    rows = [(f"SELECT plan FROM accounts a WHERE {test}", f"user{n}", 9) for n, test in enumerate(spellings)]
    assert distil(UsualFilter, *rows) == [("accounts", UsualFilter("is_test = 0"))]


def test_a_dashboard_neither_outvotes_people_nor_speaks_for_them(distil):
    filtered, bare = "SELECT plan FROM accounts WHERE NOT is_test", "SELECT COUNT(*) FROM accounts"
    people = filtered, filtered.replace("plan", "joined")
    assert distil(UsualFilter, *people, (bare, "board", 10**6)) == [("accounts", UsualFilter("NOT is_test"))]
    assert distil(UsualFilter, bare, (filtered, "board", 10**6)) == []
    assert distil(UsualFilter, "SELECT 1 FROM sales", (filtered, "board", 10**6)) == []


@pytest.mark.parametrize(
    ("test", "queries", "is_usual"),
    [
        ("state = 'paid'", 1, False),
        ("state = 'paid'", 2, False),
        ("state = 'paid'", 3, True),
        ("state <> 'void'", 1, False),
        ("state <> 'void'", 2, True),
    ],
)
def test_a_usual_filter_needs_several_different_queries(distil, test, queries, is_usual):
    log = [f"SELECT {name}(price) FROM sales WHERE {test}" for name in ("SUM", "AVG", "MAX")[:queries]]
    assert distil(UsualFilter, *log) == [("sales", UsualFilter(test))] * is_usual
    assert [test in example.sql for _, example in distil(Example, *log)] == [True] * queries


def test_a_filter_that_many_use_only_sometimes_is_an_example(distil):
    queries = ("SELECT SUM(price) FROM sales WHERE state = 'paid'", "SELECT price FROM sales")
    assert distil(UsualFilter, *queries) == []
    [(_, example)] = distil(Example, *queries)
    assert example.title == "Sum of price, filtered on state" and "state = 'paid'" in example.sql


@pytest.mark.parametrize("test", ["day >= '2024-01-01'", "day > date('now', '-7 days')", "id = 77"])
def test_a_period_or_one_row_is_no_usual_filter(distil, test):
    assert distil(UsualFilter, f"SELECT price FROM sales WHERE {test}") == []


def test_a_metric_has_the_filters_of_those_who_compute_it(distil):
    [(table, metric)] = distil(
        Metric,
        "SELECT a.plan, SUM(s.price * units) AS NetTurnover, COUNT(*) AS n, MAX(price) AS max_price"
        " FROM sales s JOIN accounts a ON a.id = s.buyer"
        " WHERE a.plan = 'pro' AND state = 'paid' AND memo = 'x y' GROUP BY 1",
        ("SELECT SUM(price) AS net_turnover FROM sales", "board", 10**6),
    )
    assert (table, metric.name, metric.other_tables) == ("sales", "net_turnover", ("accounts",))
    assert metric.defined_as.measure == "SUM(price * units)"
    assert metric.defined_as.filter == "state = 'paid' AND buyer.plan = 'pro'"
    assert "also filter on `memo`" in metric.definition


def test_use_says_what_matters_and_what_nobody_reads(distil):
    uses = dict(distil(Use, "SELECT SUM(price) FROM sales", ("SELECT * FROM accounts", "ann", 1)))
    assert uses["sales"] == Use("heavy", ("price",), ("id", "buyer", "state", "units", "day", "memo", "ref"))
    assert (uses["accounts"], uses["attic"]) == (Use("some"), Use("none"))


def test_what_a_query_that_does_not_parse_names_is_not_called_unread(distil):
    uses = dict(distil(Use, "SELECT SUM(price) FROM sales", "SELECT TOP 5 units FROM sales, attic"))
    assert uses["sales"].unread == () and "attic" not in uses and uses["prices"] == Use("none")


def test_our_own_queries_and_dbt_s_tests_are_left_out(distil):
    uses = distil(
        Use,
        "SELECT SUM(price) FROM sales",
        '/* {"app": "dbt", "node_id": "test.club.unique_attic_id.1f"} */ SELECT id FROM attic',
        "SELECT id FROM attic\n/* reference-agent */",
    )
    assert dict(uses)["attic"] == Use("none")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT plan, SUM(id) AS weight FROM accounts WHERE email = 'MARK' GROUP BY 1 -- MARK",
        "SELECT SUM(CASE WHEN memo LIKE '%MARK%' THEN price END) AS special FROM sales /* MARK */",
        "SELECT CASE WHEN price > 5 THEN 'MARK' END AS band, SUM(price) FROM sales GROUP BY 1",
        "SELECT SUM(price * 4711087) AS scaled FROM sales WHERE buyer IN (4711087, 2)",
        "SELECT SUM(price) FROM sales s JOIN accounts a ON a.id = s.buyer + 4711087",
        "SELECT SUM(price) FROM sales s JOIN accounts a ON a.email = s.memo || 'MARK'",
        'SELECT SUM(price) FROM sales WHERE memo = "MARK"',
        "SELECT strftime('MARK', day), SUM(json_extract(memo, '$.MARK')) AS deep FROM sales GROUP BY 1",
        "SELECT SUM(price) AS mark_sales FROM sales AS mark",
        "SELECT SUM(price) FROM sales WHERE memo = x'4d41524b' OR memo = 'it''s; MARK'",
        "SELECT COUNT(*) FROM accounts WHERE email = 'pro' GROUP BY plan",  # listed, but of another column
    ],
)
def test_markers_are_found_nowhere(distil, sql):
    said = repr(distil(object, sql, (sql, "mark.lee@example.org", 5))).lower()
    assert "use(" in said and not any(each in said for each in ("mark", "4711087", "4d41", "'pro'", "ann"))


def test_with_no_samples_no_value_is_compared(tmp_path):
    given = given_for(club_at(tmp_path / "club.sqlite"), Privacy(no_samples=True))
    said = repr(read(given, write_log(tmp_path / "log.jsonl", a_night(1))).claims)
    assert "JoinsTo" in said and "paid" not in said and "2024" not in said


def test_nights_with_the_same_habits_say_the_same(club, tmp_path):
    first = read(club, write_log(tmp_path / "log.jsonl", a_night(0))).claims
    assert {type(claim.statement) for claim in first} == {UsualFilter, JoinsTo, Metric, Example, Use}
    for seed in range(1, 12):
        assert read(club, write_log(tmp_path / "log.jsonl", a_night(seed, 150)), first).claims == first


def test_a_habit_that_ends_takes_its_claims_along(club, tmp_path):
    first = read(club, write_log(tmp_path / "log.jsonl", a_night(0))).claims
    rows = [("SELECT plan FROM accounts", who, 9) for who in PEOPLE]
    later = read(club, write_log(tmp_path / "log.jsonl", rows), first)
    assert {type(claim.statement) for claim in later.claims} == {Use} and not any(map(later.keeps, first))


QUERY = "SELECT plan, COUNT(*)\nFROM accounts -- it's; fine\nWHERE NOT is_test GROUP BY 1"
ONE_LINE = "SELECT plan, COUNT(*) FROM accounts WHERE NOT is_test GROUP BY 1"


@pytest.mark.parametrize(
    ("name", "data", "skipped"),
    [
        ("log.sql", f"{QUERY};\n" * 12, 0),
        (
            "LOG.SQL",
            f"\ufeff{QUERY};\nSELECT 'open;\nnonsense;\nSELECT ((;\n".replace("\n", "\r\n")
            + f"{QUERY};" * 11,
            3,
        ),
        ("log.sql", f"{ONE_LINE}\n" * 12, 0),
        ("log.csv", f'time;Query_Text;Count\n2024-01-01;"{QUERY}";12\n', 0),
        ("log.csv", f'Export of March,\n\nquery,count\n"{QUERY}",1.2E+01\n', 0),
        ("log.csv", f'query,count\n"{QUERY}","1,200"\n{ONE_LINE},3\n', 1),
        (
            "log.jsonl",
            f'{{"query": "{ONE_LINE}", "count": 12.0, "user": null}}\n\n{{cut\n[]\n{{"query": 5}}\n',
            3,
        ),
    ],
)
def test_each_form_of_a_log_says_the_same(club, tmp_path, name, data, skipped):
    expected = read(club, write_log(tmp_path / "plain.jsonl", [(ONE_LINE, "", 12)])).claims
    (tmp_path / name).write_bytes(data.encode())
    reading = read(club, tmp_path / name)
    assert reading.claims == expected
    assert [message.split()[1] for _, message in reading.notices] == ([str(skipped)] if skipped else [])


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("log.txt", "SELECT 1", "must be .sql"),
        ("log.csv", "statement,user\nSELECT 1,ann\n", "names no column of queries"),
        ("log.jsonl", '{"sql": "SELECT 1"}\n', "no query in its first rows"),
        ("log.sql", "SELECT 1;" * 50, "larger than"),
        ("log.sql", "SELECT 1;" * 6, "over 5 queries"),
        ("log.sql", "\0\1\2", "NUL bytes"),
        ("missing.sql", None, "No such file"),
    ],
)
def test_a_log_that_cannot_be_read_is_refused_with_the_cause(club, tmp_path, monkeypatch, name, data, cause):
    monkeypatch.setattr(logs, "MAX_BYTES", 200)
    monkeypatch.setattr(logs, "MAX_ROWS", 5)
    if data:
        (tmp_path / name).write_text(data)
    with pytest.raises(UsageError, match=cause):
        read(club, tmp_path / name)


@pytest.mark.parametrize("dialect", dialects(), ids=lambda dialect: dialect.name)
def test_a_shape_has_one_slot_for_each_literal_whatever_the_text(dialect):
    rng, pieces = random.Random(3), [*"'\"`;\\\n $#[]a1.", "--", "/*", "*/", "$$", "'''", ";\n", "\0", "\1"]
    for _ in range(500):
        text = "".join(rng.choices(pieces, k=rng.randrange(20)))
        assert all(shape.count(SLOT) == len(found) for shape, found in scanner_for(dialect).shapes(text))


@pytest.mark.parametrize(
    ("views", "expected"),
    [
        ("stg_sales AS SELECT id, price FROM sales WHERE state <> 'void'", ["state <> 'void'"]),
        ("members AS SELECT * FROM accounts WHERE is_test = 0 AND plan = 'pro'", ["is_test = 0"]),
        ("paid_sales AS SELECT * FROM sales WHERE state = 'paid'", []),
        ("stg_sales AS SELECT s.* FROM sales s LEFT JOIN attic a ON a.id = s.id WHERE a.id IS NULL", []),
        (f"stg_sales AS {DUPES} SELECT * FROM sales LEFT JOIN d ON id = dupe WHERE dupe IS NULL", []),
        (f"stg_sales AS {DUPES} SELECT * FROM sales WHERE id NOT IN (SELECT dupe FROM d)", []),
        ("stg_sales AS SELECT * FROM sales LEFT JOIN attic USING (id) WHERE units > 0", ["units > 0"]),
        ("testers AS SELECT * FROM accounts WHERE is_test", []),
        ("paying AS SELECT * FROM accounts WHERE plan <> 'free'", []),
    ],
)
def test_a_view_s_filter_is_usual_only_if_it_is_meant_for_every_question(tmp_path, views, expected):
    given = given_for(club_at(tmp_path / "club.sqlite", f"CREATE VIEW {views}"))
    assert [claim.statement.condition for claim in view_filters.read(given).claims] == expected


@pytest.mark.parametrize(
    ("own", "other", "is_usual"),
    [
        ("state <> 'paid'", "state = 'paid'", False),
        ("state = 'paid'", "state = 'void'", False),
        ("state = 'paid'", "state <> 'void'", True),
        ("state = 'paid'", "units = 1", True),
        ("state <> 'void'", "state = 'void'", True),  # unwanted rows, though a view lists them
    ],
)
def test_a_table_that_its_views_divide_among_them_has_no_usual_filter(tmp_path, own, other, is_usual):
    views = f"""
        CREATE VIEW shop__sales AS SELECT * FROM sales WHERE {own};
        CREATE VIEW shop__others AS SELECT * FROM sales WHERE {other}"""
    claims = view_filters.read(given_for(club_at(tmp_path / "club.sqlite", views))).claims
    assert (UsualFilter(own) in [claim.statement for claim in claims]) == is_usual


def test_the_words_in_a_literal_do_not_make_a_filter_an_exclusion(tmp_path):
    more = """
        UPDATE sales SET state = 'it is not void' WHERE state = 'paid';
        CREATE VIEW good_sales AS SELECT * FROM sales WHERE state = 'it is not void'"""
    assert view_filters.read(given_for(club_at(tmp_path / "club.sqlite", more))).claims == []


@pytest.mark.parametrize("source", ["dev_ann.accounts", "{{ source('club', 'accounts') }}"])
def test_a_dbt_model_s_filter_counts_compiled_or_not(club, source):
    sql = f"{{{{ config(x=1) }}}} WITH a AS (SELECT * FROM {source}) SELECT id FROM a WHERE NOT is_test"
    model = Claim("attic", BuiltFrom(("accounts",), sql=sql), Origin.DBT)
    [claim] = view_filters.read(replace(club, claims=[model])).claims
    assert (claim.table, claim.statement) == ("accounts", UsualFilter("NOT is_test"))
