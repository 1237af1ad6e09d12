"""A stored profile under today's privacy, where the table is not measured again."""

from dataclasses import replace

from reference_agent.catalog import Column, ColumnProfile, Kind, Profile, Table
from reference_agent.catalog.privacy import Privacy
from reference_agent.catalog.quirks import QuirkKind
from reference_agent.evidence.privacy.columns import private_columns, reason_to_withhold, released_columns
from reference_agent.evidence.privacy.rare import as_listed_upstream, without_rare_values


def redacted(table: Table, profile: Profile, privacy: Privacy) -> Profile:
    """A column that the table no longer has is judged by the name that it had."""
    gone = (Column((name,), "", Kind.TEXT) for name in profile.columns if name not in table.by_name)
    table = replace(table, columns=(*table.columns, *gone))
    private, released = private_columns(table, privacy), released_columns(table, privacy)
    columns = {}
    for name, figures in profile.columns.items():
        reason = figures.private or private.get(name)
        if not (reason or name in released):
            reason = reason_to_withhold(table, name, figures, profile.measured_rows)
        if reason or privacy.no_samples:
            quirks = tuple(quirk for quirk in figures.quirks if quirk.kind is not QuirkKind.MARKER)
            of_people = figures.of_people and not reason
            figures = ColumnProfile(figures.null_share, figures.distinct, figures.distinct_is_estimate)
            figures = replace(figures, quirks=quirks, private=reason, of_people=of_people)
        if (table.ref, name) in privacy.of_people and figures.null_share is not None:
            column, listed = table.by_name[name], privacy.of_people[table.ref, name]
            figures = (
                figures if figures.of_people else without_rare_values(column, figures, lambda value: False)
            )
            figures = as_listed_upstream(column, figures, listed)
        columns[name] = figures
    span, layout = profile.time_span, table.partitioning
    keeps_filter = not layout or columns.get(layout.column) == profile.columns.get(layout.column)
    return replace(
        profile,
        columns=columns,
        time_span=span if span and columns[span.column].low else None,
        example_filter=profile.example_filter if keeps_filter else "",
    )
