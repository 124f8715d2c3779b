"""AdamW over the parameters of stages."""

import math
from collections.abc import Iterable, Mapping

from lutsmith.train.kernels import descent
from lutsmith.train.stage import Parameter


def adam_step(parameters: Iterable[Parameter], step: int, rates: Mapping[str, float], weight_decay: float = 0) -> None:
    """Take step number `step`, counted from 1, at each group's rate. Only tables decay."""
    correction = math.sqrt(1 - descent.BETAS[1] ** step) / (1 - descent.BETAS[0] ** step)
    for parameter in parameters:
        if parameter.learning:
            rate = rates[parameter.group]
            descent.adam(
                -(-parameter.value.size // descent.BLOCK),
                parameter.value.ravel(),
                parameter.gradient.ravel(),
                parameter.moments.reshape(2, -1),
                rate * correction,
                1.0 - rate * weight_decay * (parameter.group == "tables"),
                parameter.limit,
            )
