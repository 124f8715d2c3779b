"""Filling in the options that a recipe leaves unset."""

from typing import Any

from lutsmith.data import Dataset
from lutsmith.model import Encoder
from lutsmith.train.recipe import Recipe, Warps
from lutsmith.train.table_defaults import table_defaults

_NAMED: dict[str, dict[str, Any]] = {
    "digits": {"layers": (240, 120), "epochs": 400, "warps": Warps(shift=0.05, rotate=6, scale=0.06), "focus": 2},
    "mnist": {
        "layers": (2000, 1000),
        "epochs": 60,
        "focus": 4,
        "validation": 0.05,
        "warps": Warps(shift=0.06, rotate=10, scale=0.1, shear=0.1),
    },
    "fashion-mnist": {
        "layers": (2000, 1000),
        "epochs": 60,
        "validation": 0.05,
        "warps": Warps(shift=0.02, rotate=0, scale=0.02),
    },
}
_SMALLEST_WARPED = 16


def _named(recipe: Recipe, dataset: Dataset) -> dict[str, Any]:
    return dict(_NAMED.get(dataset.name, {})) if dataset.test is not None and recipe.task == "classify" else {}


def validation(recipe: Recipe, dataset: Dataset) -> float:
    """The share of rows for validation. It is settled first, as the encoder must not see them."""
    return (_named(recipe, dataset) | recipe.given()).get("validation", recipe.validation)


def settle(recipe: Recipe, dataset: Dataset, encoder: Encoder, outputs: int) -> Recipe:
    """The recipe with the defaults for this data, which has `outputs` classes or outputs."""
    defaults = _named(recipe, dataset)
    if not defaults and encoder.image:
        defaults = _for_images(len(dataset), encoder, outputs)
    elif not defaults:
        defaults = dict(table_defaults(len(dataset), encoder.bits, outputs, recipe.task))
    if not recipe.augment:
        defaults.pop("focus", None)
    if recipe.method == "softmax":
        defaults.pop("lut_inputs", None)
    recipe = Recipe().changed(**(defaults | recipe.given()))
    # The temperature that suits a block grows a little faster than the square root of its size.
    block = max(1, recipe.layers[-1] // outputs) if recipe.layers else 1
    return recipe.changed(lut_inputs=recipe.pins, temperature=recipe.temperature or round(0.43 * block**0.57, 2))


def _for_images(rows: int, encoder: Encoder, outputs: int) -> dict[str, Any]:
    assert encoder.image
    block = max(8, min(100, int(rows**0.5 * 4) // outputs))
    defaults: dict[str, Any] = {
        "layers": (2 * block * outputs, block * outputs),
        "epochs": max(30, min(400, 1_000_000 // rows)),
    }
    return defaults | ({"warps": Warps()} if min(encoder.image.shape[:2]) >= _SMALLEST_WARPED else {"noise": 0.02})
