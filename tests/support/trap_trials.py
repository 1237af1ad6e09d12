"""Run the trap detectors on a source, with no bundle."""

from dataclasses import replace

from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.privacy import Privacy
from reference_agent.evidence.profile.profiler import profile_table
from reference_agent.evidence.traps.allowance import Allowance
from reference_agent.evidence.traps.copies import Originals
from reference_agent.evidence.traps.detection import detect
from reference_agent.evidence.traps.subject import Subject


def traps_of(source, catalog, **known):
    """By table. No joins are known, as in a warehouse whose names give none away."""
    subjects = [
        Subject(table, profile_table(source, catalog, table, Privacy()), catalog.dialect, table.sql_name)
        for table in catalog.tables
    ]
    originals, found = Originals(subjects, Knowledge(catalog, **known)), {}
    for subject in subjects:
        detection = detect(
            replace(subject, originals=originals.of(subject)), source, Allowance(source, 2**40), Privacy()
        )
        assert not detection.error
        found[subject.table.ref] = list(detection.traps)
    return found


def gist(traps):
    """What a planted trap and a detected one must agree on."""
    return {(trap.kind.value, tuple(sorted(name.lower() for name in trap.columns))) for trap in traps}
