"""The ports of a network's core, and the integers that they hold."""

import numpy as np

from lutsmith.errors import InputError
from lutsmith.model import Network
from lutsmith.model.reach import reaching

Answer = dict[str, int | None]
"""What each output port holds, by name. None stands for a port with an unknown (X or Z) bit."""

_BITS_A_CHUNK = 1 << 24
_WIDEST_IN_AMARANTH = 65_535


def check_amaranth_width(bits: int) -> None:
    """Refuse an `x` that Amaranth can neither convert nor simulate."""
    if bits > _WIDEST_IN_AMARANTH:
        raise InputError(
            f"the port x takes {bits:,} bits, past Amaranth's limit of {_WIDEST_IN_AMARANTH:,}, which holds for RTLIL, "
            "streams, boards and Amaranth's simulator. Export the plain core as Verilog, or use fewer features"
        )


def widths(network: Network) -> dict[str, int]:
    """The whole width of each output port, in order."""
    blocks = len(network.head.names)
    return {name: width * (1 if name == "label" else blocks) for name, width in network.output_widths.items()}


def inputs(network: Network, codes: np.ndarray, bits: np.ndarray | slice = slice(None)) -> list[int]:
    """The port `x` for each row of codes (rows, features). With `bits`, only those, moved together."""
    step, numbers = max(1, _BITS_A_CHUNK // network.encoder.width), []
    for start in range(0, len(codes), step):
        packed = np.packbits(network.encoder.pack(codes[start : start + step])[:, bits], axis=1, bitorder="little")
        numbers += [int.from_bytes(row.tobytes(), "little") for row in packed]
    return numbers


def split(network: Network, joined: int) -> Answer:
    """The ports in one integer that holds them all, the first in the low bits."""
    answer: Answer = {}
    for name, width in widths(network).items():
        joined, answer[name] = divmod(joined, 1 << width)
    return answer


def fields(network: Network, port: str, number: int) -> list[int]:
    """The numbers in an output port: a label, a score for each class, or a signed word for each action."""
    width = network.output_widths[port]
    sign = 1 << width - 1 if port == "action" else 0
    return [((number >> low) % (1 << width) ^ sign) - sign for low in range(0, widths(network)[port], width)]


def bits_read(network: Network) -> np.ndarray:
    """The positions of the bits of `x` that reach an output, in rising order. All others may be left at 0.

    This follows from the network alone, so that a host and a circuit agree on it however the circuit was built.
    """
    encoder, live = network.encoder, reaching(network)[0].max(axis=1)
    read = np.zeros(encoder.width, bool)
    for feature, offset, first in zip(encoder.features, encoder.field_offsets, encoder.bit_offsets, strict=False):
        for index in np.flatnonzero(live[first : first + feature.bits]):
            step = 1 if feature.kind == "category" else feature.thresholds[index] - feature.lowest
            if 0 < step < 1 << feature.width:
                trailing_zeros = (step & -step).bit_length() - 1
                read[offset + trailing_zeros : offset + feature.width] = True
    return np.flatnonzero(read)
