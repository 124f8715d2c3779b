import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import lutsmith
from tests.circuits import saved
from tests.networks import random_network


def test_help_lists_the_commands_and_loads_nothing_heavy():
    script = "import sys; from lutsmith.cli import main; main(['--help']); print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert {"flow", "import", "verify"} <= set(done.stdout.split())
    assert not {"numpy", "torch", "numba", "amaranth", "rich"} & set(done.stderr.split())


@pytest.mark.parametrize("name", lutsmith.__all__)
def test_each_public_name_is_there_and_documented(name):
    assert getattr(lutsmith, name).__doc__


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["flwo"], "No such command"),
        (["info"], "Missing argument"),
        (["report", "model", "--stages", "many"], "--stages"),
        (["info", "nowhere.safetensors"], "no such model file"),
    ],
)
def test_a_wrong_command_line_exits_2_with_one_json_object(refused, arguments, cause):
    assert cause in refused(*arguments)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_build_leaves_no_file_and_no_process(tmp_path, number):
    tool, started = tmp_path / "yosys", tmp_path / "pid"
    tool.write_text(f"#!/bin/sh\necho $$ > {started}.new\nmv {started}.new {started}\nexec sleep 300\n")
    tool.chmod(0o755)
    arguments = "bitstream", saved(random_network(), tmp_path), "-o", tmp_path / "out" / "top.bit", "--json"
    process = subprocess.Popen(
        [sys.executable, "-m", "lutsmith", *arguments],
        env=os.environ | {"YOSYS": str(tool), "LUTSMITH_CACHE": str(tmp_path / "cache")},
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not started.exists() and process.poll() is None:
        time.sleep(0.05)
    process.send_signal(number)
    assert (json.loads(process.communicate()[0]), process.returncode) == ({"error": "interrupted"}, 130)
    assert not Path("/proc", started.read_text().strip()).exists()
    assert not (tmp_path / "out").exists()
    assert not list((tmp_path / "cache").glob("*/*"))
