"""From a URL to a read-only session that behaves alike on every server."""

import os
import ssl
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from reference_agent.engines.protocol import QUERY_SECONDS, Fetched, Row, fetch
from reference_agent.errors import UsageError
from reference_agent.passwords import holds_password

try:
    import pymysql
    from pymysql.constants import FIELD_TYPE
    from pymysql.cursors import SSCursor
except ImportError:
    raise UsageError(
        "--source mysql needs the mysql extra. In a clone of this project, run: pip install '.[mysql]'"
    ) from None

Error = pymysql.Error

_URL_FORM = "mysql://user@host:3306/database"
_PARAMETERS = ("socket", "ssl-mode", "ssl-ca")
_SSL_MODES = ("DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY")
_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Address:
    host: str
    database: str
    settings: dict[str, Any] = field(repr=False)  # for the client, with the password


def parse_url(url: str) -> Address:
    """No message quotes the URL, and a misread password must not show up as a host or a name."""
    try:
        parts = urlsplit(url)
        is_clear = "@" not in parts.path + parts.query and not parts.fragment and parts.path.count("/") < 2
        port = parts.port or 3306
    except ValueError:
        is_clear = False
    if (
        not is_clear
        or holds_password(parts.path)
        or parts.scheme.partition("+")[0] not in ("mysql", "mariadb")
    ):
        raise UsageError(
            f"--dataset must be a URL like {_URL_FORM}. "
            "Percent-encode special characters in a password, or put it in MYSQL_PWD."
        )
    given = dict(parse_qsl(parts.query))
    if given.keys() - _PARAMETERS:
        raise UsageError(f"A MySQL URL takes only these parameters: {', '.join(_PARAMETERS)}.")
    host, database = parts.hostname or "localhost", unquote(parts.path[1:])
    password = os.environ.get("MYSQL_PWD", "") if parts.password is None else unquote(parts.password)
    settings = {
        "host": host,
        "port": port,
        "unix_socket": given.get("socket"),
        "user": parts.username and unquote(parts.username),
        "password": password.encode(),  # the client would take Latin-1
        "database": database or None,
    }
    return Address(host, database, settings | _tls(given))


def _tls(given: dict[str, str]) -> dict[str, Any]:
    """The modes of the `mysql` command."""
    mode = given.get("ssl-mode", "VERIFY_CA" if "ssl-ca" in given else "PREFERRED").upper()
    if mode not in _SSL_MODES:
        raise UsageError(f"ssl-mode must be one of {', '.join(_SSL_MODES)}.")
    if mode in ("DISABLED", "PREFERRED"):
        return {"ssl_disabled": mode == "DISABLED"}
    try:
        context = ssl.create_default_context(cafile=given.get("ssl-ca"))
    except OSError as error:
        raise UsageError(f"Cannot read the certificates that ssl-ca names: {error.strerror}.") from None
    context.check_hostname = mode == "VERIFY_IDENTITY"
    context.verify_mode = ssl.CERT_NONE if mode == "REQUIRED" else ssl.CERT_REQUIRED
    return {"ssl": context}


def message_of(error: Error) -> str:
    return str(error.args[-1]) if error.args else type(error).__name__


class Session:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._connection = self._connect()
        self._connection.decoders[FIELD_TYPE.TIME] = str  # as on other engines, and not a duration
        [(self._id, version, mode)] = self.run("SELECT CONNECTION_ID(), VERSION(), @@sql_mode")
        self._is_mariadb = "mariadb" in version.lower()
        # The usual binary collation would still take `x` and `x ` for the same.
        collation = "utf8mb4_nopad_bin" if self._is_mariadb else "utf8mb4_0900_bin"
        # Other modes change what quotes and operators mean. This one decides if an example runs for others.
        mode = "ONLY_FULL_GROUP_BY" if "ONLY_FULL_GROUP_BY" in mode and not self._is_mariadb else ""
        self.run(f"SET NAMES utf8mb4 COLLATE {collation}, sql_mode = '{mode}', time_zone = '+00:00'")
        self.run("SET SESSION TRANSACTION READ ONLY")

    def limit(self, seconds: float, rows: int) -> None:
        milliseconds = f"max_execution_time = {int(seconds * 1000)}"
        time = f"max_statement_time = {seconds}" if self._is_mariadb else milliseconds
        self.run(f"SET {time}, sql_select_limit = {rows}, lock_wait_timeout = {max(1, int(seconds))}")

    def run(self, sql: str) -> list[Row]:
        with self._connection.cursor() as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall())

    def stream(self, sql: str) -> Fetched:
        with self._connection.cursor(SSCursor) as cursor:
            cursor.execute(sql)
            return fetch((column[0] for column in cursor.description or ()), iter(cursor.fetchone, None))

    def interrupt(self) -> None:
        with closing(self._connect()) as other, other.cursor() as cursor:
            cursor.execute(f"KILL QUERY {self._id}")

    def close(self) -> None:
        if self._connection.open:
            self._connection.close()

    def _connect(self) -> "pymysql.Connection[Any]":
        return pymysql.connect(
            **self._address.settings,
            autocommit=True,  # an open transaction would hold up the owner's ALTER TABLE
            connect_timeout=_CONNECT_SECONDS,
            read_timeout=QUERY_SECONDS + _CONNECT_SECONDS,
            program_name="reference-agent",
        )
