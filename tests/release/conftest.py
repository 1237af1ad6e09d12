import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.release import scene


@dataclass
class Copy:
    database: Path
    bundle: Path


@pytest.fixture
def frozen(tmp_path, monkeypatch):
    """A copy of the released bundle beside its database, on the day after its last run."""
    monkeypatch.setenv("SOURCE_DATE_EPOCH", str(scene.FROZEN_AT + 86_400))
    return Copy(scene.build_database(tmp_path), shutil.copytree(scene.HERE / "bundle", tmp_path / "bundle"))
