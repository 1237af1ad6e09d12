"""From the words of a command line, and the settings file, to a value for each of the command's flags."""

import argparse
import importlib
from collections.abc import Collection, Sequence
from functools import cache
from types import ModuleType
from typing import Any, NoReturn

from reference_agent import __version__
from reference_agent.cli import settings
from reference_agent.passwords import without_password
from reference_agent.pipeline.flags import Flag

COMMANDS = (
    "demo",
    "enrich",
    "ingest",
    "diff",
    "join",
    "review",
    "queue",
    "maintain",
    "export",
    "push",
    "visualize",
    "validate",
    "lint",
    "status",
    "search",
    "context",
    "check",
    "impact",
    "query",
    "metric",
    "ask",
    "eval",
    "serve",
    "connect",
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(without_password(message))  # it quotes the words that were not understood


def module_of(command: str) -> ModuleType:
    return importlib.import_module(f"{__package__}.{command}")


def flags_of(command: str) -> Sequence[Flag]:
    own: Sequence[Flag] = module_of(command).FLAGS
    return own if command == "demo" else (*own, settings.CONFIG)


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """A flag's value is that of the command line, else that of the settings file, else its default."""
    commands = {name: flags_of(name) for name in COMMANDS}
    flags = commands.get(argv[0], ()) if argv else ()
    filed = settings.values_for(flags, argv, commands.values())
    args = build_parser(optional=filed).parse_args(argv)
    for flag in flags_of(args.command_name):
        given = getattr(args, flag.dest)
        if flag.name in filed and (given is None or flag.setting == "adds"):
            value = filed[flag.name]()
            setattr(args, flag.dest, value + given if given else value)
        elif given is None:
            setattr(args, flag.dest, False if flag.is_switch else flag.default)
    return args


def build_parser(optional: Collection[str] = ()) -> argparse.ArgumentParser:
    """It gives None for a flag that is absent. `optional` names flags that it need not insist on."""
    parser = _Parser(
        prog="reference-agent",
        description="Turn a dataset and its documentation into an Open Knowledge Format bundle.",
        epilog="Start with `reference-agent demo`. Exit status: 0, all done; "
        "1, something failed or was found, and is listed; 2, nothing could start.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = module_of(name)
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        _add(command, flags_of(name), optional)
        command.set_defaults(run=module.run, command_name=name)
    return parser


def _add(command: argparse.ArgumentParser, flags: Sequence[Flag], optional: Collection[str]) -> None:
    @cache
    def place(title: str, one_of: str) -> Any:
        if one_of:
            return place(title, "").add_mutually_exclusive_group()
        return command.add_argument_group(title) if title else command

    for flag in flags:
        how: dict[str, Any] = {"help": flag.meaning.replace("%", "%%")}
        if flag.is_switch:
            how |= {"action": "store_true", "default": None}
        else:
            how |= {"action": "append" if flag.repeats else "store", "nargs": flag.nargs, "type": flag.read}
            how |= {"metavar": flag.metavar or None, "choices": flag.choices or None}
        if not flag.is_positional:
            how |= {"dest": flag.dest, "required": flag.required and flag.name not in optional}
        place(flag.group, flag.one_of).add_argument(*flag.spellings, **how)
