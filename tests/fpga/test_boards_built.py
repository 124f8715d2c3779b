"""Bitstreams from the files in constraints/, each with a PLL. bench/boards.py builds every listed board."""

import re
from pathlib import Path

from lutsmith.tools import yowasp
from tests.circuits import controller, saved
from tests.networks import random_network

CONSTRAINTS = Path(__file__).parents[2] / "constraints"


def test_an_lpf_builds_and_its_bitstream_unpacks_to_the_chip_the_pll_and_logic(cli, tmp_path):
    board = "--board", CONSTRAINTS / "ulx3s.lpf", "--device", "ecp5-25f", "--package", "CABGA381"
    options = "--clock", 110.5, "--stages", 3, "--json"
    outcome = cli("bitstream", saved(random_network(), tmp_path), "-o", tmp_path / "top.bit", *board, *options)
    assert (outcome.status, outcome.json["timing_met"], outcome.json["clock_mhz"]) == (0, True, 110)
    yowasp.ecpunpack("top.bit", "top.config", folder=tmp_path, seconds=300)
    configuration = (tmp_path / "top.config").read_text()
    assert ".device LFE5U-25F" in configuration
    dividers = {name: int(bits, 2) + 1 for name, bits in re.findall(r"word: (CLK\w+_DIV) ([01]+)", configuration)}
    assert 25 * dividers["CLKFB_DIV"] / dividers["CLKI_DIV"] == 110
    assert len(re.findall(r"word: SLICE.\.K.\.INIT", configuration)) >= outcome.json["luts"]


def test_a_pcf_builds_a_controller(cli, tmp_path):
    board = "--board", CONSTRAINTS / "icebreaker.pcf", "--device", "ice40-up5k", "--package", "sg48"
    options = "--clock", 24, "--stages", 3, "--json"
    outcome = cli("bitstream", saved(controller(), tmp_path), "-o", tmp_path / "top.bin", *board, *options)
    assert (outcome.status, outcome.json["timing_met"], outcome.json["clock_mhz"]) == (0, True, 24)
    assert bytes.fromhex("7eaa997e") in (tmp_path / "top.bin").read_bytes()[:64]
