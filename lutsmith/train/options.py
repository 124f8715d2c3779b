"""The options of layers of nodes. A recipe holds them all, and the torch modules take them as keywords."""

from collections.abc import Mapping
from typing import Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from lutsmith.errors import InputError, unknown
from lutsmith.model.layer import PINS

_FOR_SOFT_TABLES = ("gumbel", "straight_through", "entropy", "freeze_undecided", "squash")


class Options(BaseModel):
    """A table of a recipe."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, Mapping) else ():
            if key not in cls.model_fields:
                raise unknown("option", key, cls.model_fields)
            if isinstance(given[key], bool) and cls.model_fields[key].annotation is not bool:
                raise InputError(f"{key}: this option is not a switch, so it cannot be {str(given[key]).lower()}")
        return given


class Nodes(Options):
    """How nodes compute and learn, and how they are wired. docs/recipes.md describes each option."""

    method: Literal["hard", "softmax", "relaxed"] = "hard"
    lut_inputs: int | None = Field(default=None, ge=PINS[0], le=PINS[-1])
    spread: float = Field(default=0.15, ge=0, le=0.9)
    init_scale: float = Field(default=1.0, gt=0, le=100)
    residual: bool = False

    wiring: Literal["candidates", "random", "dense", "local", "centre"] = "candidates"
    reach: float | None = Field(default=None, gt=0, le=1)
    candidates: int = Field(default=8, ge=8, le=1024, multiple_of=8)
    probes: int = Field(default=16, ge=0, le=1024, multiple_of=8)
    redraw_every: int = Field(default=100, ge=1)
    redraw_gap: float = Field(default=0.1, gt=0, le=100)
    wiring_until: float = Field(default=0.8, ge=0, le=1)
    revive: bool = False
    area_cost: float = Field(default=0, ge=0, le=100)

    gumbel: float = Field(default=0, ge=0, le=100)
    straight_through: bool = False
    entropy: float = Field(default=0, ge=0, le=1000)
    freeze_undecided: float = Field(default=0, ge=0, le=1)
    pass_through: float = Field(default=0, ge=0, le=100)
    or_bias: float = Field(default=0, ge=0, le=100)
    squash: float = Field(default=0, ge=0, le=80)
    sharpen: float = Field(default=10, ge=1, le=1000)

    @model_validator(mode="after")
    def _check_method(self) -> Self:
        if self.method == "softmax" and self.pins != 2:
            raise InputError(f'lut_inputs: method "softmax" mixes gates of 2 inputs, not {self.pins}. Try "relaxed"')
        for name in _FOR_SOFT_TABLES if self.method == "hard" else ():
            if getattr(self, name) != Nodes.model_fields[name].default:
                raise InputError(f'{name}: this option needs the method "softmax" or "relaxed", not "hard"')
        return self

    @property
    def pins(self) -> int:
        return self.lut_inputs or (2 if self.method == "softmax" else 4)


class Convolution(Options):
    """Trees of nodes, `depth` deep, that are shared over the positions of a window; then OR-pooling."""

    channels: int = Field(ge=1, le=4096)
    kernel: int = Field(default=3, ge=1)
    stride: int = Field(default=1, ge=1)
    depth: int = Field(default=1, ge=1, le=4)
    pool: int = Field(default=1, ge=1, le=PINS[-1])


Table = TypeVar("Table", bound=BaseModel)


def checked(kind: type[Table], given: Mapping[str, Any]) -> Table:
    """Options from a mapping. The first fault is raised as an InputError that names its option."""
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        if fault["type"] == "value_error":
            message = str(fault["ctx"]["error"])
        elif fault["type"] in ("missing", "extra_forbidden"):
            message = "this option is required" if fault["type"] == "missing" else "unknown option"
        else:
            message = f"{fault['msg'].removeprefix('Input ')}, not {fault['input']!r}"
        raise InputError(f"{place}: {message}" if place else message) from None
