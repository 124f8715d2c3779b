"""The default options for data that is not an image. bench/tables.py measures them.

One layer does as well on tables as two, in fewer LUTs. What keeps a small table from overfitting is noise on the
encoder's bits, and narrow nodes.
"""

from typing import Any

_TINY, _SMALL, _LARGE = 1_200, 5_000, 200_000


def table_defaults(rows: int, bits: int, outputs: int, task: str) -> dict[str, Any]:
    """Recipe options for this many training rows, encoder bits, and classes or outputs."""
    nodes = max(96, min(3 * bits // 2, 170 if rows < _SMALL else 256 if rows < _LARGE else 512))
    is_scarce = task == "classify" and rows < _TINY and outputs <= 5  # With more classes, each has few nodes.
    if task == "classify":
        nodes = max(nodes, 200) if outputs > 3 and not is_scarce else nodes
        block, noise = max(20, nodes // outputs), min(0.06, 80 / rows)
        pins = 3 if is_scarce else 4 if rows < _TINY or (bits < 100 and outputs <= 3) else 6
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
        # A high temperature makes all nodes share the work, so that their errors average out.
        **({"temperature": round(0.85 * block**0.5, 2)} if is_scarce else {}),
    }


def table_validation(rows: int) -> float:
    """The share of rows for validation. A few hundred would choose by luck, and a small table cannot spare them."""
    return 0.0 if rows < _SMALL else min(0.05, 20_000 / rows)
