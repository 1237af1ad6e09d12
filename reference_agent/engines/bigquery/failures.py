"""BigQuery's reasons for an error, each with what to do about it. It imports no client."""

from reference_agent.engines.protocol import QueryError

NEEDS_NEW_JOB = ("jobBackendError", "jobInternalError", "jobRateLimitExceeded")
PASSING = (*NEEDS_NEW_JOB, "backendError", "internalError", "rateLimitExceeded", "tableUnavailable")
TOO_LARGE = ("resourcesExceeded", "billingTierLimitExceeded", "responseTooLarge")

_SMALLER = "Store the view as a table, or leave it out with --exclude."
_REMEDIES = {
    **dict.fromkeys(PASSING, "That usually passes, so run again later."),
    "resourcesExceeded": f"The query needs too much memory, or is too complex. {_SMALLER}",
    "billingTierLimitExceeded": f"The query needs too much CPU for the bytes that it reads. {_SMALLER}",
    "responseTooLarge": f"The result is too large. {_SMALLER}",
    "timeout": f"The query ran out of time. {_SMALLER}",
    "stopped": "The job was cancelled. Run again.",
    "quotaExceeded": "Run again when the quota has been renewed, raise it, or change --billing-project.",
    "billingNotEnabled": "Enable billing for the project, or change --billing-project.",
    "blocked": "Google has blocked the operation for now. Ask its support.",
    "policyViolation": "A policy of the organization, such as VPC Service Controls, forbids the query.",
    "accessDenied": "The account needs roles/bigquery.dataViewer on all that the query reads.",
    "notFound": "Something that the query reads is gone, or lies in another location.",
    "invalid": "Check the table's definition, and the files of an external table.",
    "invalidQuery": "Fix the SQL or the view, or the values on which it fails.",
}
_OTHERWISE = "Look it up in BigQuery's list of error messages."


def explained(kind: type[QueryError], reason: str, message: str = "") -> QueryError:
    """The reason and our remedy; then BigQuery's message, which may quote data, where it says more."""
    says_more = reason not in (*PASSING, *TOO_LARGE, "timeout", "stopped")
    explanation = f"BigQuery's reason: {reason}. {_REMEDIES.get(reason, _OTHERWISE)}" if reason else ""
    return kind(message if says_more else "", explanation)
