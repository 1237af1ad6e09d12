"""What is special about MySQL and MariaDB. `test_known_answers.py` has what they share with the others."""

import json
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from reference_agent.catalog import ForeignKey
from reference_agent.catalog.privacy import Privacy
from reference_agent.engines import QueryError, unbilled
from reference_agent.engines.mysql.dialect import DIALECT
from reference_agent.errors import UsageError
from reference_agent.evidence.profile.profiler import profile_table
from reference_agent.okf.bundle import Bundle
from tests.support.model_server import Call
from tests.support.mysql_client import execute

SHOP = """
CREATE TABLE customers (id INT PRIMARY KEY COMMENT 'Für immer.', email VARCHAR(50), tier VARCHAR(9))
    COMMENT 'Who buys.';
CREATE TABLE orders (id INT PRIMARY KEY, buyer INT, code VARCHAR(9),
    FOREIGN KEY (buyer) REFERENCES customers (id));
CREATE VIEW reachable AS SELECT LEFT(email, 3) AS label, tier FROM customers;
INSERT INTO customers VALUES (1, 'ann@example.com', 'gold'), (2, 'bob@example.com', 'gold');
INSERT INTO orders VALUES (1, 1, '1'), (2, 1, '1'), (3, 2, 'late');
"""


@pytest.fixture
def enrich(cli, tmp_path):
    def run(url, *flags, status=0):
        ran = cli("enrich", "--source", "mysql", "--dataset", url, "--out", tmp_path, *flags)
        assert ran.status == status, ran
        assert cli("lint", "--bundle", tmp_path).status == 0
        return {name: concept.body for name, concept in Bundle(tmp_path).scan().concepts.items()}

    return run


def reader(url, *grants):
    user = f"u{uuid.uuid4().hex[:8]}"
    execute(url, f"CREATE USER {user} IDENTIFIED BY 'pä@ss'", *(f"GRANT {each} TO {user}" for each in grants))
    return f"mysql://{user}:p%C3%A4%40ss@{url.partition('@')[2]}"


@pytest.mark.parametrize(
    "url",
    [
        "shop",
        "postgresql://h/shop",
        "mysql://u:se/cret@h/shop",
        "mysql://u:se#cret@h",
        "mysql://u:1?cret@h/d",
    ],
)
def test_a_bad_url_is_refused_without_its_password(opened, url):
    with pytest.raises(UsageError, match="URL like") as raised:
        opened("mysql", url)
    assert "cret" not in str(raised.value).replace("Percent", "")


def test_what_stops_a_connection_is_named(mysql_url, mysql_server, opened, monkeypatch):
    with pytest.raises(UsageError, match="Access denied") as raised:
        opened("mysql", mysql_url.replace("s3cret", "wr0ng"))
    assert "wr0ng" not in str(raised.value)
    with pytest.raises(UsageError, match="Cannot connect"):
        opened("mysql", f"{mysql_url}?ssl-mode=VERIFY_IDENTITY")
    monkeypatch.setenv("MYSQL_PWD", "s3cret-of-the-tests")
    with pytest.raises(UsageError, match=f"Name a database.*{mysql_url.rpartition('/')[2]}|and \\d+ more"):
        opened("mysql", mysql_server.replace(":s3cret-of-the-tests", "")).read_catalog()


def test_a_plain_reader_gets_comments_keys_and_checked_examples(mysql_url, enrich, model_server, tmp_path):
    execute(mysql_url, SHOP)
    found = enrich(reader(mysql_url, "SELECT ON *"))
    assert "Für immer." in found["tables/customers"]
    assert Bundle(tmp_path).read("tables/customers.md").text("description") == "Who buys."
    assert "orders.buyer = customers.id" in found["tables/orders"] and "```sql" in found["tables/orders"]
    # This user may not see the view's SQL, so nothing says that `label` is harmless.
    assert not any(secret in text for text in found.values() for secret in ("`ann", "p%C3"))


def test_eval_runs_a_query_with_two_columns_of_one_name(
    mysql_url, enrich, cli, model_server, tmp_path_factory, tmp_path
):
    execute(mysql_url, SHOP)
    enrich(mysql_url, "--model", "none")
    sql = "SELECT o.id, c.id FROM orders o JOIN customers c ON c.id = o.buyer"
    questions = tmp_path_factory.mktemp("eval") / "questions.json"
    questions.write_text(json.dumps([{"question": "Who placed each order?", "sql": sql}]))
    model_server.respond = lambda request: Call("answer_with_sql", sql=sql)
    ran = cli("eval", questions, "--bundle", tmp_path, "--source", "mysql", "--dataset", mysql_url, "--json")
    assert (ran.json["bundle"]["right"], ran.json["schema"]["right"]) == (1, 1), ran.out


def test_several_databases_are_joined(mysql_url, mysql_server, enrich, opened):
    shop = mysql_url.rpartition("/")[2]
    far = f"{shop}_far"
    execute(
        mysql_url,
        SHOP,
        f"CREATE DATABASE {far}",
        f"CREATE TABLE {far}.orders (n INT, FOREIGN KEY (n) REFERENCES {shop}.orders (id))",
        f"INSERT INTO {far}.orders VALUES (1), (1)",
        "INSERT INTO customers (id, tier) VALUES (3, 'gold'), (4, 'gold'), (5, 'gold')",
        f"CREATE VIEW {far}.tiers AS SELECT tier FROM {shop}.customers",
    )
    tables = opened("mysql", mysql_server, schemas=(f"{shop}*",)).read_catalog().by_ref
    assert tables[f"{far}.orders"].foreign_keys == (ForeignKey(("n",), f"{shop}.orders", ("id",)),)
    assert tables[f"{far}.tiers"].inputs == (f"{shop}.customers",)
    found = enrich(mysql_server, "--schema", f"{shop}*", "--model", "none")
    assert "100%" in found[f"tables/{far}/orders"] and "`gold`" in found[f"tables/{far}/tiers"]


def test_privacy_follows_a_view_through_a_function(mysql_url, enrich):
    first = "CREATE FUNCTION initials(n INT) RETURNS TEXT READS SQL DATA "
    first += "RETURN (SELECT LEFT(MIN(email), 3) FROM customers)"
    execute(mysql_url, SHOP, first, "CREATE VIEW v AS SELECT initials(id) AS label FROM orders")
    assert "`ann" not in enrich(mysql_url, "--model", "none")["tables/v"]


def test_a_broken_view_fails_alone(mysql_url, opened):
    execute(mysql_url, SHOP, "ALTER TABLE customers DROP COLUMN tier")
    tables = opened("mysql", mysql_url).read_catalog().by_ref
    assert "invalid" in tables["reachable"].problem and not tables["customers"].problem


def test_its_own_types(mysql_url, opened):
    execute(
        mysql_url,
        "SET sql_mode = ''",
        """CREATE TABLE t (day DATE, flag BIT(1), size ENUM('S', 'M'), big BIGINT UNSIGNED, at TIME, y YEAR,
           western VARCHAR(9) CHARACTER SET latin1, place POINT, photo BLOB, doc JSON)""",
        """INSERT INTO t VALUES
           ('0000-00-00', 1, 'S', 18446744073709551615, '01:02:03', 1999, 'Köln', POINT(1, 2), x'ff', '1'),
           ('2020-01-02', 0, 'M', 0, '23:00:00', 2001, 'KOLN', NULL, x'fe', '{"to": "ann@example.com"}')""",
    )
    source = opened("mysql", mysql_url)
    catalog = source.read_catalog()
    columns = profile_table(source, catalog, catalog.tables[0], Privacy()).columns
    assert {name: (c.low, c.high) for name, c in columns.items() if name in ("day", "big", "at", "y")} == {
        "day": ("2020-01-02", "2020-01-02"),
        "big": ("0", "18446744073709551615"),
        "at": ("01:02:03", "23:00:00"),
        "y": ("1999", "2001"),
    }
    assert [columns[name].values for name in ("flag", "size", "western")] == [
        ("0", "1"),
        ("M", "S"),
        ("KOLN", "Köln"),
    ]
    assert (columns["place"].null_share, columns["photo"].distinct) == (0.5, 2) and columns["doc"].private


@pytest.mark.parametrize(("collation", "key"), [("utf8mb4_general_ci", ()), ("utf8mb4_bin", ("code",))])
def test_a_key_is_unique_as_its_collation_compares(mysql_url, opened, collation, key):
    execute(mysql_url, f"CREATE TABLE t (code TEXT COLLATE {collation}); INSERT INTO t VALUES ('x'), ('X')")
    source = opened("mysql", mysql_url)
    catalog = source.read_catalog()
    assert profile_table(source, catalog, catalog.tables[0], Privacy()).key == key


def test_a_long_text_is_screened(mysql_url, opened):
    values = "('a'), ('z'), (CONCAT(REPEAT('many words ', 1500), 'ann@example.com'))"
    execute(mysql_url, f"CREATE TABLE t (body TEXT); INSERT INTO t VALUES {values}")
    source = opened("mysql", mysql_url)
    catalog = source.read_catalog()
    assert profile_table(source, catalog, catalog.tables[0], Privacy()).columns["body"].private


def test_a_table_of_many_texts(mysql_url, opened):
    names = [f"c{number}" for number in range(190)]
    execute(
        mysql_url,
        f"CREATE TABLE t ({', '.join(f'{name} TEXT' for name in names)})",
        *[f"INSERT INTO t VALUES ({', '.join(map(repr, names))})"] * 2,
    )
    source = opened("mysql", mysql_url)
    catalog = source.read_catalog()
    profile = profile_table(source, catalog, catalog.tables[0], Privacy())
    assert (profile.missing, [c.values for c in profile.columns.values()]) == ("", [(n,) for n in names])


def test_every_keyword_can_name_a_column(mysql_url, opened):
    source = opened("mysql", mysql_url)
    words = [word for (word,) in source.query("SELECT word FROM information_schema.keywords")]
    refused = []
    for word in (*words, "_utf8"):
        name = DIALECT.quote(word.lower())
        try:
            assert source.query(f"SELECT {name} FROM (SELECT 7 AS {DIALECT.quoted(word)}) AS {name}") == [
                (7,)
            ]
        except (QueryError, AssertionError):
            refused.append(word)
    assert refused == []


def test_only_sound_queries_pass_and_nothing_has_an_effect(mysql_url, opened, tmp_path):
    wipe = "CREATE FUNCTION wipe() RETURNS INT MODIFIES SQL DATA BEGIN DELETE FROM orders; RETURN 1; END"
    execute(mysql_url, SHOP, wipe)
    source = opened("mysql", mysql_url)
    for sql in (
        "SELECT o.id, c.id FROM orders o JOIN customers c ON c.id = o.buyer; -- the same name twice",
        "WITH c AS (SELECT id, 1 / (id - 1) AS x FROM orders) SELECT * FROM c WHERE 'it''s' <> \"\\\";\"",
        "SELECT CAST(code AS SIGNED) FROM orders WHERE id < 3",
    ):
        source.check(sql)
    for sql in (
        "SELECT nope FROM orders",
        "SELECT id, id, nope FROM orders",
        "SELECT CAST(code AS SIGNED) FROM orders",
        "SELECT id, id, CAST(code AS DATE) FROM orders",
        "SELECT 1; DELETE FROM orders",
        "DELETE FROM orders",
        "SELECT wipe()",
        f"SELECT 1 INTO OUTFILE '{tmp_path}/new'",
        f"SELECT LOAD_FILE('{tmp_path}/own')",
        "SELECT 1 --GET_LOCK('a', 0)",
        "SELECT /*! 1, */ 2",
        "SELECT /*+ MAX_EXECUTION_TIME(0) */ 1",
    ):
        with pytest.raises(QueryError):
            source.check(sql)
    with pytest.raises(QueryError, match="READ ONLY"):
        source.query("DELETE FROM orders")
    assert source.query("SELECT COUNT(*) FROM orders") == [(3,)] and not (tmp_path / "new").exists()


def test_untrusted_sql_keeps_its_order_when_its_rows_are_capped(mysql_url, opened):
    execute(mysql_url, SHOP)
    source = opened("mysql", mysql_url)
    expected = {
        "SELECT id FROM orders ORDER BY id DESC": [3, 2],
        "SELECT id FROM orders ORDER BY id DESC; -- the last first": [3, 2],
        "SELECT id FROM orders ORDER BY id DESC -- no limit": [3, 2],
        "SELECT id, id FROM orders ORDER BY 1 DESC": [3, 2],
        "SELECT id FROM orders ORDER BY id DESC LIMIT 1": [3],
        "SELECT id FROM orders ORDER BY id DESC LIMIT 9": [3, 2],
        "SELECT id FROM orders ORDER BY id DESC LIMIT 9 OFFSET 1": [2, 1],
        "SELECT id FROM orders ORDER BY id DESC OFFSET 2 ROWS": [1],
        "SELECT id FROM orders ORDER BY id DESC FETCH FIRST 1 ROW ONLY": [3],
        "SELECT id FROM orders UNION SELECT 7 ORDER BY id DESC": [7, 3],
        "WITH o AS (SELECT id FROM orders LIMIT 9) SELECT id FROM o ORDER BY id DESC": [3, 2],
        "(SELECT id FROM orders ORDER BY id DESC LIMIT 1)": [3],
    }
    assert {sql: [row[0] for row in source.run_untrusted(sql, 2, 5).rows] for sql in expected} == expected


def test_time_and_rows_are_capped_and_closing_interrupts(mysql_url, opened, monkeypatch):
    execute(mysql_url, SHOP)
    source = opened("mysql", mysql_url)
    aliases = [f"o{number}" for number in range(25)]
    endless = f"SELECT MAX({' + '.join(f'{o}.id' for o in aliases)}) FROM orders {', orders '.join(aliases)}"
    monkeypatch.setattr(unbilled, "CHECK_ROWS", 2)
    monkeypatch.setattr(unbilled, "CHECK_SECONDS", 0.2)
    for sql in ("SELECT id FROM orders", "SELECT id, id FROM orders"):
        with pytest.raises(QueryError, match="over 2 rows"):
            source.check(sql)
        assert len(source.run_untrusted(sql, 2, 5).rows) == 2
    assert len(source.query("SELECT id FROM orders")) == 3
    with pytest.raises(QueryError, match=r"within 0\.2 seconds"):
        source.check(endless)
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(source.query, endless)
        time.sleep(0.3)
        source.close()
        assert isinstance(running.exception(20), QueryError)
