"""Take a model's text out of a document, because it may quote a value that has become private."""

import re
from collections.abc import Callable, Collection, Iterable, Set

from reference_agent.catalog import Table
from reference_agent.documents.descriptions.guesses import is_declared, is_set_by_dictionary
from reference_agent.documents.tables.claims import QUERIES_IN_USE
from reference_agent.documents.tables.concepts import keep_queries
from reference_agent.documents.tables.patterns import ALL_ROWS
from reference_agent.documents.tables.schema_table import SchemaTable
from reference_agent.okf import links, markdown, markup
from reference_agent.store.body import QUERIES
from reference_agent.store.draft import OVERVIEW, Draft
from reference_agent.store.ownership import Record, digest
from reference_agent.store.quoting import ALL_VALUES
from reference_agent.store.state import fingerprint

_FIELDS = ("title", "description", "tags")
_TABLES = "Tables"
_LISTED = f"link:{_TABLES}"
_AS_OF = re.compile(r"\br\w+")
_SHORTEST_VALUE = 3  # characters; anything shorter occurs by chance


def marks(columns: Iterable[tuple[str, str]]) -> set[str]:
    """How a record names these columns among those whose values the model has seen."""
    return {fingerprint(table, name.casefold())[:8] for table, name in columns}


def finder(values: Iterable[str]) -> re.Pattern[str] | None:
    """Finds any of these values as a whole word."""
    telling = sorted((each for each in values if len(each) >= _SHORTEST_VALUE), key=len, reverse=True)
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(map(re.escape, telling))})(?![^\W_])") if telling else None


def note_seen(draft: Draft, columns: Iterable[tuple[str, str]], retired: Set[str]) -> None:
    """Call it once the model has written. It was shown its earlier text, so what it saw then counts too."""
    earlier = filter(_is_a_column, draft.record.seen.split())
    own = [f"t{fingerprint(by_the_model(draft))[:6]}", _as_of(retired)]
    draft.record.seen = " ".join([*own, *sorted({*earlier, *marks(columns)})])


def note_cleared(draft: Draft, retired: Set[str]) -> None:
    """The model's text has been found to quote none of the values that are going."""
    if draft.record.seen:
        draft.record.seen = _AS_OF.sub(_as_of(retired), draft.record.seen)


def is_from_before(record: Record, retired: Set[str]) -> bool:
    """Whether the model wrote on a branch that still had values which have since gone from the document."""
    return any(mark != _as_of(retired) for mark in _AS_OF.findall(record.seen))


def is_unaccounted(draft: Draft) -> bool:
    """Whether a merge has kept the model's overview, but not the record of what it had seen."""
    has_overview = draft.owns_section(OVERVIEW) and bool(draft.section_text(OVERVIEW))
    return has_overview and not (draft.record.inputs or draft.record.seen)


def saw_values(record: Record) -> bool:
    return ALL_VALUES not in record.withheld or any(map(_is_a_column, record.seen.split()))


def by_the_model(draft: Draft) -> str:
    """All its text that nobody has edited, without markdown's escapes."""
    if not (draft.record.inputs or draft.record.seen):
        return ""
    schema = SchemaTable(draft)
    texts = [str(draft.document.fields.get(key)) for key in _FIELDS if draft.owns_field(key)]
    texts += (draft.section_text(title) for title in (OVERVIEW, QUERIES) if draft.owns_section(title))
    texts += (schema.segments(name)[0] for name in _guessed(draft, schema))
    return "\n".join(texts).replace("\\", "")


def reclaim(draft: Draft, retired: Set[str]) -> bool:
    """Take back as the tool's any text that was removed, and that a merge has brought back. True if any."""
    schema = SchemaTable(draft)
    present = {f"field:{key}": draft.field_hash(key) for key in _FIELDS}
    present |= {f"section:{title}": digest(draft.section_text(title)) for title in (OVERVIEW, QUERIES)}
    present |= {f"column:{name}": digest(schema.cell(name)) for name in schema.types}
    for block in draft.body.content(_TABLES):
        for target in markdown.link_targets(block.text)[:1]:
            present[f"{_LISTED}:{links.id_of(links.resolve(draft.path, target))}"] = digest(block.text)
    returned = {
        part: found for part, found in present.items() if found in retired and found != draft.memo(part)
    }
    draft.record.parts |= returned
    if (rows := draft.body.find(ALL_ROWS)) and not any(
        key.startswith(ALL_ROWS) for key in draft.record.measured
    ):
        for block in [block for block in rows.content if digest(block.text.partition("\n")[0]) in retired]:
            rows.remove(block)
            returned[ALL_ROWS] = ""
        draft.body.drop_if_empty(rows)
    return bool(returned)


def from_table(draft: Draft, table: Table, retired: Set[str]) -> None:
    """Code writes its plain version in its place, and the model is asked anew."""
    reclaim(draft, retired)
    schema = SchemaTable(draft)
    schema.describe(dict.fromkeys(_guessed(draft, schema), ""))
    schema.save()
    _forget(draft, table.name, f"Table of {markup.count(len(table.columns), 'column')}.")


def from_dataset(draft: Draft, tables: Collection[str], is_quoting: bool, retired: Set[str]) -> None:
    """If it quotes a value, or lists one of these tables, which are given by their ids."""
    before = dict(draft.record.parts)
    is_quoting |= reclaim(draft, retired)
    lines = draft.own_items(_TABLES, _LISTED)
    due = [
        name for name in lines if name in tables or draft.memo(key := f"{_LISTED}:{name}") != before.get(key)
    ]
    if not (due or is_quoting):
        note_cleared(draft, retired)
        return
    if draft.record.inputs or draft.record.seen or is_quoting:
        _forget(draft, draft.id.rpartition("/")[2], "A dataset and its tables.")
    bare = {name: lines[name].partition("): ")[0].removesuffix(")") + ")" for name in due}
    draft.put_items(_TABLES, _LISTED, lines | bare)


def from_answer(draft: Draft, secrets: re.Pattern[str]) -> None:
    """What a model saved or wrote over MCP cannot be written again, so it only loses the values."""
    contributed = [name for name in draft.record.parts if name.startswith("contributed:")]
    for part in (name.removeprefix("contributed:") for name in contributed):
        kind, _, name = part.partition(":")
        with draft.contributing(part):
            if kind == "section":
                draft.put_section(name, secrets.sub("…", draft.section_text(name)))
            elif kind == "field" and isinstance(text := draft.document.fields.get(name), str):
                draft.put_field(name, secrets.sub("…", text))


def drop_queries(draft: Draft, is_exposing: Callable[[str], bool]) -> None:
    for title in (QUERIES, QUERIES_IN_USE):
        keep_queries(draft, title, lambda sql: not is_exposing(sql))


def _as_of(retired: Set[str]) -> str:
    return f"r{fingerprint(sorted(retired))[:6]}"


def _is_a_column(mark: str) -> bool:
    return mark[0] not in "tr"


def _guessed(draft: Draft, schema: SchemaTable) -> list[str]:
    return [name for name in schema.types if schema.owns(name) and not is_declared(draft, name)]


def _forget(draft: Draft, name: str, description: str) -> None:
    draft.record.inputs = draft.record.seen = ""
    draft.put_field("title", markup.one_line(name))
    if not (is_declared(draft) or is_set_by_dictionary(draft)):
        draft.put_field("description", description)
    draft.put_field("tags", None)
    draft.put_section(OVERVIEW, "")
    draft.put_section(QUERIES, "")
