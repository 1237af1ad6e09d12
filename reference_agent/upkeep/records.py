"""What upkeep keeps in the state. Each finding and each decision has a file, so that branches merge."""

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
    def key(self) -> str:
        return f"upkeep/doubts/{fingerprint(self.kind, self.concepts, self.quotes)}"


@dataclass(frozen=True)
class _Asked:
    inputs: str


@dataclass(frozen=True)
class _Closed:
    """Only the log names who closed it, so that two branches which close one item write the same file."""

    kind: str
    concept: str


def doubts_in(state: State) -> list[Doubt]:
    return state.load_all("upkeep/doubts", Doubt)


def was_asked(state: State, task: str, subject: str, inputs: str) -> bool:
    """Whether the model has answered this already, on the same inputs."""
    return state.load(_asked_key(task, subject), _Asked) == _Asked(inputs)


def note_asked(state: State, task: str, subject: str, inputs: str) -> None:
    state.save(_asked_key(task, subject), _Asked(inputs))


def closed_items(state: State) -> set[str]:
    return {key.rpartition("/")[2] for key in state.keys_in("upkeep/closed")}


def close_item(state: State, item_id: str, kind: str, concept_id: str) -> None:
    state.save(f"upkeep/closed/{item_id}", _Closed(kind, concept_id))


def _asked_key(task: str, subject: str) -> str:
    return f"upkeep/{task}/{ids.slug(subject)[:40]}-{fingerprint(subject)[:8]}"
