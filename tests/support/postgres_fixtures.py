"""A PostgreSQL server on loopback, and an empty database for each test."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.loopback import free_port, running
from tests.support.needs import TOOLS

PASSWORD = "s3cret-of-the-tests"


def find_programs():
    """The folder of the server's programs, which Debian keeps off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


@contextmanager
def serve_postgres(programs):
    """Yield a superuser's URL, without a database name."""
    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    port = str(free_port())
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
            shutil.chown(Path(folder, "password"), user)
        place = {"user": user, "cwd": folder}
        initdb = "-D data -U postgres --pwfile password --auth password -E UTF8 --no-locale --no-sync"
        subprocess.run([programs / "initdb", *initdb.split()], check=True, capture_output=True, **place)
        server = [programs / "postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-p", port, "-k", ""]
        server += ["-c", "shared_preload_libraries=pg_stat_statements"]
        probe = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", port]
        with running(server, lambda: subprocess.call(probe) == 0, signal.SIGINT, **place):
            yield f"postgresql://postgres:{PASSWORD}@127.0.0.1:{port}"


@pytest.fixture(scope="session")
def postgres_server():
    pytest.importorskip("psycopg")
    if not (programs := find_programs()):
        pytest.skip("PostgreSQL's server is not installed")
    with serve_postgres(programs) as url:
        yield url


@pytest.fixture
def postgres_18():
    """A superuser's URL, with a database."""
    if not (TOOLS / "postgres18").exists():
        pytest.skip("PostgreSQL 18 is not installed: run `make tools`")
    with serve_postgres(TOOLS / "postgres18" / "bin") as url:
        yield f"{url}/postgres"


@pytest.fixture
def postgres_url(postgres_server):
    """The URL, with a password, of a new and empty database."""
    import psycopg

    name = f"test_{uuid.uuid4().hex[:12]}"
    with psycopg.connect(f"{postgres_server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgres_server}/{name}"
