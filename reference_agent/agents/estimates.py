"""Roughly how many tokens a conversation takes, before its first message can be written."""

from typing import NamedTuple

from reference_agent.agents.models import prompt
from reference_agent.catalog import Table
from reference_agent.defaults import BYTES_A_TOKEN
from reference_agent.guards.submission import COLUMNS_PER_BATCH

# In bytes: for a request as with the sample databases, and for an answer as the prompt asks.
_TOOLS = 2_400
_FACTS_AND_JOINS = 1_300
_FIGURES_AND_SAMPLES = 110  # of one column
_LISTING = 2_000  # of the tables in a dataset, or of the concepts in a folder
_PROSE_AND_QUERIES = 2_000
_COLUMN_DESCRIPTION = 130
_SENTENCE = 150


class Cost(NamedTuple):
    calls: int
    input_tokens: int
    output_tokens: int  # without any thinking


def of_table(table: Table, guidance: str) -> Cost:
    calls = -(-len(table.columns) // COLUMNS_PER_BATCH)
    columns = sum(len(c.name) + min(len(c.description), 400) + _FIGURES_AND_SAMPLES for c in table.columns)
    read = calls * (len(prompt("table") + guidance) + _TOOLS + _FACTS_AND_JOINS) + columns
    undescribed = sum(not column.description for column in table.columns)
    return _cost(calls, read, _PROSE_AND_QUERIES + undescribed * _COLUMN_DESCRIPTION)


def of_dataset(guidance: str) -> Cost:
    return _cost(1, len(prompt("table") + guidance) + _TOOLS + _LISTING, _PROSE_AND_QUERIES // 2)


def of_folder(guidance: str) -> Cost:
    return _cost(1, len(prompt("folder") + guidance) + _LISTING // 2, _SENTENCE)


def _cost(calls: int, read: int, written: int) -> Cost:
    return Cost(calls, round(read / BYTES_A_TOKEN), round(written / BYTES_A_TOKEN))
