"""The host's end of the UART: loading a bitstream, and asking a board for answers."""

import secrets
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import numpy as np
import serial
from serial.tools import list_ports

from lutsmith.errors import InputError, LutsmithError
from lutsmith.fpga.boards import Board
from lutsmith.hw import ports, protocol
from lutsmith.hw.ports import Answer
from lutsmith.model import Network
from lutsmith.tools.run import find, run

SLACK_SECONDS = 0.5
_ATTEMPTS = 5
_LOADER_SECONDS = 600
_SECONDS_TO_REAPPEAR = 5


class Port(Protocol):
    """What is used of a pyserial port."""

    baudrate: int
    timeout: float

    def write(self, data: bytes, /) -> object: ...

    def read(self, size: int, /) -> bytes: ...


class Link:
    """A board that holds a network. Connecting checks that it does.

    A request is sent again when no whole reply comes within the frames' time on the wire and `slack` seconds.
    `retries` counts these.
    """

    def __init__(self, port: Port, network: Network, slack: float = SLACK_SECONDS) -> None:
        self.port, self.network = port, network
        self.retries = 0
        self._bits = ports.bits_read(network)
        self._input_groups = protocol.groups_for(len(self._bits))
        self._answer_groups = protocol.groups_for(sum(ports.widths(network).values()))
        self._tag = secrets.randbelow(protocol.TAGS)  # Replies to an earlier program may still be on their way.
        longest = map(protocol.frame_bytes, (self._input_groups, self._answer_groups, protocol.IDENTITY_GROUPS))
        port.timeout = slack + 10 * sum(longest) / port.baudrate

        identity = self._ask(0, 0, 0, protocol.IDENTITY_GROUPS)
        version, digest = divmod(identity, 16**protocol.DIGEST_DIGITS)
        if version != protocol.VERSION:
            raise InputError(f"the board speaks version {version} of the protocol, not {protocol.VERSION}: rebuild it")
        if identity != protocol.identity(network):
            raise InputError(
                f"the board holds the model {digest:0{protocol.DIGEST_DIGITS}x}, and this one is "
                f"{network.digest[: protocol.DIGEST_DIGITS]}. Build its bitstream, and load that with --program"
            )

    def answers(self, codes: np.ndarray) -> Iterator[Answer]:
        """The board's answer for each row of codes (rows, features)."""
        for x in ports.inputs(self.network, codes, self._bits):
            yield ports.split(self.network, self._ask(protocol.INFER, x, self._input_groups, self._answer_groups))

    def _ask(self, kind: int, payload: int, groups: int, reply_groups: int) -> int:
        self._tag = (self._tag + 1) % protocol.TAGS
        header, size = kind | self._tag, protocol.frame_bytes(reply_groups)
        for _ in range(_ATTEMPTS):
            self.port.write(protocol.encode(header, payload, groups))
            frame = b""
            for _ in range(4 * size):  # What comes before our header is passed over, but not for ever.
                wanted = size - len(frame)
                arrived = self.port.read(wanted)
                _, start, rest = (frame + arrived).rpartition(bytes([protocol.HEADER | header]))
                frame = start and start + rest
                if len(frame) == size or len(arrived) < wanted:
                    break
            if (reply := protocol.decode(frame, header, reply_groups)) is not None:
                return reply
            self.retries += 1
        raise LutsmithError(
            f"the board did not answer {_ATTEMPTS} requests in a row at {self.port.baudrate} baud. "
            "Check the port, the cable and --baud, and that its bitstream is loaded (--program)"
        )


@contextmanager
def serial_port(name: str, baud: int) -> Iterator[serial.Serial]:
    """An open port, by its device's name or a pyserial URL."""
    try:
        port = serial.serial_for_url(name, baudrate=baud, exclusive=True, write_timeout=10)
    except (serial.SerialException, ValueError, OverflowError) as error:
        present = ", ".join(info.device for info in list_ports.comports()) or "none"
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot use the port {name}: {cause}. Serial ports on this machine: {present}") from None
    with port:
        try:
            yield port
        except serial.SerialException as error:
            raise LutsmithError(f"the port {name} failed: {error}") from None


def program(bitstream: Path, board: Board, port: str) -> None:
    """Load a bitstream with openFPGALoader, and wait for `port`, which the same cable may have taken away."""
    if not bitstream.is_file():
        raise InputError(f"{bitstream}: no such bitstream. `lutsmith bitstream` builds one")
    loader = find("openFPGALoader")
    if loader is None:
        raise InputError("--program needs openFPGALoader, which is not installed: apt install openfpgaloader")
    with tempfile.TemporaryDirectory() as folder:
        run([loader, *board.loader, bitstream.absolute()], Path(folder), name=loader.name, seconds=_LOADER_SECONDS)
    deadline = time.monotonic() + _SECONDS_TO_REAPPEAR
    while port.startswith("/") and not Path(port).exists() and time.monotonic() < deadline:
        time.sleep(0.1)
