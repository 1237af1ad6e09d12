"""A log in GoogleSQL: quoted paths, default datasets, nested fields and required filters."""

from reference_agent.okf.bundle import Bundle
from tests.support.query_logs import write_log
from tests.support.strict_bigquery.tables import field, table
from tests.support.team_fixtures import files_of


def test_what_is_distilled_passes_google_s_analyzer(strict_bigquery, cli, tmp_path):
    device = field("device", "RECORD", fields=[field("kind", "STRING")])
    rows = [(n, f"2024-01-0{n % 3 + 1}", n * 2, {"kind": "bot" if n % 9 == 0 else "desk"}) for n in range(40)]
    daily = {"timePartitioning": {"type": "DAY", "field": "day"}, "requirePartitionFilter": True}
    columns = [field("id", "INTEGER"), field("day", "DATE"), field("secs", "INTEGER"), device]
    dataset = strict_bigquery.add("my-project-7.web", table("visits", columns, rows=rows, **daily))
    queries = (
        "#standardSQL\nSELECT v.day, SUM(v.secs) / 60 AS minutes_spent FROM `my-project-7.web.visits` v"
        ' WHERE v.day >= DATE_SUB(CURRENT_DATE(), INTERVAL 30 DAY) AND v.device.kind != "bot" GROUP BY 1',
        "SELECT SUM(secs) / 60 AS minutes_spent FROM my-project-7.web.visits"
        " WHERE day = @day AND device.kind <> 'bot' AND CAST(id AS STRING) != r'''MARK'''",
    )
    log = write_log(tmp_path / "log.jsonl", [(sql, who, 4) for sql in queries for who in ("ann", "bob")])
    out = tmp_path / "bundle"
    ran = cli(
        "enrich", "--source", "bq", "--dataset", dataset, "--out", out, "--model", "none", "--query-log", log
    )
    assert ran.status == 0 and "Notices" not in ran.out and not strict_bigquery.refusals, ran
    visits = Bundle(out).read("tables/visits.md").body
    assert "`device.kind <> 'bot'`" in visits and "Minutes spent, filtered on kind" in visits
    assert "spent by day" not in visits  # the last 30 days have no rows
    assert "AND device.kind <> 'bot'" in Bundle(out).read("references/metrics/minutes-spent.md").body
    assert not any(b"MARK" in data for data in files_of(out).values())
