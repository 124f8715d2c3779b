"""Devices, boards, and the way from a Netlist to a bitstream."""
