"""A definition as a concept's frontmatter holds it. A person may write one by hand."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches

from reference_agent.catalog import Origin
from reference_agent.catalog.definitions import Definition, definition_name
from reference_agent.okf.document import Document, as_text

DEFINITION_KEY = "x-reference-agent-definition"

PARTS = ("table", "measure", "filter", "time", "formula")
_KEYS = (*PARTS, "origin", "unreviewed")


def as_field(definition: Definition) -> dict[str, str | bool]:
    """With no origin, it is a person's."""
    field: dict[str, str | bool] = {key: text for key in PARTS if (text := getattr(definition, key))}
    if definition.origin is not Origin.PERSON:
        field["origin"] = definition.origin.value
    return field | ({"unreviewed": True} if definition.unreviewed else {})


def name_of(concept_id: str) -> str:
    return definition_name(concept_id.rpartition("/")[2])


def definition_in(concept_id: str, document: Document) -> Definition | None:
    """None if the document has none, or is deprecated. One that is badly written has a `problem`."""
    if DEFINITION_KEY not in document.fields or document.deprecated:
        return None
    entry = document.fields[DEFINITION_KEY]
    if not isinstance(entry, dict):
        problem = f"`{DEFINITION_KEY}` must hold keys, as in `{{table: orders, measure: SUM(total)}}`."
        return Definition(name_of(concept_id), concept=concept_id, problem=problem)
    table, measure, condition, time, formula = (as_text(entry.get(key)).strip() for key in PARTS)
    return Definition(
        name_of(concept_id),
        *(table, measure, condition, time, formula),
        origin=next((origin for origin in Origin if origin == entry.get("origin")), Origin.PERSON),
        unreviewed=entry.get("unreviewed") is True,
        concept=concept_id,
        problem=_problem(entry),
    )


def definitions_in(concepts: Mapping[str, Document]) -> dict[str, list[Definition]]:
    return by_name(filter(None, (definition_in(name, document) for name, document in concepts.items())))


def by_name(definitions: Iterable[Definition]) -> dict[str, list[Definition]]:
    """Of several with one name, the strongest comes first."""
    found: dict[str, list[Definition]] = {}
    for each in sorted(definitions, key=lambda d: (d.unreviewed, d.origin.rank, d.concept)):
        found.setdefault(each.name, []).append(each)
    return found


def _problem(entry: Mapping[object, object]) -> str:
    for key, value in entry.items():
        if key not in _KEYS and value is None:
            return "A comma has split its SQL in two. Put the SQL in quotes."
        if key not in _KEYS:
            near = "".join(f" Did you mean `{name}`?" for name in get_close_matches(str(key), PARTS, n=1))
            return f"`{key}` is none of {', '.join(PARTS)}.{near}"
        if isinstance(value, list | dict):
            return f"Its `{key}` must be text. Put it in quotes."
    return ""
