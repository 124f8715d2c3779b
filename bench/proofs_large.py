"""The large proofs, as whole commands: fairness of a 3 × 1000 network, and local robustness on MNIST.

LUTSMITH_DATA=FOLDER python bench/proofs_large.py MNIST_MODEL
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from proofs import trained

import lutsmith


def command(*arguments):
    """A command's JSON result, and a table's cells for its CPU seconds, wall seconds and peak memory."""
    start, line = time.monotonic(), [sys.executable, "-m", "lutsmith", *map(str, arguments), "--json"]
    process = subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    result = json.loads(process.stdout.read())
    usage = os.wait4(process.pid, 0)[2]
    return result, f"{sum(usage[:2]):.1f} | {time.monotonic() - start:.1f} | {usage.ru_maxrss / 1024:.0f}"


def main(mnist_model):
    print("| Proof | Result | CPU s | Wall s | MiB |\n|---|---|---|---|---|")
    network, merit = trained("adult", 1000, 0)
    name = f"Adult, 3 × 1000 gates ({merit.accuracy:.1%}, balanced {merit.balanced_accuracy:.1%})"
    with tempfile.TemporaryDirectory() as folder:
        lutsmith.save(network, path := Path(folder, "adult.safetensors"))
        for sensitive in ("sex", "race"):
            result, cost = command("verify", "fair", path, "--sensitive", sensitive, "--tightest")
            print(f"| {name}, fair to {sensitive} | above {result['worst_confidence']} | {cost} |", flush=True)
    for norm, eps, rows in (("linf", 96, 10_000), ("l0", 3, 100)):
        result, cost = command("verify", "local", mnist_model, "mnist", "--norm", norm, "--eps", eps, "--rows", rows)
        counts = ", ".join(f"{result[key]:,} {key}" for key in ("proved", "refuted", "unknown"))
        print(f"| MNIST, {norm} radius {eps}, {rows:,} images | {counts} | {cost} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
