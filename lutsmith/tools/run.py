"""Finding outside programs, and running them under a time limit."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from pathlib import Path

from lutsmith.errors import ToolError, ToolTimeout


def find(name: str) -> Path | None:
    """A program beside this Python or on PATH. The environment need not have been activated."""
    folders = [sysconfig.get_path("scripts"), str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)]
    found = shutil.which(name, path=os.pathsep.join(folders))
    return Path(found).absolute() if found else None


def run(
    command: Sequence[str | Path],
    folder: Path,
    *,
    name: str,
    seconds: float,
    env: Mapping[str, str] | None = None,
) -> str:
    """Run a command in `folder` and return its output, which is also kept there as `name`.log.

    `env` adds to the environment. The command and its children end at the time limit, and on Ctrl-C.
    """
    log_path = folder / f"{name}.log"
    with log_path.open("wb") as log_file:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=log_file,
            stderr=subprocess.STDOUT,
            process_group=0,
        )
        try:
            status = process.wait(seconds)
        except subprocess.TimeoutExpired:
            raise ToolTimeout(f"{name} did not finish within its limit of {seconds:g} s") from None
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    output = log_path.read_text(errors="replace")
    if status:
        lines = output.strip().splitlines()
        errors = [line for line in lines if "error" in line.lower()]
        raise ToolError(f"{name} failed with status {status}:\n" + "\n".join((errors or lines)[-8:]))
    return output
