"""Batch inference beside the C that torchlogix generates, on one core, from unpacked inputs to class scores.

    python bench/inference.py --peer-python PYTHON [--shapes 4x2000] [--flags=-O1 --flags="-O2 -march=native"]

torchlogix's C generator needs Python 3.12, so PYTHON is that of an environment with torch and torchlogix. The peer
simplifies its circuit, packs 64 rows to a word, and is given its inputs already thresholded. lutsmith is given pixels.
Both get the same gate network of random tables and wiring, and must give the same scores. Times are CPU seconds.
The engine's ratio in brackets is for predict, which also checks the pixels' range and looks up the labels.
"""

import argparse
import ctypes
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from lutsmith.logic import c
from lutsmith.logic.engine import Engine
from lutsmith.model import ClassHead, Encoder, Feature, Layer, Network

ROWS, PIXELS, CLASSES = 10_240, 784, 10

PEER = """
import numpy as np
from torchlogix.circuit import LUT_ID_TO_GATE, Circuit, Gate, GateOp, SumReduction

saved = np.load("network.npz")
inputs, gates = int(saved["inputs"]), []
for signal, ((a, b), table) in enumerate(zip(saved["wiring"].tolist(), saved["tables"].tolist()), inputs):
    op, reads_a, reads_b = LUT_ID_TO_GATE[8 * table[0] + 4 * table[2] + 2 * table[1] + table[3]]
    gates.append(Gate(signal, op, *[pin for pin, read in ((a, reads_a), (b, reads_b)) if read]))
sums = [SumReduction(inputs + len(gates) + i, votes) for i, votes in enumerate(saved["votes"].tolist())]
circuit = Circuit(inputs, [inputs], gates, [s.node_id for s in sums], [len(sums)], sums)
circuit.simplify()
open("peer.c", "w").write(circuit.get_c_code(pack_bits=64))
"""


def gate_network(depth, width):
    """Gates that read both pins, so that little folds away. Each layer reads every signal of the one before."""
    rng = np.random.default_rng(0)
    encoder = Encoder([Feature(str(index), 8, (128,)) for index in range(PIXELS)])
    layers, start, stop = [], 0, PIXELS
    for _ in range(depth):
        wiring = rng.permutation(np.resize(rng.permutation(np.arange(start, stop)), 2 * width)).reshape(width, 2)
        tables = rng.choice([1, 2, 4, 6, 7, 8, 9, 11, 13, 14], (width, 1)) >> np.arange(4) & 1
        layers.append(Layer(wiring, tables))
        start, stop = stop, stop + width
    return Network(encoder, layers, ClassHead(range(CLASSES)))


def best(work, seconds=0.4):
    """The least CPU time of repeated calls."""
    times = []
    while sum(times) < seconds or len(times) < 3:
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def build(source, flags):
    """A shared library, and the CPU seconds that compiling took."""
    library = source.with_name(f"{source.stem}{len(list(source.parent.iterdir()))}.so")
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(["cc", *flags.split(), "-shared", "-fPIC", "-o", library, source], check=True)
    return ctypes.CDLL(str(library)), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def compare(shape, options, folder):
    network = gate_network(*map(int, shape.split("x")))
    pixels = np.random.default_rng(1).integers(256, size=(ROWS, PIXELS), dtype=np.uint8)
    bits, engine = pixels >= 128, Engine(network)
    wiring, tables = (np.concatenate([getattr(layer, key) for layer in network.layers]) for key in ("wiring", "tables"))
    votes = np.arange(network.layer_offsets[-1], PIXELS + network.nodes).reshape(CLASSES, -1)
    np.savez(folder / "network.npz", inputs=PIXELS, wiring=wiring, tables=tables, votes=votes)
    subprocess.run([options.peer_python, "-c", PEER], cwd=folder, check=True)
    (folder / "ours.c").write_text(c.source(network))
    start = time.process_time()
    sliced = engine.sliced
    ready = time.process_time() - start
    expected = sliced(pixels)
    assert np.array_equal(expected[:200], network.scores(pixels[:200]))
    in_engine = best(lambda: engine.scores(pixels))
    whole = best(lambda: network.answers(engine.scores(network.encoder.quantise(pixels))))
    one = best(lambda: engine.scores(pixels[:1]), 0.05)
    print(f"{shape}: the engine is ready in {ready:.2f} s, and takes {one * 1e6:.0f} µs for one row", file=sys.stderr)
    for flags in options.flags or ["-O1"]:
        (peer, peer_compiling), (ours, compiling) = (build(folder / name, flags) for name in ("peer.c", "ours.c"))
        narrow = "uint8_t  *out" in (folder / "peer.c").read_text()
        theirs = np.zeros((ROWS, CLASSES), np.uint8 if narrow else np.uint16)
        labels, scores = np.zeros(ROWS, np.int32), np.zeros((ROWS, CLASSES), np.int32)
        in_peer = best(partial(peer.circuit_bench_bool, bits.ctypes, theirs.ctypes, ROWS))
        in_c = best(
            partial(ours.core_predict_batch, pixels.ctypes, ctypes.c_size_t(ROWS), labels.ctypes, scores.ctypes)
        )
        assert np.array_equal(scores, expected)
        assert np.array_equal(theirs, expected), "the peer's scores differ"
        print(
            f"| {shape} | `{flags}` | {ROWS / in_peer:,.0f} | {ROWS / in_engine:,.0f} "
            f"| {in_peer / in_engine:.1f}× ({in_peer / whole:.1f}×) "
            f"| {ROWS / in_c:,.0f} | {in_peer / in_c:.1f}× | {peer_compiling:.1f}, {compiling:.1f} |",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peer-python", required=True)
    parser.add_argument("--shapes", default="4x2000", help="layers x gates, separated by commas")
    parser.add_argument("--flags", action="append", help="compiler flags for both, -O1 by default; may be repeated")
    options = parser.parse_args()
    print("| Gates | Flags | Peer, rows/s | Engine | Ratio | Our C | Ratio | Seconds to compile: peer, ours |")
    print("|---" * 8 + "|")
    for shape in options.shapes.split(","):
        with tempfile.TemporaryDirectory() as folder:
            compare(shape, options, Path(folder))


if __name__ == "__main__":
    main()
