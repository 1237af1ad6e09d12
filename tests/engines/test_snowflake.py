"""Snowflake through its own connector, against the stand-in."""

import json

import pytest
import yaml

import reference_agent
from benchmarks import tpch
from reference_agent.catalog import ForeignKey, Kind, Origin
from reference_agent.catalog.claims import Claim, Key, Obstacle, Place, RowRule
from reference_agent.catalog.quirks import QuirkKind
from reference_agent.documents.reading.view import BundleView
from reference_agent.engines import QueryError, SourceOptions, open_writer
from reference_agent.engines.snowflake import connection, tables
from reference_agent.engines.snowflake.dialect import DIALECT
from reference_agent.errors import SourceLost
from reference_agent.evidence.claims.checking import check
from reference_agent.store.workspace import Workspace
from tests.support.any_engine import load
from tests.support.needs import TOOLS
from tests.support.snowflake_client import control, execute, state

SHOP = {
    "customers": (
        {"customer_id": "int", "tier": "text", "score": "int", "region": "text"},
        [(n, ("gold", "plain")[n % 2], n * 3, ("north", "south")[n % 2]) for n in range(1, 41)],
    ),
    "orders": (
        {"order_id": "int", "customer_id": "int", "total": "money", "placed": "date"},
        [(n, n % 40 + 1, n + 0.5, f"2024-01-{n % 28 + 1:02}") for n in range(1, 121)],
    ),
}
DECLARED = (
    "CREATE SCHEMA crm",
    "CREATE TABLE crm.shops (land TEXT, n INT, PRIMARY KEY (n, land))",
    """CREATE TABLE tills (id INT NOT NULL COMMENT 'Its number.', shop INT, land TEXT, "Mixed" NUMBER(9, 2),
    extra VARIANT, seen TIMESTAMP_TZ, FOREIGN KEY (shop, land) REFERENCES crm.shops (n, land))
    COMMENT = 'Tills.'""",
    "CREATE VIEW used AS SELECT id FROM tills JOIN crm.shops ON n = shop",
    "CREATE VIEW most_used AS WITH Few AS (SELECT * FROM used) SELECT * FROM few",
)
# Each must be refused by the engine's lock-down alone, before anything is sent.
WAYS_OUT = """
    SELECT SYSTEM$CANCEL_ALL_QUERIES(1) FROM sales
    SELECT "SYSTEM$WAIT" /* a */ (1) FROM sales
    SELECT * FROM sales, IDENTIFIER('vault')
    SELECT IDENTIFIER('color') FROM sales
    SELECT * FROM sales, TABLE('vault')
    SELECT * FROM sales, TABLE(TO_QUERY('SELECT * FROM vault'))
    SELECT * FROM sales, TABLE(RESULT_SCAN(LAST_QUERY_ID()))
    SELECT * FROM sales, TABLE(information_schema.query_history())
    SELECT * FROM sales, @files/secret.csv
    SELECT * FROM sales, '@files/secret.csv'
    SELECT * FROM sales, $$@files/secret.csv$$
    SELECT GET_PRESIGNED_URL('files', color) FROM sales
    SELECT GET_DDL('table', 'vault') FROM sales
    SELECT numbers.NEXTVAL FROM sales
    SELECT peek() FROM sales
    SELECT other.public.helper(color) FROM sales
    SELECT SNOWFLAKE.CORTEX.COMPLETE('a', color) FROM sales
    SELECT AI_COMPLETE('a', color) FROM sales
    SELECT model!predict(id) FROM sales
    SELECT id FROM sales ->> DELETE FROM sales
    WITH p AS PROCEDURE () RETURNS INT LANGUAGE SQL AS 'DELETE FROM sales' CALL p()
    EXECUTE IMMEDIATE 'DELETE FROM sales'
    USE SECONDARY ROLES ALL
    ALTER SESSION SET STATEMENT_TIMEOUT_IN_SECONDS = 0
    PUT file:///nothing @files
"""
BEYOND_THE_BUNDLE = """
    SELECT $2 FROM sales
    SELECT s.$2 FROM sales s
    SELECT $name FROM sales
    SELECT * FROM other.public.sales
    SELECT * FROM other..sales
    SELECT * FROM "sales"
    SELECT * FROM sales, snowflake.account_usage.users
    WITH "vault" AS (SELECT * FROM sales) SELECT * FROM vault, sales
"""


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


def knowledge_of(bundle):
    workspace = Workspace(bundle)
    view = BundleView(workspace.concepts, workspace.state)
    return view.knowledge[0], [each.join for each in view.joins]


@pytest.fixture
def shop(request, snowflake_url):
    return load(request, "snowflake", SHOP)


@pytest.fixture
def enrich(cli, snowflake_url, tmp_path):
    def run(*flags):
        source = "--source", "snowflake", "--dataset", snowflake_url
        ran = cli("enrich", *source, "--out", tmp_path / "b", "--model", "none", "--json", *flags)
        assert ran.status == 0, ran
        return ran.json

    return run


def test_the_catalog_is_read_in_pages_and_without_a_warehouse(snowflake_url, opened, monkeypatch):
    execute(snowflake_url, *DECLARED)
    whole = opened("snowflake", snowflake_url, schemas=("public", "cr*")).read_catalog()
    tills, used, most_used = (whole.by_ref[f"PUBLIC.{name}"] for name in ("TILLS", "USED", "MOST_USED"))
    assert [(c.name, c.type, c.kind) for c in tills.columns[2:]] == [
        ("LAND", "VARCHAR", Kind.TEXT),
        ("Mixed", "NUMBER(9,2)", Kind.NUMBER),
        ("EXTRA", "VARIANT", Kind.OTHER),
        ("SEEN", "TIMESTAMP_TZ(9)", Kind.TIMESTAMP),
    ]
    first = tills.columns[0]
    assert (tills.description, first.description, first.required) == ("Tills.", "Its number.", True)
    assert tills.foreign_keys == (ForeignKey(("SHOP", "LAND"), "CRM.SHOPS", ("N", "LAND")),)
    assert whole.by_ref["CRM.SHOPS"].primary_key == ("N", "LAND")
    assert (used.inputs, most_used.inputs) == (("CRM.SHOPS", "PUBLIC.TILLS"), ("PUBLIC.USED",))
    assert most_used.data_version

    execute(snowflake_url, "CREATE TABLE crm.staff (id INT, PRIMARY KEY (id))")
    whole = opened("snowflake", snowflake_url, schemas=("*",)).read_catalog()
    state(snowflake_url, most_shown=2)
    for module in (connection, tables):
        monkeypatch.setattr(module, "MOST_SHOWN", 2)
    assert opened("snowflake", snowflake_url, schemas=("*",)).read_catalog() == whole
    assert state(snowflake_url)["on_warehouse"] == 0
    # Its input in another schema may change unseen.
    assert opened("snowflake", snowflake_url).read_catalog().by_ref["USED"].data_version is None


def test_only_changed_rows_wake_the_warehouse(shop, enrich, tmp_path):
    execute(shop, "CREATE VIEW big AS SELECT * FROM orders WHERE total > 9")
    plan = enrich("--dry-run")
    assert "60 s of warehouse time" in json.dumps(plan)
    assert "0.033 credits" in json.dumps(plan)
    assert state(shop)["on_warehouse"] == 0

    assert "credits" in enrich()["query_cost"]
    state(shop, on_warehouse=0)
    assert enrich("--refresh-after", "0d")["query_cost"] == ""
    assert state(shop)["on_warehouse"] == 0

    execute(shop, "UPDATE orders SET total = 500 WHERE order_id = 1")  # which leaves its rows and bytes
    enrich("--refresh-after", "0d")
    profiles = knowledge_of(tmp_path / "b")[0].profiles
    assert [profiles[name].columns["TOTAL"].high for name in ("ORDERS", "BIG")] == ["500", "500"]
    assert state(shop)["refused"] == []


def test_masked_values_are_no_facts_and_no_joins(shop, enrich, tmp_path):
    control(
        shop, "protect", "CUSTOMERS", {"TIER": "'***'", "SCORE": "-1", "REGION": "UPPER(REGION)"}, ["REGION"]
    )
    control(shop, "protect", "ORDERS", {"CUSTOMER_ID": "MOD(CUSTOMER_ID, 7) + 1", "TOTAL": "NULL"})
    execute(shop, "CREATE VIEW tiers AS SELECT customer_id, tier FROM customers")
    execute(shop, "CREATE VIEW buyers AS SELECT DISTINCT customer_id FROM orders")
    enrich()
    knowledge, joins = knowledge_of(tmp_path / "b")
    figures = {
        (ref, name): each for ref, of in knowledge.profiles.items() for name, each in of.columns.items()
    }
    masked = {("CUSTOMERS", "TIER"), ("CUSTOMERS", "SCORE"), ("TIERS", "TIER")}
    masked |= {("ORDERS", "CUSTOMER_ID"), ("ORDERS", "TOTAL"), ("BUYERS", "CUSTOMER_ID")}
    assert {name for name, each in figures.items() if each.has(QuirkKind.MAY_BE_MASKED)} == masked
    assert {name for name, each in figures.items() if each.null_share is None} == {
        *masked,
        ("CUSTOMERS", "REGION"),
    }
    assert figures["CUSTOMERS", "REGION"].private == "by its policy tag"
    assert [join for join in joins if "ORDERS" in (join.table, join.to_table)] == []
    assert not any(knowledge.traps.values())


@pytest.mark.parametrize("hides_tags", [False, True])
def test_one_value_is_no_mask_without_a_tag(snowflake_url, enrich, tmp_path, hides_tags):
    execute(
        snowflake_url,
        "CREATE TABLE rates (year INT, rate INT, secret INT)",
        "INSERT INTO rates VALUES (2024, 19, 5)",
        "CREATE TABLE fees (id INT, cents INT, gone INT)",
        "INSERT INTO fees VALUES (1, 30, NULL), (2, 30, NULL)",
        "CREATE VIEW all_fees AS SELECT id, cents FROM fees",
    )
    control(snowflake_url, "protect", "RATES", {"SECRET": "0"})
    state(snowflake_url, folds_constants=True, hides_tags=hides_tags)
    enrich("--dry-run")
    assert state(snowflake_url)["on_warehouse"] == 0
    enrich()
    profiles = knowledge_of(tmp_path / "b")[0].profiles
    measured = {
        f"{ref}.{name}": each.high
        for ref, profile in profiles.items()
        for name, each in profile.columns.items()
        if not each.may_be_masked and name != "ID"
    }
    constants = {"RATES.YEAR": "2024", "RATES.RATE": "19", "FEES.CENTS": "30", "ALL_FEES.CENTS": "30"}
    assert measured == ({} if hides_tags else constants | {"FEES.GONE": None})


def test_a_masked_key_refutes_nothing_and_makes_no_duplicates(snowflake_url, enrich, tmp_path):
    rows = ", ".join(f"({n}, {n % 10}, 'a{n % 10}', {n % 10}.5)" for n in range(60))
    execute(
        snowflake_url,
        "CREATE TABLE people (id INT, n INT, code TEXT, fee FLOAT, PRIMARY KEY (id))",
        "CREATE TABLE visits (id INT, person INT, a TEXT, b FLOAT,"
        " FOREIGN KEY (person) REFERENCES people (id))",
        "CREATE TABLE calls (call_id INT, n INT, code TEXT, fee FLOAT)",
        *(f"INSERT INTO {name} VALUES {rows}" for name in ("people", "visits", "calls")),
    )
    control(snowflake_url, "protect", "PEOPLE", {"ID": "0"})
    control(snowflake_url, "protect", "CALLS", {"CALL_ID": "NULL"})
    enrich()
    knowledge, joins = knowledge_of(tmp_path / "b")
    assert [(join.columns, join.match) for join in joins] == [(("PERSON",), None)]
    assert knowledge.profiles["PEOPLE"].quirks == ()
    assert (knowledge.traps["PEOPLE"], knowledge.traps["CALLS"]) == ([], [])
    said = Key(("CALL_ID",)), RowRule("call_id IS NOT NULL"), RowRule("n IS NOT NULL")
    claims = [Claim("CALLS", each, Origin.DBT, Place()) for each in said]
    verdicts = check(claims, knowledge.catalog.by_ref["CALLS"], knowledge, None)
    assert [each.obstacle is Obstacle.MASKED for each in verdicts] == [True, True, False]


def test_a_flag_with_nulls_gets_a_filter_that_runs(request, enrich, tmp_path):
    flags = [(n, n * 7, {0: True, 1: None}.get(n % 8, False)) for n in range(1, 201)]
    url = load(request, "snowflake", {"tills": ({"id": "int", "n": "int", "is_deleted": "bool"}, flags)})
    enrich()
    [trap] = knowledge_of(tmp_path / "b")[0].traps["TILLS"]
    assert (trap.filter, state(url)["refused"]) == ("NOT COALESCE(IS_DELETED, FALSE)", [])
    [finding] = reference_agent.query(tmp_path / "b", "select sum(n) from tills", "snowflake", url).findings
    repaired = reference_agent.query(tmp_path / "b", finding.repair, "snowflake", url)
    assert (repaired.rows, repaired.findings) == ([[sum(n for _, n, flag in flags if not flag)]], [])


def test_a_row_policy_and_a_sample_are_told(shop, enrich, tmp_path, monkeypatch):
    control(shop, "protect", "CUSTOMERS", {}, [], "REGION = 'north'")
    monkeypatch.setattr(type(DIALECT), "most_rows_measured", 30)
    enrich()
    profiles = knowledge_of(tmp_path / "b")[0].profiles
    assert {ref: (each.rows, each.scope) for ref, each in profiles.items()} == {
        "CUSTOMERS": (40, "the rows that this account sees"),
        "ORDERS": (120, "a 10% sample"),
    }
    assert not profiles["CUSTOMERS"].columns["REGION"].has(QuirkKind.CONSTANT)


def test_names_may_be_given_in_small_letters(shop, enrich, cli, tmp_path):
    def ran(*words):
        return cli(*words, "--bundle", tmp_path / "b", "--json").json

    assert (
        enrich("--schema", "public", "--exclude", "ord*", "--private-column", "customers.tier")["notices"]
        == []
    )
    assert set(knowledge_of(tmp_path / "b")[0].profiles) == {"CUSTOMERS"}
    enrich("--concept", "tables/orders")
    knowledge, _ = knowledge_of(tmp_path / "b")
    assert (knowledge.profiles["CUSTOMERS"].columns["TIER"].values, knowledge.profiles["ORDERS"].rows) == (
        (),
        120,
    )
    for sql, remedy in {
        "SELECT 1 FROM ordrs": ".PUBLIC.ORDERS?",
        'SELECT "total" FROM orders': "`TOTAL`?",
    }.items():
        assert ran("check", sql)["findings"][0]["remedy"].endswith(remedy)
    [fan_out] = ran("check", "select sum(score) from customers join orders using (customer_id)")["findings"]
    assert reference_agent.query(tmp_path / "b", fan_out["repair"], "snowflake", shop).rows == [[2460]]
    idioms = (
        "SELECT o.$1, TRUNC(placed, month), total * 2 AS t, t + 1 FROM orders o WHERE t > 1 // a note",
        "SELECT n FROM orders MATCH_RECOGNIZE (ORDER BY placed MEASURES COUNT(*) AS n"
        " PATTERN (a) DEFINE a AS a.total > 1)",
        "SELECT LEVEL FROM orders START WITH order_id = 1 CONNECT BY PRIOR order_id = customer_id",
    )
    assert [
        sql for sql in idioms if any(f["severity"] == "error" for f in ran("check", sql)["findings"])
    ] == []


def test_a_dbt_project_gets_names_in_small_letters(snowflake_url, enrich, cli, tmp_path):
    execute(snowflake_url, """CREATE TABLE tills (id INT COMMENT 'One.', "Mixed" INT COMMENT 'Two.')""")
    enrich()
    (models := tmp_path / "project" / "models").mkdir(parents=True)
    (models.parent / "dbt_project.yml").write_text("name: shop\n")
    (models / "tills.sql").write_text("select 1")
    cli("export", "--bundle", tmp_path / "b", "--format", "dbt", "--out", models.parent, "--apply")
    assert yaml.safe_load((models / "tills.yml").read_text())["models"][0]["columns"] == [
        {"name": "id", "description": "One."},
        {"name": "Mixed", "description": "Two.", "quote": True},
    ]


def test_its_own_ways_out_are_refused(stall):
    shop = stall("snowflake")
    state(shop.dataset, functions=["PEEK"])
    with shop.enrich().opened() as queries:
        state(shop.dataset, sent=[])
        for sql in lines(WAYS_OUT):
            with pytest.raises(QueryError):
                queries.source.run_untrusted(sql, 5, 5)
        assert [
            sql for sql in lines(WAYS_OUT + BEYOND_THE_BUNDLE[1:]) if queries.run(sql).rows is not None
        ] == []
        assert state(shop.dataset)["sent"] == []
        flattened = (
            "SELECT COUNT(*) FROM sales, LATERAL FLATTEN(input => PARSE_JSON('[1, 2]')) WHERE color <> 'a@b'"
        )
        assert queries.run(flattened).rows == [[400]]


@pytest.mark.parametrize(("right", "notice"), [("account", ""), ("own", "Only a part"), ("", "Not read")])
def test_history_is_peoples_and_needs_a_right(shop, enrich, opened, right, notice):
    state(shop, history=right, keeps_ours=True)
    asked = "select sum(total) from orders o join customers c on c.customer_id = o.customer_id"
    for user in ("ANN", "ANN", "BO"):
        control(shop, "remember", asked, user)
    notices = [each["message"] for each in enrich("--history")["notices"]]
    assert [(text.startswith(notice), "GOVERNANCE_VIEWER" in text) for text in notices] == [
        (True, True)
    ] * bool(notice)
    if right == "account":
        logged = opened("snowflake", shop).history(())
        assert sorted(each[:3] for each in logged) == [(asked, "ANN", 2), (asked, "BO", 1)]


def test_comments_are_written_by_their_owner(snowflake_url, opened):
    execute(snowflake_url, *DECLARED)
    source, writer = (
        opened("snowflake", snowflake_url),
        open_writer("snowflake", SourceOptions(snowflake_url)),
    )
    before, text, seen = source.read_catalog().by_ref, "It's a \\ and $$.", []
    for name in ("TILLS", "USED"):
        writer.describe(before[name], lambda standing: seen.append(standing["ID"]) or {"": text, "ID": text})
        after = source.read_catalog().by_ref[name]
        assert (after.description, after.columns[0].description) == (text, text)
        assert after.data_version == before[name].data_version
    assert (seen, state(snowflake_url, is_owner=False)["on_warehouse"]) == (["Its number.", ""], 0)
    with pytest.raises(QueryError, match="role that owns"):
        writer.describe(before["TILLS"], lambda _: {"": "Other."})
    writer.close()


def test_a_server_that_stops_answering_is_lost(shop, opened, monkeypatch):
    source = opened("snowflake", shop)
    monkeypatch.setattr(connection, "_PAUSES", (0.01, 0.01))
    state(shop, is_down=True)
    with pytest.raises(SourceLost):
        source.query("SELECT 1")


def test_a_collation_is_kept_out_of_counts():
    described = {"name": "A", "type": "VARCHAR(9) COLLATE 'en-ci-rtrim'", "null?": "Y", "comment": None}
    column = tables._column(described)
    assert (column.kind, column.ignores) == (Kind.TEXT, ("case", "padding"))
    assert DIALECT.exactly("A", column) == "COLLATE(A, '')"


def test_a_views_query_follows_its_comments_and_policies():
    create = (
        "create view v (a comment 'x as y') with row access policy p on (a) comment = 'as' as select 1 as a;"
    )
    assert (tables.view_query(create), tables.view_query("")) == ("select 1 as a", "")


def test_tpch_gives_what_it_gives_on_duckdb(snowflake_url, enrich, tmp_path):
    if not (TOOLS / "tpchgen").exists():
        pytest.skip("tpchgen is not installed; run `make tools`")
    reference_agent.enrich("duckdb", tpch.build(tmp_path, 0.01), tmp_path / "d", model="none")
    theirs = knowledge_of(tmp_path / "d")
    for table in theirs[0].catalog.tables:
        execute(
            snowflake_url,
            f"CREATE TABLE {table.name} ({', '.join(f'{c.name} {c.type}' for c in table.columns)})",
        )
        control(snowflake_url, "load", table.name, str(tmp_path / f"{table.name}.parquet"))
    enrich()

    def facts(knowledge, joins):
        keys = [(ref, profile.key) for ref, profile in knowledge.profiles.items()]
        traps = [(ref, trap.kind, trap.columns) for ref, found in knowledge.traps.items() for trap in found]
        return {repr(each).lower() for each in (*keys, *traps, *joins)}

    assert facts(*knowledge_of(tmp_path / "b")) == facts(*theirs)
    assert len(theirs[1]) >= 9
