"""Each way of building gives a viewer that works outside the checkout."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest

from reference_agent.visualization.libraries import integrity_of, pinned
from reference_agent.visualization.program import ENTRIES, BundlingError, current_program, is_current
from tests.support.needs import ROOT
from tests.viewer.samples import SHOP

pytest.importorskip("hatchling", reason="hatchling is not installed")


@pytest.fixture
def checkout(tmp_path):
    """What a fresh clone holds of the package."""
    copy = tmp_path / "checkout"
    for folder in ("reference_agent", "viewer"):
        ignored = shutil.ignore_patterns("libraries", "node_modules", "__pycache__")
        shutil.copytree(ROOT / folder, copy / folder, ignore=ignored)
    for file in ("pyproject.toml", "hatch_build.py", ".gitignore", "README.md"):
        shutil.copy(ROOT / file, copy)
    return copy


def build(source, target, path=os.environ["PATH"]):
    command = [sys.executable, "-m", "hatchling", "build", "--target", target]
    built = subprocess.run(
        command, cwd=source, env={**os.environ, "PATH": path}, capture_output=True, text=True
    )
    assert built.returncode == 0, built.stderr
    return next((source / "dist").iterdir()), built.stdout + built.stderr


def visualize_with(wheel, bundle):
    """Run the wheel's own code, with the sources gone."""
    site = bundle.parent / "site"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    shutil.rmtree(wheel.parents[1])
    command = [sys.executable, "-m", "reference_agent", "visualize", "--bundle", bundle]
    ran = subprocess.run(command, cwd=site, check=True, capture_output=True, text=True)
    return site / "reference_agent/visualization/viewer", ran.stderr


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_a_wheel_from_the_sdist_works_offline_with_the_files_that_npm_serves(checkout, bundle_of, viewer):
    sdist, _ = build(checkout, "sdist")
    with tarfile.open(sdist) as archive:
        archive.extractall(checkout.parent / "unpacked", filter="data")
    wheel, _ = build(next((checkout.parent / "unpacked").iterdir()), "wheel", path="")
    bundle = bundle_of(SHOP)
    packaged, notices = visualize_with(wheel, bundle)
    assert notices == ""
    assert all((packaged / name).is_file() for name in (*ENTRIES, "sign-in.html", "css/app/desk.css"))
    for library in pinned(packaged):
        assert integrity_of(library.script.read_bytes()) == library.integrity
        assert library.licence.stat().st_size > 1000
    viewer.open(bundle / "viz.html")
    assert len(viewer.nodes()) == 5


@pytest.mark.parametrize("npm", [None, "#!/bin/sh\nexit 1\n"], ids=["missing", "failing"])
def test_without_a_working_npm_the_build_falls_back_on_the_cdn(checkout, bundle_of, tmp_path, npm):
    if npm:
        (tmp_path / "npm").write_text(npm)
        (tmp_path / "npm").chmod(0o755)
    wheel, output = build(checkout, "wheel", path=str(tmp_path))
    bundle = bundle_of(SHOP)
    _, notices = visualize_with(wheel, bundle)
    assert "CDN" in output
    assert "install npm" in notices
    assert (bundle / "viz.html").read_text().count('integrity="sha384-') == 3


@pytest.mark.parametrize("name", ENTRIES)
def test_the_committed_script_is_current(name):
    assert is_current(ROOT / "viewer", ROOT / "viewer" / name), "run `make viewer`"


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_an_edited_module_is_bundled_again_or_refused(checkout, monkeypatch):
    folder = checkout / "viewer"
    with (folder / "js" / "dom.js").open("a") as module:
        module.write('console.log("just edited");')
    with monkeypatch.context() as patch, pytest.raises(BundlingError, match="Install npm"):
        patch.setenv("PATH", "")
        current_program(folder)
    assert "just edited" in current_program(folder).read_text()
    (folder / "js" / "dom.js").write_text("export {")
    with pytest.raises(BundlingError, match=r"dom\.js"):
        current_program(folder)
