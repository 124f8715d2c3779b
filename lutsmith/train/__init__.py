"""Training: torch layers, fused kernels and the loop."""
