"""Run by the Python of .tools/metricflow: MetricFlow's SQL for DuckDB, or null where it refuses a question.

It takes the path of `semantic_manifest.json`, and reads a JSON list of [metrics, dimensions].
"""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

from metricflow.engine.metricflow_engine import MetricFlowEngine, MetricFlowQueryRequest
from metricflow.protocols.sql_client import SqlEngine
from metricflow.sql.render.duckdb_renderer import DuckDbSqlPlanRenderer
from metricflow_semantics.errors.error_classes import InvalidQueryException
from metricflow_semantics.model.dbt_manifest_parser import parse_manifest_from_dbt_generated_manifest
from metricflow_semantics.model.semantic_manifest_lookup import SemanticManifestLookup

manifest = parse_manifest_from_dbt_generated_manifest(Path(sys.argv[1]).read_text())
client = SimpleNamespace(sql_engine_type=SqlEngine.DUCKDB, sql_plan_renderer=DuckDbSqlPlanRenderer())
engine = MetricFlowEngine(SemanticManifestLookup(manifest), client)


def sql_for(metrics, dimensions):
    try:
        request = MetricFlowQueryRequest.create(metric_names=metrics, group_by_names=dimensions)
        return engine.explain(request).sql_statement.sql
    except InvalidQueryException:
        return None


json.dump([sql_for(*question) for question in json.load(sys.stdin)], sys.stdout)
