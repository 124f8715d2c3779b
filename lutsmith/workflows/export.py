"""`lutsmith export`: a model as a circuit, a program or a plain network, by the suffix of the file."""

from dataclasses import dataclass
from pathlib import Path

from amaranth.back import rtlil, verilog

from lutsmith.errors import InputError, unknown
from lutsmith.files import PathLike, check_output, write_file, write_files
from lutsmith.hw import convert, fieldmap, ports
from lutsmith.hw.core import Core
from lutsmith.hw.instance import CoreInstance
from lutsmith.hw.names import check_module_name
from lutsmith.hw.stream import AxiStreamCore, check_axi_width
from lutsmith.logic import aiger, aiger_graph, blif
from lutsmith.logic.netlist import Netlist
from lutsmith.model import Model, load, plain
from lutsmith.workflows.circuit import circuit, mapped_verilog

SUFFIXES = (".v", ".il", ".aig", ".aag", ".blif", ".c", ".npz")
_CLOCKED = (".v", ".il")


@dataclass(frozen=True)
class Export:
    """`latency_cycles` is the core's, for Verilog and RTLIL. `and_gates` is for AIGER."""

    output: Path
    field_map: Path | None = None
    latency_cycles: int | None = None
    and_gates: int | None = None

    def describe(self) -> list[str]:
        lines = [f"wrote {self.output}" + (f", and its field map {self.field_map}" if self.field_map else "")]
        lines += [] if self.latency_cycles is None else [f"latency: {self.latency_cycles} cycles"]
        return lines + ([] if self.and_gates is None else [f"AND gates: {self.and_gates}"])


def export(
    model: Model,
    output: PathLike,
    *,
    name: str = "core",
    clock: float | None = None,
    stages: int | None = None,
    device: str | None = None,
    axi_stream: bool = False,
    axi_width: int | None = None,
) -> Export:
    """Write `output`, and beside a circuit its field map, under the same name with `.json` added.

    Verilog is vendor-neutral, unless `device` asks for that device's primitives. `axi_stream` wraps the core in
    AXI4-Stream; so does `axi_width`, which narrows the input to so many bits.
    """
    path = check_output(output, model)
    suffix, axi_stream = path.suffix.lower(), axi_stream or axi_width is not None
    if suffix not in SUFFIXES:
        raise InputError(f"{path}: {unknown('suffix', path.suffix, SUFFIXES)}")
    given = {"--clock": clock is not None, "--stages": stages, "--device": device, "--axi-stream": axi_stream}
    for option in filter(given.get, given):
        if suffix not in _CLOCKED:
            raise InputError(f"{option} is for Verilog (.v) and RTLIL (.il), not for {suffix}")
    check_module_name(name)
    check_axi_width(axi_width)
    network = load(model)
    if suffix == ".npz":
        return Export(write_file(path, plain.to_bytes(network)))

    if suffix == ".il" or axi_stream:
        ports.check_amaranth_width(network.encoder.width)
    map_path = check_output(fieldmap.beside(path), model)
    content: str | bytes
    latency = and_gates = axi = None
    if suffix == ".c":
        from lutsmith.logic import c  # It loads numba.

        content = c.source(network, name)
    else:
        netlist = circuit(network, device=device, clock=clock, stages=stages)
        if suffix == ".blif":
            content = blif.blif(netlist, name)
        elif suffix in _CLOCKED:
            latency = netlist.latency
            if axi_stream:
                content, axi = _wrapped(netlist, name, suffix, device, axi_width)
            else:
                content = _verilog(netlist, name, device) if suffix == ".v" else convert.rtlil(netlist, name)
        else:
            graph = aiger_graph.from_netlist(netlist)
            content, and_gates = aiger.encode(graph, binary=suffix == ".aig"), len(graph.gates)
    write_files({path: content, map_path: fieldmap.text(network, name, latency, axi)})
    return Export(path, map_path, latency, and_gates)


def _verilog(netlist: Netlist, name: str, device: str | None) -> str:
    return convert.verilog(netlist, name) if device is None else mapped_verilog(netlist, device, name)


def _wrapped(
    netlist: Netlist, name: str, suffix: str, device: str | None, width: int | None
) -> tuple[str, dict[str, int]]:
    """The text of a core behind AXI4-Stream, and what the field map says of that."""
    if suffix == ".il":
        wrapper = AxiStreamCore(Core(netlist), width)
        text = rtlil.convert(wrapper, name=name, emit_src=False)
    else:
        wrapper = AxiStreamCore(CoreInstance(netlist, f"{name}_core"), width)
        text = verilog.convert(wrapper, name=name, emit_src=False) + _verilog(netlist, f"{name}_core", device)
    return text, {"width": wrapper.stream.width, "beats": wrapper.stream.beats, "latency_cycles": wrapper.latency}
