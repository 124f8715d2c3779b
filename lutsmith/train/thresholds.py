"""The encoder in training: a stage from levels to bits, whose thresholds may be learned."""

import numpy as np

from lutsmith.train.kernels import inputs
from lutsmith.train.stage import Parameter, Stage, Workspace


class Thresholds(Stage):
    """Bit i is set where the level of feature `features[i]` lies from a threshold to `highs[i]`.

    The threshold is `starts[i]`, plus a learned shift times `widths[i]`. A width is also how near to the threshold a
    level must lie to move it.
    """

    def __init__(
        self, features: np.ndarray, starts: np.ndarray, highs: np.ndarray, widths: np.ndarray, learned: bool
    ) -> None:
        super().__init__()
        self.features, self.highs = features.astype(np.int32), highs.astype(np.int32)
        self.starts, self.widths = starts.astype(np.float32), widths.astype(np.float32)
        self.shifts = Parameter(np.zeros(len(starts)), "thresholds", learning=learned)
        self._learned = learned
        self.refresh()

    def reset(self) -> None:
        """Forget what was learned."""
        self.shifts.value[:] = self.shifts.moments[:] = 0
        self.refresh()

    def refresh(self) -> None:
        self._thresholds = self.starts + self.shifts.value * self.widths
        self.lows = np.maximum(np.ceil(self._thresholds), 0).astype(np.int32)

    def forward(self, x: np.ndarray, work: Workspace) -> np.ndarray:
        work.kept[self], bits = x, work.output(self, x, len(self.features), np.uint8)
        inputs.encode(len(bits), x, self.features, self.lows, self.highs, bits)
        return bits

    def backward(self, gradient: np.ndarray, work: Workspace, wanted: bool = False) -> np.ndarray:
        levels, out = work.kept[self], self.shifts.gradient
        inputs.threshold_gradient(len(out), levels, self.features, self._thresholds, self.widths, gradient, out)
        return gradient

    def advance(self, progress: float) -> None:
        if self._learned:
            lowest, highest = (0.5 - self.starts) / self.widths, (self.highs - 0.5 - self.starts) / self.widths
            np.clip(self.shifts.value, np.minimum(lowest, 0), np.maximum(highest, 0), out=self.shifts.value)
            self.refresh()

    def own_parameters(self) -> dict[str, Parameter]:
        return {"shifts": self.shifts}

    @property
    def learns(self) -> bool:
        return self._learned
