"""Episodes under a frozen controller."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from lutsmith.control.envs import step
from lutsmith.errors import InputError
from lutsmith.model import Network, ValueHead

if TYPE_CHECKING:
    from gymnasium import Env

Policy = Callable[[np.ndarray], np.ndarray]
"""Observations (rows, observations) to actions (rows, actions)."""

Outputs = Callable[[np.ndarray], dict[str, np.ndarray]]
Watch = Callable[[np.ndarray, np.ndarray, float], None]


def policy(network: Network, outputs: Outputs | None = None) -> Policy:
    """The integer controller. `outputs` takes the place of `network.outputs`: a simulated circuit, say."""
    head, answer = network.head, outputs or network.outputs
    if not isinstance(head, ValueHead):
        raise InputError("the model is a classifier, not a controller")

    def act(observations: np.ndarray) -> np.ndarray:
        for _, column in np.argwhere(np.isnan(observations))[:1]:
            raise InputError(f'observation "{network.encoder.names[column]}" is NaN, so there is no action for it')
        return head.values(answer(network.encoder.quantise(observations))["action"])

    return act


def returns(envs: Sequence["Env"], act: Policy, seeds: Sequence[int], watch: Watch | None = None) -> list[float]:
    """The return of one episode for each seed. As many run abreast as there are environments.

    `watch` is shown each observation, action and reward of the first episode, which `envs[0]` runs.
    """
    totals = [0.0] * len(seeds)
    for first in range(0, len(seeds), len(envs)):
        running = {
            episode: np.ravel(env.reset(seed=seeds[episode])[0])
            for episode, env in zip(range(first, len(seeds)), envs, strict=False)
        }
        while running:
            observations = np.array(list(running.values()))
            for episode, observation, action in zip(list(running), observations, act(observations), strict=True):
                running[episode], reward, terminal, cut = step(envs[episode - first], action)
                totals[episode] += reward
                if watch and episode == 0:
                    watch(observation, action, reward)
                if terminal or cut:
                    del running[episode]
    return totals
