"""What the team's tests, declarations and joins say of a table's key, before the data is asked."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from reference_agent.catalog import Catalog, TableRef
from reference_agent.catalog.claims import Claim, JoinsTo, Key
from reference_agent.catalog.graphs import reachable
from reference_agent.catalog.layers import Layer
from reference_agent.catalog.lineage import ColumnRef, Lineage

Names = tuple[str, ...]


@dataclass(frozen=True)
class KeyHints:
    tested: tuple[Names, ...] = ()  # here, or in a table that has the same rows
    joined_to: tuple[Names, ...] = ()


NO_HINTS = KeyHints()


def key_hints(
    catalog: Catalog, lineage: Lineage, layers: Mapping[TableRef, Layer], claims: Iterable[Claim]
) -> dict[TableRef, KeyHints]:
    """Of the tables that have any."""
    tested = [(table.ref, table.primary_key) for table in catalog.tables if table.primary_key]
    joined = [(key.to_table, key.to_columns) for table in catalog.tables for key in table.foreign_keys]
    for claim in claims:
        if isinstance(said := claim.statement, Key) and not said.where:
            tested.append((claim.table, said.columns))
        elif isinstance(said, JoinsTo):
            joined.append((said.to_table, said.to_columns))
    joined += ((end.table, (end.column,)) for pairs in lineage.joins if len(pairs) == 1 for end in pairs[0])

    def onward(key: tuple[TableRef, Names]) -> Iterator[tuple[TableRef, Names]]:
        """To a table that reads nothing else, and back from one that only stages its input."""
        ref = key[0]
        for reader in lineage.readers(ref):
            if lineage.inputs(reader) == [ref] and (passed := _passed(lineage, key, reader)):
                yield reader, passed
        if layers.get(ref) is Layer.STAGING and len(inputs := lineage.inputs(ref)) == 1:
            yield from [(inputs[0], passed)] if (passed := _passed(lineage, key, inputs[0])) else []

    found: dict[TableRef, tuple[list[Names], list[Names]]] = defaultdict(lambda: ([], []))
    for place, keys in enumerate((reachable(sorted(tested), onward), sorted(set(joined)))):
        for ref, names in keys:
            if ref in catalog.by_ref and names != catalog.by_ref[ref].primary_key:
                found[ref][place].append(names)
    return {ref: KeyHints(*map(tuple, both)) for ref, both in found.items()}


def _passed(lineage: Lineage, key: tuple[TableRef, Names], other: TableRef) -> Names:
    """What the other table calls these columns. Empty unless it has all of them."""
    names = []
    for column in (ColumnRef(key[0], name) for name in key[1]):
        links = (*lineage.sources(column), *lineage.users(column))
        same = [link.to.column for link in links if link.is_same and link.to.table == other]
        names += [column.column] if column.column in same else same[:1]
    return tuple(names) if len(set(names)) == len(key[1]) else ()
