import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lutsmith.errors import InputError
from lutsmith.logic import aiger, tables
from lutsmith.logic.cover import cover
from lutsmith.logic.lower import lower
from tests.networks import random_network

PAIRS = np.array([[0, 0], [1, 0], [0, 1], [1, 1]], np.uint8)
HALF_ADDER = b"aag 7 2 0 2 3\n2\n4\n6\n12\n6 13 15\n12 2 4\n14 3 5\ni0 x\ni1 y\no0 s\no1 c\nc\nhalf adder\n"


@pytest.mark.parametrize(
    "content",
    [HALF_ADDER, b"\xef\xbb\xbf" + HALF_ADDER.replace(b"\n", b" \r\n") + b"\n", HALF_ADDER.replace(b"\n", b"\r")],
)
def test_gates_may_come_in_any_order(content):
    graph = aiger.parse(content)
    assert graph.netlist().evaluate(PAIRS)["outputs"].tolist() == [[0, 0], [1, 0], [1, 0], [0, 1]]
    assert graph.output_names == {0: "s", 1: "c"}


def test_the_binary_form_of_one_gate():
    assert aiger.encode(aiger.parse(b"aag 3 2 0 1 1\n2\n4\n6\n6 2 4\n")) == b"aig 3 2 0 1 1\n6\n\x02\x02"


def test_constant_outputs():
    assert aiger.parse(b"aag 2 2 0 3 0\n2\n4\n0\n1\n5\n").netlist().evaluate(PAIRS)["outputs"][1].tolist() == [0, 1, 1]


@pytest.mark.parametrize("binary", [True, False])
def test_a_file_cut_anywhere_before_its_symbols_is_refused(binary):
    graph = aiger.from_netlist(lower(random_network(features=2, sizes=(4,), classes=2)))
    content = aiger.encode(graph, binary)
    assert aiger.parse(content) == graph
    for size in range(3, content.index(b"i0 x[0]")):
        with pytest.raises(InputError, match="cut short"):
            aiger.parse(content[:size])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not an AIGER file"),
        (b"aag 1 0 1 1 0\n2 3\n2\n", "latches"),
        (b"aag 1 1 0 0 0 1\n2\n2\n", "bad-state"),
        (b"aag 2 0 0 1 2\n2\n2 4 1\n4 2 1\n", "loop"),
        (b"aag 2 1 0 1 1\n2\n4\n4 2 8\n", "nothing defines"),
        (b"aag 2 1 0 1 1\n2\n2\n2 1 1\n", "defined twice"),
        (b"aag 1 1 0 1 0\n2\nx\n", "output 1 of 1"),
        (b"aig 2 1 0 1 1\n4\n\x00\x00", "damaged"),
        (b"aig 1 1 0 1 0\n4\n", "nothing defines"),
        (b"aig 9999999999 9999999999 0 0 0\n", "limit"),
        (b"aag 2 1 0 1 0\n2\n2\n4 2 2\n", "no symbol"),
    ],
)
def test_a_bad_file_names_its_fault(content, cause):
    with pytest.raises(InputError, match=cause):
        aiger.parse(content)


@given(st.integers(0, 6), st.integers(0, 2**64))
def test_a_cover_is_its_table(pins, table):
    table &= tables.ones(pins)
    cubes = cover(table, pins)
    assert table == tables.tabulate(pins, lambda *x: any(all(x[p] == v for p, v in cube) for cube in cubes))
