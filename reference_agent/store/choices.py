"""What people have made private. Each choice has a file, so that no merge can lose one."""

from collections.abc import Iterable
from dataclasses import replace

from reference_agent.catalog import Column, Table
from reference_agent.catalog.privacy import Choice, Privacy
from reference_agent.errors import BundleError
from reference_agent.store.state import FOLDER, State, named_key

_COLUMNS, _LAYOUTS = "privacy/columns", "privacy/layouts"
_NO_SAMPLES, _KEPT = "privacy/no-samples", "privacy/kept"
_FLAG = {"is_set": True}  # that its file exists is all that it says


def keeps_choices(state: State) -> bool:
    """False for a new bundle, and for one whose choices show only in what it withholds."""
    return _KEPT in state.keys_in("privacy")


def with_remembered(privacy: Privacy, state: State) -> Privacy:
    choices = {key: state.load(key, Choice) for key in sorted(state.keys_in(_COLUMNS))}
    if damaged := [key for key, choice in choices.items() if choice is None]:
        raise BundleError(
            f"{FOLDER}/{damaged[0]}.json says what is private, and cannot be read. Restore it from git, "
            "or delete it and give that --private-column again."
        )
    no_samples = not privacy.samples and (privacy.no_samples or _NO_SAMPLES in state.keys_in("privacy"))
    return replace(privacy, remembered=tuple(filter(None, choices.values())), no_samples=no_samples)


def remember(privacy: Privacy, state: State) -> None:
    wanted = {named_key(_COLUMNS, choice.glob.casefold()): choice for choice in privacy.remembered}
    for key, choice in wanted.items():
        state.save(key, choice)
    if privacy.no_samples:
        state.save(_NO_SAMPLES, _FLAG)
    state.save(_KEPT, _FLAG)
    for key in (state.keys_in(_COLUMNS) - wanted.keys()) | (set() if privacy.no_samples else {_NO_SAMPLES}):
        state.delete(key)


def layouts(state: State) -> list[Table]:
    """Tables with private columns and no document, as they last were. They show when a column is renamed."""
    return state.load_all(_LAYOUTS, Table)


def keep_layouts(tables: Iterable[Table], state: State) -> None:
    wanted = {named_key(_LAYOUTS, table.ref): table for table in tables}
    for key, table in wanted.items():
        columns = tuple(Column(column.path, "", column.kind) for column in table.columns)
        state.save(key, Table(table.name, "", "", columns, prefix=table.prefix))
    for key in state.keys_in(_LAYOUTS) - wanted.keys():
        state.delete(key)
