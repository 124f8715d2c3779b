"""The registers between which a core is timed.

A wide core has more ports than a package has pins. So a shift register feeds the bits of `x` that the core reads,
and a register takes each output bit. The harness has no LUTs. Its cells are named `in_x_BIT`, `in_rst` and
`out_PORT_BIT`, and drive nets of those names with `_q` added.
"""

from collections.abc import Mapping, Sequence

from lutsmith.fpga.primitives import register
from lutsmith.logic.fabric import Fabric


def harness(fabric: Fabric, width: int, used: Sequence[int], outputs: Mapping[str, int], clocked: bool) -> str:
    """The Verilog module `top` around a module `core`, whose port `x` has `width` bits of which `used` are read."""
    registers, previous = [], "serial"
    idle = [] if used else ["idle_0", "idle_1"]  # A constant core has no path of its own for nextpnr to time.
    for name in [*idle, *(f"in_x_{bit}" for bit in used), *["in_rst"] * clocked]:
        registers.append((name, previous))
        previous = f"{name}_q"
    registers += [(f"out_{port}_{bit}", f"{port}[{bit}]") for port, bits in outputs.items() for bit in range(bits)]
    read = set(used)
    x = ", ".join(f"in_x_{bit}_q" if bit in read else "1'b0" for bit in reversed(range(width)))
    ports = [".clk(clk)", ".rst(in_rst_q)"] * clocked + [f".x({{{x}}})", *(f".{port}({port})" for port in outputs)]
    lines = [
        *(f"wire [{bits - 1}:0] {port};" for port, bits in outputs.items()),
        *(f"wire {name}_q;" for name, _ in registers),
        *("(* keep *) " + register(fabric, name, d, f"{name}_q").verilog() for name, d in registers),
        f"core core ({', '.join(ports)});",
    ]
    return "\n  ".join(["module top (input wire clk, input wire serial);", *lines]) + "\nendmodule\n"
