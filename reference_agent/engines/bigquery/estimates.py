"""What a query will cost at most, found by a free dry run, and which tables no query can measure."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cache
from typing import Any, NamedTuple

from google.cloud import bigquery

from reference_agent.engines.bigquery.budget import most_billed
from reference_agent.engines.bigquery.reach import Reach, TableUse
from reference_agent.engines.bigquery.service import Metadata, TableId
from reference_agent.engines.protocol import NotAffordable, NotQueryable, QueryError, Rejected

_UNKNOWN_SIZE = 2**30  # the limit for a table behind a row policy whose metadata we may not read
_LEGACY = "GoogleSQL cannot read a view in legacy SQL"
# Refusals that no later run would escape, by the words that BigQuery uses. It gives them no code.
_OBSTACLES = {
    "legacy SQL": _LEGACY,
    "Drive credentials": "it lies in Google Drive, which needs credentials with the Drive scope"
    " (gcloud auth login --enable-gdrive-access --update-adc) and access to the file",
    "partition elimination": "it requires a partition filter that cannot be given from outside",
}


class Estimate(NamedTuple):
    bytes: int
    size: int  # of the whole tables that the query reads
    is_hidden: bool  # by row-level security, so that `bytes` is only that size
    location: str | None
    is_select: bool = True


def statistics_of(job: bigquery.QueryJob) -> dict[str, Any]:
    """The client has no property for some of them."""
    return dict(job._properties.get("statistics", {}))


def has_row_policy(job: bigquery.QueryJob) -> bool:
    return bool(statistics_of(job).get("rowLevelSecurityStatistics", {}).get("rowLevelSecurityApplied"))


class Estimates:
    def __init__(
        self,
        dry_run: Callable[[str], bigquery.QueryJob],
        metadata: Metadata,
        reach: Reach,
        default_dataset: tuple[str, str],
        scan: tuple[str, ...],
    ) -> None:
        self._dry_run, self._metadata, self._reach = dry_run, metadata, reach
        self._default_dataset, self._scan = default_dataset, scan
        self.of = cache(self.afresh)

    def afresh(self, sql: str) -> Estimate:
        """A server outlives the size of a table, and must not keep its clients' SQL."""
        direct = self._reach.used_in(sql, *self._default_dataset)
        written = self._reach.behind(direct, self._is_stored)
        unnamed = self._reach.behind(direct, lambda use: self._is_stored(use) or self._is_named(use))
        named = self._stored_tables(written)
        self._refuse_unknown_costs(unnamed)  # first, since even a dry run of EXTERNAL_QUERY connects
        try:
            job = self._dry_run(sql)
        except Rejected as error:
            for words, obstacle in _OBSTACLES.items():
                if words in str(error):
                    raise NotQueryable(obstacle) from error
            raise
        # The dry run also sees through views and routines that we cannot read.
        seen = _referenced(job)
        reported = self._stored_tables(seen)
        self._refuse_hidden([use for use in unnamed if not self._is_named(use)], seen, job)
        if not any(map(self._is_hidden, written)) or not any(map(self._is_named, written)):
            self._refuse_unknown_costs([use for use in seen if use not in written])
        count = max(len(named), len(reported))
        sizes = [table.num_bytes if table else None for table in (named | reported).values()] or [None]
        size = most_billed(sum(_UNKNOWN_SIZE if each is None else each for each in sizes), count)
        is_hidden = has_row_policy(job)
        billed = size if is_hidden else most_billed(job.total_bytes_processed or 0, count)
        return Estimate(billed, size, is_hidden, job.location, job.statement_type == "SELECT")

    def _stored_tables(self, uses: list[TableUse]) -> dict[TableId, bigquery.Table | None]:
        """The tables among these that are no views. Raises if one of either is not to be queried."""
        stored = {}
        for use in uses:
            table = self._table(use)
            if outage := self._metadata.outages.get(use.id):
                raise QueryError(outage)
            if table and table.view_use_legacy_sql:
                raise NotQueryable(_LEGACY)
            if table and table.view_query and table.to_api_repr()["view"].get("privacyPolicy"):
                raise NotQueryable("the view has an analysis rule, which allows only certain queries")
            if use.kind == "table" and not (table and table.table_type == "VIEW"):
                stored[use.id] = table
        return stored

    def _refuse_unknown_costs(self, uses: list[TableUse]) -> None:
        for use in uses:
            if not self._is_named(use) and (what := self._billed_apart(use)):
                raise _needs_scan(f"the cost of {what} cannot be estimated")

    def _billed_apart(self, use: TableUse) -> str:
        """What it is, if a dry run's bytes do not tell what it costs or loads."""
        if use.kind == "service":
            return use.id.name
        if use.kind == "routine" and not isinstance(routine := self._metadata.routine(use.id), str):
            is_remote = routine.remote_function_options or routine.language not in (None, "SQL", "JAVASCRIPT")
            return f"the remote function {use.id.name}" if is_remote else ""
        if use.kind == "model" and not isinstance(model := self._metadata.model(use.id), str):
            return f"the remote model {use.id.name}" if "remoteModelInfo" in model.to_api_repr() else ""
        table = self._table(use)
        is_external = table and (table.table_type == "EXTERNAL" or self._metadata.is_federated(use.id))
        return f"the external table {use.id.name}" if is_external else ""

    def _refuse_hidden(self, uses: list[TableUse], seen: list[TableUse], job: bigquery.QueryJob) -> None:
        """An authorized view's input may be hidden from us. It passes if the dry run prices it as a table."""
        statistics = statistics_of(job)
        accuracy = statistics.get("query", {}).get("totalBytesProcessedAccuracy")
        for use in filter(self._is_hidden, uses):
            if use.kind != "table" or use not in seen or accuracy in ("LOWER_BOUND", "UNKNOWN"):
                raise _needs_scan(f"this account may not look into {use.id}, so its cost cannot be estimated")
            if statistics.get("dataMaskingStatistics", {}).get("dataMaskingApplied"):
                raise NotQueryable(f"a policy masks values, and this account may not look into {use.id}")

    def _table(self, use: TableUse) -> bigquery.Table | None:
        found = self._metadata.get(use.id) if use.kind == "table" else ""
        return None if isinstance(found, str) else found

    def _is_stored(self, use: TableUse) -> bool:
        """A materialized view has its own rows."""
        return bool((table := self._table(use)) and table.table_type != "VIEW")

    def _is_hidden(self, use: TableUse) -> bool:
        if use.kind == "service" or not use.id.has_metadata:
            return False
        read = {"table": self._metadata.get, "routine": self._metadata.routine, "model": self._metadata.model}
        return isinstance(read[use.kind](use.id), str)

    def _is_named(self, use: TableUse) -> bool:
        names = (use.id.name, f"{use.id.dataset}.{use.id.name}", str(use.id))
        return any(fnmatchcase(name, glob) for glob in self._scan for name in names)


def _referenced(job: bigquery.QueryJob) -> list[TableUse]:
    routines = statistics_of(job).get("query", {}).get("referencedRoutines", ())
    return [
        *(TableUse("table", TableId(t.project, t.dataset_id, t.table_id)) for t in job.referenced_tables),
        *(TableUse("routine", TableId(r["projectId"], r["datasetId"], r["routineId"])) for r in routines),
    ]


def _needs_scan(cause: str) -> NotAffordable:
    return NotAffordable(f"{cause}, and --scan does not name it or a view over it")
