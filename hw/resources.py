"""Compare the resources of several models.

python hw/resources.py MODEL... [--device D] [--clock MHZ]

On xc7 it only counts, which takes a second a model. On other devices it also routes.
"""

import argparse

import lutsmith


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--device", default="ecp5-25f")
    parser.add_argument("--clock", type=float)
    options = parser.parse_args()

    print(f"{'LUTs':>7} {'encoder':>7} {'nodes':>7} {'head':>7} {'FFs':>7} {'MHz':>7} {'ns':>7} {'nJ':>7}  model")
    for model in options.models:
        report = lutsmith.report(model, device=options.device, clock=options.clock)
        counts = report.luts, *report.luts_by_part.values(), report.ffs
        measured = report.fmax_mhz, report.latency_ns, report.energy_nj
        cells = [f"{count:7,}" for count in counts] + [f"{'-':>7}" if x is None else f"{x:7.1f}" for x in measured]
        print(*cells, "", model, report.fault or "")


if __name__ == "__main__":
    main()
