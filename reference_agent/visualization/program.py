"""The modules of `viewer/js/` as one script for the viewer and one for the web app, bundled by esbuild.

The scripts are committed, so that a build needs no npm. `make viewer` runs this file to renew them.
The build hook runs it too, before the package is installed, so it imports nothing of ours.
"""

import hashlib
import json
import os
import shutil
import subprocess
from pathlib import Path

PROGRAM, APP = "program.min.js", "app.min.js"
ENTRIES = {PROGRAM: "js/main.js", APP: "js/app/main.js"}

_ESBUILD_OPTIONS = ("--bundle", "--minify", "--format=iife", "--global-name=modules", "--log-level=error")
_SECONDS = 120


class BundlingError(Exception):
    pass


def current_program(viewer: Path, name: str = PROGRAM) -> Path:
    """The committed script, or a scratch one if the modules were edited since. A wheel has no modules."""
    committed, scratch = viewer / name, viewer / "node_modules" / ".cache" / name
    if not (viewer / "js").is_dir() or is_current(viewer, committed):
        return committed
    if not is_current(viewer, scratch):
        bundle(viewer, scratch)
    return scratch


def is_current(viewer: Path, script: Path) -> bool:
    return script.is_file() and script.read_text(encoding="utf-8").startswith(_banner(viewer, script.name))


def bundle(viewer: Path, script: Path) -> None:
    if not (npx := shutil.which("npx")):
        raise BundlingError(f"{viewer / 'js'} has changed, and bundling it needs npm. Install npm.")
    banner = _banner(viewer, script.name)
    command = [npx, "--yes", "--prefer-offline", _esbuild(viewer), ENTRIES[script.name], *_ESBUILD_OPTIONS]
    try:
        done = subprocess.run(
            command, cwd=viewer, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise BundlingError(f"npm did not fetch and run esbuild in {_SECONDS} seconds.") from None
    if done.returncode:
        raise BundlingError(f"esbuild cannot bundle {viewer / 'js'}:\n{done.stderr.decode(errors='replace')}")
    script.parent.mkdir(parents=True, exist_ok=True)
    partial = script.with_suffix(f".{os.getpid()}")  # another process may be reading the script
    partial.write_bytes(banner.encode() + done.stdout)
    partial.replace(script)


def _esbuild(viewer: Path) -> str:
    return f"esbuild@{json.loads((viewer / 'package.json').read_bytes())['devDependencies']['esbuild']}"


def _banner(viewer: Path, name: str) -> str:
    """The script's first line, which identifies all that it was made from."""
    paths = viewer.glob("js/**/[!.]*.js" if name == APP else "js/[!.]*.js")
    modules = {path.relative_to(viewer).as_posix(): path.read_text(encoding="utf-8") for path in paths}
    made_from = json.dumps([_esbuild(viewer), _ESBUILD_OPTIONS, modules], sort_keys=True)
    return f"// Made from viewer/js by `make viewer`: {hashlib.sha256(made_from.encode()).hexdigest()[:16]}\n"


if __name__ == "__main__":
    folder = Path(__file__).parents[2] / "viewer"
    for committed in ENTRIES:
        if not is_current(folder, folder / committed):
            bundle(folder, folder / committed)
