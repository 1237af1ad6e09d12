"""The real client: credentials, timeouts, retries, and each table's metadata read once."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import google.auth
from google.api_core.client_options import ClientOptions
from google.api_core.exceptions import GoogleAPICallError, GoogleAPIError, RetryError
from google.auth.credentials import AnonymousCredentials
from google.auth.exceptions import GoogleAuthError
from google.cloud import bigquery

from reference_agent.engines.bigquery.dialect import DIALECT
from reference_agent.engines.protocol import QueryError, Touch
from reference_agent.errors import UsageError

REQUEST_SECONDS = 30.0
RETRY = bigquery.DEFAULT_RETRY.with_timeout(45.0).with_delay(initial=0.5, maximum=8.0)
DRIVE_SCOPE = "https://www.googleapis.com/auth/drive.readonly"  # for tables over Google Sheets
LOG_IN = "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS to a key file."
DATASET = re.compile(r"(?P<project>(?:[\w.-]+\.[\w-]+:)?[\w-]+)[.:](?P<dataset>[\w*?\[\]!-]+)")


class TableId(NamedTuple):
    project: str
    dataset: str
    name: str

    def __str__(self) -> str:
        return ".".join(self)


def parse_dataset(text: str) -> tuple[str, str]:
    """The project and dataset of `P.D`, `P:D` or `example.com:P.D`. The client misreads the second."""
    if not (match := DATASET.fullmatch(text.strip().strip("`"))):
        raise UsageError(f"--dataset must be PROJECT.DATASET for BigQuery, not {text!r}.")
    return match["project"], match["dataset"]


def open_client(
    billing_project: str | None, dataset_project: str, reads_drive: bool = False
) -> bigquery.Client:
    if emulator := os.environ.get("BIGQUERY_EMULATOR_HOST"):
        endpoint = ClientOptions(api_endpoint=emulator if "://" in emulator else f"http://{emulator}")
        anonymous = AnonymousCredentials()  # type: ignore[no-untyped-call]
        return bigquery.Client(billing_project or dataset_project, anonymous, client_options=endpoint)
    scopes = [*bigquery.Client.SCOPE, DRIVE_SCOPE] if reads_drive else bigquery.Client.SCOPE
    try:
        credentials, default_project = google.auth.default(scopes=scopes)
    except GoogleAuthError:
        raise UsageError(f"No usable Google credentials were found for BigQuery. {LOG_IN}") from None
    return bigquery.Client(billing_project or default_project or dataset_project, credentials)


@contextmanager
def as_query_error() -> Iterator[None]:
    """Turn the client's errors into `QueryError`, without the URLs and job ids that differ on each run."""
    try:
        yield
    except (GoogleAPIError, GoogleAuthError, OSError) as error:
        cause = error.cause if isinstance(error, RetryError) else error
        if isinstance(cause, GoogleAPICallError):
            detail = (cause.errors[0].get("message") if cause.errors else None) or cause.message
            message = re.sub(r"^[A-Z]+ https?://\S+ ", "", detail.partition("\n\nLocation: ")[0])
        elif isinstance(cause, GoogleAuthError):
            message = f"Google did not accept or renew the credentials ({type(cause).__name__})"
        else:
            message = f"BigQuery did not answer in time, or could not be reached ({type(cause).__name__})"
        raise QueryError(message) from cause


class Metadata:
    """Tables by id, from any dataset. `tables.get` is free."""

    def __init__(self, client: bigquery.Client, touches: Mapping[str, Touch]) -> None:
        self._client = client
        self._touches = {DIALECT.table_path(resource): touch for resource, touch in touches.items()}
        self._known: dict[TableId, bigquery.Table | str] = {}

    def get(self, table: TableId) -> bigquery.Table | str:
        """The table, or why it cannot be read."""
        if table not in self._known:
            reference = bigquery.DatasetReference(table.project, table.dataset).table(table.name)
            try:
                with as_query_error():
                    self._known[table] = self._client.get_table(reference, RETRY, REQUEST_SECONDS)
            except QueryError as error:
                self._known[table] = str(error)
        return self._known[table]

    def rows_changed_at(self, table: bigquery.Table) -> str:
        """BigQuery's time of last change also moves when `push` writes descriptions."""
        touch = self._touches.get((table.project, table.dataset_id, table.table_id))
        return touch.before if touch and touch.after == str(table.modified) else str(table.modified)

    def forget(self) -> None:
        self._known.clear()
