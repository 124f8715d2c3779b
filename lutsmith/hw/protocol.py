"""The frames between a host and the UART shell. docs/boards.md describes them.

A frame is a header, a payload and a CRC, in groups of seven bits, the most significant first. Each group travels
as one byte. Only the header's byte has its top bit set, so a receiver finds the next frame whatever was lost.
"""

from collections.abc import Sequence

from amaranth.lib.crc.catalog import CRC21_CAN_FD

from lutsmith.model import Network

VERSION = 1
BAUD = 115_200

GROUP = 7
HEADER = 0x80
INFER = 0x40  # Set in the header of an input and of its answer; clear when asking a board for its identity.
TAGS = 64  # The header's low bits are a tag of the host's choice, which comes back in the reply.

CRC = CRC21_CAN_FD(data_width=GROUP)
CRC_GROUPS = 3

DIGEST_DIGITS = 14
IDENTITY_GROUPS = 9


def identity(network: Network) -> int:
    """What a board answers when asked for its identity: the version, above the start of the model's digest."""
    return VERSION << 4 * DIGEST_DIGITS | int(network.digest[:DIGEST_DIGITS], 16)


def groups_for(bits: int) -> int:
    """The groups in a payload of so many bits."""
    return max(1, -(-bits // GROUP))


def frame_bytes(groups: int) -> int:
    """The length of a frame with a payload of so many groups."""
    return 1 + groups + CRC_GROUPS


def encode(header: int, payload: int, groups: int) -> bytes:
    """A frame. `header` is its first byte, less the top bit."""
    body = [header, *_split(payload, groups)]
    return bytes([HEADER | header, *body[1:], *_split(CRC.compute(body), CRC_GROUPS)])


def decode(received: bytes, header: int, groups: int) -> int | None:
    """The payload of the frame that `received` ends with, or None unless that is whole and has this header."""
    frame = received[-frame_bytes(groups) :]
    payload = _join(frame[1:-CRC_GROUPS])
    return payload if frame == encode(header, payload, groups) else None


def _split(number: int, groups: int) -> list[int]:
    return [number >> GROUP * index & HEADER - 1 for index in reversed(range(groups))]


def _join(groups: Sequence[int]) -> int:
    return sum(group << GROUP * index for index, group in enumerate(reversed(groups)))
