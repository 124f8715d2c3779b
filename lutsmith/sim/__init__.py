"""Simulation against the reference."""
