"""Writing joins: the document of a pair of tables, and the lines in each table's own."""

import json
from collections.abc import Mapping, Sequence

from reference_agent.catalog import Catalog, Join, TableRef
from reference_agent.documents.editing.parts import add_note
from reference_agent.documents.joins import join_text
from reference_agent.documents.joins.fields import JOINS_KEY, added_keys, as_field, entries_in, joins_in
from reference_agent.documents.retirement import restore, retire
from reference_agent.okf import markup
from reference_agent.sql.joins import from_clause, on_clause
from reference_agent.store.draft import Draft
from reference_agent.store.joins import Pair, mark_of
from reference_agent.store.measured import put_measured


def put_join_lines(
    draft: Draft, table: TableRef, joins: Mapping[Join, str], ties: Sequence[Sequence[Join]], catalog: Catalog
) -> None:
    """`joins` has the id of each one's document."""
    lines = {}
    for join, concept_id in joins.items():
        other = join.partner_of(table)
        link, clause = draft.link(other, concept_id), on_clause(join, catalog)
        figures = ", ".join(filter(None, (join.cardinality, join_text.short_match(join))))
        warning = f". **Warning:** {join_text.warning(join)}" if join.is_weakened else ""
        lines[_key(join)] = f"- {link}: {markup.code(clause)}, {figures} ({join.origin.basis}){warning}"
    for tie in ties:
        lines[f"tie {', '.join(tie[0].columns)}"] = f"- {join_text.tie_text(tie)}"
    put_measured(draft, "Joins", lines)


def put_join_document(draft: Draft, pair: Pair, joins: Sequence[Join], catalog: Catalog) -> None:
    """With no joins left, it is deprecated."""
    names = " and ".join(pair) if pair[0] != pair[1] else f"{pair[0]} with itself"
    entries = {join.identity: entry for join, entry in entries_in(draft.document)}
    if joins:
        restore(draft)
        before = set(map(mark_of, joins_in(draft.document)))
        draft.meaning_changed |= bool(before) and before != set(map(mark_of, joins))
        columns = "; ".join(dict.fromkeys(", ".join(join.columns) for join in joins))
        draft.put_field("type", "Reference")
        draft.put_field("title", markup.one_line(f"{pair[0]} ↔ {pair[1]}"))
        draft.put_field("description", markup.one_line(f"How to join {names}, on {columns}."))
        draft.put_field("tags", ["join"])
    elif JOINS_KEY in draft.document.fields:
        retire(draft)
        draft.put_field("description", markup.one_line(f"No direct join of {names} is known."))
    _keep_added_keys(draft, joins)
    draft.document.set(JOINS_KEY, [as_field(j, entries.get(j.identity, {})) for j in joins] or None)
    draft.forget(f"field:{JOINS_KEY}")
    if joins and not any(added_keys(join, entries.get(join.identity, {})) for join in joins):
        draft.remember(f"field:{JOINS_KEY}", draft.field_hash(JOINS_KEY))  # so that a merge knows it as ours
    put_measured(
        draft, "Facts", {key: text for j in joins for key, text in _evidence(draft, j, catalog).items()}
    )


def _evidence(draft: Draft, join: Join, catalog: Catalog) -> dict[str, str]:
    def named(table: TableRef) -> str:
        concept_id = catalog.ids.get(table)
        return draft.link(table, concept_id) if concept_id else f"{markup.code(table)} (not in this bundle)"

    parent = "itself" if join.table == join.to_table else named(join.to_table)
    facts = {
        "Warning": join_text.warning(join),
        "Tables": f"from {named(join.table)} to {parent}",
        **join_text.facts(join),
    }
    lines = {f"{_key(join)}:{label}": f"- **{label}:** {text}" for label, text in facts.items() if text}
    return {_key(join): markup.fenced(from_clause(join, catalog)), **lines}


def _keep_added_keys(draft: Draft, staying: Sequence[Join]) -> None:
    """A person's keys in the entry of a join that goes become a note."""
    identities = {join.identity for join in staying}
    for join, entry in entries_in(draft.document):
        if join.identity not in identities and (added := added_keys(join, entry)):
            text = json.dumps(added, ensure_ascii=False)
            add_note(draft, f"On the former join {markup.code(_key(join))}: {markup.code(text)}")
            draft.remarks.append("A join has gone; the keys that were added to it are kept under Notes.")


def _key(join: Join) -> str:
    return f"{join.table}({', '.join(join.columns)}) {join.to_table}({', '.join(join.to_columns)})"
