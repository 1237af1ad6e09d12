"""Agents' suggestions, a file each. One waits until a decision settles it, and again if that is undone."""

from reference_agent.catalog.suggestions import Suggestion
from reference_agent.store.decisions import signature_of
from reference_agent.store.state import State

_FOLDER = "suggestions"


def keep(state: State, suggestion: Suggestion) -> None:
    state.save(f"{_FOLDER}/{suggestion.id}", suggestion)


def forget(state: State, suggestion: Suggestion) -> None:
    state.delete(f"{_FOLDER}/{suggestion.id}")


def all_suggestions(state: State) -> list[Suggestion]:
    return state.load_all(_FOLDER, Suggestion)


def waiting(state: State) -> list[Suggestion]:
    keys = state.keys_in(_FOLDER)
    keys -= {
        f"{_FOLDER}/{signature_of(claim).settles}" for claim in (state.decisions.history() if keys else ())
    }
    return [found for key in sorted(keys) if (found := state.load(key, Suggestion))]
