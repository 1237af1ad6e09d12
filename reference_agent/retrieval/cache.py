"""What searching and browsing need of each file, in an SQLite database outside the bundle."""

import os
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from reference_agent.errors import BundleError
from reference_agent.okf import markup
from reference_agent.okf.bundle import RESERVED, Bundle
from reference_agent.okf.document import Document
from reference_agent.okf.index import Listing
from reference_agent.okf.workers import in_batches
from reference_agent.retrieval import words
from reference_agent.retrieval.cache_rows import LABELS_FOLDER, Rows, rows_of

_FORMAT = 13  # raise it when the tables below, or what goes into them, change
_WAIT_SECONDS = 600  # for another process that is building the same cache
_BATCH = 1_000  # small, since the last ones are stored while no worker has anything to do
_PENDING_BYTES = 2**25  # of words that FTS5 gathers in memory; at its default, a third of its time is merging
_VALUES_A_FILE = 2**20  # at most; a value's row number is made of its file's and its own
_TABLES = f"""
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA mmap_size = {2**30};
    CREATE TABLE IF NOT EXISTS bundle (fingerprint INTEGER);
    CREATE TABLE IF NOT EXISTS files (number INTEGER PRIMARY KEY, id TEXT UNIQUE, stamp INTEGER);
    CREATE TABLE IF NOT EXISTS problems (number INTEGER PRIMARY KEY, problem TEXT);
    CREATE TABLE IF NOT EXISTS concepts (
        number INTEGER PRIMARY KEY, id TEXT UNIQUE, type TEXT, title TEXT, description TEXT,
        prominence INTEGER, is_subject INTEGER);
    CREATE TABLE IF NOT EXISTS tables (
        number INTEGER PRIMARY KEY, id TEXT, ref TEXT, is_deprecated INTEGER, has_usual_filter INTEGER,
        copy_of TEXT, layer TEXT);
    CREATE INDEX IF NOT EXISTS layers ON tables (layer) WHERE layer IS NOT NULL;
    CREATE TABLE IF NOT EXISTS layouts (
        number INTEGER PRIMARY KEY, name TEXT, columns TEXT, inputs TEXT, size TEXT);
    CREATE TABLE IF NOT EXISTS join_ends (number INTEGER, id TEXT, child TEXT, parent TEXT,
        is_one_to_one INTEGER);
    CREATE INDEX IF NOT EXISTS join_documents ON join_ends (number);
    CREATE TABLE IF NOT EXISTS definitions (number INTEGER PRIMARY KEY, id TEXT, name TEXT);
    CREATE TABLE IF NOT EXISTS join_stubs (number INTEGER PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS labels (number INTEGER, label TEXT, PRIMARY KEY (number, label)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS links (
        number INTEGER, target TEXT, PRIMARY KEY (number, target)) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS backlinks ON links (target);
    CREATE VIRTUAL TABLE IF NOT EXISTS texts
        USING fts5 (title, columns, summary, body, tokenize = "{words.TOKENIZER}");
    CREATE VIRTUAL TABLE IF NOT EXISTS listed_values
        USING fts5 (ref UNINDEXED, name UNINDEXED, value UNINDEXED, words, tokenize = "{words.TOKENIZER}");
"""
_BY_FILE = (
    "files",
    "problems",
    "concepts",
    "tables",
    "layouts",
    "join_ends",
    "join_stubs",
    "definitions",
    "labels",
    "links",
    "texts",
)
_FULL_TEXT_COLUMNS = {
    "texts": "(rowid, title, columns, summary, body)",
    "listed_values": "(rowid, ref, name, value, words)",
}


class Cache:
    """Not safe for two threads at once. `concept_id in cache` tells whether there is such a concept."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self._database = _connect(bundle)

    def close(self) -> None:
        self._database.close()

    def __contains__(self, concept_id: object) -> bool:
        return bool(self.query("SELECT 1 FROM concepts WHERE id = ?", concept_id))

    def query(self, sql: str, *parameters: object) -> list[Any]:
        return self._database.execute(sql, parameters).fetchall()

    def listings(self, where: str = "TRUE", *parameters: object) -> dict[str, Listing]:
        rows = self.query(
            f"SELECT id, type, title, description, prominence FROM concepts WHERE {where}", *parameters
        )
        return {concept_id: Listing(*listing) for concept_id, *listing in sorted(rows)}

    def documents(self, concept_ids: Iterable[str]) -> dict[str, Document]:
        """Read from disk. Those that are missing or unreadable are left out."""
        found = ((concept_id, self.bundle.try_read(f"{concept_id}.md")) for concept_id in concept_ids)
        return {concept_id: document for concept_id, document in found if document}

    def subjects_matching(self, expression: str, limit: int) -> list[str]:
        """The concepts that a question can be about: no join, dataset or deprecated one."""
        sql = "SELECT id FROM texts CROSS JOIN concepts ON number = texts.rowid"
        sql += " WHERE texts MATCH ? AND is_subject LIMIT ?"
        return [concept_id for (concept_id,) in self.query(sql, expression, limit)]

    def values_matching(self, expression: str, limit: int) -> list[tuple[str, str, str]]:
        """The table's ref, the column and the value, of the labels and listed values that match best."""
        sql = "SELECT ref, name, value FROM listed_values WHERE listed_values MATCH ? ORDER BY rank LIMIT ?"
        return self.query(sql, expression, limit)

    def linked_with(self, concept_id: str) -> list[str]:
        """The targets of a concept's links, then the concepts that link to it. Some may not exist."""
        sql = """
            SELECT target FROM concepts JOIN links USING (number) WHERE id = ?1
            UNION ALL SELECT id FROM links JOIN concepts USING (number) WHERE target = ?1"""
        return [linked for (linked,) in self.query(sql, concept_id)]

    def skipped(self) -> dict[str, str]:
        """A sentence for each file that cannot be read, by concept id."""
        rows = self.query("SELECT id, problem FROM problems CROSS JOIN files USING (number)")
        return {name: f"{name}.md is skipped: {problem}." for name, problem in sorted(rows)}

    def refresh(self) -> int:
        """Read the files that changed. Returns a fingerprint of the bundle as it now is."""
        stamps = dict(_stamps(self.bundle))
        fingerprint = hash((zlib.crc32("\0".join(stamps).encode()), *stamps.values()))
        try:
            if not self.query("SELECT 1 FROM bundle WHERE fingerprint = ?", fingerprint):
                with self._database:
                    self._database.execute("BEGIN IMMEDIATE")
                    self._update(stamps)
                    self.query("REPLACE INTO bundle (rowid, fingerprint) VALUES (1, ?)", fingerprint)
        except sqlite3.DatabaseError as error:
            raise BundleError(
                f"The search cache cannot be updated: {error}. "
                f"Delete {_location(self.bundle)}, or set XDG_CACHE_HOME to a folder with room."
            ) from None
        return fingerprint

    def _update(self, stamps: dict[str, int]) -> None:
        known = self.query("SELECT number, id, stamp FROM files")
        outdated = [(number,) for number, concept_id, stamp in known if stamps.get(concept_id) != stamp]
        for table in _BY_FILE:
            key = "rowid" if table == "texts" else "number"
            self._database.executemany(f"DELETE FROM {table} WHERE {key} = ?", outdated)
        self._database.executemany(
            "DELETE FROM listed_values WHERE rowid >= ? AND rowid < ?",
            ((number * _VALUES_A_FILE, (number + 1) * _VALUES_A_FILE) for (number,) in outdated),
        )
        current = {concept_id for _, concept_id, stamp in known if stamps.get(concept_id) == stamp}
        changed = [concept_id for concept_id in stamps if concept_id not in current]
        self.query("INSERT INTO texts (texts, rank) VALUES ('hashsize', ?)", _PENDING_BYTES)
        for batch in in_batches(partial(_extract_all, str(self.bundle.root)), changed, _BATCH):
            self._insert(batch, stamps)
        if len(changed) > len(current):
            self.query("INSERT INTO texts (texts) VALUES ('optimize')")

    def _insert(self, batch: Sequence[tuple[str, Rows]], stamps: dict[str, int]) -> None:
        [(last,)] = self.query("SELECT coalesce(max(number), 0) FROM files")
        tables: Rows = defaultdict(list)
        for number, (concept_id, extracted) in enumerate(batch, last + 1):
            for table, rows in {"files": [(concept_id, stamps[concept_id])], **extracted}.items():
                if table == "listed_values":
                    tables[table] += [(at, *row) for at, row in enumerate(rows, number * _VALUES_A_FILE)]
                else:
                    tables[table] += [(number, *row) for row in rows]
        for table, rows in tables.items():
            into = f"{table} {_FULL_TEXT_COLUMNS.get(table, '')}"
            if rows:
                self._database.executemany(f"INSERT INTO {into} VALUES (?{', ?' * (len(rows[0]) - 1)})", rows)


@contextmanager
def open_cache(bundle: str | os.PathLike[str]) -> Iterator[Cache]:
    """The bundle's cache, brought up to date, for a command that ends soon."""
    with closing(Cache(Bundle.nonempty(bundle))) as cache:
        cache.refresh()
        yield cache


def _location(bundle: Bundle) -> Path:
    return bundle.cache_file(f"search-{_FORMAT}", ".sqlite")


def _connect(bundle: Bundle) -> sqlite3.Connection:
    """The cache on disk; a new one if that is damaged; a temporary one if nothing can be written."""
    with suppress(OSError, RuntimeError, sqlite3.DatabaseError):
        location = _location(bundle)
        try:
            return _open(str(location))
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                location.unlink()
            return _open(str(location))
    return _open("")


def _open(location: str) -> sqlite3.Connection:
    database = sqlite3.connect(location, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False)
    try:
        database.executescript(_TABLES)
    except sqlite3.DatabaseError:
        database.close()
        raise
    return database


def _stamps(bundle: Bundle) -> Iterator[tuple[str, int]]:
    for path, entry in chain(bundle.entries(), _label_files(bundle)):
        # SQLite cannot hold a name that is not UTF-8.
        if entry.name not in RESERVED and (path.isascii() or markup.printable(path) == path):
            try:
                status = entry.stat(follow_symlinks=False)
            except OSError:
                continue
            stamp = hash((status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino))
            yield path.removesuffix(".md"), stamp


def _label_files(bundle: Bundle) -> Iterator[tuple[str, os.DirEntry[str]]]:
    with suppress(OSError):
        for entry in sorted(os.scandir(bundle.root / LABELS_FOLDER), key=lambda entry: entry.name):
            yield LABELS_FOLDER + entry.name, entry


def _extract_all(root: str, concept_ids: Sequence[str]) -> list[tuple[str, Rows]]:
    return [(concept_id, rows_of(root, concept_id)) for concept_id in concept_ids]
