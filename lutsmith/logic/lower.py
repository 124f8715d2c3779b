"""From a Network to its circuit."""

from collections.abc import Sequence

from lutsmith.logic import tables
from lutsmith.logic.builder import Builder
from lutsmith.logic.netlist import ONE, ZERO, Netlist, Part
from lutsmith.model import Encoder, Layer, Network, ValueHead


def lower(network: Network) -> Netlist:
    """The combinational circuit of a network: `x` in, and the ports of `Network.output_widths` out."""
    builder = Builder(network.encoder.width)
    bits = encoder_bits(builder, network.encoder, builder.inputs)
    return builder.finish(head(builder, network, votes(builder, network.layers, bits)))


def encoder_bits(builder: Builder, encoder: Encoder, x: Sequence[int]) -> list[int]:
    """The encoder's bits, from the bits of `x`."""
    builder.part = Part.ENCODER
    bits = []
    for feature, offset in zip(encoder.features, encoder.field_offsets, strict=False):
        field = list(x[offset : offset + feature.width])
        if feature.signed:
            field[-1] = builder.invert(field[-1])
        if feature.kind == "category":
            above = [_at_least(builder, field, code) for code in range(feature.bits)] + [ZERO]
            bits += [builder.table(above[i : i + 2], 0b0010) for i in range(feature.bits)]
        else:
            bits += [_at_least(builder, field, t - feature.lowest) for t in feature.thresholds]
    return bits


def _at_least(builder: Builder, field: Sequence[int], threshold: int) -> int:
    if threshold <= 0 or threshold >> len(field):
        return int(threshold <= 0)
    result = ONE
    for index, bit in enumerate(field):
        result = builder.table([result, bit], tables.AND if threshold >> index & 1 else tables.OR)
    return result


def votes(builder: Builder, layers: Sequence[Layer], bits: Sequence[int]) -> list[int]:
    """The last layer's nodes, from the encoder's bits."""
    builder.part = Part.NODES
    signals = list(bits)
    for layer in layers:
        for pins, table in zip(layer.wiring.tolist(), layer.packed_tables().tolist(), strict=True):
            signals.append(builder.table([signals[pin] for pin in pins], table))
    return signals[-layers[-1].nodes :]


def head(builder: Builder, network: Network, votes: Sequence[int]) -> dict[str, list[int]]:
    """The output ports, from the last layer's nodes."""
    builder.part = Part.HEAD
    scores = []
    for start in range(0, len(votes), network.block):
        column, score = list(votes[start : start + network.block]), []
        while column:
            carries = []
            while len(column) > 1:
                pins, column = [*column[:3], ZERO][:3], column[3:]
                column.append(builder.table(pins, tables.XOR3))
                carries.append(builder.table(pins, tables.MAJORITY))
            score.append(column[0])
            column = carries
        scores.append(score)
    if isinstance(network.head, ValueHead):

        def look_up(address: Sequence[int], entries: Sequence[int]) -> int:
            if not address:
                return entries[0]
            half = 1 << len(address) - 1
            low = look_up(address[:-1], entries[:half])
            return builder.mux(address[-1], low, look_up(address[:-1], entries[half:])) if entries[half:] else low

        return {
            "action": [
                look_up(score, [word >> bit & 1 for word in words])
                for score, words in zip(scores, network.head.words.tolist(), strict=True)
                for bit in range(network.head.word_width)
            ]
        }
    best, label = scores[0], [ZERO] * network.head.label_width
    for index, score in enumerate(scores[1:], 1):
        wins = ZERO
        for a, b in zip(score, best, strict=True):
            wins = builder.table([a, builder.invert(b), wins], tables.MAJORITY)
        best = [builder.mux(wins, b, a) for a, b in zip(score, best, strict=True)]
        label = [builder.mux(wins, b, index >> bit & 1) for bit, b in enumerate(label)]
    return {"label": label, "scores": [bit for score in scores for bit in score]}
