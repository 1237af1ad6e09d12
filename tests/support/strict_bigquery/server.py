"""The REST calls that the product makes, answered by the judge, the evaluator and the price list."""

import re
import threading
from dataclasses import dataclass, field
from urllib.parse import parse_qs, unquote, urlsplit

from tests.support.strict_bigquery.billing import billed_bytes, processed_bytes
from tests.support.strict_bigquery.googlesql import googlesql
from tests.support.strict_bigquery.judge import PARTITIONS, judge, leaves
from tests.support.strict_bigquery.rest import JsonServer, Refused, denied, not_found

ME = "me@example.com"

_JOBS_A_PAGE = 5
_SLOT_MS_A_POLL = 1_000_000  # of a long job, between two looks at it
_OUR_KEYS = ("rows", "partitions", "has_row_policy", "refusal", "is_hidden", "sql")
_ROUTE = re.compile(r"/projects/([^/]+)/(\w+)(?:/([^/]+)(?:/(\w+)(?:/([^/]+)(/data)?)?)?)?$")
_SAMPLE = re.compile(r"\sTABLESAMPLE SYSTEM \([\d.]+ PERCENT\)")


@dataclass
class Job:
    sql: str
    is_dry: bool
    billed: int = 0
    refusal: str = ""
    outside: list = field(default_factory=list)  # what it ran beyond BigQuery, which no limit on bytes covers
    slot_ms: int = 0  # that it took from a reservation
    is_cancelled: bool = False
    timeout_ms: int = 0


class StrictBigQuery(JsonServer):
    """Datasets of tables as `tables.table` makes them. A sample costs its share, and gives every row."""

    def __init__(self):
        self.jobs = []
        self.may_run_jobs = self.may_update = True
        self.longest_query = None  # in characters: a longer one fails with `resourcesExceeded`
        self.protected_reads = ""  # what the account gets of a protected field: "", "masked" or "clear"
        self.failure = lambda sql: None  # gives the `Refused` with which a job ends, if any
        self.reservation = ""  # its id, such as `admin:US.main`, if the project is assigned to one
        self.limits_bytes_in_reservation = self.may_name_reservation = False
        self.bytes_a_slot_second = 100 * 2**20
        self.history = []  # jobs as `jobs.list` gives them; those of `ME` are the account's own
        self.without_list_all = ""  # what happens to a list of all users' jobs: "", "denied" or "redacted"
        self.unreachable = []
        self._datasets, self._tables, self._results, self._running = {}, {}, {}, {}
        self._others = {"routine": {}, "model": {}}
        self._lock = threading.Lock()

    def add(self, dataset, *tables, location="US", **more):
        """Create or extend the dataset `project.name`, with routines and models too. Returns that name."""
        place = dict(zip(("projectId", "datasetId"), dataset.rsplit(".", 1), strict=True))
        self._datasets.setdefault(dataset, {"datasetReference": place, "location": location, **more})
        for table in tables:
            if kind := next((kind for kind in self._others if f"{kind}Reference" in table), None):
                reference = {**place, **table[f"{kind}Reference"]}
                name = f"{dataset}.{reference[f'{kind}Id']}"
                self._others[kind][name] = {**table, f"{kind}Reference": reference}
                continue
            name = table["tableReference"]["tableId"]
            self._tables[f"{dataset}.{name}"] = {
                "creationTime": str(len(self._tables) + 1),
                "lastModifiedTime": "1700000000000",
                **table,
                "tableReference": {**place, "tableId": name},
                "location": self.location(dataset),
            }
        return dataset

    @property
    def billed(self):
        return sum(job.billed for job in self.jobs)

    @property
    def refusals(self):
        return [job.refusal for job in self.jobs if job.refusal]

    def location(self, dataset):
        if dataset not in self._datasets:
            raise not_found(f"Dataset {dataset}")
        return self._datasets[dataset]["location"]

    def tables_in(self, dataset):
        self.location(dataset)
        return [table for name, table in self._tables.items() if name.rpartition(".")[0] == dataset]

    def table(self, name):
        if name not in self._tables:
            raise not_found(f"Table {name}")
        return self._tables[name]

    def routine(self, name):
        return self._other("routine", name)

    def model(self, name):
        return self._other("model", name)

    def _other(self, kind, name):
        if name not in self._others[kind]:
            raise not_found(f"{kind.title()} {name}")
        return self._others[kind][name]

    def answer(self, method, path, body, headers):
        address = urlsplit(path)
        parts = [unquote(part) for part in _ROUTE.search(address.path).groups() if part]
        options = {name: given[0] for name, given in parse_qs(address.query).items()}
        match method, *parts:
            case "POST", project, "jobs":
                with self._lock:
                    return 200, self._insert(project, body)
            case "GET", _, "jobs":
                return 200, self._list_jobs(options)
            case "POST", _, "jobs", job_id, "cancel":
                return 200, {"job": self._poll(job_id, cancels=True)}
            case "GET", _, "jobs", job_id:
                return 200, self._poll(job_id)
            case "GET", _, "queries", job_id:
                while job_id in self._running:
                    self._poll(job_id)
                return self._results[job_id][1]
            case "GET", project, "datasets":
                ours = [each for name, each in self._datasets.items() if name.startswith(f"{project}.")]
                return 200, {"datasets": ours}
            case "GET", project, "datasets", name:
                self.location(f"{project}.{name}")
                return 200, self._datasets[f"{project}.{name}"]
            case "GET", project, "datasets", name, "tables":
                keys = ("tableReference", "type", "creationTime")
                listed = self.tables_in(f"{project}.{name}")
                return 200, {"tables": [{key: table[key] for key in keys} for table in listed]}
            case "GET", project, "datasets", dataset, "tables" | "routines" | "models" as kind, name:
                found = getattr(self, kind[:-1])(f"{project}.{dataset}.{name}")
                if found.get("is_hidden"):
                    raise denied(f"Permission bigquery.{kind}.get denied on {name} (or it may not exist).")
                return 200, _resource(found)
            case "PATCH", project, "datasets", dataset, "tables", name:
                return 200, self.patch(f"{project}.{dataset}.{name}", body, headers.get("If-Match"))
            case "GET", project, "datasets", dataset, "tables", name, "/data":
                return 200, self._list_rows(f"{project}.{dataset}.{name}", options)
        raise NotImplementedError(f"{method} {path}")

    def patch(self, name, changes, etag=None):
        table = self.table(name)
        if not self.may_update:
            raise denied(f"Table {name}: Permission bigquery.tables.update denied on table {name}.")
        if etag not in (None, _resource(table)["etag"]):
            raise Refused("Precondition check failed.", "conditionNotMet", 412)
        chains = leaves(changes.get("schema", {}).get("fields", ())).values()
        if any(len(field.get("description", "")) > 1024 for chain in chains for field in chain):
            raise Refused(
                "The description for a field is too long. The maximum is 1024 characters.", "invalid"
            )
        if "schema" in changes and table["type"] == "MATERIALIZED_VIEW":
            raise Refused("Schema field shouldn't be used as input with a materialized view", "invalid")
        table.update(changes, lastModifiedTime=str(int(table["lastModifiedTime"]) + 1000))
        return _resource(table)

    def _list_jobs(self, options):
        jobs = self.history
        if options.get("allUsers", "").lower() != "true":
            jobs = [job for job in jobs if job["user_email"] == ME]
        elif self.without_list_all == "denied":
            raise denied("Project p: User does not have bigquery.jobs.listAll permission.")
        elif self.without_list_all == "redacted":
            jobs = [job if job["user_email"] == ME else {"jobReference": job["jobReference"]} for job in jobs]
        start = int(options.get("pageToken", 0))
        more = {"nextPageToken": str(start + _JOBS_A_PAGE)} if jobs[start + _JOBS_A_PAGE :] else {}
        skipped = {"unreachable": self.unreachable} if self.unreachable and not start else {}
        return {"jobs": jobs[start : start + _JOBS_A_PAGE], **more, **skipped}

    def _list_rows(self, name, options):
        table = self.table(name)
        if table["type"] != "TABLE":
            raise Refused(f"Cannot list a table of type {table['type']}.", "invalid")
        if table.get("has_row_policy"):
            raise denied(f"Table {name}: User does not have full access due to row access policies.")
        fields = [field["name"] for field in table["schema"]["fields"]]
        wanted = options.get("selectedFields", ",".join(fields)).split(",")
        selected = ", ".join(f"`{field}`" for field in fields if field in wanted)
        rows = table["rows"][: int(options.get("maxResults", len(table["rows"])))]
        unfiltered = StrictBigQuery()  # the same rules on policies, and none on partitions
        dataset = unfiltered.add(name.rpartition(".")[0], {**table, "requirePartitionFilter": False})
        query = judge(f"SELECT {selected} FROM `{name}`", dataset, unfiltered)
        _, listed = googlesql().evaluate(query.sql, {name: {**table, "rows": rows}})
        return {"totalRows": table["numRows"], "rows": listed}

    def _insert(self, project, body):
        settings, reference = body["configuration"], body["jobReference"]
        if reference["jobId"] in self._results:
            raise Refused(f"Already Exists: Job {reference['jobId']}", "duplicate", 409)
        job = Job(settings["query"]["query"], bool(settings.get("dryRun")))
        job.timeout_ms = int(settings.get("jobTimeoutMs", 0))
        self.jobs.append(job)
        resource = {"jobReference": reference, "configuration": settings, "status": {"state": "DONE"}}
        statistics = resource["statistics"] = {}
        try:
            if not self.may_run_jobs:
                raise denied(
                    f"Project {project}: User does not have bigquery.jobs.create permission "
                    f"in project {project}."
                )
            if not job.is_dry and (reservation := self._reservation_for(settings)):
                statistics |= {"edition": "ENTERPRISE", "reservation_id": reservation}
            query = judge(job.sql, project, self, reference.get("location"), bool(self.protected_reads))
            result = None if job.is_dry else self._run(job, query, settings["query"], "edition" in statistics)
            statistics |= _statistics(job, query, self.bytes_a_slot_second)
            if query.is_masked and self.protected_reads == "masked":
                statistics["dataMaskingStatistics"] = {"dataMaskingApplied": True}
            reply = 200, {"jobReference": reference, "jobComplete": True, **(result or {})}
        except Refused as refusal:
            job.refusal = str(refusal)
            if job.is_dry or not self.may_run_jobs:
                raise
            resource["status"] |= {"errorResult": refusal.detail, "errors": [refusal.detail]}
            reply = refusal.reply()
        self._results[reference["jobId"]] = resource, reply
        if "edition" in statistics and not job.refusal:
            self._running[reference["jobId"]] = job, processed_bytes(query) * 1000 // self.bytes_a_slot_second
        return self._poll(reference["jobId"])

    def _reservation_for(self, settings):
        if "reservation" not in settings:
            return self.reservation
        if not self.may_name_reservation:
            raise denied("Permission bigquery.reservations.use denied on the reservation.")
        named = re.fullmatch("projects/(.+)/locations/(.+)/reservations/(.+)", settings["reservation"])
        if not named or "{}:{}.{}".format(*named.groups()) != self.reservation:
            raise not_found(f"Reservation {settings['reservation']}")
        return self.reservation

    def _poll(self, job_id, cancels=False):
        """A job in a reservation takes more slot time between two looks, until it is done or cancelled."""
        resource, _ = self._results[job_id]
        job, needed = self._running.pop(job_id, (None, 0))
        if not job:
            return resource
        job.is_cancelled = cancels
        job.slot_ms = job.slot_ms if cancels else min(job.slot_ms + _SLOT_MS_A_POLL, needed)
        resource["status"] = {"state": "DONE"}
        if "rowLevelSecurityStatistics" not in resource["statistics"]:
            resource["statistics"]["query"]["totalSlotMs"] = str(job.slot_ms)
        if cancels:
            refusal = Refused("Job execution was cancelled: User requested cancellation", "stopped", 499)
            resource["status"]["errorResult"] = refusal.detail
            self._results[job_id] = resource, refusal.reply()
        elif job.slot_ms < needed:
            resource["status"]["state"], self._running[job_id] = "RUNNING", (job, needed)
        return resource

    def _run(self, job, query, settings, is_reserved):
        bill, limit = billed_bytes(query), settings.get("maximumBytesBilled")
        if limit and bill > int(limit) and (self.limits_bytes_in_reservation or not is_reserved):
            message = f"Query exceeded limit for bytes billed: {limit}. {bill} or higher required."
            raise Refused(message, "bytesBilledLimitExceeded")
        if refusal := query.tables and self.failure(job.sql):
            if refusal.detail["reason"] in ("stopped", "timeout") and not is_reserved:
                job.billed = bill  # any other failure is free
            raise refusal
        if self.longest_query and len(job.sql) > self.longest_query:
            message = "Resources exceeded during query execution: Not enough resources for query planning."
            raise Refused(message, "resourcesExceeded")
        # The evaluator has no estimate of distinct values, and no blocks to sample.
        sql = _SAMPLE.sub("", query.sql).replace("APPROX_COUNT_DISTINCT(", "COUNT(DISTINCT ")
        fields, rows = googlesql().evaluate(sql, query.tables)
        job.billed, job.outside = 0 if is_reserved else bill, query.calls.outside
        return {"schema": {"fields": fields}, "totalRows": str(len(rows)), "rows": rows}


def _resource(table):
    return {key: value for key, value in table.items() if key not in _OUR_KEYS} | {
        "etag": table.get("lastModifiedTime", "1")
    }


def _statistics(job, query, bytes_a_slot_second):
    names = [name.rsplit(".", 2) for name in query.tables if not name.endswith(PARTITIONS)]
    referenced = [dict(zip(("projectId", "datasetId", "tableId"), name, strict=True)) for name in names]
    routines = [each["routineReference"] for each in query.calls.routines]
    figures = {"statementType": "SELECT", "referencedTables": referenced, "referencedRoutines": routines}
    if any(table.get("has_row_policy") for table in query.tables.values()):
        return {"query": figures, "rowLevelSecurityStatistics": {"rowLevelSecurityApplied": True}}
    is_unknown = job.is_dry and any(table.get("type") == "EXTERNAL" for table in query.tables.values())
    processed = 0 if is_unknown else processed_bytes(query)
    figures["totalBytesProcessed"] = str(processed)
    if job.is_dry:
        return {
            "query": figures | {"totalBytesProcessedAccuracy": "LOWER_BOUND" if is_unknown else "PRECISE"}
        }
    # In a reservation, too, a job tells the bytes that it would have billed.
    figures["totalBytesBilled"] = str(billed_bytes(query))
    return {"query": figures | {"totalSlotMs": str(processed * 1000 // bytes_a_slot_second)}}
