"""A folder of CSV and Parquet files, loaded once into DuckDB."""

import glob
import hashlib
from dataclasses import replace
from pathlib import Path

import duckdb

from reference_agent.catalog import Catalog, Dataset, Table
from reference_agent.engines.datasets import refuse_more_datasets, refuse_schemas
from reference_agent.engines.declarations import uri_part
from reference_agent.engines.duckdb.source import LockedDuckDB
from reference_agent.engines.files.csv_layout import UnreadableFile
from reference_agent.engines.files.csv_loading import load_csv
from reference_agent.engines.files.dialect import DIALECT
from reference_agent.engines.protocol import Source, SourceOptions
from reference_agent.errors import UsageError
from reference_agent.okf.markup import some

SUFFIXES = (".csv", ".tsv", ".parquet")
_NAMES_SHOWN = 10


def connect(options: SourceOptions) -> Source:
    refuse_more_datasets(options)
    refuse_schemas(options, "a folder of files has no schemas")
    folder = Path(options.dataset).expanduser()
    remedy = "Give --dataset a folder that holds CSV or Parquet files."
    try:
        # Hidden files and a spreadsheet's lock files hold nobody's data.
        entries = sorted(path for path in folder.resolve().iterdir() if not path.name.startswith((".", "~$")))
    except OSError as error:
        raise UsageError(f"Cannot list the folder {folder}: {error.strerror}. {remedy}") from None
    paths = [path for path in entries if _is_table(path)]
    if not paths:
        raise UsageError(f"No file directly in {folder} ends in {', '.join(SUFFIXES)}. {remedy}")
    return FilesSource(paths, _passed_over([path for path in entries if not _is_table(path)]))


def _is_table(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.is_dir()


def _passed_over(paths: list[Path]) -> tuple[str, ...]:
    if not paths:
        return ()
    names = some([path.name + "/" * path.is_dir() for path in paths], _NAMES_SHOWN)
    return (f"Not read: {names}. A table is a file directly in the folder: {', '.join(SUFFIXES)}.",)


class FilesSource(LockedDuckDB):
    def __init__(self, paths: list[Path], caveats: tuple[str, ...]) -> None:
        super().__init__()
        folder = paths[0].parent.name
        resource = f"files:{uri_part(folder)}"
        tables = [
            self._load(
                path, Table(name, self.dialect.quote(name), f"{resource}#{uri_part(path.name)}", columns=())
            )
            for name, path in sorted(_by_table_name(paths).items())
        ]
        self._lock()
        self._dataset = Dataset(folder, resource, tuple(tables), qualifier=("main",), caveats=caveats)

    def read_catalog(self) -> Catalog:
        return Catalog(DIALECT, (self._dataset,))

    def _load(self, path: Path, table: Table) -> Table:
        try:
            with path.open("rb") as file:
                digest, size = hashlib.file_digest(file, "sha256").hexdigest()[:16], file.tell()
            if path.suffix.lower() == ".parquet":
                self._database.execute(
                    f"CREATE TABLE {table.sql_name} AS FROM read_parquet(?, hive_partitioning = false)",
                    [glob.escape(str(path))],
                )
            else:
                caveats = load_csv(self._database, path, table.sql_name, Path(self._scratch.name))
                table = replace(table, caveats=tuple(caveats))
        except UnreadableFile as error:
            cause = str(error)
        except OSError as error:
            cause = str(error.strerror)
        except duckdb.Error as error:
            # Later lines quote the data.
            cause = str(error).splitlines()[0].replace(str(path), path.name)
        else:
            rows = self.query(f"SELECT count(*) FROM {table.sql_name}")[0][0]
            return self._with_columns(replace(table, rows=rows, bytes=size, data_version=digest))
        return replace(table, problem=f"{path.name}: {cause}")


def _by_table_name(paths: list[Path]) -> dict[str, Path]:
    """A table is named by its file's stem, or by the whole file name if that is taken in any letter case."""
    named: dict[str, Path] = {}
    taken = set()
    for path in paths:
        name = path.name if path.stem.lower() in taken else path.stem
        while name.lower() in taken:
            name += "_"
        taken.add(name.lower())
        named[name] = path
    return named
