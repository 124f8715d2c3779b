"""Hand-made controllers and small environments, whose behaviour is known."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

from lutsmith.model import Encoder, Feature, Layer, Network, ValueHead


def staircase(gains, limit, environment=None, reach=32, scale=1 / 64):
    """About clip(gains @ observations, ±limit): each threshold is one vote, and each vote is worth the same."""
    unit = scale * max(map(abs, gains))
    features, tables = [], []
    for index, gain in enumerate(gains):
        codes = range(1 - 2 * reach, 2 * reach, 2) if gain else ()
        features.append(Feature(f"x{index}", 12, tuple(codes), "real", True, unit / 2 / abs(gain or 1)))
        tables += [[0, 1, 0, 1] if gain > 0 else [1, 0, 1, 0]] * len(codes)
    top, votes = round(limit / unit), len(tables)
    words = np.clip(np.arange(votes + 1) - votes // 2, -top, top)
    layer = Layer(np.arange(votes).repeat(2).reshape(-1, 2), tables)
    network = Network(Encoder(features), [layer], ValueHead(["push"], [words], [unit], [0]))
    return network.with_notes(environment=environment) if environment else network


def balancer(angle_gain=-16.0, speed_gain=-4.0):
    """A linear controller of Pendulum-v1."""
    return staircase((0, angle_gain, speed_gain), 2.0, "Pendulum-v1")


class Aim(gymnasium.Env):
    """The reward is highest for an action that points at what is observed. The ports are not flat, or centred."""

    def __init__(self, spoil_at=None, actions=None, observations=None):
        self.observation_space = observations or Box(-np.inf, np.inf, (1, 2))
        self.action_space = actions or Box(np.float32([[0], [-3]]), np.float32([[2], [-1]]))
        self.spoil_at, self.steps = spoil_at, 0

    def observe(self):
        self.target = self.np_random.uniform(-0.8, 0.8, 2)
        return np.float32([self.target * [1e-3, 50] + [0, 1000]])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observe(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.steps += 1
        reward = -np.square(action.ravel() - [1, -2] - self.target).sum()
        return self.observe() * (np.nan if self.steps == self.spoil_at else 1), reward, False, False, {}


for name, options in {
    "Aim": {},
    "AimSpoiled": {"spoil_at": 7},
    "AimUnbounded": {"actions": Box(-np.inf, np.inf, (2,))},
    "AimBlind": {"observations": Discrete(3)},
}.items():
    gymnasium.register(f"{name}-v0", Aim, max_episode_steps=10, kwargs=options)
