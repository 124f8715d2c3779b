"""Guarantees for a network that gives numbers: `verify bounds` and `verify noise`."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial

import numpy as np

from lutsmith.errors import InputError
from lutsmith.model import Layer, Model, Network, ValueHead, load
from lutsmith.verify import names
from lutsmith.verify.axis import axes, cut_above
from lutsmith.verify.question import Exceeds, Jumps
from lutsmith.verify.result import TIME_LIMIT, Proof, attempt, check_engine, check_steps
from lutsmith.verify.space import Space
from lutsmith.verify.witness import witness

Interval = str | Sequence[float | str]
"""Two inclusive ends, as a pair or as "LOW:HIGH". An end that is left out is open."""


@dataclass(frozen=True)
class Extent:
    """Some input gives each of `low` and `high`. If `exact`, none gives anything outside them."""

    low: float
    high: float
    exact: bool


@dataclass(frozen=True)
class Bounds(Proof):
    ranges: dict[str, Extent] = field(default_factory=dict)


@dataclass(frozen=True)
class Noise(Proof):
    """With `tightest`: the most that each action moves, or if the verdict is unknown the most that was found."""

    worst_change: dict[str, float] | None = None


def verify_bounds(
    model: Model,
    box: Mapping[str, Interval] | Sequence[str] = (),
    within: Interval | None = None,
    *,
    action: str | None = None,
    engine: str = "auto",
    time_limit: float = TIME_LIMIT,
) -> Bounds:
    """The range of each action, or of one, over a box of observations, and whether it lies `within` an interval.

    `box` maps features to intervals, or lists "NAME=LOW:HIGH". Features that it leaves out take any value.
    """
    check_engine(engine)
    network, head, outputs = _actions(model, action)
    sides = _sides(network, box)
    least, most = _ends("the range", within or ":", names.number)
    features = network.encoder.features
    cuts = {
        c: [cut_above(features[c], low, True), cut_above(features[c], high, False)] for c, (low, high) in sides.items()
    }
    own = axes(network.encoder, cuts)
    allowed = {column: (own[column].first >= low) & (own[column].last <= high) for column, (low, high) in sides.items()}
    subject = f'action "{head.names[outputs[0]]}"' if action is not None else "each action"
    claim = f"{subject} stays {f'from {least:g} to {most:g}' if within else 'in its range'}{' in the box' * bool(box)}"
    for column, buckets in allowed.items():
        if not buckets.any():
            return Bounds(
                claim, network.digest, "vacuous", reason=f'no value of "{features[column].name}" lies in the box'
            )
    result = Bounds(claim, network.digest)
    with attempt("Proving", time_limit) as state:
        from lutsmith.verify.prover import Prover

        provers = {
            i: Prover(Space(_only(network, head, i), own, allowed=allowed), engine, state.clock) for i in outputs
        }
        values = head.values(head.words.T).T
        searches = [(i, sign, tuple((sign * head.words[i].astype(int)).tolist())) for i in outputs for sign in (-1, 1)]
        for i, sign, words in searches if within else ():
            inside = np.array(words)[values[i] <= most if sign > 0 else values[i] >= least]
            failure = provers[i].failure(Exceeds(words, int(inside.max(initial=min(words) - 1))))
            result = replace(result, engine=provers[i].used)
            if failure:
                result = replace(result, verdict="refuted", witness=witness(network, own, failure.values))
                break
        if within and not result.witness:
            result = replace(result, verdict="proved")
        for thorough in (False, True):  # Every action gets a first range before any takes long over its proof.
            for i, sign, words in searches:
                name = head.names[i]
                for failure in provers[i].worsening(Exceeds(words, min(words) - 1), thorough):
                    value = float(values[i, failure.scores[0, 0]])
                    old = result.ranges.get(name, Extent(value, value, False))
                    result.ranges[name] = Extent(min(old.low, value), max(old.high, value), False)
                if thorough and sign > 0:
                    result.ranges[name] = replace(result.ranges[name], exact=True)
        if not within:
            result = replace(result, verdict="proved", engine=provers[outputs[-1]].used)
    return replace(result, reason=state.stopped, seconds=round(state.clock.elapsed, 3))


def verify_noise(
    model: Model,
    steps: int,
    change: float | None = None,
    *,
    tightest: bool = False,
    action: str | None = None,
    engine: str = "auto",
    time_limit: float = TIME_LIMIT,
) -> Noise:
    """When each observation moves across at most `steps` thresholds, does each action move by at most `change`?"""
    check_engine(engine)
    check_steps(steps)
    if (change is None) != tightest:
        raise InputError("give either --change D or --tightest")
    if change is not None and not 0 <= change < math.inf:
        raise InputError(f"the change must be a finite number, 0 or more, not {change:g}")
    network, head, outputs = _actions(model, action)
    own = axes(network.encoder)
    moves = {column: axis.within(steps) for column, axis in enumerate(own)}
    subject = f'action "{head.names[outputs[0]]}"' if action is not None else "each action"
    amount = "its worst change" if change is None else f"{change:g}"
    claim = f"{subject} moves by at most {amount} when each observation crosses at most {steps} of its thresholds"
    worst = {head.names[i]: 0.0 for i in outputs}
    result = Noise(claim, network.digest, worst_change=worst if tightest else None)
    with attempt("Proving", time_limit) as state:
        from lutsmith.verify.prover import Prover

        provers = {i: Prover(Space(_only(network, head, i), own, moves), engine, state.clock) for i in outputs}
        for thorough in (False, True):  # Every action is searched before any takes long over its proof.
            for i, prover in provers.items():
                words, scale = head.words[i].tolist(), Fraction(str(head.scales[i]))
                limit = min(2**32, Fraction(str(change or 0)) // scale)
                for failure in prover.worsening(Jumps(tuple(words), limit), thorough):
                    moved = float((words[failure.scores[1, 0]] - words[failure.scores[0, 0]]) * scale)
                    if moved > max(worst.values()):
                        result = replace(result, witness=witness(network, own, failure.values))
                    worst[head.names[i]] = max(worst[head.names[i]], moved)
                    if not tightest:
                        return replace(
                            result, verdict="refuted", engine=prover.used, seconds=round(state.clock.elapsed, 3)
                        )
        result = replace(result, verdict="proved", engine=provers[outputs[-1]].used)
    return replace(result, reason=state.stopped, seconds=round(state.clock.elapsed, 3))


def _actions(model: Model, action: str | None) -> tuple[Network, ValueHead, list[int]]:
    network = load(model)
    if not isinstance(network.head, ValueHead):
        raise InputError("this property is about numbers, and the model gives classes. Try verify robust or rule")
    known = network.head.names
    return (
        network,
        network.head,
        list(range(len(known))) if action is None else [names.position("action", action, known)],
    )


def _only(network: Network, head: ValueHead, output: int) -> Network:
    """The network of one output."""
    last, one = network.layers[-1], slice(output, output + 1)
    nodes = slice(output * network.block, (output + 1) * network.block)
    layers = (*network.layers[:-1], Layer(last.wiring[nodes], last.tables[nodes]))
    return Network(
        network.encoder, layers, ValueHead(head.names[one], head.words[one], head.scales[one], head.zeros[one])
    )


def _sides(network: Network, box: Mapping[str, Interval] | Sequence[str]) -> dict[int, tuple[float, float]]:
    listed = box.items() if isinstance(box, Mapping) else [side.rpartition("=")[::2] for side in box]
    sides = {}
    for name, interval in listed:
        if name == "":
            raise InputError(f'a side of the box is written NAME=LOW:HIGH, not "{interval}"')
        column = names.position("feature", name, network.encoder.names)
        feature = network.encoder.features[column]
        if feature.kind == "category" or column in sides:
            raise InputError(
                f'"{name}" is {"in the box twice" if column in sides else "a category, which has no range"}'
            )
        sides[column] = _ends(f'the side "{name}"', interval, partial(names.value, feature))
    return sides


def _ends(what: str, interval: Interval, read: Callable[[str], float]) -> tuple[float, float]:
    words = [str(end).strip() for end in (interval.split(":") if isinstance(interval, str) else interval)]
    if len(words) == 2:
        low, high = read(words[0] or "-inf"), read(words[1] or "inf")
        if low <= high:
            return low, high
    raise InputError(f'{what} must be LOW:HIGH, two numbers with the lower first, not "{":".join(words)}"')
