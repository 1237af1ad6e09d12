"""Which of a folder's entries are tables, and what each table is called."""

import os
import unicodedata
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from pathlib import Path

from reference_agent.engines.files.parquet import parts_in

SUFFIXES = (".csv", ".tsv", ".parquet", ".csv.gz", ".tsv.gz", ".xlsx")
_FIRST_SUFFIXES = SUFFIXES[:3]  # stored bundles name their tables after these files, so they choose first


@dataclass(frozen=True)
class TableFile:
    path: Path
    parts: tuple[Path, ...] = ()  # if it is a folder of Parquet files

    @property
    def suffix(self) -> str:
        return next((suffix for suffix in SUFFIXES if self.path.name.lower().endswith(suffix)), "")

    @property
    def stem(self) -> str:
        return self.path.name[: len(self.path.name) - len(self.suffix)]

    def table_name(self, sheet: str, taken: Container[str]) -> str:
        """After the file's stem, or its whole name if that is among the lower-case names in `taken`."""
        ending = f"_{unicodedata.normalize('NFC', sheet.strip())}" if sheet else ""
        name = self.stem + ending
        if name.lower() in taken:
            name = self.path.name + ending
        while name.lower() in taken:
            name += "_"
        return name


@dataclass
class FolderContents:
    tables: list[TableFile] = field(default_factory=list)  # in the order in which they choose their names
    subfolders: list[Path] = field(default_factory=list)  # that are no table
    others: list[Path] = field(default_factory=list)


def list_folder(folder: Path, is_schema: Callable[[str], bool] = lambda name: False) -> FolderContents:
    """A subfolder that is known as a schema is no table, whatever it holds. May raise `OSError`."""
    listing = FolderContents()
    # Hidden files and a spreadsheet's lock files hold nobody's data.
    for path in sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$"))):
        if os.fsencode(path.name).decode(errors="replace") != path.name:  # no table can have such a name
            listing.others.append(path)
        elif not path.is_dir():
            if TableFile(path).suffix:
                listing.tables.append(TableFile(path))
            else:
                listing.others.append(path)
        elif not is_schema(path.name) and (parts := parts_in(path)):
            listing.tables.append(TableFile(path, tuple(parts)))
        else:
            listing.subfolders.append(path)
    listing.tables.sort(key=lambda file: bool(file.parts) or file.suffix not in _FIRST_SUFFIXES)
    return listing
