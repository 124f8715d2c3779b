"""AIGER files of combinational circuits, binary (`.aig`) and text (`.aag`)."""

import io
import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from lutsmith.errors import InputError
from lutsmith.files import PathLike
from lutsmith.logic.aiger_graph import Aig, from_netlist
from lutsmith.model import limits

__all__ = ["Aig", "encode", "from_netlist", "is_aiger", "parse", "read"]

_VARIABLES = 20_000_000
_SYMBOL = re.compile(r"([io])(\d{1,9}) ?(.*)")


def is_aiger(path: object) -> bool:
    """Whether this is a path with the suffix of an AIGER file."""
    return isinstance(path, str | Path) and Path(path).suffix.lower() in (".aig", ".aag")


def encode(aig: Aig, binary: bool = True) -> bytes:
    """The contents of a file, with its symbol table."""
    lines = [
        f"{'aig' if binary else 'aag'} {aig.inputs + len(aig.gates)} {aig.inputs} 0 {len(aig.outputs)} {len(aig.gates)}"
    ]
    lines += [] if binary else map(str, range(2, 2 * aig.inputs + 2, 2))
    content = bytearray("".join(f"{line}\n" for line in (*lines, *aig.outputs)).encode())
    for variable, gate in enumerate(aig.gates, aig.inputs + 1):
        high, low = max(gate), min(gate)
        if not binary:
            content += b"%d %d %d\n" % (2 * variable, high, low)
            continue
        for delta in (2 * variable - high, high - low):
            while delta >= 0x80:
                content.append(delta & 0x7F | 0x80)
                delta >>= 7
            content.append(delta)
    for kind, names in (("i", aig.input_names), ("o", aig.output_names)):
        content += "".join(f"{kind}{index} {name}\n" for index, name in names.items()).encode()
    return bytes(content)


def read(path: PathLike) -> Aig:
    """The circuit in a file of either form."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such AIGER file")
    try:
        limits.check("bytes", Path(path).stat().st_size, limits.MODEL_BYTES)
        return parse(Path(path).read_bytes())
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def parse(content: bytes) -> Aig:
    """The circuit in the contents of a file."""
    content = content.removeprefix("\ufeff".encode()).lstrip()
    file = io.BytesIO(re.sub(rb"\r\n?", b"\n", content) if content.startswith(b"aag") else content)
    form = file.read(3)
    if form not in (b"aig", b"aag"):
        raise InputError('not an AIGER file: it does not begin with "aig" or "aag"')
    variables, inputs, latches, outputs, gates, *properties = _numbers(file, "the header", range(5, 10))
    if latches:
        raise InputError(f"the circuit has latches ({latches}), and only combinational circuits can be read")
    if any(properties):
        raise InputError("the circuit has bad-state, constraint or liveness sections. Write them as plain outputs")
    limits.check("variables", variables, _VARIABLES)
    if variables < inputs + gates or (form == b"aig" and variables != inputs + gates):
        raise InputError(f"the header gives {variables} variables for {inputs} inputs and {gates} gates")

    def lines(what: str, count: int, size: int) -> list[list[int]]:
        return [_numbers(file, f"{what} {index + 1} of {count}", range(size, size + 1)) for index in range(count)]

    sources = [literal for (literal,) in lines("input", inputs * (form == b"aag"), 1)]
    results = [literal for (literal,) in lines("output", outputs, 1)]
    if form == b"aag":
        pairs, results = _renumbered(sources, lines("gate", gates, 3), results)
    else:
        pairs = _binary_gates(file, inputs, gates)
        if max(results, default=0) > 2 * variables + 1:
            raise InputError(f"an output reads literal {max(results)}, which nothing defines")
    names: dict[str, dict[int, str]] = {"i": {}, "o": {}}
    for line in file:
        text = line.decode(errors="replace").strip()
        if text.startswith("c"):
            break
        if (symbol := _SYMBOL.fullmatch(text)) and int(symbol[2]) < (inputs if symbol[1] == "i" else outputs):
            names[symbol[1]][int(symbol[2])] = symbol[3]
        elif text.strip():
            raise InputError(f"after the gates comes {text[:40]!r}, which is no symbol: the file is cut or damaged")
    return Aig(inputs, tuple(pairs), tuple(results), names["i"], names["o"])


def _numbers(file: io.BytesIO, what: str, sizes: range) -> list[int]:
    line = file.readline()
    if not line.endswith(b"\n"):  # Without its line break, the last number may have lost digits.
        cause = f"the line of {what} has no line break" if line else f"it ends before {what}"
        raise InputError(f"the file is cut short: {cause}")
    words = line.split()
    if len(words) not in sizes or not all(word.isdigit() and len(word) < 20 for word in words):
        raise InputError(
            f"{what} must be {sizes[0]} whole number(s), not {line.strip()[:40].decode(errors='replace')!r}"
        )
    return [int(word) for word in words]


def _binary_gates(file: io.BytesIO, inputs: int, count: int) -> list[tuple[int, int]]:
    gates: list[tuple[int, int]] = []

    def delta() -> int:
        value = 0
        for shift in range(0, 35, 7):
            if not (byte := file.read(1)):
                raise InputError(f"the file is cut short: it ends at gate {len(gates) + 1} of {count}")
            value |= (byte[0] & 0x7F) << shift
            if byte[0] < 0x80:
                break
        return value

    for literal in range(2 * inputs + 2, 2 * (inputs + count) + 2, 2):
        high = literal - delta()
        low = high - delta()
        if high == literal or low < 0:
            raise InputError(f"gate {len(gates) + 1} reads a literal that does not come before it: the file is damaged")
        gates.append((high, low))
    return gates


def _renumbered(
    inputs: list[int], gates: list[list[int]], outputs: list[int]
) -> tuple[list[tuple[int, int]], list[int]]:
    """The text form may number variables freely, and list gates in any order."""
    defined = inputs + [gate[0] for gate in gates]
    if len(set(defined)) != len(defined) or any(literal & 1 or not literal for literal in defined):
        raise InputError("a variable is defined twice, or by an inverted or constant literal")
    reads = {literal: (a, b) for literal, a, b in gates}
    order = list(reads)
    if order != sorted(order) or any(max(pair) >= literal for literal, pair in reads.items()):
        try:
            graph = {literal: (a & ~1, b & ~1) for literal, (a, b) in reads.items()}
            order = [literal for literal in TopologicalSorter(graph).static_order() if literal in reads]
        except CycleError as error:
            raise InputError(f"gate {error.args[1][0]} depends on itself: the circuit has a loop") from None
    number = {literal: 2 * index for index, literal in enumerate([0, *inputs, *order])}

    def renamed(literal: int) -> int:
        if literal & ~1 not in number:
            raise InputError(f"literal {literal} is read, but nothing defines it")
        return number[literal & ~1] | literal & 1

    return [(renamed(reads[gate][0]), renamed(reads[gate][1])) for gate in order], list(map(renamed, outputs))
