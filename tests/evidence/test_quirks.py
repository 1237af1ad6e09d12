import json

import pytest

from reference_agent.catalog import Measurement
from reference_agent.catalog.quirks import Quirk, QuirkKind
from reference_agent.okf.bundle import Bundle
from reference_agent.store.state import State


@pytest.mark.parametrize("count", [1, 2, 12_345])
@pytest.mark.parametrize("kind", QuirkKind)
def test_a_stored_sentence_is_read_back_as_its_kind(kind, count):
    sentence = str(Quirk(kind, count, "N/A (x)"))
    assert (Quirk.from_sentence(sentence).kind, str(Quirk.from_sentence(sentence))) == (kind, sentence)


def test_a_released_measurement_loads_with_its_sentences_as_quirks(tmp_path):
    profile = {"traps": ["Line 1 is a title."], "columns": {"traps": {"traps": ["the text NA occurs once"]}}}
    (tmp_path / ".reference-agent").mkdir()
    (tmp_path / ".reference-agent/t.json").write_text(
        json.dumps({"inputs": "", "at": "", "profile": profile})
    )
    loaded = State(Bundle(tmp_path)).load("t", Measurement).profile
    assert loaded.quirks == (Quirk(QuirkKind.CAVEAT, text="Line 1 is a title."),)
    assert loaded.columns["traps"].quirks == (Quirk(QuirkKind.MARKER, 1, "NA"),)
