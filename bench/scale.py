"""The time and memory of whole commands, each with an empty build cache. Run it on a quiet machine.

python bench/scale.py export          Verilog of a network of 100,000 nodes
python bench/scale.py fill            `report` of a network that fills 60% of the ECP5-85F, flat and with 4 stages
python bench/scale.py report MODEL    `report` of a model
python bench/scale.py flow DATA       `flow`
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import lutsmith
from lutsmith.model import ClassHead, Encoder, Feature, Layer

KEYS = "test_accuracy", "luts", "routed", "timing_met", "fmax_mhz", "latency_cycles", "error"


def network(sizes, reach=1.0):
    """Random LUT4 on 784 pixels. A node's pins lie within `reach` of the layer before, around its own position."""
    rng = np.random.default_rng(0)
    layers, start, before = [], 0, 784
    for size in sizes:
        position = (np.arange(size)[:, None] / size + reach * (rng.random((size, 4)) - 0.5)) % 1
        layers.append(Layer(start + (position * before).astype(int), rng.integers(0, 2, (size, 16))))
        start, before = start + before, size
    return lutsmith.Network(Encoder([Feature(str(i), 8, (128,)) for i in range(784)]), layers, ClassHead(range(10)))


def timed(folder, *arguments):
    start = time.monotonic()
    command = [sys.executable, "-m", "lutsmith", *map(str, arguments), "--json"]
    with tempfile.TemporaryDirectory(dir=folder) as cache:
        process = subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | {"LUTSMITH_CACHE": cache})
        result = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    seconds, cpu_seconds = time.monotonic() - start, usage.ru_utime + usage.ru_stime
    figures = {key: result[key] for key in KEYS if key in result}
    print(f"{arguments[0]}: {seconds:.0f} s, {cpu_seconds:.0f} CPU-s, {usage.ru_maxrss / 2**20:.2f} GiB, {figures}")


def main(job, *names):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if job == "export":
            model = lutsmith.save(network((60_000, 40_000)), folder / "model.safetensors")
            timed(folder, "export", model, "-o", folder / "core.v")
        elif job == "fill":
            model = lutsmith.save(network((19_000, 14_000, 9_000), reach=0.01), folder / "model.safetensors")
            for stages in (0, 4):
                timed(folder, "report", model, "--device", "ecp5-85f", "--stages", stages)
        else:
            timed(folder, job, *names, *["-o", folder / "out"] * (job == "flow"))


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 1 else print(__doc__)
