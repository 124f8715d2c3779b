from pathlib import Path

import pytest

from lutsmith.errors import InputError
from lutsmith.fpga import boards

CONSTRAINTS = Path(__file__).parents[2] / "constraints"
LPF = (CONSTRAINTS / "ulx3s.lpf").read_text()
ULX3S = {"device": "ecp5-25f", "package": "caBGA381"}


def test_the_constraint_files_describe_the_listed_boards():
    pairs = [
        (boards.board(CONSTRAINTS / "ulx3s.lpf", **ULX3S), boards.board()),
        (boards.board(CONSTRAINTS / "icebreaker.pcf", device="ice40-up5k", package="sg48"), boards.board("iCEBreaker")),
    ]
    for own, listed in pairs:
        assert (own.nextpnr_flags, own.oscillator_mhz) == (listed.nextpnr_flags, listed.oscillator_mhz)
        assert boards._pins(own.constraints) == boards._pins(listed.constraints)


@pytest.mark.parametrize(
    ("name", "device", "flags"),
    [
        ("ulx3s-85f", "ecp5-85f", "--85k --package CABGA381 --speed 6"),
        ("OrangeCrab", "ecp5-25f", "--25k --package CSFBGA285 --speed 8"),
        ("ECPIX-5-85F", "ecp5-85f", "--um5g-85k --package CABGA554 --speed 8"),
        ("versa", "ecp5-45f", "--um-45k --package CABGA381 --speed 8"),
    ],
)
def test_a_board_knows_its_chip(name, device, flags):
    board = boards.board(name)
    assert (board.device, " ".join(board.nextpnr_flags)) == (device, f"{flags} --lpf top.lpf")


@pytest.mark.parametrize("name", boards.NAMES)
def test_a_pll_stays_within_its_limits_and_just_below_the_wanted_clock(name):
    board = boards.board(name)
    assert not board.clock().pll and not board.clock(board.oscillator_mhz).pll
    for wanted in 17, 33.3, 60, 125, 265:
        clock = board.clock(wanted)
        pll = clock.pll
        if board.family == "ecp5":
            mhz = board.oscillator_mhz / pll["CLKI_DIV"] * pll["CLKFB_DIV"]
            assert 400 <= mhz * pll["CLKOP_DIV"] <= 800
        else:
            vco = board.oscillator_mhz / (pll["DIVR"] + 1) * (pll["DIVF"] + 1)
            mhz = vco / 2 ** pll["DIVQ"]
            assert 533 <= vco <= 1066
        assert 0.93 * wanted < clock.mhz <= wanted and mhz == pytest.approx(clock.mhz)
    for wanted in 1, 500, float("nan"):
        with pytest.raises(InputError, match="out of reach"):
            board.clock(wanted)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + LPF.replace("\n", "\r\n"),
        LPF.replace("25 MHZ", "25000000.0 HZ"),
        LPF.replace("25 MHZ", "25000 KHz"),
        LPF.replace(" SITE", "\n\tSITE") + '# FREQUENCY PORT "clk" 50 MHZ;',
    ],
)
def test_a_constraint_file_as_people_save_it(text, tmp_path):
    (tmp_path / "OWN.LPF").write_bytes(text.encode())
    board = boards.board(tmp_path / "OWN.LPF", **ULX3S)
    assert (board.oscillator_mhz, board.clock_pin, board.constraints[0]) == (25, "G2", "#")


def test_an_oscillator_that_the_file_lacks_is_added_to_it(tmp_path):
    (tmp_path / "own.lpf").write_text(LPF.replace("FREQUENCY", "# FREQUENCY"))
    board = boards.board(tmp_path / "own.lpf", device="LFE5UM-45F", package="CABGA381", oscillator=33.5, speed=7)
    assert board.constraints.endswith('\nFREQUENCY PORT "clk" 33.5 MHZ;\n')
    assert board.nextpnr_flags[:5] == ("--um-45k", "--package", "CABGA381", "--speed", "7")


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (LPF, {"package": None}, "give --device and --package"),
        (LPF, {"device": "xc7"}, "unknown device"),
        (LPF, {"device": "ice40-up5k"}, r"takes a \.pcf"),
        (LPF, {"package": "CABGA756"}, "unknown package"),
        (LPF, {"speed": 9}, "no speed grade 9"),
        (LPF, {"oscillator": 50}, "runs at 25 MHz, and --oscillator says 50"),
        (LPF.replace("FREQUENCY", "# "), {}, "give --oscillator"),
        (LPF.replace("FREQUENCY", "# "), {"oscillator": 25e6}, "not between"),
        (LPF.replace("uart_tx", "ftdi_rxd"), {}, 'no pin for the port "uart_tx"'),
    ],
)
def test_a_bad_board_is_refused(text, options, cause, tmp_path):
    (tmp_path / "own.lpf").write_text(text)
    with pytest.raises(InputError, match=f"own.lpf: .*{cause}"):
        boards.board(tmp_path / "own.lpf", **ULX3S | options)


def test_a_listed_board_is_not_changed_by_options():
    with pytest.raises(InputError, match="has its own device"):
        boards.board("ulx3s-25f", device="ecp5-85f")
    with pytest.raises(InputError, match='Did you mean "ulx3s-85f"'):
        boards.board("ulx3s-85")
