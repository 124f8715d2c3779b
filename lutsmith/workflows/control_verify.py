"""`lutsmith control verify`: closed-loop safety and reachability."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lutsmith.control import envs, prove
from lutsmith.control.claim import Claim, named
from lutsmith.control.graph import NEVER
from lutsmith.control.loop import ClosedLoop
from lutsmith.control.plant import Plant, find_plant
from lutsmith.control.refute import Witness
from lutsmith.errors import InputError
from lutsmith.files import PathLike
from lutsmith.model import Model, load
from lutsmith.progress import progress
from lutsmith.train.memory import check_memory
from lutsmith.train.options import checked

Ranges = Mapping[str, tuple[float, float]] | Sequence[str] | None

_STATUS = {"proved": 0, "refuted": 1, "unknown": 3}
_BYTES_A_CELL = 130


@dataclass(frozen=True)
class Guarantee:
    """`reached` bounds each state at all times, and `settled` in the long run. Angles are not wrapped in either."""

    verdict: str
    reason: str
    claim: str
    digest: str
    states: tuple[str, ...]
    witness: Witness | None
    settles_by: int | None
    reached: dict[str, list[float]] | None
    settled: dict[str, list[float]] | None
    cells: int
    seconds: float
    plot: Path | None
    regions: tuple[prove.Region, ...] = field(repr=False)

    @property
    def status(self) -> int:
        return _STATUS[self.verdict]

    def describe(self) -> Iterator[str]:
        yield f"Claim, {self.claim}"
        if self.witness:
            start, end = (
                ", ".join(f"{name} = {value!r}" for name, value in zip(self.states, state, strict=True))
                for state in (self.witness.states[0], self.witness.states[-1])
            )
            yield f"refuted: the plant {self.reason} at step {self.witness.step}"
            yield from (f"  from {start}", f"  to   {end}")
            if self.witness.replayed_in:
                yield f"  The trajectory replays in {self.witness.replayed_in}"
        elif self.reached and self.settled:
            yield f"proved in {self.seconds:.1f} s, by an invariant of {self.cells:,} cells"
            if self.settles_by is not None:
                yield f"  The goal is proved for step {self.settles_by} already"
            for name in self.states:
                always, finally_ = (
                    f"{low:.4g} to {high:.4g}" for low, high in (self.reached[name], self.settled[name])
                )
                yield f"  {name}: always within {always}, in the long run {finally_}"
        else:
            yield f"unknown: no counterexample was found, but {self.reason}"
        if self.plot:
            yield f"Wrote {self.plot}"


def control_verify(
    model: Model,
    claim: Claim | str | None = None,
    *,
    start: Ranges = None,
    safe: Ranges = None,
    goal: Ranges = None,
    steps: int | None = None,
    stay: bool = True,
    plant: Plant | PathLike | None = None,
    env: str | None = None,
    plot: PathLike | None = None,
    cells: int = prove.MOST_CELLS,
    time_limit: float = 600,
    seed: int = 0,
) -> Guarantee:
    """Prove or refute a claim of a controller and its plant.

    The claim is a built-in one, whose parts the keywords replace, or is made of those alone. With neither, it is
    "balance". A set maps states to ranges, or is a list such as ["theta=-0.2:0.2"].
    """
    if not time_limit > 0 or not 1 <= cells <= 100_000_000:
        raise InputError(f"the time limit must be above 0 and cells 1 to 100,000,000, not {time_limit} and {cells}")
    check_memory(cells * _BYTES_A_CELL // 2, f"a proof of {cells:,} cells", "Lower --cells")
    network = load(model)
    name = envs.SHORT_NAMES.get(env, env) if env else envs.recorded(network)
    loop = ClosedLoop(network, find_plant(plant, name))
    if name and loop.plant.place:
        envs.Task.named(name).check(network)
    parts = {"start": _box(start), "safe": _box(safe), "goal": _box(goal), "steps": steps, "stay": stay and None}
    if plant is not None and claim is None and not start:
        raise InputError("say what to prove of the plant: --start, with --safe or with --goal and --steps")
    base = named(claim or "balance").model_dump() if claim or not start else {}
    asked = checked(Claim, base | {key: value for key, value in parts.items() if value is not None})
    if plot is not None:
        from lutsmith.control import pictures

        plot = pictures.check_picture(plot, pictures.PLOTS, model, plant)

    began, states = time.monotonic(), loop.plant.states
    with progress("Proving the closed loop"):
        outcome = prove.prove(loop, asked, name, time_limit=time_limit, cells=cells, seed=seed)
    seconds, regions, reached, settled = time.monotonic() - began, outcome.regions, None, None
    if regions:
        reached = dict(zip(states, prove.bounds(regions).tolist(), strict=True))
        settled = dict(zip(states, prove.bounds(regions, NEVER).tolist(), strict=True))
    if plot is not None:
        pictures.draw_proof(plot, states, asked, outcome)
    return Guarantee(
        verdict=outcome.verdict,
        reason=outcome.reason,
        claim=str(asked),
        digest=network.digest,
        states=states,
        witness=outcome.witness,
        settles_by=outcome.settles_by,
        reached=reached,
        settled=settled,
        cells=sum(len(region.cells) for region in regions),
        seconds=seconds,
        plot=plot,
        regions=regions,
    )


def _box(ranges: Ranges) -> dict[str, Any] | None:
    if not ranges or isinstance(ranges, Mapping):
        return dict(ranges) if ranges else None  # type: ignore[arg-type]
    box = {}
    for text in ",".join([ranges] if isinstance(ranges, str) else ranges).split(","):
        name, _, ends = (part.strip() for part in text.partition("="))
        try:
            low, high = ends.replace("−", "-").split(":")
            bounds = float(low.strip() or "-inf"), float(high.strip() or "inf")
        except ValueError:
            raise InputError(f'"{text}" is not a range: write NAME=LOW:HIGH, as in theta=-0.2:0.2') from None
        if name in box:
            raise InputError(f'a set gives two ranges for "{name}"')
        box[name] = bounds
    return box
