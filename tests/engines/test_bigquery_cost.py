from concurrent.futures import ThreadPoolExecutor

import pytest

from reference_agent.engines import NotAffordable, QueryError
from tests.support.billing_proxy import keep_jobs_running
from tests.support.strict_bigquery.tables import table

MIB = 2**20


@pytest.fixture(scope="module")
def dataset(bigquery_emulator):
    return bigquery_emulator.new_dataset(
        "CREATE TABLE `{d}.t` AS SELECT 1 AS a, 'x' AS word, STRUCT(1 AS b) AS s",
        "CREATE TABLE `{d}.u` AS SELECT 1 AS a",
        "CREATE VIEW `{d}.v` AS SELECT a FROM `{d}.u`",
    )


def test_a_query_is_estimated_labelled_and_capped(dataset, billing_proxy, opened):
    billing_proxy.sizes["t"] = 50 * MIB - 7
    source = opened("bq", dataset, max_bytes=80 * MIB, billing_project="payer")
    sql = f"SELECT a FROM `{dataset}.t`"
    assert (source.estimate(sql), billing_proxy.bills) == (50 * MIB, [])
    assert source.query(sql) == [(1,)]
    [bill] = billing_proxy.bills
    assert (bill.maximum, bill.labels) == (50 * MIB, {"tool": "reference-agent"})
    assert (source.bytes_billed, source.bytes_left) == (bill.bytes, 80 * MIB - bill.bytes)
    assert all("/projects/payer/" in path for method, path in billing_proxy.requests if method == "POST")
    with pytest.raises(NotAffordable, match=r"50 MiB.*--max-bytes leaves 30 MiB"):
        source.query(sql)


def test_each_table_costs_the_minimum(dataset, billing_proxy, opened):
    source = opened("bq", dataset)
    sql = f"SELECT count(*) FROM `{dataset}.t` JOIN `{dataset}.v` USING (a)"
    assert (source.estimate(sql), source.query(sql), billing_proxy.over_limit) == (20 * MIB, [(1,)], [])


def test_the_budget_holds_under_concurrency(dataset, billing_proxy, opened):
    billing_proxy.sizes["t"] = 30 * MIB
    source = opened("bq", dataset, max_bytes=100 * MIB)
    with ThreadPoolExecutor(8) as pool:
        runs = [pool.submit(source.query, f"SELECT a + {n} FROM `{dataset}.t`") for n in range(8)]
    assert sum(isinstance(run.exception(), NotAffordable) for run in runs) == 5
    assert billing_proxy.billed == source.bytes_billed == 90 * MIB


@pytest.mark.parametrize("name", ["u", "v"])
def test_an_external_table_needs_scan_and_still_keeps_the_budget(dataset, billing_proxy, opened, name):
    billing_proxy.external.add("u")
    billing_proxy.sizes[name] = 60 * MIB
    sql = f"SELECT a FROM `{dataset}.{name}`"
    with pytest.raises(NotAffordable, match=r"external table u .*--scan"):
        opened("bq", dataset, scan=("t",)).query(sql)
    source = opened("bq", dataset, scan=("u*",), max_bytes=100 * MIB)
    assert source.query(sql) == [(1,)]
    with pytest.raises(NotAffordable, match="--max-bytes"):
        source.query(sql)
    assert billing_proxy.billed == source.bytes_billed == 60 * MIB


def test_a_failed_query_costs_nothing(dataset, billing_proxy, opened):
    source = opened("bq", dataset)
    with pytest.raises(QueryError) as raised:
        source.query(f"SELECT CAST(word AS INT64) FROM `{dataset}.t`")
    assert "http" not in str(raised.value) and "Job ID" not in str(raised.value)
    assert source.bytes_billed == 0


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT nope FROM {t}",
        "SELECT s.nope FROM {t}",
        "SELECT 1; DELETE FROM {t} WHERE true",
        "DELETE FROM {t} WHERE true",
        "DROP TABLE {t}",
    ],
)
def test_check_is_free_and_has_no_effect(dataset, billing_proxy, opened, sql):
    source = opened("bq", dataset)
    table = f"`{dataset}.t`"
    source.check(f"SELECT s.b FROM {table};")
    with pytest.raises(QueryError):
        source.check(sql.format(t=table))
    assert billing_proxy.bills == []
    assert source.query(f"SELECT count(*) FROM {table}") == [(1,)]


def test_closing_cancels_a_running_job(dataset, billing_proxy, opened, monkeypatch):
    source = opened("bq", dataset)
    waiting, cancelled = keep_jobs_running(billing_proxy, monkeypatch)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(source.query, f"SELECT a FROM `{dataset}.t`")
        assert waiting.wait(20)
        source.close()
    assert cancelled.is_set()
    with pytest.raises(QueryError, match="closed"):
        source.query(f"SELECT a FROM `{dataset}.u`")


@pytest.mark.parametrize(("reservation", "max_bytes"), [("", 80 * MIB), ("admin:US.main", 1)])
def test_untrusted_sql_has_its_own_time_limit(strict_bigquery, opened, reservation, max_bytes):
    strict_bigquery.reservation = reservation
    source = opened("bq", strict_bigquery.add("p.d", table("t", "n INTEGER", [(1,)])), max_bytes=max_bytes)
    source.require_queries()
    assert source.run_untrusted("SELECT n FROM p.d.t", 5, 7).rows == [(1,)]
    assert strict_bigquery.jobs[-1].timeout_ms == 7_000
    source.query("SELECT n FROM p.d.t")
    assert strict_bigquery.jobs[-1].timeout_ms == 300_000
