"""What reads the models: dbt's tests, metrics and exposures, and the bundle's definitions and queries."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

from reference_agent.catalog import Origin, TableRef
from reference_agent.catalog.graphs import reachable
from reference_agent.evidence.origins.dbt.assertions import tested_expressions
from reference_agent.evidence.origins.dbt.revisions import words_in
from reference_agent.evidence.origins.dbt.semantic_layer import Element, MetricNode, SemanticModel
from reference_agent.findings import Finding
from reference_agent.gate.change import Change
from reference_agent.gate.models import NOT_JUDGED
from reference_agent.gate.reading import ReadQuery, reading_of
from reference_agent.retrieval.dependents import definitions_on, queries_on

_NAMED = re.compile(r"""(?:Dimension|Entity)\(\s*['"](\w+)['"]""")


def tests(change: Change) -> Iterator[Finding]:
    """Only their names are judged. A test that the bundle knows must have been sound before."""
    revisions, nodes = change.revisions, change.nodes
    fresh = {n for n in change.refs if n not in change.old or change.old[n].tests != revisions.of_tests(n)}
    reshaped = [node_id for node_id, ref in change.refs.items() if ref in change.tables.reshaped]
    for test_id in sorted(
        {t for n in (*fresh, *reshaped, *change.removed) for t in revisions.tests.get(n, ())}
    ):
        test = nodes[test_id]
        is_fresh = not fresh.isdisjoint(test.inputs)
        problems = [f"`{change.name(read)}` is removed." for read in test.inputs if read in change.removed]
        causes = change.tables.causes(change.read_by(test.inputs), "")
        for reading in _readings(change, test_id) if not problems else ():
            if not is_fresh and test.test_metadata and not _names_a_change(reading):
                continue
            if not reading.query and not test.test_metadata and any(map(change.tables.lost, reading.refs)):
                message = f"{causes} The test `{test.name}` cannot be read, so it may be broken."
                yield Finding(NOT_JUDGED, change.files.of(test), message, "Only `dbt build` can tell.")
            is_sure = is_fresh and not revisions.asks_the_warehouse(test)
            problems += _problems(reading, None if is_sure else reading.before)
        if problems:
            on = nodes.get(test.attached_node or "")
            line = change.files.line_of(test, on.name if on else "", test.column_name or "")
            # dbt makes a test's name from the values that it lists, which may be private.
            kind = test.test_metadata and test.test_metadata.name
            subject = f"The test `{test.name}`" if "values" not in (kind or "") else f"A test `{kind}`"
            message = f"{subject}{f' on `{on.name}`' if on else ''} breaks. {problems[0]}"
            yield Finding(
                "broken-test", change.files.of(test), message, "Change the test too.", "error", line
            )


def _readings(change: Change, test_id: str) -> Iterator[ReadQuery]:
    test = change.nodes[test_id]
    if test.compiled_code or not test.test_metadata:
        yield reading_of(change, test_id)
        return
    for node_id, expression in tested_expressions(change.project, test):
        if node_id in change.refs:
            yield _over(change, change.refs[node_id], expression)


def _over(change: Change, ref: TableRef, expression: str) -> ReadQuery:
    return ReadQuery(change.tables, f"SELECT {expression}\nFROM _tested", {"_tested": ref})


def _names_a_change(reading: ReadQuery) -> bool:
    tables, words = reading.tables, words_in(reading.sql)
    for ref in tables.reshaped.keys() & reading.names.values():
        differing = {*tables.before(ref).top_names} ^ {*tables.after(ref).top_names}
        if any(name.casefold() in words for name in differing):
            return True
    return False


def _problems(reading: ReadQuery, before: ReadQuery | None) -> list[str]:
    causes = reading.tables.causes
    return [f"{e.message} {causes(reading.reads, e.message)}".strip() for e in reading.beyond(before)]


def metrics(change: Change) -> Iterator[Finding]:
    """As the manifest defines them, since the change may bring them up to date."""
    manifest, used = change.manifest, set[tuple[str, str]]()
    broken = {
        (model.name, element.name): problem
        for model in manifest.semantic_models.values()
        for element in (*(model.entities or ()), *(model.dimensions or ()), *(model.measures or ()))
        if (problem := _problem_of(change, model, element))
    }
    own: dict[str, str] = {}
    for metric in manifest.metrics.values():
        for model, element in _elements(change, metric):
            used.add((model.name, element.name))
            if problem := broken.get((model.name, element.name)) or _problem_of(change, model, element):
                own.setdefault(metric.name, problem)
    by_name = {metric.name: metric for metric in manifest.metrics.values()}
    for metric in by_name.values() if own else ():
        below = reachable([metric.name], lambda name: _inputs(by_name[name]) if name in by_name else ())
        if problem := next(filter(None, map(own.get, below)), ""):
            path, line = change.files.of(metric), change.files.line_of(metric, metric.name)
            message = f"The metric `{metric.name}` breaks. {problem}"
            yield Finding("broken-definition", path, message, "Change its semantic model too.", "error", line)
    for model in manifest.semantic_models.values():
        for name in (name for owner, name in broken.keys() - used if owner == model.name):
            message = f"`{name}` of the semantic model `{model.name}` breaks. {broken[model.name, name]}"
            path, line = change.files.of(model), change.files.line_of(model, model.name, name)
            yield Finding("broken-definition", path, message, "Change its `expr` too.", "error", line)


def _problem_of(change: Change, model: SemanticModel, element: Element) -> str:
    if model.node_id in change.removed:
        return f"`{change.name(model.node_id)}` is removed."
    if not (ref := change.refs.get(model.node_id)) or not change.tables.lost(ref):
        return ""
    reading = _over(change, ref, element.sql)
    return next(iter(_problems(reading, reading.before)), "") if _names_a_change(reading) else ""


def _inputs(metric: MetricNode) -> list[str]:
    params = metric.type_params
    accumulated = (params.cumulative_type_params or params).metric
    return [p.name for p in (params.numerator, params.denominator, accumulated, *(params.metrics or ())) if p]


def _elements(change: Change, metric: MetricNode) -> Iterator[tuple[SemanticModel, Element]]:
    """Its measure with that measure's time, and the dimensions that its filters name."""
    params = metric.type_params
    inputs = filter(None, (params.measure, params.numerator, params.denominator, *(params.metrics or ())))
    filters = filter(None, (metric.filter, *(each.filter for each in inputs)))
    texts = " ".join(where.where_sql_template for each in filters for where in each.where_filters)
    paths = [name.split("__") for name in _NAMED.findall(texts)]
    for model in change.manifest.semantic_models.values():
        measures = [m for m in model.measures or () if params.measure and m.name == params.measure.name]
        if (given := params.metric_aggregation_params) and given.semantic_model == model.name:
            measures.append(replace(given, name=metric.name, expr=params.expr))
        wanted = set(map(model.time_of, measures))
        wanted |= {name for path in paths for owner, name in pairwise(path) if owner in model.own_entities}
        dimensions = (each for each in model.dimensions or () if each.name in wanted)
        yield from ((model, element) for element in (*measures, *dimensions))


def exposures(change: Change) -> Iterator[Finding]:
    """dbt does not say which columns one reads."""
    readers = change.project.readers.__getitem__
    stopped_by = {n: cause for cause in change.broken for n in reachable([cause], readers)}
    for exposure in change.manifest.exposures.values():
        path, name = change.files.of(exposure), f"The exposure `{exposure.name}`"
        owner = f"Tell {exposure.owner}." if exposure.owner and str(exposure.owner) else "Tell its owner."
        refs = change.read_by(exposure.inputs)
        causes = [f"`{change.name(read)}` is removed." for read in exposure.inputs if read in change.removed]
        causes += [change.gone[ref] for ref in refs if ref in change.gone]
        causes += [
            f"It needs `{change.name(stopped_by[r])}`, which is broken."
            for r in exposure.inputs
            if r in stopped_by
        ]
        losing = [ref for ref in refs if change.tables.lost(ref)]
        line = change.files.line_of(exposure, exposure.name) if causes or losing else 1
        if causes:
            yield Finding("broken-exposure", path, f"{name} breaks. {causes[0]}", owner, "error", line)
        elif losing:
            lost = change.tables.causes(
                losing, " ".join(f'"{n}"' for r in losing for n in change.tables.lost(r))
            )
            yield Finding(NOT_JUDGED, path, f"{lost} {name} may read that.", owner, line=line)


def _damaged(change: Change) -> list[TableRef]:
    return [*change.gone, *filter(change.tables.lost, change.tables.reshaped)]


def definitions(change: Change) -> Iterator[Finding]:
    """dbt's own are judged as its metrics."""
    still_made = {metric.name.casefold() for metric in change.manifest.metrics.values()}
    for definition, uses in definitions_on(change.graph, _damaged(change)):
        if definition.origin is Origin.DBT or not uses:
            continue
        causes = [change.gone[ref] for ref in sorted(uses.tables) if ref in change.gone]
        for (ref, name), owner in uses.named.items():
            if name.partition(".")[0] in change.tables.lost(ref) and not (
                owner.origin is Origin.DBT and owner.name in still_made
            ):
                causes.append(change.tables.causes([ref], f'"{name}"'))
        if causes:
            path, message = (
                change.files.of_concept(definition.concept),
                f"The definition `{definition.name}` breaks.",
            )
            yield Finding("broken-definition", path, f"{message} {causes[0]}", "Change it too.", "error")


def accepted_queries(change: Change) -> Iterator[Finding]:
    for query in queries_on(change.graph, [*change.gone, *change.tables.reshaped]):
        reading = ReadQuery(change.tables, query.sql, {})
        causes = [change.gone[ref] for ref in reading.reads if ref in change.gone and reading.query]
        if problems := causes or _problems(reading, reading.before):
            path, message = (
                change.files.of_concept(query.concept),
                f"This accepted query breaks. {problems[0]}",
            )
            yield Finding("broken-query", path, message, "Change it too.", "error", query.line)


DEPENDENTS: tuple[Callable[[Change], Iterator[Finding]], ...] = (
    tests,
    metrics,
    exposures,
    definitions,
    accepted_queries,
)
