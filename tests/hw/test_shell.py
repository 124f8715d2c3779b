"""The shell and the real host code, with faults on the wire between them."""

import numpy as np
import pytest
from amaranth.sim import Simulator
from hypothesis import given

from lutsmith.errors import InputError, LutsmithError
from lutsmith.fpga import boards
from lutsmith.fpga.link import Link
from lutsmith.hw import ports, protocol, uart
from lutsmith.logic.lower import lower
from lutsmith.model import ClassHead, Encoder, Feature, Layer, Network
from lutsmith.sim import Scoreboard, random_vectors
from lutsmith.workflows import simulate as workflow
from lutsmith.workflows.simulate import simulate, simulated_board
from tests.circuits import controller, each_simulator, needs, saved, with_flipped_bit
from tests.networks import networks, random_codes, random_network

NETWORK = random_network()
REQUEST_BYTES = protocol.frame_bytes(protocol.groups_for(len(ports.bits_read(NETWORK))))
REPLY_BYTES = protocol.frame_bytes(2)


@pytest.fixture(scope="module")
def port():
    with simulated_board(NETWORK, lower(NETWORK), boards.board(), "icarus") as port:
        yield port


class Wire:
    """Passes bytes on, but for the next write and the next read, which go through `outward` and `inward`."""

    def __init__(self, port):
        self.port, self.baudrate = port, port.baudrate
        self.outward = self.inward = bytes

    def write(self, data):
        data, self.outward = self.outward(data), bytes
        self.port.write(data)

    def read(self, size):
        self.port.timeout = self.timeout
        data, self.inward = self.inward(self.port.read(size)), bytes
        return data


def retries_for(port, direction, fault):
    """Ask for two answers over a wire with one fault. Both must be right."""
    wire, codes = Wire(port), random_vectors(NETWORK, 2)
    link = Link(wire, NETWORK, slack=100 / port.baudrate)
    setattr(wire, direction, fault)
    assert list(link.answers(codes)) == Scoreboard(NETWORK).expected(codes)
    return link.retries


@needs("icarus")
@pytest.mark.parametrize(("direction", "size"), [("outward", REQUEST_BYTES), ("inward", REPLY_BYTES)])
def test_any_byte_may_be_lost_or_damaged(port, direction, size):
    for at in range(size):
        assert retries_for(port, direction, lambda data, at=at: data[:at] + data[at + 1 :]) == 1
        for bit in 0x04, 0x80:
            flip = lambda data, at=at, bit=bit: data[:at] + bytes([data[at] ^ bit]) + data[at + 1 :]  # noqa: E731
            assert retries_for(port, direction, flip) == 1


@needs("icarus")
def test_noise_and_an_unfinished_frame_before_a_request_cost_nothing(port):
    assert retries_for(port, "outward", lambda data: b"hello\r\n" + data[:3] + data) == 0


@needs("icarus")
def test_a_late_reply_to_another_request_is_not_taken_for_the_answer(port):
    def after_another(data):
        other = protocol.encode(data[0] & 0x7F ^ 1, 0x1234, REQUEST_BYTES - 4)
        return other + data

    assert retries_for(port, "outward", after_another) == 0


@needs("icarus")
def test_a_board_with_another_model_is_refused_and_both_are_named(port):
    other = random_network(seed=1)
    with pytest.raises(InputError, match=f"holds the model {NETWORK.digest[:14]}, and this one is {other.digest[:14]}"):
        Link(port, other, slack=100 / port.baudrate)


@needs("icarus")
def test_a_cut_wire_is_reported(port):
    wire = Wire(port)
    wire.write = lambda data: None
    with pytest.raises(LutsmithError, match="did not answer 5 requests"):
        Link(wire, NETWORK, slack=0)


@each_simulator("icarus", "verilator")
def test_a_wide_pipelined_board_passes(simulator):
    network = random_network(features=100, thresholds=1, sizes=(60,), pins=6, classes=30)
    assert len(ports.bits_read(network)) > 168, "the store has several segments"
    result = simulate(network, level="board", stages=3, vectors=3, simulator=simulator)
    assert (result.vectors, result.mismatches, result.latency_cycles) == (3, 0, 3)


@needs("icarus")
def test_a_controllers_board_passes(cli, tmp_path):
    outcome = cli("sim", saved(controller(), tmp_path), "--level", "board", "--board", "icebreaker", "--json")
    assert (outcome.status, outcome.json["vectors"], outcome.json["mismatches"]) == (0, 16, 0)


@needs("icarus")
def test_a_flipped_table_bit_shows_at_the_board(monkeypatch):
    codes = random_vectors(NETWORK, 1)
    faulty = with_flipped_bit(lower(NETWORK), NETWORK.encoder.pack(codes))
    monkeypatch.setattr(workflow, "circuit", lambda *_, **__: faulty)
    assert simulate(NETWORK, codes, level="board", vectors=1).status == 1


@given(networks())
def test_bits_that_are_not_sent_do_not_matter(network):
    x, netlist = network.encoder.pack(random_codes(network.encoder, 100)), lower(network)
    kept = x * np.isin(np.arange(x.shape[1]), ports.bits_read(network))
    for name, bits in netlist.evaluate(x).items():
        np.testing.assert_array_equal(netlist.evaluate(kept)[name], bits)


def test_only_the_bits_that_matter_are_sent():
    encoder = Encoder([Feature("a", 8, (128,)), Feature("b", 8, (1,)), Feature("c", 8, (96,)), Feature("d", 8, (1,))])
    layer = Layer([[0, 1], [2, 2]], [[0, 1, 0, 1], [0, 0, 0, 1]])
    assert ports.bits_read(Network(encoder, [layer], ClassHead("xy"))).tolist() == [7, 21, 22, 23]


def test_a_frame_is_as_documented():
    """The CRC here is the remainder of a long division, as a host in another language would find it."""
    remainder = (0x45 << 14 | 0x1234) << 21
    while remainder >> 21:
        remainder ^= 0x302899 << remainder.bit_length() - 22
    crc = bytes([remainder >> 14, remainder >> 7 & 0x7F, remainder & 0x7F])
    assert protocol.encode(0x45, 0x1234, 2) == b"\xc5\x24\x34" + crc


@pytest.mark.parametrize(("divisor", "error"), [(4, -0.02), (4, 0.02), (5, 0.02), (104, -0.04), (104, 0.04)])
def test_the_receiver_bears_a_wrong_rate_a_glitch_and_a_break(divisor, error):
    receiver, sent, received = uart.Receiver(divisor), [0x00, 0xFF, 0x55, 0x80, 0x01, 0x7F], []
    bit_seconds = divisor * 1e-6 * (1 + error)

    async def send(context):
        frames = [level for byte in sent for level in (0, *(byte >> bit & 1 for bit in range(8)), 1)]
        for level, bits in (1, 2), (0, 0.2), (1, 12), (0, 15), (1, 12), *((level, 1) for level in frames), (1, 3):
            context.set(receiver.rx, level)
            await context.delay(bits * bit_seconds)

    async def collect(context):
        async for _, _, valid, byte in context.tick().sample(receiver.valid, receiver.data):
            received.extend([byte] * valid)

    simulator = Simulator(receiver)
    simulator.add_clock(1e-6)
    simulator.add_testbench(send)
    simulator.add_testbench(collect, background=True)
    simulator.run()
    assert received == sent


@pytest.mark.parametrize("baud", [0, -1, 3_000_000, 10**8])
def test_a_baud_rate_that_the_clock_cannot_give_is_refused(baud):
    with pytest.raises(InputError, match="cannot give"):
        uart.divisor_for(25, baud)
