"""Test vectors, as codes (rows, features)."""

import numpy as np

from lutsmith.model import ClassHead, Feature, Network

_SEARCHED_FOR_TIES = 512
_TIES = 8
_THRESHOLD_ROWS = 512


def corner_cases(network: Network, seed: int = 0) -> np.ndarray:
    """All zeros, the ends of every field, values on each side of the thresholds, every category, and ties.

    A row moves all features at once. Ties for the top score are searched for among seeded random vectors.
    """
    encoder, rng = network.encoder, np.random.default_rng(seed)
    ends = [(0, f.lowest, f.highest, -1 if f.signed else f.highest, f.code_range[0]) for f in encoder.features]
    edges = [_edges(feature) for feature in encoder.features]
    rows = min(_THRESHOLD_ROWS, max(map(len, edges)))
    # In order, and then with each feature in an order of its own, so that neighbours differ.
    ordered = [own[np.arange(rows) * len(own) // rows] for own in edges]
    mixed = [rng.permutation(own) for own in ordered]
    cases = [np.array(columns, np.int64).T.astype(encoder.code_type) for columns in (ends, ordered, mixed)]
    if isinstance(network.head, ClassHead):
        candidates = random_vectors(network, _SEARCHED_FOR_TIES, seed + 1)
        top = np.sort(network.scores(candidates), axis=1)
        cases.append(candidates[top[:, -1] == top[:, -2]][:_TIES])
    codes = np.concatenate(cases)
    return codes[list({row.tobytes(): index for index, row in enumerate(codes)}.values())]


def random_vectors(network: Network, rows: int, seed: int = 0) -> np.ndarray:
    """Seeded random codes. A quarter lie anywhere in their field; the others, next to a threshold."""
    encoder, rng = network.encoder, np.random.default_rng(seed)
    codes = np.empty((rows, len(encoder.features)), encoder.code_type)
    for column, feature in zip(codes.T, encoder.features, strict=True):
        anywhere = rng.integers(feature.lowest, feature.highest, rows, endpoint=True)
        column[:] = np.where(rng.random(rows) < 0.25, anywhere, rng.choice(_edges(feature), rows))
    return codes


def _edges(feature: Feature) -> np.ndarray:
    """The codes on each side of every step in a feature's encoder bits."""
    steps = range(feature.bits + 1) if feature.kind == "category" else feature.thresholds or (0,)
    return np.array(sorted({min(max(t - below, feature.lowest), feature.highest) for t in steps for below in (0, 1)}))
