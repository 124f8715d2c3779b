import csv
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import lutsmith
from lutsmith.logic import aiger
from lutsmith.logic.lower import lower
from lutsmith.model import ClassHead, Encoder, Feature, Image, Layer, Network, ValueHead, save
from tests.networks import random_codes, random_network

# "=yes" wins when age >= 40 and the town is Bath. No node in use reads `spare`, or age >= 60.
ENCODER = Encoder(
    [Feature("Age", 7, (40, 60)), Feature.category("home town", ("Bath", "7")), Feature("spare", 1, (1,))]
)
LAYERS = [Layer([[0, 2], [1, 5]], [[0, 0, 0, 1], [0, 1, 1, 0]]), Layer([[6, 7], [6, 7]], [[1, 0, 1, 0], [0, 1, 0, 1]])]
NETWORK = Network(ENCODER, LAYERS, ClassHead(("no", "=yes"))).with_notes(target="buys")
TABLE = "Age,home town,spare,buys\n40,Bath,0,=yes\n39,Bath,0,no\n70,7,1,no\n90,Bath,1,no\n"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(NETWORK, "model")
    (tmp_path / "t.csv").write_text(TABLE)


def test_predict(cli, refused):
    result = cli("predict", "model", "t.csv", "-o", "out.csv", "--json").json
    assert (result["labels"], result["scores"][:2]) == (["=yes", "no", "no", "=yes"], [[0, 1], [1, 0]])
    with open("out.csv", newline="") as file:  # noqa: PTH123
        assert list(csv.reader(file))[:2] == [
            ["label", "confidence", "score no", "score =yes"],
            ["'=yes", "1.0", "0", "1"],
        ]
    assert "is an input" in refused("predict", "model", "t.csv", "-o", "t.csv")


def test_columns_are_matched_by_name_and_others_are_ignored(cli, tmp_path):
    (tmp_path / "t.csv").write_text("SPARE;note;Home_Town;age;buys\n0;x;BATH;40,5;\n0;;7.0;50;\n0;4;Paris;50;\n")
    outcome = cli("predict", "model", "t.csv", "--json")
    assert outcome.json["labels"] == ["=yes", "no", "no"]
    assert '"Paris"' in outcome.err and "7.0" not in outcome.err
    assert lutsmith.predict(NETWORK, pd.DataFrame({"spare": [0], "age": [41], "home town": ["Bath"]})).labels == [
        "=yes"
    ]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (TABLE.replace("Age", "years"), 'lacks the model\'s column "Age"'),
        (TABLE.replace("39", "3g"), 'column "Age": row 2 holds "3g", not a number'),
        (TABLE.replace("39", ""), 'column "Age": row 2 is missing'),
        (TABLE.replace("39,Bath", "39,"), 'column "home town": row 2 is missing'),
        (TABLE.replace("buys", "other"), "--target"),
        (TABLE.replace("no", "A").replace("=yes", "B"), "none of the labels"),
        (TABLE.split("\n", 1)[1], "--columns"),
    ],
    ids=range(7),
)
def test_bad_tables(refused, tmp_path, table, cause):
    (tmp_path / "t.csv").write_text(table)
    assert cause in refused("eval", "model", "t.csv")


def test_eval(cli, tmp_path):
    result = cli("eval", "model", "t.csv", "--json").json
    assert (result["accuracy"], result["samples"], result["confusion"]) == (0.75, 4, [[2, 1], [0, 1]])
    assert result["balanced_accuracy"] == pytest.approx(5 / 6)
    (tmp_path / "t.csv").write_text(TABLE.replace("no\n", "No.\n", 1) + "1,Bath,0,maybe\n")
    outcome = cli("eval", "model", "t.csv")
    assert "60.00% (3 of 5)" in outcome.out and '"maybe"' in outcome.err


def test_a_value_head(cli, tmp_path):
    save(Network(ENCODER, [LAYERS[0]], ValueHead(["buys"], [[-3, 0, 2]], [0.5], [10])), "model")
    (tmp_path / "t.csv").write_text("Age,home town,spare,buys\n40,Bath,0,10\n0,7,0,9.5\n")
    assert cli("predict", "model", "t.csv", "--json").json["labels"] == [10, 8.5]
    assert cli("eval", "model", "t.csv", "--json").json["mae"] == 0.5


def test_arrays(cli, refused):
    network = random_network()
    x = random_codes(network.encoder, 50)
    save(network, "model")
    np.savez("d.npz", x=x, y=network.predict(x))
    pd.DataFrame(x).assign(y=network.predict(x)).to_csv("numbered.csv")
    pd.DataFrame(x).add_prefix("p").assign(y=network.predict(x)).to_csv("named.csv", index=False)
    for arguments in (["d.npz"], ["numbered.csv", "--target", "y"], ["named.csv", "--target", "y"]):
        assert cli("eval", "model", *arguments, "--json").json["accuracy"] == 1
    for arrays, cause in [({"x": x}, "no labels"), ({"x": x[:, 1:]}, "takes 6 features"), ({"x": x * np.nan}, "NaN")]:
        np.savez("d.npz", **arrays)
        assert cause in refused("eval", "model", "d.npz")


def test_eval_of_an_aiger_file(cli, refused, tmp_path):
    cli("export", "model", "-o", "c.aig")
    assert cli("eval", "c.aig", "t.csv", "--json").json["confusion"] == [[2, 1], [0, 1]]
    graph = aiger.read("c.aig")
    inverted = aiger.Aig(graph.inputs, graph.gates, (graph.outputs[0] ^ 1, *graph.outputs[1:]), {}, {})
    (tmp_path / "other.aag").write_bytes(aiger.encode(inverted, binary=False))
    assert "--encoder" in refused("eval", "other.aag", "t.csv")
    for encoder in ("model", "c.aig.json"):
        assert cli("eval", "other.aag", "t.csv", "--encoder", encoder, "--json").json["accuracy"] == 0.25


def test_an_aiger_file_of_plain_fields_needs_no_field_map(cli, tmp_path):
    network = random_network()
    x = random_codes(network.encoder, 200)
    np.savez("d.npz", x=x, y=network.predict(x))
    (tmp_path / "c.aig").write_bytes(aiger.encode(aiger.from_netlist(lower(network))))
    assert cli("eval", "c.aig", "d.npz", "--json").json["accuracy"] == 1


def test_info_leaves_out_what_no_table_depends_on(cli):
    result = cli("info", "model", "--json").json
    assert [result[key] for key in ("nodes", "nodes_in_use", "features", "features_in_use")] == [4, 3, 3, 2]
    assert [item["in_use"] for item in result["inputs"]] == [[40], ["Bath"], []]
    assert (result["inputs"][0]["thresholds"], result["inputs"][0]["outputs"]) == ([40, 60], ["no", "=yes"])
    assert "home town  category" in cli("info", "model").out


def test_a_small_predict_loads_nothing_heavy():
    script = (
        "import sys, json, lutsmith.cli as c; c.main('predict model t.csv'.split()); print(json.dumps([*sys.modules]))"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"torch", "numba", "pandas", "sklearn", "amaranth", "clevercsv"} & set(
        json.loads(output.splitlines()[-1])
    )


def test_info_counts_and_draws_pins(cli, refused, tmp_path):
    age = cli("info", "model", "-o", "pins.svg", "--json").json["inputs"][0]
    assert (age["pins"], age["pins_by_output"]) == ([1, 0], [1, 1])
    assert "home town" in (tmp_path / "pins.svg").read_text("utf-8")
    pixels = Encoder(random_network().encoder.features, Image(2, 3))
    lutsmith.info(Network(pixels, random_network().layers, ClassHead("$ab")), "pixels.png")
    assert (tmp_path / "pixels.png").read_bytes().startswith(b"\x89PNG")
    assert ".png" in refused("info", "model", "-o", "pins.txt")
