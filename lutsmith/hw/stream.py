"""A core behind a valid/ready stream, and behind AXI4-Stream."""

from amaranth.hdl import Cat, ClockDomain, Module, Signal
from amaranth.lib import data, fifo, stream, wiring
from amaranth.lib.wiring import In, Out

from lutsmith.errors import InputError
from lutsmith.hw.instance import AnyCore, outputs
from lutsmith.hw.ports import check_amaranth_width

_WIDEST = 32768


class StreamCore(wiring.Component):
    """A core between two streams of `amaranth.lib.stream`, in the `sync` domain.

    `i` carries `data`, `width` bits of `x` a beat with the low bits first, and `last`. By default one beat holds
    all of `x`. An input ends after `beats` beats, or early at a beat with `last`. `o` carries one beat for each
    input, in order: the core's output ports, the `last` of the input's final beat, and `short`, which says that the
    input ended early and the answer means nothing. So a packet may hold one input or many, and `last` may stay low.

    A beat can be taken every clock. An answer is offered `latency` clocks after its input's final beat. The core
    never stalls: a beat is taken only while a queue has room for every answer on its way. Reset drops these.
    """

    def __init__(self, core: AnyCore, width: int | None = None) -> None:
        self.core = core
        self.width = len(core.x) if width is None else width
        if self.width < 1:
            raise InputError(f"a stream cannot be {self.width} bits wide")
        self.beats = -(-len(core.x) // self.width)
        check_amaranth_width(self.beats * self.width + 1)
        self.latency = core.latency + 2
        beat = data.StructLayout({"data": self.width, "last": 1})
        answer = data.StructLayout({name: len(port) for name, port in outputs(core).items()} | {"last": 1, "short": 1})
        super().__init__({"i": In(stream.Signature(beat)), "o": Out(stream.Signature(answer))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.core = core = self.core
        taken, final, last = self.i.valid & self.i.ready, Signal(init=self.beats == 1), self.i.p.last
        ends = taken & (final | last)
        x = Signal(self.beats * self.width, reset_less=True)
        m.d.comb += core.x.eq(x)
        if self.beats == 1:
            m.d.sync += x.eq(self.i.p.data)
        else:
            beat = Signal(range(self.beats))
            with m.If(taken):
                m.d.sync += [x.eq(Cat(x[self.width :], self.i.p.data)), beat.eq(beat + 1)]
                m.d.sync += final.eq(beat == self.beats - 2)
            with m.If(ends):
                m.d.sync += [beat.eq(0), final.eq(0)]

        marks = Cat(ends, last, ~final)
        for rank in range(core.latency + 1):
            later = Signal(3, name=f"marks{rank}")
            m.d.sync += later.eq(marks)
            marks = later

        # An answer holds its place for latency + 1 clocks at least. One place more keeps `ready` high meanwhile.
        depth = -(-self.latency // self.beats) + 1
        m.submodules.queue = queue = fifo.SyncFIFO(width=len(self.o.p.as_value()), depth=depth)
        m.d.comb += [queue.w_en.eq(marks[0]), queue.w_data.eq(Cat(*outputs(core).values(), marks[1:]))]
        m.d.comb += [self.o.valid.eq(queue.r_rdy), self.o.p.eq(queue.r_data), queue.r_en.eq(self.o.ready)]

        promised, leaves = Signal(range(depth + 1)), self.o.valid & self.o.ready
        m.d.sync += promised.eq(promised + ends - leaves)
        m.d.sync += self.i.ready.eq(leaves | (promised < depth - 1) | (promised < depth) & ~ends)
        return m


class AxiStreamCore(wiring.Component):
    """A `StreamCore` with the ports of AXI4-Stream, and its own clock `aclk` and synchronous reset `aresetn`.

    `width` is that of `s_axis_tdata`, a whole number of bytes; by default, enough for `x`. `m_axis_tdata` holds the
    core's output ports, the first in the low bits, filled up to whole bytes. `m_axis_tuser` marks a short input.
    """

    def __init__(self, core: AnyCore, width: int | None = None) -> None:
        check_axi_width(width)
        self.stream = StreamCore(core, width or _whole_bytes(len(core.x)))
        self.latency = self.stream.latency
        self.answer_width = sum(map(len, outputs(core).values()))
        members = {
            "aclk": In(1),
            "aresetn": In(1),
            "s_axis_tdata": In(self.stream.width),
            "s_axis_tlast": In(1),
            "s_axis_tvalid": In(1),
            "s_axis_tready": Out(1),
            "m_axis_tdata": Out(_whole_bytes(self.answer_width)),
            "m_axis_tlast": Out(1),
            "m_axis_tuser": Out(1),
            "m_axis_tvalid": Out(1),
            "m_axis_tready": In(1),
        }
        super().__init__(members)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.domains.sync = sync = ClockDomain(local=True)
        m.submodules.stream = self.stream
        i, o = self.stream.i, self.stream.o
        m.d.comb += [
            sync.clk.eq(self.aclk),
            sync.rst.eq(~self.aresetn),
            i.p.data.eq(self.s_axis_tdata),
            i.p.last.eq(self.s_axis_tlast),
            i.valid.eq(self.s_axis_tvalid),
            self.s_axis_tready.eq(i.ready),
            self.m_axis_tdata.eq(o.p.as_value()[: self.answer_width]),
            self.m_axis_tlast.eq(o.p.last),
            self.m_axis_tuser.eq(o.p.short),
            self.m_axis_tvalid.eq(o.valid & self.aresetn),  # AXI wants it low for the whole of a reset.
            o.ready.eq(self.m_axis_tready),
        ]
        return m


def check_axi_width(width: int | None) -> None:
    if width is not None and width not in range(8, _WIDEST + 1, 8):
        raise InputError(f"AXI4-Stream cannot be {width} bits wide: give a multiple of 8, up to {_WIDEST}")


def _whole_bytes(bits: int) -> int:
    return -(-bits // 8) * 8
