"""A dbt project as `enrich` last read it. It is stored, so a new field needs a default. It holds no SQL."""

from dataclasses import dataclass, field

from reference_agent.catalog.metadata import TableRef


@dataclass(frozen=True)
class KnownNode:
    """A model, seed, snapshot or source."""

    table: TableRef  # as the lineage calls it
    stored_as: str = ""  # its custom schema and its table's name, whatever the target; empty if ephemeral
    written: str = ""  # a fingerprint of what its author wrote
    compiled: str = ""  # and of what dbt made of that, if it did
    tests: str = ""  # and of the tests that read it
    is_latest: bool = True  # of its versions
    # Of a model that asks the warehouse for columns: those of its own that it spells out.
    spelled_out: tuple[str, ...] = ()


@dataclass(frozen=True)
class KnownProject:
    nodes: dict[str, KnownNode] = field(default_factory=dict)  # by dbt's id, such as `model.shop.orders.v2`

    def called(self, name: str, group: str, version: str, is_source: bool) -> KnownNode | None:
        """What a `ref` or `source` with these arguments means."""
        for node_id, node in self.nodes.items():
            kind, package, rest = [*node_id.split(".", 2), "", ""][:3]
            if is_source or kind == "source":
                fits = is_source and kind == "source" and rest == f"{group}.{name}"
            elif version:
                fits = rest == f"{name}.v{version}" and group in ("", package)
            else:
                fits = name in (rest, rest.partition(".v")[0]) and node.is_latest and group in ("", package)
            if fits:
                return node
        return None
