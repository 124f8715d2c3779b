"""A core behind a UART, speaking the protocol of `hw.protocol`."""

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lutsmith.hw import ports, protocol
from lutsmith.hw.instance import AnyCore, outputs
from lutsmith.hw.protocol import CRC_GROUPS, GROUP
from lutsmith.hw.uart import Countdown, Receiver, Transmitter
from lutsmith.model import Network

_GROUPS_AN_ENABLE = 24


class Shell(wiring.Component):
    """Answers each whole frame on `rx` with one on `tx`, and a damaged one with silence.

    `core` is any component with the ports and the `latency` of the network's core. It sits between registers, and
    only the bits of `x` that it reads are sent and stored. `divisor` is the number of clocks in a bit.
    """

    rx: In(1, init=1)  # type: ignore[valid-type]
    tx: Out(1, init=1)  # type: ignore[valid-type]

    def __init__(self, core: AnyCore, network: Network, divisor: int) -> None:
        self.core, self.network, self.divisor = core, network, divisor
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        positions = ports.bits_read(self.network).tolist()
        m.submodules.core = core = self.core
        m.submodules.store = store = _Store(len(positions))
        stored = dict(zip(positions, store.bits, strict=True))
        m.d.comb += core.x.eq(Cat(stored.get(position, Const(0, 1)) for position in range(len(core.x))))

        answer: Value = Cat(outputs(core).values())
        if not core.latency:
            registered = Signal(len(answer), reset_less=True)
            m.d.sync += registered.eq(answer)
            answer = registered

        settling = store.latency + max(1, core.latency)
        m.submodules.receiver = receiver = Receiver(self.divisor)
        m.submodules.requests = requests = _Requests(protocol.groups_for(len(positions)), settling)
        m.submodules.replies = replies = _Replies(len(answer), protocol.identity(self.network))
        m.submodules.transmitter = transmitter = Transmitter(self.divisor)
        m.d.comb += [
            receiver.rx.eq(self.rx),
            requests.byte.eq(receiver.data),
            requests.valid.eq(receiver.valid),
            store.group.eq(receiver.data),
            store.shift.eq(requests.shift),
            requests.ready.eq(replies.idle),
            replies.header.eq(requests.header),
            replies.answer.eq(answer),
            replies.start.eq(requests.start),
            replies.busy.eq(transmitter.busy),
            transmitter.data.eq(replies.byte),
            transmitter.valid.eq(replies.valid),
            self.tx.eq(transmitter.tx),
        ]
        return m


class _Store(wiring.Component):
    """A shift register that takes a group at a time, at its low end.

    One enable for all of it would be the slowest net of a wide model. So it is cut into segments, each of which
    shifts one clock after the one below. `bits` is settled `latency` clocks after `shift`.
    """

    def __init__(self, width: int) -> None:
        self.lows = range(0, width, GROUP * _GROUPS_AN_ENABLE)
        self.latency = len(self.lows)
        super().__init__({"group": In(GROUP), "shift": In(1), "bits": Out(width)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        group, shift = self.group, self.shift
        for low in self.lows:
            part = self.bits[low : low + self.lows.step]
            segment = Signal(len(part), reset_less=True, name=f"segment{low}")
            m.d.comb += part.eq(segment)
            with m.If(shift):
                m.d.sync += segment.eq(Cat(group, segment))
            if low != self.lows[-1]:
                leaving, later = Signal(GROUP, reset_less=True), Signal(reset_less=True)
                m.d.sync += [leaving.eq(segment[-GROUP:]), later.eq(shift)]
                group, shift = leaving, later
        return m


class _Requests(wiring.Component):
    """Takes frames apart. `byte` must stay for a few clocks after `valid`.

    `shift` marks each group of a payload. `start` rises for one clock once the CRC has matched, `settling` clocks
    have passed and `ready` is high. A header abandons whatever came before it.
    """

    def __init__(self, groups: int, settling: int) -> None:
        self.groups, self.settling = groups, settling
        inputs = {"byte": In(8), "valid": In(1), "ready": In(1)}
        super().__init__(inputs | {"header": Out(GROUP), "shift": Out(1), "start": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.crc = crc = protocol.CRC.create()
        opening, following, matched = Signal(), Signal(), Signal()
        m.d.sync += [opening.eq(self.valid & self.byte[7]), following.eq(self.valid & ~self.byte[7])]
        m.d.sync += [crc.valid.eq(opening | following), matched.eq(crc.match_detected)]
        m.d.comb += [crc.start.eq(opening), crc.data.eq(self.byte)]

        payload, check = Countdown(self.groups, "payload"), Countdown(CRC_GROUPS, "check")
        wait = Countdown(self.settling + 2, "wait")
        active = Signal()
        m.d.sync += [self.shift.eq(following & active & ~payload.done), self.start.eq(0)]
        with m.If(opening):
            m.d.sync += [self.header.eq(self.byte), active.eq(1), check.start(CRC_GROUPS)]
            m.d.sync += [wait.start(self.settling + 2), payload.start(0)]
            with m.If(self.byte & protocol.INFER):
                m.d.sync += payload.start(self.groups)
        with m.Elif(~payload.done):
            with m.If(following):
                m.d.sync += payload.step()
        with m.Elif(~check.done):
            with m.If(following):
                m.d.sync += check.step()
        with m.Elif(~wait.done):
            m.d.sync += wait.step()
        with m.Elif(self.ready):
            m.d.sync += [self.start.eq(active & matched), active.eq(0)]
        return m


class _Replies(wiring.Component):
    """Puts a frame together when `start` is high for one clock: `header`, and `answer` or the board's identity."""

    def __init__(self, width: int, identity: int) -> None:
        self.identity = identity
        inputs = {"header": In(GROUP), "answer": In(width), "start": In(1), "busy": In(1)}
        super().__init__(inputs | {"idle": Out(1, init=1), "byte": Out(8), "valid": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.crc = crc = protocol.CRC.create()
        answer_groups = protocol.groups_for(len(self.answer))
        most = max(answer_groups, protocol.IDENTITY_GROUPS)
        frame = Signal(GROUP * (1 + most), reset_less=True)
        body, check = Countdown(1 + most, "body"), Countdown(CRC_GROUPS, "check")
        # A byte takes three clocks: it is fetched, sent, and then the transmitter shows that it is busy.
        fetch, first = Signal(), Signal()
        m.d.sync += [fetch.eq(~(self.idle | self.busy | fetch | self.valid | check.done)), self.valid.eq(fetch)]
        m.d.comb += [crc.start.eq(self.start), crc.valid.eq(self.valid), crc.data.eq(self.byte)]

        def load(payload: Value, groups: int) -> list[object]:
            return [frame.eq(Cat(Const(0, GROUP * (most - groups)), payload)), body.start(1 + groups)]

        with m.If(self.start):
            with m.If(self.header & protocol.INFER):
                m.d.sync += load(self.answer, answer_groups)
            with m.Else():
                identity = Const(self.identity, GROUP * protocol.IDENTITY_GROUPS)
                m.d.sync += load(identity, protocol.IDENTITY_GROUPS)
            m.d.sync += [frame[-GROUP:].eq(self.header), check.start(CRC_GROUPS), first.eq(1), self.idle.eq(0)]
        with m.Elif(fetch):
            # Fed its own top group, a CRC shifts the next one up.
            m.d.sync += self.byte.eq(Cat(Mux(body.done, crc.crc[-GROUP:], frame[-GROUP:]), first))
            m.d.sync += [frame.eq(frame << GROUP), first.eq(0)]
            with m.If(body.done):
                m.d.sync += check.step()
            with m.Else():
                m.d.sync += body.step()
        with m.Elif(check.done):
            m.d.sync += self.idle.eq(1)
        return m
