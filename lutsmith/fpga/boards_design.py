"""The whole design for a board: a clock, a reset and the UART shell around a core. No tool is run here."""

from amaranth.back import rtlil, verilog
from amaranth.hdl import ClockDomain, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from lutsmith.fpga.boards import Board
from lutsmith.fpga.boards_pll import Clock, ecp5_pll, ice40_pll
from lutsmith.hw import protocol, uart
from lutsmith.hw.instance import AnyCore
from lutsmith.hw.shell import Shell
from lutsmith.model import Network

TOP = "top"
_ICE40_PLL_PINS = {"SG48": "35", "UWG30": "B3"}


class Design(wiring.Component):
    """The top module for a board. `clock` is one of `board.clock`, and the oscillator if there is none.

    The design is held in reset for its first clocks, and whenever the PLL is not locked.
    """

    clk: In(1)  # type: ignore[valid-type]
    uart_rx: In(1, init=1)  # type: ignore[valid-type]
    uart_tx: Out(1, init=1)  # type: ignore[valid-type]

    def __init__(
        self, board: Board, core: AnyCore, network: Network, clock: Clock | None = None, baud: int = protocol.BAUD
    ) -> None:
        self.board, self.clock = board, clock or board.clock()
        self.shell = Shell(core, network, uart.divisor_for(self.clock.mhz, baud))
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.domains.sync = sync = ClockDomain()
        locked = Signal()
        if not self.clock.pll:
            m.d.comb += [sync.clk.eq(self.clk), locked.eq(1)]
        elif self.board.family == "ice40":
            own_pad = self.board.clock_pin == _ICE40_PLL_PINS[self.board.package]
            m.submodules.pll = ice40_pll(self.clock, self.clk, sync.clk, locked, own_pad)
        else:
            m.submodules.pll = ecp5_pll(self.clock, self.clk, sync.clk, locked)
        m.submodules.reset = FFSynchronizer(~locked, sync.rst, init=1, stages=3)
        m.submodules.shell = self.shell
        m.d.comb += [self.shell.rx.eq(self.uart_rx), self.uart_tx.eq(self.shell.tx)]
        return m

    def rtlil(self) -> str:
        """The module `TOP` and those below it. A `CoreInstance` stays an instance."""
        return rtlil.convert(self, name=TOP, emit_src=False)

    def verilog(self) -> str:
        """The same as Verilog."""
        return verilog.convert(self, name=TOP, emit_src=False)
