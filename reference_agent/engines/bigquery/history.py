"""The queries of a project's recent jobs. Listing jobs is free, unlike INFORMATION_SCHEMA.JOBS."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta

from google.cloud import bigquery

from reference_agent.engines.bigquery.service import REQUEST_SECONDS, RETRY, as_query_error
from reference_agent.engines.history import LoggedQuery, NoHistory
from reference_agent.engines.protocol import QueryError

WINDOW = timedelta(days=30)
MOST_JOBS = 100_000  # the newest, of each project

_PAGE = 1_000
_GRANT = "It takes the permission bigquery.jobs.listAll, which the role BigQuery Resource Viewer has."


def read_jobs(client: bigquery.Client, project: str, own_labels: Mapping[str, str]) -> Iterator[LoggedQuery]:
    """A script comes as one text, so its child jobs are not asked for."""
    try:
        with as_query_error():
            for job in client.list_jobs(
                project,
                max_results=MOST_JOBS,
                all_users=True,
                state_filter="done",
                min_creation_time=datetime.now(UTC) - WINDOW,
                page_size=_PAGE,
                retry=RETRY,
                timeout=REQUEST_SECONDS,
            ):
                if _is_redacted(job):
                    raise NoHistory(f"Other people's jobs in the project {project} are hidden. {_GRANT}")
                if not isinstance(job, bigquery.QueryJob) or own_labels.items() <= job.labels.items():
                    continue
                if not (job.error_result or job.dry_run or job.use_legacy_sql or job.parent_job_id):
                    default = job.default_dataset
                    dataset = (default.project, default.dataset_id) if default else ()
                    yield LoggedQuery(job.query, job.user_email or "", default_dataset=dataset)
    except QueryError as error:
        cause = str(error).rstrip(".")
        raise NoHistory(f"The jobs of the project {project} cannot be listed: {cause}. {_GRANT}") from None


def _is_redacted(job: bigquery.UnknownJob) -> bool:
    """Such a job has lost its text, or its whole configuration."""
    if isinstance(job, bigquery.QueryJob):
        return (job.query or "REDACTED").strip("<>[]").upper() == "REDACTED"
    return isinstance(job, bigquery.UnknownJob) and not job.user_email
