"""Filling in the options that a recipe leaves unset."""

from collections.abc import Sequence
from typing import Any

from lutsmith.data import Dataset, Encoding
from lutsmith.model import Encoder
from lutsmith.train.recipe import Recipe, Warps
from lutsmith.train.table_defaults import table_defaults, table_validation

_IMAGES: dict[str, Any] = {"revive": True, "init_scale": 0.2, "wiring_rate": 0.006, "wiring_until": 0.95}
_NAMED: dict[str, dict[str, Any]] = {
    "digits": {
        "layers": (320, 160),
        "encoder": Encoding(thresholds=7),
        "epochs": 400,
        "focus": 3,
        "redraw_every": 50,
        "temperature": 1.6,
        "warps": Warps(shift=0.05, rotate=6, scale=0.06),
    },
    "mnist": {
        "layers": (1600, 800),
        "epochs": 100,
        "focus": 4,
        "reach": 0.25,
        "warps": Warps(shift=0.06, rotate=10, scale=0.1, shear=0.1),
    },
    "fashion-mnist": {
        "layers": (1500, 1500),
        "encoder": Encoding(thresholds=(8, 24, 48, 80, 128, 176, 224)),
        "epochs": 60,
        "focus": 2,
        "reach": 0.15,
        "warps": Warps(shift=0.02, rotate=0, scale=0.02),
    },
}
_SMALLEST_WARPED = 16


def _named(recipe: Recipe, dataset: Dataset) -> dict[str, Any]:
    is_named = dataset.test is not None and dataset.name in _NAMED and recipe.task == "classify"
    return _IMAGES | _NAMED[dataset.name] | {"validation": 0.05} if is_named else {}


def before_encoding(recipe: Recipe, dataset: Dataset) -> Recipe:
    """The recipe with the defaults that must be known before the encoder is fitted, and that `settle` builds on."""
    defaults = _named(recipe, dataset) or ({} if dataset.image else {"validation": table_validation(len(dataset))})
    early = {name: value for name, value in defaults.items() if name in ("validation", "encoder")}
    return Recipe().changed(**(early | recipe.given()))


def settle(recipe: Recipe, dataset: Dataset, encoder: Encoder, outputs: int) -> Recipe:
    """The recipe with the defaults for this data, which has `outputs` classes or outputs."""
    defaults = _named(recipe, dataset)
    if not defaults and encoder.image:
        defaults = _for_images(len(dataset), encoder, outputs)
    elif not defaults:
        defaults = dict(table_defaults(len(dataset), encoder.bits, outputs, recipe.task))
    if not recipe.augment:
        defaults.pop("focus", None)
    if recipe.wiring != "candidates":
        defaults.pop("reach", None)
    if recipe.layers or recipe.max_luts:
        defaults.pop("temperature", None)
    if recipe.method == "softmax":
        defaults.pop("lut_inputs", None)
    if recipe.max_luts:
        defaults |= {"revive": True} | (
            {"lut_inputs": 6} if recipe.device == "xc7" and recipe.method != "softmax" else {}
        )
    recipe = Recipe().changed(**(defaults | recipe.given()))
    return recipe.changed(lut_inputs=recipe.pins)


def temperature(layers: Sequence[int], outputs: int) -> float:
    """The temperature that suits a block grows a little faster than the square root of its size."""
    return round(0.43 * max(1, layers[-1] // outputs if layers else 1) ** 0.57, 2)


def _for_images(rows: int, encoder: Encoder, outputs: int) -> dict[str, Any]:
    assert encoder.image
    block = max(8, min(100, int(rows**0.5 * 5) // outputs))
    size = {"layers": (3 * block * outputs // 2, block * outputs), "epochs": max(30, min(400, 1_000_000 // rows))}
    is_large = min(encoder.image.shape[:2]) >= _SMALLEST_WARPED
    return _IMAGES | size | ({"warps": Warps(), "focus": 2} if is_large else {"noise": 0.04})
