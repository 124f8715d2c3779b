"""The cocotb driver of a core. It imports little, since every run of a simulator loads it."""

from collections.abc import Iterable
from typing import Any

from cocotb.triggers import Timer

_OUTPUTS = ("label", "scores", "action")


class CoreDriver:
    """Gives a core one input a clock, and reads its outputs. It drives `x`, and `clk` and `rst` if there are any.

    `dut` is the handle of a module with a core's ports. An answer maps each output port's name to the integer on
    it, or to None if a bit of it is X or Z.
    """

    def __init__(self, dut: Any, period_ns: float = 10) -> None:
        self.dut = dut
        self.clocked = hasattr(dut, "clk")
        self._outputs = {name: getattr(dut, name) for name in _OUTPUTS if hasattr(dut, name)}
        self._half_period = Timer(period_ns / 2, "ns")

    async def reset(self) -> None:
        """Hold `rst` for two clocks. A combinational core has none, and is left alone."""
        if self.clocked:
            self.dut.rst.value = 1
            await self.trace([0, 0])
            self.dut.rst.value = 0

    async def step(self, x: int) -> dict[str, int | None]:
        """One clock: apply `x`, and return the answer that stands just before the rising edge."""
        self.dut.x.value = x
        if self.clocked:
            self.dut.clk.value = 0
        await self._half_period
        answer = {name: _number(str(port.value)) for name, port in self._outputs.items()}
        if self.clocked:
            self.dut.clk.value = 1
            await self._half_period
        return answer

    async def trace(self, inputs: Iterable[int]) -> list[dict[str, int | None]]:
        """The answer that stands in each clock, for an input in each."""
        return [await self.step(x) for x in inputs]


def _number(bits: str) -> int | None:
    return int(bits, 2) if bits.isdigit() else None
