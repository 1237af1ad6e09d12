"""Our results beside MetricFlow's, on a dbt project that is built on DuckDB."""

import json
import subprocess
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest

from tests.support.needs import TOOLS


def metricflow_sql(project, questions):
    """For each (metrics, dimensions); None where MetricFlow refuses."""
    python = TOOLS / "metricflow" / "bin" / "python"
    if not python.exists():
        pytest.skip("MetricFlow is not installed: run `make tools`")
    # With -I, this file's own name does not hide the package.
    command = [
        python,
        "-I",
        Path(__file__).with_name("metricflow_sql.py"),
        project / "target/semantic_manifest.json",
    ]
    ran = subprocess.run(command, input=json.dumps(questions), capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout)


def answer(database, sql, metrics):
    """The totals by their dimensions. A period is its first day, whether a date or a time."""
    cursor = database.execute(sql)
    names = [column[0] for column in cursor.description]
    found = {}
    for row in cursor.fetchall():
        cells = dict(zip(names, row, strict=True))
        cuts = (cell for name, cell in cells.items() if name not in metrics)
        key = tuple(sorted(str(cell)[:10] if isinstance(cell, date) else str(cell) for cell in cuts))
        for name in metrics:
            assert (key, name) not in found
            found[key, name] = float(cells[name]) if isinstance(cells[name], Decimal) else cells[name]
    return found
