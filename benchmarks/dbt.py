"""Reading a large dbt manifest, against loading its JSON."""

import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.figures import Figure
from reference_agent.catalog import Catalog, Column, Dataset, Kind, Table
from reference_agent.engines.duckdb.dialect import DuckDB
from reference_agent.evidence.providers import dbt
from reference_agent.evidence.providers.protocol import Given, ProviderOptions

MODELS = 5_000
COLUMNS = ("id", "parent_id", "status", *(f"figure_{number}" for number in range(9)))

# With the fields that dbt-core 1.11 writes, though most are null: they are most of what `json.load` does.
_UNUSED = dict.fromkeys(
    (
        *(
            "path",
            "original_file_path",
            "patch_path",
            "build_path",
            "compiled_path",
            "relation_name",
            "group",
        ),
        *("fqn", "refs", "sources", "metrics", "functions", "extra_ctes", "doc_blocks", "created_at"),
    )
) | {"checksum": {"name": "sha256", "checksum": "0" * 64}, "docs": {"show": True, "node_color": None}}
_CONFIG = dict.fromkeys(("alias", "schema", "database", "group", "where", "limit", "store_failures")) | {
    "enabled": True,
    "tags": [],
    "meta": {},
}


def manifest(models: int) -> dict[str, object]:
    """Each model has twelve described columns and four tests."""
    nodes: dict[str, object] = {}
    for number in range(models):
        name, parent = f"model_{number}", f"model.shop.model_{number // 2}"
        column = {"meta": {}, "data_type": None, "constraints": [], "quote": None, "tags": []}
        column |= {"config": {"meta": {}, "tags": []}, "granularity": None, "doc_blocks": []}
        sql = f"select {', '.join(COLUMNS)} from marts.model_{number // 2} where status <> 'void'"
        common = _UNUSED | {"package_name": "shop", "database": "shop", "schema": "marts", "config": _CONFIG}
        common |= {"language": "sql", "raw_code": sql, "compiled_code": sql, "tags": [], "meta": {}}
        nodes[f"model.shop.{name}"] = common | {
            "resource_type": "model",
            "name": name,
            "alias": name,
            "description": f"One row for each thing of kind {number}.",
            "columns": {c: {"name": c, "description": f"The {c} of {name}.", **column} for c in COLUMNS},
            "depends_on": {"macros": [], "nodes": [parent]},
        }
        tests = {"unique": "id", "not_null": "id", "relationships": "parent_id", "accepted_values": "status"}
        for kind, tested in tests.items():
            arguments = {"column_name": tested, "field": "id", "values": ["open", "paid", "void"]}
            nodes[f"test.shop.{kind}_{name}"] = common | {
                "resource_type": "test",
                "name": f"{kind}_{name}_{tested}",
                "columns": {},
                "attached_node": f"model.shop.{name}",
                "depends_on": {"macros": [f"macro.dbt.test_{kind}"], "nodes": [parent, f"model.shop.{name}"]},
                "test_metadata": {"name": kind, "kwargs": arguments, "namespace": None},
            }
    return {"nodes": nodes}


def catalog(models: int) -> Catalog:
    columns = tuple(Column((name,), "TEXT", Kind.TEXT) for name in COLUMNS)
    tables = tuple(Table(f"model_{n}", f"marts.model_{n}", "", columns) for n in range(models))
    return Catalog(DuckDB(), (Dataset("shop", "duckdb:shop.duckdb/marts", tables, ("marts",)),))


def cpu_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "manifest.json")
        path.write_text(json.dumps(manifest(MODELS)))
        given = Given(ProviderOptions(dbt=path), catalog(MODELS))
        baseline = cpu_seconds(lambda: json.loads(path.read_bytes()))
        ours = cpu_seconds(lambda: dbt.read(given))
        reading = dbt.read(given)
    assert reading and len(reading.claims) == MODELS * (len(COLUMNS) + 6) and not reading.notices
    name = f"A dbt manifest of {MODELS:,} models into claims, against `json.load`"
    return [Figure(name, ours / baseline, "×", at_most=5, baseline=f"{baseline:.2f} s")]
