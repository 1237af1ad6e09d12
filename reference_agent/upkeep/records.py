"""What upkeep keeps in the state. Each answer of the model has a file, so that branches merge."""

from dataclasses import dataclass
from typing import Literal

from reference_agent.okf import ids
from reference_agent.store.state import State, fingerprint


@dataclass(frozen=True)
class Doubt:
    """Something that `maintain` found about two concepts, and that only a person may settle."""

    kind: Literal["contradiction", "duplicate"]
    concepts: tuple[str, str]  # sorted
    quotes: tuple[str, str] = ("", "")  # of a contradiction: one from each concept
    explanation: str = ""  # by the model

    @property
    def message(self) -> str:
        other = self.concepts[1]
        if self.kind == "duplicate":
            return f"It is a likely duplicate of {other}."
        return f"It says “{self.quotes[0]}”, but {other} says “{self.quotes[1]}”."

    @property
    def key(self) -> str:
        return f"upkeep/doubts/{fingerprint(self.kind, self.concepts, self.quotes)}"


def doubts_in(state: State) -> list[Doubt]:
    return state.load_all("upkeep/doubts", Doubt)


def was_asked(state: State, task: str, subject: str, inputs: str) -> bool:
    """Whether the model has answered this already, on the same inputs."""
    return state.load(_asked_key(task, subject), dict[str, str]) == {"inputs": inputs}


def note_asked(state: State, task: str, subject: str, inputs: str) -> None:
    state.save(_asked_key(task, subject), {"inputs": inputs})


def _asked_key(task: str, subject: str) -> str:
    return f"upkeep/{task}/{ids.slug(subject)[:40]}-{fingerprint(subject)[:8]}"
