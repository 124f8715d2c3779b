"""Pictures: a learning curve, an episode, and the region of a proof."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle

from lutsmith.control.claim import OPEN, Claim
from lutsmith.control.graph import NEVER
from lutsmith.errors import InputError
from lutsmith.files import PathLike, check_output, replacing

if TYPE_CHECKING:
    from lutsmith.control.prove import Outcome, Region

PLOTS = ".png", ".svg", ".pdf"
_MOST_LINES = 12
_PIXELS = 600

_plain_text = rc_context({"text.parse_math": False})


def check_picture(path: PathLike, suffixes: Sequence[str], *inputs: object) -> Path:
    """Refuse, before any work, a file that cannot be written or is of another kind."""
    if Path(path).suffix.lower() not in suffixes:
        raise InputError(f"{path}: the name must end in one of {', '.join(suffixes)}")
    return check_output(path, *inputs)


def _save(figure: Figure, path: Path) -> None:
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=130)


@_plain_text
def draw_curve(path: Path, title: str, history: Sequence[Sequence[float | None]]) -> None:
    """Rows of `history` hold the step, the mean return while exploring, and that of the frozen controller."""
    figure = Figure((7, 4), layout="constrained")
    axes = figure.subplots()
    steps, exploring, frozen = np.array(history, float).reshape(-1, 3).T
    axes.plot(steps, exploring, color="0.65", label="while exploring")
    axes.plot(steps, frozen, marker=".", label="frozen controller")
    axes.set(title=title, xlabel="environment steps", ylabel="mean return")
    axes.legend()
    _save(figure, path)


@_plain_text
def draw_episode(path: Path, title: str, traces: dict[str, dict[str, np.ndarray]]) -> None:
    """One panel for each group of named traces."""
    figure = Figure((9, 2.6 * len(traces)), layout="constrained")
    for axes, (group, lines) in zip(figure.subplots(len(traces), sharex=True), traces.items(), strict=True):
        shown = list(lines)[:_MOST_LINES]
        handles = [axes.plot(lines[name], linewidth=0.9, drawstyle="steps-post")[0] for name in shown]
        axes.set_ylabel(group if len(shown) == len(lines) else f"{group} ({len(shown)} of {len(lines)})")
        axes.legend(handles, shown, loc="upper left", bbox_to_anchor=(1, 1), fontsize=7)
    axes.set_xlabel("step")
    figure.suptitle(title)
    _save(figure, path)


@_plain_text
def draw_proof(path: Path, states: Sequence[str], claim: Claim, outcome: "Outcome") -> None:
    """The invariant or the counterexample, in the plane of the first two states, with the claim's sets."""
    figure = Figure((7.5, 5), layout="constrained")
    axes = figure.subplots()
    top = max([1, *(region.latest[region.latest < NEVER].max(initial=0) for region in outcome.regions)])
    for region in outcome.regions:
        if len(region.cells):
            image = _draw_region(axes, region, top)
    if outcome.regions:
        figure.colorbar(image, extend="max", label="last step at which the plant can be here (red: for ever)")
    if outcome.witness:
        trajectory = np.array(outcome.witness.states)
        x, y = trajectory.T[:2] if len(states) > 1 else (trajectory[:, 0], np.arange(len(trajectory)))
        axes.plot(x, y, ".-", color="crimson", linewidth=0.8, label="counterexample")
        axes.plot(x[:1], y[:1], "o", color="crimson")
    _draw_sets(axes, states, claim)
    second = states[1] if len(states) > 1 else "step" if outcome.witness else ""
    axes.set(title=", ".join(filter(None, [outcome.verdict, outcome.reason])), xlabel=states[0], ylabel=second)
    axes.legend(loc="upper right")
    _save(figure, path)


def _draw_region(axes: Axes, region: "Region", top: int) -> AxesImage:
    cells = np.column_stack([region.cells, np.zeros(len(region.cells), np.int32)])[:, :2]
    corner, widths, merged = cells.min(axis=0), np.append(region.widths, 1)[:2], np.ptp(cells, axis=0) // _PIXELS + 1
    pixels = (cells - corner) // merged
    latest = np.full(pixels.max(axis=0) + 1, -1, np.int32)
    np.maximum.at(latest, tuple(pixels.T), np.minimum(region.latest, top + 1))
    (left, bottom), (right, up) = corner * widths, (corner + merged * latest.shape) * widths
    shown, colours = np.ma.masked_less(latest, 0).T, colormaps["viridis"].with_extremes(over="crimson")
    place = left, right, bottom, up
    return axes.imshow(shown, colours, vmin=0, vmax=top, origin="lower", aspect="auto", extent=place)


def _draw_sets(axes: Axes, states: Sequence[str], claim: Claim) -> None:
    sets = {"start": (claim.start, "black"), "safe": (claim.safe, "darkorange"), "goal": (claim.goal, "limegreen")}
    views = []
    for name, view in zip([*states, None][:2], (axes.dataLim.intervalx, axes.dataLim.intervaly), strict=True):
        ends = np.array([*view, *(end for box, _ in sets.values() for end in box.get(name or "", ()))])
        ends = np.append(ends[abs(ends) < OPEN], [] if (abs(ends) < OPEN).sum() > 1 else [0, 1])
        views.append((name or "", ends.min() - 0.05 * np.ptp(ends), ends.max() + 0.05 * np.ptp(ends)))
    for label, (box, colour) in sets.items():
        (left, right), (bottom, top) = (np.clip(box.get(name, (low, high)), low, high) for name, low, high in views)
        if box:
            axes.add_patch(Rectangle((left, bottom), right - left, top - bottom, fill=False, color=colour, label=label))
    axes.set(xlim=views[0][1:], ylim=views[1][1:])
