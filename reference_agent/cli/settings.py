"""`reference-agent.toml`: flags under their long names. A flag on the command line wins."""

import argparse
import difflib
import os
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

from reference_agent.errors import UsageError
from reference_agent.formats import UnreadableFile
from reference_agent.formats.text import TextFile, refusing_unreadable
from reference_agent.passwords import refuse_misplaced
from reference_agent.pipeline.flags import Flag

FILE = "reference-agent.toml"
MAX_CHARACTERS = 1_000_000

CONFIG = Flag("--config", "FILE", f"the settings (default: ./{FILE})", Path)

_PATHS = ("DIR", "FILE", "PATH", "MANIFEST")  # as the help calls their values


def values_for(
    flags: Sequence[Flag], argv: Sequence[str], commands: Iterable[Sequence[Flag]]
) -> dict[str, Callable[[], Any]]:
    """By flag, what reads its value from the file. One that the command line replaces is never read."""
    if CONFIG not in flags or not {"-h", "--help"}.isdisjoint(argv) or not (path := _find(argv)):
        return {}
    own = _by_key(flags)
    known = {key: flag for command in commands for key, flag in _by_key(command).items()}
    written = _read(path, known).items()
    return {
        own[key].name: partial(_converted, path, key, value, own[key]) for key, value in written if key in own
    }


def _by_key(flags: Sequence[Flag]) -> dict[str, Flag]:
    """Where a command has no `--bundle` beside its `--out`, that is a file and takes no setting."""
    return {
        "out" if "--bundle" in flag.spellings else flag.name[2:]: flag
        for flag in flags
        if not (flag.is_positional or flag is CONFIG or flag.spellings == ["--out"])
        if flag.setting != "ignored"
    }


def _find(argv: Sequence[str]) -> Path | None:
    finder = argparse.ArgumentParser("reference-agent", add_help=False, allow_abbrev=False)
    finder.add_argument(CONFIG.name, type=Path)
    given: Path | None = finder.parse_known_args(argv)[0].config
    refuse_misplaced({"config": given})
    return given or (Path(FILE) if Path(FILE).is_file() else None)


def _read(path: Path, known: Mapping[str, Flag]) -> dict[str, Any]:
    with refusing_unreadable(f"Cannot read {path}"):
        for size in accumulate(map(len, (file := TextFile.at(path)).lines())):
            if size > MAX_CHARACTERS:
                raise UnreadableFile(f"it has over {MAX_CHARACTERS:,} characters. Is it the right file?")
    try:
        written = tomllib.loads("".join(file.lines()))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        remedy = "Write key = \"text\" with straight quotes, and a path with backslashes in 'single quotes'."
        raise UsageError(f"{path} is not TOML: {error}. {remedy}") from None
    settings = {}
    for spelling, value in written.items():
        key = "out" if spelling == "bundle" else spelling.replace("_", "-")
        if isinstance(value, dict):
            raise UsageError(f"{path}: remove the heading [{spelling}]. All keys stand at the top.")
        if key not in known:
            [nearest] = difflib.get_close_matches(key.lower(), known, 1, cutoff=0)
            raise UsageError(f"{path}: there is no setting {spelling!r}. Did you mean {nearest!r}?")
        if not known[key].may_be_set:
            raise UsageError(
                f"{path} cannot hold {spelling!r}, which changes things. Give --{key} each time."
            )
        if key in settings:
            raise UsageError(f"{path} sets {key!r} twice, under two spellings. Keep one.")
        settings[key] = value
    return settings


def _converted(path: Path, key: str, value: Any, flag: Flag) -> Any:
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
            return flag.read(text)
        except (argparse.ArgumentTypeError, ValueError) as error:
            raise refusal(str(error)) from None

    if flag.is_switch:
        if not isinstance(value, bool):
            raise refusal("give true or false, without quotes")
        return value
    if not flag.repeats:
        return one(value)
    if flag.dest == "dataset" and value == []:
        raise refusal("the list is empty")
    return [one(item) for item in (value if isinstance(value, list) else [value])]
