import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import duckdb
import pytest

from reference_agent.catalog import ForeignKey, Kind
from reference_agent.engines import QueryError, SourceOptions, open_source
from reference_agent.errors import UsageError
from tests.support.any_engine import execute_on

SHOP = """
CREATE TABLE "Order Heads" (region TEXT, number INTEGER, placed DATE NOT NULL, PRIMARY KEY (number, region));
CREATE TABLE lines (id INTEGER PRIMARY KEY, region TEXT, number INTEGER, price DECIMAL(8, 2),
                    FOREIGN KEY (number, region) REFERENCES "Order Heads" (number, region));
CREATE VIEW totals AS WITH sums AS (SELECT number, sum(price) AS total FROM LINES GROUP BY 1)
                      SELECT total FROM sums JOIN "Order Heads" USING (number);
INSERT INTO "Order Heads" VALUES ('n', 1, '2020-01-02'), ('s', 2, '2020-01-03');
INSERT INTO lines VALUES (1, 'n', 1, 2.5);
"""


def kinds(table):
    return {column.name: column.kind for column in table.columns}


@pytest.mark.parametrize("kind", ["sqlite", "duckdb", "postgres"])
def test_columns_keys_views_and_samples(database, kind):
    source = database(kind, SHOP)
    heads, lines, totals = source.read_catalog().tables
    assert kinds(heads) == {"region": Kind.TEXT, "number": Kind.INTEGER, "placed": Kind.DATE}
    assert heads.by_name["placed"].required and not lines.by_name["price"].required
    assert heads.primary_key == ("number", "region")
    assert lines.foreign_keys == (ForeignKey(("number", "region"), "Order Heads", ("number", "region")),)
    assert (totals.kind, totals.inputs, kinds(totals)) == (
        "view",
        ("Order Heads", "lines"),
        {"total": Kind.NUMBER},
    )
    assert source.query(totals.view_sql) == [(2.5,)]
    assert source.sample_rows(heads, heads.columns[:2], 1) == [{"region": "n", "number": 1}]
    assert source.sample_rows(heads, [], 1) == []


@pytest.mark.parametrize(
    ("kind", "resource"),
    [("sqlite", "sqlite:shop.sqlite"), ("duckdb", "duckdb:shop.duckdb/main")],
)
def test_resources_hold_no_path(database, kind, resource):
    [dataset] = database(kind, SHOP).read_catalog().datasets
    assert (dataset.name, dataset.resource) == ("shop", resource)
    assert dataset.tables[0].resource == f"{resource}#Order%20Heads"


@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
def test_a_broken_view_has_a_problem(database, kind):
    script = "CREATE TABLE gone (a INT); CREATE VIEW v AS SELECT a FROM gone; DROP TABLE gone"
    [view] = database(kind, script).read_catalog().tables
    assert "gone" in view.problem and "gone" in view.view_sql and not view.columns


@pytest.mark.parametrize("kind", ["sqlite", "duckdb", "files"])
def test_a_missing_or_wrong_file_is_refused_and_none_is_created(opened, kind, tmp_path):
    with pytest.raises(UsageError, match="--dataset"):
        opened(kind, tmp_path / "missing")
    (tmp_path / "notes.csv").write_text("not,a,database\n" * 500)
    with pytest.raises(UsageError, match=r"notes\.csv"):
        opened(kind, tmp_path / "notes.csv").read_catalog()
    assert [path.name for path in tmp_path.iterdir()] == ["notes.csv"]


@pytest.mark.parametrize("kind", ["sqlite", "bq"])
def test_schema_is_refused_where_there_is_none(opened, kind):
    with pytest.raises(UsageError, match="--schema has no use"):
        opened(kind, "a.b", schemas=("main",))


@pytest.mark.parametrize("kind", ["duckdb", "postgres"])
def test_another_schema_with_comments(database, kind):
    script = """CREATE SCHEMA shop; CREATE TABLE shop.t (a INT); CREATE TABLE elsewhere (a INT);
                COMMENT ON TABLE shop.t IS 'Things.'; COMMENT ON COLUMN shop.t.a IS 'A count.'"""
    if kind == "duckdb":  # the file has the schema's name, so a reader must give both
        script = script.replace("shop.t", "shop.shop.t")
    source = database(kind, script, schemas=("shop",))
    [dataset] = source.read_catalog().datasets
    [table] = dataset.tables
    assert dataset.name.endswith(".shop") and dataset.qualifier[-1] == "shop"
    assert (table.description, table.columns[0].description) == ("Things.", "A count.")
    assert source.query(f"SELECT count(*) FROM {table.sql_name}") == [(0,)]


@pytest.mark.parametrize("kind", ["duckdb", "postgres"])
def test_an_unknown_schema_lists_the_others(database, kind):
    with pytest.raises(UsageError, match=r"no schema 'sale'.*sales"):
        database(kind, "CREATE SCHEMA sales", schemas=("sale",)).read_catalog()


@pytest.mark.parametrize("kind", ["duckdb", "postgres"])
def test_a_system_schema(database, kind):
    source = database(kind, "CREATE TABLE t (a INT)", schemas=("information_schema",))
    table = source.read_catalog().by_ref["tables"]
    assert kinds(table)["table_name"] == Kind.TEXT
    assert source.query(f"SELECT count(*) FROM {table.sql_name} WHERE table_name = 't'") == [(1,)]


def test_sqlite_keys_get_their_true_spellings(database):
    script = """CREATE TABLE Parent (Id INTEGER PRIMARY KEY AUTOINCREMENT, Code TEXT UNIQUE);
                CREATE TABLE child (A REFERENCES PARENT, B, C REFERENCES gone,
                                    FOREIGN KEY (b) REFERENCES parent (CODE));
                CREATE VIRTUAL TABLE words USING fts5(body)"""
    [dataset] = database("sqlite", script).read_catalog().datasets
    assert list(dataset.by_name) == ["Parent", "child", "words"]
    assert set(dataset.by_name["child"].foreign_keys) == {
        ForeignKey(("A",), "Parent", ("Id",)),
        ForeignKey(("B",), "Parent", ("Code",)),
    }


def test_an_untyped_sqlite_column_that_starts_with_nulls_is_judged_by_its_values(database):
    script = """CREATE TABLE t (late);
                WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200)
                INSERT INTO t SELECT iif(i > 150, i, NULL) FROM n"""
    [table] = database("sqlite", script).read_catalog().tables
    assert table.by_name["late"].kind is Kind.INTEGER


@pytest.mark.parametrize(("name", "keys"), [("chinook", 11), ("sakila", 22), ("northwind", 13)])
def test_real_sqlite_databases(opened, shared_data, name, keys):
    tables = opened("sqlite", shared_data / "databases" / f"{name}.sqlite").read_catalog().tables
    assert sum(len(table.foreign_keys) for table in tables) == keys
    assert all(table.columns for table in tables)


@pytest.mark.parametrize("kind", ["duckdb", "files"])
def test_nested_fields(database, kind):
    script = (
        "CREATE TABLE t (items STRUCT(sku TEXT, size STRUCT(cm DOUBLE), tags TEXT[])[], grid INT[][], j JSON)"
    )
    [table] = database(kind, script).read_catalog().tables
    assert [(column.name, column.type, column.kind, column.repeated) for column in table.columns] == [
        ("items", "STRUCT[]", Kind.RECORD, True),
        ("items.sku", "VARCHAR", Kind.TEXT, False),
        ("items.size", "STRUCT", Kind.RECORD, False),
        ("items.size.cm", "DOUBLE", Kind.NUMBER, False),
        ("items.tags", "VARCHAR[]", Kind.TEXT, True),
        ("grid", "INTEGER[][]", Kind.OTHER, True),
        ("j", "JSON", Kind.OTHER, False),
    ]


def test_postgres_types_and_partitions(database):
    source = database(
        "postgres",
        """CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN year AS int;
        CREATE TABLE t (id int PRIMARY KEY, m mood, y year[], p point, until date) PARTITION BY RANGE (id);
        CREATE TABLE t_low PARTITION OF t FOR VALUES FROM (0) TO (9);
        CREATE TABLE child (t_id int REFERENCES t);
        CREATE MATERIALIZED VIEW kept AS SELECT id FROM t;
        INSERT INTO t (id, until) VALUES (1, 'infinity')""",
    )
    child, kept, table = source.read_catalog().tables
    assert list(kinds(table).values()) == [Kind.INTEGER, Kind.TEXT, Kind.INTEGER, Kind.OTHER, Kind.DATE]
    assert [column.name for column in table.columns if column.repeated] == ["y"]
    assert child.foreign_keys == (ForeignKey(("t_id",), "t", ("id",)),)
    assert (kept.kind, kept.inputs) == ("materialized view", ("t",))
    assert source.query("SELECT max(until) FROM t") == [("infinity",)]


def test_pg_catalog(opened, postgres_url):
    source = opened("postgres", postgres_url, schemas=("pg_catalog",))
    [dataset] = source.read_catalog().datasets
    assert dataset.resource == f"postgresql://127.0.0.1/{postgres_url.rpartition('/')[2]}/pg_catalog"
    found = kinds(dataset.by_name["pg_class"])
    expected = {"oid": Kind.INTEGER, "relname": Kind.TEXT, "relkind": Kind.TEXT, "relfrozenxid": Kind.OTHER}
    assert {name: found[name] for name in expected} == expected
    for table in dataset.tables:
        if table.kind == "table":
            assert len(source.sample_rows(table, table.columns, 2)) <= 2


def test_a_postgres_table_without_permission_keeps_its_metadata(database, opened, postgres_url):
    user = postgres_url.rpartition("/")[2]
    database("postgres", f"CREATE TABLE t (a int); CREATE USER {user} PASSWORD 'pw'")
    source = opened("postgres", f"postgresql://{user}:pw@{postgres_url.partition('@')[2]}")
    assert kinds(source.read_catalog().tables[0]) == {"a": Kind.INTEGER}
    source.check("SELECT 1")
    with pytest.raises(QueryError, match="permission denied"):
        source.query("SELECT a FROM t")


@pytest.mark.parametrize("password", ["hunter2", "hunter2%zz", "x@hunter2", "hunter2 y"])
def test_no_password_is_shown(opened, postgres_url, password):
    with pytest.raises(UsageError, match="password") as raised:
        opened("postgres", f"postgresql://postgres:{password}@{postgres_url.partition('@')[2]}")
    assert "hunter2" not in str(raised.value)


def test_a_missing_extra_names_its_command(opened, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    for name in ("source", "connection"):
        monkeypatch.delitem(sys.modules, f"reference_agent.engines.postgres.{name}", raising=False)
    with pytest.raises(UsageError, match=r"pip install '\.\[postgres\]'"):
        opened("postgres", "postgresql://127.0.0.1/shop")


def test_the_package_loads_no_client():
    code = "import sys, reference_agent.engines; print({'duckdb', 'sqlglot', 'requests'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("kind", ["sqlite", "duckdb", "postgres", "files"])
def test_a_table_s_name_is_quoted_only_where_it_must_be(database, kind):
    names = ["orders"] if kind == "files" else ["orders", '"order"', '"order lines"']
    source = database(kind, "".join(f"CREATE TABLE {name} AS SELECT 1 AS a;" for name in names))
    spelled = {table.sql_name.removeprefix("public.") for table in source.read_catalog().tables}
    assert spelled == set(names)


@pytest.mark.parametrize("kind", ["sqlite", "duckdb", "postgres"])
def test_closing_ends_a_running_query_and_refuses_the_next(database, kind):
    source = database(kind, "CREATE TABLE t (a INT)")
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(source.query, endless)
        time.sleep(0.2)
        source.close()
        assert isinstance(running.exception(timeout=30), QueryError)
    with pytest.raises(QueryError, match="closed"):
        source.query("SELECT 1")


def test_a_view_of_postgres_s_own_catalog_has_inputs(database):
    tables = database("postgres", "SELECT 1", schemas=("pg_catalog",)).read_catalog().by_ref
    assert tables["pg_tables"].inputs == ("pg_class", "pg_namespace", "pg_tablespace")


def test_duckdb_lets_go_of_the_blocks_of_many_small_tables(tmp_path, monkeypatch):
    path = str(tmp_path / "small.duckdb")
    execute_on(
        "duckdb", path, *(f"CREATE TABLE t{n} AS SELECT random() AS x FROM range(50)" for n in range(60))
    )
    monkeypatch.setattr("reference_agent.engines.duckdb.source._BYTES_OF_KEPT_BLOCKS", 2 * 10**6)
    monkeypatch.setattr("reference_agent.engines.duckdb.source._STATEMENTS_BETWEEN_CLEARINGS", 10)
    with closing(open_source("duckdb", SourceOptions(path))) as source:
        assert [source.query(f"SELECT count(DISTINCT x) FROM t{n}") for n in range(60)] == [[(50,)]] * 60
        assert source.query("SELECT sum(memory_usage_bytes) FROM duckdb_memory()")[0][0] < 5 * 10**6
        assert source.query("SELECT current_setting('memory_limit')") == [("1.8 GiB",)]
        with pytest.raises(QueryError):
            source.run_untrusted("SET memory_limit = '1GB'", 1, 5)


def test_a_duckdb_view_over_a_file_has_its_columns_and_fails_no_run(tmp_path, cli):
    (tmp_path / "far.csv").write_text("team_id,wins\n1,7\n2,9\n")
    with duckdb.connect(tmp_path / "league.duckdb") as database:
        database.execute("CREATE TABLE teams AS SELECT range AS team_id FROM range(20)")
        database.execute(f"CREATE VIEW results AS SELECT * FROM read_csv('{tmp_path}/far.csv')")
    source = ("--source", "duckdb", "--dataset", tmp_path / "league.duckdb", "--out", tmp_path / "b")
    report = cli("enrich", *source, "--model", "none", "--json").json
    assert (report["failed"], len(report["notices"])) == ([], 1)
    assert "| `wins` | BIGINT | | | |" in (tmp_path / "b/tables/results.md").read_text()
