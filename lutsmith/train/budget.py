"""Training to an area: sizing the layers, and pruning while there is still time to recover."""

from collections.abc import Callable, Sequence
from itertools import chain, islice

import numpy as np

from lutsmith.errors import InputError
from lutsmith.model import Network
from lutsmith.train.layer import Layer
from lutsmith.train.learner import Learner
from lutsmith.train.structure import Shared

_MOST_PILOT_STEPS = 2000
_FIRST_CHECK = 0.3
_CHECKS = 10
_MARGIN = 0.005  # The count drifts a little while tables learn.


class Budget:
    """Holds a learner to `luts`, as `count` counts them. Making one shrinks the learner's layers, if they need it."""

    def __init__(self, learner: Learner, luts: int, count: Callable[[Network], int]) -> None:
        self.learner, self.luts, self.count = learner, luts, count
        widths = learner.recipe.layers
        untrained = self._size(widths, luts)
        if learner.recipe.layers != widths and learner.recipe.epochs >= _CHECKS:
            self._size(widths, luts * untrained / max(1, self._pilot()))
        shared = {part for stage in learner.stage.walk() if isinstance(stage, Shared) for part in stage.walk()}
        self._layers = [stage for stage in learner.stage.walk() if isinstance(stage, Layer) and stage not in shared]

    def _pilot(self) -> int:
        """The LUTs after a short run. Trained wiring reads fewer encoder bits than random wiring does."""
        learner = self.learner
        steps = min(learner.recipe.epochs * learner.epoch_steps // _CHECKS, _MOST_PILOT_STEPS)
        for step, rows in enumerate(islice(chain.from_iterable(learner.epoch() for _ in range(steps)), steps), 1):
            learner.gradients(rows)
            learner.descend(step, steps)
        return self.count(learner.freeze())

    def _size(self, widths: Sequence[int], target: float) -> int:
        """Build the widest layers in these proportions that take `target` LUTs untrained; return their count."""
        outputs = self.learner.objective.outputs

        def area(block: int) -> int:
            self.learner.build([max(1, round(width * block * outputs / widths[-1])) for width in widths])
            return self.count(self.learner.freeze())

        low, high = 1, widths[-1] // outputs
        if (high_area := area(high)) <= target and high > 1:
            return high_area
        if (low_area := area(low)) > self.luts:
            raise InputError(
                f"max_luts: {self.luts:,} is too few for this data on {self.learner.recipe.device}: a network with one "
                f"vote a class takes about {low_area:,}. Allow that many, or use fewer thresholds"
            )
        while high - low > 1 and low_area < 0.97 * target:
            middle = int(np.clip(np.interp(target, (low_area, high_area), (low, high)), low + 1, high - 1))
            if (middle_area := area(middle)) <= target:
                low, low_area = middle, middle_area
            else:
                high, high_area = middle, middle_area
        return area(low)

    def enforce(self, before: float, progress: float) -> bool:
        """Prune, if a check fell due between `before` and `progress`. Say whether the network is known to fit."""
        if progress < _FIRST_CHECK or int(before * _CHECKS) == int(progress * _CHECKS):
            return False
        allowed, boldness = self.luts * (1 - _MARGIN * (progress < 1)), 0.8
        while (area := self.count(self.learner.freeze())) > allowed:
            self._prune(min(0.5, boldness * (1 - allowed / area)))
            boldness *= 1.5  # The first nodes to go may have cost nothing.
        return True

    def _prune(self, share: float) -> None:
        """Make constants of about this share of the nodes: those that the loss leans on least."""
        ranks = np.concatenate([_ranks(layer) for layer in self._layers])
        if not (alive := np.isfinite(ranks).sum()):
            raise InputError(f"max_luts: the convolutions and the head alone take more than {self.luts:,}")
        chosen = np.zeros(len(ranks), bool)
        chosen[ranks.argsort(kind="stable")[: int(np.ceil(share * alive))]] = True
        ends = np.cumsum([layer.tables.nodes for layer in self._layers])
        for layer, own in zip(self._layers, np.split(chosen, ends[:-1]), strict=True):
            layer.tables.prune(own)


def _ranks(layer: Layer) -> np.ndarray:
    """Each live node's place, from 0 to 1, in the order of pruning within its layer or its class.

    Saliences do not compare across classes: an easy class has small gradients, and would lose all its votes.
    """
    saliences = layer.tables.saliences().reshape(layer.blocks or 1, -1)
    places = np.where(layer.tables.pruned.reshape(saliences.shape), -1, saliences).argsort(axis=1).argsort(axis=1)
    return np.where(np.isfinite(saliences), (places + 0.5) / places.shape[1], np.inf).ravel()
