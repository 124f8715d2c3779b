"""What the input's encoding costs on MNIST: rounding for a float network, and extra planes for a LUT network.

    python bench/inputs.py [--epochs N]

Accuracies are on a tenth of the training split, which the networks do not learn from.
"""

import argparse

import numpy as np
from scipy import ndimage

from lutsmith import data
from lutsmith.train.fit import fit
from lutsmith.train.objectives import Classes, hold_out
from lutsmith.train.recipe import make_recipe
from lutsmith.train.teacher import soft_labels


def planes(grey):
    """Images that are made from the grey one, as bytes."""
    ink = (grey >= 128).astype(np.uint8) * 255
    return {
        "nothing more": [],
        "a thickened copy": [ndimage.maximum_filter(ink, (1, 3, 3))],
        "horizontal and vertical edges": [ink ^ np.roll(ink, 1, axis) for axis in (1, 2)],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--epochs", type=int, default=6, help="of the LUT networks")
    epochs = parser.parse_args().epochs
    mnist = data.load("mnist")
    grey, labels = mnist.own(mnist.whole), mnist.y
    training, held = hold_out(Classes(mnist), 0.1, 0)
    print("| Network | Input | Accuracy |\n|---|---|---|")
    for name, x in (("256 grey levels", grey), ("rounded to one bit", (grey >= 128).astype(np.uint8))):
        answers = soft_labels(np.ascontiguousarray(x), labels, training, None, 0).argmax(axis=1)
        print(f"| float, 784-256-256-10 | {name} | {(answers[held] == labels[held]).mean():.2%} |", flush=True)
    grey = grey.reshape(-1, 28, 28)
    recipe = make_recipe(layers=(400, 400), lut_inputs=6, epochs=epochs, revive=True, encoder={"thresholds": [128]})
    for name, extra in planes(grey).items():
        last = fit(data.load((np.stack([grey, *extra], axis=-1), labels)), recipe).history[-1]
        print(f"| (400, 400) LUT6 | one bit, and {name} | {last['validation_accuracy']:.2%} |", flush=True)
