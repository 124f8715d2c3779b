"""A truth table as a sum of products, for BLIF and for clauses."""

from functools import lru_cache

from lutsmith.logic import tables

Cube = tuple[tuple[int, int], ...]
"""A product, as pairs of a pin and its value."""


@lru_cache(maxsize=1 << 16)
def cover(table: int, pins: int) -> tuple[Cube, ...]:
    """Products whose sum is the table, none of them redundant (Minato and Morreale's method)."""
    return tuple(_between(table, table, pins)[0])


def _between(least: int, most: int, pins: int) -> tuple[list[Cube], int]:
    """A cover of some table that holds `least` and lies within `most`, and that table."""
    if not least:
        return [], 0
    if most == tables.ones(pins):
        return [()], most
    top, half, mask = pins - 1, 1 << pins - 1, tables.ones(pins - 1)
    least0, least1, most0, most1 = least & mask, least >> half, most & mask, most >> half
    cubes0, low = _between(least0 & ~most1, most0, top)
    cubes1, high = _between(least1 & ~most0, most1, top)
    cubes, shared = _between(least0 & ~low | least1 & ~high, most0 & most1, top)
    cubes += [(*cube, (top, value)) for value, side in enumerate((cubes0, cubes1)) for cube in side]
    return cubes, low | shared | (high | shared) << half
