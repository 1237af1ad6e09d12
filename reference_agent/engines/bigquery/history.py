"""The queries of a project's recent jobs. Listing jobs is free, unlike INFORMATION_SCHEMA.JOBS."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta

from google.cloud import bigquery

from reference_agent.engines.bigquery.service import REQUEST_SECONDS, RETRY, as_query_error, reason_of
from reference_agent.engines.history import LoggedQuery, NewestOfHistory, NoHistory, PartOfHistory
from reference_agent.engines.protocol import QueryError

WINDOW = timedelta(days=30)
MOST_JOBS = 100_000  # the newest, of each project

_PAGE = 1_000
_GRANT = (
    "Reading them takes the permission bigquery.jobs.listAll, which the role BigQuery Resource Viewer has."
)


def read_jobs(
    client: bigquery.Client, projects: Sequence[str], own_labels: Mapping[str, str]
) -> Iterator[LoggedQuery]:
    """A script comes as one text, so its child jobs are not asked for."""
    gaps: dict[str, None] = {}
    most = 0  # jobs of one project
    for project in projects:
        for number, job in enumerate(_jobs(client, project, gaps), 1):
            most = max(most, number)
            if not isinstance(job, bigquery.QueryJob) or own_labels.items() <= job.labels.items():
                continue
            if not (job.error_result or job.dry_run or job.use_legacy_sql or job.parent_job_id):
                default = job.default_dataset
                dataset = (default.project, default.dataset_id) if default else ()
                yield LoggedQuery(job.query, job.user_email or "", default_dataset=dataset)
    if gaps:
        raise (PartOfHistory if most else NoHistory)(" ".join(gaps))
    if most >= MOST_JOBS:
        raise NewestOfHistory(f"Only a project's newest {MOST_JOBS:,} jobs count.")


def _jobs(
    client: bigquery.Client, project: str, gaps: dict[str, None], all_users: bool = True
) -> Iterator[bigquery.UnknownJob]:
    """Those that this account may read. A sentence on each part that is missing goes into `gaps`."""
    hidden = f"Other people's jobs in the project {project} are hidden. {_GRANT}"
    listed = client.list_jobs(
        project,
        max_results=MOST_JOBS,
        all_users=all_users,
        state_filter="done",
        min_creation_time=datetime.now(UTC) - WINDOW,
        page_size=_PAGE,
        retry=RETRY,
        timeout=REQUEST_SECONDS,
    )
    try:
        with as_query_error():
            for page in listed.pages:
                for location in page.raw_page.get("unreachable", ()):
                    gaps[f"BigQuery could not reach the jobs of {project} in {location}."] = None
                for job in page:
                    if _is_redacted(job):
                        gaps[hidden] = None
                    else:
                        yield job
    except QueryError as error:
        if all_users and not listed.page_number and reason_of(error) == "accessDenied":
            gaps[hidden] = None
            yield from _jobs(client, project, gaps, all_users=False)
        else:
            gaps[f"The jobs of the project {project} cannot be listed: {str(error).rstrip('.')}."] = None


def _is_redacted(job: bigquery.UnknownJob) -> bool:
    """Such a job has lost its text, or its whole configuration."""
    if isinstance(job, bigquery.QueryJob):
        return (job.query or "REDACTED").strip("<>[]").upper() == "REDACTED"
    return isinstance(job, bigquery.UnknownJob) and not job.user_email
