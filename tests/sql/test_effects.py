"""A query that passes gives the answer that it would on clean data, and a repair clears its finding."""

from contextlib import closing

import duckdb
import pytest

from reference_agent.okf.bundle import Bundle
from reference_agent.retrieval.library import Library
from tests.support import generated_queries, query_pairs
from tests.support.trap_warehouses import SUBJECTS, warehouse

SLOW = [pytest.param(subject, marks=pytest.mark.slow) for subject in SUBJECTS[1:]]


@pytest.mark.parametrize("subject", [SUBJECTS[0], *SLOW])
def test_what_passes_is_right_and_repairs_run(tmp_path, subject):
    house = warehouse(subject)
    query_pairs.state_traps(bundle := query_pairs.bundle_of(house, tmp_path), house.planted)
    with (
        closing(Library(Bundle(bundle))) as library,
        duckdb.connect(str(house.save(tmp_path / "dirty.duckdb"))) as dirty,
        generated_queries.cleaned(house, tmp_path / "clean.duckdb") as clean,
    ):
        result = generated_queries.trial(house, library.findings, dirty, clean, count=250)
    assert min(result.passed, result.repairs) > 50
    assert len(result.wrongly_passed) <= 0.05 * result.passed, result.wrongly_passed
    assert len(result.needlessly_flagged) <= 0.1 * result.flagged, result.needlessly_flagged
    assert result.bad_repairs == []
