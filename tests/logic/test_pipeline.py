import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lutsmith.logic import chains
from lutsmith.logic.fabric import ECP5, PORTABLE, XC7
from lutsmith.logic.lower import lower
from lutsmith.logic.netlist import FIRST_INPUT, ONE, Role
from lutsmith.logic.pipeline import Schedule, pipeline
from tests.networks import networks, random_codes, random_network


@given(networks(max_block=24), st.sampled_from([PORTABLE, ECP5, XC7]), st.integers(1, 12))
def test_every_path_passes_every_rank_and_the_last_is_on_the_outputs(network, fabric, stages):
    flat = lower(network, fabric)
    netlist = pipeline(flat, stages, fabric)
    ranks = dict.fromkeys(range(FIRST_INPUT, netlist.first_cell), 0)
    for signal, cell in netlist.numbered():
        (rank,) = {ranks[pin] for pin in cell.pins if pin > ONE}
        ranks[signal] = rank + (cell.role is Role.REGISTER)
    for signal in set(netlist.output_signals) - {0, 1}:
        assert (ranks[signal], netlist.cells[signal - netlist.first_cell].role) == (stages, Role.REGISTER)
    assert netlist.latency == stages

    x = network.encoder.pack(random_codes(network.encoder, 50))
    np.testing.assert_equal(netlist.evaluate(x), flat.evaluate(x))
    long_chains = [[len(group) for group in chains.groups(n) if len(group) > 1] for n in (flat, netlist)]
    assert long_chains[0] == long_chains[1]


def test_stages_share_the_delay_and_no_more_are_taken_than_a_period_needs():
    schedule = Schedule(lower(random_network(features=32, sizes=(300, 300), classes=10), ECP5), ECP5)
    periods = [schedule.balanced(count)[1] for count in (1, 2, 3, 4)]
    for count, period in enumerate(periods, 1):
        assert period < periods[0] / count + 2.5
        assert schedule.stages_for(period + 1e-6) == count
