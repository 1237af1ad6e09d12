"""`reference-agent.toml`: flags under their long names. A flag on the command line wins."""

import argparse
import difflib
import os
import tomllib
from collections.abc import Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

from reference_agent.errors import UsageError
from reference_agent.formats import UnreadableFile
from reference_agent.formats.text import TextFile
from reference_agent.passwords import refuse_misplaced

FILE = "reference-agent.toml"
MAX_CHARACTERS = 1_000_000

# Any other switch is taken to overwrite something, so a new one is refused until it is listed here.
_HARMLESS_SWITCHES = {"no-samples", "no-web", "history", "dry-run", "json", "verbose", "http", "commit"}
_OVERWRITING_VALUES = {"concept"}
_PATHS = ("DIR", "FILE", "PATH", "MANIFEST")  # as the help calls their values
_ADDED_TO = "private-column"  # a flag that withholds one more column must not release the file's


def add_flag(command: argparse.ArgumentParser) -> None:
    command.add_argument("--config", type=Path, metavar="FILE", help=f"the settings (default: ./{FILE})")


def parse(parser: argparse.ArgumentParser, argv: Sequence[str]) -> argparse.Namespace:
    """The command line, with the file's settings for the flags that it lacks."""
    [commands] = (a.choices for a in parser._actions if isinstance(a, argparse._SubParsersAction))
    command = commands.get(argv[0]) if argv else None
    flags = _flags(command) if command else {}
    if "config" not in flags or not {"-h", "--help"}.isdisjoint(argv) or not (path := _find(argv)):
        return parser.parse_args(argv)
    known = {name: action for each in commands.values() for name, action in _flags(each).items()}
    settings = {key: value for key, value in _read(path, known).items() if key in flags}
    for key in settings:
        flags[key].required, flags[key].default = False, None
    args = parser.parse_args(argv)
    for key, value in settings.items():
        given = getattr(args, flags[key].dest)
        if given is None or key == _ADDED_TO:
            converted = _converted(path, key, value, flags[key])
            setattr(args, flags[key].dest, converted + given if given else converted)
    return args


def _flags(command: argparse.ArgumentParser) -> dict[str, argparse.Action]:
    """By key. Where a command has no `--bundle` beside its `--out`, that is a file and takes no setting."""
    flags = {flag[2:]: a for a in command._actions for flag in a.option_strings if flag.startswith("--")}
    flags.pop("out", None)
    if "bundle" in flags:
        flags["out"] = flags.pop("bundle")
    return flags


def _find(argv: Sequence[str]) -> Path | None:
    finder = argparse.ArgumentParser("reference-agent", add_help=False, allow_abbrev=False)
    add_flag(finder)
    given: Path | None = finder.parse_known_args(argv)[0].config
    refuse_misplaced({"config": given})
    return given or (Path(FILE) if Path(FILE).is_file() else None)


def _read(path: Path, known: Mapping[str, argparse.Action]) -> dict[str, Any]:
    try:
        for size in accumulate(map(len, (file := TextFile.at(path)).lines())):
            if size > MAX_CHARACTERS:
                raise UnreadableFile(f"it has over {MAX_CHARACTERS:,} characters. Is it the right file?")
        written = tomllib.loads("".join(file.lines()))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except UnreadableFile as error:
        raise UsageError(f"Cannot read {path}: {error}") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        remedy = "Write key = \"text\" with straight quotes, and a path with backslashes in 'single quotes'."
        raise UsageError(f"{path} is not TOML: {error}. {remedy}") from None
    settings = {}
    for spelling, value in written.items():
        key = "out" if spelling == "bundle" else spelling.replace("_", "-")
        if isinstance(value, dict):
            raise UsageError(f"{path}: remove the heading [{spelling}]. All keys stand at the top.")
        if key not in known or key in ("config", "help"):
            [nearest] = difflib.get_close_matches(key.lower(), known.keys() - {"config", "help"}, 1, cutoff=0)
            raise UsageError(f"{path}: there is no setting {spelling!r}. Did you mean {nearest!r}?")
        if key in _OVERWRITING_VALUES or (known[key].nargs == 0 and key not in _HARMLESS_SWITCHES):
            raise UsageError(
                f"{path} cannot hold {spelling!r}, which changes things. Give --{key} each time."
            )
        if key in settings:
            raise UsageError(f"{path} sets {key!r} twice, under two spellings. Keep one.")
        settings[key] = value
    return settings


def _converted(path: Path, key: str, value: Any, flag: argparse.Action) -> Any:
    def refusal(reason: str) -> UsageError:
        return UsageError(f"{path}: {key}: {reason}.")

    def one(item: Any) -> Any:
        if type(item) not in (str, int):
            raise refusal("give one text in quotes, or a whole number")
        text = str(item)
        # A path counts from the file, so that the command works from any folder.
        beside = path.parent / Path(text).expanduser() if "\0" not in text else Path()
        if flag.metavar in _PATHS or (key == "dataset" and "://" not in text and os.path.lexists(beside)):
            text = str(beside)
        if flag.choices and text not in flag.choices:
            raise refusal(f"choose one of {', '.join(flag.choices)}")
        try:
            return flag.type(text) if callable(flag.type) else text
        except (argparse.ArgumentTypeError, ValueError) as error:
            raise refusal(str(error)) from None

    if flag.nargs == 0:
        if not isinstance(value, bool):
            raise refusal("give true or false, without quotes")
        return value
    if not isinstance(flag, argparse._AppendAction):
        return one(value)
    if flag.dest == "dataset" and value == []:
        raise refusal("the list is empty")
    return [one(item) for item in (value if isinstance(value, list) else [value])]
