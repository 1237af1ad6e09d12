"""A measure of dbt's as an aggregate in SQL."""

from reference_agent.catalog import Dialect
from reference_agent.evidence.origins.dbt.semantic_layer import Element

_AGGREGATES = {
    "sum": "SUM({})",
    "min": "MIN({})",
    "max": "MAX({})",
    "average": "AVG({})",
    "count": "COUNT({})",
    "count_distinct": "COUNT(DISTINCT {})",
    "sum_boolean": "SUM(CASE WHEN {} THEN 1 ELSE 0 END)",
}


class NoDefinition(Exception):
    """No definition can express the metric. The message says why."""


def aggregate(measure: Element, dialect: Dialect) -> str:
    params, value = measure.agg_params or {}, measure.sql + "\n" * ("--" in measure.sql)
    if measure.non_additive_dimension:
        raise NoDefinition(f"`{measure.name}` cannot be added up over time")
    share = 0.5 if measure.agg == "median" else params.get("percentile")
    if measure.agg in ("median", "percentile") and isinstance(share, int | float):
        is_discrete = bool(params.get("use_discrete_percentile"))
        if not dialect.percentiles_need_window:
            return f"PERCENTILE_{'DISC' if is_discrete else 'CONT'}({share}) WITHIN GROUP (ORDER BY {value})"
        if params.get("use_approximate_percentile"):
            return f"APPROX_QUANTILES({value}, 1000)[OFFSET({round(share * 1000)})]"
        return _from_an_array(value, share, is_discrete)
    if measure.agg not in _AGGREGATES:
        raise NoDefinition(f"the aggregation `{measure.agg}` is not known")
    return _AGGREGATES[measure.agg].format(value)


def _from_an_array(value: str, share: float, is_discrete: bool) -> str:
    """An exact percentile where there is no aggregate for it."""

    def at(offset: str) -> str:
        return f"ARRAY_AGG({value} IGNORE NULLS ORDER BY {value})[SAFE_OFFSET(CAST({offset} AS INT64))]"

    if is_discrete:
        return at(f"GREATEST(CEIL({share} * COUNT({value})) - 1, 0)")
    place = f"{share} * (COUNT({value}) - 1)"
    low, high = at(f"FLOOR({place})"), at(f"CEIL({place})")
    return f"{low} + ({place} - FLOOR({place})) * ({high} - {low})"
