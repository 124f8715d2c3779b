"""What each remedy does for a softmax gate network: accuracy before and after freezing, on MNIST's validation rows.

    python bench/hardening.py [--epochs N] [NAME ...]

The network is that of train/mnist-gates.toml, with every remedy off but the one named.
"""

import argparse
from pathlib import Path

from lutsmith import data
from lutsmith.train.fit import fit
from lutsmith.train.options import Nodes
from lutsmith.train.recipe import make_recipe

REMEDIES = {
    "none": {},
    "entropy": {"entropy": 0.02},
    "freeze_undecided": {"freeze_undecided": 0.9},
    "pass_through": {"pass_through": 3},
    "or_bias": {"or_bias": 3},
    "squash": {"squash": 6},
    "sharpen": {"sharpen": 10},
    "gumbel": {"gumbel": 1},
    "straight_through": {"straight_through": True},
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=list(REMEDIES))
    parser.add_argument("--epochs", type=int, default=3)
    arguments = parser.parse_args()
    off = {name: Nodes.model_fields[name].default for remedy in REMEDIES.values() for name in remedy}
    off["sharpen"] = 1
    base = make_recipe(
        Path(__file__).parents[1] / "train/mnist-gates.toml", epochs=arguments.epochs, focus=1, validation=0.1, **off
    )
    mnist = data.load("mnist")
    print("| Remedy | Soft | Frozen | Points lost |\n|---|---|---|---|")
    for name in arguments.names:
        last = fit(mnist, base.changed(**REMEDIES[name])).history[-1]
        soft, frozen = last["soft_accuracy"], last["validation_accuracy"]
        setting = "".join(f"`{key} = {str(value).lower()}`" for key, value in REMEDIES[name].items()) or name
        print(f"| {setting} | {soft:.2%} | {frozen:.2%} | {100 * (soft - frozen):.2f} |", flush=True)
