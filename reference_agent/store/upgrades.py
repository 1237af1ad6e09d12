"""Records as release 0.1.0 stored them, read as today's."""

import json
from dataclasses import asdict
from typing import Any

from reference_agent.catalog.quirks import Quirk


def with_quirks(measurement: bytes) -> bytes:
    """A profile's quirks were sentences, under the name `traps`."""
    if b'"traps"' not in measurement:
        return measurement
    try:
        return json.dumps(json.loads(measurement, object_hook=_upgraded)).encode()
    except ValueError:
        return measurement  # the caller reports the damage


def _upgraded(record: dict[str, Any]) -> dict[str, Any]:
    if isinstance(record.get("traps"), list):  # a column of that name is a mapping
        record["quirks"] = [asdict(Quirk.from_sentence(str(text))) for text in record.pop("traps")]
    return record
