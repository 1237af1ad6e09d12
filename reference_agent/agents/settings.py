"""The user's choices on the model."""

from dataclasses import dataclass, field

from reference_agent.errors import UsageError


@dataclass(frozen=True)
class ModelOptions:
    name: str
    url: str | None = field(default=None, repr=False)
    concurrency: int = 8
    max_calls: int | None = None
    guidance: str = ""

    def __post_init__(self) -> None:
        if self.concurrency < 1:
            raise UsageError(f"The concurrency must be 1 or more, not {self.concurrency}.")

    @property
    def is_none(self) -> bool:
        """Whether the user wants the facts alone."""
        return self.name == "none"
