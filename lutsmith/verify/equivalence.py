"""Whether two circuits are equal: simulation, then ABC's SAT sweeping, then Kissat on what that leaves."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from lutsmith.errors import ToolError, ToolTimeout
from lutsmith.logic import aiger, tables
from lutsmith.logic.aiger_graph import Aig, AigBuilder, from_netlist
from lutsmith.logic.builder import Builder
from lutsmith.logic.lower import encoder_bits, votes
from lutsmith.model import Network
from lutsmith.verify import sat, sums
from lutsmith.verify.abc import abc
from lutsmith.verify.cnf import Cnf
from lutsmith.verify.worker import Clock, Undecided, in_child

_PATTERNS, _PATTERN_BITS = 1024, 1 << 26
_FEW_GATES = 150  # A solver decides this many sooner than Yosys starts.


def miter(first: Aig, second: Aig) -> Aig:
    """A circuit with an output for each pair of outputs, which is true where they differ."""
    builder = AigBuilder(first.inputs)
    return builder.finish(list(map(builder.differ, builder.copy(first), builder.copy(second))))


def score_miter(first: Network, second: Network) -> Aig:
    """The same for the scores of two networks with like ports. Votes that they share cancel, in any order."""
    builder = Builder(first.encoder.width)
    blocks = []
    for network in (first, second):
        own = votes(builder, network.layers, encoder_bits(builder, network.encoder, builder.inputs))
        blocks.append([Counter(own[start : start + network.block]) for start in range(0, len(own), network.block)])
    differences = []
    for a, b in zip(*blocks, strict=True):
        totals = [sums.total(builder, [(count, vote) for vote, count in rest.items()]) for rest in (a - b, b - a)]
        width = max(map(len, totals))
        digits = (total + [0] * (width - len(total)) for total in totals)
        differences += [builder.table(pair, tables.XOR) for pair in zip(*digits, strict=True)]
    return from_netlist(builder.finish({"differences": differences}))


def difference(graph: Aig, clock: Clock) -> Sequence[int] | None:
    """Input bits for which some output of a miter is true, or None if there are none."""
    if not any(graph.outputs):
        return None
    clock.tick("simulating")
    random = np.random.default_rng(0)
    rows = max(1, min(_PATTERNS, _PATTERN_BITS // max(graph.inputs, len(graph.gates), 1)))
    x = random.integers(256, size=(rows, graph.inputs), dtype=np.uint8) < random.choice([32, 128, 224], (rows, 1))
    for row in np.flatnonzero(graph.netlist().evaluate(x)["outputs"].any(axis=1))[:1]:
        return x[row].astype(int).tolist()
    if len(graph.gates) > _FEW_GATES:
        clock.tick("merging equal gates")
        try:
            graph = abc("&r miter.aig; &fraig -x -C 2000; &put", {"miter.aig": aiger.encode(graph)}, clock.left)
        except ToolTimeout:
            raise Undecided(f"the time limit of {clock.limit:g} s ran out") from None
        except ToolError as error:
            raise Undecided(str(error)) from None
        if not any(graph.outputs):
            return None

    def work() -> Iterator[Any]:
        cnf, netlist = Cnf(), graph.netlist()
        inputs = cnf.fresh(graph.inputs)
        literals = cnf.circuit(netlist, inputs)
        cnf.require(*(literals[signal] for signal in netlist.output_signals))
        solution = sat.solve(cnf)
        true = set(solution or ())
        yield None if solution is None else [int(literal in true) for literal in inputs]

    clock.tick("solving")
    with closing(in_child(work, clock)) as answers:
        return next(answers)
