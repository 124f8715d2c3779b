"""The default options for data that is not an image. bench/tables.py measures them.

One layer does as well on tables as two, in fewer LUTs. What keeps a small table from overfitting is noise on the
encoder's bits, and narrow nodes.
"""

from typing import Any

_TINY, _SMALL, _LARGE = 1_200, 5_000, 200_000


def table_defaults(rows: int, bits: int, outputs: int, task: str) -> dict[str, Any]:
    """Recipe options for this many training rows, encoder bits, and classes or outputs."""
    nodes = max(96, min(3 * bits // 2, 170 if rows < _SMALL else 256 if rows < _LARGE else 512))
    if task == "classify":
        block, noise = max(20, nodes // outputs), min(0.06, 80 / rows)
        pins = 3 if _is_scarce(rows, outputs) else 4 if rows < _TINY or bits < 100 else 6
    else:
        block, noise = 127 if rows < _SMALL else 255, min(0.02, 20 / rows)
        pins = 3 if rows < 20_000 else 4
    return {
        "layers": (block * outputs,),
        "lut_inputs": pins,
        "epochs": max(8, min(150, 1_500_000 // rows)),
        "batch": 128 if rows < 2000 else 256,
        "noise": round(noise, 3),
        "wiring_rate": 0.01,
        "redraw_every": 20,
    }


def table_validation(rows: int) -> float:
    """The share of rows for validation. A few hundred would choose by luck, and a small table cannot spare them."""
    return 0.0 if rows < _SMALL else min(0.05, 20_000 / rows)


def table_softness(rows: int, outputs: int) -> float:
    """A factor on the usual temperature. A higher one makes every node share the work, so that they average out."""
    return 1.5 if _is_scarce(rows, outputs) else 1.0


def _is_scarce(rows: int, outputs: int) -> bool:
    """With more classes, each has too few nodes to overfit."""
    return rows < _TINY and outputs <= 5
