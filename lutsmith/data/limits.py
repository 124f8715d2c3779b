"""Limits on data. docs/data.md states them; `model.limits` has those on a model."""

TABLE_BYTES = 2 * 10**9  # Arrow's strings have 32-bit offsets.
WORKBOOK_BYTES = 2**30  # Unpacked.
ARRAY_BYTES = 2**33
CELLS = 10**9
COLUMNS = 20_000
IMAGE_SIDE = 64  # Larger pictures are shrunk to this unless the recipe gives a size.
