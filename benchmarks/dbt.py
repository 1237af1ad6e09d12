"""Reading a large dbt manifest, against loading its JSON; and what it adds to a table's request."""

import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks import workload
from benchmarks.figures import Figure
from reference_agent.catalog import Catalog, Column, Dataset, Kind, Table
from reference_agent.engines.duckdb.dialect import DuckDB
from reference_agent.evidence.origins import dbt
from reference_agent.evidence.origins.protocol import OriginInput, OriginOptions
from tests.support.manifests import data_test, model, save_manifest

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
                "raw_code": f"{{{{ test_{kind}(**_dbt_generic_test_kwargs) }}}}",
                "compiled_code": f"select {tested} from marts.{name} where {tested} is null",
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


def request_kb(tables: int = 16) -> float:
    """With every column described, a test on most, and models of 200 lines."""
    names = [column.split()[0] for column in workload.COLUMNS if not column.startswith("ref")]
    sql = "select\n" + ",\n".join(f"    coalesce(earlier.figure_{n}, 0) as figure_{n}" for n in range(200))
    nodes = []
    for name in (f"t{number}" for number in range(tables)):
        described = {column: f"What the {column} of this row means, in one sentence." for column in names}
        nodes += [model(name, columns=described, reads=["t0", "t1"], compiled_code=sql, description="A row.")]
        nodes += [data_test("unique", name, "id"), *(data_test("not_null", name, c) for c in names[:6])]
    with tempfile.TemporaryDirectory() as folder:
        database = workload.build_database(Path(folder), tables)
        _, requests = workload.enrich(database, 0, "--dbt", str(save_manifest(Path(folder), *nodes)))
    return sum(request.size for request in requests) / tables / 1000


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "manifest.json")
        path.write_text(json.dumps(manifest(MODELS)))
        given = OriginInput(OriginOptions(dbt=path), catalog(MODELS))
        baseline = cpu_seconds(lambda: json.loads(path.read_bytes()))
        ours = cpu_seconds(lambda: dbt.read(given))
        reading = dbt.read(given)
    assert reading and len(reading.claims) == MODELS * (len(COLUMNS) + 6) and not reading.notices
    name = f"A dbt manifest of {MODELS:,} models into claims, against `json.load`"
    return [
        Figure(name, ours / baseline, "×", at_most=5, baseline=f"{baseline:.2f} s"),
        Figure("Request bytes a table, with dbt", request_kb(), "KB", at_most=12),
    ]
