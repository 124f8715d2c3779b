"""The encoder's circuit: comparisons of a field with constants, sharing what they can."""

from collections.abc import Collection, Sequence
from functools import lru_cache

from lutsmith.logic import cost, tables
from lutsmith.logic.builder import Builder
from lutsmith.logic.fabric import Fabric
from lutsmith.logic.merge import merge
from lutsmith.logic.netlist import ONE, ZERO, Netlist, Part
from lutsmith.model import Feature


def feature_bits(
    builder: Builder, feature: Feature, field: Sequence[int], used: Collection[int], fabric: Fabric
) -> list[int]:
    """A feature's encoder bits. Those whose index is not in `used` are ZERO."""
    wanted = sorted(used)
    if feature.kind == "category":
        ranges = [(code, code + 1 if code < feature.other_code else 1 << feature.width) for code in wanted]
    else:
        ranges = [(feature.thresholds[index] - feature.lowest, 1 << feature.width) for index in wanted]
    signals = builder.copy(_circuit(feature.width, feature.signed, tuple(ranges), fabric), field)["bits"]
    found = dict(zip(wanted, signals, strict=True))
    return [found.get(index, ZERO) for index in range(feature.bits)]


@lru_cache(maxsize=1 << 10)
def _circuit(width: int, signed: bool, ranges: tuple[tuple[int, int], ...], fabric: Fabric) -> Netlist:
    """Whether a field, counted from its lowest code, lies in each range: one code, or all from a start up."""

    def build(top_bits: int) -> Netlist:
        builder = Builder(width, Part.ENCODER)
        field = [*builder.inputs[:-1], builder.invert(builder.inputs[-1]) if signed else builder.inputs[-1]]
        bits = [
            _equals(builder, field, start, fabric.pins)
            if stop < 1 << width
            else _at_least(builder, field, start, fabric.pins, top_bits)
            for start, stop in ranges
        ]
        return merge(builder.finish({"bits": bits}), fabric)

    splits = range(2, min(width - 1, 2 * fabric.pins)) if len(ranges) > 2 and width > fabric.pins else ()
    return cost.cheapest(map(build, [0, *splits]), fabric)


def _equals(builder: Builder, field: Sequence[int], code: int, pins: int) -> int:
    if len(field) <= pins:
        return builder.table(field, 1 << code)
    half = len(field) // 2
    parts = _equals(builder, field[:half], code % (1 << half), pins), _equals(builder, field[half:], code >> half, pins)
    return builder.table(parts, tables.AND)


def _at_least(builder: Builder, field: Sequence[int], threshold: int, pins: int, top_bits: int = 0) -> int:
    """field >= threshold. The `top_bits` are compared apart from the rest, so that near thresholds share them."""
    if threshold <= 0 or threshold >> len(field):
        return ONE if threshold <= 0 else ZERO
    zeros = (threshold & -threshold).bit_length() - 1
    field, threshold = field[zeros:], threshold >> zeros
    if len(field) <= pins:
        return builder.table(field, tables.ones(len(field)) >> threshold << threshold)
    split = len(field) - (top_bits if 0 < top_bits < len(field) else pins - 1)
    top, rest = threshold >> split, _at_least(builder, field[:split], threshold % (1 << split), pins)
    if len(field) - split < pins and not top_bits:
        return _at_least(builder, [rest, *field[split:]], 2 * top + 1, pins)
    above, reached = (_at_least(builder, field[split:], bound, pins) for bound in (top + 1, top))
    return builder.function([above, reached, rest], lambda above, reached, rest: above or (reached and rest))
