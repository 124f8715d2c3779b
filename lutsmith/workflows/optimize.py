"""`lutsmith optimize` and `lutsmith verify equal`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from lutsmith import files
from lutsmith.errors import InputError, LutsmithError
from lutsmith.files import PathLike
from lutsmith.hw import fieldmap
from lutsmith.logic import aiger
from lutsmith.logic.aiger_graph import Aig, AigBuilder
from lutsmith.logic.lower import lower
from lutsmith.logic.netlist import fields
from lutsmith.model import ClassHead, Model, Network, ValueHead, load
from lutsmith.verify import equivalence, shrink
from lutsmith.verify.axis import Shown
from lutsmith.verify.result import STATUS, TIME_LIMIT, Verdict, attempt

_NODES_SHARE, _ABC_SHARE = 0.1, 0.5  # Of the time limit. The rest is kept for the proof.
_ROWS_SHOWN = 40


@dataclass(frozen=True)
class Optimized:
    """AND gates before and after. `equivalent` is None if that was not decided. Only if it is True is there a file."""

    output: Path | None
    before: int
    after: int
    equivalent: bool | None
    reason: str | None
    seconds: float

    @property
    def status(self) -> int:
        return STATUS["unknown" if self.equivalent is None else "proved" if self.equivalent else "refuted"]

    def describe(self) -> list[str]:
        if not self.output:
            return [f"Nothing was written: {self.reason}"]
        change = f"{self.before:,} AND gates to {self.after:,}, {1 - self.after / max(1, self.before):.1%} fewer"
        return [f"Wrote {self.output}: {change if self.before else 'no gates'}, proved equal"]


@dataclass(frozen=True)
class Difference:
    """An input on which two circuits differ: `x` in a model's units if there is one, and `bits`, low bit first.

    `y` repeats `x`. `outputs` holds what the first and the second give, by port or by bit.
    """

    x: list[Shown]
    y: list[Shown]
    bits: str
    outputs: list[dict[str, object]]
    features: tuple[str, ...] = field(repr=False)

    def sketch(self) -> Iterable[str]:
        return [f"Input bits, low bit first: {self.bits}"] if len(self.bits) <= 8 * _ROWS_SHOWN else []

    def rows(self) -> list[Sequence[object]]:
        inputs = [(name, value, "") for name, value in zip(self.features, self.x, strict=False)]
        first, second = self.outputs
        outputs = [(name, first[name], second[name]) for name in first if first[name] != second[name]]
        return [*(inputs if len(inputs) <= _ROWS_SHOWN else ()), ("", "first", "second"), *outputs[:_ROWS_SHOWN]]


@dataclass(frozen=True)
class Equality:
    claim: str
    digest: str | None
    verdict: Verdict
    equivalent: bool | None
    witness: Difference | None
    reason: str | None
    seconds: float

    @property
    def status(self) -> int:
        return STATUS[self.verdict]


def optimize(source: Model, output: PathLike, *, time_limit: float = TIME_LIMIT) -> Optimized:
    """Write a smaller AIGER file for a model or an AIGER file, if it is proved equal, and its field map beside it."""
    path = files.check_output(output, source)
    if not aiger.is_aiger(path):
        raise InputError(f"{path}: the output's name must end in .aig or .aag")
    map_path, circuit = files.check_output(fieldmap.beside(path), source), _read(source)
    if isinstance(circuit, Network):
        netlist, extra = lower(circuit), {map_path: fieldmap.text(circuit, latency=0).encode()}
        plain = aiger.from_netlist(netlist)
    else:
        plain, own_map = circuit, fieldmap.beside(Path(str(source)))
        extra = {map_path: own_map.read_bytes()} if own_map.is_file() else {}
    small, equivalent = plain, None
    with attempt("Optimising", time_limit) as state:
        clock = state.clock
        if isinstance(circuit, Network):
            simpler = shrink.without_impossible(netlist, circuit.encoder, clock.share(_NODES_SHARE * clock.limit))
            small = min(shrink.with_shared_adders(simpler), plain, key=lambda graph: len(graph.gates))
        small = shrink.by_abc(small, clock.share(_ABC_SHARE * clock.limit))
        small = replace(small, input_names=plain.input_names, output_names=plain.output_names)
        content = aiger.encode(small, path.suffix.lower() == ".aig")
        written = aiger.parse(content)
        same_ports = (written.inputs, len(written.outputs)) == (plain.inputs, len(plain.outputs))
        equivalent = same_ports and equivalence.difference(equivalence.miter(plain, written), clock) is None
    if equivalent:
        files.write_files({path: content, **extra})
    reason = None if equivalent else state.stopped or "the smaller circuit is not equal to the original"
    sizes = len(plain.gates), len(small.gates)
    return Optimized(path if equivalent else None, *sizes, equivalent, reason, round(state.clock.elapsed, 3))


def verify_equal(first: Model, second: Model, *, labels: bool = False, time_limit: float = TIME_LIMIT) -> Equality:
    """Do two models or AIGER files give the same outputs, or with `labels` the same label, on every input?"""
    circuits = _read(first), _read(second)
    networks = [circuit for circuit in circuits if isinstance(circuit, Network)]
    if len(networks) == 2:
        _check_alike(*networks)
    if labels and networks and not isinstance(networks[0].head, ClassHead):
        raise InputError("--labels is for classifiers, and this model gives numbers")
    witness, equivalent = None, None
    with attempt("Comparing", time_limit) as state:
        by_scores = len(networks) == 2 and isinstance(networks[0].head, ClassHead)
        bits, graphs = None, []
        if by_scores:
            graph = equivalence.score_miter(*networks)
            by_scores = not (labels and any(graph.outputs))
        if not by_scores:
            graphs = _aligned(circuits, labels)
            graph = equivalence.miter(*graphs)
        if (bits := equivalence.difference(graph, state.clock)) is not None:
            witness = _replayed(bits, networks, graphs, labels)
        equivalent = witness is None
    return Equality(
        claim=f"the two give the same {'label' if labels else 'outputs'} on every input",
        digest=networks[0].digest if networks else None,
        verdict="unknown" if equivalent is None else "proved" if equivalent else "refuted",
        equivalent=equivalent,
        witness=witness,
        reason=state.stopped,
        seconds=round(state.clock.elapsed, 3),
    )


def _read(source: Model) -> Network | Aig:
    return aiger.read(Path(str(source))) if aiger.is_aiger(source) else load(source)


def _check_alike(first: Network, second: Network) -> None:
    """Refuse two models whose ports mean different things."""
    ours, theirs = ([replace(f, thresholds=()) for f in network.encoder.features] for network in (first, second))
    if ours != theirs:
        odd = next((f'at "{a.name}"' for a, b in zip(ours, theirs, strict=False) if a != b), "in number")
        raise InputError(f"the models' features differ {odd}: they need the same names, fields and categories")
    a, b = (
        (head.names, (head.scales, head.zeros, head.word_width) if isinstance(head, ValueHead) else None)
        for head in (first.head, second.head)
    )
    if a != b:
        raise InputError("the models' outputs differ: they need the same classes, or the same actions and words")


def _aligned(circuits: Sequence[Network | Aig], labels: bool) -> list[Aig]:
    """Two graphs with like ports. These match by name if both name them all alike, and otherwise by position."""
    a, b = (aiger.from_netlist(lower(c)) if isinstance(c, Network) else c for c in circuits)
    if a.inputs != b.inputs:
        raise InputError(f"the first circuit has {a.inputs} inputs and the second {b.inputs}")
    builder = AigBuilder(a.inputs)
    outputs = builder.copy(b, [builder.inputs[at] for at in _order(b.input_names, a.input_names, a.inputs)])
    b = replace(builder.finish(outputs), output_names=b.output_names)
    if labels:
        named = [
            sorted(
                (at for at, name in g.output_names.items() if name.startswith("label")),
                key=lambda at: (len(g.output_names[at]), g.output_names[at]),
            )
            for g in (a, b)
        ]
        if not (width := max(map(len, named))):
            raise InputError('--labels needs a model, or a circuit whose outputs are named "label[0]" and so on')
        a, b = (
            replace(g, outputs=tuple(g.outputs[at] for at in own) or g.outputs[:width], output_names={})
            for g, own in zip((a, b), named, strict=True)
        )
    if len(a.outputs) != len(b.outputs):
        hint = "" if labels else ". To compare classifiers by label alone, give --labels"
        raise InputError(f"the first circuit has {len(a.outputs)} outputs and the second {len(b.outputs)}{hint}")
    return [
        a,
        replace(b, outputs=tuple(b.outputs[at] for at in _order(a.output_names, b.output_names, len(b.outputs)))),
    ]


def _order(names: dict[int, str], others: dict[int, str], count: int) -> Sequence[int]:
    """For each port of one circuit, its position in the other."""
    places = {name: at for at, name in others.items()}
    return (
        [places[names[at]] for at in range(count)]
        if len(places) == count and {*places} == {*names.values()}
        else range(count)
    )


def _replayed(bits: Sequence[int], networks: Sequence[Network], graphs: Sequence[Aig], labels: bool) -> Difference:
    x: list[Shown] = list(bits)
    features, row = tuple[str, ...](), np.array([bits], np.uint8)
    if networks:
        encoder = networks[0].encoder
        spans = zip(encoder.features, encoder.field_offsets, strict=False)
        codes = np.hstack([fields(row[:, at : at + f.width], f.width, f.signed) for f, at in spans])
        x, features = (
            [f.value(code) for f, code in zip(encoder.features, codes[0].tolist(), strict=True)],
            encoder.names,
        )
    outputs: list[dict[str, object]]
    if len(networks) == 2:
        ports = (network.outputs(codes) for network in networks)
        outputs = [
            {name: port[0].tolist() for name, port in own.items() if name == "label" or not labels} for own in ports
        ]
    else:
        names = [f"{graphs[0].output_names.get(at, 'output')} ({at})" for at in range(len(graphs[0].outputs))]
        outputs = [dict(zip(names, g.netlist().evaluate(row)["outputs"][0].tolist(), strict=True)) for g in graphs]
    if outputs[0] == outputs[1]:
        raise LutsmithError("the witness does not replay. This is a fault in lutsmith")
    return Difference(x, x, "".join(map(str, bits)), outputs, features)
