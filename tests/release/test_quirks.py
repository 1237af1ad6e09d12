import json

import pytest

from reference_agent.catalog import Measurement
from reference_agent.catalog.quirks import Quirk, QuirkKind
from reference_agent.okf.bundle import Bundle
from reference_agent.store.migrations import open_state


def migrated(folder, profile):
    (folder / ".reference-agent/evidence").mkdir(parents=True)
    (folder / ".reference-agent/format.json").write_text('{"version": 1}')
    record = {"inputs": "", "at": "", "profile": profile}
    (folder / ".reference-agent/evidence/t.json").write_text(json.dumps(record))
    return open_state(Bundle(folder)).load("evidence/t", Measurement).profile


@pytest.mark.parametrize("count", [1, 2, 12_345])
@pytest.mark.parametrize("kind", QuirkKind)
def test_a_stored_sentence_is_read_back_as_its_kind(kind, count, tmp_path):
    sentence = str(Quirk(kind, count, "N/A (x)"))
    [quirk] = migrated(tmp_path, {"traps": [sentence]}).quirks
    assert (quirk.kind, str(quirk)) == (kind, sentence)


def test_a_released_measurement_loads_with_its_sentences_as_quirks(tmp_path):
    profile = {"traps": ["Line 1 is a title."], "columns": {"traps": {"traps": ["the text NA occurs once"]}}}
    loaded = migrated(tmp_path, profile)
    assert loaded.quirks == (Quirk(QuirkKind.CAVEAT, text="Line 1 is a title."),)
    assert loaded.columns["traps"].quirks == (Quirk(QuirkKind.MARKER, 1, "NA"),)
