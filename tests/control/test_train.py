import shutil

import numpy as np
import pytest

import lutsmith
from lutsmith.control.checkpoint import Checkpoint
from lutsmith.control.recipe import Recipe
from lutsmith.control.replay import Replay
from lutsmith.control.sac import Sac
from lutsmith.errors import InputError
from lutsmith.workflows import control_train
from tests import plants  # noqa: F401 - registers environments

SMALL = {"layers": [66], "critic": [32, 32], "batch": 64, "random_steps": 200, "evaluate_every": 400, "episodes": 3}


@pytest.fixture(autouse=True)
def no_pictures(request, monkeypatch):
    if "learns" not in request.node.name:
        monkeypatch.setattr(control_train.pictures, "draw_curve", lambda *_: None)


def train(folder, env="Aim-v0", steps=1000, **options):
    return lutsmith.control_train(env, folder / "model.safetensors", recipe=SMALL, steps=steps, **options)


def train_until_killed(folder, updates, **options):
    update = Sac.update

    def mortal(self, *arguments):
        if self.numbers["updates"] == updates:
            raise KeyboardInterrupt
        update(self, *arguments)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Sac, "update", mortal)
        train(folder, **options)


@pytest.fixture(scope="module")
def killed_once(tmp_path_factory):
    train_until_killed(folder := tmp_path_factory.mktemp("killed"), 70)
    return folder


@pytest.fixture
def killed(killed_once, tmp_path):
    """The arguments that name an unfinished run."""
    shutil.copytree(killed_once, tmp_path, dirs_exist_ok=True)
    return "control", "train", "Aim-v0", "-o", tmp_path / "model.safetensors"


def test_a_controller_learns_and_reports_its_frozen_return(cli, tmp_path):
    recipe, model = tmp_path / "recipe.toml", tmp_path / "aim.safetensors"
    options = SMALL | {"discount": 0.1, "lookahead": 1, "update_every": 2, "evaluate_every": 1500}
    recipe.write_text("".join(f"{key} = {value}\n" for key, value in options.items()))
    outcome = cli("control", "train", "Aim-v0", "-o", model, "--recipe", recipe, "--steps", 3000, "--json")
    assert (outcome.status, outcome.json["model"]) == (0, str(model))
    assert outcome.json["median_return"] > -0.5  # The best constant action gets -4.3.
    assert cli("control", "eval", model, "--json").json["returns"] == outcome.json["returns"]
    assert (tmp_path / "aim.safetensors.curve.png").read_bytes().startswith(b"\x89PNG")


def test_a_killed_run_resumes_to_the_very_same_state(tmp_path):
    whole = train(tmp_path / "whole", "Hopper-v5")
    train_until_killed(tmp_path / "parts", 170, env="Hopper-v5")
    assert not (tmp_path / "parts/model.safetensors").exists()
    parts = lutsmith.control_train("Hopper-v5", tmp_path / "parts/model.safetensors", resume=True)
    assert (parts.network, parts.returns, parts.steps) == (whole.network, whole.returns, 1000)
    one, other = (Checkpoint(result.model).read()[1] for result in (whole, parts))
    assert all(np.array_equal(one[name], other[name]) for name in one)


def test_a_new_run_leaves_an_unfinished_one_alone(refused, killed, tmp_path):
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.safetensors")}
    assert "unfinished run, at step 400" in refused(*killed)
    assert "seed = 0, not 5" in refused(*killed, "--resume", "--seed", 5)
    assert "env = Aim-v0, not Pendulum-v1" in refused(*killed[:2], "pendulum", *killed[3:], "--resume")
    with Checkpoint(killed[-1]).held():
        assert "in use" in refused(*killed, "--resume")
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.safetensors")} == before
    assert train(tmp_path, steps=80, restart=True).steps == 80


def test_a_finished_run_can_be_made_longer_or_replaced(tmp_path):
    train(tmp_path, steps=400)
    curve = train(tmp_path, steps=800, resume=True).network.notes["training"]["curve"]
    assert [row[0] for row in curve] == [200, 400, 800]
    assert train(tmp_path, steps=1, seed=1).steps == 8
    assert len(list(tmp_path.rglob("replay-*"))) == 2


@pytest.mark.parametrize("pattern", ["state.*", "replay-*"])
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-9]), "cut short"),
        (lambda path: path.write_bytes(path.read_bytes()[:-1] + b"\x55"), "checksum"),
        (lambda path: path.unlink(), "missing"),
    ],
)
def test_a_damaged_checkpoint_is_refused(refused, killed, tmp_path, pattern, damage, cause):
    damage(path := max(tmp_path.rglob(pattern)))
    message = refused(*killed, "--resume")
    assert all(part in message for part in ("damaged", path.name, cause))


def test_a_run_that_diverges_stops_and_keeps_its_best_controller(tmp_path):
    result = train(tmp_path, critic_rate=1e6)
    assert (result.diverged, result.status, result.best_step) == (True, 1, 200)
    assert result.steps < 400
    assert lutsmith.load(result.model) == result.network


def test_the_actor_takes_the_action_that_it_is_taught():
    rng, replay = np.random.default_rng(0), Replay(1000, 2, 1)
    rows = {"observation": rng.normal(size=(1000, 2)), "action": rng.uniform(-1, 1, (1000, 1)), "terminal": False}
    replay.add(**rows, reward=rows["action"][:, 0], parent=np.arange(1000) - 1)
    sac = Sac(2, 1, Recipe(**SMALL), rng)
    sac.fit(replay, True)
    sac.teach(np.array([2.5, -2.5]), np.array([-0.5]))
    for _ in range(500):
        sac.update(replay, 0)
    actions = np.tanh(sac.actor.drives(np.float32([[2.5, -2.5]] + [[-1, 1]] * 31).T.copy()))[0]
    assert actions[0] == pytest.approx(-0.5, abs=0.15)
    assert actions[1] > 0.3


def test_a_run_goes_on_from_counterexamples_while_a_claim_is_not_proved(tmp_path):
    hopeless = {"start": {"theta": (1.0, 1.1), "omega": (0, 0)}, "safe": {"theta": (-1.2, 1.2)}}
    result = train(tmp_path, "pendulum", steps=600, claims=[hopeless])
    assert (result.proved, result.status, result.steps) == (False, 1, 2000)
    starts = [episode["start"] for episode in Checkpoint(result.model).read()[0]["explorer"]["episodes"]]
    assert {start and 1.0 <= start[0] <= 1.1 for start in starts} == {True, None}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["Hoper-v4"], 'Did you mean "Hopper-v4"'),
        (["Hopper-v99"], "unknown environment"),
        (["not an id"], "not an id"),
        (["no_such_module:Thing-v0"], "no_such_module"),
        (["CartPole-v1"], "actions are discrete"),
        (["AimBlind-v0"], "observations are discrete"),
        (["AimUnbounded-v0"], "finite range"),
        (["Aim-v0", "--steps", 0], "steps"),
        (["Aim-v0", "--layers", "63"], "split evenly"),
        (["Aim-v0", "--resume"], "no run to resume"),
        (["Aim-v0", "--recipe", "missing.toml"], "no such recipe"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(refused, tmp_path, arguments, cause):
    assert cause in refused("control", "train", *arguments, "-o", tmp_path / "model.safetensors")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"env": "AimSpoiled-v0"}, 'NaN .* "obs0"'),
        ({"observations": 3}, "has 2"),
        ({"critc": [8]}, 'Did you mean "critic"'),
        ({"batch": 100}, "multiple of 32"),
        ({"critic": [10**6, 10**6]}, "memory"),
        ({"claims": ["balance"]}, "no built-in plant"),
    ],
)
def test_bad_options_are_refused(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        train(tmp_path, **options)


@pytest.mark.parametrize(("recency", "older_share"), [(1, 1 / 2), (3, 1 / 8)])
def test_recency_sets_the_share_of_samples_from_the_older_half(tmp_path, monkeypatch, recency, older_share):
    sample, drawn = Replay.sample, []

    def recording(replay, draws, *others):
        drawn.extend(draws if len(draws) == SMALL["batch"] else ())
        return sample(replay, draws, *others)

    monkeypatch.setattr(Replay, "sample", recording)
    train(tmp_path, recency=recency)
    assert np.mean(np.array(drawn) < 0.5) == pytest.approx(older_share, abs=0.02)
