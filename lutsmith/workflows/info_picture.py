"""A picture of what each output of a model depends on."""

from pathlib import Path
from typing import TYPE_CHECKING

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from lutsmith.files import replacing

if TYPE_CHECKING:
    from lutsmith.workflows.info import Info

_MOST_FEATURES, _MOST_OUTPUTS = 60, 40


@matplotlib.rc_context({"text.parse_math": False, "font.size": 8})
def draw(about: "Info", path: Path) -> None:
    """A map of pixels for each class of an image model, and otherwise features against outputs and thresholds."""
    pins = np.array([item.pins_by_output for item in about.inputs])[:, :_MOST_OUTPUTS]
    figure = _maps(about, pins) if about.image else _matrix(about, pins)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=130)


def _maps(about: "Info", pins: np.ndarray) -> Figure:
    assert about.image
    count = pins.shape[1]
    rows, columns = -(-count // 5), min(count, 5)
    figure = Figure((1.8 * columns + 1, 1.9 * rows), layout="constrained")
    maps = pins.reshape(*about.image, count).sum(axis=2)
    for index, name in enumerate(about.outputs[:count]):
        axes = figure.add_subplot(rows, columns, index + 1, title=name[:30], xticks=[], yticks=[])
        shown = axes.imshow(maps[..., index], cmap="Blues", vmin=0, vmax=max(1, maps.max()))
    figure.colorbar(shown, ax=figure.axes, label="pins that read the pixel")
    return figure


def _matrix(about: "Info", pins: np.ndarray) -> Figure:
    chosen = np.sort(np.argsort(-pins.sum(axis=1), kind="stable")[:_MOST_FEATURES])
    figure = Figure((9 + 0.2 * pins.shape[1], 1.8 + 0.27 * len(chosen)), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=(1 + 0.2 * pins.shape[1], 6))
    figure.colorbar(left.imshow(pins[chosen], cmap="Blues", vmin=0, aspect="auto"), ax=left, label="pins")
    left.set_xticks(range(pins.shape[1]), [name[:20] for name in about.outputs[: pins.shape[1]]], rotation=90)
    left.set_yticks(range(len(chosen)), [about.inputs[index].name[:30] for index in chosen])
    left.set_title("Pins that lead to each output")
    most = max(1, *(max(item.pins, default=0) for item in about.inputs))
    for row, item in enumerate(about.inputs[index] for index in chosen):
        right.scatter(np.linspace(0, 1, len(item.pins)), [row] * len(item.pins), np.array(item.pins) * 90 / most, "C0")
        states = item.thresholds or ["categories"]
        ends = [f"{state:.4g}" if isinstance(state, float) else str(state) for state in (states[0], states[-1])]
        right.text(-0.04, row, ends[0] if item.pins else "", ha="right", va="center")
        right.text(1.04, row, ends[1] if len(states) > 1 else "", va="center")
    right.set(title="Pins on each threshold, from the first to the last", xlim=(-0.3, 1.3), xticks=[])
    if len(chosen) < len(pins):
        figure.suptitle(f"The {len(chosen)} most read of {len(pins)} features")
    return figure
