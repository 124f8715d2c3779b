import gymnasium
import numpy as np
import pytest

import lutsmith
from lutsmith.control.envs import SHORT_NAMES, Task
from lutsmith.model import ClassHead, Layer, Network
from lutsmith.workflows import simulate
from tests.plants import balancer, staircase


@pytest.fixture
def model(tmp_path):
    return lutsmith.save(balancer(), tmp_path / "balancer.safetensors")


def test_returns_are_those_of_a_plain_gymnasium_loop(cli, model):
    env, network, expected = gymnasium.make("Pendulum-v1"), balancer(), []
    for seed in (7, 8, 9):
        seen, total, cut = env.reset(seed=seed)[0], 0.0, False
        while not cut:
            seen, reward, _, cut, _ = env.step(network.predict(seen[None])[0].astype(np.float32))
            total += float(reward)
        expected.append(total)
    result = cli("control", "eval", model, "--episodes", 3, "--seed", 7, "--json").json
    assert (result["returns"], result["median_return"]) == (expected, sorted(expected)[1])


@pytest.mark.parametrize("stages", [None, 3])
def test_the_circuit_in_the_loop_gets_the_very_same_returns(stages):
    result = lutsmith.control_eval(balancer(), episodes=2, in_loop=True, stages=stages)
    assert (result.returns, result.mismatches) == (lutsmith.control_eval(balancer(), episodes=2).returns, 0)
    assert result.simulator


def test_a_faulty_circuit_in_the_loop_is_noticed(monkeypatch):
    circuit, network = simulate.circuit, balancer()
    faulty = Network(network.encoder, [Layer(layer.wiring, 1 - layer.tables) for layer in network.layers], network.head)
    monkeypatch.setattr(simulate, "circuit", lambda _, **options: circuit(faulty, **options))
    result = lutsmith.control_eval(network, episodes=1, in_loop=True)
    assert result.status == 1
    assert result.returns != lutsmith.control_eval(network, episodes=1).returns


def test_an_episode_is_plotted_and_filmed(cli, model, tmp_path, monkeypatch):
    import imageio_ffmpeg

    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    plot, video = tmp_path / "episode.svg", tmp_path / "episode.mp4"
    assert cli("control", "eval", model, "--episodes", 1, "--plot", plot, "--video", video).status == 0
    assert "push" in plot.read_text()
    assert imageio_ffmpeg.count_frames_and_secs(video)[0] == 200


def test_observations_saturate():
    actions = balancer().predict([[0, 1e30, np.inf], [0, 1, 8], [0, -1e30, -np.inf]])
    assert actions[:, 0].tolist() == [-2, -2, 2]


@pytest.mark.parametrize(
    ("network", "arguments", "cause"),
    [
        (balancer(), ["--env", "hopper"], "does not fit Hopper-v4: it takes 3 observations"),
        (balancer(), ["--episodes", 0], "episodes"),
        (balancer(), ["--stages", 2], "--in-loop"),
        (balancer(), ["--video", "film.avi"], ".mp4"),
        (staircase((1, 1), 1), [], "--env"),
        (staircase((1, 1), 1, "some_module:Thing-v0"), [], "imports a module"),
        (Network(balancer().encoder, balancer().layers, ClassHead((0, 1))), [], "classifier"),
    ],
)
def test_bad_input_is_refused(refused, tmp_path, network, arguments, cause):
    assert cause in refused("control", "eval", lutsmith.save(network, tmp_path / "model.safetensors"), *arguments)


def test_nan_is_refused():
    from lutsmith.control.rollout import policy

    with pytest.raises(lutsmith.InputError, match='"x1" is NaN'):
        policy(balancer())(np.array([[1, np.nan, 0]]))


@pytest.mark.parametrize("name", [*SHORT_NAMES, "Ant-v5", "Humanoid-v5", "Swimmer-v5"])
def test_ports_have_distinct_names(name):
    task = Task.named(name)
    assert len(set(task.observation_names)) == len(task.observation_names)
    assert len(set(task.action_names)) == len(task.low)


def test_a_robots_observations_are_named_for_its_joints():
    env, names = gymnasium.make("Ant-v5").unwrapped, Task.named("Ant-v5").observation_names
    seen = dict(zip(names, env.reset(seed=0)[0], strict=True))
    joint = env.data.joint("ankle_2")
    assert (seen["z"], seen["ankle_2"], seen["ankle_2_speed"]) == (env.data.qpos[2], joint.qpos[0], joint.qvel[0])
