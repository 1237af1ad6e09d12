"""A loopback proxy that adds what the BigQuery emulator lacks: sizes, bills and refusals."""

import re
import threading
from dataclasses import dataclass
from fnmatch import fnmatchcase
from urllib.parse import unquote, urlsplit

from tests.support.strict_bigquery.rest import JsonServer, forward

MINIMUM = 10 * 2**20


@dataclass(frozen=True)
class Bill:
    sql: str
    bytes: int
    maximum: int | None
    labels: dict


class BillingProxy(JsonServer):
    """Tables are named by their bare ids. A query costs the sizes of the tables that it names.

    Only shards are pruned, by literal bounds on `_TABLE_SUFFIX`. For a cheaper partition or sample, set
    `price` to a function of the SQL and that full size. A view costs what `sizes` says of the view.
    """

    def __init__(self, upstream):
        self.sizes = {}  # id -> bytes
        self.rows = {}  # id -> the row count to report
        self.price = lambda sql, full_size: full_size
        self.external = set()  # shown as external: a dry run says 0, and a query bills the full size
        self.denied = set()  # neither metadata nor rows can be read
        self.denied_data = set()  # only the metadata can be read
        self.failures = 0  # answer this many requests with a 503
        self.bills = []
        self.over_limit = []  # the SQL of queries that failed on maximumBytesBilled
        self.requests = []  # (method, path with query string)
        self._upstream = upstream
        self._job_bytes = {}

    @property
    def billed(self):
        return sum(bill.bytes for bill in self.bills)

    def answer(self, method, path, body, headers):
        self.requests.append((method, path))
        if self.failures > 0:
            self.failures -= 1
            return _error(503, "backendError", "Try again.")
        route = unquote(urlsplit(path).path)
        if method == "POST" and route.endswith(("/jobs", "/queries")):
            return self._answer_query(path, body)
        if match := re.search(r"/tables/([^/]+)(/data)?$", route):
            name, data = match.groups()
            if name in self.denied or (data and name in self.denied_data):
                return _error(403, "accessDenied", f"Access Denied: Table {name}: Permission denied.")
            if data and name in self.external:
                return _error(400, "invalid", "Cannot list a table of type EXTERNAL.")
        status, reply = forward(self._upstream, method, path, body, headers.get("If-Match"))
        for resource in [reply, *reply.get("tables", [])]:
            if "tableReference" in resource:
                self._dress_table(resource)
        self._dress_job(reply)
        return status, reply

    def _answer_query(self, path, body):
        job = body.get("configuration", body)  # jobs.insert nests what jobs.query has at the top
        query = job["query"] if "configuration" in body else body
        sql = query["query"]
        names = self._tables_named(sql)
        if refused := names & (self.denied | self.denied_data):
            return _error(403, "accessDenied", f"Access Denied: Table {min(refused)}: Permission denied.")
        visible = names - self.external if job.get("dryRun") else names
        size = self.price(sql, sum(self.sizes.get(name, 0) for name in visible))
        billed = 0 if job.get("dryRun") else max(size, MINIMUM * len(_references(sql)))
        maximum = query.get("maximumBytesBilled") and int(query["maximumBytesBilled"])
        if maximum and billed > maximum:
            self.over_limit.append(sql)
            return _error(
                400, "bytesBilledLimitExceeded", f"Query exceeded limit for bytes billed: {maximum}."
            )
        status, reply = forward(self._upstream, "POST", path, body)
        if status == 200 and not reply.get("status", {}).get("errorResult"):
            figures = {"totalBytesProcessed": str(size), "totalBytesBilled": str(billed)}
            self._job_bytes[reply.get("jobReference", {}).get("jobId")] = figures
            self._dress_job(reply, figures)
            if billed:
                self.bills.append(Bill(sql, billed, maximum, job.get("labels", {})))
        return status, reply

    def _tables_named(self, sql):
        known = {*self.sizes, *self.external, *self.denied, *self.denied_data}
        bounds = re.search(
            r"_TABLE_SUFFIX`?\s*(?:=|BETWEEN)\s*'(\w+)'(?:\s+AND\s+'(\w+)')?", sql, re.IGNORECASE
        )
        names = set()
        for reference in _references(sql):
            matches = {name for name in known if fnmatchcase(name, reference)}
            if bounds and reference.endswith("*"):
                low, high = (reference[:-1] + suffix for suffix in (bounds[1], bounds[2] or bounds[1]))
                matches = {name for name in matches if low <= name <= high}
            names |= matches
        return names

    def _dress_table(self, resource):
        name = resource["tableReference"]["tableId"]
        if name in self.sizes and resource.get("type") != "VIEW":
            resource["numBytes"] = str(self.sizes[name])
        if name in self.rows:
            resource["numRows"] = str(self.rows[name])
        if name in self.external:
            resource.update(type="EXTERNAL", numBytes="0", numRows="0")

    def _dress_job(self, reply, figures=None):
        job_id = reply.get("jobReference", {}).get("jobId")
        if figures := figures or (job_id and self._job_bytes.get(job_id)):
            reply.update(figures)
            reply.setdefault("statistics", {}).update(figures)
            reply["statistics"].setdefault("query", {}).update(figures)


def _references(sql):
    """The ids of the tables that SQL names with their dataset."""
    import sqlglot

    try:
        tree = sqlglot.parse_one(sql, dialect="bigquery")
    except sqlglot.errors.SqlglotError:
        return set()
    return {table.name for table in tree.find_all(sqlglot.exp.Table) if table.db}


def _error(status, reason, message):
    return status, {"error": {"code": status, "message": message, "errors": [{"reason": reason}]}}


def keep_jobs_running(proxy, monkeypatch):
    """Gives two events: that the client waits for a job, and that it has cancelled one."""
    waiting, cancelled, answer = threading.Event(), threading.Event(), proxy.answer

    def keep_running(method, path, body, headers):
        status, reply = answer(method, path, body, headers)
        if "/cancel" in path:
            cancelled.set()
        elif proxy.bills and method == "POST":
            reply["status"] = {"state": "RUNNING"}
        elif proxy.bills:
            waiting.set()
            cancelled.wait(30)
        return status, reply

    monkeypatch.setattr(proxy, "answer", keep_running)
    return waiting, cancelled
