"""`enrich` when BigQuery's jobs fail, run in a reservation, or cannot all be listed."""

import pytest

from reference_agent.okf.bundle import Bundle
from tests.support.strict_bigquery.rest import Refused
from tests.support.strict_bigquery.server import ME
from tests.support.strict_bigquery.tables import GIB, table, view
from tests.support.team_fixtures import files_of

FIELDS = "id INTEGER, kind STRING, low INTEGER, high INTEGER"
ROWS = [(n, "ab"[n % 2], n % 3, n % 7) for n in range(1, 41)]
TIMED_OUT = Refused("Job execution was cancelled: Job timed out after 300 sec", "stopped", 499)
TOO_MUCH_CPU = Refused(
    "Query exceeded resource limits. It used 9000 CPU seconds.", "billingTierLimitExceeded"
)
RESERVATION = "admin:US.main"


@pytest.fixture
def enrich(cli, strict_bigquery, tmp_path, monkeypatch):
    """Adds these tables, and runs with no model."""
    monkeypatch.setattr("reference_agent.engines.bigquery.jobs.PAUSES", (0, 0, 0))

    def run(*tables, flags=("--json",), status=0):
        strict_bigquery.add("p.d", *tables)
        place = ("--source", "bq", "--dataset", "p.d", "--out", tmp_path / "b")
        ran = cli("enrich", *place, "--model", "none", *flags)
        assert ran.status == status, ran
        return ran.json if "--json" in flags else ran.out

    return run


@pytest.fixture
def body(tmp_path):
    return lambda name: Bundle(tmp_path / "b").read(f"tables/{name}.md").body


def slot_seconds(warehouse):
    return sum(job.slot_ms for job in warehouse.jobs) / 1000


@pytest.mark.parametrize(
    "reason", ["jobBackendError", "jobInternalError", "jobRateLimitExceeded", "backendError", "internalError"]
)
def test_a_job_that_bigquery_fails_gets_a_new_one(enrich, body, strict_bigquery, reason):
    failures = [Refused("Retrying may solve the problem.", reason)] * 3
    strict_bigquery.failure = lambda sql: failures and failures.pop()
    report = enrich(table("t", FIELDS, ROWS, size=4 * GIB))
    assert "on all rows" in body("t") and not failures
    assert report["bytes_billed"] == strict_bigquery.billed


def test_new_jobs_have_an_end(enrich, strict_bigquery):
    strict_bigquery.failure = lambda sql: Refused("Retrying may solve the problem.", "jobBackendError")
    report = enrich(table("t", FIELDS, ROWS), status=1)
    assert len(strict_bigquery.refusals) == 4 and report["bytes_billed"] == 0


@pytest.mark.parametrize("refusal", [TIMED_OUT, Refused("Too slow.", "timeout"), TOO_MUCH_CPU], ids=str)
@pytest.mark.parametrize("remedy", ["fewer columns", "a sample"])
def test_a_profile_that_is_too_much_gets_less(enrich, body, strict_bigquery, refusal, remedy):
    def is_too_much(sql):
        return "TABLESAMPLE" not in sql if remedy == "a sample" else "_t.kind" in sql and "_t.low" in sql

    strict_bigquery.failure = lambda sql: "p.d.t`" in sql and is_too_much(sql) and refusal
    report = enrich(table("t", FIELDS, ROWS, size=4 * GIB))
    assert ("% sample" if remedy == "a sample" else "on all rows") in body("t") and "`a`" in body("t")
    assert report["bytes_billed"] == strict_bigquery.billed <= 10 * GIB


def test_a_view_that_is_always_too_slow_fails_with_the_remedy(enrich, strict_bigquery):
    strict_bigquery.failure = lambda sql: "p.d.v`" in sql and TIMED_OUT
    [failed] = enrich(table("t", FIELDS, ROWS), view("v", FIELDS, "SELECT * FROM d.t"), status=1)["failed"]
    assert "timeout" in failed["message"] and "--exclude" in failed["message"]


@pytest.mark.parametrize(
    ("reason", "message", "shown"),
    [
        ("jobInternalError", "The job encountered an error during execution of MARK.", "run again later"),
        ("quotaExceeded", "Custom quota exceeded: MARK", "--billing-project"),
        ("billingTierLimitExceeded", "Query exceeded resource limits at MARK.", "too much CPU"),
        ("accessDenied", "Access Denied: MARK lacks bigquery.tables.getData", "bigquery.tables.getData"),
        ("invalidQuery", "Bad int64 value: MARK", "Bad int64 value"),
        ("invalidQuery", "BigQuery's reason: stopped. MARK", "Fix the SQL"),
        ("somethingNew", "MARK", "list of error messages"),
    ],
)
def test_an_error_gives_its_reason_and_no_value(enrich, strict_bigquery, tmp_path, reason, message, shown):
    strict_bigquery.failure = lambda sql: Refused(message, reason)
    report = enrich(table("t", "id INTEGER, email STRING", [(1, "MARK")]), status=1)
    [failed] = report["failed"]
    assert f"reason: {reason}." in failed["message"] and shown in failed["message"]
    assert "MARK" not in str(report) and not any(b"MARK" in data for data in files_of(tmp_path).values())


def test_a_reservation_is_charged_in_slot_time_and_nothing_is_sampled(
    enrich, body, strict_bigquery, tmp_path
):
    strict_bigquery.reservation = RESERVATION
    rows = [(*row, None if row[0] % 8 else "2026-01-02 03:04:05") for row in ROWS]
    large = table("t", f"{FIELDS}, deleted_at TIMESTAMP", rows, size=100 * GIB)
    plan = enrich(large, flags=("--dry-run", "--json"))["plan"]
    assert (plan["bytes"], plan["slot_seconds"], slot_seconds(strict_bigquery)) == (0, 10_240, 0)
    assert "roughly 2.8 slot-hours" in enrich(flags=("--dry-run",))

    report = enrich(flags=("--json", "--summary", tmp_path / "summary.md"))
    assert "on all rows" in body("t") and "deleted_at IS NULL" in body("t")
    assert report["bytes_billed"] == strict_bigquery.billed == 0
    assert report["slot_seconds"] == pytest.approx(slot_seconds(strict_bigquery), abs=1)
    said = f"{report['slot_seconds']:,} slot-seconds of the reservation"
    assert said in (tmp_path / "summary.md").read_text()
    assert "slot-seconds of the reservation" in enrich(table("u", FIELDS, ROWS, size=GIB), flags=())


def test_slot_time_is_bounded_by_default(enrich, body, strict_bigquery):
    strict_bigquery.reservation, strict_bigquery.bytes_a_slot_second = RESERVATION, 2**20
    report = enrich(table("t", FIELDS, ROWS, size=100 * GIB), table("small", FIELDS, ROWS))
    assert any(job.is_cancelled for job in strict_bigquery.jobs)
    assert "% sample" in body("t") and "on all rows" in body("small")
    assert slot_seconds(strict_bigquery) <= report["slot_seconds"] <= 10 * 3600


def test_more_slot_hours_measure_what_fewer_left_out(enrich, body, strict_bigquery):
    strict_bigquery.reservation = RESERVATION
    tables = table("t", FIELDS, ROWS, size=900 * GIB), view("v", FIELDS, "SELECT * FROM d.t")
    [notice] = [each for each in enrich(*tables)["notices"] if each["subject"] == "tables/v"]
    assert "--max-slot-hours" in notice["message"] and "% sample" in body("t")
    enrich(flags=("--max-slot-hours", "200"))
    assert "on all rows" in body("t") and "on all rows" in body("v")


def test_slot_time_that_a_row_policy_hides_is_counted(enrich, strict_bigquery):
    strict_bigquery.reservation = RESERVATION
    report = enrich(table("t", FIELDS, ROWS, size=20 * GIB, has_row_policy=True))
    assert report["slot_seconds"] >= slot_seconds(strict_bigquery) > 0


@pytest.mark.parametrize("may_name", [True, False])
def test_a_reservation_that_holds_jobs_to_their_limit_of_bytes(enrich, body, strict_bigquery, may_name):
    strict_bigquery.reservation = RESERVATION
    strict_bigquery.limits_bytes_in_reservation, strict_bigquery.may_name_reservation = True, may_name
    assert enrich(table("t", FIELDS, ROWS, size=100 * GIB))["bytes_billed"] == 0
    assert ("on all rows" if may_name else "% sample") in body("t")


@pytest.mark.parametrize("limits_bytes", [True, False])
@pytest.mark.parametrize("jobs", [1, 2, 3, 4])
def test_the_byte_budget_holds_when_a_reservation_ends(
    enrich, body, strict_bigquery, monkeypatch, jobs, limits_bytes
):
    strict_bigquery.limits_bytes_in_reservation, strict_bigquery.may_name_reservation = limits_bytes, True
    answer = strict_bigquery.answer

    def until_it_ends(*request):
        strict_bigquery.reservation = RESERVATION * (sum(not j.is_dry for j in strict_bigquery.jobs) < jobs)
        return answer(*request)

    monkeypatch.setattr(strict_bigquery, "answer", until_it_ends)
    report = enrich(table("t", FIELDS, ROWS, size=100 * GIB))
    assert report["bytes_billed"] == strict_bigquery.billed <= 10 * GIB
    assert "**Measured:**" in body("t")


@pytest.mark.parametrize("hours", ["0", "-1", "nan", "2h"])
def test_slot_hours_must_be_a_number_above_zero(cli, hours):
    ran = cli("enrich", "--source", "bq", "--dataset", "p.d", "--out", "b", f"--max-slot-hours={hours}")
    assert ran.status == 2 and "no number of hours" in ran.err


def logged(sql, account, times=12):
    job = {"user_email": account, "state": "DONE", "status": {"state": "DONE"}}
    job["configuration"] = {"query": {"query": sql, "useLegacySql": False}}
    return [{**job, "jobReference": {"projectId": "p", "jobId": f"job{n}"}} for n in range(times)]


@pytest.fixture
def with_history(enrich, strict_bigquery):
    """Runs with `--history`, and gives its notices."""
    strict_bigquery.add("p.d", table("t", FIELDS, ROWS), table("theirs", FIELDS, ROWS))
    strict_bigquery.history = [
        *logged("SELECT MAX(low) FROM p.d.theirs", "other@example.com"),
        *logged("SELECT MAX(low) FROM p.d.t WHERE kind <> 'a'", ME),
    ]

    def run():
        notices = enrich(flags=("--json", "--history"))["notices"]
        return [each["message"] for each in notices if each["subject"] == "--history"]

    return run


@pytest.mark.parametrize("refusal", ["denied", "redacted"])
def test_without_list_all_one_s_own_jobs_are_read(with_history, strict_bigquery, body, refusal):
    strict_bigquery.without_list_all = refusal
    [notice] = with_history()
    assert "bigquery.jobs.listAll" in notice
    assert "kind <> 'a'" in body("t") and "not read" not in body("theirs")
    strict_bigquery.history = logged("SELECT MIN(high) FROM p.d.t WHERE kind <> 'b'", ME)
    with_history()
    assert "MIN(high)" in body("t") and "kind <> 'a'" not in body("t")


def test_an_unreachable_location_is_told_and_outvotes_nothing(with_history, strict_bigquery, tmp_path):
    assert with_history() == []
    before = files_of(tmp_path / "b")
    strict_bigquery.unreachable, strict_bigquery.history = ["europe-west1"], strict_bigquery.history[:12]
    [notice] = with_history()
    assert "europe-west1" in notice and files_of(tmp_path / "b") == before


def test_the_newest_jobs_do_not_show_that_a_table_is_unread(with_history, strict_bigquery, body, monkeypatch):
    monkeypatch.setattr("reference_agent.engines.bigquery.history.MOST_JOBS", 10)
    [notice] = with_history()
    assert "newest 10 jobs" in notice and "much read" in body("theirs") and "not read" not in body("t")
