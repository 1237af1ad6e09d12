"""The parts of dbt's `manifest.json` that define metrics. dbt writes null for most that is absent."""

from dataclasses import dataclass, field
from typing import Any

Fields = dict[str, Any]


@dataclass(slots=True)
class DependsOn:
    nodes: list[str] | None = None
    macros: list[str] | None = None


@dataclass(slots=True)
class Dependent:
    """A named part of the manifest that reads nodes."""

    name: str
    depends_on: DependsOn | None = None
    package_name: str | None = None
    original_file_path: str | None = None

    @property
    def inputs(self) -> list[str]:
        return (self.depends_on and self.depends_on.nodes) or []


@dataclass(slots=True)
class Element:
    """An entity, dimension or measure of a semantic model."""

    name: str
    type: str | None = None
    expr: str | int | float | bool | None = None
    type_params: Fields | None = None
    agg: str | None = None
    agg_params: Fields | None = None
    agg_time_dimension: str | None = None
    non_additive_dimension: Fields | None = None

    @property
    def sql(self) -> str:
        return self.name if self.expr is None else str(self.expr).strip()


@dataclass(slots=True)
class Defaults:
    agg_time_dimension: str | None = None


@dataclass(slots=True)
class SemanticModel(Dependent):
    defaults: Defaults | None = None
    primary_entity: str | None = None
    entities: list[Element] | None = None
    dimensions: list[Element] | None = None
    measures: list[Element] | None = None

    @property
    def node_id(self) -> str:
        return next(iter(self.inputs), "")

    @property
    def keys(self) -> list[Element]:
        return [entity for entity in self.entities or () if entity.type in ("primary", "unique")]

    @property
    def own_entities(self) -> list[str | None]:
        return [self.primary_entity, *(key.name for key in self.keys)]

    def time_of(self, measure: Element) -> str | None:
        """The name of the dimension that dates it."""
        return measure.agg_time_dimension or (self.defaults.agg_time_dimension if self.defaults else None)


@dataclass(slots=True)
class WhereFilter:
    where_sql_template: str


@dataclass(slots=True)
class MetricFilter:
    where_filters: list[WhereFilter] = field(default_factory=list)


@dataclass(slots=True)
class Input:
    """A measure or a metric, as another metric uses it."""

    name: str
    alias: str | None = None
    filter: MetricFilter | None = None
    offset_window: Any = None
    offset_to_grain: Any = None
    fill_nulls_with: int | float | None = None
    join_to_timespine: bool | None = None


@dataclass(slots=True, kw_only=True)
class Aggregation(Element):
    """Newer projects give this in the metric, in place of a measure."""

    name: str = ""
    semantic_model: str
    agg: str


@dataclass(slots=True)
class Accumulation:
    window: Fields | None = None
    grain_to_date: str | None = None
    metric: Input | None = None


@dataclass(slots=True)
class MetricParams(Accumulation):
    measure: Input | None = None

    numerator: Input | None = None
    denominator: Input | None = None
    expr: str | int | None = None
    metrics: list[Input] | None = None
    metric_aggregation_params: Aggregation | None = None
    cumulative_type_params: Accumulation | None = None
    fill_nulls_with: int | float | None = None
    join_to_timespine: bool | None = None
    is_private: bool | None = None  # `hidden: true`: only a part of other metrics


@dataclass(slots=True)
class MetricNode(Dependent):
    label: str | None = None
    description: str | None = None
    type: str | None = None
    type_params: MetricParams = field(default_factory=MetricParams)
    filter: MetricFilter | None = None
