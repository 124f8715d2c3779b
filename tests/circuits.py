"""What the tests of simulation share: marks for the simulators, saved models, and faulty circuits."""

from dataclasses import replace

import numpy as np
import pytest

from lutsmith.logic.netlist import Role
from lutsmith.model import Network, ValueHead, save
from lutsmith.sim import simulators
from tests.networks import random_network


def needs(simulator):
    reason = simulators.obstacle(simulator)
    return pytest.mark.skipif(bool(reason), reason=str(reason))


def each_simulator(*names):
    return pytest.mark.parametrize("simulator", [pytest.param(name, marks=needs(name)) for name in names])


def saved(network, folder):
    save(network, folder / "model.safetensors")
    return folder / "model.safetensors"


def controller(seed=0):
    """Three signed actions."""
    base = random_network(seed)
    words = np.tile([-9, -4, 0, 3, 15], (3, 1))
    return Network(base.encoder, base.layers, ValueHead(["hip", "knee", "foot"], words, [0.125] * 3, [0, 0.5, 0]))


def with_flipped_bit(netlist, x):
    """The netlist with one entry of one table flipped, which an output depends on for the bits x (1, inputs)."""
    values = netlist.trace(x)
    for index, cell in enumerate(netlist.cells):
        if cell.role is Role.TABLE:
            address = sum(values[pin] << position for position, pin in enumerate(cell.pins))
            flipped = cell._replace(table=cell.table ^ 1 << address)
            faulty = replace(netlist, cells=(*netlist.cells[:index], flipped, *netlist.cells[index + 1 :]))
            faulty_values = faulty.trace(x)
            if any(faulty_values[signal] != values[signal] for signal in netlist.output_signals):
                return faulty
    raise AssertionError("no table matters")
