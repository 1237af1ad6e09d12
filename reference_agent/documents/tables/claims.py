"""What other origins say of a table, in its document: owners, status, lineage, rules and queries."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from reference_agent import clock
from reference_agent.catalog import Catalog, Origin, Table, TableRef
from reference_agent.catalog.claims import (
    BuiltFrom,
    CheckedClaim,
    Deprecated,
    Example,
    Exposure,
    JoinsTo,
    Key,
    Label,
    Obstacle,
    Outcome,
    RowRule,
    Use,
    Values,
    Withheld,
)
from reference_agent.documents.descriptions.claimed import put_claimed_notes
from reference_agent.documents.tables.disagreements import put_disagreements
from reference_agent.documents.tables.layers import layer_of
from reference_agent.documents.tables.prominence import prominence
from reference_agent.evidence.claims import wording
from reference_agent.evidence.claims.conditions import never_null
from reference_agent.okf import links, markup
from reference_agent.okf.index import PROMINENCE_KEY
from reference_agent.store.claims import ClaimStore
from reference_agent.store.draft import Draft
from reference_agent.store.measured import put_measured
from reference_agent.store.state import fingerprint

LINEAGE, RULES, QUERIES_IN_USE = "Lineage", "Rules", "Queries in use"
MOST_LINKS = 50  # in one line

_USE = {"heavy": "much read", "some": "sometimes read", "none": "not read in the query history"}
_ADDED_TAGS = "added tags"


class ClaimWriter:
    def __init__(self, store: ClaimStore, catalog: Catalog) -> None:
        self._store, self._catalog = store, catalog

    def put(self, draft: Draft, table: Table) -> None:
        """Write the table's claims, and remove what was written for those that have gone."""
        claims = self._store.on(table.ref)
        self._put_status(draft, table.ref)
        put_claimed_notes(draft, table, claims)
        with draft.only_figures():
            self._put_tags(draft, table.ref)
            draft.put_field(PROMINENCE_KEY, prominence(claims, layer_of(draft.document)) or None)
            draft.put_items("Facts", "claimed", dict(self._facts(draft, table.ref)))
            put_measured(draft, RULES, dict(self._rules(table, claims)))
        put_disagreements(draft, claims, self._catalog)

    def put_lineage(self, draft: Draft, table: Table) -> None:
        """Call it only with the source's catalog: one read from the bundle lacks the inputs of views."""
        put_measured(draft, LINEAGE, dict(self._lineage(draft, table)))

    def put_examples(self, draft: Draft, table: Table, is_right: Callable[[str], bool]) -> None:
        """Show the queries from history that hold. `is_right` rules out those that fall into a trap."""
        texts = [
            f"## {markup.literal(example.title)}\n\n{markup.fenced(example.sql)}"
            for example, checked in self._store.said(table.ref, Example)
            if checked.verdict.outcome is Outcome.HOLDS and is_right(example.sql)
        ]
        with draft.only_figures():
            draft.put_section(QUERIES_IN_USE, "\n\n".join(texts))

    @cached_property
    def _readers(self) -> dict[TableRef, set[TableRef]]:
        readers = defaultdict(set)
        for table in self._catalog.tables:
            for read in {*table.inputs, *self._built_from(table.ref)[0]} - {table.ref}:
                readers[read].add(table.ref)
        return readers

    def _put_status(self, draft: Draft, ref: TableRef) -> None:
        today = clock.now().date().isoformat()
        status = next((said for said, _ in self._store.said(ref, Deprecated) if said.date <= today), None)
        successor = self._catalog.ids.get(status.superseded_by) if status and status.superseded_by else None
        if status is None or not draft.document.deprecated:  # a person's own `deprecated` stays theirs
            draft.put_field("status", "deprecated" if status else None)
        draft.put_field("superseded_by", successor and links.relative(draft.path, f"{successor}.md"))

    def _put_tags(self, draft: Draft, ref: TableRef) -> None:
        """Append the claimed tags to the model's, and remove those that are no longer claimed."""
        claimed = [
            markup.one_line(said.text) for said, _ in self._store.said(ref, Label) if said.kind == "tag"
        ]
        earlier = (draft.memo(_ADDED_TAGS) or "").split()
        if claimed or earlier:
            others = [tag for tag in draft.document.items("tags") if fingerprint(tag)[:6] not in earlier]
            added = [tag for tag in dict.fromkeys(claimed) if tag not in others]
            draft.put_field("tags", [*others, *added])
            draft.set_memo(_ADDED_TAGS, " ".join(fingerprint(tag)[:6] for tag in added))

    def _facts(self, draft: Draft, ref: TableRef) -> Iterator[tuple[str, str]]:
        for status, checked in self._store.said(ref, Deprecated)[:1]:
            when = f"from {markup.literal(status.date)}, " if status.date else ""
            sentences = [f"{when}says {checked.claim.origin.speaker}.", markup.literal(status.text)]
            if status.superseded_by:
                sentences.append(f"Use {self._links(draft, [status.superseded_by])}.")
            yield "status", f"**Deprecated:** {' '.join(filter(None, sentences))}"
        if owners := [said.text for said, _ in self._store.said(ref, Label) if said.kind == "owner"]:
            yield "owner", f"**Owner:** {', '.join(map(markup.literal, dict.fromkeys(owners)))}"
        for use, _ in self._store.said(ref, Use)[:1]:
            columns = {"most read": use.columns, "never read": use.unread}
            lists = (f"{label}: {wording.codes(names)}" for label, names in columns.items() if names)
            yield "use", f"**Use:** {'; '.join([_USE[use.level], *lists])}"

    def _built_from(self, ref: TableRef) -> tuple[list[TableRef], list[str]]:
        lineage = [said for said, _ in self._store.said(ref, BuiltFrom)]
        inside = [name for said in lineage for name in said.tables]
        return inside, [name for said in lineage for name in said.outside]

    def _lineage(self, draft: Draft, table: Table) -> Iterator[tuple[str, str]]:
        inside, outside = self._built_from(table.ref)
        for _, checked in self._store.said(table.ref, BuiltFrom)[:1]:
            claim = checked.claim
            yield "Built by", f"- **Built by:** {claim.origin.speaker}, as {markup.code(claim.place.address)}"
        if inside or outside:
            yield "Built from", f"- **Built from:** {self._links(draft, [*inside, *map(TableRef, outside)])}"
        if readers := sorted(self._readers[table.ref] & self._catalog.ids.keys()):
            yield "Feeds", f"- **Feeds:** {self._links(draft, readers)}"
        if exposures := [_exposure(said) for said, _ in self._store.said(table.ref, Exposure)]:
            yield "Read by", f"- **Read by:** {markup.some(exposures, MOST_LINKS)}"

    def _links(self, draft: Draft, refs: Sequence[TableRef]) -> str:
        ids = self._catalog.ids
        named = [draft.link(ref, ids[ref]) if ref in ids else markup.code(ref) for ref in dict.fromkeys(refs)]
        return markup.some(named, MOST_LINKS)

    def _rules(self, table: Table, claims: Sequence[CheckedClaim]) -> Iterator[tuple[str, str]]:
        filled: dict[str, set[str]] = defaultdict(set)  # the columns that are never null, by their standing
        lines: dict[str, str] = {}
        for checked in filter(_is_listed, claims):
            claim, statement = checked.claim, checked.claim.statement
            standing = f"From {claim.origin.speaker}; {wording.standing(checked.verdict)}."
            column = never_null(statement, table, self._catalog.dialect)
            if column and claim.origin is not Origin.MODEL:
                filled[standing].add(column)
            else:
                text = wording.stated(statement)
                lines.setdefault(fingerprint(text), f"- {text}. {standing}")
        for number, (standing, names) in enumerate(filled.items()):
            columns = ", ".join(markup.code(name) for name in table.by_name if name in names)
            yield f"never null {number}", f"- Never null: {columns}. {standing}"
        yield from lines.items()


def _is_listed(checked: CheckedClaim) -> bool:
    """Whether it belongs under Rules. Plain joins, a page's claims and filters are shown elsewhere."""
    claim, statement, outcome = checked.claim, checked.claim.statement, checked.verdict.outcome
    is_idle = checked.verdict.obstacle is Obstacle.NO_ROWS
    if outcome is Outcome.REFUTED or claim.origin is Origin.PAGE or is_idle:
        return False
    if not claim.origin.is_documentation:
        return outcome is Outcome.HOLDS and isinstance(statement, Key | RowRule)
    if isinstance(statement, JoinsTo):
        return bool(statement.where or statement.to_where)
    return isinstance(statement, Key | Values | RowRule | Withheld)


def _exposure(exposure: Exposure) -> str:
    is_link = exposure.url.startswith(("https://", "http://"))
    name = markup.link(exposure.name, exposure.url) if is_link else markup.literal(exposure.name)
    about = ", ".join(filter(None, (exposure.kind, exposure.owner)))
    return f"{name} ({markup.literal(about)})" if about else name
