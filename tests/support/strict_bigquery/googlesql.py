"""Google's analyzer and reference evaluator of GoogleSQL, which the package zetasql holds as WebAssembly.

Run as a module, it compiles that into `.tools/`. Otherwise the first test does, in a minute or so.
"""

import ctypes
import json
import os
import re
import threading
from functools import cache, lru_cache
from importlib.metadata import version
from types import SimpleNamespace
from unittest import mock

import wasmtime
from zetasql.core import wasm_client
from zetasql.core.exceptions import ServerError
from zetasql.wasi import get_wasm_path
from zetasql.wasi._pb2.zetasql.local_service import local_service_pb2 as service
from zetasql.wasi._pb2.zetasql.proto.options_pb2 import AnalyzerOptionsProto, LanguageOptionsProto
from zetasql.wasi._pb2.zetasql.public.options_pb2 import PRODUCT_EXTERNAL, LanguageFeature

from tests.support.needs import TOOLS
from tests.support.strict_bigquery import values
from tests.support.strict_bigquery.rest import Refused

COMPILED = TOOLS / f"zetasql-{version('zetasql')}-wasmtime-{version('wasmtime')}.cwasm"
FEATURES_OF_BIGQUERY = """
    ANALYTIC_FUNCTIONS TABLESAMPLE NUMERIC_TYPE BIGNUMERIC_TYPE GEOGRAPHY JSON_TYPE INTERVAL_TYPE RANGE_TYPE
    CIVIL_TIME ORDER_BY_IN_AGGREGATE LIMIT_IN_AGGREGATE NULL_HANDLING_MODIFIER_IN_AGGREGATE
    SELECT_STAR_EXCEPT_REPLACE WITH_ON_SUBQUERY SAFE_FUNCTION_CALL QUALIFY PIVOT UNPIVOT
    ALLOW_DASHES_IN_TABLE_NAME GROUP_BY_ROLLUP GROUP_BY_ALL DATE_TIME_CONSTRUCTORS DATE_ARITHMETICS
    EXTENDED_DATE_TIME_SIGNATURES ADDITIONAL_STRING_FUNCTIONS JSON_ARRAY_FUNCTIONS
    NULLS_FIRST_LAST_IN_ORDER_BY IS_DISTINCT NAMED_ARGUMENTS WEEK_WITH_WEEKDAY GROUP_BY_STRUCT GROUP_BY_ARRAY
    ANNOTATION_FRAMEWORK COLLATION_SUPPORT DECIMAL_ALIAS CONCAT_MIXED_TYPES
"""
_ROWS_A_STATEMENT = 20


def _load_compiled(engine, path):
    if not COMPILED.exists():
        TOOLS.mkdir(exist_ok=True)
        partial = COMPILED.with_suffix(f".{os.getpid()}")
        partial.write_bytes(wasmtime.Module.from_file(engine, path).serialize())
        partial.replace(COMPILED)
    return wasmtime.Module.deserialize_file(engine, str(COMPILED))


class _Client(wasm_client.WasmClient):
    """The package's own client compiles at every start, and copies memory byte by byte."""

    def __init__(self):
        with mock.patch.object(wasm_client, "Module", SimpleNamespace(from_file=_load_compiled)):
            super().__init__(str(get_wasm_path()))

    def write_bytes(self, ptr, data):
        self._bytes_at(ptr, len(data))[:] = data

    def read_bytes(self, ptr, size):
        return bytes(self._bytes_at(ptr, size))

    def _bytes_at(self, pointer, size):
        start = ctypes.addressof(self.memory.data_ptr().contents) + pointer % 2**32
        return memoryview((ctypes.c_char * size).from_address(start)).cast("B")


class GoogleSql:
    """`tables` maps a name to a REST resource, whose `pseudo` fields and `rows` are optional."""

    def __init__(self):
        self._client, self._lock = _Client(), threading.RLock()
        self._language = LanguageOptionsProto(product_mode=PRODUCT_EXTERNAL)
        self._language.enabled_language_features.extend(
            {
                number
                for name, number in LanguageFeature.items()
                if re.sub(r"^FEATURE_(V_1_\d_)?", "", name) in FEATURES_OF_BIGQUERY.split()
            }
        )
        self._options = AnalyzerOptionsProto(
            language_options=self._language, prune_unused_columns=True, default_timezone="UTC"
        )
        self._catalogs, self._contents = {}, {}
        self._analyze = lru_cache(100)(self._analyze)  # a query comes twice: as a dry run, and in earnest

    def table_names(self, sql):
        """The dotted names that a query reads, without its CTEs."""
        request = service.ExtractTableNamesFromStatementRequest(sql_statement=sql, options=self._language)
        found = self._call(
            "ExtractTableNamesFromStatement", request, service.ExtractTableNamesFromStatementResponse
        )
        return {".".join(name.table_name_segment) for name in found.table_name}

    def analyze(self, sql, tables):
        """The resolved tree, as a protocol buffer."""
        catalog = self._catalog({name: {**table, "rows": []} for name, table in tables.items()})
        return self._analyze(sql, catalog)

    def _analyze(self, sql, catalog):
        request = service.AnalyzeRequest(
            sql_statement=sql, options=self._options, registered_catalog_id=catalog
        )
        return self._call("Analyze", request, service.AnalyzeResponse).resolved_statement

    def evaluate(self, sql, tables):
        """The result's fields and rows, as the REST API spells them."""
        reply = self._evaluate(sql, tables)
        fields = [values.field_of(c.name or f"f{i}_", c.type) for i, c in enumerate(reply.prepared.columns)]
        return fields, [values.rest_row(row.cell, fields) for row in reply.content.table_data.row]

    def _evaluate(self, sql, tables):
        request = service.EvaluateQueryRequest(
            sql=sql, options=self._options, registered_catalog_id=self._catalog(tables)
        )
        return self._call("EvaluateQuery", request, service.EvaluateQueryResponse)

    def _catalog(self, tables):
        parts = {
            name: (table["schema"]["fields"], table.get("pseudo", []), table.get("rows", []))
            for name, table in tables.items()
        }
        key = json.dumps(parts, sort_keys=True, default=str)
        with self._lock:
            if key not in self._catalogs:
                self._catalogs[key] = self._register(parts)
            return self._catalogs[key]

    def _register(self, parts):
        request = service.RegisterCatalogRequest()
        request.simple_catalog.name = "bigquery"
        request.simple_catalog.builtin_function_options.language_options.CopyFrom(self._language)
        for number, (name, (fields, pseudo, rows)) in enumerate(parts.items(), 1):
            table = request.simple_catalog.table.add(name=name, serialization_id=number)
            for field in fields + pseudo:
                table.column.add(
                    name=field["name"], type=values.type_of(field), is_pseudo_column=field in pseudo
                )
            request.table_content[name].table_data.SetInParent()
            request.table_content[name].table_data.row.extend(self._rows(fields + pseudo, rows))
        return self._call("RegisterCatalog", request, service.RegisterResponse).registered_id

    def _rows(self, fields, rows):
        for start in range(0, len(rows), _ROWS_A_STATEMENT):
            sql = " UNION ALL ".join(
                "SELECT " + ", ".join(values.literal(row.get(field["name"]), field) for field in fields)
                for row in rows[start : start + _ROWS_A_STATEMENT]
            )
            if sql not in self._contents:
                self._contents[sql] = self._evaluate(sql, {}).content.table_data.row
            yield from self._contents[sql]

    def _call(self, name, request, reply_type):
        with self._lock:
            try:
                return self._client.call_grpc_func(f"ZetaSqlLocalService_{name}", request, reply_type)
            except ServerError as error:
                raise Refused(re.sub(r"^\[\w+\] ", "", str(error))) from None


@cache
def googlesql():
    return GoogleSql()


if __name__ == "__main__":
    googlesql()
