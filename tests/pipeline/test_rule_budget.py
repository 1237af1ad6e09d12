"""What the model's rules may add to a BigQuery bill."""

import pytest

from tests.support.model_server import well_behaved
from tests.support.strict_bigquery.tables import GIB, table

NAMES = [f"m{number}" for number in range(10)]


@pytest.mark.parametrize(("columns", "is_tested"), [(NAMES[:1], True), (NAMES, False)])
def test_rules_add_at_most_half(strict_bigquery, model_server, cli, tmp_path, columns, is_tested):
    rows = [tuple(row * 7.3 + place for place in range(10)) for row in range(40)]
    schema = ", ".join(f"{name} FLOAT" for name in NAMES)
    dataset = strict_bigquery.add("p.d", table("readings", schema, rows=rows, size=GIB))

    def respond(request):
        call = well_behaved(request)
        if request.subject == "Concept: tables/readings":
            call.args["rules"] = [
                {"text": "Nothing is negative.", "condition": f"{' + '.join(columns)} >= 0"}
            ]
        return call

    model_server.respond = respond
    flags = ["enrich", "--source=bq", "--dataset", dataset, "--json", "--out"]
    facts = cli(*flags, tmp_path / "facts", "--model=none").json
    report = cli(*flags, tmp_path / "bundle").json
    assert report["bytes_billed"] <= 1.5 * facts["bytes_billed"]
    assert ("Nothing is negative" in (tmp_path / "bundle/tables/readings.md").read_text()) == is_tested
    assert any("budget" in notice["message"] for notice in report["notices"]) != is_tested
