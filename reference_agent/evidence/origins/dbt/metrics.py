"""dbt's metrics, each as one query for its total over all time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from sqlglot import exp

from reference_agent.catalog import Origin, Table, TableRef
from reference_agent.catalog.claims import Claim, Metric, Place
from reference_agent.catalog.graphs import reachable
from reference_agent.evidence.origins.dbt.meaning import as_prose
from reference_agent.evidence.origins.dbt.project import Project
from reference_agent.evidence.origins.dbt.semantic_layer import (
    Element,
    Input,
    MetricFilter,
    MetricNode,
    SemanticModel,
)
from reference_agent.sql.partitions import any_partition

MAX_PARTS = 30  # of one metric, which also ends a circle of metrics

_AGGREGATES = {
    "sum": "SUM({})",
    "min": "MIN({})",
    "max": "MAX({})",
    "average": "AVG({})",
    "count": "COUNT({})",
    "count_distinct": "COUNT(DISTINCT {})",
    "sum_boolean": "SUM(CASE WHEN {} THEN 1 ELSE 0 END)",
}
_TEMPLATE = re.compile(
    r"\{\{\s*(?P<kind>Dimension|TimeDimension|Entity)\(\s*['\"](?P<name>\w+)['\"]\s*"
    r"(?:,\s*(?:time_granularity_name\s*=\s*)?['\"](?P<grain>\w+)['\"]\s*)?\)"
    r"(?:\.grain\(['\"](?P<late_grain>\w+)['\"]\))?\s*\}\}"
)


class _NoQuery(Exception):
    """One query cannot give the metric. The message says why."""


def metric_claims(project: Project) -> Iterator[Claim]:
    layer = _Layer(project)
    for metric_id, node in sorted(project.manifest.metrics.items()):
        if node.type_params.is_private:
            continue
        tables = layer.tables_under(metric_id)
        writer = _MetricQuery(layer)
        try:
            sql, reason = writer.query(node, node.name, []), ""
        except _NoQuery as error:
            sql, reason = "", f" It has no query here, since {error}."
        if refs := list(dict.fromkeys([*tables, *writer.joined])):
            title, description = node.label or node.name, as_prose(node.description)
            metric = Metric(node.name, title, description, sql, _definition(node) + reason, tuple(refs[1:]))
            yield Claim(refs[0], metric, Origin.DBT, Place(metric_id, node.name))


def _definition(node: MetricNode) -> str:
    params = node.type_params
    if params.numerator and params.denominator:
        return f"The ratio of `{params.numerator.name}` to `{params.denominator.name}`."
    if params.metrics:
        inputs = ", ".join(f"`{m.name}` as `{m.alias}`" if m.alias else f"`{m.name}`" for m in params.metrics)
        return f"Derived as `{params.expr}` from {inputs}."
    measure = f" over the measure `{params.measure.name}`" if params.measure else ""
    accumulation = params.cumulative_type_params or params
    if window := accumulation.window:
        measure += f", in a window of {window.get('count')} × {window.get('granularity')}"
    elif accumulation.grain_to_date:
        measure += f", from the start of each {accumulation.grain_to_date}"
    return f"A {node.type or 'dbt'} metric{measure}."


class _Layer:
    """The project's semantic layer, by name."""

    def __init__(self, project: Project) -> None:
        self.project, self.dialect = project, project.catalog.dialect
        self.models = {model.name: model for model in project.manifest.semantic_models.values()}
        self.metrics = {metric.name: metric for metric in project.manifest.metrics.values()}
        self.measures = {m.name: (model, m) for model in self.models.values() for m in model.measures or ()}

    def table(self, model: SemanticModel) -> Table:
        if table := self.project.tables.get(model.node_id):
            return table
        raise _NoQuery(f"the table of `{model.name}` is not in this bundle")

    def tables_under(self, metric_id: str) -> list[TableRef]:
        """The tables that a metric rests on, through other metrics and semantic models."""
        manifest, tables = self.project.manifest, self.project.tables

        def inputs(name: str) -> list[str]:
            node = manifest.metrics.get(name) or manifest.semantic_models.get(name)
            return node.inputs if node else []

        return [tables[name].ref for name in reachable([metric_id], inputs) if name in tables]


@dataclass
class _MetricQuery:
    """Writes the query of one metric."""

    layer: _Layer
    joined: list[TableRef] = field(default_factory=list)  # the tables that it reads
    parts: int = 0

    def query(self, node: MetricNode, alias: str, filters: list[MetricFilter | None]) -> str:
        self.parts += 1
        if self.parts > MAX_PARTS:
            raise _NoQuery(f"it has more than {MAX_PARTS} parts")
        params, filters, dialect = node.type_params, [*filters, node.filter], self.layer.dialect
        if node.type == "ratio" and params.numerator and params.denominator:
            ratio = f"CAST(numerator AS {dialect.real_type}) / NULLIF(denominator, 0)"
            inputs = {"numerator": params.numerator, "denominator": params.denominator}
            return self._combined(ratio, alias, inputs, filters)
        if node.type == "derived" and params.metrics:
            inputs = {used.alias or used.name: used for used in params.metrics}
            return self._combined(str(params.expr).strip(), alias, inputs, filters)
        accumulation = params.cumulative_type_params or params
        is_total = node.type == "cumulative" and not any(
            each.window or each.grain_to_date for each in (params, accumulation)
        )
        inner = accumulation.metric
        if is_total and inner and inner.name in self.layer.metrics:
            return self.query(self.layer.metrics[inner.name], alias, [*filters, inner.filter])
        if node.type != "simple" and not is_total:
            raise _NoQuery("its value depends on a period that a question must choose")
        fill = params.fill_nulls_with
        if (used := params.measure) and used.name in self.layer.measures:
            fill = used.fill_nulls_with if fill is None else fill
            return self._simple(*self.layer.measures[used.name], alias, [*filters, used.filter], fill)
        if (given := params.metric_aggregation_params) and given.semantic_model in self.layer.models:
            measure = replace(given, name=node.name, expr=params.expr)
            return self._simple(self.layer.models[given.semantic_model], measure, alias, filters, fill)
        raise _NoQuery("the manifest lacks its measure")

    def _combined(
        self, expression: str, alias: str, inputs: dict[str, Input], filters: list[MetricFilter | None]
    ) -> str:
        parts = []
        for number, (name, used) in enumerate(inputs.items(), 1):
            if used.offset_window or used.offset_to_grain:
                raise _NoQuery("it compares periods that a question must choose")
            if used.name not in self.layer.metrics:
                raise _NoQuery(f"the manifest lacks `{used.name}`")
            query = self.query(self.layer.metrics[used.name], name, [*filters, used.filter])
            indented = query.replace("\n", "\n  ")
            parts.append(f"(\n  {indented}\n) AS part_{number}")
        return f"SELECT {expression} AS {self.layer.dialect.quote(alias)}\nFROM " + " CROSS JOIN ".join(parts)

    def _simple(
        self,
        model: SemanticModel,
        measure: Element,
        alias: str,
        filters: list[MetricFilter | None],
        fill: float | None,
    ) -> str:
        table, joins = self.layer.table(model), dict[str, str]()
        templates = [c.where_sql_template.strip() for found in filters if found for c in found.where_filters]
        conditions = [
            _TEMPLATE.sub(lambda match: self._value(match, model, measure, joins), text) for text in templates
        ]
        if any("{{" in text or "{%" in text for text in conditions):
            raise _NoQuery("its filter is a template that only dbt can fill in")
        conditions = list(
            dict.fromkeys(filter(None, [*conditions, any_partition(table, self.layer.dialect)]))
        )
        where = " AND ".join(f"({text})" if len(conditions) > 1 else text for text in conditions)
        total = _aggregate(measure)
        lines = [f"FROM {table.sql_name}", *joins.values(), *([f"WHERE {where}"] if where else [])]
        if self.layer.dialect.percentiles_need_window and (percentile := _percentile(measure)):
            function, share = percentile
            inner = [f"SELECT {function}({measure.sql}, {share}) OVER () AS percentile", *lines]
            total, lines = "MAX(percentile)", ["FROM (", *(f"  {line}" for line in inner), ") AS each_row"]
        total = total if fill is None else f"COALESCE({total}, {fill})"
        return "\n".join([f"SELECT {total} AS {self.layer.dialect.quote(alias)}", *lines])

    def _value(
        self, match: re.Match[str], model: SemanticModel, measure: Element, joins: dict[str, str]
    ) -> str:
        """The SQL for `Dimension('entity__name')`. A dimension of a parent adds to `joins`."""
        *path, name = match["name"].split("__")
        grain = match["grain"] or match["late_grain"]
        if name == "metric_time":
            name = (
                measure.agg_time_dimension or (model.defaults and model.defaults.agg_time_dimension) or name
            )
        own_entities = (model.primary_entity, *(key.name for key in model.keys))
        is_local = not path or (len(path) == 1 and path[0] in own_entities)
        if is_local and (element := _element(model, name, match["kind"])):
            return self._element_sql(element, grain)
        via = _element(model, path[0], "Entity") if len(path) == 1 else None
        for parent in self.layer.models.values():
            key = next((key for key in parent.keys if via and key.name == via.name), None)
            if via and key and (element := _element(parent, name, match["kind"])):
                table = self.layer.table(parent)
                self.joined.append(table.ref)
                # Only new names leave the subquery, so the measure's own columns need no qualifier.
                alias = "__".join(filter(None, (match["name"], grain)))
                value = self._element_sql(element, grain)
                joins[alias] = (
                    f"LEFT JOIN (SELECT {key.sql} AS {alias}__key, {value} AS {alias}"
                    f" FROM {table.sql_name}) AS by_{alias} ON {via.sql} = {alias}__key"
                )
                return alias
        raise _NoQuery(f"its filter on `{match['name']}` is more than one join away")

    def _element_sql(self, element: Element, grain: str | None) -> str:
        sql = element.sql if re.fullmatch(r"[\w.]+", element.sql) else f"({element.sql})"
        grain = grain or (element.type_params or {}).get("time_granularity")
        if not grain:
            return sql
        value = exp.Var(this=sql)
        tree = exp.Date(this=value) if grain == "day" else exp.TimestampTrunc(this=value, unit=exp.var(grain))
        return tree.sql(self.layer.dialect.name)


def _element(model: SemanticModel, name: str, kind: str) -> Element | None:
    elements = model.entities if kind == "Entity" else model.dimensions
    return next((element for element in elements or () if element.name == name), None)


def _percentile(measure: Element) -> tuple[str, float] | None:
    """Its function and share, if it is one."""
    params = measure.agg_params or {}
    if measure.agg == "percentile" and isinstance(share := params.get("percentile"), int | float):
        return "PERCENTILE_DISC" if params.get("use_discrete_percentile") else "PERCENTILE_CONT", share
    return ("PERCENTILE_CONT", 0.5) if measure.agg == "median" else None


def _aggregate(measure: Element) -> str:
    if measure.non_additive_dimension:
        raise _NoQuery(f"`{measure.name}` cannot be added up over time")
    if percentile := _percentile(measure):
        function, share = percentile
        return f"{function}({share}) WITHIN GROUP (ORDER BY {measure.sql})"
    if measure.agg not in _AGGREGATES:
        raise _NoQuery(f"the aggregation `{measure.agg}` is not known")
    return _AGGREGATES[measure.agg].format(measure.sql)
