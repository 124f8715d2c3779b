import numpy as np
from hypothesis import given

from lutsmith.logic.lower import lower
from lutsmith.logic.netlist import fields
from tests.networks import networks, random_codes


@given(networks())
def test_the_netlist_agrees_with_the_reference(network):
    codes = random_codes(network.encoder, 200)
    ports = lower(network).evaluate(network.encoder.pack(codes))
    for name, expected in network.outputs(codes).items():
        np.testing.assert_array_equal(fields(ports[name], network.output_widths[name], name == "action"), expected)
