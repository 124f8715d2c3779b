"""The state of an unfinished run, in a safetensors file."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from lutsmith.errors import InputError
from lutsmith.files import write_file
from lutsmith.train.learner import Learner

SUFFIX = ".checkpoint"


@dataclass
class Run:
    """A run at the end of an epoch. `now` is the learner's state then, and `best` the state that would be frozen."""

    epoch: int = 0
    seconds: float = 0.0
    top_merit: float = -np.inf
    best_epoch: int = 0
    history: list[dict[str, float]] = field(default_factory=list)
    random: dict[str, Any] = field(default_factory=dict)
    now: dict[str, np.ndarray] = field(default_factory=dict)
    best: dict[str, np.ndarray] = field(default_factory=dict)


def capture(learner: Learner) -> dict[str, np.ndarray]:
    return {name: array.copy() for name, array in learner.stage.state().items()}


def restore(learner: Learner, arrays: dict[str, np.ndarray]) -> None:
    for name, array in learner.stage.state().items():
        array[...] = arrays[name]
    learner.stage.refresh()


def path_for(output: Path, learner: Learner) -> Path:
    """The checkpoint beside a model file. Its name tells runs apart, so that none overwrites another's."""
    digest = hashlib.sha256(learner.recipe.model_dump_json(exclude={"threads"}).encode())
    for array in (learner.levels, learner.objective.targets, learner.weights, *learner.stage.state().values()):
        digest.update(np.ascontiguousarray(array).data)
    return output.with_name(f"{output.stem}.{digest.hexdigest()[:8]}{SUFFIX}")


def write(path: Path, run: Run) -> None:
    facts = dict(vars(run))
    tensors = {f"{part}/{name}": array for part in ("now", "best") for name, array in facts.pop(part).items()}
    write_file(path, safetensors.numpy.save(tensors, {"lutsmith-run": json.dumps(facts)}))


def read(path: Path) -> Run:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            run = Run(**json.loads(file.metadata()["lutsmith-run"]))
            for key in file.keys():  # noqa: SIM118 - not a dict
                part, name = key.split("/")
                vars(run)[part][name] = file.get_tensor(key)
    except (safetensors.SafetensorError, LookupError, TypeError, ValueError):
        raise InputError(f"{path}: the checkpoint is damaged. Delete it to start again") from None
    return run
