"""A tool's parameters: the schema that a model sees, and a forgiving reading of what it sends."""

import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from reference_agent.agents.failures import ModelFailure
from reference_agent.findings import Finding
from reference_agent.guards.problems import refused

if TYPE_CHECKING:  # pydantic is slow to load, and a run may have no model
    from pydantic import BaseModel

T = TypeVar("T")
Schema = dict[str, Any]


@dataclass(frozen=True)
class Judgement(Generic[T]):
    """The pieces of a write that passed the guards, and what is wrong with the others."""

    sound: T
    problems: list[Finding]
    cut_short: ModelFailure | None = None  # what ended the talk before its repairs were done


@dataclass(frozen=True)
class WriteTool(Generic[T]):
    """The tool that ends a conversation. `judge` gets an instance of `arguments`, in a thread."""

    name: str
    description: str
    arguments: type["BaseModel"]
    judge: Callable[[Any], Judgement[T]]


class BadArguments(Exception):
    """Nothing in a call can be used. The message is for the model."""


def parameters_of(function: Callable[..., Any]) -> type["BaseModel"]:
    parameters = inspect.signature(function, eval_str=True).parameters.values()
    return _model_of(tuple((p.name, p.annotation, p.default) for p in parameters))


@lru_cache(maxsize=64)
def _model_of(parameters: tuple[tuple[str, Any, Any], ...]) -> type["BaseModel"]:
    from pydantic import create_model

    empty = inspect.Parameter.empty
    fields: dict[str, Any] = {
        name: (str if kind is empty else kind, ... if default is empty else default)
        for name, kind, default in parameters
    }
    return create_model("Parameters", **fields)


@lru_cache(maxsize=64)
def plain_schema(model: type["BaseModel"], bounds_lists: bool = False) -> Schema:
    """The JSON Schema that every provider takes: no references, titles, defaults or nullable unions."""
    full = model.model_json_schema()
    kept = {"type", "description", "enum", "required"} | (
        {"maxItems", "maxLength"} if bounds_lists else set()
    )

    def simplify(node: Schema) -> Schema:
        if "anyOf" in node:
            node = next(option for option in node["anyOf"] if option.get("type") != "null") | node
        if "$ref" in node:
            node = full["$defs"][node["$ref"].rpartition("/")[2]] | node
        plain = {key: value for key, value in node.items() if key in kept}
        if "const" in node:
            plain["enum"] = [node["const"]]
        if "items" in node:
            plain["items"] = simplify(node["items"])
        if "properties" in node:
            plain["properties"] = {name: simplify(child) for name, child in node["properties"].items()}
        return plain

    return simplify({key: value for key, value in full.items() if key != "description"})


def read_arguments(model: type["BaseModel"], sent: dict[str, Any]) -> tuple["BaseModel", list[Finding]]:
    """Validate a call. A malformed item of a list is left out and named; other faults refuse the call."""
    from pydantic import ValidationError

    values = _tidy(sent, plain_schema(model))
    problems: list[Finding] = []
    while True:
        try:
            return model.model_validate(values), problems
        except ValidationError as invalid:
            faults = [(error["loc"], error["msg"]) for error in invalid.errors()]
        described = [f"{_path(place)}: {message}" for place, message in faults]
        if not all(len(place) > 1 and isinstance(place[1], int) for place, _ in faults):
            raise BadArguments("; ".join(described[:10]))
        problems += [refused("malformed", f"{fault}. The item is left out.") for fault in described]
        for name, index in sorted({place[:2] for place, _ in faults}, reverse=True):
            del values[name][index]


def _tidy(value: Any, schema: Schema) -> Any:
    """Undo the slips whose meaning is plain."""
    kind = schema.get("type")
    if kind in ("array", "object") and isinstance(value, str):
        value = _unquote(value, schema)
    if kind == "object" and isinstance(value, dict):
        fields = schema.get("properties", {})
        tidied = {name: _tidy(item, fields.get(name, {})) for name, item in value.items()}
        return {name: item for name, item in tidied.items() if item is not None}
    if kind == "array" and value is not None:
        items = value if isinstance(value, list) else [value]
        return [_tidy(item, schema.get("items", {})) for item in items]
    if kind == "string" and type(value) in (int, float):
        return str(value)
    return value


def _unquote(text: str, schema: Schema) -> Any:
    """Read a list or an object that came as one string."""
    with suppress(ValueError, RecursionError):
        return json.loads(text.strip() or "null")
    if schema.get("items", {}).get("type") == "string" and "://" not in text:
        return [word for part in text.split(",") if (word := part.strip("[]'\" \n"))]
    return text


def _path(place: tuple[int | str, ...]) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place)[1:] or "arguments"
