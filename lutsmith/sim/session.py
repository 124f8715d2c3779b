"""A running simulator, asked to do one thing after another by the program that started it."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from lutsmith.errors import ToolError, ToolTimeout
from lutsmith.sim.simulators import Program

Ask = Callable[..., Any]

_LONGEST_POLL = 2_000_000  # Seconds. The system call takes milliseconds in 32 bits.


@contextmanager
def session(program: Program, seconds: float) -> Iterator[Ask]:
    """Start a simulator on `sim.server`, and yield a function that calls its methods. Each call has `seconds`."""
    near, far = Pipe()
    with near, far, tempfile.TemporaryDirectory(prefix="lutsmith-") as scratch:
        log_path = Path(scratch) / "simulator.log"
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("COCOTB_")}
        own = {
            "LUTSMITH_SOCKET": str(far.fileno()),
            "COCOTB_LOG_LEVEL": "WARNING",
            "COCOTB_REWRITE_ASSERTION_FILES": "",
        }
        with log_path.open("wb") as log_file:
            process = subprocess.Popen(
                program.command,
                cwd=scratch,
                env=inherited | program.environment("lutsmith.sim.server", Path(scratch)) | own,
                stdin=subprocess.DEVNULL,
                stdout=log_file,
                stderr=subprocess.STDOUT,
                pass_fds=[far.fileno()],
                process_group=0,
            )
        far.close()

        def ask(*request: object) -> Any:
            try:
                near.send_bytes(json.dumps(request).encode())
                if not near.poll(min(seconds, _LONGEST_POLL)):
                    raise ToolTimeout(f"{program.simulator} did not answer within its limit of {seconds:g} s")
                return json.loads(near.recv_bytes())
            except (EOFError, ConnectionError):
                process.wait(seconds)
                lines = log_path.read_text(errors="replace").splitlines()[-25:]
                raise ToolError("\n".join([f"{program.simulator} stopped:", *lines])) from None

        try:
            yield ask
        finally:
            process.kill()
            process.wait()
