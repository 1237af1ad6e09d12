"""Running queries within two budgets: bytes where they are billed on demand, slot time in a reservation."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from google.api_core.exceptions import ClientError
from google.cloud import bigquery

from reference_agent.engines.bigquery import failures
from reference_agent.engines.bigquery.budget import MIB, Budget
from reference_agent.engines.bigquery.estimates import Estimate, has_row_policy, statistics_of
from reference_agent.engines.bigquery.service import REQUEST_SECONDS, RETRY, as_query_error, reason_of
from reference_agent.engines.protocol import (
    BYTES_A_SLOT_SECOND,
    Fetched,
    NotAffordable,
    OverLimit,
    QueryError,
    Rejected,
    SourceOptions,
    TooLarge,
    fetch,
)
from reference_agent.engines.running import Running

LABELS = {"tool": "reference-agent"}
PAUSES = (1.0, 3.0, 9.0)  # in seconds, before each new job for a query whose job BigQuery failed
POLL_SECONDS = 0.5

_NO_BYTES = 1  # as a limit, since 0 means none. A job that would bill anything is refused, for free
_SLOT_SHARES = 8  # each of the queries that run at once may take one, or more if it is expected to
_EDITIONS = ("STANDARD", "ENTERPRISE", "ENTERPRISE_PLUS")

_Run = Callable[[int, str], Fetched]  # `Jobs._run` for one query


class Jobs:
    def __init__(self, client: bigquery.Client, options: SourceOptions) -> None:
        self.bytes = Budget(options.max_bytes, "--max-bytes", "MiB", MIB)
        self.slot_ms = Budget(
            round(options.max_slot_hours * 3_600_000), "--max-slot-hours", "slot-seconds", 1000
        )
        self.in_reservation = False  # as far as is known: an assignment can end at any time
        self._client = client
        self._running: Running[bigquery.QueryJob] = Running(_cancel)

    def close(self) -> None:
        self._running.stop()

    def dry_run(self, sql: str, location: str | None = None) -> bigquery.QueryJob:
        try:
            with as_query_error(stop_if_lost=True):
                job = self._start(sql, location, dry_run=True, use_query_cache=False)
        except QueryError as error:
            reason = reason_of(error)
            kind = Rejected if isinstance(error.__cause__, ClientError) else QueryError
            # A mistake in the SQL goes back to its author in BigQuery's words alone.
            if reason.startswith("invalid"):
                raise kind(str(error)) from error.__cause__
            raise failures.explained(kind, reason, str(error)) from error.__cause__
        if job.error_result:
            raise Rejected(job.error_result.get("message", ""))
        return job

    def reservation(self, location: str | None) -> str:
        """The id of the one that jobs run in there, if any. A dry run need not tell, but this job is free."""
        with suppress(QueryError), as_query_error():
            job = self._start("SELECT 1", location, maximum_bytes_billed=_NO_BYTES, use_query_cache=False)
            with self._running.track(job):
                job.result(retry=RETRY, timeout=REQUEST_SECONDS, job_retry=None)
            return (job.reservation_id or "unnamed") if _is_reserved(job) else ""
        return ""

    def query(self, sql: str, estimate: Estimate, seconds: float, most: int | None = None) -> Fetched:
        """`most` limits the rows, and their size too."""
        run = partial(self._run, sql, estimate, seconds, most)
        for pause in PAUSES:
            with suppress(_Passing):
                return self._within_budget(run, estimate)
            self._running.stopped.wait(pause)
        return self._within_budget(run, estimate)

    def _within_budget(self, run: _Run, estimate: Estimate) -> Fetched:
        if self.in_reservation and estimate.bytes > self.bytes.left:
            with suppress(_RefusedAtCap):
                return self._only_in_reservation(run, estimate)
            self.in_reservation = False
        try:
            return run(self.bytes.reserve(estimate.bytes, estimate.bytes), "")
        except _RefusedAtCap:
            if estimate.is_hidden:
                raise  # we would never learn what it cost
            # The table is external or has just grown. The refusal was free, so offer all that is left.
            return run(self.bytes.reserve(estimate.bytes + 1, self.bytes.left), "")

    def _only_in_reservation(self, run: _Run, estimate: Estimate) -> Fetched:
        """Run a query that the byte budget could not pay for, so that it cannot be billed on demand."""
        try:
            return run(0, "")
        except _RefusedAtCap as refusal:
            # The reservation has ended, or holds its jobs to the limit too. A job that names it needs none.
            place, _, name = self.reservation(estimate.location).rpartition(".")
            project, _, location = place.rpartition(":")
            if not project:
                raise
            try:
                return run(0, f"projects/{project}/locations/{location}/reservations/{name}")
            except QueryError as error:
                if reason_of(error) in ("accessDenied", "notFound", "invalid"):
                    raise refusal from None
                raise error from None

    def _run(
        self, sql: str, estimate: Estimate, seconds: float, most: int | None, reserved: int, named: str
    ) -> Fetched:
        """One job, for which `reserved` bytes are set aside, or which runs in the `named` reservation."""
        where = {"reservation": named} if named else {"maximum_bytes_billed": reserved or _NO_BYTES}
        job, slot_ms, may_have_run = None, 0, False
        try:
            slot_ms = self._reserve_slots(estimate)
            with as_query_error(stop_if_lost=True):
                may_have_run = True
                job = self._start(sql, None, job_timeout_ms=int(seconds * 1000), **where)
                with self._running.track(job):
                    self._wait(job, slot_ms, seconds)
                    return _result(job, most)
        except QueryError as error:
            may_have_run &= bool(job) or not isinstance(error.__cause__, ClientError)
            if reason_of(error):
                raise _sorted(error, job) from error.__cause__
            raise
        finally:
            if job and job.state != "DONE":
                _cancel(job)
            billed, used = self._spent(job, estimate, reserved, slot_ms) if may_have_run else (0, 0)
            self.bytes.settle(reserved, billed)
            self.slot_ms.settle(slot_ms, used)

    def _start(self, sql: str, location: str | None, **settings: object) -> bigquery.QueryJob:
        self._running.refuse_if_stopped()
        config = bigquery.QueryJobConfig(labels=LABELS, **settings)
        # The client would start a job again without asking the budget.
        return self._client.query(
            sql, config, location=location, retry=RETRY, timeout=REQUEST_SECONDS, job_retry=None
        )

    def _reserve_slots(self, estimate: Estimate) -> int:
        """Never all that is left, so that a smaller part can be tried after a query that is stopped."""
        expected = _expected_ms(estimate) if self.in_reservation else 0
        most = min(max(2 * expected, self.slot_ms.limit // _SLOT_SHARES), self.slot_ms.left // 2)
        return self.slot_ms.reserve(expected, max(expected, most))

    def _wait(self, job: bigquery.QueryJob, slot_ms: int, seconds: float) -> None:
        """BigQuery takes no limit on slot time, so it is watched from here."""
        started = time.monotonic()
        while job.state != "DONE":
            if (self.in_reservation or _is_reserved(job)) and _slot_ms(job) > slot_ms:
                raise NotAffordable("the query was stopped at its share of --max-slot-hours")
            if (waited := time.monotonic() - started) > seconds + REQUEST_SECONDS:
                raise failures.explained(OverLimit, "timeout")
            time.sleep(min(waited / 4, POLL_SECONDS))
            job.reload(retry=RETRY, timeout=REQUEST_SECONDS)

    def _spent(
        self, job: bigquery.QueryJob | None, estimate: Estimate, reserved: int, slot_ms: int
    ) -> tuple[int, int]:
        """Bytes and slot time. Where BigQuery does not tell, the worst is assumed."""
        if job is None or job.state != "DONE":
            is_reserved = _is_reserved(job) if job else False
            used = max(slot_ms, _slot_ms(job) if job else 0)
            return 0 if is_reserved else reserved, used if is_reserved or self.in_reservation else 0
        if _is_reserved(job):
            return 0, _slot_ms(job) or (_expected_ms(estimate) if estimate.is_hidden else 0)
        if job.error_result:  # a query that fails is free, but one that is stopped is not
            return reserved if job.error_result.get("reason") in ("stopped", "timeout") else 0, 0
        billed = min(reserved, estimate.size) if has_row_policy(job) else job.total_bytes_billed
        if billed:
            self.in_reservation = False
        return reserved if billed is None else billed, 0


class _RefusedAtCap(NotAffordable):
    """BigQuery refused a query at its `maximum_bytes_billed`."""


class _Passing(QueryError):
    """The job has ended for a reason that a new one may not meet."""


def _sorted(error: QueryError, job: bigquery.QueryJob | None) -> QueryError:
    """The error as the kind that says what to try next."""
    reason = reason_of(error)
    if reason == "bytesBilledLimitExceeded":
        return _RefusedAtCap("it would bill more than --max-bytes leaves")
    if reason == "timeout" or (reason == "stopped" and "timed out" in str(error)):  # only its words tell
        return failures.explained(OverLimit, "timeout")
    if reason in failures.NEEDS_NEW_JOB or (reason in failures.PASSING and job and job.error_result):
        return failures.explained(_Passing, reason, str(error))
    return failures.explained(TooLarge if reason in failures.TOO_LARGE else QueryError, reason, str(error))


def _result(job: bigquery.QueryJob, most: int | None) -> Fetched:
    found = job.result(max_results=most, retry=RETRY, timeout=REQUEST_SECONDS, job_retry=None)
    if most is None:
        return Fetched([], list(map(tuple, found)))
    return fetch((column.name for column in found.schema), map(tuple, found))


def _cancel(job: bigquery.QueryJob) -> None:
    with suppress(QueryError), as_query_error():
        job.cancel(retry=None, timeout=1)


def _is_reserved(job: bigquery.QueryJob) -> bool:
    return statistics_of(job).get("edition") in _EDITIONS


def _slot_ms(job: bigquery.QueryJob) -> int:
    return int(job.slot_millis or statistics_of(job).get("totalSlotMs", 0))


def _expected_ms(estimate: Estimate) -> int:
    return estimate.bytes * 1000 // BYTES_A_SLOT_SECOND
