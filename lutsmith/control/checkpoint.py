"""A run's saved state: a folder of safetensors files, each with a checksum.

`state.safetensors` holds everything but the replay buffer, and names the `replay-*` files that hold that. Rows of
the buffer are written once, so a save costs only what is new. The state is replaced last and atomically, so a kill
at any moment leaves a whole checkpoint.
"""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from filelock import FileLock, Timeout

from lutsmith.control.replay import Replay
from lutsmith.errors import InputError
from lutsmith.files import write_file
from lutsmith.model.network import digest_of

VERSION = 1
_ROWS_A_FILE = 50_000

Arrays = dict[str, np.ndarray]


class Checkpoint:
    """The folder MODEL.checkpoint, beside a run's model file."""

    def __init__(self, model: Path) -> None:
        self.folder = model.with_name(f"{model.name}.checkpoint")
        self._state = self.folder / "state.safetensors"
        self._spans: list[list[int]] = []

    def exists(self) -> bool:
        return self._state.exists() or any(self.folder.glob("replay-*.safetensors"))

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other processes from running on this checkpoint."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.folder / "lock").acquire(blocking=False)
        except Timeout:
            raise InputError(f"{self.folder} is in use by a run that is still going") from None
        try:
            with lock:
                yield
        finally:
            if {path.name for path in self.folder.iterdir()} <= {"lock"}:
                shutil.rmtree(self.folder)

    def save(self, facts: dict[str, Any], arrays: Arrays, replay: Replay) -> None:
        """Save JSON values, named arrays and the replay buffer. A first save discards what the folder held."""
        if not self._spans:
            self._state.unlink(missing_ok=True)
        self._spans = [span for span in self._spans if span[1] > replay.oldest]
        for first in range(self._spans[-1][1] if self._spans else replay.oldest, replay.rows, _ROWS_A_FILE):
            self._spans.append([first, min(first + _ROWS_A_FILE, replay.rows)])
            _write(self._part(self._spans[-1]), {"span": self._spans[-1]}, replay.take(np.arange(*self._spans[-1])))
        _write(self._state, facts | {"spans": self._spans}, arrays)
        self._tidy()

    def read(self) -> tuple[dict[str, Any], Arrays]:
        """The JSON values and arrays of the last save."""
        return _read(self._state)

    def fill(self, facts: dict[str, Any], replay: Replay) -> None:
        """Put the rows that go with these facts into an empty buffer. Later saves add to them."""
        self._spans = facts["spans"]
        replay.rows = self._spans[0][0]
        for span in self._spans:
            label, columns = _read(self._part(span))
            if label["span"] != span:
                raise _damaged(self._part(span), "it holds other rows than its name says")
            replay.add(**columns)

    def _part(self, span: list[int]) -> Path:
        return self.folder / f"replay-{span[0]:09}-{span[1]:09}.safetensors"

    def _tidy(self) -> None:
        written = {*self.folder.glob("replay-*.safetensors"), *self.folder.glob(".partial-*")}
        for path in written - set(map(self._part, self._spans)):
            path.unlink()


def _write(path: Path, facts: dict[str, Any], arrays: Arrays) -> None:
    document = {"version": VERSION, "digest": digest_of(facts, arrays), "facts": facts}
    write_file(path, safetensors.numpy.save(arrays, {"lutsmith-run": json.dumps(document)}))


def _read(path: Path) -> tuple[dict[str, Any], Arrays]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            document = json.loads(file.metadata()["lutsmith-run"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 - not a dict
        version, whole = document["version"], digest_of(document["facts"], arrays) == document["digest"]
    except FileNotFoundError:
        raise _damaged(path, "it is missing") from None
    except (safetensors.SafetensorError, LookupError, TypeError, ValueError):
        raise _damaged(path, "it is cut short or is no checkpoint file") from None
    if version != VERSION:
        raise InputError(f"{path} is a checkpoint of version {version}, and this lutsmith reads version {VERSION}")
    if not whole:
        raise _damaged(path, "its content does not match its checksum")
    return document["facts"], arrays


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(f"the checkpoint is damaged: {path}: {cause}. Restore it, or begin again with --restart")
