"""The third-party scripts that `viewer/package.json` pins.

The build hook runs this file before the package is installed, so it imports nothing of ours.
"""

import base64
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class BrowserLibrary:
    name: str
    version: str
    file: str  # within its npm package
    integrity: str
    folder: Path  # where the build puts the script and its licence

    @property
    def url(self) -> str:
        return f"https://cdn.jsdelivr.net/npm/{self.name}@{self.version}/{self.file}"

    @property
    def script(self) -> Path:
        return self.folder / Path(self.file).name

    @property
    def licence(self) -> Path:
        return self.folder / "LICENSE"

    def is_fetched(self) -> bool:
        present = self.script.is_file() and self.licence.is_file()
        return present and integrity_of(self.script.read_bytes()) == self.integrity


def pinned(viewer: Path) -> list[BrowserLibrary]:
    package = json.loads((viewer / "package.json").read_bytes())
    return [
        BrowserLibrary(name, version, **package["browserScripts"][name], folder=viewer / "libraries" / name)
        for name, version in package["dependencies"].items()
    ]


def integrity_of(data: bytes) -> str:
    return "sha384-" + base64.b64encode(hashlib.sha384(data).digest()).decode()
