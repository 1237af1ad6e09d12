"""The real client: credentials, timeouts, retries, and each table's metadata read once."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import google.auth
from google.api_core.client_options import ClientOptions
from google.api_core.exceptions import (
    BadGateway,
    ClientError,
    GoogleAPICallError,
    GoogleAPIError,
    RetryError,
    ServiceUnavailable,
    Unauthorized,
)
from google.auth.credentials import AnonymousCredentials
from google.auth.exceptions import GoogleAuthError
from google.cloud import bigquery

from reference_agent.engines.bigquery.dialect import DIALECT
from reference_agent.engines.protocol import QueryError, Touch
from reference_agent.errors import SourceLost, UsageError

REQUEST_SECONDS = 30.0
RETRY = bigquery.DEFAULT_RETRY.with_timeout(45.0).with_delay(initial=0.5, maximum=8.0)
DRIVE_SCOPE = "https://www.googleapis.com/auth/drive.readonly"  # for tables over Google Sheets
LOG_IN = "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS to a key file."
DATASET = re.compile(r"(?P<project>(?:[\w.-]+\.[\w-]+:)?[\w-]+)[.:](?P<dataset>[\w*?\[\]!-]+)")

_PATIENCE: dict[str, Any] = {"retry": RETRY, "timeout": REQUEST_SECONDS}

Found = TypeVar("Found")


class TableId(NamedTuple):
    """Also of a routine or a model."""

    project: str
    dataset: str
    name: str

    def __str__(self) -> str:
        return ".".join(filter(None, self))

    @property
    def has_metadata(self) -> bool:
        """A wildcard and INFORMATION_SCHEMA have none. Both read only what BigQuery itself stores."""
        is_system = "INFORMATION_SCHEMA" in str(self).upper() or self.name.startswith("__TABLES")
        return not (is_system or self.name.endswith("*"))


def full_id(parts: Sequence[str], project: str, dataset: str) -> TableId:
    given = ".".join(parts).rsplit(".", 2)  # a domain-scoped project has dots of its own
    return TableId(*[project, dataset][: 3 - len(given)], *given)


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
def as_query_error(stop_if_lost: bool = False) -> Iterator[None]:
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
        raise (SourceLost if stop_if_lost and _is_outage(error, cause) else QueryError)(message) from cause


def _is_outage(error: Exception, cause: Exception) -> bool:
    """Whether every request would fail. A slow answer, or a job that fails, may be one query's fault."""
    if isinstance(cause, OSError):
        return type(cause).__name__ != "ReadTimeout"
    is_down = isinstance(error, RetryError) and isinstance(cause, ServiceUnavailable | BadGateway)
    return is_down or isinstance(cause, GoogleAuthError | Unauthorized)


def reason_of(error: QueryError) -> str:
    """BigQuery's code for an error, if it gave one."""
    return next((detail.get("reason", "") for detail in getattr(error.__cause__, "errors", ())), "")


class Metadata:
    """Tables, routines and models by id, from any dataset, or else why they cannot be read. It is free."""

    def __init__(self, client: bigquery.Client, touches: Mapping[str, Touch]) -> None:
        self._client = client
        self._touches = {DIALECT.table_path(resource): touch for resource, touch in touches.items()}
        self._known: dict[tuple[str, TableId], Any] = {}
        self.outages: dict[TableId, str] = {}  # the refusals that a later run may not meet

    def get(self, table: TableId) -> bigquery.Table | str:
        if not table.has_metadata:
            return "It has no metadata."
        return self._once(
            "table", table, lambda at: self._client.get_table(at.table(table.name), **_PATIENCE)
        )

    def routine(self, routine: TableId) -> bigquery.Routine | str:
        return self._once("routine", routine, lambda _: self._client.get_routine(str(routine), **_PATIENCE))

    def model(self, model: TableId) -> bigquery.Model | str:
        return self._once("model", model, lambda _: self._client.get_model(str(model), **_PATIENCE))

    def is_federated(self, table: TableId) -> bool:
        """Whether its dataset stands for a database elsewhere, such as one in Spanner."""
        dataset = table._replace(name="")
        found = self._once("dataset", dataset, lambda at: self._client.get_dataset(at, **_PATIENCE))
        if dataset in self.outages:
            raise QueryError(str(found))
        return not isinstance(found, str) and "externalDatasetReference" in found.to_api_repr()

    def newest_match(self, wildcard: TableId) -> TableId:
        """The table whose schema a wildcard takes, or the wildcard if none can be found."""

        def newest(place: bigquery.DatasetReference) -> TableId:
            listed = self._client.list_tables(place, page_size=1000, **_PATIENCE)
            found = [
                (str(t.created), t.table_id) for t in listed if t.table_id.startswith(wildcard.name[:-1])
            ]
            return wildcard._replace(name=max(found)[1]) if found else wildcard

        found = self._once("wildcard", wildcard, newest)
        return wildcard if isinstance(found, str) else found

    def rows_changed_at(self, table: bigquery.Table) -> str:
        """BigQuery's time of last change also moves when `push` writes descriptions."""
        touch = self._touches.get((table.project, table.dataset_id, table.table_id))
        return touch.before if touch and touch.after == str(table.modified) else str(table.modified)

    def forget(self) -> None:
        self._known.clear()
        self.outages.clear()

    def _once(
        self, kind: str, wanted: TableId, read: Callable[[bigquery.DatasetReference], Found]
    ) -> Found | str:
        if (kind, wanted) not in self._known:
            try:
                with as_query_error():
                    self._known[kind, wanted] = read(bigquery.DatasetReference(*wanted[:2]))
            except ValueError:  # the client's, for what cannot be an id
                self._known[kind, wanted] = "There is no such name."
            except QueryError as error:
                if not isinstance(error.__cause__, ClientError) or reason_of(error).endswith("Exceeded"):
                    self.outages[wanted] = str(error)
                self._known[kind, wanted] = str(error)
        found: Found | str = self._known[kind, wanted]
        return found
