"""`lutsmith run` through pyserial, on a pseudo-terminal whose far end is the simulated board."""

import os
import select
import threading
from contextlib import contextmanager

import numpy as np
import pytest

from lutsmith.fpga import boards, link
from lutsmith.logic.lower import lower
from lutsmith.sim import random_vectors
from lutsmith.workflows.simulate import simulated_board
from tests.circuits import needs, saved, with_flipped_bit
from tests.networks import random_network

NETWORK = random_network()
ROWS = random_vectors(NETWORK, 8)


@pytest.fixture
def inputs(tmp_path):
    np.savez(tmp_path / "rows.npz", x=ROWS)
    return saved(NETWORK, tmp_path), tmp_path / "rows.npz"


@pytest.fixture
def terminal():
    far, near = os.openpty()
    yield far, os.ttyname(near)
    os.close(far)
    os.close(near)


@contextmanager
def board_on(far, netlist):
    done = threading.Event()
    with simulated_board(NETWORK, netlist, boards.board(), "icarus") as port:
        port.timeout = 400 / port.baudrate

        def relay():
            while not done.is_set():
                if select.select([far], [], [], 0.05)[0]:
                    port.write(os.read(far, 4096))
                    os.write(far, port.read(4096))

        thread = threading.Thread(target=relay)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()


@needs("icarus")
def test_a_board_is_programmed_and_answers_every_row(cli, inputs, terminal, tmp_path, monkeypatch):
    loader, bitstream = tmp_path / "openFPGALoader", tmp_path / "my design.bit"
    loader.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > "{tmp_path}/arguments"\n')
    loader.chmod(0o755)
    bitstream.touch()
    monkeypatch.setattr(link, "find", lambda name: tmp_path / name)
    with board_on(terminal[0], lower(NETWORK)):
        outcome = cli("run", *inputs, "--port", terminal[1], "--program", bitstream, "--timeout", 30, "--json")
    assert outcome.status == 0 and {"vectors": 8, "mismatches": 0, "retries": 0}.items() <= outcome.json.items()
    assert (tmp_path / "arguments").read_text().splitlines() == ["--board", "ulx3s", str(bitstream)]


@needs("icarus")
def test_a_wrong_answer_exits_1(cli, inputs, terminal):
    with board_on(terminal[0], with_flipped_bit(lower(NETWORK), NETWORK.encoder.pack(ROWS[:1]))):
        outcome = cli("run", *inputs, "--port", terminal[1], "--vectors", 1, "--timeout", 30, "--json")
    assert (outcome.status, outcome.json["vectors"], outcome.json["mismatches"]) == (1, 1, 1)


def test_silence_and_an_echo_are_no_board(cli, inputs, terminal):
    for port in terminal[1], "loop://":
        outcome = cli("run", *inputs, "--port", port, "--timeout", 0.01)
        assert outcome.status and "did not answer" in outcome.err


def test_bad_input_is_refused(refused, inputs, tmp_path, monkeypatch):
    monkeypatch.setattr(link, "find", lambda name: None)
    assert "cannot use the port" in refused("run", *inputs, "--port", tmp_path / "ttyUSB0")
    assert "cannot use the port" in refused("run", *inputs, "--port", inputs[0])
    for options, cause in [
        (("--program", tmp_path / "absent.bit"), "no such bitstream"),
        (("--program", inputs[0]), "needs openFPGALoader"),
        (("--baud", 0), "--baud"),
        (("--vectors", 0), "--vectors"),
        (("--board", "arty"), "unknown board"),
    ]:
        assert cause in refused("run", *inputs, "--port", "loop://", *options)
