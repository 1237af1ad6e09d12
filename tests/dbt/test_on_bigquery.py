"""dbt's tests under BigQuery's rules on samples, required filters and cost."""

import re
from contextlib import closing

import pytest

from reference_agent.engines import SourceOptions, open_source
from reference_agent.okf.bundle import Bundle
from tests.support.manifests import data_test, model, save_manifest
from tests.support.strict_bigquery.tables import GIB, table

FIELDS = "id INTEGER, owner INTEGER, kind STRING, day DATE"
ROWS = [(n, n % 5, "ab"[n % 2], "2024-01-01") for n in range(1, 41)]
SHAPES = {
    "sampled": {"size": 100 * GIB, "numRows": "900000000"},
    "filtered": {"timePartitioning": {"type": "DAY", "field": "day"}, "requirePartitionFilter": True},
}


@pytest.fixture
def enrich(cli, strict_bigquery, tmp_path):
    def run(*flags, **measure):
        measures = [{"name": "n", "agg": "count", "expr": "id"} | measure]
        manifest = save_manifest(
            tmp_path,
            model("visits", "d", database="p"),
            model("owners", "d", database="p"),
            data_test("unique", "visits", "kind"),
            data_test("accepted_values", "visits", "kind", values=["a"]),
            data_test("expression_is_true", "visits", expression="id > 0", config={"where": "kind = 'a'"}),
            data_test("relationships", "visits", "owner", "owners", field="id"),
            semantic_models={
                "s": {"name": "s", "depends_on": {"nodes": ["model.shop.visits"]}, "measures": measures}
            },
            metrics={
                "metric.n": {"name": "n", "type": "simple", "type_params": {"measure": {"name": "n"}}}
                | {"depends_on": {"nodes": ["s"]}}
            },
        )
        source = ("--source", "bq", "--dataset", "p.d", "--model", "none", "--dbt", manifest)
        ran = cli("enrich", *source, "--out", tmp_path / "bundle", "--json", *flags)
        assert ran.status == 0 and not strict_bigquery.refusals, ran
        return ran.json

    return run


@pytest.mark.parametrize("shape", SHAPES)
def test_each_kind_of_test_is_measured_once(enrich, strict_bigquery, tmp_path, shape):
    strict_bigquery.add(
        "p.d", table("visits", FIELDS, ROWS, **SHAPES[shape]), table("owners", "id INTEGER", [(1,), (2,)])
    )
    report = enrich()
    assert sum("dbt disagrees" in change["message"] for change in report["changes"]) == 3, report["changes"]
    concepts = Bundle(tmp_path / "bundle").scan().concepts
    standing = "`id > 0`, where `kind = 'a'`. From dbt; holds on all rows"
    assert standing + (" of a " if shape == "sampled" else ".") in concepts["tables/visits"].body
    assert "SELECT COUNT(id)" in concepts["references/metrics/n"].body
    again = enrich()
    assert (again["bytes_billed"], again["updated"]) == (0, [])


@pytest.mark.parametrize(
    ("measure", "value"),
    [
        ({"agg": "median"}, 20.5),
        ({"agg": "percentile", "agg_params": {"percentile": 0.25}}, 10.75),
        ({"agg": "percentile", "agg_params": {"percentile": 0.25, "use_discrete_percentile": True}}, 10),
    ],
)
def test_a_percentile_metric_runs(enrich, strict_bigquery, tmp_path, measure, value):
    visits = table("visits", FIELDS, ROWS, **SHAPES["filtered"])
    strict_bigquery.add("p.d", visits, table("owners", "id INTEGER", [(1,), (2,)]))
    enrich(**measure)
    body = Bundle(tmp_path / "bundle").read("references/metrics/n.md").body
    with closing(open_source("bq", SourceOptions("p.d"))) as source:
        assert source.query(re.search(r"```sql\n(.*?)```", body, re.S)[1]) == [(value,)]
