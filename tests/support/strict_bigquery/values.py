"""Types and values, between BigQuery's REST resources and the evaluator."""

import base64
import json
from datetime import date, datetime, timedelta
from decimal import Context, Decimal

from zetasql.wasi._pb2.zetasql.public import type_pb2 as types

_SQL_NAMES = {"INTEGER": "INT64", "FLOAT": "FLOAT64", "BOOLEAN": "BOOL", "RECORD": "STRUCT"}
_REST_NAMES = {"INT64": "INTEGER", "DOUBLE": "FLOAT", "BOOL": "BOOLEAN"}
_SCALES = {"NUMERIC": 9, "BIGNUMERIC": 38}


def _name(field):
    return _SQL_NAMES.get(field["type"], field["type"])


def _element(field):
    """The field that describes one element, if this one is repeated."""
    return {**field, "mode": "NULLABLE"} if field.get("mode") == "REPEATED" else None


def type_of(field):
    if element := _element(field):
        return types.TypeProto(type_kind="TYPE_ARRAY", array_type={"element_type": type_of(element)})
    if _name(field) == "STRUCT":
        inner = [{"field_name": each["name"], "field_type": type_of(each)} for each in field["fields"]]
        return types.TypeProto(type_kind="TYPE_STRUCT", struct_type={"field": inner})
    if _name(field) == "RANGE":
        bound = type_of(field["rangeElementType"])
        return types.TypeProto(type_kind="TYPE_RANGE", range_type={"element_type": bound})
    return types.TypeProto(type_kind="TYPE_" + _name(field).replace("FLOAT64", "DOUBLE"))


def field_of(name, proto):
    kind = types.TypeKind.Name(proto.type_kind).removeprefix("TYPE_")
    if kind == "ARRAY":
        return {**field_of(name, proto.array_type.element_type), "mode": "REPEATED"}
    if kind == "STRUCT":
        inner = enumerate(proto.struct_type.field, 1)
        fields = [field_of(each.field_name or f"_field_{i}", each.field_type) for i, each in inner]
        return {"name": name, "type": "RECORD", "fields": fields}
    return {"name": name, "type": _REST_NAMES.get(kind, kind)}


def _sql_type(field):
    if element := _element(field):
        return f"ARRAY<{_sql_type(element)}>"
    if _name(field) == "STRUCT":
        return "STRUCT<" + ", ".join(f"`{each['name']}` {_sql_type(each)}" for each in field["fields"]) + ">"
    return f"RANGE<{field['rangeElementType']['type']}>" if _name(field) == "RANGE" else _name(field)


def literal(value, field):
    kind = _sql_type(field)
    if element := _element(field):
        return f"{kind}[{', '.join(literal(each, element) for each in value or [])}]"
    if value is None or kind == "GEOGRAPHY":  # the evaluator cannot build a geography
        return f"CAST(NULL AS {kind})"
    if _name(field) == "STRUCT":
        return f"{kind}({', '.join(literal(value.get(each['name']), each) for each in field['fields'])})"
    text = json.dumps(str(value), ensure_ascii=False)
    return f"{kind} {text}" if _name(field) in ("JSON", "RANGE") else f"CAST({text} AS {kind})"


def plain(value):
    """A Python value for one of the evaluator's scalars. Dates become midnight."""
    slot = value.WhichOneof("value")
    held = slot and getattr(value, slot)
    if slot == "date_value":
        return datetime(1970, 1, 1) + timedelta(held)
    if slot == "timestamp_value":
        return held.ToDatetime()
    if slot == "datetime_value":
        bits = held.bit_field_datetime_seconds
        day = date(bits >> 26, bits >> 22 & 15, bits >> 17 & 31)
        return datetime.fromisoformat(f"{day} {_clock(bits)}.{held.nanos // 1000:06}")
    if slot == "time_value":
        return f"{_clock(held >> 30)}.{held % 2**30 // 1000:06}"
    return held


def _clock(bits):
    return f"{bits >> 12 & 31:02}:{bits >> 6 & 63:02}:{bits & 63:02}"


def rest_row(cells, fields):
    return {"f": [{"v": _rest_value(cell, field)} for cell, field in zip(cells, fields, strict=True)]}


def _rest_value(value, field):
    if element := _element(field):
        return [{"v": _rest_value(each, element)} for each in value.array_value.element]
    held, kind = plain(value), field["type"]
    if held is None:
        return None
    if kind == "RECORD":
        return rest_row(held.field, field["fields"])
    if kind in _SCALES:
        digits = Decimal(int.from_bytes(held, "little", signed=True))
        return f"{digits.scaleb(-_SCALES[kind], Context(99)).normalize(Context(99)):f}"
    if kind == "TIMESTAMP":
        return str((held - datetime(1970, 1, 1)) // timedelta(microseconds=1))
    if kind in ("DATE", "DATETIME"):
        return (held.date() if kind == "DATE" else held).isoformat()
    if isinstance(held, bytes):
        return base64.b64encode(held).decode()
    return str(held).lower() if kind == "BOOLEAN" else str(held)
