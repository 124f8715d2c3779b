"""A Netlist as a device's own primitives.

A netlist that was lowered for the device's fabric needs no synthesis: each table is a LUT, and each chain a row
of carry cells. So the areas counted here are exactly what gets placed.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

from lutsmith.hw.module import module, signal_names
from lutsmith.logic import chains, tables
from lutsmith.logic.fabric import Fabric
from lutsmith.logic.netlist import ONE, ZERO, Cell, Netlist, Part, Role

_LOW, _HIGH = "1'b0", "1'b1"


class Primitive(NamedTuple):
    """An instance. Parameters and the nets on its ports are Verilog text."""

    type: str
    name: str
    parameters: Mapping[str, str]
    ports: Mapping[str, str]

    def verilog(self) -> str:
        parameters = ", ".join(f".{key}({value})" for key, value in self.parameters.items())
        ports = ", ".join(f".{port}({net})" for port, net in self.ports.items())
        return f"{self.type} {f'#({parameters}) ' * bool(parameters)}{self.name} ({ports});"


def register(fabric: Fabric, name: str, d: str, q: str, reset: str | None = None) -> Primitive:
    """A flip-flop on `clk` that starts at 0, with a synchronous reset if one is given."""
    if fabric.name == "ecp5":
        parameters = {"GSR": '"DISABLED"', "CEMUX": '"1"', "REGSET": '"RESET"', "SRMODE": '"LSR_OVER_CE"'}
        return Primitive("TRELLIS_FF", name, parameters, {"CLK": "clk", "LSR": reset or _LOW, "DI": d, "Q": q})
    ports = {"C": "clk", "D": d, "Q": q}
    if fabric.name == "xc7":
        return Primitive("FDRE", name, {"INIT": _LOW}, ports | {"CE": _HIGH, "R": reset or _LOW})
    return Primitive("SB_DFFSR", name, {}, ports | {"R": reset}) if reset else Primitive("SB_DFF", name, {}, ports)


@dataclass
class Mapped:
    """A core's primitives, with its LUTs and flip-flops counted by part."""

    netlist: Netlist
    primitives: list[Primitive] = field(default_factory=list)
    wires: list[str] = field(default_factory=list)
    luts: Counter[Part] = field(default_factory=Counter)
    ffs: Counter[Part] = field(default_factory=Counter)

    def verilog(self, name: str = "core") -> str:
        declarations = [f"wire {wire};" for wire in self.wires]
        return module(self.netlist, name, declarations + [primitive.verilog() for primitive in self.primitives])


def mapped(netlist: Netlist, fabric: Fabric) -> Mapped:
    """Map a netlist that was lowered for this fabric."""
    return _Mapper(netlist, fabric).run()


def _init(table: int, pins: int) -> str:
    return f"{1 << pins}'h{table:x}"


def _widened(table: int, pins: int, to: int) -> int:
    """The table with more pins, which it ignores."""
    return table * (tables.ones(to) // tables.ones(pins))


def _fewest_wires(table: int, pins: int) -> tuple[int, ...]:
    """The order of a wide table's pins, those of the multiplexers last, that leaves its LUT4s the fewest to read."""

    def wires(selects: tuple[int, ...]) -> int:
        parts = [table]
        for pin in selects:
            parts = [tables.cofactor(part, pins, pin, value) for part in parts for value in (0, 1)]
        return sum(len(tables.support(part, pins)) for part in parts)

    selects = min(combinations(range(pins), pins - 4), key=wires)
    return *(pin for pin in range(pins) if pin not in selects), *selects


class _Link(NamedTuple):
    nets: list[str]  # On each pin of the LUT.
    table: int
    sum: str | None


class _Mapper:
    def __init__(self, netlist: Netlist, fabric: Fabric) -> None:
        self.netlist, self.fabric = netlist, fabric
        self.names = signal_names(netlist)
        self.result = Mapped(netlist, wires=self.names[netlist.first_cell :])
        self.outputs = set(netlist.output_signals)
        self.reads = Counter(pin for cell in netlist.cells for pin in cell.pins) + Counter(self.outputs)
        self.part = Part.NODES

    def run(self) -> Mapped:
        partners = _partners(self.netlist) if self.fabric.name == "xc7" else {}
        for group in chains.groups(self.netlist):
            signal, cell = group.start, self.netlist.cells_of(group)[0]
            self.part = cell.part
            if cell.role is Role.REGISTER:
                self._register(signal, cell)
            elif cell.role is Role.CARRY:
                (self._ccu2 if self.fabric.chain == "ccu2" else self._carry4)(*self._links(group))
            elif signal not in partners:
                self._table(self.names[signal], [self.names[pin] for pin in cell.pins], cell.table)
            elif signal < partners[signal]:
                self._two_tables(signal, partners[signal])
        return self.result

    def _add(self, kind: str, net: str, parameters: Mapping[str, str], ports: Mapping[str, str], luts: int = 0) -> None:
        self.result.primitives.append(Primitive(kind, f"{net}_{kind.lower()}", parameters, ports))
        self.result.luts[self.part] += luts

    def _wire(self, name: str) -> str:
        self.result.wires.append(name)
        return name

    def _register(self, signal: int, cell: Cell) -> None:
        net, (source,) = self.names[signal], cell.pins
        reset = "rst" if signal in self.outputs else None
        self.result.primitives.append(register(self.fabric, f"{net}_ff", self.names[source], net, reset))
        self.result.ffs[self.part] += 1
        if self.fabric.name == "ice40":  # Its flip-flop reads only the LUT of its own cell, and takes that output.
            driver = self.netlist.driver(source)
            self.result.luts[self.part] += not (driver and driver.role is Role.TABLE and self.reads[source] == 1)

    def _table(self, net: str, pins: Sequence[str], table: int) -> None:
        count = len(pins)
        if self.fabric.name == "xc7":
            ports = {f"I{index}": pin for index, pin in enumerate(pins)}
            self._add(f"LUT{count}", net, {"INIT": _init(table, count)}, ports | {"O": net}, luts=1)
        elif count <= 4:
            kind, parameter, names = _LUT4[self.fabric.name]
            used = tables.support(table, count)
            connected = dict(zip(names, [*(pins[pin] for pin in used), *[_LOW] * (4 - len(used)), net], strict=True))
            table = _widened(tables.select(table, count, used), len(used), 4)
            self._add(kind, net, {parameter: _init(table, 4)}, connected, luts=1)
        else:
            order = _fewest_wires(table, count)
            pins, table = [pins[pin] for pin in order], tables.select(table, count, order)
            low, high = self._wire(f"{net}_0"), self._wire(f"{net}_1")
            self._table(low, pins[:-1], table & tables.ones(count - 1))
            self._table(high, pins[:-1], table >> (1 << count - 1))
            kind, names = _WIDE_MUX[count]
            self._add(kind, net, {}, dict(zip(names, [low, high, pins[-1], net], strict=True)))

    def _two_tables(self, *signals: int) -> None:
        cells = [self.netlist.cells[signal - self.netlist.first_cell] for signal in signals]
        pins = sorted({pin for cell in cells for pin in cell.pins})
        low, high = (
            tables.compose(cell.table, [tables.variable(pins.index(pin), 5) for pin in cell.pins], tables.ones(5))
            for cell in cells
        )
        nets = [self.names[pin] for pin in pins] + [_HIGH] * (6 - len(pins))
        self._lut6_2(nets, high << 32 | low, self.names[signals[0]], self.names[signals[1]])

    def _lut6_2(self, nets: Sequence[str], table: int, o5: str, o6: str) -> None:
        ports = {f"I{index}": net for index, net in enumerate(nets)} | {"O5": o5, "O6": o6}
        self._add("LUT6_2", o6, {"INIT": _init(table, 6)}, ports, luts=1)

    def _links(self, group: range) -> tuple[int, list[_Link], int]:
        """A chain's carry in, its links, and its carry out."""
        links, cells, carry = list[_Link](), self.netlist.cells_of(group), group.start
        for signal, cell in zip(group, cells, strict=True):
            if cell.role is Role.SUM:
                links[-1] = links[-1]._replace(sum=self.names[signal])
                continue
            carry, operands = signal, cell.pins[1:]
            setting = chains.setting(self.fabric, cell.table, len(operands))
            assert setting, "lowering makes only links that the fabric has"
            nets = [_HIGH if operand is None else self.names[operands[operand]] for operand in setting.operands]
            links.append(_Link(nets, setting.table, None))
        return cells[0].pins[0], links, carry

    def _ccu2(self, carry_in: int, links: list[_Link], carry_out: int) -> None:
        """General routing reaches a chain only through a cell that generates its pin A, and one that sums to 0."""
        tied, name = [_HIGH] * 4, self.names[carry_out]
        constant = {ZERO: _Link(tied, 0, None), ONE: _Link(tied, 0b1111, None)}.get(carry_in)
        links = [constant or _Link([self.names[carry_in], *tied[1:]], 0b1010, None), *links]
        links += [_Link(tied, 0, name)] * (carry_out in self.reads)
        links += [_Link(tied, 0, None)] * (len(links) % 2)
        carry = "1'bx"
        for index in range(0, len(links), 2):
            parameters, ports = dict[str, str](), {"CIN": carry}
            for half, link in enumerate(links[index : index + 2]):
                parameters |= {f"INIT{half}": _init(link.table, 4), f"INJECT1_{half}": '"NO"'}
                ports |= {f"{pin}{half}": net for pin, net in zip("ABCD", link.nets, strict=True)}
                ports[f"S{half}"] = link.sum or ""
            carry = self._wire(f"{name}_carry{index}")
            self._add("CCU2C", carry, parameters, ports | {"COUT": carry}, luts=2)

    def _carry4(self, carry_in: int, links: list[_Link], carry_out: int) -> None:
        name, carry = self.names[carry_out], {"CI": _LOW, "CYINIT": self.names[carry_in]}
        for start in range(0, len(links), 4):
            buses = defaultdict[str, list[str]](list)
            for index in range(start, start + 4):
                link = links[index] if index < len(links) else None
                wire = {bus: self._wire(f"{name}_{bus.lower()}{index}") for bus in ("S", "DI", "O", "CO")}
                if link:
                    self._lut6_2(link.nets, link.table, wire["DI"], wire["S"])
                    wire |= {"O": link.sum or wire["O"], "CO": name if index == len(links) - 1 else wire["CO"]}
                for bus, net in (wire if link else wire | {"S": _LOW, "DI": _LOW}).items():
                    buses[bus].insert(0, net)
            self._add("CARRY4", f"{name}_{start}", {}, carry | {k: f"{{{', '.join(v)}}}" for k, v in buses.items()})
            carry = {"CI": buses["CO"][0], "CYINIT": _LOW}


_LUT4 = {"ecp5": ("LUT4", "INIT", tuple("ABCDZ")), "ice40": ("SB_LUT4", "LUT_INIT", ("I0", "I1", "I2", "I3", "O"))}
_WIDE_MUX = {5: ("PFUMX", ("BLUT", "ALUT", "C0", "Z")), 6: ("L6MUX21", ("D0", "D1", "SD", "Z"))}


def _partners(netlist: Netlist) -> dict[int, int]:
    """Pairs of tables that share a LUT6_2: five pins between them, and the same depth, so neither feeds the other."""
    depth = [0] * netlist.first_cell
    waiting: dict[tuple[int, Part], dict[int, set[int]]] = defaultdict(dict)
    for signal, cell in netlist.numbered():
        depth.append(1 + max(depth[pin] for pin in cell.pins))
        if cell.role is Role.TABLE and len(cell.pins) <= 5:
            waiting[depth[signal], cell.part][signal] = set(cell.pins)
    return {one: other for level in waiting.values() for pair in _pairs(level) for one, other in (pair, pair[::-1])}


def _pairs(free: dict[int, set[int]]) -> Iterator[tuple[int, int]]:
    """Widest first, each table takes the widest one that fits beside it."""
    readers, by_size = defaultdict[int, list[int]](list), defaultdict[int, list[int]](list)
    for signal, pins in free.items():
        by_size[len(pins)].append(signal)
        for pin in pins:
            readers[pin].append(signal)
    for signal in sorted(free, key=lambda signal: -len(free[signal])):
        if (pins := free.pop(signal, set())) == set():
            continue
        for unrelated in by_size.values():
            while unrelated and unrelated[-1] not in free:
                unrelated.pop()
        near = [other for pin in pins for other in readers[pin]] + [s[-1] for s in by_size.values() if s]
        fits = [(len(free[other]), other) for other in near if other in free and len(pins | free[other]) <= 5]
        if fits:
            del free[max(fits)[1]]
            yield signal, max(fits)[1]
