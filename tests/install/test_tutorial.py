"""Runs the commands of the tutorial, and compares what they print with what it says."""

import contextlib
import os
import re
import subprocess
import sys
from pathlib import Path

from harness.paths import BINARY, ROOT
from harness.servers import free_port

FOLDER = "/home/you/tutorial"


def steps(text):
    """Each command of the `console` blocks, with its output."""
    for block in re.findall(r"^```console\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command = re.match(r".*\n(> .*\n)*", step).group()
            yield command.replace("\n> ", "\n").strip(), step.removeprefix(command)


def without_what_varies(text):
    return re.sub(r"\(\d+\.\d+ seconds\)|\b[0-9a-f]{13}-[0-9a-f]+|skep \d\S+", "", text)


def test_the_tutorial(tmp_path):
    folder, home = tmp_path / "tutorial", tmp_path / "skep"
    folder.mkdir()
    home.mkdir()
    ports = {"10000": free_port(), "10002": free_port()}
    (home / "hive-site.xml").write_text(
        f'<configuration><property name="hive.server2.thrift.port" value="{ports["10000"]}"/>'
        f'<property name="hive.server2.webui.port" value="{ports["10002"]}"/></configuration>'
    )
    text = re.sub("|".join(ports), lambda port: str(ports[port[0]]), (ROOT / "docs/tutorial.md").read_text())
    text = text.replace(FOLDER, str(folder))
    path = os.pathsep.join([str(BINARY.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "HOME": str(tmp_path), "XDG_DATA_HOME": str(tmp_path)}
    options = {
        "cwd": folder,
        "env": environment,
        "text": True,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
    }
    assert len(list(steps(text))) == text.count("\n$ ") > 10
    with contextlib.ExitStack() as stack:
        for command, expected in steps(text):
            if command.endswith("&"):
                server = stack.enter_context(subprocess.Popen(command.split()[:-1], **options))
                stack.callback(server.terminate)
                printed = "".join(server.stdout.readline() for _ in expected.splitlines())
            else:
                done = subprocess.run(
                    ["bash", "-o", "pipefail", "-c", command],
                    check=False,
                    stdin=subprocess.DEVNULL,
                    **options,
                )
                assert done.returncode == 0, f"{command}\n{done.stdout}"
                printed = done.stdout
            assert without_what_varies(printed) == without_what_varies(expected), command
