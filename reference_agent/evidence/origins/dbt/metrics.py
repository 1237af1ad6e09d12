"""dbt's metrics as definitions. One that no definition can express is only described."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import sqlglot
from sqlglot import exp

from reference_agent.catalog import Origin, Table, TableRef
from reference_agent.catalog.claims import Claim, Metric, Place
from reference_agent.catalog.definitions import Definition, definition_name
from reference_agent.catalog.graphs import reachable
from reference_agent.engines.statements import PARSER_ERRORS
from reference_agent.evidence.origins.dbt.aggregates import NoDefinition, aggregate
from reference_agent.evidence.origins.dbt.meaning import as_prose
from reference_agent.evidence.origins.dbt.project import Project
from reference_agent.evidence.origins.dbt.semantic_layer import (
    DependsOn,
    Element,
    Input,
    MetricFilter,
    MetricNode,
    MetricParams,
    SemanticModel,
)
from reference_agent.sql.trees import with_columns_as

MOST_NESTED = 30  # metrics within each other, which also ends a circle of them

_TEMPLATE = re.compile(
    r"\{\{\s*(?P<kind>Dimension|TimeDimension|Entity)\(\s*['\"](?P<name>\w+)['\"]\s*"
    r"(?:,\s*(?:time_granularity_name\s*=\s*)?['\"](?P<grain>\w+)['\"]\s*)?"
    r"(?:,\s*entity_path\s*=\s*\[(?P<path>[\w\s,'\"]*)\]\s*)?\)"
    r"(?:\.grain\(['\"](?P<late_grain>\w+)['\"]\))?\s*\}\}"
)
_GRAINS = ("second", "minute", "hour", "day", "week", "month", "quarter", "year")

_Measured = tuple[SemanticModel, Element]


def metric_claims(project: Project) -> Iterator[Claim]:
    """A hidden metric, or a bare measure, is among them only if a formula needs it."""
    layer = _SemanticLayer(project)
    shown = [node.name for node in project.manifest.metrics.values() if not node.type_params.is_private]
    for name in sorted(reachable(shown, layer.needs), key=layer.ids.__getitem__):
        node = layer.metrics[name]
        try:
            definition, reason = layer.definition(name), ""
        except NoDefinition as error:
            definition, reason = None, f" It has no query here, since {error}."
        if refs := layer.tables_under(name):
            title, description = node.label or node.name, as_prose(node.description)
            metric = Metric(name, title, description, definition, _in_words(node) + reason, tuple(refs[1:]))
            yield Claim(refs[0], metric, Origin.DBT, Place(layer.ids[name], name))


def _in_words(node: MetricNode) -> str:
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
    is_padded = params.join_to_timespine or (params.measure and params.measure.join_to_timespine)
    padding = " dbt also lists the periods that have no rows; its query here does not." if is_padded else ""
    return f"A {node.type or 'dbt'} metric{measure}.{padding}"


def _parts(node: MetricNode) -> list[Input]:
    params = node.type_params
    if node.type == "ratio" and params.numerator and params.denominator:
        return [params.numerator, params.denominator]
    return params.metrics or [] if node.type == "derived" else []


class _SemanticLayer:
    """The project's semantic layer, by name."""

    def __init__(self, project: Project) -> None:
        manifest = project.manifest
        self._project, self._dialect = project, project.catalog.dialect
        self._models = {model.name: model for model in manifest.semantic_models.values()}
        self._measures = {m.name: (model, m) for model in self._models.values() for m in model.measures or ()}
        self._made: dict[str, Definition] = {}
        self._joined: dict[str, list[TableRef]] = {}  # the parents that each metric's filters read
        nodes = {
            f"{model_id}.{measure.name}": MetricNode(
                measure.name, DependsOn([model_id]), type="simple", type_params=MetricParams(measure=used)
            )
            for model_id, model in manifest.semantic_models.items()
            for measure, used in ((each, Input(each.name)) for each in model.measures or ())
        } | manifest.metrics
        self.metrics = {node.name: node for node in nodes.values()}
        self.ids = {node.name: node_id for node_id, node in nodes.items()}

    def tables_under(self, name: str) -> list[TableRef]:
        """The tables that a metric rests on, through other metrics and semantic models."""
        manifest, tables = self._project.manifest, self._project.tables

        def inputs(node_id: str) -> list[str]:
            node = manifest.metrics.get(node_id) or manifest.semantic_models.get(node_id)
            return node.inputs if node else []

        names = reachable([name], self.needs)
        below = reachable([node_id for each in names for node_id in self.metrics[each].inputs], inputs)
        joined = (ref for each in names for ref in self._joined.get(each, ()))
        return list(dict.fromkeys([*(tables[each].ref for each in below if each in tables), *joined]))

    def needs(self, name: str) -> list[str]:
        """The metrics that its definition names."""
        try:
            self.definition(name)
        except NoDefinition:
            return []
        return [part.name for part in _parts(self.metrics[name])]

    def definition(self, name: str, depth: int = 0) -> Definition:
        if depth > MOST_NESTED:
            raise NoDefinition("it is defined by itself")
        if name not in self.metrics:
            raise NoDefinition(f"the manifest lacks `{name}`")
        if name not in self._made:
            node = self.metrics[name]
            blank = Definition(definition_name(name), origin=Origin.DBT)
            if _parts(node):
                self._made[name] = replace(blank, formula=self._formula(node, [], name, depth))
            else:
                self._made[name] = self._simple(blank, node)
        return self._made[name]

    def _simple(self, blank: Definition, node: MetricNode) -> Definition:
        if node.type != "simple":
            is_conversion = node.type == "conversion"
            why = "it matches events in a window of time" if is_conversion else ""
            raise NoDefinition(why or "its value depends on a period that a question must choose")
        params, (model, measure) = node.type_params, self._measure(node)
        used = params.measure or Input("")
        fill = used.fill_nulls_with if params.fill_nulls_with is None else params.fill_nulls_with
        total, time = aggregate(measure, self._dialect), _time(model, measure)
        return replace(
            blank,
            table=self._table(model).ref,
            measure=total if fill is None else f"COALESCE({total}, {fill})",
            filter=self._condition((model, measure), [node.filter, used.filter], node.name),
            time=time.sql if time else "",
        )

    def _formula(self, node: MetricNode, filters: list[MetricFilter | None], user: str, depth: int) -> str:
        """A filter goes down to each simple metric, since it may mean other columns for each."""

        def term(part: Input) -> str:
            if part.offset_window or part.offset_to_grain:
                raise NoDefinition("it compares periods that a question must choose")
            name = self._dialect.quote(self.definition(part.name, depth + 1).name)
            inner, narrowing = self.metrics[part.name], [*filters, node.filter, part.filter]
            if not any(each and each.where_filters for each in narrowing):
                return name
            if _parts(inner):
                return f"({self._formula(inner, narrowing, user, depth + 1)})"
            return f"FILTERED({name}, {self._condition(self._measure(inner), narrowing, user)})"

        terms = [((part.alias or part.name).casefold(), term(part)) for part in _parts(node)]
        if node.type == "ratio":
            return " / ".join(text for _, text in terms)
        named = dict(terms)
        return self._respelled(str(node.type_params.expr), lambda name: named.get(name.name.casefold()))

    def _measure(self, node: MetricNode) -> _Measured:
        params = node.type_params
        if params.measure and params.measure.name in self._measures:
            return self._measures[params.measure.name]
        if (given := params.metric_aggregation_params) and given.semantic_model in self._models:
            return self._models[given.semantic_model], replace(given, name=node.name, expr=params.expr)
        raise NoDefinition("the manifest lacks its measure")

    def _table(self, model: SemanticModel) -> Table:
        if table := self._project.tables.get(model.node_id):
            return table
        raise NoDefinition(f"the table of `{model.name}` is not in this bundle")

    def _condition(self, measured: _Measured, filters: list[MetricFilter | None], user: str) -> str:
        """The filters as SQL over the rows of a measure. `user` is the metric that is being defined."""
        templates = [c.where_sql_template.strip() for found in filters if found for c in found.where_filters]
        conditions = list(dict.fromkeys(self._filled(text, measured, user) for text in templates))
        return " AND ".join(f"({text})" if len(conditions) > 1 else text for text in conditions)

    def _filled(self, template: str, measured: _Measured, user: str) -> str:
        text = _TEMPLATE.sub(lambda match: self._value(match, measured, user), template)
        if "{{" in text or "{%" in text:
            raise NoDefinition("its filter is a template that only dbt can fill in")
        return self._respelled(text, lambda _: None) if "--" in text else text  # a comment would swallow more

    def _value(self, match: re.Match[str], measured: _Measured, user: str) -> str:
        """The SQL for `Dimension('entity__name')`. A parent's column has the way to it in front."""
        path: list[str] = re.findall(r"\w+", match["path"] or "") + match["name"].split("__")
        name = path.pop()
        grain = match["grain"] or match["late_grain"]
        if path and name in _GRAINS and match["kind"] != "Entity" and not self._is_entity(path[-1]):
            name, grain = path.pop(), name
        time = _time(*measured) if name == "metric_time" else None
        found = ([], time) if time else self._found(measured[0], path, name, match["kind"], user)
        if not found:
            raise NoDefinition(f"no join of the project leads to `{match['name']}`")
        steps, element = found
        way = "".join(f"{self._dialect.quote(step)}." for step in steps)
        sql = self._respelled(element.sql, lambda name: way + name.sql(self._dialect.name))
        if grain := grain or (element.type_params or {}).get("time_granularity"):
            value, unit = exp.Var(this=sql), exp.var(grain.upper())
            tree = exp.Date(this=value) if grain == "day" else exp.TimestampTrunc(this=value, unit=unit)
            return tree.sql(self._dialect.name)
        return sql if re.fullmatch(r'[\w."`]+', sql) else f"({sql})"

    def _is_entity(self, name: str) -> bool:
        return any(name in model.own_entities for model in self._models.values())

    def _found(
        self, model: SemanticModel, path: list[str], name: str, kind: str, user: str
    ) -> tuple[list[str], Element] | None:
        """The columns that join, and the element that they lead to."""
        if not path or (len(path) == 1 and path[0] in model.own_entities):
            elements = model.entities if kind == "Entity" else model.dimensions
            if element := _named(elements, name):
                return [], element
        via = _named(model.entities, path[0]) if path else None
        column = via and self._project.known_column(self._table(model), via.sql)
        for parent in self._models.values():
            is_next = parent is not model and _named(parent.keys, path[0] if path else "")
            if column and is_next and (found := self._found(parent, path[1:], name, kind, user)):
                self._joined.setdefault(user, []).append(self._table(parent).ref)
                return [column, *found[0]], found[1]
        return None

    def _respelled(self, sql: str, new_text: Callable[[exp.Column], str | None]) -> str:
        """With other text in the place of some names, and without comments."""
        try:
            tree = sqlglot.parse_one(sql, dialect=self._dialect.name)
        except PARSER_ERRORS:
            raise NoDefinition("its SQL cannot be read") from None
        return with_columns_as(tree, new_text).sql(self._dialect.name, comments=False)


def _named(elements: list[Element] | None, name: str | None) -> Element | None:
    return next((element for element in elements or () if element.name == name), None)


def _time(model: SemanticModel, measure: Element) -> Element | None:
    return _named(model.dimensions, model.time_of(measure))
