"""The conformance battery: every reader of a Netlist against the reference, on generated networks."""

import ctypes
import subprocess
from dataclasses import replace

import aiger as py_aiger
import numpy as np
import pytest
from hypothesis import given, settings

from lutsmith.logic import aiger, c, engine
from lutsmith.logic.blif import blif
from lutsmith.logic.lower import lower
from lutsmith.logic.netlist import fields
from lutsmith.model import ClassHead, Encoder, Feature, Layer, Network, ValueHead, reference
from lutsmith.verify.abc import abc
from tests.networks import networks, random_codes, random_layers, random_network

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Werror"]


def ports_of_bits(network, bits):
    ports, start = {}, 0
    for name, width in network.output_widths.items():
        size = width * (1 if name == "label" else len(network.head.names))
        ports[name] = fields(np.array(bits)[:, start : start + size], width, name == "action")
        start += size
    assert start == len(bits[0])
    return ports


def ports_of_scores(network, scores):
    if isinstance(network.head, ValueHead):
        return {"action": reference.words(network.head, scores)}
    return {"label": reference.winners(scores)[:, None], "scores": scores}


def sliced(network, codes, folder):
    return ports_of_scores(network, engine.Engine(network).sliced(codes))


def sliced_netlist(network, codes, folder):
    return ports_of_bits(network, engine.evaluate(lower(network), network.encoder.pack(codes)))


def aiger_read_back(network, codes, folder, binary=True):
    graph = aiger.parse(aiger.encode(aiger.from_netlist(lower(network)), binary))
    return ports_of_bits(network, graph.netlist().evaluate(network.encoder.pack(codes))["outputs"])


def aag_read_back(network, codes, folder):
    return aiger_read_back(network, codes, folder, binary=False)


def read_by_py_aiger(network, codes, folder, suffix=".aig"):
    graph = aiger.from_netlist(lower(network))
    path = folder / f"core{suffix}"
    path.write_bytes(aiger.encode(graph, suffix == ".aig"))
    circuit = py_aiger.load(str(path))
    rows = [circuit({f"x[{i}]": bool(b) for i, b in enumerate(x)})[0] for x in network.encoder.pack(codes)]
    return ports_of_bits(network, [[row[name] for name in graph.output_names.values()] for row in rows])


def aag_read_by_py_aiger(network, codes, folder):
    return read_by_py_aiger(network, codes, folder, ".aag")


def blif_read_by_abc(network, codes, folder):
    graph = abc("read_blif core.blif", {"core.blif": blif(lower(network)).encode()}, 60)
    return ports_of_bits(network, graph.netlist().evaluate(network.encoder.pack(codes))["outputs"])


def aiger_read_by_abc(network, codes, folder):
    graph = abc("read_aiger core.aig", {"core.aig": aiger.encode(aiger.from_netlist(lower(network)))}, 60)
    return ports_of_bits(network, graph.netlist().evaluate(network.encoder.pack(codes))["outputs"])


def compiled(network, folder, *flags):
    name = f"core{network.digest[:8]}{len(list(folder.iterdir()))}"  # A library is loaded only once for each path.
    (folder / f"{name}.c").write_text(c.source(network))
    subprocess.run(["cc", *STRICT, *flags, "-shared", "-fPIC", "-o", f"{name}.so", f"{name}.c"], cwd=folder, check=True)
    return ctypes.CDLL(str(folder / f"{name}.so"))


def in_c(network, codes, folder, *flags):
    library, has_values = compiled(network, folder, *flags), isinstance(network.head, ValueHead)
    scores = np.zeros((len(codes), len(network.head.names)), np.int32)
    answers = np.zeros((len(codes), scores.shape[1] if has_values else 1), np.int32)
    assert library.core_predict_batch(codes.ctypes, ctypes.c_size_t(len(codes)), answers.ctypes, scores.ctypes) == 0
    for row in range(min(50, len(codes))):
        one_answer, one_score = np.zeros_like(answers[0]), np.zeros_like(scores[0])
        library.core_predict(codes[row].ctypes, one_answer.ctypes, one_score.ctypes)
        assert (one_answer.tolist(), one_score.tolist()) == (answers[row].tolist(), scores[row].tolist())
    return {"action": answers} if has_values else {"label": answers, "scores": scores}


def in_plain_c(network, codes, folder):
    return in_c(network, codes, folder, "-DCORE_NO_VECTORS")


def check(back_end, network, rows, folder, *flags):
    codes = random_codes(network.encoder, rows)
    np.testing.assert_equal(back_end(network, codes, folder, *flags), network.outputs(codes))


@pytest.mark.parametrize(
    ("back_end", "examples", "rows"),
    [
        (sliced, 60, 1100),
        (sliced_netlist, 20, 600),
        (aiger_read_back, 20, 200),
        (aag_read_back, 10, 200),
        (read_by_py_aiger, 6, 6),
        (aag_read_by_py_aiger, 4, 6),
        (blif_read_by_abc, 5, 200),
        (aiger_read_by_abc, 3, 200),
        (in_c, 10, 1100),
        (in_plain_c, 5, 600),
    ],
)
def test_a_back_end_agrees_with_the_reference(back_end, examples, rows, tmp_path):
    @settings(max_examples=examples)
    @given(networks())
    def run(network):
        check(back_end, network, rows, tmp_path)

    run()


def wide_network():
    """Fields of every kind, more features than a strip holds, and scores of more than a byte."""
    rng = np.random.default_rng(0)
    features = [Feature(f"n{i}", 40, rng.integers(-(2**39), 2**39, 2), "real", True, 0.1) for i in range(37)]
    features += Feature("f", 32, (-5, 0, 2**30), "float32", True, can_be_missing=True), Feature.category("c", ("a",))
    encoder = Encoder(features)
    return Network(encoder, random_layers(rng, encoder.bits, (40, 1300), 6), ClassHead("ab"))


@pytest.mark.parametrize("rows", [0, 1, 511, 512, 513, 9000])
def test_the_engine_takes_any_number_of_rows(rows, tmp_path):
    check(sliced, random_network(features=45, width=8, sizes=(600, 30)), rows, tmp_path)


def test_wide_fields_and_large_scores(tmp_path):
    check(sliced, wide_network(), 600, tmp_path)
    check(in_c, wide_network(), 1024, tmp_path, "-O2", "-march=native")


def test_the_engine_turns_from_the_reference_to_slices_as_work_adds_up():
    network = random_network(sizes=(600, 300))
    fast, codes = engine.Engine(network), random_codes(network.encoder, 100_000)
    np.testing.assert_array_equal(fast.scores(codes[:10]), network.scores(codes[:10]))
    assert "sliced" not in vars(fast)
    np.testing.assert_array_equal(fast.scores(np.asfortranarray(codes))[-99:], network.scores(codes[-99:]))
    assert "sliced" in vars(fast)


def test_the_battery_notices_a_flipped_table(tmp_path):
    network = random_network()
    last = network.layers[-1]
    tables = last.tables.copy()
    tables[0] ^= 1
    broken = replace(network, layers=(network.layers[0], Layer(last.wiring, tables)))
    with pytest.raises(AssertionError):
        check(lambda _, codes, folder: sliced(broken, codes, folder), network, 100, tmp_path)


def test_c_quantises_as_the_encoder_does_and_keeps_names_as_text(tmp_path):
    names = ('*/ "x"; \\', "??/\n#error", "größe %s\t1")
    network = wide_network()
    features = [replace(feature, name=name) for feature, name in zip(network.encoder.features, names, strict=False)]
    network = Network(Encoder([*features, *network.encoder.features[3:]]), network.layers, ClassHead(names[:2]))
    library = compiled(network, tmp_path)
    assert [text.decode() for text in (ctypes.c_char_p * 3).in_dll(library, "core_feature_names")] == list(names)
    rng = np.random.default_rng(1)
    values = rng.normal(size=(50, 39)) * 10.0 ** rng.integers(-3, 14, (50, 39))
    values[:4, :2], values[5, 37] = [[np.inf], [-np.inf], [-0.0], [-0.3]], np.nan
    codes = np.zeros(values.shape, network.encoder.code_type)
    assert not any(library.core_quantise(row.ctypes, out.ctypes) for row, out in zip(values, codes, strict=True))
    np.testing.assert_array_equal(codes, network.encoder.quantise(values))
    assert library.core_quantise(np.full(39, np.nan).ctypes, codes[0].ctypes) == -1
