"""The bit-level circuit, and everything that makes or reads one."""
