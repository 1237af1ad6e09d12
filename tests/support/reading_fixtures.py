import shutil
import sqlite3
from contextlib import closing

import pytest

from reference_agent.cli import main


class Folder:
    """A bundle on disk, written and read by path."""

    def __init__(self, root):
        self.root = root
        root.mkdir(exist_ok=True)

    def __str__(self):
        return str(self.root)

    __fspath__ = __str__

    def write(self, path, content):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def replace(self, path, old, new):
        assert old in self.read(path)
        self.write(path, self.read(path).replace(old, new, 1))

    def concept(self, concept_id, body="", **fields):
        fields = {"type": "Note", "title": concept_id, "description": "A note.", **fields}
        head = "".join(f"{key}: {value}\n" for key, value in fields.items() if value is not None)
        self.write(f"{concept_id}.md", f"---\n{head}---\n\n{body}\n")

    def snapshot(self):
        files = (path for path in self.root.rglob("*") if path.is_file())
        return {path.relative_to(self.root).as_posix(): path.read_bytes() for path in files}


@pytest.fixture
def wiki(tmp_path):
    """An empty folder to write concepts into."""
    return Folder(tmp_path / "wiki")


@pytest.fixture(scope="session")
def lending_original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lending")
    with closing(sqlite3.connect(folder / "lending.sqlite")) as database:
        database.executescript("""
            CREATE TABLE branches (branch_id INTEGER PRIMARY KEY, floors INTEGER);
            CREATE TABLE members (member_id INTEGER PRIMARY KEY, branch_id INTEGER REFERENCES branches);
            CREATE TABLE "book copies" (copy_id INTEGER PRIMARY KEY, branch_id INTEGER REFERENCES branches);
            CREATE TABLE loans (loan_id INTEGER PRIMARY KEY, member_id INTEGER REFERENCES members,
                copy_id INTEGER REFERENCES "book copies", late_fee REAL, renewal_of INTEGER REFERENCES loans);
            CREATE TABLE holidays (day TEXT);
            INSERT INTO branches VALUES (1, 2), (2, 1);
            INSERT INTO members VALUES (1, 1), (2, 1), (3, 2);
            INSERT INTO "book copies" VALUES (1, 1), (2, 1), (3, 2), (4, 2);
            INSERT INTO loans VALUES (1, 1, 1, 0, NULL), (2, 1, 3, 1.5, 1), (3, 2, 3, 0, 1);
        """)
    source = ["--source", "sqlite", "--dataset", str(folder / "lending.sqlite")]
    assert main(["enrich", *source, "--model", "none", "--out", str(folder / "bundle")]) == 0
    return folder


@pytest.fixture
def lending(lending_original, tmp_path):
    """What `enrich` wrote of a lending library's database, which is `lending.database`."""
    folder = Folder(shutil.copytree(lending_original / "bundle", tmp_path / "lending"))
    folder.database = lending_original / "lending.sqlite"
    return folder
