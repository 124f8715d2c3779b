"""A core inside a design of your own: an alarm that rings when a class wins several samples in a row.

python hw/alarm.py MODEL > alarm.v
"""

import sys

from amaranth.back import verilog
from amaranth.hdl import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lutsmith.hw.core import Core


class Alarm(wiring.Component):
    """`ring` is high while the last `run` samples, those with `valid` high, all had the class `watched`."""

    def __init__(self, model, watched=1, run=3):
        self.core = Core.of(model, stages=2)
        self.watched, self.run = watched, run
        super().__init__({"sample": In(len(self.core.x)), "valid": In(1), "ring": Out(1)})

    def elaborate(self, platform):
        m = Module()
        m.submodules.core = core = self.core
        m.d.comb += core.x.eq(self.sample)

        # The core has no valid signal of its own, so delay ours by its latency.
        answered = self.valid
        for _ in range(core.latency):
            delayed = Signal()
            m.d.sync += delayed.eq(answered)
            answered = delayed

        seen = Signal(range(self.run + 1))
        with m.If(answered & (core.label != self.watched)):
            m.d.sync += seen.eq(0)
        with m.Elif(answered & ~self.ring):
            m.d.sync += seen.eq(seen + 1)
        m.d.comb += self.ring.eq(seen == self.run)
        return m


if __name__ == "__main__":
    print(verilog.convert(Alarm(sys.argv[1]), name="alarm"))
