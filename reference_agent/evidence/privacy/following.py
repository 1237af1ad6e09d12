"""Carry privacy from a column to wherever its values also stand: into views, and to both ends of a join."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from reference_agent.catalog import Catalog, Join, Profile, Reason, TableRef
from reference_agent.evidence.privacy.columns import private_columns, released_columns
from reference_agent.evidence.privacy.names import is_public_postcode
from reference_agent.evidence.privacy.settings import ColumnRef, Inheritance, Privacy
from reference_agent.evidence.privacy.views import Lineage


def follow(
    catalog: Catalog,
    privacy: Privacy,
    joins: Iterable[Join] = (),
    profiles: Mapping[TableRef, Profile] | None = None,
) -> Privacy:
    """`privacy` with `followed` filled in. Of the profiles, only what their own values showed is taken."""
    followed: dict[ColumnRef, Inheritance] = {}
    privacy = replace(privacy, followed=followed)
    partners = _partners(catalog, joins)
    views = [table for table in catalog.tables if table.view_sql or (table.kind == "view" and table.columns)]
    lineages = {view.ref: Lineage(catalog, view) for view in views}
    readers = defaultdict(list)
    for view, lineage in lineages.items():
        for ref in lineage.inputs:
            readers[ref].append(view)

    def private_in(ref: TableRef) -> dict[str, Reason]:
        table, columns = catalog.by_ref[ref], (profiles or {}).get(ref, Profile()).columns
        seen = {name for name, figures in columns.items() if figures.private is Reason.VALUES}
        seen = (seen & table.by_name.keys()) - released_columns(table, privacy)
        return dict.fromkeys(sorted(seen), Reason.VALUES) | private_columns(table, privacy)

    private = {ref: private_in(ref) for ref in catalog.by_ref}

    def reached_from(ref: TableRef) -> Iterator[tuple[ColumnRef, Inheritance]]:
        for view in dict.fromkeys([*readers[ref], *({ref} & lineages.keys())]):
            for name, link in lineages[view].links(private.__getitem__):
                yield (view, name), link
        for name, reason in private[ref].items():
            if reason is not Reason.UNTRACED:
                for partner in partners.get((ref, name), ()):
                    yield partner, Inheritance(Reason.JOIN, (ref, name))

    pending = deque(catalog.by_ref)
    while pending:
        changed = set()
        for (ref, name), link in list(reached_from(pending.popleft())):
            if (ref, name) not in followed or _is_stronger(link.reason, followed[ref, name].reason):
                before = private[ref].get(name)
                if before is None or _is_stronger(link.reason, before):
                    followed[ref, name] = link
                    changed.add(ref)
        for ref in sorted(changed):
            private[ref] = private_in(ref)
            pending.append(ref)
    return privacy


def _is_stronger(new: Reason, old: Reason) -> bool:
    """A policy forbids the query itself, and a known source says more than a doubt."""
    return new is not old and old is not Reason.POLICY and (new is Reason.POLICY or old is Reason.UNTRACED)


def _partners(catalog: Catalog, joins: Iterable[Join]) -> dict[ColumnRef, list[ColumnRef]]:
    """For each column, those that a declared key or a known join says hold the same values."""
    ends = {(join.table, join.columns, join.to_table, join.to_columns) for join in joins}
    ends |= {(t.ref, k.columns, k.to_table, k.to_columns) for t in catalog.tables for k in t.foreign_keys}
    partners = defaultdict(list)
    for child, columns, parent, to_columns in sorted(ends):
        for column, to_column in zip(columns, to_columns, strict=False):
            pair = (child, column), (parent, to_column)
            if all(_can_be_personal(catalog, *end) for end in pair):
                partners[pair[0]].append(pair[1])
                partners[pair[1]].append(pair[0])
    return partners


def _can_be_personal(catalog: Catalog, ref: TableRef, name: str) -> bool:
    """A list of all postal codes says nothing of who lives where."""
    table = catalog.by_ref.get(ref)
    return table is not None and name in table.by_name and not is_public_postcode(table.name, name)
