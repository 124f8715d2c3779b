import numpy as np
import pytest

from lutsmith.control.actor import Actor
from lutsmith.control.dense import Dense
from lutsmith.control.envs import Task, environments
from lutsmith.control.explore import Explorer
from lutsmith.control.recipe import Recipe
from lutsmith.control.replay import Replay
from tests import plants  # noqa: F401 - registers environments


@pytest.mark.parametrize(("units", "outputs", "error_share"), [(12, 1, 1e-5), (12, 3, 1e-5), (20, 17, 1e-3)])
def test_dense_gradients_are_those_of_autograd(units, outputs, error_share):
    import torch

    rng = np.random.default_rng(0)
    network = Dense([5, 16, units, outputs], 2, 32, rng)
    network.input[:] = rng.normal(size=(5, 32))
    error = rng.normal(size=(2, outputs, 32)).astype(np.float32)
    x = torch.tensor(network.input, requires_grad=True)
    matrices = [torch.tensor(matrix, requires_grad=True) for matrix in network.matrices]
    y = x
    for matrix in matrices:
        y = matrix[..., :-1] @ y + matrix[..., -1:]
        if matrix is not matrices[-1]:
            y = torch.nn.functional.layer_norm(y.mT, y.shape[1:2]).mT.relu()
    y.backward(torch.tensor(error))

    def is_near(own, true):
        return abs(own - true.numpy()).max() < error_share * true.abs().max()

    assert is_near(network.forward(), y.detach())
    network.backward(error)
    assert is_near(network.weights.gradient, torch.cat([matrix.grad.ravel() for matrix in matrices]))
    assert is_near(network.input_gradient(error, 2), x.grad[2:])


def play(replay, first, steps, terminal):
    """An episode whose observations count up from `first`. A step's action and reward are its observation."""
    row = replay.add(observation=first, action=0, reward=0, terminal=False, parent=np.array([-1]))
    for seen in range(first, first + steps):
        ends = terminal and seen == first + steps - 1
        row = replay.add(observation=seen + 1, action=seen, reward=seen, terminal=ends, parent=row)


def stretches(replay):
    first, taken, gains, last, weights = replay.sample(np.linspace(0, 0.999, 64), 2, 0.5)
    assert (first == taken).all()
    return {start: rest for start, *rest in zip(first[0], gains, last[0], weights, strict=True)}


def test_a_cut_episode_bootstraps_from_its_true_last_observation_and_an_ended_one_not_at_all():
    replay = Replay(100, 1, 1)
    play(replay, 10, 3, terminal=False)
    play(replay, 20, 2, terminal=True)
    assert stretches(replay) == {
        10: [15.5, 12, 0.25],
        11: [17, 13, 0.25],
        12: [12, 13, 0.5],
        20: [30.5, 22, 0],
        21: [21, 22, 0],
    }


def test_a_full_buffer_forgets_its_oldest_rows():
    replay = Replay(4, 1, 1)
    play(replay, 0, 9, terminal=False)
    assert stretches(replay) == {6: [9.5, 8, 0.25], 7: [11, 9, 0.25], 8: [8, 9, 0.5]}


@pytest.mark.parametrize("layers", [(40,), (30, 20)])
def test_the_frozen_controller_acts_as_the_actor_does(layers):
    rng = np.random.default_rng(1)
    task = Task("test", tuple("abcdef"), ("u", "v"), np.array([0.0, -3.0]), np.array([2.0, 5.0]))
    used = np.array([0, 1, 2, 4, 5])
    sample = (rng.normal(size=(256, 6)) * [1, 1e-4, 50, 1, 0, 0] + [0, 0, 1e4, 0, 0, 7]).astype(np.float32)
    actor = Actor(5, 2, Recipe(layers=layers, thresholds=15), rng)
    actor.thermometer.follow(sample.T[used], 1)
    network = actor.freeze(task, used)

    sample[:32] *= rng.choice([-1e6, 1e6], (32, 6))
    expected = task.low + (np.tanh(actor.drives(sample.T[used]).T) + 1) / 2 * (task.high - task.low)
    assert (abs(network.predict(sample) - expected) <= 0.51 * np.array(network.head.scales)).all()
    assert np.ptp(expected, axis=0).min() > 0.5
    assert [feature.bits > 8 for feature in network.encoder.features] == [True, True, True, False, False, False]
    assert all(np.log2(feature.scale) % 1 == 0 for feature in network.encoder.features)
    assert network.encoder.features[0].width <= 9


def test_episodes_begin_in_counterexamples():
    from lutsmith.control.plant import PENDULUM

    with environments("Pendulum-v1", 16) as envs:
        task, rng = Task.named("pendulum"), np.random.default_rng(0)
        explorer = Explorer(task, envs, np.arange(3), Replay(100, 3, 1), rng, PENDULUM.place)
        explorer.hard_starts = [[0.0, 5.0]]
        explorer.begin()
        placed = (explorer.observations == [1, 0, 5]).all(axis=1)
        explorer.step(np.zeros((16, 1), np.float32))
    assert 3 < placed.sum() < 13
    assert np.allclose(explorer.observations[placed], [np.cos(0.25), np.sin(0.25), 5])
