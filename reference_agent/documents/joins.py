"""Join documents, one for each pair of tables, and the lines on them in the tables' documents."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from reference_agent.catalog import Catalog, Join, TableRef
from reference_agent.documents.join_fields import JOINS_KEY, as_field, joins_in
from reference_agent.documents.retirement import restore, retire
from reference_agent.evidence.joins import from_clause, on_clause
from reference_agent.okf import ids, markup
from reference_agent.okf.errors import DocumentError
from reference_agent.okf.markup import percent
from reference_agent.store.draft import Draft
from reference_agent.store.measured import put_measured
from reference_agent.store.workspace import BY_CODE, Workspace

Pair = tuple[TableRef, TableRef]

AWAITS_ENGINE = "it was read with no engine at hand"  # `enrich` measures such a join

_BASIS = {
    "declared": "Declared as a foreign key.",
    "inferred": "Inferred from names, types and values.",
    "proposed": "Proposed by the model, and borne out by the data.",
    "documented": "Stated in the documentation.",
}


def pair_of(join: Join) -> Pair:
    first, second = sorted((join.table, join.to_table))
    return first, second


class JoinBook:
    """All joins of a bundle. It starts from what the join documents say."""

    def __init__(self, workspace: Workspace, catalog: Catalog) -> None:
        self._workspace, self._catalog = workspace, catalog
        self._taken = set(map(ids.fold, workspace.concepts))
        self._ids: dict[Pair, str] = {}
        self._joins: dict[Pair, list[Join]] = {}
        self._pairs: dict[TableRef, set[Pair]] = defaultdict(set)
        for concept_id, document in workspace.concepts.items():
            if joins := joins_in(document):
                self._ids.setdefault(pair_of(joins[0]), concept_id)
        self.replace(
            join
            for pair, concept_id in self._ids.items()
            for join in joins_in(workspace.concepts[concept_id])
            if pair_of(join) == pair
        )

    def __iter__(self) -> Iterator[Join]:
        return (join for joins in list(self._joins.values()) for join in joins)

    @property
    def pairs(self) -> list[Pair]:
        """Those that have joins, and those whose document is left over."""
        return sorted(self._joins.keys() | self._ids.keys())

    def touching(self, table: TableRef) -> list[Join]:
        """Its own joins to other tables first, then those that lead to it."""
        joins = [join for pair in sorted(self._pairs[table]) for join in self._joins[pair]]
        return sorted(joins, key=lambda join: join.table != table)

    def id_of(self, pair: Pair) -> str:
        if pair not in self._ids:
            name = "__".join(pair)
            usual = self._workspace.concepts.get(f"references/joins/{name}")
            adoptable = usual is not None and not joins_in(usual)  # by another tool, or a person
            self._ids[pair] = ids.new_id("references/joins", name, () if adoptable else self._taken)
            self._taken.add(ids.fold(self._ids[pair]))
        return self._ids[pair]

    def replace(self, joins: Iterable[Join]) -> None:
        """Make these the joins, in memory. Of two that are the same join, the first counts."""
        self._joins, self._pairs = {}, defaultdict(set)
        for join in joins:
            self._enter(join)

    def add(self, join: Join, also: Callable[[Draft], object] | None = None, by: str = BY_CODE) -> str:
        """Save one more join, link it from both tables, and give its document's id.

        A join that is known already keeps its basis. `also` makes further changes to the join's document.
        """
        self._enter(join)
        pair = pair_of(join)
        self.save(pair, also, by)
        for table in set(pair) & self._catalog.ids.keys():
            with suppress(DocumentError):  # reported when the table's own turn came
                self.link_from(table)
        return self.id_of(pair)

    def link_from(self, table: TableRef) -> None:
        self._workspace.edit(
            self._catalog.ids[table], lambda draft: self.put_lines(draft, table), why="joins"
        )

    def save(self, pair: Pair, also: Callable[[Draft], object] | None = None, by: str = BY_CODE) -> None:
        """Write a pair's document, or deprecate it if no join is left."""

        def change(draft: Draft) -> None:
            self._put_document(draft, pair, self._joins.get(pair, []))
            if also:
                also(draft)

        why = "joins" if pair in self._joins else "the join no longer holds"
        self._workspace.edit(self.id_of(pair), change, why=why, by=by)

    def put_lines(self, draft: Draft, table: TableRef) -> None:
        """A table's `# Joins`: a line for each join."""
        lines = {}
        for join in self.touching(table):
            other = join.to_table if join.table == table else join.table
            clause = markup.code(on_clause(join, self._catalog))
            figures = ", ".join(filter(None, (join.cardinality, _match(join))))
            lines[_key(join)] = (
                f"- {draft.link(other, self.id_of(pair_of(join)))}: {clause}, {figures} ({join.basis})"
            )
        put_measured(draft, "Joins", lines)

    def _enter(self, join: Join) -> None:
        pair = pair_of(join)
        joins = self._joins.setdefault(pair, [])
        if not any(join.is_same(known) for known in joins):
            joins.append(join)
            joins.sort(key=lambda join: join.identity)
        for table in pair:
            self._pairs[table].add(pair)

    def _put_document(self, draft: Draft, pair: Pair, joins: Sequence[Join]) -> None:
        restore(draft) if joins else retire(draft)
        if joins:
            before = {join.identity for join in joins_in(draft.document)}
            draft.meaning_changed |= bool(before) and before != {join.identity for join in joins}
            names = " and ".join(dict.fromkeys(pair)) if pair[0] != pair[1] else f"{pair[0]} with itself"
            columns = "; ".join(dict.fromkeys(", ".join(join.columns) for join in joins))
            draft.put_field("type", "Reference")
            draft.put_field("title", markup.one_line(f"{pair[0]} ↔ {pair[1]}"))
            draft.put_field("description", markup.one_line(f"How to join {names}, on {columns}."))
            draft.put_field("tags", ["join"])
        draft.document.set(JOINS_KEY, [as_field(join, {}) for join in joins] or None)
        evidence = {key: text for join in joins for key, text in self._evidence(draft, join).items()}
        put_measured(draft, "Facts", evidence)

    def _evidence(self, draft: Draft, join: Join) -> dict[str, str]:
        def named(table: TableRef) -> str:
            concept_id = self._catalog.ids.get(table)
            return (
                draft.link(table, concept_id) if concept_id else f"{markup.code(table)} (not in this bundle)"
            )

        parent = "itself" if join.table == join.to_table else named(join.to_table)
        match = _match(join)
        if join.match is not None:
            columns = ", ".join(map(markup.code, join.columns))
            match = f"{percent(join.match)} of the rows that have {columns} find a parent{_scope(join)}"
            match += ". An inner join drops the others" if join.match < 1 else ""
        facts = {
            "Tables": f"from {named(join.table)} to {parent}",
            "Cardinality": join.cardinality,
            "Match": f"{match}.",
            "Basis": _BASIS[join.basis],
        }
        lines = {f"{_key(join)}:{label}": f"- **{label}:** {text}" for label, text in facts.items() if text}
        return {_key(join): markup.fenced(from_clause(join, self._catalog)), **lines}


def _key(join: Join) -> str:
    return f"{join.table}({', '.join(join.columns)}) {join.to_table}({', '.join(join.to_columns)})"


def _match(join: Join) -> str:
    if join.match is None:
        return (
            f"unmeasured: {markup.literal(join.unmeasured).rstrip('.')}" if join.unmeasured else "unmeasured"
        )
    return f"{percent(join.match)} match{_scope(join)}"


def _scope(join: Join) -> str:
    return f" in {markup.literal(join.scope)}" if join.scope else ""
