"""`.reference-agent/`: small JSON records, one file each, so that branches merge well."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from reference_agent.catalog import Measurement
from reference_agent.okf import ids
from reference_agent.okf.bundle import Bundle
from reference_agent.okf.errors import BundleError, DocumentError
from reference_agent.store.upgrades import with_quirks

if TYPE_CHECKING:
    from pydantic import TypeAdapter

FOLDER = ".reference-agent"
VERSION = 2

Record = TypeVar("Record")

_FORMAT = f"{FOLDER}/format.json"


def _new_adapter(kind: Any) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter  # slow to import, and the reading commands do without

    return TypeAdapter(kind)


_adapter: Callable[[Any], "TypeAdapter[Any]"] = cache(_new_adapter)


def fingerprint(*values: Any) -> str:
    from pydantic_core import to_jsonable_python

    text = json.dumps(values, default=to_jsonable_python, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def named_key(folder: str, name: str) -> str:
    """A key that a person can read, and that tells apart names with one slug."""
    return f"{folder}/{ids.slug(name)[:60]}-{fingerprint(name)[:6]}"


def words_hash(text: str) -> str:
    """Of a text that is sent elsewhere, and may come back with other white space."""
    return fingerprint(text.split())[:12]


class State:
    """A record's key is a path without suffix, such as `concepts/tables/orders`."""

    def __init__(self, bundle: Bundle) -> None:
        if (bundle.root / FOLDER).is_symlink() or (bundle.root / FOLDER).is_file():
            raise BundleError(f"{bundle.root / FOLDER} must be a real folder. Put one there, or remove it.")
        self._bundle = bundle
        self.damaged: set[str] = set()  # paths of records that could not be read, and count as missing
        self._version = self._stored_version()
        if isinstance(self._version, int) and self._version > VERSION:
            raise BundleError(
                f"{bundle.root / FOLDER} was written by a newer reference-agent (state version "
                f"{self._version}; this one reads up to {VERSION}). Upgrade reference-agent."
            )

    @property
    def exists(self) -> bool:
        return self._version is not None

    def load(self, key: str, kind: type[Record]) -> Record | None:
        path = f"{FOLDER}/{key}.json"
        try:
            data = self._bundle.read_bytes(path)
            if data is None:
                return None
            data = data.removeprefix(b"\xef\xbb\xbf")
            record: Record = _adapter(kind).validate_json(with_quirks(data) if kind is Measurement else data)
            return record
        except (DocumentError, ValueError):
            self.damaged.add(path)
            return None

    def text(self, key: str) -> str:
        """A record as it is written, even with a merge's conflicts. Empty if it cannot be read."""
        try:
            return (self._bundle.read_bytes(f"{FOLDER}/{key}.json") or b"").decode(errors="replace")
        except DocumentError:
            return ""

    def load_all(self, folder: str, kind: type[Record]) -> list[Record]:
        """The readable records below a folder, in the order of their keys."""
        return [record for key in sorted(self.keys_in(folder)) if (record := self.load(key, kind))]

    def _stored_version(self) -> object:
        try:
            return json.loads(self._bundle.read_bytes(_FORMAT) or "{}").get("version")
        except (DocumentError, ValueError, AttributeError, RecursionError):
            self.damaged.add(_FORMAT)
            return None

    def keys_in(self, folder: str) -> set[str]:
        root = self._bundle.root / FOLDER
        return {path.relative_to(root).as_posix()[:-5] for path in (root / folder).rglob("*.json")}

    def save(self, key: str, record: Any) -> None:
        """Write a dataclass, unless the file says the same already."""
        if self.load(key, type(record)) == record:
            return
        self.mark_version()
        self._bundle.write(f"{FOLDER}/{key}.json", _as_json(_plain(record)))

    def amend(self, key: str, record: Any) -> None:
        """Write a dataclass's fields beside those of another record, if that exists."""
        if stored := self.load(key, dict[str, Any]):
            others = {name: value for name, value in stored.items() if name not in vars(record)}
            self._bundle.write(f"{FOLDER}/{key}.json", _as_json(others | _plain(record)))

    def move(self, key: str, new_key: str) -> None:
        with suppress(DocumentError):
            if (data := self._bundle.read_bytes(f"{FOLDER}/{key}.json")) is not None:
                self._bundle.write(f"{FOLDER}/{new_key}.json", data)
                self.delete(key)

    def delete(self, key: str) -> None:
        with suppress(DocumentError):
            self._bundle.locate(f"{FOLDER}/{key}.json").unlink(missing_ok=True)

    def mark_version(self) -> None:
        if self._version != VERSION:
            self._bundle.write(_FORMAT, _as_json({"version": VERSION}))
            self._version = VERSION


def _plain(record: Any) -> Any:
    return _adapter(type(record)).dump_python(record, mode="json", exclude_defaults=True)


def _as_json(value: Any) -> bytes:
    text = json.dumps(value, indent=1, sort_keys=True, ensure_ascii=False)
    if "parts" in value:  # a document's record: git cannot merge changes to neighbouring lines
        text = text.replace(",\n", ",\n\n")
    return f"{text}\n".encode(errors="replace")
