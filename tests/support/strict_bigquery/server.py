"""The REST calls that the product makes, answered by the judge, the evaluator and the price list."""

import re
import threading
from dataclasses import dataclass
from urllib.parse import parse_qs, unquote, urlsplit

from tests.support.strict_bigquery.billing import billed_bytes, processed_bytes
from tests.support.strict_bigquery.googlesql import googlesql
from tests.support.strict_bigquery.judge import PARTITIONS, judge, leaves
from tests.support.strict_bigquery.rest import JsonServer, Refused, denied, not_found

_OUR_KEYS = ("rows", "partitions", "has_row_policy", "refusal")
_ROUTE = re.compile(r"/projects/([^/]+)/(\w+)(?:/([^/]+)(?:/(\w+)(?:/([^/]+)(/data)?)?)?)?$")
_SAMPLE = re.compile(r"\sTABLESAMPLE SYSTEM \([\d.]+ PERCENT\)")


@dataclass
class Job:
    sql: str
    is_dry: bool
    billed: int = 0
    refusal: str = ""


class StrictBigQuery(JsonServer):
    """Datasets of tables as `tables.table` makes them. A sample costs its share, and gives every row."""

    def __init__(self):
        self.jobs = []
        self.may_run_jobs = self.may_update = True
        self.longest_query = None  # in characters: a longer one fails with `resourcesExceeded`
        self._datasets, self._tables, self._results = {}, {}, {}
        self._lock = threading.Lock()

    def add(self, dataset, *tables, location="US"):
        """Create or extend the dataset `project.name`, and return that name."""
        place = dict(zip(("projectId", "datasetId"), dataset.rsplit(".", 1), strict=True))
        self._datasets.setdefault(dataset, {"datasetReference": place, "location": location})
        for table in tables:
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

    def answer(self, method, path, body, headers):
        address = urlsplit(path)
        parts = [unquote(part) for part in _ROUTE.search(address.path).groups() if part]
        options = {name: given[0] for name, given in parse_qs(address.query).items()}
        match method, *parts:
            case "POST", project, "jobs":
                with self._lock:
                    return 200, self._insert(project, body)
            case "GET", _, "jobs":
                return 200, {"jobs": []}
            case "POST", _, "jobs", job_id, "cancel":
                return 200, {"job": self._results[job_id][0]}
            case "GET", _, "jobs", job_id:
                return 200, self._results[job_id][0]
            case "GET", _, "queries", job_id:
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
            case "GET", project, "datasets", dataset, "tables", name:
                return 200, _resource(self.table(f"{project}.{dataset}.{name}"))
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
        table.update(changes, lastModifiedTime=str(int(table["lastModifiedTime"]) + 1000))
        return _resource(table)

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
        job = Job(settings["query"]["query"], bool(settings.get("dryRun")))
        self.jobs.append(job)
        resource = {"jobReference": reference, "configuration": settings, "status": {"state": "DONE"}}
        try:
            if not self.may_run_jobs:
                raise denied(
                    f"Project {project}: User does not have bigquery.jobs.create permission "
                    f"in project {project}."
                )
            query = judge(job.sql, project, self, reference.get("location"))
            result = None if job.is_dry else self._run(job, query, settings["query"])
            resource["statistics"] = _statistics(job, query)
            reply = 200, {"jobReference": reference, "jobComplete": True, **(result or {})}
        except Refused as refusal:
            job.refusal = str(refusal)
            if job.is_dry or not self.may_run_jobs:
                raise
            resource["status"] |= {"errorResult": refusal.detail, "errors": [refusal.detail]}
            reply = refusal.reply()
        self._results[reference["jobId"]] = resource, reply
        return resource

    def _run(self, job, query, settings):
        bill, limit = billed_bytes(query), settings.get("maximumBytesBilled")
        if limit and bill > int(limit):
            message = f"Query exceeded limit for bytes billed: {limit}. {bill} or higher required."
            raise Refused(message, "bytesBilledLimitExceeded")
        if self.longest_query and len(job.sql) > self.longest_query:
            message = "Resources exceeded during query execution: Not enough resources for query planning."
            raise Refused(message, "resourcesExceeded")
        # The evaluator has no estimate of distinct values, and no blocks to sample.
        sql = _SAMPLE.sub("", query.sql).replace("APPROX_COUNT_DISTINCT(", "COUNT(DISTINCT ")
        fields, rows = googlesql().evaluate(sql, query.tables)
        job.billed = bill
        return {"schema": {"fields": fields}, "totalRows": str(len(rows)), "rows": rows}


def _resource(table):
    return {key: value for key, value in table.items() if key not in _OUR_KEYS} | {
        "etag": table["lastModifiedTime"]
    }


def _statistics(job, query):
    names = [name.rsplit(".", 2) for name in query.tables if not name.endswith(PARTITIONS)]
    referenced = [dict(zip(("projectId", "datasetId", "tableId"), name, strict=True)) for name in names]
    figures = {"statementType": "SELECT", "referencedTables": referenced}
    if any(table.get("has_row_policy") for table in query.tables.values()):
        return {"query": figures, "rowLevelSecurityStatistics": {"rowLevelSecurityApplied": True}}
    is_unknown = job.is_dry and any(table.get("type") == "EXTERNAL" for table in query.tables.values())
    processed = 0 if is_unknown else processed_bytes(query)
    return {"query": figures | {"totalBytesProcessed": str(processed), "totalBytesBilled": str(job.billed)}}
