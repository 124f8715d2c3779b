"""Fewer AND gates. Nothing here is trusted: the result is proved equal afterwards.

Each step leaves the counters' adders where they are. An equivalence checker, ours or the user's, can then match the
two circuits adder by adder. It could not prove two different trees equal.
"""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import cycle, product
from typing import Any

import numpy as np

from lutsmith.errors import ToolTimeout
from lutsmith.logic import aiger, tables
from lutsmith.logic.aiger_graph import Aig, AigBuilder
from lutsmith.logic.builder import Builder
from lutsmith.logic.netlist import Netlist, Part
from lutsmith.model import Encoder
from lutsmith.verify import sat
from lutsmith.verify.abc import abc
from lutsmith.verify.cnf import Cnf
from lutsmith.verify.worker import Clock, OutOfTime, in_child

_SCRIPTS = (
    "&get -n; &fraig -x -C 200; &put; resub -l -K 6; rewrite -l; resub -l -K 8 -N 2; refactor -l; rewrite -lz",
    "balance -l; resub -l -K 10 -N 2; rewrite -lz; refactor -lz; resub -lz -K 12 -N 2; rewrite -l",
    "dch -f; if -a -K 4; strash; dc2 -l; resub -l -K 10 -N 2; rewrite -lz",
)
_LEAST_GAIN = 0.005  # Of a whole round of scripts.
_PATTERNS, _CONFLICTS = 4096, 50

# A majority or an AND of two, by its table: which pins are inverted, and whether the output is.
_CARRIES = {
    (len(flips), tables.tabulate(len(flips), lambda *x, f=flips, o=out: (sum(map(int.__xor__, x, f)) >= 2) ^ o)): (
        flips,
        out,
    )
    for flips in (*product((0, 1), repeat=2), *product((0, 1), repeat=3))
    for out in (0, 1)
}


def without_impossible(netlist: Netlist, encoder: Encoder, clock: Clock) -> Netlist:
    """Simplify each node, given that some values never meet on its pins: thermometers and one-hot bits see to that."""
    cells = list(netlist.cells)
    with suppress(OutOfTime), closing(in_child(lambda: _impossible(netlist, encoder), clock)) as found:
        for index, never in found:
            cells[index] = cells[index]._replace(table=_simplest(cells[index].table, never, len(cells[index].pins)))
    builder = Builder(netlist.inputs)
    return builder.finish(builder.copy(replace(netlist, cells=tuple(cells)), builder.inputs))


def _impossible(netlist: Netlist, encoder: Encoder) -> Iterator[Any]:
    """Each node's index, and a mask of the addresses that simulation never gives it and a solver rules out."""
    random = np.random.default_rng(0)
    starts = [
        np.arange(f.bits) if f.kind == "category" else np.clip([f.lowest, *f.thresholds], f.lowest, f.highest)
        for f in encoder.features
    ]
    codes = np.stack([random.choice(own, _PATTERNS) for own in starts], axis=1).astype(encoder.code_type)
    size = 1 + max((index for index, cell in enumerate(netlist.cells) if cell.part is Part.NODES), default=-1)
    body = replace(netlist, cells=netlist.cells[:size], outputs={})
    values, everywhere = body.trace(encoder.pack(codes)), (1 << _PATTERNS) - 1
    cnf = Cnf()
    literals = cnf.circuit(body, cnf.fresh(body.inputs))
    with sat.incremental(cnf) as solver:
        for index, (pins, _, part, _) in enumerate(body.cells):
            if part is not Part.NODES or len(pins) < 2:
                continue
            seen, never = [everywhere], 0
            for pin in pins:
                seen = [rows & ~values[pin] for rows in seen] + [rows & values[pin] for rows in seen]
            for address in (address for address, rows in enumerate(seen) if not rows):
                solver.conf_budget(_CONFLICTS)
                assumed = [literals[pin] if address >> place & 1 else -literals[pin] for place, pin in enumerate(pins)]
                never |= (solver.solve_limited(assumed) is False) << address
            if never:
                yield index, never


def _simplest(table: int, never: int, pins: int) -> int:
    """A table that differs only at addresses that never come, and that takes few gates."""
    ones, zeros = table & ~never, tables.ones(pins) & ~table & ~never
    for pin in range(pins):
        wider = [tables.cofactor(t, pins, pin, 0) | tables.cofactor(t, pins, pin, 1) for t in (ones, zeros)]
        if not wider[0] & wider[1]:
            ones, zeros = wider

    def gates(choice: int) -> int:
        builder = AigBuilder(pins)
        return len(builder.finish([builder.table(builder.inputs, choice)]).gates)

    return min((table, ones, tables.ones(pins) & ~zeros), key=gates)


def with_shared_adders(netlist: Netlist) -> Aig:
    """A graph in which an adder's sum and carry share their gates: seven for a full adder, and three for a half."""
    builder = AigBuilder(netlist.inputs)
    parities = {2: (tables.XOR, tables.XOR ^ 0xF), 3: (tables.XOR3, tables.XOR3 ^ 0xFF)}
    summed = {pins for pins, table, *_ in netlist.cells if table in parities.get(len(pins), ())}
    carries = {pins: (len(pins), table) for pins, table, *_ in netlist.cells if (len(pins), table) in _CARRIES}

    def half_adder(a: int, b: int) -> tuple[int, int]:
        return builder.both(builder.both(a, b) ^ 1, builder.either(a, b)), builder.both(a, b)

    literals = [0, 1, *builder.inputs]
    for pins, table, *_ in netlist.cells:
        is_carry = (len(pins), table) in _CARRIES
        if not (pins in summed and pins in carries and (is_carry or table in parities[len(pins)])):
            literals.append(builder.table([literals[pin] for pin in pins], table))
            continue
        flips, inverted = _CARRIES[(len(pins), table) if is_carry else carries[pins]]
        a, b, *third = (literals[pin] ^ flip for pin, flip in zip(pins, flips, strict=True))
        total, carry = half_adder(a, b)
        if third:
            total, second = half_adder(total, *third)
            carry = builder.either(carry, second)
        literals.append(carry ^ inverted if is_carry else total ^ (sum(flips) + table) & 1)
    return builder.finish([literals[signal] for signal in netlist.output_signals])


def by_abc(graph: Aig, clock: Clock) -> Aig:
    """The smallest graph that ABC's scripts reach, taken in turn until they gain little or time is up."""
    best, sizes = graph, [len(graph.gates)]
    with suppress(OutOfTime, ToolTimeout):
        for script in cycle(_SCRIPTS):
            if not sizes[-1] or (
                len(sizes) > len(_SCRIPTS) and sizes[-1] >= (1 - _LEAST_GAIN) * sizes[-1 - len(_SCRIPTS)]
            ):
                break
            clock.tick(f"{sizes[-1]:,} gates")
            nameless = aiger.encode(replace(best, input_names={}, output_names={}))
            result = abc(f"read_aiger in.aig; {script}", {"in.aig": nameless}, clock.left)
            best = min(result, best, key=lambda choice: len(choice.gates))
            sizes.append(len(best.gates))
    return best
