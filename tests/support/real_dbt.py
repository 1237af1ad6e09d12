"""Running dbt itself."""

import os
import subprocess

import pytest

from tests.support.needs import TOOLS


def dbt(project, *arguments, may_fail=False):
    program = TOOLS / "dbt" / "bin" / "dbt"
    if not program.exists():
        pytest.skip("dbt is not installed: run `make tools`")
    environment = os.environ | {"DO_NOT_TRACK": "1"}
    command = [program, *arguments, "--profiles-dir", "."]
    ran = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
    assert ran.returncode in (0, int(may_fail)), ran.stdout
