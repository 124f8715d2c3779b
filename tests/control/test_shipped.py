from pathlib import Path

import pytest

import lutsmith
from lutsmith.control.envs import SHORT_NAMES
from lutsmith.control.recipe import Recipe
from lutsmith.train.recipe import read_toml

FLOORS = {
    "ant": 4550,
    "halfcheetah": 6050,
    "hopper": 2500,
    "humanoid": 4900,
    "inverted-pendulum": 1000,
    "pendulum": -160,
    "walker2d": 4000,
    "ant-small": 3000,
    "halfcheetah-small": 4000,
    "hopper-small": 2000,
    "humanoid-small": 4000,
    "walker2d-small": 3000,
}


@pytest.mark.parametrize("name", FLOORS)
def test_a_shipped_controller_has_its_recipe_and_its_return(name):
    notes = lutsmith.load(name).notes
    assert notes["environment"] == SHORT_NAMES[name.removesuffix("-small")]
    assert Recipe(**notes["recipe"]) == Recipe(**read_toml(Path(__file__).parents[2] / f"train/{name}.toml"))
    assert max(lutsmith.control_eval(name, episodes=3).returns) >= FLOORS[name]


@pytest.mark.parametrize("name", ["ant", "halfcheetah", "hopper", "humanoid", "walker2d"])
def test_a_robots_nodes_and_head_fit_their_area(name):
    parts = lutsmith.report(name, device="xc7").luts_by_part
    assert parts["nodes"] + parts["head"] <= 3200
