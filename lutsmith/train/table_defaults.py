"""The default options for data that is not an image."""

from typing import Any


def table_defaults(rows: int, bits: int, outputs: int, task: str) -> dict[str, Any]:
    """Recipe options for this many training rows, encoder bits, and classes or outputs."""
    block = 64 if task == "regress" else max(4, min(32, 400 // outputs))
    return {
        "layers": (2 * block * outputs, block * outputs),
        "epochs": max(10, min(300, 400_000 // rows)),
        "noise": 0.01,
    }


def table_validation(rows: int) -> float:
    """The share of rows for validation. A few hundred would choose by luck, and a small table cannot spare them."""
    return 0.0 if rows < 5000 else min(0.05, 20_000 / rows)
