"""Fetch the viewer's libraries with npm, and put the viewer into the wheel."""

import runpy
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGE = "reference_agent/visualization"
NPM_INSTALL = ("install", "--omit=dev", "--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund")
NPM_SECONDS = 120


class ViewerHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        viewer = Path(self.root, "viewer")
        pinned = runpy.run_path(f"{self.root}/{PACKAGE}/libraries.py")["pinned"]
        try:
            fetch(viewer, [library for library in pinned(viewer) if not library.is_fetched()])
        except (OSError, subprocess.SubprocessError) as error:
            self.app.display_warning(f"The viewer will load its libraries from a CDN: {error}")
        # An editable install reads viewer/ in the checkout, so that edits show at once.
        if self.target_name == "wheel" and version != "editable":
            for part in ("package.json", "page.html", "sign-in.html", "css", "libraries"):
                if (viewer / part).exists():
                    build_data["force_include"][str(viewer / part)] = f"{PACKAGE}/viewer/{part}"
            bundler = runpy.run_path(f"{self.root}/{PACKAGE}/program.py")
            for name in bundler["ENTRIES"]:
                script = bundler["current_program"](viewer, name)
                build_data["force_include"][str(script)] = f"{PACKAGE}/viewer/{name}"


def fetch(viewer: Path, libraries: list[Any]) -> None:
    if not libraries:
        return
    if not (npm := shutil.which("npm")):
        raise OSError("npm is not installed.")
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copy(viewer / "package.json", scratch)
        command = [npm, *NPM_INSTALL, "--fetch-retries=1"]
        subprocess.run(command, cwd=scratch, check=True, timeout=NPM_SECONDS, stdin=subprocess.DEVNULL)
        for library in libraries:
            package = Path(scratch, "node_modules", library.name)
            library.folder.mkdir(parents=True, exist_ok=True)
            for file in (package / library.file, *package.glob("LICENSE*")):
                shutil.copy(file, library.folder)
            if not library.is_fetched():
                shutil.rmtree(library.folder)
                raise OSError(f"{library.name} does not match its hash in viewer/package.json.")
