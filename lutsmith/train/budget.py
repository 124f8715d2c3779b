"""Training to an area: sizing the layers, and pruning while there is still time to recover."""

from collections.abc import Callable

import numpy as np

from lutsmith.errors import InputError
from lutsmith.model import Network
from lutsmith.train.layer import Layer
from lutsmith.train.learner import Learner
from lutsmith.train.structure import Shared

_OVERSIZE = 1.3
_PRUNING = 0.3, 0.7  # The part of training over which the area falls to the budget.
_CHECKS = 10
_MARGIN = 0.005  # The count drifts a little while tables learn.


class Budget:
    """Holds a learner to `luts`, as `count` counts them. Making one shrinks the learner's layers, if they need it."""

    def __init__(self, learner: Learner, luts: int, count: Callable[[Network], int]) -> None:
        self.learner, self.luts, self.count = learner, luts, count
        self._oversize = _OVERSIZE if learner.recipe.epochs >= _CHECKS else 1.0
        self._size()
        shared = {part for stage in learner.stage.walk() if isinstance(stage, Shared) for part in stage.walk()}
        self._tables = [
            stage.tables for stage in learner.stage.walk() if isinstance(stage, Layer) and stage not in shared
        ]

    def _size(self) -> None:
        """Find, by bisection on untrained networks, the widest layers in the recipe's proportions that nearly fit."""
        widths, outputs = self.learner.recipe.layers, self.learner.objective.outputs

        def area(block: int) -> int:
            self.learner.build([max(1, round(width * block * outputs / widths[-1])) for width in widths])
            return self.count(self.learner.freeze())

        low, high, target = 1, widths[-1] // outputs, self.luts * self._oversize
        if (high_area := area(high)) <= target and high > 1:
            return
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
        area(low)

    def enforce(self, before: float, progress: float) -> bool:
        """Prune, if a check fell due between `before` and `progress`. Say whether the network is known to fit."""
        if progress < _PRUNING[0] or int(before * _CHECKS) == int(progress * _CHECKS):
            return False
        allowed = self.luts * np.interp(progress, _PRUNING, (self._oversize, 1 - _MARGIN * (progress < 1)))
        boldness = 0.8
        while (area := self.count(self.learner.freeze())) > allowed:
            self._prune(min(0.5, boldness * (1 - allowed / area)))
            boldness *= 1.5  # The first nodes to go may have cost nothing.
        return area <= self.luts

    def _prune(self, share: float) -> None:
        """Make constants of about this share of the nodes: those that the loss leans on least."""
        saliences = np.concatenate([tables.saliences() for tables in self._tables])
        if not (alive := np.isfinite(saliences).sum()):
            raise InputError(f"max_luts: the convolutions and the head alone take more than {self.luts:,}")
        chosen = np.zeros(len(saliences), bool)
        chosen[saliences.argsort(kind="stable")[: int(np.ceil(share * alive))]] = True
        for tables, own in zip(
            self._tables, np.split(chosen, np.cumsum([t.nodes for t in self._tables])), strict=False
        ):
            tables.prune(own)
