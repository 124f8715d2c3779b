"""Which signals of a network reach its outputs."""

import numpy as np

from lutsmith.model.network import Network


def reaching(network: Network) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each signal, the blocks of the last layer that depend on it, as packed bits.

    Then, for each pin in use on an encoder bit: that bit, and the signal of the pin's node.
    """
    bits, readers = [], []
    blocks = np.packbits(np.eye(len(network.head.names), dtype=bool), axis=1)
    depends = np.zeros((network.encoder.bits + network.nodes, blocks.shape[1]), np.uint8)
    depends[-network.layers[-1].nodes :] = blocks.repeat(network.block, axis=0)
    for layer, start in reversed(list(zip(network.layers, network.layer_offsets, strict=True))):
        for pin in range(layer.pins):
            low, high = layer.tables.reshape(layer.nodes, -1, 2, 1 << pin).transpose(2, 0, 1, 3)
            nodes = np.flatnonzero((low != high).any(axis=(1, 2)) & depends[start : start + layer.nodes].any(axis=1))
            sources = layer.wiring[nodes, pin]
            np.bitwise_or.at(depends, sources, depends[start + nodes])
            bits.append(sources[sources < network.encoder.bits])
            readers.append(start + nodes[sources < network.encoder.bits])
    return depends, np.concatenate(bits), np.concatenate(readers)
