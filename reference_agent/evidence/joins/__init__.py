"""Joins: which ones the data bears out, and how well."""

from reference_agent.evidence.joins.discovery import find_joins
from reference_agent.evidence.joins.overlap import measure_join
from reference_agent.evidence.joins.verdicts import why_not_borne_out
from reference_agent.sql.joins import from_clause, on_clause

__all__ = ["find_joins", "from_clause", "measure_join", "on_clause", "why_not_borne_out"]
