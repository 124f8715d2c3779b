"""Training speed beside torchlogix, the gain from a second thread, and memory.

    pip install --no-deps torchlogix==0.2.2
    python bench/training.py peer [--cases lut4 ...] [--eager-only]
    python bench/training.py threads
    python bench/training.py memory

`peer` times whole steps (forward, backward, Adam) on one thread in CPU time: MNIST bits, batch 128, fixed random
wiring, every sample learned from. torchlogix gets the best of its parametrisations, with and without `torch.compile`.
`threads` gives the medians of three runs each in wall time, and needs a quiet machine.
"""

import argparse
import itertools
import resource
import sys
import time
import types

import numpy as np

from lutsmith import data
from lutsmith.train.fit import fit
from lutsmith.train.learner import Learner
from lutsmith.train.recipe import make_recipe

BATCH = 128
CASES = {  # Layers, pins, and our methods.
    "gates": ((8000,) * 6, 2, ["softmax"]),
    "lut4": ((2000, 1000), 4, ["hard", "relaxed"]),
    "lut6": ((2000, 1000), 6, ["hard", "relaxed"]),
    "gates-small": ((700, 700, 400), 2, ["softmax"]),
    "lut4-small": ((300, 150), 4, ["hard", "relaxed"]),
    "lut4-large": ((20000, 10000), 4, ["hard", "relaxed"]),
}


def rate(step, seconds):
    """Samples a CPU-second, once compiled."""
    for _ in range(3):
        step()
    start = time.process_time()
    for count in itertools.count(1):
        step()
        if (spent := time.process_time() - start) > seconds:
            return count * BATCH / spent


def our_step(dataset, layers, pins, method):
    recipe = make_recipe(layers=layers, lut_inputs=pins, method=method, wiring="random", augment=False, batch=BATCH)
    learner = Learner(dataset, recipe)
    batches, steps = itertools.cycle(learner.epoch()), itertools.count(1)

    def step():
        learner.gradients(next(batches))
        learner.descend(next(steps), 10**6)

    return step


def peer_step(dataset, layers, pins, parametrisation, compiled):
    import torch

    if sys.version_info < (3, 12):  # Only its exporter needs the newer syntax.
        sys.modules.setdefault("torchlogix.circuit", types.SimpleNamespace(Circuit=None))
    from torchlogix.layers import GroupSum, LogicDense

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    x, y = torch.from_numpy(dataset.own(dataset.whole) >= 128).float(), torch.from_numpy(dataset.y).long()
    widths = itertools.pairwise((x.shape[1], *layers))
    dense = [LogicDense(*pair, lut_rank=pins, parametrization=parametrisation) for pair in widths]
    model = torch.nn.Sequential(*dense, GroupSum(10, tau=6))
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01, fused=True)
    torch.compiler.reset()
    forward = torch.compile(model, dynamic=False) if compiled else model
    batches = itertools.cycle(zip(x.split(BATCH), y.split(BATCH), strict=True))

    def step():
        inputs, labels = next(batches)
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(forward(inputs), labels).backward()
        optimiser.step()

    return step


def peer(mnist, options):
    dataset = mnist.take(np.arange(100 * BATCH))
    print("| Network | Method | lutsmith | torchlogix | Its best setting | Ratio |\n|---|---|---|---|---|---|")
    for case in options.cases:
        layers, pins, methods = CASES[case]
        settings = itertools.product(
            ["raw"] if pins == 2 else ["light", "warp"], [False, True][: 2 - options.eager_only]
        )
        rates = {setting: rate(peer_step(dataset, layers, pins, *setting), options.seconds) for setting in settings}
        print(case, rates, file=sys.stderr)
        (name, compiled), theirs = max(rates.items(), key=lambda item: item[1])
        for method in methods:
            ours = rate(our_step(dataset, layers, pins, method), options.seconds)
            setting = f"{name}, {'compiled' if compiled else 'eager'}"
            print(
                f"| {layers} LUT{pins} | {method} | {ours:,.0f} | {theirs:,.0f} | {setting} | {ours / theirs:.1f}× |",
                flush=True,
            )


def threads(mnist, options):
    plain = {"wiring": "random", "augment": False}
    recipes = {
        "the default MNIST recipe": {"epochs": 3},
        "(2000, 1000) LUT4, random wiring": {"layers": (2000, 1000), "epochs": 8, **plain},
        "(8000, 4000) LUT6, candidates": {"layers": (8000, 4000), "lut_inputs": 6, "epochs": 1, "augment": False},
        "3 × 5000 gates, softmax": {"layers": (5000,) * 3, "method": "softmax", "epochs": 1, **plain},
    }
    print("| Network | One thread | Two | Ratio |\n|---|---|---|---|")
    for name, recipe in recipes.items():
        runs = [fit(mnist, make_recipe(recipe, threads=count)) for count in (1, 2) * 3]
        assert all(run.network == runs[0].network for run in runs)
        one, two = (np.median([run.samples_per_s for run in runs[first::2]]) for first in (0, 1))
        print(f"| {name} | {one:,.0f} | {two:,.0f} | {two / one:.2f}× |", flush=True)


def memory(mnist, options):
    fit(mnist, make_recipe(layers=(60_000, 40_000), lut_inputs=options.pins, epochs=1))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"100,000 LUT{options.pins} nodes with candidates, one epoch of MNIST: {peak:.2f} GiB at the peak")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["peer", "threads", "memory"])
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--eager-only", action="store_true", help="skip torch.compile, which takes minutes")
    parser.add_argument("--seconds", type=float, default=1.5)
    parser.add_argument("--pins", type=int, default=4, help="of the nodes, for `memory`")
    arguments = parser.parse_args()
    globals()[arguments.what](data.load("mnist"), arguments)
