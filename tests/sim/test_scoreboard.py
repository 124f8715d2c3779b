import numpy as np
import pytest
from hypothesis import given

from lutsmith.hw import ports
from lutsmith.model import reference
from lutsmith.sim import Scoreboard, corner_cases, random_vectors
from tests.circuits import controller
from tests.networks import networks, random_network


def test_a_wrong_score_a_wrong_label_and_an_unknown_bit_are_each_a_mismatch():
    network = random_network()
    codes, scoreboard = random_vectors(network, 6), Scoreboard(network)
    answers = scoreboard.expected(codes)
    answers[1]["scores"] ^= 1 << 8
    answers[2]["label"] ^= 1
    answers[4]["label"] = None
    scoreboard.check(codes, answers)
    assert (scoreboard.vectors, scoreboard.mismatches) == (6, 3)
    assert [fault.split(" is ")[0] for fault in scoreboard.faults] == [
        "vector 2: scores",
        "vector 3: label",
        "vector 5: label",
    ]
    with pytest.raises(AssertionError, match="3 of 6 vectors differ"):
        scoreboard.assert_passed()


def test_checking_nothing_or_too_few_answers_does_not_pass():
    network = random_network()
    codes, scoreboard = random_vectors(network, 3), Scoreboard(network)
    with pytest.raises(AssertionError, match="no vectors"):
        scoreboard.assert_passed()
    with pytest.raises(AssertionError, match="2 answers came for 3"):
        scoreboard.check(codes, scoreboard.expected(codes)[:2])


@pytest.mark.parametrize("delay", [0, 1, 2, 3])
def test_latency_is_measured_and_a_wrong_one_fails(delay):
    network = random_network()
    codes, scoreboard = random_vectors(network, 30), Scoreboard(network, latency=2)
    answers = scoreboard.expected(codes)
    trace = [{}] * delay + answers + answers[-1:] * 4
    scoreboard.check_trace(codes, trace[: len(scoreboard.inputs(codes))])
    assert scoreboard.measured_latency == delay
    assert bool(scoreboard.mismatches) == (delay != 2)


def test_one_answer_throughout_measures_no_latency():
    network = random_network()
    codes, scoreboard = np.zeros((5, 6), np.uint8), Scoreboard(network, latency=1)
    scoreboard.check_trace(codes, scoreboard.expected(codes[:1]) * 8)
    assert (scoreboard.measured_latency, scoreboard.mismatches) == (None, 0)


def test_actions_are_in_twos_complement():
    network = controller()
    codes = random_vectors(network, 50)
    words = [ports.fields(network, "action", answer["action"]) for answer in Scoreboard(network).expected(codes)]
    np.testing.assert_array_equal(words, network.outputs(codes)["action"])
    assert ports.fields(network, "action", 0b01111_00000_10111) == [-9, 0, 15]


@given(networks())
def test_corner_cases_lie_on_each_side_of_every_threshold(network):
    codes = corner_cases(network)
    assert (codes == 0).all(axis=1).any()
    for feature, column in zip(network.encoder.features, codes.T.tolist(), strict=True):
        inside = [t for t in feature.thresholds if feature.lowest < t <= feature.highest]
        wanted = {feature.lowest, feature.highest, *inside, *(t - 1 for t in inside), *range(len(feature.categories))}
        assert wanted <= set(column) and feature.lowest <= min(column) and max(column) <= feature.highest


def test_corner_cases_hold_ties():
    network = random_network(sizes=(60, 60))
    top = np.sort(network.scores(corner_cases(network)), axis=1)
    assert (top[:, -1] == top[:, -2]).sum() >= 8


def test_random_vectors_move_every_encoder_bit():
    network = random_network(width=32)
    bits = reference.encode(network.encoder, random_vectors(network, 100))
    assert (bits.min(axis=1) < bits.max(axis=1)).all()
