"""The labels of a table that names things or kinds, such as products, cities or diagnoses."""

from collections.abc import Iterator
from statistics import median

from reference_agent.catalog import Kind, Table
from reference_agent.catalog.dialect import word_set
from reference_agent.catalog.privacy import Privacy
from reference_agent.catalog.words import singular, singulars, words
from reference_agent.engines.protocol import Source
from reference_agent.evidence.privacy.columns import reason_in_values, screened_rows
from reference_agent.evidence.privacy.names import (
    has_the_word_name,
    is_identifier,
    is_of_people,
    is_person,
    named_as_private,
    subject_of,
)
from reference_agent.evidence.privacy.sensitive import is_about_people
from reference_agent.evidence.traps.subject import Field, Subject

MOST_ROWS = 10_000

_MOST_COLUMNS = 3
_NARROW = 6  # columns, of a table in which any text that tells the rows apart is a label
_LEAST_DISTINCT = 0.5  # of the rows; things may share a name, as a product does in each size
_LONGEST_USUAL_LABEL = 80
_MOST_SENTENCES = 0.2  # of the values
_LABELS = word_set("label title description desc descr caption")
# Those with whom one does business. Their names are no personal data, but are as much a secret.
_ACCOUNTS = word_set("""
    account advertiser business company counterparty dealer distributor employer firm household merchant org
    organisation organization partner party provider reseller supplier tenant vendor workspace
""")


def label_columns(subject: Subject) -> list[Field]:
    """None, unless the table is a lookup of things or kinds."""
    profile = subject.profile
    is_personal = any(each.of_people for each in profile.columns.values())
    if not 1 < subject.rows <= MOST_ROWS or profile.scope or is_personal or is_of_parties(subject.table):
        return []
    is_parent = any(join.to_table == subject.table.ref for join in subject.joins)
    if not (is_parent or profile.key):
        return []
    # Where a profile lists all values, they are found there.
    texts = (
        field
        for field in subject.fields
        if field.kind is Kind.TEXT and len(field.column.path) == 1 and not field.is_time
        if not (field.figures.private or field.figures.values_are_complete)
        if field.distinct >= _LEAST_DISTINCT * subject.rows
    )
    return [field for field in texts if _is_label(field)][:_MOST_COLUMNS]


def is_of_parties(table: Table) -> bool:
    """Whether its rows are people or accounts, or belong to some, who may then have named them."""
    owners = (words(column.name)[-2:-1] for column in table.columns if is_identifier(table, column))
    said = (*subject_of(table.name)[-1:], *(word for owner in owners for word in owner if word == "account"))
    is_of_accounts = any(not _ACCOUNTS.isdisjoint(singulars(word)) for word in said)
    # A thing may have a `composer` or an `owner_name`, but no phone or birthday.
    endings = ("".join(words(name)[-1:]) for name in named_as_private(table.name, table.columns))
    has_contacts = any(not (is_person(word) or word in ("name", "by")) for word in endings)
    return is_of_accounts or has_contacts or is_of_people(table) or is_about_people(table)


def read_labels(
    subject: Subject, fields: list[Field], source: Source, privacy: Privacy
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each of these columns with its values, if they pass the screening. The rows cost nothing."""
    table, columns = subject.table, [field.column for field in fields]
    rows = screened_rows(source, table, columns, subject.profile, privacy, MOST_ROWS)
    for field in fields:
        values = sorted({value for row in rows if isinstance(value := row.get(field.name), str)})
        # `--public-column` makes no label of free text, or of people's names.
        if not values or _are_prose(values) or reason_in_values(table, field.name, values, False):
            continue
        # One that was cut short cannot be shown as it is spelt.
        labels = tuple(value for value in values if not value.endswith("…") and any(map(str.isalpha, value)))
        if labels:
            yield field.name, labels


def _are_prose(values: list[str]) -> bool:
    sentences = sum(value.endswith((".", "。", "…")) for value in values)
    return sentences > _MOST_SENTENCES * len(values) or median(map(len, values)) > _LONGEST_USUAL_LABEL


def _is_label(field: Field) -> bool:
    table, last = field.subject.table, "".join(field.words[-1:])
    if has_the_word_name(field.name) or last in _LABELS:
        return True
    if field.parent or is_identifier(table, field.column):
        return False
    is_narrow = len(table.columns) <= _NARROW and any(f.is_referred_to for f in field.subject.fields)
    return singular(last) in map(singular, words(table.name)) or (is_narrow and not field.is_identifier)
