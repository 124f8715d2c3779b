"""lutsmith installed outside the checkout, in an environment that is never activated.

The new environment borrows this one's dependencies, so that nothing is downloaded.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(source):
    call(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", source.parent, source)
    return next(source.parent.glob("*.whl"))


def git_url(source):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "Test"]):
        call("git", *arguments, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_the_flow_runs_when_installed(package, tmp_path):
    source, home = tmp_path / "source", tmp_path / "environment"
    shutil.copytree(ROOT / "lutsmith", source / "lutsmith", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, source)
    venv.create(home)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    pip = home / "bin" / "python", "-m", "pip", "install", "--no-deps", "--no-index", "--no-build-isolation"
    call(*pip, "--ignore-installed", package(source))
    shutil.rmtree(source)

    environment = {name: os.environ[name] for name in ("HOME", "LUTSMITH_CACHE")} | {"PATH": os.defpath}
    where = call(home / "bin" / "python", "-c", "import lutsmith; print(lutsmith.__file__)", cwd=home, env=environment)
    assert Path(where.strip()).is_relative_to(site)

    x = np.random.default_rng(0).integers(0, 16, (200, 4))
    np.savez(tmp_path / "rows.npz", x=x, y=x[:, 0] > 7)
    arguments = "flow", "rows.npz", "-o", "out", "--layers", "12,6", "--epochs", "2", "--json"
    flow = json.loads(call(home / "bin" / "lutsmith", *arguments, cwd=tmp_path, env=environment))
    assert (flow["mismatches"], flow["timing_met"]) == (0, True)
    assert (tmp_path / flow["bitstream"]).stat().st_size > 10_000
