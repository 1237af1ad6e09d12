"""The step that traces dbt's models, and keeps what it found for the runs that have no manifest."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import replace

from reference_agent.catalog import Catalog, TableRef
from reference_agent.catalog.claims import KEPT_SQL, BuiltFrom
from reference_agent.catalog.graphs import reachable
from reference_agent.catalog.lineage import ColumnRef, Derivation
from reference_agent.evidence.lineage.tracing import TableSql, Tracer
from reference_agent.store.claims import ClaimStore
from reference_agent.store.lineage import LineageStore
from reference_agent.store.state import fingerprint

TRACER_VERSION = 4  # raise it when tracing changes, so that stored models are traced again


def trace_models(store: LineageStore, catalog: Catalog, tracer: Tracer, models: Iterable[TableSql]) -> None:
    """A table keeps its last derivation for as long as it exists, since it keeps its values too."""
    routines, read = fingerprint(catalog.routines), set()
    twinned = {end for pair in store.twins for end in pair}
    for made in models:
        _trace(store, tracer, made, routines, twinned)
        read.add(made.table)
    if read:
        wanted = reachable(
            [*read, *catalog.by_ref, *(end.table for end in twinned)],
            lambda ref: store.models[ref].inputs if ref in store.models else (),
        )
        for ref in store.models.keys() - set(wanted):
            store.forget_model(ref)


def _trace(
    store: LineageStore, tracer: Tracer, made: TableSql, routines: str, twinned: Container[ColumnRef]
) -> None:
    refs = sorted({made.table, *made.inputs, *made.names.values()})
    outside = (ref for ref in refs if ref != made.table or tracer.table(ref).resource)
    layouts = [(ref, list(tracer.table(ref).by_name)) for ref in outside]
    revision = fingerprint(TRACER_VERSION, made.sql, made.names, layouts, routines)
    old = store.models.get(made.table)
    if old and old.revision == revision:
        return
    new = _with_earlier_links(tracer.trace(made), old, twinned)
    if old is None or replace(new, revision=old.revision) != old:  # compiling may put in the time of day
        store.keep_model(replace(new, revision=revision))
        tracer.learn(new)


def _with_earlier_links(new: Derivation, old: Derivation | None, twinned: Container[ColumnRef]) -> Derivation:
    """What was known of a column still counts once it can no longer be traced, or has another name."""
    earlier = old.columns if old else {}
    kept = {name: tuple(sorted({*new.columns[name], *earlier.get(name, ())})) for name in new.untraced}
    renamed = {name: links for name, links in earlier.items() if (new.table, name) in twinned}
    return replace(new, columns=renamed | new.columns | kept)


def models_in_claims(claims: ClaimStore, store: LineageStore) -> Iterator[TableSql]:
    """The models of which a bundle has only the SQL."""
    for ref in sorted(claims.tables - store.models.keys()):
        for built in [built for built, _ in claims.said(ref, BuiltFrom) if built.sql][:1]:
            inputs = (*built.tables, *(TableRef(name.casefold()) for name in built.outside))
            yield TableSql(ref, "dbt", built.sql if len(built.sql) < KEPT_SQL else "", inputs)
