"""Reading a torch file without running anything in it, and seeing a module as plain data."""

import re
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lutsmith.errors import InputError
from lutsmith.model import limits

_NUMPY: list[Any] = [
    np.ndarray,
    np.dtype,
    *{type(np.dtype(code)) for code in "?bBhHiIlLqQefdU"},
    *(
        (function, f"numpy.{core}.multiarray.{function.__name__}")
        for function in (np.empty(0).__reduce__()[0], np.float64().__reduce__()[0])
        for core in ("core", "_core")
        if callable(function)
    ),
]


class _Inert:
    """Stands in for a class that a file names. It takes the saved attributes, and has no behaviour."""

    def __init__(self, *arguments: object) -> None:
        raise InputError(f"it asks to call {type(self).__name__}, and lutsmith runs no code from a checkpoint")


def read(path: Path) -> Any:
    """The content of a file of `torch.save`. Each class in it that is not torch's or NumPy's data is made inert."""
    try:
        with warnings.catch_warnings(action="ignore"), torch.serialization.safe_globals(_NUMPY):
            names: list[str] = []
            if zipfile.is_zipfile(path):
                with zipfile.ZipFile(path) as archive:
                    limits.check("bytes", sum(item.file_size for item in archive.infolist()), 4 * limits.MODEL_BYTES)
                names = torch.serialization.get_unsafe_globals_in_checkpoint(path)
            with torch.serialization.safe_globals([(type(n.split(".")[-1], (_Inert,), {}), n) for n in names]):
                return torch.load(path, map_location="cpu", weights_only=True)
    except (InputError, PermissionError):
        raise
    except Exception as error:  # A foreign file can fail in torch's reader in any way.
        named = re.search(r"GLOBAL ([\w.]+)", str(error))
        if named:
            raise InputError(f"it asks for {named[1]}, and lutsmith runs no code from a checkpoint") from None
        raise InputError("not a checkpoint of a known kind, or one that was cut short") from None


def attributes(item: Any) -> Mapping[str, Any]:
    """The entries of a dictionary, or the attributes of an object."""
    return item if isinstance(item, Mapping) else getattr(item, "__dict__", {})


def to_array(value: Any) -> np.ndarray:
    if not isinstance(value, torch.Tensor):
        return np.asarray(value)
    limits.check("numbers in one tensor", value.numel(), limits.MODEL_BYTES)
    return (value.float() if value.dtype == torch.bfloat16 else value).detach().cpu().numpy()


@dataclass
class Part:
    """A module. `kind` is its class's name, or empty if it is known only from a state_dict."""

    kind: str = ""
    fields: dict[str, Any] = field(default_factory=dict)
    children: dict[str, "Part"] = field(default_factory=dict)

    @classmethod
    def of_module(cls, module: Any) -> "Part":
        own = attributes(module)
        children = {name: cls.of_module(child) for name, child in own["_modules"].items() if child is not None}
        return cls(type(module).__name__, {**own, **own["_parameters"], **own["_buffers"]}, children)

    @classmethod
    def of_state(cls, state: Mapping[str, Any]) -> "Part":
        root = cls()
        for key, value in state.items():
            *path, name = str(key).split(".")
            part = root
            for step in path:
                part = part.children.setdefault(step, cls())
            part.fields[name] = value
        for part in root.walk():
            if all(map(str.isdecimal, part.children)):
                part.children = dict(sorted(part.children.items(), key=lambda item: int(item[0])))
        return root

    def walk(self) -> Iterator["Part"]:
        yield self
        for child in self.children.values():
            yield from child.walk()

    def array(self, name: str) -> np.ndarray:
        return to_array(self.fields[name])
