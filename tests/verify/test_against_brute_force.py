"""Each engine against a brute force over raw inputs, on generated networks."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import lutsmith
from lutsmith.model import reference
from lutsmith.verify import exhaustive, hunt, prover
from tests.brute_force import Everything, verdict
from tests.networks import networks

classifiers = networks(max_features=3, max_width=3, max_block=6, max_classes=4, values=False)
controllers = networks(max_features=3, max_width=3, max_block=9, max_classes=2, values=True)
seeds = st.integers(0, 2**32).map(np.random.default_rng)
few = settings(max_examples=20, phases=[Phase.generate], suppress_health_check=settings().suppress_health_check)


@pytest.fixture(params=["sat", "exhaustive", "exhaustive in loops", "auto by bounds"])
def engine(request, monkeypatch):
    """SAT and the bounds run without the search, which would find the counterexamples that a fault of theirs hides."""
    monkeypatch.setattr(hunt.Hunt, "find", lambda *_: None)
    if request.param == "auto by bounds":
        monkeypatch.setattr(prover, "_FEW_INPUTS", 0)
        monkeypatch.setattr(prover, "_SECONDS_AN_INPUT", 1)
        monkeypatch.setattr(prover, "_FIRST_SECONDS", 60)
    if request.param == "exhaustive in loops":  # Small spaces are then laid out as large ones are.
        monkeypatch.setattr(exhaustive, "_LANE_INPUTS", 2)
        monkeypatch.setattr(exhaustive, "_SLAB_INPUTS", 2)
    return request.param.split()[0]


def check_pair(truth, result, neighbours, premise):
    fails = truth.loses(neighbours)
    assert result.verdict == verdict(premise, fails)
    assert (result.witness is not None) == (result.verdict == "refuted")
    if result.witness:
        x, y = truth.row(result.witness.x), truth.row(result.witness.y)
        assert premise[x] and neighbours[x, y] and truth.labels[x] != truth.labels[y]
    if result.violations is not None:
        assert (result.violations, result.inputs) == (truth.buckets(premise & fails), truth.buckets(slice(None)))


@few
@given(classifiers, seeds)
def test_robust_and_fair_at_the_boundary_and_just_above(engine, network, rng):
    truth, steps = Everything(network), int(rng.integers(3))
    sensitive = int(rng.integers(len(truth.features))) if rng.random() < 0.5 else None
    neighbours = truth.neighbours(steps, sensitive)

    def prove(**options):
        if sensitive is None:
            return lutsmith.verify_robust(network, steps, engine=engine, **options)
        return lutsmith.verify_fair(network, f"f{sensitive}", steps=steps, engine=engine, **options)

    worst = max(truth.confidences[truth.loses(neighbours)], default=None)
    result = prove(tightest=True)
    assert (result.worst_confidence, result.status) == (worst, 0)
    for boundary in {worst or Fraction(0), max(truth.confidences)}:
        for least in {boundary, min(1, boundary + Fraction(1, 10**30))}:
            check_pair(truth, prove(confidence=least), neighbours, truth.confident(least))


@few
@given(classifiers, seeds)
def test_monotone(engine, network, rng):
    truth = Everything(network)
    for column, feature in enumerate(truth.features):
        if feature.kind != "category":
            less, winner = rng.random() < 0.3, rng.choice([rng.choice(truth.labels), rng.integers(2)])
            result = lutsmith.verify_monotone(network, feature.name, winner, less=less, engine=engine)
            rising = truth.rising(column)
            check_pair(truth, result, rising.T if less else rising, truth.labels == winner)


def random_rule(truth, rng, depth):
    """A rule's text, and its truth at every input."""
    if depth and rng.random() < 0.7:
        (a, first), (b, second) = (random_rule(truth, rng, depth - 1) for _ in range(2))
        return [
            (f"({a} and {b})", first & second),
            (f"({a} or {b})", first | second),
            (f"not ({a} implies {b})", first & ~second),
        ][rng.integers(3)]
    column = rng.integers(-1, len(truth.features))
    if column < 0:
        label = rng.choice(truth.labels)
        return f"label == {label}", truth.labels == label
    feature, values = truth.features[column], truth.values[:, column]
    if rng.random() < 0.15:
        return f"{feature.name} is missing", truth.missing[:, column]
    if feature.kind == "category":
        code = rng.choice([0, feature.other_code])
        return f'{feature.name} != "{feature.value(code)}"', values != code
    bound, operator = rng.integers(-9, 17) / 2, rng.choice(["<", "<=", ">", ">=", "==", "!="])
    compare = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal, "==": np.equal}
    return f"{feature.name} {operator} {bound}", compare.get(operator, np.not_equal)(values, bound)


@few
@given(classifiers, seeds)
def test_rules(engine, network, rng):
    truth = Everything(network)
    for _ in range(2):
        (condition, premise), (conclusion, holds) = (random_rule(truth, rng, 2) for _ in range(2))
        result = lutsmith.verify_rule(network, f"{condition} implies {conclusion}", engine=engine)
        assert result.verdict == verdict(premise, ~holds)
        if result.witness:
            assert (premise & ~holds)[truth.row(result.witness.x)]


@pytest.mark.parametrize("engine", ["sat", "exhaustive"])
@pytest.mark.parametrize("norm", ["linf", "l0", "l1", "l2"])
@few
@given(classifiers, seeds)
def test_local(engine, norm, network, rng):
    from lutsmith.verify.local import Local
    from lutsmith.verify.worker import Clock

    truth = Everything(network)
    rows, radius = rng.integers(len(truth.codes), size=20), rng.choice([0, 1, 1, 1.5, 2, 2, 3, 5])
    local = Local(network, truth.values[rows], norm, engine)
    refuted = {row: other is not None for row, other in local.decide(range(len(rows)), radius, Clock(60))}
    assert refuted == dict(enumerate(truth.loses(truth.distances(norm) <= radius)[rows]))


@few
@given(controllers, seeds)
def test_bounds(engine, network, rng):
    truth = Everything(network)
    actions, inside, box = network.answers(truth.scores), np.ones(len(truth.codes), bool), {}
    for feature, values in zip(truth.features, truth.values.T, strict=True):
        if feature.kind != "category" and rng.random() < 0.6:
            low, high = box[feature.name] = sorted(rng.integers(-6, 12, 2) / 2)
            inside &= (low <= values) & (values <= high)
    if not inside.any():
        assert lutsmith.verify_bounds(network, box, engine=engine).verdict == "vacuous"
        return
    low, high = actions[inside].min(axis=0), actions[inside].max(axis=0)
    result = lutsmith.verify_bounds(network, box, (low.min(), high.max()), engine=engine)
    assert result.verdict == "proved"
    assert [(r.low, r.high, r.exact) for r in result.ranges.values()] == [
        (*p, True) for p in zip(low, high, strict=True)
    ]
    narrower = [(low[0] + 0.01, np.inf), (-np.inf, high[0] - 0.01)][rng.integers(2)]
    row = truth.row(lutsmith.verify_bounds(network, box, narrower, action="a0", engine=engine).witness.x)
    assert inside[row] and not narrower[0] <= actions[row, 0] <= narrower[1]


@few
@given(controllers, st.integers(0, 2))
def test_noise(engine, network, steps):
    truth = Everything(network)
    neighbours, words = truth.neighbours(steps), reference.words(network.head, truth.scores)
    worst = [0.5 * abs(column[:, None] - column)[neighbours].max() for column in words.T]
    assert list(lutsmith.verify_noise(network, steps, tightest=True, engine=engine).worst_change.values()) == worst
    assert lutsmith.verify_noise(network, steps, max(worst), engine=engine).verdict == "proved"
    if max(worst):
        witness = lutsmith.verify_noise(network, steps, max(worst) - 0.01, engine=engine).witness
        x, y = truth.row(witness.x), truth.row(witness.y)
        assert neighbours[x, y] and 0.5 * abs(words[x] - words[y]).max() == max(worst)
