"""The time that goes into a bundle."""

import os
from datetime import UTC, datetime

from reference_agent.errors import UsageError


def now() -> datetime:
    """The current second in UTC, or `SOURCE_DATE_EPOCH` for reproducible output."""
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    if not epoch:
        return datetime.now(UTC).replace(microsecond=0)
    try:
        return datetime.fromtimestamp(int(epoch), UTC)
    except (ValueError, OverflowError, OSError):
        raise UsageError(f"SOURCE_DATE_EPOCH must be seconds since 1970, not {epoch!r}.") from None
