"""dwn2rtl's circuit for one of our networks, routed with the same tools and between the same registers as ours."""

import json
import tempfile
from pathlib import Path

import numpy as np

from lutsmith.errors import ToolError
from lutsmith.fpga import devices
from lutsmith.fpga.harness import harness
from lutsmith.tools import cache, yowasp

SETTINGS = {"default": "", "-nowidelut": "-nowidelut"}
STAGES = 4  # Its default for two layers: after each layer, after the counters and after the argmax.
_SECONDS = 2400


def _checkpoint(network):
    """The network as dwn2rtl reads it: equally many thresholds a feature, compared with a strict >."""
    import torch

    features = network.encoder.features
    most = max(feature.bits for feature in features)
    thresholds = [[t - 1 for t in (*f.thresholds, *f.thresholds[-1:] * (most - f.bits))] for f in features]
    place = np.concatenate(
        [index * most + np.arange(feature.bits) for index, feature in enumerate(features)]
        + [np.arange(layer.nodes) for layer in network.layers]
    )
    state = {}
    for index, layer in enumerate(network.layers):
        state[f"{index}.luts"] = torch.tensor(layer.tables * 2.0 - 1).float()
        state[f"{index}.mapping"] = torch.tensor(place[layer.wiring]).int()
    config = {
        "n": network.layers[0].pins,
        "num_classes": len(network.head.names),
        "layers": [layer.nodes for layer in network.layers],
        "thermometer_bits": most,
    }
    return {"config": config, "state_dict": state, "thermometer": torch.tensor(thresholds).float()}


def verilog(network):
    """A module `core` with our ports `x` and `label`, and the bits of `x` that it is given."""
    import dwn2rtl

    assert len(network.layers) == 2, "STAGES counts two layers"
    encoder = network.encoder
    with tempfile.TemporaryDirectory() as folder:
        word = dwn2rtl.build(_checkpoint(network), folder, input_bits=0, n_random=0).precision.word_bits
        sources = [path.read_text() for path in sorted(Path(folder).glob("*.v"))]
    fields = list(zip(encoder.features, encoder.field_offsets, strict=False))
    if all(not f.signed and f.thresholds == (1 << f.width - 1,) for f in encoder.features):
        # Such a threshold is a wire, so the peer is spared its encoder.
        used = [offset + feature.width - 1 for feature, offset in fields]
        instance = f"dwn_core peer (.clk(clk), .class_idx(label), .x({{{', '.join(f'x[{b}]' for b in used[::-1])}}}));"
    else:
        used = list(range(encoder.width))
        word_bits = [
            f"x[{offset + min(bit, f.width - 1)}]" if bit < f.width or f.signed else "1'b0"
            for f, offset in fields
            for bit in range(word)
        ]
        assert all(f.width + (not f.signed) <= word for f in encoder.features), "a field is wider than the peer's word"
        flat = ", ".join(word_bits[::-1])
        instance = f"dwn_top #(.PIPE_ENC(0)) peer (.clk(clk), .class_idx(label), .x_flat({{{flat}}}));"
    ports = f"input clk, input rst, input [{encoder.width - 1}:0] x, output [{network.head.label_width - 1}:0] label"
    return "\n".join([f"module core ({ports});", instance, "endmodule", *sources]), used


def routed(network, setting, seed):
    """Its cells and Fmax in MHz on the default device, or None if nextpnr does not finish. Results are cached."""
    device, (core, used) = devices.device(), verilog(network)
    top = harness(device.fabric, network.encoder.width, used, {"label": network.head.label_width}, clocked=True)
    key = [yowasp.yosys.identity, yowasp.nextpnr_ecp5.identity, core, top, setting]

    def synthesise(folder):
        (folder / "top.v").write_text(top + core)
        script = f"read_verilog top.v; synth_ecp5 {SETTINGS[setting]} -top top -json design.json"
        yowasp.yosys("-q", "-p", script, folder=folder, seconds=_SECONDS)

    def route(folder):
        (folder / "design.json").write_bytes((cache.folder("peer", key, synthesise) / "design.json").read_bytes())
        flags = "--json", "design.json", "--freq", "100", "--timing-allow-fail", "--report", "report.json"
        yowasp.nextpnr_ecp5(*device.nextpnr_flags, *flags, "--seed", str(seed), folder=folder, seconds=_SECONDS)
        (folder / "design.json").unlink()

    try:
        report = json.loads((cache.folder("peer", [*key, str(seed)], route) / "report.json").read_text())
    except ToolError:
        return None
    return report["utilization"]["TRELLIS_COMB"]["used"], min(clock["achieved"] for clock in report["fmax"].values())
