"""A UART: eight data bits, no parity, one stop bit. `divisor` is the number of clocks in a bit."""

import math

from amaranth.hdl import Cat, Const, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from lutsmith.errors import InputError

LEAST_DIVISOR = 4
_TOLERANCE = 0.02


def divisor_for(clock_mhz: float, baud: float) -> int:
    """The clocks in a bit. A rate that this clock cannot give closely enough is refused."""
    exact = clock_mhz * 1e6 / baud if math.isfinite(baud) and baud > 0 else 0
    divisor = round(exact)
    if divisor < LEAST_DIVISOR or abs(exact / divisor - 1) > _TOLERANCE:
        raise InputError(
            f"a clock of {clock_mhz:g} MHz cannot give {baud} baud to within {_TOLERANCE:.0%}. "
            f"Choose a rate that goes into it a whole number of times, at least {LEAST_DIVISOR}"
        )
    return divisor


class Countdown:
    """A counter whose `done` is its sign bit, so that no comparison lies on a path to the logic that it steers."""

    def __init__(self, longest: int, name: str) -> None:
        self.left = Signal(range(-1, max(1, longest)), name=name)
        self.done = self.left[-1]

    def start(self, steps: int) -> object:
        """The statement after which `done` takes so many steps to rise."""
        return self.left.eq(steps - 1)

    def step(self) -> object:
        return self.left.eq(self.left - 1)


class Receiver(wiring.Component):
    """`valid` is high for one clock while `data` holds a byte. One without its stop bit is dropped."""

    rx: In(1, init=1)  # type: ignore[valid-type]
    data: Out(8)  # type: ignore[valid-type]
    valid: Out(1)  # type: ignore[valid-type]

    def __init__(self, divisor: int) -> None:
        self.divisor = divisor
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        line, before, busy = Signal(init=1), Signal(init=1), Signal()
        m.submodules.synchroniser = FFSynchronizer(self.rx, line, init=1)
        timer = Countdown(self.divisor, "timer")
        # Bits enter inverted above zeros, so the start bit is a one that reaches the bottom after the last data bit.
        shift = Signal(9)

        m.d.sync += [self.valid.eq(0), before.eq(line), timer.step()]
        with m.If(~busy):
            m.d.sync += [busy.eq(before & ~line), shift.eq(0), timer.start(self.divisor // 2 - 1)]
        with m.Elif(timer.done):
            m.d.sync += [shift.eq(Cat(shift[1:], ~line)), timer.start(self.divisor - 1)]
            with m.If(shift[0]):
                m.d.sync += [busy.eq(0), self.valid.eq(line), self.data.eq(~shift[1:])]

        # A start bit that is gone by its middle was a glitch.
        starting = Signal()
        with m.If(~busy | timer.done):
            m.d.sync += starting.eq(~busy)
        with m.If(busy & starting & timer.done & line):
            m.d.sync += busy.eq(0)
        return m


class Transmitter(wiring.Component):
    """Sends `data` when `valid` is high for one clock, which it may be only while `busy` is low."""

    tx: Out(1, init=1)  # type: ignore[valid-type]
    data: In(8)  # type: ignore[valid-type]
    valid: In(1)  # type: ignore[valid-type]
    busy: Out(1)  # type: ignore[valid-type]

    def __init__(self, divisor: int) -> None:
        self.divisor = divisor
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        timer, bits, shift = Countdown(self.divisor, "timer"), Countdown(9, "bits"), Signal(8)
        m.d.sync += timer.step()
        with m.If(~self.busy):
            m.d.sync += [self.busy.eq(self.valid), self.tx.eq(~self.valid), shift.eq(self.data)]
            m.d.sync += [bits.start(9), timer.start(self.divisor - 1)]
        with m.Elif(timer.done):
            m.d.sync += [Cat(self.tx, shift).eq(Cat(shift, Const(1))), self.busy.eq(~bits.done)]
            m.d.sync += [bits.step(), timer.start(self.divisor - 1)]
        return m
