from pathlib import Path

import pytest

import lutsmith
from lutsmith.control.envs import SHORT_NAMES
from lutsmith.control.recipe import Recipe
from lutsmith.model.sources import shipped
from lutsmith.train.recipe import read_toml

FLOORS = {
    "ant": 4550,
    "halfcheetah": 6050,
    "hopper": 2500,
    "humanoid": 4900,
    "inverted-pendulum": 1000,
    "pendulum": -160,
    "walker2d": 4000,
}
NAMES = [name for name in SHORT_NAMES if name in shipped()]


@pytest.mark.parametrize("name", NAMES)
def test_a_shipped_controller_has_its_recipe_and_its_return(name):
    notes = lutsmith.load(name).notes
    assert notes["environment"] == SHORT_NAMES[name]
    assert Recipe(**notes["recipe"]) == Recipe(**read_toml(Path(__file__).parents[2] / f"train/{name}.toml"))
    assert max(lutsmith.control_eval(name, episodes=3).returns) >= FLOORS[name]
