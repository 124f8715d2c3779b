"""A controller and a plant in closed loop, stepped from points or from boxes of states."""

import numpy as np

from lutsmith.control.claim import Box, Claim
from lutsmith.control.graph import Numbering, TooLarge
from lutsmith.control.interval import Interval, float32, interval
from lutsmith.control.plant import Plant
from lutsmith.errors import InputError, unknown
from lutsmith.logic.engine import Engine
from lutsmith.model import Network, ValueHead

_REMEMBERED_BYTES = 1 << 27
_FAR = 1e100
_TURN = Interval(2 * np.pi, np.nextafter(2 * np.pi, 7))


class ClosedLoop:
    """States are shaped (rows, states).

    The controller is constant between its thresholds. Its action is worked out once for each such cell that is met.
    """

    def __init__(self, network: Network, plant: Plant) -> None:
        features = network.encoder.features
        if not isinstance(network.head, ValueHead):
            raise InputError("the model is a classifier, not a controller")
        for feature in features:
            if feature.kind == "category":
                raise InputError(f'the model reads the category "{feature.name}", and a plant gives only numbers')
        self.network, self.plant, self._engine = network, plant, Engine(network)
        self._cuts = [np.unique([f.lowest, *(t for t in f.thresholds if f.lowest < t <= f.highest)]) for f in features]
        self._room = _REMEMBERED_BYTES // (4 * len(features) + 8 * len(network.head.names) + 16)
        self._actions = np.empty((self._room, len(network.head.names)))
        self.forget()

    def forget(self) -> None:
        self._cells, self._known = Numbering(len(self._cuts), self._room), 0

    def check(self, claim: Claim) -> None:
        """Refuse a claim that is not about this plant."""
        for name in [*claim.start, *claim.safe, *claim.goal]:
            if name not in self.plant.states:
                raise unknown("state", name, self.plant.states)
        for name in self.plant.states:
            if name not in claim.start:
                raise InputError(f'start: the range of the state "{name}" is missing')
        for name, (least, most) in [*claim.safe.items(), *claim.goal.items()]:
            if name in self.plant.angles and most - least >= _TURN.low:
                raise InputError(f'"{name}" is an angle, so a range of a whole turn or more says nothing of it')

    def observe(self, states: np.ndarray) -> np.ndarray:
        return _rows(self.plant.seen(list(states.T), len(self._cuts)), len(states))

    def cells_of(self, states: np.ndarray) -> np.ndarray:
        """A number for the controller's cell that each state is seen in."""
        levels = self._levels(self.observe(states))
        if self._known + len(states) > self._room:
            self.forget()
        return self._cover(levels, levels)[1]

    def apply(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """The states that follow these actions, with no disturbance. A runaway is held short of infinity."""
        return np.clip(_rows(self.plant.next(list(states.T), list(actions.T)), len(states)), -_FAR, _FAR)

    def step(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The controller's actions in some states, and the states that follow."""
        actions = self._actions[self.cells_of(states)]
        return actions, self.apply(states, actions)

    def enclose(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Boxes that hold every state that can follow one from `low` to `high`: one for each action that a box has.

        Gives the row that each comes from, then their corners. A corner is NaN where nothing is known.
        """
        seen = [float32(interval(o)) for o in self.plant.seen(_intervals(low, high), len(self._cuts))]
        least, most = _rows([o.low for o in seen], len(low)), _rows([o.high for o in seen], len(low))
        if np.isnan(least).any() or np.isnan(most).any():
            return np.arange(len(low)), low * np.nan, high * np.nan
        sizes, numbers = self._cover(self._levels(least), self._levels(most))
        rows, actions = np.repeat(np.arange(len(low)), sizes), self._actions[numbers]
        fresh = np.append(True, (rows[1:] != rows[:-1]) | (actions[1:] != actions[:-1]).any(axis=1))
        rows, actions = rows[fresh], actions[fresh]
        after = self.plant.next(_intervals(low[rows], high[rows]), [float32(interval(a)) for a in actions.T])
        slack = np.broadcast_to(self.plant.disturbance, len(after))
        after = [state + Interval(-most, most) for state, most in zip(after, slack, strict=True)]
        return rows, _rows([s.low for s in after], len(rows)), _rows([s.high for s in after], len(rows))

    def excess(self, box: Box, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """How far the states from `low` to `high` reach out of a set: at most 0 if they are all within it."""
        excess = np.full(len(low), -np.inf)
        for name, (least, most) in box.items():
            axis = self.plant.states.index(name)
            lows, highs = low[:, axis], high[:, axis]
            if name in self.plant.angles:
                turns = np.round((lows + highs - least - most) / (4 * np.pi))
                wrapped = Interval(lows, highs) - _TURN * turns
                lows, highs = np.where(turns, wrapped.low, lows), np.where(turns, wrapped.high, highs)
            excess = np.maximum(excess, np.maximum(least - lows, highs - most))
        return excess

    def _levels(self, observations: np.ndarray) -> np.ndarray:
        """Between which thresholds each observation lies. The quantiser never falls as a value rises."""
        if np.isnan(observations).any():
            raise InputError("the plant gives NaN for a state that the closed loop reaches")
        codes = self.network.encoder.quantise(observations)
        return np.stack([cuts.searchsorted(c, "right") - 1 for cuts, c in zip(self._cuts, codes.T, strict=True)], 1)

    def _cover(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        try:
            sizes, numbers = self._cells.cover(low, high)
        except TooLarge:
            self.forget()
            raise TooCoarse from None
        if len(new := self._cells.cells[self._known :]):
            codes = np.stack([cuts[levels] for cuts, levels in zip(self._cuts, new.T, strict=True)], axis=1)
            scores = self._engine.scores(codes.astype(self.network.encoder.code_type))
            self._actions[self._known : self._known + len(new)] = self.network.answers(scores)
            self._known += len(new)
        return sizes, numbers


class TooCoarse(Exception):
    """Some boxes span more of the controller's cells than can be listed."""


def _intervals(low: np.ndarray, high: np.ndarray) -> list[Interval]:
    return list(map(Interval, low.T.copy(), high.T.copy()))


def _rows(columns: list, rows: int) -> np.ndarray:
    """Columns side by side. A constant stands for a column of it."""
    result = np.empty((len(columns), rows))
    try:
        for target, column in zip(result, columns, strict=True):
            target[:] = column
    except (TypeError, ValueError):
        raise InputError("the plant must give one number, or one array like its arguments, for each variable") from None
    return result.T
