"""Writes `bundle/`. It records the release at 929ee4d, so only that code may run this.

mkdir /tmp/released && git archive 929ee4d reference_agent viewer | tar -x -C /tmp/released
cd /tmp/released && PYTHONPATH=$OLDPWD $OLDPWD/.venv/bin/python -m tests.release.state2.freeze
"""

import io
import json
import os
import re
import shutil
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

from reference_agent.cli import main
from tests.release.state2 import scene
from tests.support.model_server import ModelServer, well_behaved


def respond(request):
    call = well_behaved(request)
    if request.subject == "Concept: tables/bookings":
        call.args["rules"] = [{"text": "A price is never negative.", "condition": "price >= 0"}]
    return call


def run(*words):
    with redirect_stdout(io.StringIO()) as out:
        assert main([str(word) for word in words]) == 0, out.getvalue()
    return out.getvalue()


def replace_in(path, pattern, new):
    text, count = re.subn(pattern, new, path.read_text(), count=1)
    assert count
    path.write_text(text)


def write_bundle(folder, bundle):
    source = ["--source", "sqlite", "--dataset", scene.build_database(folder)]
    night = ["enrich", *source, "--out", bundle, *scene.origins(folder), "--private-column", scene.PRIVATE]
    run(*night)
    for name, old, new in scene.EDITS:
        replace_in(bundle / f"{name}.md", re.escape(old), new)
    replace_in(bundle / "tables/bookings.md", r"- \*\*Placeholder:.*\n", "")
    run("join", "reject", scene.REJECTED, "--bundle", bundle)
    run("join", "add", scene.ADDED, "--bundle", bundle)
    [item] = json.loads(run("queue", "--bundle", bundle, "--json"))["items"]
    run("queue", "--bundle", bundle, "--settle", item["id"], "--text", scene.DECISION, "--by", "reviewer")
    run(*night)
    run("review", "tables/bookings", "--by", "reviewer", "--bundle", bundle)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, ModelServer() as model:
        os.environ |= model.env | {"SOURCE_DATE_EPOCH": str(scene.FROZEN_AT), "XDG_CACHE_HOME": folder}
        model.respond = respond
        write_bundle(Path(folder), Path(folder, "bundle"))
        shutil.copytree(Path(folder, "bundle"), scene.HERE / "bundle")
