"""A definition in words, and as a person would write it."""

import json
from dataclasses import replace

from reference_agent.catalog import Origin
from reference_agent.catalog.claims import Edit
from reference_agent.catalog.definitions import Definition
from reference_agent.documents.definitions.fields import as_field
from reference_agent.okf.markup import code, one_line


def in_words(definition: Definition) -> str:
    table = code(definition.table) if definition.table else "no table"
    what = f"{code(definition.measure)} of {table}" if definition.measure else f"the rows of {table}"
    what = code(definition.formula) if definition.formula else what
    return what + (f" where {code(one_line(definition.filter))}" if definition.filter else "")


def as_a_persons(definition: Definition) -> dict[str, str | bool]:
    return as_field(replace(definition, origin=Origin.PERSON, unreviewed=False))


def definition_edit(definition: Definition | None) -> Edit:
    """None removes a page's definition."""
    return Edit("definition", json.dumps(as_a_persons(definition), ensure_ascii=False) if definition else "")
