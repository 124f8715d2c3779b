"""Networks for tests: seeded random ones, and small, awkward ones that Hypothesis generates."""

import numpy as np
from hypothesis import strategies as st

from lutsmith.model import ClassHead, Encoder, Feature, Layer, Network, ValueHead


def random_layers(rng, signals, sizes, pins):
    """Layers of random tables, each wired to the one before."""
    layers, start = [], 0
    for size in sizes:
        layers.append(Layer(rng.integers(start, signals, (size, pins)), rng.integers(0, 2, (size, 2**pins))))
        start, signals = signals, signals + size
    return layers


def random_network(seed=0, features=6, width=4, thresholds=3, sizes=(24, 12), pins=4, classes=3):
    rng = np.random.default_rng(seed)
    encoder = Encoder(
        [Feature(str(index), width, np.sort(rng.integers(1, 2**width, thresholds))) for index in range(features)]
    )
    return Network(encoder, random_layers(rng, encoder.bits, sizes, pins), ClassHead(range(classes)))


def random_codes(encoder, rows, seed=0):
    """Codes (rows, features) anywhere in each field, half of them on or just below a threshold."""
    rng = np.random.default_rng(seed)
    columns = []
    for feature in encoder.features:
        anywhere = rng.integers(feature.lowest, feature.highest + 1, rows)
        near = rng.choice(feature.thresholds or (0,), rows) - rng.integers(0, 2, rows)
        columns.append(np.where(rng.random(rows) < 0.5, anywhere, near.clip(feature.lowest, feature.highest)))
    return np.stack(columns, axis=1).astype(encoder.code_type)


@st.composite
def features(draw, name, max_width):
    """Signed or not, maybe missing, with repeated, unsorted and unreachable thresholds; or a category."""
    missing = draw(st.booleans())
    if draw(st.integers(0, 3)) == 0:
        return Feature.category(name, tuple("abcde"[: draw(st.integers(1, 5))]), missing)
    width, signed = draw(st.integers(1, max_width)), draw(st.booleans())
    lowest = -(2 ** (width - 1)) * signed
    thresholds = draw(st.lists(st.integers(lowest - 1, lowest + 2**width), min_size=1, max_size=5))
    return Feature(name, width, thresholds, signed=signed, can_be_missing=missing)


@st.composite
def networks(draw, max_features=4, max_width=10, max_block=9, max_classes=5, values=None):
    """Networks with constant nodes, repeated pins, skip wiring, ties and one-node classes.

    `values` is True for a value head, False for classes, and None for either.
    """
    encoder = Encoder([draw(features(f"f{i}", max_width)) for i in range(draw(st.integers(1, max_features)))])
    blocks, block = draw(st.integers(2, max_classes)), draw(st.integers(1, max_block))
    sizes = [*draw(st.lists(st.integers(1, 12), max_size=2)), blocks * block]
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    layers, signals = [], encoder.bits
    for size in sizes:
        pins = draw(st.integers(2, 6))
        density = rng.choice([0, 0.1, 0.5, 0.5, 0.5, 0.5, 0.9, 1], (size, 1))
        layers.append(Layer(rng.integers(0, signals, (size, pins)), rng.random((size, 2**pins)) < density))
        signals += size
    if draw(st.integers(0, 3)) == 0 if values is None else values:
        words = rng.integers(-20, 20, (blocks, block + 1))
        return Network(
            encoder, layers, ValueHead([f"a{i}" for i in range(blocks)], words, [0.5] * blocks, [0] * blocks)
        )
    return Network(encoder, layers, ClassHead(range(blocks)))
