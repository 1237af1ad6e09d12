"""The step by which what a person made private stays so, until a person releases it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from reference_agent.catalog import Measurement, Reason, Table, TableRef
from reference_agent.catalog.privacy import Choice, Privacy
from reference_agent.documents.reading.view import BundleView
from reference_agent.evidence.privacy.columns import choices_on, private_columns, released_columns
from reference_agent.okf.schema import schema_entries
from reference_agent.pipeline.run import Run
from reference_agent.store.choices import keeps_choices, with_remembered
from reference_agent.store.ownership import stored_record
from reference_agent.store.quoting import ALL_VALUES


def recalled(run: Run, stored: Mapping[TableRef, Measurement], ids: Mapping[TableRef, str]) -> Privacy:
    """The run's flags with the bundle's earlier choices. `ids` has every table, also those that are gone."""
    state, documents = run.workspace.state, run.workspace.concepts
    privacy = with_remembered(run.privacy, state)
    if keeps_choices(state):
        return privacy
    # Until a bundle has its own record of them, they show only in what it withholds.
    chosen = [
        f"{ref}.{name}"
        for ref, measured in stored.items()
        for name, figures in measured.profile.columns.items()
        if figures.private is Reason.CHOICE
    ]
    unmeasured = {
        name: documents[name] for ref, name in ids.items() if name in documents and ref not in stored
    }
    for catalog in BundleView(unmeasured).catalogs:
        for concept_id, table in catalog.by_id.items():
            explained = private_columns(table, privacy)
            entries = (
                each for each in schema_entries(documents[concept_id].body) if each.name not in explained
            )
            chosen += (f"{table.ref}.{each.name}" for each in entries if each.values.startswith("private"))
    records = (stored_record(state, name) for name in run.catalog.by_id)
    had_no_samples = any(ALL_VALUES in record.withheld for record in records if record)
    return replace(
        privacy,
        remembered=(*privacy.remembered, *map(Choice, chosen)),
        no_samples=privacy.no_samples or (had_no_samples and not privacy.samples),
    )


def updated(privacy: Privacy, tables: Iterable[Table]) -> Privacy:
    """With the run's `--private-column` added to the choices, and its `--public-column` taken out of them."""
    ended = set(map(str.casefold, privacy.public_columns))
    kept = (choice for choice in privacy.remembered if choice.glob.casefold() not in ended)
    choices = {choice.glob.casefold(): choice for choice in (*kept, *map(Choice, privacy.private_columns))}
    privacy = replace(privacy, remembered=tuple(choices.values()))
    for table in tables:
        for name in released_columns(table, privacy):
            for choice in choices_on(table, table.by_name[name], privacy):
                key = choice.glob.casefold()
                released = {*choices[key].released, f"{table.ref}.{name}"}
                choices[key] = replace(choice, released=tuple(sorted(released)))
    return replace(privacy, remembered=tuple(choices.values()))
