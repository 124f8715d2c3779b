"""Our cores beside dwn2rtl's on the ECP5-25F, with the same tools and harness: the median of three placer seeds.

python bench/circuit.py MODEL... [--seeds 1,2,3]

Each model must have two layers and numeric features. dwn2rtl comes with the `bench` extra, and is given the better
of two synthesis settings for each figure. Nothing here is timed, so the machine may be busy. Builds are cached.
"""

import argparse
from pathlib import Path
from statistics import median

import dwn2rtl_peer

import lutsmith

CLOCK_RATIO = 3.5  # The clock that we ask for, against the peer's best.


def peer_figures(network, seeds):
    """Its fewest LUTs, highest Fmax, and least LUTs × latency. A seed that does not route is left out."""
    figures = []
    for setting in dwn2rtl_peer.SETTINGS:
        runs = [run for seed in seeds if (run := dwn2rtl_peer.routed(network, setting, seed))]
        if runs:
            luts, mhz = (median(column) for column in zip(*runs, strict=True))
            figures.append((luts, mhz, luts * dwn2rtl_peer.STAGES * 1000 / mhz))
            print(f"  dwn2rtl, {setting}: {luts:,} LUTs, {mhz:.1f} MHz, {len(runs)} of {len(seeds)} seeds routed")
    luts, mhz, products = zip(*figures, strict=True)
    return min(luts), max(mhz), min(products)


def our_figures(network, seeds, clock):
    """The same three, from the default core, `--clock` and `--stages 2`."""
    rows = []
    for options in ({}, {"clock": clock}, {"stages": 2}):
        reports = [lutsmith.report(network, seed=seed, time_limit=2400, **options) for seed in seeds]
        assert all(report.routed for report in reports), [report.fault for report in reports]
        luts, stages, mhz, ns = (
            median(getattr(report, key) for report in reports)
            for key in ("luts", "latency_cycles", "fmax_mhz", "latency_ns")
        )
        rows.append((luts, mhz, luts * ns))
        print(f"  lutsmith {options}: {luts:,} LUTs, {stages} stages, {mhz:.1f} MHz, {ns:.1f} ns", flush=True)
    return rows[0][0], rows[1][1], min(row[2] for row in rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--seeds", default="1,2,3")
    options = parser.parse_args()
    seeds = [int(seed) for seed in options.seeds.split(",")]

    table = [
        "| Network | LUTs | dwn2rtl | Fewer | MHz | dwn2rtl | Ratio | LUTs × µs | dwn2rtl | Ratio |",
        "|---" * 10 + "|",
    ]
    for model in options.models:
        print(model, flush=True)
        network = lutsmith.load(model)
        peer_luts, peer_mhz, peer_product = peer_figures(network, seeds)
        luts, mhz, product = our_figures(network, seeds, round(CLOCK_RATIO * peer_mhz))
        table.append(
            f"| {Path(model).stem} | {luts:,} | {peer_luts:,} | {1 - luts / peer_luts:.1%} "
            f"| {mhz:.0f} | {peer_mhz:.0f} | {mhz / peer_mhz:.1f}× "
            f"| {product / 1000:.1f} | {peer_product / 1000:.1f} | {peer_product / product:.1f}× |"
        )
    print("\n".join(table))


if __name__ == "__main__":
    main()
