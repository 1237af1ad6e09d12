"""What a query may do with private columns, and what its result and its errors may show."""

from reference_agent.querying.privacy.screening import WITHHELD, screened, without_values
from reference_agent.querying.privacy.uses import private_uses

__all__ = ["WITHHELD", "private_uses", "screened", "without_values"]
