"""The documents of tables and datasets: what code states, and where the model's prose goes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from reference_agent.catalog import Catalog, Dataset, Dialect, Join, Measurement, Table, TableRef
from reference_agent.catalog.claims import Description, Objection, RowRule
from reference_agent.catalog.detection import Detected
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.documents.descriptions.conflicts import note_source
from reference_agent.documents.descriptions.guesses import (
    is_documented,
    is_set_by_dictionary,
    put_declared,
    withdraws_description,
)
from reference_agent.documents.descriptions.labels import adds_nothing, is_only_labelled
from reference_agent.documents.reading.schemas import TABLE_KEY
from reference_agent.documents.retirement import restore
from reference_agent.documents.tables import facts
from reference_agent.documents.tables.layers import LAYER_KEY, layer_of
from reference_agent.documents.tables.patterns import ColumnNotes, put_lookup
from reference_agent.documents.tables.prominence import order_tables, prominence_of_dataset
from reference_agent.documents.tables.schema_table import SchemaTable
from reference_agent.evidence.review import unknown_names
from reference_agent.okf import markdown, markup
from reference_agent.okf.document import Document
from reference_agent.okf.index import PROMINENCE_KEY
from reference_agent.store.body import QUERIES
from reference_agent.store.draft import OVERVIEW, Draft
from reference_agent.store.quoting import ALL_VALUES

Query = tuple[str, str]  # title and SQL


@dataclass
class Prose:
    """What is said of a concept. All of it has passed the guards; an empty piece was not given."""

    title: str = ""
    description: str = ""
    overview: str = ""
    tags: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    queries: list[Query] = field(default_factory=list)
    joins: list[Join] = field(default_factory=list)
    rules: list[RowRule] = field(default_factory=list)  # not yet tested against the data
    objections: list[Objection] = field(default_factory=list)
    read: set[TableRef] = field(default_factory=set)  # the tables that the model looked up


def explanations(prose: Prose, table: Table) -> list[Description]:
    """Of the columns whose declared description is only a label. They stand beside it, as notes."""
    texts = ((c, markdown.plain(prose.columns.get(c.name, ""))) for c in table.columns if is_only_labelled(c))
    return [Description(text, c.name) for c, text in texts if not adds_nothing(text, c.name, c.description)]


def withheld_columns(knowledge: Knowledge, measured: Measurement) -> list[str]:
    private = [name for name, figures in measured.profile.columns.items() if figures.private]
    if knowledge.privacy.no_samples:
        private.append(ALL_VALUES)
    return sorted({*private, *measured.private})


def state_table(
    draft: Draft,
    knowledge: Knowledge,
    table: Table,
    measured: Measurement,
    detected: Detected,
    notes: Mapping[str, ColumnNotes],
    dataset_id: str,
) -> None:
    """Write all that code knows of a table. Doing so again changes nothing."""
    table = replace(table, view_sql=knowledge.view_sql.get(table.ref, ""))
    draft.record.withheld = withheld_columns(knowledge, measured)
    draft.record.of_people = sorted(name for name, each in measured.profile.columns.items() if each.of_people)
    _identify(
        draft, f"{knowledge.catalog.dialect.engine} Table", table.resource, table.name, table.description
    )
    draft.document.set(TABLE_KEY, table.ref)
    with draft.only_figures():
        draft.put_field(LAYER_KEY, str(knowledge.layers.get(table.ref, "")))
    facts.put_facts(draft, facts.table_facts(draft, knowledge.catalog, table, measured, dataset_id))

    schema = SchemaTable(draft)
    before = schema.types
    schema.measure(facts.measured_rows(table, measured.profile, notes))
    put_declared(draft, schema, table)
    schema.save()
    put_lookup(draft, detected.patterns.lookup)
    if withdraws_description(draft, table):
        draft.put_field("description", _plain_description(table, measured))
    note_source(draft, table)

    if not draft.record.inputs:
        with draft.only_figures():
            if not (table.description.strip() or is_set_by_dictionary(draft)):
                draft.put_field("description", _plain_description(table, measured))
            draft.put_section(QUERIES, _queries_text([detected.starter] if detected.starter else []))
    elif before != schema.types:
        drop_broken_queries(draft, knowledge.catalog)


def state_dataset(draft: Draft, dataset: Dataset, dialect: Dialect, tables: dict[str, Document]) -> None:
    """Write all that code knows of the dataset, given its tables' documents by id."""
    _identify(draft, f"{dialect.engine} Dataset", dataset.resource, dataset.name, dataset.description)
    if not draft.record.inputs and not dataset.description.strip():
        draft.put_field(
            "description", markup.one_line(f"The {dialect.dataset_noun} {dataset.name} and its tables.")
        )
    note_source(draft, dataset)
    facts.put_facts(draft, facts.dataset_facts(dataset, dialect))
    lines = {}
    for concept_id, document in sorted(tables.items()):
        link = draft.link(document.text(TABLE_KEY) or document.text("title"), concept_id)
        link += f" ({layer})" if (layer := layer_of(document)) else ""
        description = markup.literal(document.text("description"))
        lines[concept_id] = f"{link}: {description}" if description else link
    draft.put_links("Tables", lines)
    order_tables(draft, tables)
    with draft.only_figures():
        draft.put_field(PROMINENCE_KEY, prominence_of_dataset(tables.values()) or None)


def put_prose(
    draft: Draft, prose: Prose, subject: Table | Dataset, inputs: str, starter: Query | None
) -> None:
    """Write the model's pieces. Where it gave none, what stood before stays."""
    is_outranked = subject.description.strip() or is_set_by_dictionary(draft)
    description = "" if is_outranked else prose.description
    for key, value in (("title", prose.title), ("description", description), ("tags", prose.tags)):
        if value:
            draft.put_field(key, value)
    if prose.overview:
        draft.put_section(OVERVIEW, prose.overview)
    if isinstance(subject, Table):
        schema = SchemaTable(draft)
        declared = {column.name for column in subject.columns if column.description.strip()}
        open_columns = (name for name in prose.columns if name in schema and name not in declared)
        # The model is not asked about these, so an earlier guess beside their notes would stay for good.
        documented = (name for name in schema.types if name not in declared and is_documented(schema, name))
        schema.describe({name: prose.columns[name] for name in open_columns} | dict.fromkeys(documented, ""))
        schema.save()
    draft.put_section(QUERIES, _queries_text(prose.queries or ([starter] if starter else [])))
    draft.record.inputs = inputs


def replace_starter(draft: Draft, old: Query | None, new: Query | None) -> None:
    """Swap the starter query, if that is what the document shows and not the model's queries."""
    if draft.section_text(QUERIES) == _queries_text([old] if old else []):
        with draft.only_figures():
            draft.put_section(QUERIES, _queries_text([new] if new else []))


def drop_broken_queries(draft: Draft, catalog: Catalog) -> None:
    """Remove those of the tool's queries that name a table or column which has gone."""
    keep_queries(draft, QUERIES, lambda sql: not unknown_names(sql, catalog))


def keep_queries(draft: Draft, section: str, is_wanted: Callable[[str], bool]) -> None:
    if not draft.owns_section(section):
        return
    text = draft.section_text(section)
    titled = zip(markdown.headings(text), markdown.code_blocks(text), strict=False)
    queries = [(heading.title, block.text) for heading, block in titled]
    sound = [(title, sql) for title, sql in queries if is_wanted(sql)]
    if sound != queries:
        draft.put_section(section, _queries_text(sound))


def _identify(draft: Draft, kind: str, resource: str, name: str, description: str) -> None:
    restore(draft)
    draft.put_field("type", kind)
    draft.put_field("resource", resource)
    if not draft.record.inputs:
        draft.put_field("title", markup.one_line(name))
    if description.strip():
        draft.put_field("description", facts.summary(description))


def _plain_description(table: Table, measured: Measurement) -> str:
    kind = "Sharded table" if table.shards else table.kind.capitalize()
    key = measured.profile.key or table.primary_key
    grain = f", with one row for each {' and '.join(key)}" if key else ""
    width = f" of {markup.count(len(table.columns), 'column')}" if table.columns else ""
    return markup.one_line(f"{kind}{width}{grain}.")


def _queries_text(queries: list[Query]) -> str:
    return "\n\n".join(f"## {markup.literal(title)}\n\n{markup.fenced(sql)}" for title, sql in queries)
