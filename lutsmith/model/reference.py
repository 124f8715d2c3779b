"""What a network computes, in plain NumPy. Every circuit, engine and proof is held to this."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from lutsmith.model.encoder import Encoder
from lutsmith.model.heads import ValueHead
from lutsmith.model.layer import Layer

_SIGNAL_BYTES = 1 << 25


def encode(encoder: Encoder, codes: np.ndarray) -> np.ndarray:
    """Encoder bits (bits, rows) of codes (rows, features)."""
    bits = np.empty((encoder.bits, len(codes)), np.uint8)
    for feature, start, column in zip(encoder.features, encoder.bit_offsets, codes.T, strict=False):
        own = bits[start : start + feature.bits]
        if feature.kind == "category":
            own[:] = np.minimum(column.astype(np.int64), feature.other_code) == np.arange(feature.bits)[:, None]
        else:
            own[:] = column >= np.array(feature.thresholds, np.int64)[:, None]
    return bits


def signals(layers: Sequence[Layer], bits: np.ndarray) -> np.ndarray:
    """Every signal (signals, rows): the encoder bits, then each layer's nodes."""
    values = np.empty((len(bits) + sum(layer.nodes for layer in layers), bits.shape[1]), np.uint8)
    values[: len(bits)] = bits
    start = len(bits)
    for layer in layers:
        address = np.zeros((layer.nodes, bits.shape[1]), np.uint8)
        for pin in range(layer.pins):
            address += values[layer.wiring[:, pin]] * np.uint8(1 << pin)
        values[start : start + layer.nodes] = np.take_along_axis(layer.tables, address, axis=1)
        start += layer.nodes
    return values


def scores(encoder: Encoder, layers: Sequence[Layer], blocks: int, codes: np.ndarray) -> np.ndarray:
    """The number of ones in each block of the last layer, shaped (rows, blocks)."""
    result = np.empty((len(codes), blocks), np.int64)
    step = max(1, _SIGNAL_BYTES // (encoder.bits + sum(layer.nodes for layer in layers)))
    for start in range(0, len(codes), step):
        votes = signals(layers, encode(encoder, codes[start : start + step]))[-layers[-1].nodes :]
        result[start : start + step] = votes.reshape(blocks, -1, votes.shape[1]).sum(axis=1).T
    return result


def winners(scores: np.ndarray) -> np.ndarray:
    """The index of each row's class. The lowest class wins a tie."""
    return scores.argmax(axis=1)


def confidence(scores: np.ndarray) -> Fraction:
    """Top score over total score for one row, and 0 when the total is 0."""
    return Fraction(int(scores.max()), max(1, int(scores.sum())))


def confidences(scores: np.ndarray) -> np.ndarray:
    """Each row's confidence, rounded to a float."""
    return scores.max(axis=1) / np.maximum(1, scores.sum(axis=1))


def words(head: ValueHead, scores: np.ndarray) -> np.ndarray:
    """The word of each output, shaped (rows, outputs)."""
    return head.words[np.arange(len(head.names)), scores]
