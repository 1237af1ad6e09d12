"""A proxy that refuses what the emulator accepts and BigQuery would not."""

from urllib.parse import quote

from tests.support.strict_bigquery.rest import JsonServer, Refused, forward, not_found


class JudgedEmulator(JsonServer):
    def __init__(self, upstream):
        self.objections = []  # the product may swallow a refusal, so the fixture looks here afterwards
        self._upstream = upstream
        self._accepted = set()

    def answer(self, method, path, body, headers):
        status, reply = forward(self._upstream, method, path, body, headers.get("If-Match"))
        is_select = reply.get("statistics", {}).get("query", {}).get("statementType") == "SELECT"
        if method == "POST" and is_select and not reply["status"].get("errorResult"):
            self._judge(body["configuration"]["query"]["query"], reply["jobReference"]["projectId"])
        return status, reply

    def location(self, dataset):
        return self._get(dataset).get("location", "US")

    def tables_in(self, dataset):
        return self._get(dataset, "/tables?maxResults=1000").get("tables", [])

    def table(self, name):
        dataset, _, table = name.rpartition(".")
        return self._get(dataset, f"/tables/{quote(table)}")

    def routine(self, name):
        dataset, _, routine = name.rpartition(".")
        found = self._get(dataset, f"/routines/{quote(routine)}")
        return found | {"sql": found["definitionBody"]}

    def _judge(self, sql, project):
        from tests.support.strict_bigquery.judge import judge

        if sql not in self._accepted:
            try:
                judge(sql, project, self)
            except Refused as refusal:
                self.objections.append(f"{refusal}\n{sql}")
                raise
            self._accepted.add(sql)

    def _get(self, dataset, rest=""):
        project, _, name = dataset.rpartition(".")
        status, reply = forward(
            self._upstream, "GET", f"/bigquery/v2/projects/{project}/datasets/{name}{rest}"
        )
        if status != 200:
            raise not_found(dataset + rest)
        return reply
