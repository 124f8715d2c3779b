"""From a Network to its circuit."""

from collections.abc import Collection, Sequence

from lutsmith.logic import cost, split
from lutsmith.logic.argmax import argmax
from lutsmith.logic.builder import Builder
from lutsmith.logic.fabric import PORTABLE, Fabric
from lutsmith.logic.merge import merge
from lutsmith.logic.netlist import Netlist, Part
from lutsmith.logic.pipeline import pipeline
from lutsmith.logic.popcount import popcount
from lutsmith.logic.thresholds import feature_bits
from lutsmith.model import Encoder, Layer, Network, ValueHead

SMALL, FAST = 0.12, 1.0


def lower(network: Network, fabric: Fabric = PORTABLE, haste: float = SMALL) -> Netlist:
    """The combinational circuit of a network: `x` in, and the ports of `Network.output_widths` out.

    It is built for the least area × delay ** `haste`, as the fabric predicts them.
    """
    builder = Builder(network.encoder.bits)
    nodes = builder.finish({"votes": votes(builder, network.layers, builder.inputs, fabric)})

    builder = Builder(network.encoder.width)
    bits = encoder_bits(builder, network.encoder, builder.inputs, fabric, set(nodes.used_inputs()))
    ports = builder.copy(nodes, bits)
    body = merge(builder.finish(ports), fabric)

    times = cost.arrivals(body, fabric)
    vote_times = [times[signal] for signal in body.outputs["votes"]]
    area = cost.area(body, fabric) + 1.5 * len(vote_times)
    delay = max(vote_times) + 3 * (network.block.bit_length() + 1) * (fabric.wire_ns + fabric.table_ns[3])
    if fabric is not PORTABLE:
        builder = Builder(network.encoder.width)
        ports = builder.copy(body, builder.inputs)
    return merge(
        builder.finish(head(builder, network, ports["votes"], fabric, vote_times, haste * area / delay)), fabric
    )


def portable(network: Network, stages: int = 0) -> Netlist:
    """The circuit for no device in particular, with `stages` ranks of registers."""
    return pipeline(lower(network, PORTABLE, FAST if stages else SMALL), stages)


def encoder_bits(
    builder: Builder, encoder: Encoder, x: Sequence[int], fabric: Fabric = PORTABLE, used: Collection[int] | None = None
) -> list[int]:
    """The encoder's bits, from the bits of `x`. If `used` is given, the others are ZERO."""
    bits: list[int] = []
    for feature, offset in zip(encoder.features, encoder.field_offsets, strict=False):
        own = [index for index in range(feature.bits) if used is None or len(bits) + index in used]
        bits += feature_bits(builder, feature, x[offset : offset + feature.width], own, fabric)
    return bits


def votes(builder: Builder, layers: Sequence[Layer], bits: Sequence[int], fabric: Fabric = PORTABLE) -> list[int]:
    """The last layer's nodes, from the encoder's bits."""
    builder.part = Part.NODES
    signals = list(bits)
    for layer in layers:
        for pins, table in zip(layer.wiring.tolist(), layer.packed_tables().tolist(), strict=True):
            signals.append(split.table(builder, [signals[pin] for pin in pins], table, fabric))
    return signals[-layers[-1].nodes :]


def head(
    builder: Builder,
    network: Network,
    votes: Sequence[int],
    fabric: Fabric = PORTABLE,
    times: Sequence[float] | None = None,
    luts_a_ns: float = 0,
) -> dict[str, list[int]]:
    """The output ports, from the last layer's nodes, which settle at `times`. A nanosecond is worth `luts_a_ns`."""
    times, blocks = times or [0.0] * len(votes), len(network.head.names)
    spans = [slice(start, start + network.block) for start in range(0, len(votes), network.block)]
    counts = [popcount(builder, votes[span], times[span], fabric, luts_a_ns / blocks) for span in spans]
    if isinstance(network.head, ValueHead):
        bits = [
            _look_up(builder, score, [word >> bit & 1 for word in words], fabric)
            for (score, _), words in zip(counts, network.head.words.tolist(), strict=True)
            for bit in range(network.head.word_width)
        ]
        return {"action": bits}
    scores = [bit for score, _ in counts for bit in score]
    chooser = argmax(blocks, [time for _, settled in counts for time in settled], fabric, luts_a_ns)
    return {"label": builder.copy(chooser, scores)["label"], "scores": scores}


def _look_up(builder: Builder, address: Sequence[int], entries: list[int], fabric: Fabric) -> int:
    """One bit of a table. The addresses past its entries never come, so they repeat what is cheapest."""
    half = 1 << len(address) >> 1
    if len(entries) <= half:
        return _look_up(builder, address[:-1], entries, fabric)
    entries = entries + entries[len(entries) - half : half]
    if len(address) <= fabric.pins:
        return builder.table(address, sum(entry << index for index, entry in enumerate(entries)))
    low, high = (_look_up(builder, address[:-1], part, fabric) for part in (entries[:half], entries[half:]))
    return builder.mux(address[-1], low, high)
