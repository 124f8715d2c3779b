"""Limits on a model's size. They stand well above what any FPGA holds."""

from lutsmith.errors import InputError

FEATURES = 200_000
CATEGORIES = 4_096
ENCODER_BITS = 5_000_000
NODES = 5_000_000
CLASSES = 4_096
FIELD_BITS = 53  # Every code is then exact as a float64.
MODEL_BYTES = 2**30


def check(what: str, count: int, limit: int) -> None:
    """Refuse a count above its limit."""
    if count > limit:
        raise InputError(f"{count:,} {what} is past the limit of {limit:,}")
