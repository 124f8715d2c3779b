"""The class with the highest score, and the lowest such class in a tie.

Classes meet in groups. All pairs in a group are compared at once, so a round is one comparator deep however large
its groups are. Larger groups mean fewer rounds and more comparators; the fabric's costs choose.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations, product

from lutsmith.logic import cost, tables
from lutsmith.logic.builder import Builder
from lutsmith.logic.chains import link
from lutsmith.logic.fabric import Fabric
from lutsmith.logic.merge import merge
from lutsmith.logic.netlist import ONE, ZERO, Netlist, Part

_Pairs = Sequence[tuple[int, int]]  # The bits of two numbers side by side, low bits first.
_Greater = Callable[[Builder, Fabric, _Pairs], int]

_LARGEST_GROUP = 12
_SEARCHED_CLASSES = 32


def argmax(classes: int, times: Sequence[float], fabric: Fabric, luts_a_ns: float) -> Netlist:
    """A circuit from all scores, which settle at `times`, to the port "label"."""
    styles: list[_Greater] = [_ripple, _tree, *([_chain] if fabric.chain else [])]
    designs = product(_rounds(classes), styles) if classes <= _SEARCHED_CLASSES else [((3,) * classes, styles[-1])]
    choices = (_tournament(classes, len(times) // classes, sizes, style, fabric) for sizes, style in designs)
    return cost.cheapest(choices, fabric, luts_a_ns, times)


def _rounds(players: int, smallest: int = 2) -> Iterator[tuple[int, ...]]:
    """The group sizes of each round, for the tournaments worth trying: at most three rounds, small groups first."""
    if players <= _LARGEST_GROUP:
        yield (players,)
    for size in range(smallest, min(players, 5)):
        yield from ((size, *rest) for rest in _rounds(-(-players // size), size) if len(rest) < 3)


def _tournament(classes: int, width: int, sizes: Sequence[int], greater: _Greater, fabric: Fabric) -> Netlist:
    builder = Builder(classes * width, Part.HEAD)
    label_width = (classes - 1).bit_length()
    players = [
        [*builder.inputs[index * width : (index + 1) * width], *(index >> bit & 1 for bit in range(label_width))]
        for index in range(classes)
    ]
    beats = partial(greater, builder, fabric)
    for size in sizes:
        count = -(-len(players) // size)
        groups = [players[len(players) * i // count : len(players) * (i + 1) // count] for i in range(count)]
        players = [_winner(builder, group, width, beats, fabric) for group in groups]
    return merge(builder.finish({"label": players[0][width:]}), fabric)


def _winner(
    builder: Builder, group: list[list[int]], width: int, greater: Callable[[_Pairs], int], fabric: Fabric
) -> list[int]:
    """The score and label of the first player with the highest score."""
    if len(group) == 1:
        return group[0]
    beats = {}
    for early, late in combinations(range(len(group)), 2):
        beats[late, early] = greater(list(zip(group[late][:width], group[early][:width], strict=True)))
        beats[early, late] = builder.invert(beats[late, early])
    if len(group) == 2:
        return [builder.mux(beats[1, 0], *bits) for bits in zip(*group, strict=True)]
    players = range(len(group))
    wins = [_all(builder, [beats[one, other] for other in players if other != one], fabric) for one in players]
    if len(group) == 3:  # Two multiplexers a bit, the first steered straight by a comparator.
        return [builder.mux(wins[2], builder.mux(beats[1, 0], a, b), c) for a, b, c in zip(*group, strict=True)]
    chosen = []
    for bits in zip(*group, strict=True):
        misses = [builder.table(pair, 0b0111) for pair in zip(wins, bits, strict=True) if pair[1] != ZERO]
        chosen.append(builder.invert(_all(builder, misses, fabric)))
    return chosen


def _all(builder: Builder, signals: list[int], fabric: Fabric) -> int:
    while len(signals) > 1:
        taken, signals = signals[: fabric.pins], signals[fabric.pins :]
        signals.append(builder.table(taken, 1 << (1 << len(taken)) - 1))
    return signals[0] if signals else ONE


def _compare(builder: Builder, pairs: _Pairs, if_equal: int) -> int:
    """One table: whether the first number is the greater, or `if_equal` when neither is."""
    pins = [if_equal, *(bit for pair in pairs for bit in pair)]
    table = tables.tabulate(len(pins), lambda if_equal, *bits: if_equal + _order(*bits) >> 1)
    return builder.table(pins, table)


def _order(*bits: int) -> int:
    """0, 1 or 2 as the first of two interleaved numbers is less, equal or greater."""
    first, second = bits[-2::-2], bits[::-2]
    return (first >= second) + (first > second)


def _ripple(builder: Builder, fabric: Fabric, pairs: _Pairs) -> int:
    """The smallest comparator. It follows the low bits, which settle first."""
    first, step = fabric.pins // 2, (fabric.pins - 1) // 2
    result = _compare(builder, pairs[:first], ZERO)
    for start in range(first, len(pairs), step):
        result = _compare(builder, pairs[start : start + step], result)
    return result


def _tree(builder: Builder, fabric: Fabric, pairs: _Pairs) -> int:
    """Each run of bits shrinks to one pair of bits that compares as the run does."""
    step = max(2, fabric.pins // 2)
    if len(pairs) <= step + 1:
        return _ripple(builder, fabric, pairs)
    runs = [pairs[start : start + step] for start in range(0, len(pairs), step)]
    shrunk = [(_compare(builder, runs[0], ZERO), ZERO)]
    for run in runs[1:]:
        less = builder.invert(_compare(builder, run, ONE))
        shrunk.append((_compare(builder, run, ZERO), less) if len(run) > 1 else run[0])
    return _tree(builder, fabric, shrunk)


def _chain(builder: Builder, fabric: Fabric, pairs: _Pairs) -> int:
    step = (fabric.pins - 1) // 2
    low = min(len(pairs), 2) if fabric.chain == "ccu2" else 0  # A LUT4 does two bits, and a link one.
    carry = _compare(builder, pairs[:low], ZERO) if low else ZERO
    for start in range(low, len(pairs), step):
        carry, _ = link(builder, carry, [bit for pair in pairs[start : start + step] for bit in pair], _order)
    return carry
