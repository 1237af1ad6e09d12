"""Run the commands of the Dockerfile and compose.yaml in a new environment, with no container engine.

It shows that the copied files install, and that the server starts and asks for its token. It says nothing
of the base image, the system packages or the user. Paths go to a scratch folder, and the address to loopback.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx
import yaml

ROOT = Path(__file__).parents[1]
TOKEN = "a-token-for-the-trial"


def arguments_of(instruction):
    lines = (line.partition(" ") for line in (ROOT / "Dockerfile").read_text().splitlines())
    return [rest for word, _, rest in lines if word == instruction]


def install(scratch):
    source = scratch / "src"
    source.mkdir()
    ignored = shutil.ignore_patterns("libraries", "node_modules", "__pycache__")  # as in a fresh clone
    for name in (n for copy in arguments_of("COPY") if "--from" not in copy for n in copy.split()[:-1]):
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, source / name, ignore=ignored)
        else:
            shutil.copy(ROOT / name, source)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for command in (each for each in arguments_of("RUN") if "apt-get" not in each):
        subprocess.run(
            command.replace("/opt/app", f"{scratch}/app"), shell=True, check=True, cwd=source, env=env
        )
    shutil.rmtree(source)


def serve(scratch):
    bundle = shutil.copytree(ROOT / "bundles" / "demo", scratch / "bundle")
    places = {"/bundle": str(bundle), "0.0.0.0": "127.0.0.1"}
    entry = json.loads(arguments_of("ENTRYPOINT")[0].replace("/opt/app", f"{scratch}/app"))
    service = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]["app"]
    command = [*(places.get(word, word) for word in entry), *service["command"], "--port", "0"]
    env = {"HOME": str(scratch), **dict.fromkeys(service["environment"], TOKEN)}
    with subprocess.Popen(command, env=env, cwd=scratch, stderr=subprocess.PIPE, text=True) as server:
        try:
            line = server.stderr.readline()
            assert line.startswith("Serving"), line + server.stderr.read()
            with httpx.Client(
                base_url=line.split()[-1].removesuffix("mcp"), trust_env=False, timeout=60
            ) as client:
                assert client.get("").status_code == 401
                page = client.post("sign-in", data={"token": TOKEN}, follow_redirects=True).text
                assert '"canWrite":true' in page and "cdn.jsdelivr.net" not in page
                assert client.post("api/check", json={"sql": "SELECT 1 FROM nowhere"}).json()["findings"]
        finally:
            server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        install(Path(folder))
        serve(Path(folder))
    print("The container's commands work.")
