"""Names that a module may have."""

import re

from lutsmith.errors import InputError

# Those of IEEE 1800-2017, which include Verilog's: most tools read a .v file as SystemVerilog on request or by default.
_KEYWORDS = frozenset(
    """
    accept_on alias always always_comb always_ff always_latch and assert assign assume automatic before begin bind
    bins binsof bit break buf bufif0 bufif1 byte case casex casez cell chandle checker class clocking cmos config
    const constraint context continue cover covergroup coverpoint cross deassign default defparam design disable dist
    do edge else end endcase endchecker endclass endclocking endconfig endfunction endgenerate endgroup endinterface
    endmodule endpackage endprimitive endprogram endproperty endspecify endsequence endtable endtask enum event
    eventually expect export extends extern final first_match for force foreach forever fork forkjoin function
    generate genvar global highz0 highz1 if iff ifnone ignore_bins illegal_bins implements implies import incdir
    include initial inout input inside instance int integer interconnect interface intersect join join_any join_none
    large let liblist library local localparam logic longint macromodule matches medium modport module nand negedge
    nettype new nexttime nmos nor noshowcancelled not notif0 notif1 null or output package packed parameter pmos
    posedge primitive priority program property protected pull0 pull1 pulldown pullup pulsestyle_ondetect
    pulsestyle_onevent pure rand randc randcase randsequence rcmos real realtime ref reg reject_on release repeat
    restrict return rnmos rpmos rtran rtranif0 rtranif1 s_always s_eventually s_nexttime s_until s_until_with scalared
    sequence shortint shortreal showcancelled signed small soft solve specify specparam static string strong strong0
    strong1 struct super supply0 supply1 sync_accept_on sync_reject_on table tagged task this throughout time
    timeprecision timeunit tran tranif0 tranif1 tri tri0 tri1 triand trior trireg type typedef union unique unique0
    unsigned until until_with untyped use uwire var vectored virtual void wait wait_order wand weak weak0 weak1 while
    wildcard wire with within wor xnor xor
    """.split()  # noqa: SIM905
)
_ICARUS_KEYWORDS = frozenset({"bool", "wone", "wreal"})
_LONGEST = 100  # Tools must take 1,024 characters, but Verilator shortens a name above 127, and wrappers add to it.


def check_module_name(name: str) -> None:
    """Refuse a name that is not a plain Verilog identifier."""
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_$]*", name):
        raise InputError(f"--name {name!r} is no Verilog identifier: use letters, digits and _, and no digit first")
    if name in _KEYWORDS | _ICARUS_KEYWORDS:
        raise InputError(f'--name "{name}" is a keyword of Verilog, and so no identifier: choose another')
    if len(name) > _LONGEST:
        raise InputError(f"--name has {len(name)} characters, and may have {_LONGEST}")
