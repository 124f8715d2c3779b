"""The cocotb test that runs inside a simulator and does as `sim.session` asks, over a socket that it inherits.

A message is JSON: a request is a method's name and its arguments, and the reply is its result. Wide integers
travel in hexadecimal.
"""

import json
import os
from multiprocessing.connection import Connection
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import Timer

from lutsmith.sim.driver import CoreDriver

_CLOCK_NS = 10


class _Bench:
    def __init__(self, dut: Any) -> None:
        self.dut = dut

    async def start_core(self) -> None:
        self.driver = CoreDriver(self.dut)
        await self.driver.reset()

    async def trace(self, inputs: list[str]) -> list[dict[str, str | None]]:
        answers = await self.driver.trace(int(x, 16) for x in inputs)
        return [{name: None if port is None else hex(port) for name, port in answer.items()} for answer in answers]

    async def start_board(self, divisor: int) -> None:
        from cocotbext.uart import UartSink, UartSource

        self.bit_ns = _CLOCK_NS * divisor
        baud = 1e9 / (self.bit_ns + 0.25)  # cocotbext-uart rounds a bit's time down to whole nanoseconds.
        self.source = UartSource(self.dut.uart_rx, baud)
        Clock(self.dut.clk, _CLOCK_NS, "ns", impl="gpi").start(start_high=False)
        await Timer(10 * _CLOCK_NS + 2, "ns")
        self.sink = UartSink(self.dut.uart_tx, baud)

    async def write(self, data: str) -> None:
        await self.source.write(bytes.fromhex(data))

    async def read(self, size: int, byte_times: int) -> str:
        for _ in range(byte_times):
            if self.sink.count() >= size:
                break
            await Timer(10 * self.bit_ns, "ns")
        return self.sink.read_nowait(min(size, self.sink.count())).hex()


@cocotb.test()
async def serve(dut: Any) -> None:
    bench = _Bench(dut)
    with Connection(int(os.environ["LUTSMITH_SOCKET"])) as connection:
        while True:
            try:
                method, *arguments = json.loads(connection.recv_bytes())
            except EOFError:
                return
            connection.send_bytes(json.dumps(await getattr(bench, method)(*arguments)).encode())
