import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lutsmith.logic import cost, split, tables
from lutsmith.logic.argmax import argmax
from lutsmith.logic.builder import Builder
from lutsmith.logic.counters import catalogue
from lutsmith.logic.fabric import ECP5, ICE40, PORTABLE, XC7
from lutsmith.logic.lower import FAST, SMALL, lower
from lutsmith.logic.netlist import ONE, ZERO, Part, fields
from lutsmith.logic.popcount import popcount
from lutsmith.model import ClassHead, Encoder, Feature, Layer, Network, load
from tests.networks import networks, random_codes, random_network

FABRICS = PORTABLE, ECP5, ICE40, XC7
each_fabric = pytest.mark.parametrize("fabric", FABRICS, ids=lambda fabric: fabric.name)


def every_input(bits):
    return (np.arange(2**bits)[:, None] >> np.arange(bits) & 1).astype(np.uint8)


def of_every_density(bits, rows=400):
    return (np.random.default_rng(0).random((rows, bits)) < np.linspace(0, 1, rows)[:, None]).astype(np.uint8)


def check(network, netlist, codes):
    ports = netlist.evaluate(network.encoder.pack(codes))
    for name, expected in network.outputs(codes).items():
        np.testing.assert_array_equal(fields(ports[name], network.output_widths[name], name == "action"), expected)


@settings(max_examples=150)
@given(networks(), st.sampled_from(FABRICS), st.sampled_from([SMALL, FAST]))
def test_the_netlist_agrees_with_the_reference(network, fabric, haste):
    netlist = lower(network, fabric, haste)
    check(network, netlist, random_codes(network.encoder, 200))
    assert all(len(cell.pins) <= fabric.widest for cell in netlist.cells if cell.role == "table")


@each_fabric
def test_many_thresholds_of_one_field_are_exact_and_share_logic(fabric):
    thresholds = np.random.default_rng(1).choice(np.arange(-512, 512), 64, replace=False)
    encoder = Encoder([Feature("f", 10, thresholds, signed=True)])
    copies = Layer(np.repeat(np.arange(64)[:, None], 2, axis=1), np.tile([0, 0, 0, 1], (64, 1)))
    network = Network(encoder, [copies], ClassHead(range(64)))
    netlist = lower(network, fabric)
    check(network, netlist, np.arange(-512, 512, dtype=np.int16)[:, None])
    if fabric is ECP5:  # On its own, a threshold of ten bits takes three LUT4.
        assert sum(cell.part is Part.ENCODER for cell in netlist.cells) < 2.2 * 64


@each_fabric
def test_each_counter_keeps_the_weighted_sum(fabric):
    for counter in catalogue(fabric):
        inputs = counter.circuit.inputs
        x = every_input(inputs) if inputs <= 12 else of_every_density(inputs, 4000)
        total = counter.circuit.evaluate(x)["out"] @ (1 << np.array(counter.output_columns))
        np.testing.assert_array_equal(total, x @ (1 << np.array(counter.input_columns)))


@each_fabric
@pytest.mark.parametrize("size", [1, 2, 3, 7, 8, 31, 64, 3000])
def test_a_popcount_counts_repeated_and_constant_bits_too(fabric, size):
    builder, x = Builder(size), of_every_density(size)
    bits = [*builder.inputs, *builder.inputs[: size // 3], ONE, ZERO, ONE, ONE]
    count, _ = popcount(builder, bits, [0] * len(bits), fabric, 1)
    counted = fields(builder.finish({"count": count}).evaluate(x)["count"], len(bits).bit_length())
    np.testing.assert_array_equal(counted[:, 0], x.sum(axis=1) + x[:, : size // 3].sum(axis=1) + 3)


@pytest.mark.parametrize(("fabric", "most"), [(ECP5, 136), (ICE40, 169), (XC7, 56)])
def test_a_popcount_of_100_bits_is_small(fabric, most):
    builder = Builder(100)
    count, _ = popcount(builder, builder.inputs, [0] * 100, fabric, 1)
    assert cost.area(builder.finish({"count": count}), fabric) <= most


@each_fabric
@pytest.mark.parametrize(("classes", "luts_a_ns"), [(2, 0), (5, 1000), (10, 0), (10, 1000), (26, 10), (100, 10)])
def test_argmax_gives_a_tie_to_the_lowest_class(fabric, classes, luts_a_ns):
    rng = np.random.default_rng(0)
    scores = np.minimum(rng.integers(0, 32, (600, classes)), rng.integers(0, 32, (600, 1)))
    x = (scores[:, :, None] >> np.arange(5) & 1).reshape(600, -1).astype(np.uint8)
    label = argmax(classes, [0] * classes * 5, fabric, luts_a_ns).evaluate(x)["label"]
    np.testing.assert_array_equal(fields(label, label.shape[1])[:, 0], scores.argmax(axis=1))


def test_a_fast_argmax_of_ten_is_not_four_comparators_deep():
    def delay(classes):
        return max(cost.arrivals(argmax(classes, [0] * classes * 6, ECP5, 1000), ECP5))

    assert delay(10) < 3 * delay(2)


@given(
    st.lists(st.integers(0, 5), min_size=6, max_size=6), st.integers(0, 15), st.integers(0, 2**64 - 1), st.booleans()
)
def test_a_wide_table_splits_into_the_same_function(weights, threshold, noise, noisy):
    table = noise if noisy else tables.tabulate(6, lambda *bits: np.dot(bits, weights) >= threshold)
    for fabric in (ECP5, ICE40):
        builder = Builder(6)
        netlist = builder.finish({"out": [split.table(builder, builder.inputs, table, fabric)]})
        assert netlist.evaluate(every_input(6))["out"][:, 0].tolist() == [table >> a & 1 for a in range(64)]


def test_a_table_that_decomposes_takes_two_luts_and_not_four():
    builder = Builder(6)
    table = tables.tabulate(6, lambda a, b, c, d, e, f: (a + c + e >= 2) ^ (b and d) ^ f)
    assert cost.area(builder.finish({"out": [split.table(builder, builder.inputs, table, ECP5)]}), ECP5) == 2


def test_constant_dead_and_duplicate_nodes_and_ignored_pins_cost_nothing():
    encoder = Encoder([Feature(str(index), 1, (1,)) for index in range(3)])
    both, first_two, always, never = [0, 0, 0, 1], [0, 1], [1] * 4, [0] * 4
    first = Layer([first_two, [1, 0], [1, 2], [0, 2], [0, 2]], [both, both, always, never, [0, 1, 1, 0]])
    last = Layer([[3, 5], [4, 6]], [both, [0, 1, 1, 1]])
    netlist = lower(Network(encoder, [first, last], ClassHead([0, 1])))
    assert [(cell.pins, cell.table) for cell in netlist.cells] == [((2, 3), tables.AND)]
    assert netlist.used_inputs() == [0, 1]


def test_gates_merge_into_the_luts_of_their_readers():
    network = random_network(features=64, width=1, thresholds=1, sizes=(200, 100, 40), pins=2, classes=2)

    def nodes(fabric):
        return sum(cell.part is Part.NODES for cell in lower(network, fabric).cells)

    assert nodes(XC7) <= nodes(ECP5) < 0.6 * nodes(PORTABLE)


@pytest.mark.parametrize(("name", "most"), [("1500-lut4", 1876), ("3000-lut4", 3586), ("1500-lut6", 4999)])
def test_trained_networks_are_right_and_small(data_folder, name, most):
    path = data_folder.parent / "nets" / f"mnist-{name}.npz"
    if not path.exists():
        pytest.skip("there are no trained networks beside LUTSMITH_DATA")
    network = load(path)
    netlist = lower(network, ECP5)
    check(network, netlist, of_every_density(784) * np.uint8(200))
    assert cost.area(netlist, ECP5) <= most
