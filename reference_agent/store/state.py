"""`.reference-agent/`: small JSON records, one file each, so that branches merge well."""

import hashlib
import json
import os
from codecs import BOM_UTF8
from contextlib import suppress
from dataclasses import MISSING, fields, is_dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from reference_agent.errors import BundleError, DocumentError
from reference_agent.okf import ids
from reference_agent.okf.bundle import Bundle

if TYPE_CHECKING:
    from reference_agent.store.decisions import Decisions

FOLDER = ".reference-agent"
DECIDED = "decisions/made"
VERSION = 3

Record = TypeVar("Record")

_FORMAT = f"{FOLDER}/format.json"
_SIMPLE = (str, int, float)


def fingerprint(*values: Any) -> str:
    return hashlib.sha256(_ENCODER.encode(values).encode()).hexdigest()[:16]


def plain(value: Any) -> Any:
    """A record as JSON holds it. Fields with their default are left out, so a new one changes no file."""
    if isinstance(value, _SIMPLE):
        return value
    if isinstance(value, (tuple, list)):
        return list(map(plain, value))
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if (usual := _defaults(value.__class__)) is None:
        return value
    return {name: plain(item) for name, default in usual.items() if (item := getattr(value, name)) != default}


def named_key(folder: str, name: str) -> str:
    """A key that a person can read, and that tells apart names with one slug."""
    return f"{folder}/{ids.slug(name)}-{fingerprint(name)[:6]}"


def words_hash(text: str) -> str:
    """Of a text that is sent elsewhere, and may come back with other white space."""
    return fingerprint(text.split())[:12]


class State:
    """A record's key is a path without suffix, such as `concepts/tables/orders`.

    Open one with `migrations.open_state`, which makes old state read as today's.
    """

    def __init__(self, bundle: Bundle) -> None:
        if (bundle.root / FOLDER).is_symlink() or (bundle.root / FOLDER).is_file():
            raise BundleError(f"{bundle.root / FOLDER} must be a real folder. Put one there, or remove it.")
        self.bundle = bundle
        self.damaged: set[str] = set()  # paths of records that could not be read, and count as missing
        self.is_locked = False  # only the holder of the bundle's lock saves what a migration has changed
        self.saves = True  # if not, as in a dry run or a migration, changes stay in memory
        self._unsaved: dict[str, bytes | None] = {}  # None for a record that is deleted
        self.version = self._stored_version()
        if self.version > VERSION:
            raise BundleError(
                f"{bundle.root / FOLDER} was written by a newer reference-agent (state version "
                f"{self.version}; this one reads up to {VERSION}). Upgrade reference-agent."
            )

    @property
    def exists(self) -> bool:
        return self.version > 0

    @cached_property
    def decisions(self) -> "Decisions":
        """All users of this state share them, so that each sees what the others record."""
        from reference_agent.store.decisions import Decisions  # which imports this module

        return Decisions(self)

    def load(self, key: str, kind: type[Record]) -> Record | None:
        try:
            data = self._read(key)
            return None if data is None else msgspec.json.decode(data.removeprefix(BOM_UTF8), type=kind)
        except (DocumentError, ValueError, RecursionError):
            self.damaged.add(f"{FOLDER}/{key}.json")
            return None

    def text(self, key: str) -> str:
        """A record as it is written, even with a merge's conflicts. Empty if it cannot be read."""
        try:
            return (self._read(key) or b"").decode(errors="replace")
        except DocumentError:
            return ""

    def load_all(self, folder: str, kind: type[Record]) -> list[Record]:
        """The readable records below a folder, in the order of their keys."""
        return [record for key in sorted(self.keys_in(folder)) if (record := self.load(key, kind))]

    def keys_in(self, folder: str) -> set[str]:
        root, keys = self.bundle.root / FOLDER, set[str]()
        for below, _, names in os.walk(root / folder):
            start = f"{Path(below).relative_to(root).as_posix()}/".removeprefix("./")
            keys.update(start + name[:-5] for name in names if name.endswith(".json"))
        keys.update(key for key in self._unsaved if key.startswith(f"{folder}/" if folder else ""))
        return {key for key in keys if self._unsaved.get(key, b"") is not None}

    def save(self, key: str, record: Any) -> None:
        """Write a dataclass, unless the file says the same already."""
        if self.load(key, dict[str, Any]) != (content := plain(record)):
            self._write(key, _as_json(content))

    def move(self, key: str, new_key: str) -> None:
        with suppress(DocumentError):
            if (data := self._read(key)) is not None:
                self._write(new_key, data)
                self.delete(key)

    def delete(self, key: str) -> None:
        with suppress(DocumentError):
            if self._read(key) is not None:
                self._write(key, None)

    def make_current(self) -> None:
        """Call it before any write. A migration saves its version last, so a crash only repeats it."""
        if self.exists and not self.is_locked:
            return
        for key, data in sorted(self._unsaved.items(), key=lambda change: change[1] is None):
            self._put(key, data)
        self._unsaved.clear()
        if self.version != VERSION:
            self.bundle.write(_FORMAT, _as_json({"version": VERSION}))
            self.version = VERSION

    def _read(self, key: str) -> bytes | None:
        return self._unsaved[key] if key in self._unsaved else self.bundle.read_bytes(f"{FOLDER}/{key}.json")

    def _write(self, key: str, data: bytes | None) -> None:
        if self.saves:
            self.make_current()
            self._put(key, data)
            self._unsaved.pop(key, None)
        else:
            self._unsaved[key] = data

    def _put(self, key: str, data: bytes | None) -> None:
        if data is None:
            self.bundle.locate(f"{FOLDER}/{key}.json").unlink(missing_ok=True)
        else:
            self.bundle.write(f"{FOLDER}/{key}.json", data)

    def _stored_version(self) -> int:
        """0 if there is no state. One that has lost its version is taken for the oldest."""
        with suppress(DocumentError, ValueError, LookupError, TypeError, RecursionError):
            if (data := self.bundle.read_bytes(_FORMAT)) is None:
                return int((self.bundle.root / FOLDER / "concepts").is_dir())
            return max(1, int(json.loads(data)["version"]))
        self.damaged.add(_FORMAT)
        return 1


@cache
def _defaults(kind: Any) -> dict[str, Any] | None:
    """None for what is no record."""
    if not is_dataclass(kind):
        return None
    return {
        each.name: each.default_factory() if each.default_factory is not MISSING else each.default
        for each in fields(kind)
    }


def _every_field(value: Any) -> Any:
    """By `fields`: a loaded record's defaults stay on its class, where `vars` and msgspec miss them."""
    names = _defaults(value.__class__)
    return msgspec.to_builtins(value) if names is None else {name: getattr(value, name) for name in names}


_ENCODER = json.JSONEncoder(default=_every_field, sort_keys=True, check_circular=False)


def _as_json(value: Any) -> bytes:
    compact = json.dumps(value, sort_keys=True, ensure_ascii=False).encode(errors="replace")
    text = msgspec.json.format(compact, indent=1)  # with `indent`, `json` is several times slower
    if "parts" in value:  # a document's record: git cannot merge changes to neighbouring lines
        text = text.replace(b",\n", b",\n\n")
    return text + b"\n"
