"""Describes the public interfaces of whichever `reference_agent` is installed, as plain data."""

import argparse
import asyncio
import dataclasses
import inspect
import io
import json
import sqlite3
import sys
from contextlib import closing, redirect_stderr, redirect_stdout

from mcp import Client, StdioServerParameters

import reference_agent
from reference_agent.cli import build_parser, main
from tests.support.model_server import Call, well_behaved

KEYED_BY_CONCEPT = (".hubs", ".clusters", ".wanted_pages")


def commands():
    """Each command's flags and positional arguments."""
    [chooser] = (a for a in build_parser()._actions if isinstance(a, argparse._SubParsersAction))
    return {name: _arguments(parser) for name, parser in chooser.choices.items()}


def _arguments(parser):
    found = {}
    for place, action in enumerate(a for a in parser._actions if not a.option_strings):
        found[f"positional {place}"] = {"required": action.required, "many": action.nargs in ("+", "*")}
    for action in parser._actions:
        for flag in action.option_strings:
            found[flag] = {
                "required": action.required,
                "takes_value": action.nargs != 0,
                "many": isinstance(action, argparse._AppendAction),
                "choices": list(action.choices or ()),
                "default": str(action.default) if action.default else None,
            }
    return found


def python_api():
    """Each public name's parameters, and for a class its attributes and bases."""
    found = {}
    for name in reference_agent.__all__:
        item = getattr(reference_agent, name)
        if inspect.isfunction(item):
            found[name] = {"parameters": [*map(_parameter, inspect.signature(item).parameters.values())]}
        else:
            fields = [f.name for f in dataclasses.fields(item)] if dataclasses.is_dataclass(item) else []
            own = [key for key in vars(item) if not key.startswith("_")]
            found[name] = {"attributes": sorted({*fields, *own}), "is_error": issubclass(item, Exception)}
    return found


def _parameter(parameter):
    default = None if parameter.default is parameter.empty else repr(parameter.default)
    return {
        "name": parameter.name,
        "positional": parameter.kind != parameter.KEYWORD_ONLY,
        "default": default,
    }


def mcp_tools(bundle):
    """Each tool's arguments with the JSON types that they take, and those that it requires."""

    async def listed():
        serve = ["-m", "reference_agent", "serve", "--writable", "--bundle", str(bundle)]
        async with Client(StdioServerParameters(command=sys.executable, args=serve)) as client:
            return (await client.list_tools()).tools

    return {
        tool.name: {
            "arguments": {name: _types(one) for name, one in tool.input_schema["properties"].items()},
            "required": tool.input_schema.get("required", []),
        }
        for tool in asyncio.run(listed())
    }


def _types(schema):
    return sorted(option["type"] for option in schema.get("anyOf", [schema]))


def json_fields(database, bundle, model):
    """The fields of each command's JSON, from runs that fill every list. Changes database and bundle."""

    def respond(request):
        if "answer" in request.tools:
            citations = [{"id": "tables/orders", "quote": "Refunds stay in this table."}]
            return Call("answer", known=True, text="They stay.", citations=citations)
        call = well_behaved(request)
        if request.subject == "Concept: tables/depots":
            call.args["queries"] = [{"title": "Wrong", "sql": "SELECT nothing FROM depots"}]
        return call

    model.respond = respond
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript("ALTER TABLE depots ADD COLUMN size INTEGER")
    (bundle / "lost.md").write_text(
        "---\ntitle: Lost\n---\n\nIt has no type, and [a broken link](/gone.md).\n"
    )
    (notes := database.with_name("notes.md")).write_text("# Notes\n\nThe depots close at noon.\n")
    source, place = ["--source", "sqlite", "--dataset", database], ["--bundle", bundle]
    runs = {
        "diff": ["diff", *source, *place],
        "validate": ["validate", *place],
        "lint": ["lint", *place],
        "status": ["status", *place],
        "search": ["search", "orders", *place],
        "ask": ["ask", "Where do refunds of orders stay?", "--save", *place],
        "enrich --dry-run": ["enrich", *source, "--out", bundle, "--dry-run"],
        "enrich": ["enrich", *source, "--out", bundle],
        "ingest": ["ingest", notes, *place],
    }
    return {name: sorted(set(_fields(_json_of(words)))) for name, words in runs.items()}


def _json_of(words):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main([*map(str, words), "--json"])
    assert status in (0, 1), err.getvalue()
    return json.loads(out.getvalue())


def _fields(value, path=""):
    """Such as `.findings[].line: int`."""
    yield f"{path}: {type(value).__name__}"
    if isinstance(value, dict) and path not in KEYED_BY_CONCEPT:
        for key, inner in value.items():
            yield from _fields(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from _fields(inner, f"{path}[]")
