"""BigQuery's reasons for an error, each with what to do about it. It imports no client."""

import re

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
_REASON = re.compile(r"BigQuery's reason: ([a-z][A-Za-z]{2,40})\. ")


def explained(reason: str, message: str) -> str:
    """The reason and our remedy; then BigQuery's message, which may quote data, where it says more."""
    says_more = reason not in (*PASSING, *TOO_LARGE, "timeout", "stopped")
    return f"{_own_words(reason)} {message if says_more else ''}".strip() if reason else message


def split_explained(text: str) -> tuple[str, str]:
    """The start that `explained` wrote, if any, and the rest."""
    own = _own_words(match[1]) if (match := _REASON.match(text)) else ""
    return (own, text.removeprefix(own)) if text.startswith(own) else ("", text)


def _own_words(reason: str) -> str:
    return f"BigQuery's reason: {reason}. {_REMEDIES.get(reason, _OTHERWISE)}"
