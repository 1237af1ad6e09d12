"""The lineage that no catalog shows: dbt's models as they were last traced, and twins. Each has a file."""

from reference_agent.catalog import TableRef
from reference_agent.catalog.dbt_project import KnownProject
from reference_agent.catalog.lineage import ColumnRef, Derivation, Twin
from reference_agent.okf import ids
from reference_agent.store.state import State, fingerprint, named_key

_MODELS, _PROJECT = "lineage/models", "lineage/project"


def known_project(state: State) -> KnownProject | None:
    return state.load(_PROJECT, KnownProject)


def keep_project(state: State, project: KnownProject) -> None:
    state.save(_PROJECT, project)


def traced_model(state: State, table: TableRef) -> Derivation | None:
    return state.load(named_key(_MODELS, table), Derivation)


class LineageStore:
    """Constructing one only reads."""

    def __init__(self, state: State) -> None:
        self._state = state
        self.models = {each.table: each for each in state.load_all(_MODELS, Derivation)}
        self.twins: dict[tuple[ColumnRef, ColumnRef], Twin] = {
            (twin.column, twin.of): twin for twin in state.load_all("lineage/twins", Twin)
        }

    def keep_model(self, derivation: Derivation) -> None:
        self.models[derivation.table] = derivation
        self._state.save(named_key(_MODELS, derivation.table), derivation)

    def forget_model(self, table: TableRef) -> None:
        del self.models[table]
        self._state.delete(named_key(_MODELS, table))

    def keep_twin(self, twin: Twin) -> None:
        self.twins[twin.column, twin.of] = twin
        self._state.save(_twin_key(twin), twin)


def _twin_key(twin: Twin) -> str:
    return f"lineage/twins/{ids.slug(str(twin.column))[:60]}-{fingerprint(twin.column, twin.of)[:8]}"
