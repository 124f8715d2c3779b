"""Carry chains.

A link adds 0, 1 or 2, a function of its operands, to the carry that comes in on its pin 0. It is a CARRY cell and,
if the sum is used, a SUM cell on the same pins straight after it. Links that follow each other in the netlist,
each the only reader of the carry before it, are one chain.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

from lutsmith.logic import tables
from lutsmith.logic.builder import Builder
from lutsmith.logic.fabric import Fabric
from lutsmith.logic.netlist import Netlist, Role


def link(builder: Builder, carry: int, operands: Sequence[int], addend: Callable[..., int]) -> tuple[int, int]:
    """Add `addend(*operands)` to a carry, and return the new carry and the sum."""
    pins = [carry, *operands]
    carry_table = tables.tabulate(len(pins), lambda carry, *bits: carry + addend(*bits) >> 1)
    sum_table = tables.tabulate(len(pins), lambda carry, *bits: carry + addend(*bits) & 1)
    return builder.append(pins, carry_table, Role.CARRY), builder.append(pins, sum_table, Role.SUM)


def groups(netlist: Netlist) -> list[range]:
    """The signals of all cells, in order: each chain as one range, and each other cell as its own."""
    reads = Counter(pin for cell in netlist.cells if cell.role is not Role.SUM for pin in cell.pins)
    reads.update(netlist.output_signals)
    found: list[range] = []
    open_carry = None
    for signal, cell in netlist.numbered():
        if cell.role is Role.SUM or (cell.role is Role.CARRY and cell.pins[0] == open_carry and reads[open_carry] == 1):
            found[-1] = range(found[-1].start, signal + 1)
        else:
            found.append(range(signal, signal + 1))
        if cell.role is not Role.SUM:
            open_carry = signal if cell.role is Role.CARRY else None
    return found


class Setting(NamedTuple):
    """A link in one LUT: the operand on each of its pins, None for a pin tied high, and its table."""

    operands: tuple[int | None, ...]
    table: int


@lru_cache(maxsize=1 << 12)
def setting(fabric: Fabric, carry_table: int, operands: int) -> Setting | None:
    """How the fabric builds the link whose CARRY cell has this table, if it can.

    Both fabrics pass the carry on when the LUT gives 1. Otherwise the new carry is a second output of the same LUT,
    which reads the low part of its table: entries 0 to 3 on ECP5, and 0 to 31 on xc7. With the top pin tied high,
    that part is free; with all pins in use, it has to suit both outputs.
    """
    if operands > fabric.pins:
        return None
    low_pins = 2 if fabric.chain == "ccu2" else 5
    spare: list[int | None] = [None] * (fabric.pins - operands)
    for order in permutations(range(operands)):
        pins = (*order, *spare)
        entries: dict[int, int] = {}
        for bits in range(1 << operands):
            address = sum((pin is None or bits >> pin & 1) << place for place, pin in enumerate(pins))
            without, with_carry = carry_table >> 2 * bits & 1, carry_table >> 2 * bits + 1 & 1
            needs = [(address, without ^ with_carry)] + [(address % (1 << low_pins), without)] * (without == with_carry)
            if any(entries.setdefault(entry, value) != value for entry, value in needs):
                break
        else:
            return Setting(pins, sum(value << entry for entry, value in entries.items()))
    return None
