"""The shipped classifiers' test accuracy against their LUTs on xc7, beside published results.

python bench/accuracy.py [-o docs/accuracy.svg]
"""

import argparse

import matplotlib
from matplotlib.figure import Figure

import lutsmith
from lutsmith.model.sources import shipped

MODELS = dict.fromkeys(["mnist-small", "mnist", "mnist-medium", "mnist-large"], "mnist") | {
    "fashion-mnist": "fashion-mnist"
}
PUBLISHED = {  # MNIST: Vivado's LUT6s, and accuracy in percent.
    "DWN, without its encoder": [(692, 97.1), (1413, 97.9), (4082, 98.3)],
    "dwn-fpga-study, whole designs": [(1597, 96.8), (2246, 97.7), (6294, 98.3)],
    "NeuraLUT-Assemble": [(5070, 97.9)],
}


def plot(ours, path):
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.plot(*zip(*ours.values(), strict=True), "o-", linewidth=2, label="lutsmith, whole cores (its own mapping)")
    for name, point in ours.items():
        axes.annotate(name, point, xytext=(0, 7), textcoords="offset points", ha="center")
    for (name, points), marker in zip(PUBLISHED.items(), "s^D", strict=True):
        axes.plot(*zip(*points, strict=True), f"{marker}--", label=f"{name} (Vivado)")
    axes.set(xscale="log", xlabel="LUT6s on Xilinx parts", ylabel="MNIST test accuracy, %")
    axes.set_xticks(ticks := [500, 1000, 2000, 5000, 10000], [f"{tick:,}" for tick in ticks])
    axes.minorticks_off()
    axes.margins(0.1)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right", fontsize="small")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "lutsmith"}):
        figure.savefig(path, metadata={"Date": None} if str(path).endswith(".svg") else None)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-o", "--output", help="the plot to write")
    output, points = parser.parse_args().output, {}
    print("| Model | Layers | Test accuracy | LUTs | Encoder, nodes, head |\n|---|---|---|---|---|")
    for name in (name for name in MODELS if name in shipped()):
        report, accuracy = lutsmith.report(name, device="xc7"), lutsmith.evaluate(name, MODELS[name]).accuracy
        layers = " + ".join(f"{layer.nodes:,} LUT{layer.pins}" for layer in report.network.layers)
        parts = ", ".join(f"{count:,}" for count in report.luts_by_part.values())
        print(f"| `{name}` | {layers} | {accuracy:.2%} | {report.luts:,} | {parts} |", flush=True)
        if MODELS[name] == "mnist":
            points[name] = report.luts, 100 * accuracy
    if output:
        plot(points, output)
