import gymnasium
import numpy as np
import pytest

import lutsmith
from lutsmith.control import graph, prove
from lutsmith.control.claim import Claim, named
from lutsmith.control.feedback import feedback
from lutsmith.control.loop import ClosedLoop
from lutsmith.control.plant import PENDULUM, Plant
from tests.plants import balancer, staircase

CART = """
from lutsmith.control.plant import Plant

def step(state, action):
    position, speed = state
    speed += 0.1 * action[0]
    return position + 0.1 * speed, speed

plant = Plant(("position", "speed"), step, disturbance=0.001)
"""
CART_START = "--start", "position=-0.2:0.2,speed=-0.1:0.1"


@pytest.fixture
def files(tmp_path):
    (tmp_path / "cart.py").write_text(CART)
    return lutsmith.save(staircase((-4, -4), 2), tmp_path / "cart.safetensors"), "--plant", tmp_path / "cart.py"


def in_gymnasium(network, start, steps):
    env = gymnasium.make("Pendulum-v1").unwrapped
    env.reset(seed=0)
    env.state, states = np.array(start), [list(start)]
    for _ in range(steps):
        env.step(network.predict(env._get_obs()[None])[0].astype(np.float32))
        states.append(env.state.tolist())
    return np.array(states)


def assert_holds(result, network, corner):
    """At each step of some trajectories, gymnasium's state is in a cell that the proof allows then."""
    for start in np.array([(1, 1), (-1, -1), *np.random.default_rng(0).uniform(-1, 1, (4, 2))]) * corner:
        states = in_gymnasium(network, start, result.settles_by + 20)
        latest = np.full(len(states), -1)
        for region in result.regions:
            keys, wanted = (cells @ [2**32, 1] for cells in (region.cells, (states // region.widths).astype(int)))
            known = dict(zip(keys[kept := np.isin(keys, wanted)], region.latest[kept], strict=True))
            latest = np.maximum(latest, [known.get(key, -1) for key in wanted])
        assert (latest >= np.arange(len(states))).all()
        assert (np.cos(states[result.settles_by :, 0]) >= np.cos(0.1)).all()


def test_the_built_in_plant_is_gymnasiums():
    env, rng = gymnasium.make("Pendulum-v1").unwrapped, np.random.default_rng(0)
    for *state, action in rng.uniform(-1, 1, (300, 3)) * [9, 8, 2.5]:
        PENDULUM.place(env, state)
        seen = env.step(np.float32([action]))[0]
        assert PENDULUM.next(state, [action]) == env.state.tolist()
        assert PENDULUM.seen(env.state, 3) == seen.tolist()


def test_the_proved_region_holds_what_gymnasium_does():
    network = balancer()
    result = lutsmith.control_verify(network)
    assert (result.verdict, result.status) == ("proved", 0)
    assert result.settles_by <= 100
    assert_holds(result, network, [0.2, 0.5])


def test_the_shipped_pendulum_balances_and_swings_up():
    network = lutsmith.load("pendulum")
    assert lutsmith.control_verify(network).verdict == "proved"
    result = lutsmith.control_verify(network, "swing-up")
    assert result.verdict == "proved"
    assert len(result.regions) > 1
    assert_holds(result, network, [np.pi, 1])


def test_stalls_outside_the_goal_become_lessons():
    """It rests hanging down, and at full torque where 15 sin(theta) = ±6. Upright is in the goal."""
    network = balancer()
    found = feedback(network, PENDULUM, [named("balance"), named("swing-up")])
    seen, actions = map(np.array, zip(*found.lessons, strict=True))
    assert found.proved == 1
    assert set(abs(np.arctan2(seen[:, 1], seen[:, 0])).round(1)) >= {0.4, 3.1}
    assert (seen[:, 0] < np.cos(0.1)).all()
    assert (abs(seen[:, 2]) < 0.5).all()
    assert (actions != network.predict(seen)).all()


def test_enclosures_hold_every_next_state():
    loop, rng = ClosedLoop(balancer(), PENDULUM), np.random.default_rng(0)
    low = rng.uniform(-1, 1, (2000, 2)) * [0.3, 1]
    high = low + rng.uniform(0, 0.1, low.shape)
    rows, least, most = loop.enclose(low, high)
    for share in (0, 1, *rng.random((5, *low.shape))):
        after = loop.step(np.clip(low + share * (high - low), low, high))[1][rows]
        assert np.bincount(rows, ((least <= after) & (after <= most)).all(axis=1)).all()


@pytest.mark.parametrize(
    ("network", "claim", "reason"),
    [
        (balancer(angle_gain=-4), "balance", "leaves the safe set"),
        (balancer(), "swing-up", "is outside the goal"),
    ],
)
def test_a_bad_controller_is_refuted_by_a_trajectory_that_replays(cli, tmp_path, network, claim, reason):
    model, plot = lutsmith.save(network, tmp_path / "bad.safetensors"), tmp_path / "bad.png"
    outcome = cli("control", "verify", model, "--claim", claim, "--plot", plot, "--json")
    witness = outcome.json["witness"]
    assert (outcome.status, outcome.json["verdict"], witness["reason"]) == (1, "refuted", reason)
    assert witness["replayed_in"] == "Pendulum-v1"
    states = in_gymnasium(network, witness["states"][0], witness["step"])
    assert states.tolist() == witness["states"]
    assert abs(np.angle(np.exp(1j * states[-1, 0]))) > (0.5 if claim == "balance" else 0.1)
    assert plot.stat().st_size


@pytest.mark.parametrize("part", [{"safe": {"theta": (-0.21, 0.21)}}, {"goal": {"theta": (-0.1, 0.1)}, "steps": 5}])
@pytest.mark.parametrize("width", [2**-6, 2**-9])
def test_no_grid_proves_a_false_claim(part, width):
    claim, loop = Claim(start={"theta": (-0.2, 0.2), "omega": (-0.5, 0.5)}, **part), ClosedLoop(balancer(), PENDULUM)
    assert prove.prove(loop, claim).verdict == "refuted"
    assert prove._on_grid(loop, claim, np.array([width, 4 * width]), np.zeros((2, 2)), 10**6, 10**6, np.inf) is None


def test_the_latest_step_follows_the_longest_path_and_has_no_end_after_a_cycle():
    following = [[1, 2], [2], [3], [4], [3, 5], [5]]
    offsets, edges = np.cumsum([0, *map(len, following)]), np.concatenate(following).astype(np.int32)
    reached = graph.Graph(np.arange(6)[:, None], np.zeros(1, np.int32), offsets, edges)
    assert reached.latest().tolist() == [0, 1, 2, *[graph.NEVER] * 3]
    assert [part.tolist() for part in reached.entries(reached.latest())] == [[[3]], [3]]
    assert reached.latest(stop=np.arange(6) == 3).tolist() == [0, 1, 2, 3, -1, -1]


def test_a_users_plant_is_proved_and_drawn(cli, files, tmp_path):
    claim = "--safe", "position=:0.5", "--goal", "position=-0.1:0.1", "--steps", 80
    outcome = cli("control", "verify", *files, *CART_START, *claim, "--plot", tmp_path / "region.svg")
    assert outcome.status == 0
    assert "position in [-0.1, 0.1] from step 80 on" in outcome.out
    assert "<svg" in (tmp_path / "region.svg").read_text()


def test_touching_a_goal_is_less_than_staying_in_it(cli, files):
    claim = "--start", "position=0.3:0.4,speed=0:0", "--goal", "position=0.1:0.25", "--steps", 40
    assert cli("control", "verify", *files, *claim, "--touch").status == 0
    assert cli("control", "verify", *files, *claim).status == 1


def test_a_disturbance_that_the_controller_cannot_beat_is_not_proved_away():
    def verdict(disturbance):
        plant = Plant(("x",), lambda state, action: [state[0] + 0.1 * action[0]], disturbance=disturbance)
        claim = {"start": {"x": (-0.2, 0.2)}, "safe": {"x": (-1, 1)}}
        return lutsmith.control_verify(staircase((-4,), 1), plant=plant, cells=20_000, **claim)

    assert (verdict(0.05).status, verdict(0.11).status) == (0, 3)


def test_out_of_time_is_unknown():
    result = lutsmith.control_verify(balancer(), time_limit=1e-9)
    assert (result.verdict, result.status) == ("unknown", 3)
    assert "time limit" in result.reason


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "say what to prove"),
        (CART_START, "needs a safe set"),
        (("--start", "position=0:1", "--safe", "speed=0:1"), '"speed" is missing'),
        ((*CART_START, "--safe", "sped=0:1"), 'Did you mean "speed"'),
        ((*CART_START, "--safe", "speed=1:0"), "no range"),
        ((*CART_START, "--safe", "speed=nan:1"), "no range"),
        ((*CART_START, "--safe", "speed<1"), "NAME=LOW:HIGH"),
        ((*CART_START, "--goal", "speed=0:1"), "go together"),
        (("--start", "position=0:,speed=0:0", "--safe", "speed=0:1"), "finite"),
    ],
)
def test_a_bad_claim_is_refused(refused, files, arguments, cause):
    assert cause in refused("control", "verify", *files, *arguments)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("plant = ", "other = ", "must set `plant"),
        ("def step", "def step(", "SyntaxError"),
        (", speed\n\n", ",\n\n", "gives 1 values, where 2"),
        ("action[0]", "action[3]", "IndexError"),
        ("action[0]", "action[0] * (speed < 9)", "no interval form"),
        ("0.001", "-1", "disturbance"),
    ],
)
def test_a_bad_plant_is_refused(refused, files, old, new, cause):
    files[-1].write_text(CART.replace(old, new))
    assert cause in refused("control", "verify", *files, *CART_START, "--safe", "position=-9:9")


def test_a_model_without_a_plant_is_refused(refused, files):
    assert "--plant" in refused("control", "verify", files[0])
    assert "does not fit" in refused("control", "verify", files[0], "--env", "pendulum")
