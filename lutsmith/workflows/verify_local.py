"""`lutsmith verify local`: robustness around each row."""

import math
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lutsmith import files
from lutsmith.data import Data, Names, rows_for
from lutsmith.errors import InputError, unknown
from lutsmith.files import PathLike
from lutsmith.model import Model
from lutsmith.verify.result import STATUS, TIME_LIMIT, Verdict, attempt, check_engine, check_picture
from lutsmith.verify.witness import Witness, witness
from lutsmith.workflows.verify import classifier

_NORMS = {"linf": "L∞", "l0": "L0", "l1": "L1", "l2": "L2"}
_CURVE_POINTS = 9


@dataclass(frozen=True)
class Point:
    """At one radius, the share of rows that are proved, and the share that are proved and right."""

    radius: float
    proved: float
    certified_accuracy: float | None


@dataclass(frozen=True)
class LocalProof:
    """Counts of rows, and a verdict for each. The witness is for the first refuted row, `witness_row`, from 0."""

    claim: str
    digest: str
    verdict: Verdict
    proved: int
    refuted: int
    unknown: int
    accuracy: float | None
    certified_accuracy: float | None
    verdicts: list[str]
    witness: Witness | None
    witness_row: int | None
    curve: list[Point] | None
    reason: str | None
    seconds: float

    @property
    def status(self) -> int:
        return STATUS[self.verdict]


def verify_local(
    model: Model,
    data: Data,
    eps: float,
    *,
    norm: str = "linf",
    rows: int | None = None,
    engine: str = "auto",
    time_limit: float = TIME_LIMIT,
    target: str | None = None,
    columns: Names | None = None,
    plot: PathLike | None = None,
    curve: PathLike | None = None,
) -> LocalProof:
    """For each of the first `rows` rows: does every input within `eps` of it get the same label from the model?

    `plot` names a picture of the witness, and `curve` one of certified accuracy against the radius.
    """
    check_engine(engine)
    if (norm := norm.lower()) not in _NORMS:
        raise unknown("norm", norm, _NORMS)
    if not 0 <= eps < 1e150:
        raise InputError(f"the radius (--eps) must be a finite number, 0 or more, not {eps:g}")
    if rows is not None and rows < 1:
        raise InputError(f"--rows must be at least 1, not {rows}")
    plot, curve = (check_picture(path, model, data) for path in (plot, curve))
    network = classifier(model)
    table = rows_for(network, data, target=target, columns=columns)
    values, truth = table.values[:rows], None if table.labels is None else table.labels[:rows]
    radii = np.linspace(eps, 0, _CURVE_POINTS if curve else 1)
    radii = np.unique(np.floor(radii) if norm == "l0" else radii)[::-1].tolist()
    proved_at, refuted = np.full(len(values), -math.inf), np.zeros(len(values), bool)
    right, found, first = None, None, None
    with attempt("Proving", time_limit) as state:
        from lutsmith.verify.local import Local

        local = Local(network, values, norm, engine)
        right = None if truth is None else local.labels == truth
        for radius in radii:
            pending = np.flatnonzero(proved_at < radius).tolist()
            with closing(local.decide(pending, radius, state.clock)) as decisions:
                for done, (row, other) in enumerate(decisions, 1):
                    state.clock.note = f"radius {radius:g}, {done:,} of {len(pending):,} rows decided"
                    if other is None:
                        proved_at[row] = radius
                    elif radius == radii[0]:
                        refuted[row] = True
                        if first is None or row < first:
                            first, found = row, (local.space.axes, np.stack([values[row], other]))
    evidence = witness(network, *found) if found else None
    if plot and evidence:
        evidence.draw(plot)
    points = [
        Point(radius, float(np.mean(proved_at >= radius)), _mean(right, proved_at >= radius)) for radius in radii[::-1]
    ]
    if curve:
        _draw_curve(points, _NORMS[norm], curve)
    proved = proved_at >= radii[0]
    undecided = int((~proved & ~refuted).sum())
    return LocalProof(
        claim=f"each row keeps its label within an {_NORMS[norm]} distance of {eps:g}",
        digest=network.digest,
        verdict="refuted" if refuted.any() else "unknown" if undecided else "proved",
        proved=int(proved.sum()),
        refuted=int(refuted.sum()),
        unknown=undecided,
        accuracy=_mean(right, np.ones_like(proved)),
        certified_accuracy=points[-1].certified_accuracy,
        verdicts=np.select([proved, refuted], ["proved", "refuted"], "unknown").tolist(),
        witness=evidence,
        witness_row=first,
        curve=points if curve else None,
        reason=state.stopped,
        seconds=round(state.clock.elapsed, 3),
    )


def _mean(right: np.ndarray | None, proved: np.ndarray) -> float | None:
    return None if right is None else float(np.mean(right & proved))


def _draw_curve(points: list[Point], norm: str, path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure = Figure(figsize=(6, 3.6), layout="constrained")
    panel = figure.subplots(subplot_kw={"xlabel": f"{norm} radius", "ylabel": "share of rows", "ylim": (0, 1.02)})
    radii = [point.radius for point in points]
    panel.plot(radii, [point.proved for point in points], "o--", label="proved")
    if points[0].certified_accuracy is not None:
        certified = np.array([point.certified_accuracy for point in points])
        panel.plot(radii, certified, "o-", label="proved and right: certified accuracy")
    panel.yaxis.set_major_formatter(PercentFormatter(1))
    panel.grid(alpha=0.3)
    panel.legend()
    with files.replacing(path) as scratch:
        figure.savefig(scratch)
