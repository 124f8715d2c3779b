"""Fused CPU kernels.

Activations are shaped (signals, columns), a column being one sample, and `columns` is a multiple of `LANES`.
They are bytes of 0 or 1 under hard tables and float32 under soft ones. Gradients are float32.
"""

LANES = 32
AHEAD = 4  # Rows that are read at random are fetched this many items early.
