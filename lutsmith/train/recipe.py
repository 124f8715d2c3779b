"""A recipe: every option of training, from a TOML file, a mapping or keywords. docs/recipes.md describes each."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from lutsmith.data import Encoding
from lutsmith.errors import InputError
from lutsmith.files import PathLike
from lutsmith.model import limits
from lutsmith.train.options import Convolution, Nodes, Options, checked

_MOST_BYTES = 1 << 20
_MOST_LAYERS = 64


class Warps(Options):
    """Random changes to images: the most of each, either way. Lengths are shares of the image's side."""

    shift: float = Field(default=0.04, ge=0, le=0.5)
    rotate: float = Field(default=5, ge=0, le=180)
    scale: float = Field(default=0.05, ge=0, le=0.5)
    shear: float = Field(default=0, ge=0, le=1)
    elastic: float = Field(default=0, ge=0, le=0.5)
    flip: bool = False


class Recipe(Nodes):
    """Options that are left unset follow the data: `defaults.settle` fills them in."""

    task: Literal["classify", "regress"] = "classify"
    layers: tuple[Annotated[int, Field(ge=1, le=limits.NODES)], ...] = Field(default=(), max_length=_MOST_LAYERS)
    convolutions: tuple[Convolution, ...] = Field(default=(), max_length=_MOST_LAYERS)
    encoder: Encoding = Encoding()
    learn_thresholds: bool = False

    epochs: int = Field(default=30, ge=1, le=1_000_000)
    batch: int = Field(default=128, ge=1, le=65_536)
    focus: int = Field(default=1, ge=1, le=64)
    learning_rate: float = Field(default=0.06, gt=0, le=10)
    wiring_rate: float = Field(default=0.003, ge=0, le=10)
    threshold_rate: float = Field(default=0.003, ge=0, le=10)
    weight_decay: float = Field(default=0, ge=0, le=10)
    temperature: float | None = Field(default=None, ge=1e-3, le=1e6)
    smoothing: float = Field(default=0, ge=0, lt=1)
    class_weight: Literal["balanced"] | dict[Any, Annotated[float, Field(ge=0)]] | None = None
    distil: float = Field(default=0, ge=0, le=1)
    noise: float = Field(default=0, ge=0, le=0.5)
    augment: bool = True
    warps: Warps | None = None
    validation: float = Field(default=0.1, ge=0, le=0.5)

    max_luts: int | None = Field(default=None, ge=1)
    device: str = "ecp5-25f"

    seed: int = Field(default=0, ge=0)
    threads: int | None = Field(default=None, ge=1, le=256)
    processor: Literal["cpu", "torch", "cuda"] = "cpu"

    @field_validator("layers", mode="before")
    @classmethod
    def _split_layers(cls, layers: Any) -> Any:
        layers = [part.strip() for part in layers.split(",")] if isinstance(layers, str) else layers
        return [layers] if isinstance(layers, int) else layers

    def given(self) -> dict[str, Any]:
        """The options that were set."""
        return {name: getattr(self, name) for name in self.model_fields_set}

    def changed(self, **options: Any) -> "Recipe":
        return checked(Recipe, self.given() | options)


RecipeLike = Recipe | Mapping[str, Any] | PathLike | None


def make_recipe(source: RecipeLike = None, **overrides: Any) -> Recipe:
    """A recipe from a file, a mapping or another recipe. Keywords override it, but for those that are None."""
    overrides = {name: value for name, value in overrides.items() if value is not None}
    if source is None or isinstance(source, Recipe | Mapping):
        return checked(Recipe, {**(source.given() if isinstance(source, Recipe) else source or {}), **overrides})
    try:
        return checked(Recipe, read_toml(Path(source)) | overrides)
    except InputError as error:
        raise InputError(f"{source}{' with the options given' if overrides else ''}: {error}") from None


def read_toml(path: Path) -> dict[str, Any]:
    """The tables of a recipe file."""
    if not path.is_file():
        raise InputError("no such recipe file")
    limits.check("bytes", path.stat().st_size, _MOST_BYTES)
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError("a recipe must be saved as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"not valid TOML: {error}") from None
