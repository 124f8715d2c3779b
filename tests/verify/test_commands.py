"""`lutsmith verify` as a user meets it, on a model small enough to check by eye."""

import os
import signal
import subprocess
import sys
import time
from fractions import Fraction
from pathlib import Path

import dratify
import numpy as np
import pytest

import lutsmith
from lutsmith.model import ClassHead, Encoder, Feature, Layer, Network, save
from lutsmith.verify import hunt, prover, sat, worker
from lutsmith.verify.axis import axes
from lutsmith.verify.cnf import Cnf
from tests.circuits import controller
from tests.networks import random_network

FIRST, NOT_FIRST, AND = [0, 1, 0, 1], [1, 0, 1, 0], [0, 0, 0, 1]


def loans():
    """Two votes to deny minors and one to deny anyone. Adults get three to approve, but one needs an income of 1.5."""
    encoder = Encoder(
        [
            Feature("age", 7, (18, 18, 65)),
            Feature("net income", 8, (-127, 15), "real", True, 0.1, can_be_missing=True),
            Feature.category("sex", ("female", "male")),
            Feature("since", 16, (18262,), "date", scale=86400),
        ]
    )
    layer = Layer([[0, 0]] * 5 + [[0, 4]], [NOT_FIRST, NOT_FIRST, [1] * 4, FIRST, FIRST, AND])
    return Network(encoder, [layer], ClassHead(("deny", "approve")))


@pytest.fixture
def model(tmp_path):
    save(loans(), tmp_path / "loans.safetensors")
    return tmp_path / "loans.safetensors"


@pytest.fixture
def table(tmp_path):
    rows = "age,net income,sex,since,y\n17,2,male,2020-01-01,deny\n30,1.4,female,2021-01-01,deny\n"
    rows += "40,9,male,2019-01-01,approve\n"
    (tmp_path / "people.csv").write_text(rows)
    return tmp_path / "people.csv"


@pytest.mark.parametrize(
    ("arguments", "status", "verdict"),
    [
        (["robust", "--steps", 0, "--confidence", 0], 0, "proved"),
        (["robust", "--steps", 1, "--confidence", "1"], 1, "refuted"),
        (["fair", "--sensitive", "SEX", "--confidence", "1/2"], 0, "proved"),
        (["fair", "--sensitive", "net income", "--confidence", 0.5], 0, "proved"),
        (["fair", "--sensitive", "age", "--confidence", 0.5], 1, "refuted"),
        (["monotone", "--feature", "age", "--class", "approve"], 0, "proved"),
        (["monotone", "--feature", "age", "--class", "deny"], 1, "refuted"),
        (["rule", 'age < 18 implies label != "approve"'], 0, "proved"),
        (["rule", "age <= 18 IMPLIES label = deny"], 1, "refuted"),
        (["rule", "age < 18 and age > 30 implies label == deny"], 4, "vacuous"),
        (
            ["rule", "`net income` is missing and sex not in (male, '(other)') or since > 2020-06-01"],
            1,
            "refuted",
        ),
    ],
)
def test_verdicts_and_exit_statuses(cli, model, arguments, status, verdict):
    outcome = cli("verify", arguments[0], model, *arguments[1:], "--json")
    assert (outcome.status, outcome.json["verdict"]) == (status, verdict)
    assert (outcome.json["witness"] is not None) == (verdict == "refuted")
    assert cli("verify", arguments[0], model, *arguments[1:]).out.startswith(verdict.capitalize())


def test_a_witness_is_in_the_users_units_with_what_differs_marked(cli, model, tmp_path):
    arguments = "verify", "monotone", model, "--feature", "age", "--class", "deny"
    witness = cli(*arguments, "--json").json["witness"]
    assert (witness["x"][0], witness["y"][0], witness["x"][1:]) == (17, 18, witness["y"][1:])
    assert witness["x"][2] in ("female", "male", "(other)") and witness["x"][3].startswith("20")
    assert (witness["differing"], witness["answers"]) == (["age"], ["deny", "approve"])
    marked = [line.split() for line in cli(*arguments, "--plot", tmp_path / "w.png").out.splitlines() if "<-" in line]
    assert marked == [["age", "17", "18", "<-"]]
    assert (tmp_path / "w.png").read_bytes().startswith(b"\x89PNG")


def test_tightest_exits_0_and_an_unused_feature_is_named(cli, model):
    outcome = cli("verify", "robust", model, "--steps", 1, "--tightest", "--json")
    assert (outcome.status, outcome.json["worst_confidence"]) == (0, "1/1")
    outcome = cli("verify", "fair", model, "--sensitive", "sex", "--tightest", "--json")
    assert (outcome.status, outcome.json["worst_confidence"]) == (0, None)
    assert '"sex" is unused' in outcome.json["reason"]


def test_a_proof_says_what_share_of_the_data_it_covers(cli, model, table):
    result = cli("verify", "fair", model, "--sensitive", "sex", "--confidence", 0.75, "--data", table, "--json").json
    assert (result["covered"], result["rows"]) == (pytest.approx(2 / 3), 3)
    assert lutsmith.verify_rule(model, "age < 18 implies label == deny", data=table).covered == pytest.approx(1 / 3)


def test_a_bound_inside_one_code_is_kept_apart():
    """1.5 to 1.6 is one code, so both sides of 1.55 get the same answer."""
    income = Layer([[4, 4]] * 2, [NOT_FIRST, FIRST])
    network = Network(loans().encoder, [income], ClassHead(("deny", "approve")))
    assert lutsmith.verify_rule(network, "`net income` < 1.5 implies label == deny").verdict == "proved"
    assert 1.5 <= lutsmith.verify_rule(network, "`net income` < 1.55 implies label == deny").witness.x[1] < 1.55


@pytest.mark.parametrize(("kind", "width", "scale"), [("real", 12, 0.1), ("real", 40, 3e-7), ("float32", 32, 1)])
def test_buckets_begin_exactly_where_the_quantiser_crosses_a_threshold(kind, width, scale):
    thresholds = [0, 0, -3, 7, 1029, 2**31 - 1, -(2**31) + 1, 2**50]
    encoder = Encoder([Feature("f", width, thresholds, kind, True, scale, can_be_missing=True)])
    (axis,) = axes(encoder)

    def crossed(values):
        return (encoder.quantise(np.array(values)[:, None]) >= np.array(thresholds)).sum(axis=1).tolist()

    shown = [[axis.value(bucket, high) for bucket in range(1, len(axis))] for high in (False, True)]
    assert crossed(axis.first[1:]) == crossed(axis.last[1:]) == crossed(shown[0]) == crossed(shown[1])
    assert crossed(axis.first[1:]) == sorted(set(crossed(axis.first[1:])))
    assert crossed(axis.first[[1, -1]]) == crossed([-np.inf, np.inf])


def test_local_counts_rows_and_gives_certified_accuracy(cli, model, table, tmp_path):
    arguments = "verify", "local", model, table, "--target", "y", "--json"
    outcome = cli(*arguments, "--eps", 12, "--curve", tmp_path / "curve.svg")
    result = outcome.json
    assert (outcome.status, result["proved"], result["refuted"], result["unknown"]) == (1, 2, 1, 0)
    assert (result["witness_row"], result["witness"]["y"][0], result["certified_accuracy"]) == (0, 18, 1 / 3)
    assert [point["certified_accuracy"] for point in result["curve"]] == [2 / 3] + [1 / 3] * 8
    assert "<svg" in (tmp_path / "curve.svg").read_text()
    assert cli(*arguments, "--eps", 0.99, "--norm", "l2").status == 0
    assert cli(*arguments, "--eps", 13).json["verdicts"] == ["refuted", "refuted", "proved"]


@pytest.mark.parametrize("norm", ["linf", "l1", "l2"])
def test_a_radius_over_real_values_is_inclusive(norm):
    network = Network(
        Encoder([Feature("f", 8, (4,), "real", scale=0.25)]), [Layer([[0, 0]] * 2, [NOT_FIRST, FIRST])], ClassHead("ab")
    )
    rows = np.array([[0.7], [0.69], [1.29], [1.31]])
    assert lutsmith.verify_local(network, rows, 0.3, norm=norm).verdicts == ["refuted", "proved", "refuted", "proved"]


def test_an_image_is_drawn(cli, tmp_path):
    network = random_network(features=64, width=8, thresholds=1)
    save(network, tmp_path / "m.safetensors")
    outcome = cli(
        "verify", "robust", tmp_path / "m.safetensors", "--steps", 1, "--confidence", 0, "--plot", tmp_path / "w.png"
    )
    assert sum(line.count("|") == 4 for line in outcome.out.splitlines()) == 8
    assert (tmp_path / "w.png").stat().st_size > 2000


@pytest.mark.parametrize(("norm", "eps"), [("linf", 3), ("l0", 2), ("l1", 9), ("l2", 4)])
def test_local_engines_agree_on_a_deeper_search(norm, eps):
    network = random_network(3, features=14, width=5, thresholds=4, sizes=(60, 210), pins=3)
    rows = np.random.default_rng(0).integers(32, size=(8, 14))
    results = [lutsmith.verify_local(network, rows, eps, norm=norm, engine=e).verdicts for e in ("sat", "exhaustive")]
    assert results[0] == results[1] and "unknown" not in results[0]


@pytest.mark.parametrize("sensitive", [None, "2"])
def test_the_exhaustive_engine_agrees_with_numpy_on_many_blocks_and_slabs(sensitive, monkeypatch):
    monkeypatch.setattr("lutsmith.verify.exhaustive._SLAB_INPUTS", 2048)
    encoder = Encoder([Feature(str(index), 3, range(1, 7)) for index in range(6)])
    network = Network(encoder, random_network(1, 6, 3, 6, (60, 30), 3).layers, ClassHead(range(3)))
    scores = network.scores(np.indices([7] * 6).reshape(6, -1).T)
    label = scores.argmax(axis=1).reshape([7] * 6)
    low = high = label
    for axis in range(6) if sensitive is None else [2]:
        near = [np.clip(np.arange(7) + step, 0, 6) for step in ((-1, 0, 1) if sensitive is None else range(-6, 7))]
        low, high = np.min([low.take(at, axis) for at in near], 0), np.max([high.take(at, axis) for at in near], 0)
    failing = scores[(low != high).ravel()]
    options = {"engine": "exhaustive", "tightest": True}
    result = (
        lutsmith.verify_fair(network, "2", **options) if sensitive else lutsmith.verify_robust(network, 1, **options)
    )
    assert (result.violations, result.inputs) == (len(failing), 7**6)
    assert result.worst_confidence == max(
        Fraction(top, total) for top, total in {*zip(failing.max(1).tolist(), failing.sum(1).tolist(), strict=True)}
    )


@pytest.mark.parametrize(
    ("patches", "used"),
    [
        ({"prover._FIRST_SECONDS": 60}, "bounds"),
        ({"prover._FIRST_SECONDS": 0, "exhaustive._SECONDS_A_CELL": 1e3, "branch._STEPS": 20}, "bounds"),
        ({"prover._FIRST_SECONDS": 0, "exhaustive._SECONDS_A_CELL": 0, "exhaustive._SECONDS_A_WORD": 0}, "exhaustive"),
        ({"branch._MOST_EDGES": 50, "prover._LONG_SECONDS": 0, "prover._SAT_SHARE": 1e-9}, "exhaustive"),
        ({"branch._MOST_EDGES": 50, "exhaustive._MOST_INPUTS": 1}, "sat"),
    ],
)
def test_every_way_that_the_default_engine_can_go_gives_one_answer(patches, used, monkeypatch):
    network = random_network(5, features=5, width=4, thresholds=5, sizes=(24, 24), pins=2, classes=2)
    expected = lutsmith.verify_robust(network, 1, tightest=True, engine="exhaustive").worst_confidence
    for name, value in {"prover._FEW_INPUTS": 0, "prover._SECONDS_AN_INPUT": 1, "branch._STEPS": 3, **patches}.items():
        monkeypatch.setattr(f"lutsmith.verify.{name}", value)
    result = lutsmith.verify_robust(network, 1, tightest=True)
    assert (result.worst_confidence, result.engine) == (expected, used)


def test_large_sums_are_merged_exactly(monkeypatch):
    monkeypatch.setattr("lutsmith.verify.cnf._LARGEST_TOTALIZER", 1)
    cnf = Cnf()
    a, b = cnf.unary(7), cnf.unary(4)
    total = cnf.add(a, -b)
    with sat.incremental(cnf) as solver:
        for i, j in np.ndindex(8, 5):
            given = [a.at_least(i), -a.at_least(i + 1), b.at_least(j), -b.at_least(j + 1)]
            assert solver.solve(given)
            assert not solver.solve([*given, -total.at_least(i - j)])
            assert not solver.solve([*given, total.at_least(i - j + 1)])


def test_an_outside_checker_accepts_the_proof_and_rejects_a_damaged_one(cli, tmp_path):
    save(random_network(2, features=4, sizes=(16, 12), pins=2, classes=2), tmp_path / "m.safetensors")
    cnf, drat = tmp_path / "f.cnf", tmp_path / "f.drat"
    result = cli(
        "verify",
        "robust",
        tmp_path / "m.safetensors",
        "--steps",
        1,
        "--tightest",
        "--dimacs",
        cnf,
        "--drat",
        drat,
        "--json",
    ).json
    assert result["drat"] == str(drat) and Fraction(result["worst_confidence"]) < 1
    checked = dratify.check_proof(dratify.parse_dimacs(cnf.read_text()), drat.read_text())
    assert checked.ok and checked.reached_empty
    result = cli(
        "verify",
        "robust",
        tmp_path / "m.safetensors",
        "--steps",
        1,
        "--confidence",
        result["worst_confidence"],
        "--dimacs",
        cnf,
        "--json",
    ).json
    assert result["verdict"] == "refuted"
    assert not dratify.check_proof(dratify.parse_dimacs(cnf.read_text()), drat.read_text()).ok


def test_a_witness_that_does_not_replay_is_never_shown(monkeypatch):
    monkeypatch.setattr(prover.Prover, "_find", lambda *_: np.zeros((2, 1, 4), np.int16))
    with pytest.raises(lutsmith.LutsmithError, match="does not replay"):
        lutsmith.verify_robust(loans(), 1, 0.5)


def children():
    return Path(f"/proc/{os.getpid()}/task/{os.getpid()}/children").read_text().split()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("solve", "cause"),
    [
        (lambda *_: time.sleep(60), "time limit"),
        (lambda *_: os.kill(os.getpid(), signal.SIGKILL), "died"),
        (lambda *_: (os.kill(os.getppid(), signal.SIGINT), time.sleep(60)), "interrupted"),
    ],
)
def test_a_solver_that_is_stopped_has_proved_nothing(cli, model, monkeypatch, solve, cause):
    monkeypatch.setattr(sat, "solve", solve)
    monkeypatch.setattr(hunt.Hunt, "find", lambda *_: None)
    before, previous = children(), signal.signal(signal.SIGINT, signal.default_int_handler)
    limit = 1 if cause == "time limit" else 50
    outcome = cli(
        "verify", "robust", model, "--steps", 0, "--confidence", 0, "--engine", "sat", "--time-limit", limit, "--json"
    )
    signal.signal(signal.SIGINT, previous)
    assert (outcome.status, outcome.json["verdict"], children()) == (3, "unknown", before)
    assert cause in outcome.json["reason"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_solver_does_not_outlive_a_killed_command():
    script = (
        f"import os, time; from {worker.__name__} import *\n"
        "def work(): yield os.getpid(); time.sleep(60)\n"
        "for pid in in_child(work, Clock(60)): print(pid, flush=True); os.kill(os.getpid(), 9)"
    )
    started = time.monotonic()
    assert int(subprocess.run([sys.executable, "-c", script], capture_output=True).stdout)
    assert time.monotonic() - started < 50  # The child holds the output open for as long as it lives.


def test_other_ways_to_run_out(cli, model, table):
    outcome = cli("verify", "local", model, table, "--eps", 1, "--time-limit", 1e-9, "--json")
    assert (outcome.status, outcome.json["unknown"]) == (3, 3)
    result = lutsmith.verify_robust(random_network(features=90, sizes=(400, 99)), 1, 0.9, engine="exhaustive")
    assert result.verdict == "unknown" and "too many" in result.reason


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fair", "--sensitive", "sexe", "--confidence", 0.5], 'unknown column "sexe". Did you mean "sex"'),
        (["monotone", "--feature", "age", "--class", "yes"], 'unknown class "yes"'),
        (["monotone", "--feature", "sex", "--class", "deny"], "no order"),
        *(
            (["robust", "--steps", 1, "--confidence", k], "from 0 to 1")
            for k in (1.5, -0.1, "nan", "1/0", "1e-99999999", "", "0,6")
        ),
        (["robust", "--steps", 1], "--confidence K or --tightest"),
        (["robust", "--steps", -1, "--tightest"], "steps must be"),
        (["robust", "--steps", 1, "--tightest", "--engine", "z3"], "unknown engine"),
        (["robust", "--steps", 1, "--tightest", "--time-limit", 0], "time limit"),
        (["robust", "--steps", 1, "--tightest", "--plot", "w.doc"], ".png"),
        (["local", "digits", "--eps", -1], "radius"),
        (["local", "digits", "--eps", 1, "--norm", "l3"], "unknown norm"),
        (["rule", "age < implies label == deny"], "does not parse"),
        (["rule", "len(age) > 1"], "does not parse"),
        (["rule", "(" * 2000], "does not parse"),
        (["rule", "agee < 1"], 'unknown column "agee"'),
        (["rule", "age < old"], '"old" is not one'),
        (["rule", "sex == m"], 'unknown category of "sex"'),
        (["rule", "label > deny"], "only be tested by"),
        (["noise", "--steps", 1, "--tightest"], "gives classes"),
    ],
)
def test_bad_input_names_its_cause(refused, model, arguments, cause):
    assert cause in refused("verify", arguments[0], model, *arguments[1:])


def test_a_controllers_commands(cli, refused, tmp_path):
    network, path = controller(), tmp_path / "c.safetensors"
    save(network, path)
    box = "--box", f"{network.encoder.names[0]}=-1:3"
    ranges = cli("verify", "bounds", path, *box, "--json").json["ranges"]
    name, extent = next(iter(ranges.items()))
    assert extent["exact"] and "exactly" in cli("verify", "bounds", path, *box).out
    assert (
        cli("verify", "bounds", path, *box, "--action", name, "--range", f"{extent['low']}:{extent['high']}").status
        == 0
    )
    assert cli("verify", "bounds", path, *box, "--range", f":{extent['high'] - 1e-9}").status == 1
    worst = max(cli("verify", "noise", path, "--steps", 1, "--tightest", "--json").json["worst_change"].values())
    assert [cli("verify", "noise", path, "--steps", 1, "--change", d).status for d in (worst, worst * 0.999)] == [0, 1]
    assert "lower first" in refused("verify", "bounds", path, "--range", "2:1")
    assert "NAME=LOW:HIGH" in refused("verify", "bounds", path, "--box", "1:2")
    assert "gives numbers" in refused("verify", "robust", path, "--steps", 1, "--tightest")
