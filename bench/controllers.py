"""The shipped controllers, at their two sizes, beside the published ones: returns, then area, timing and power.

    python bench/controllers.py [--only hopper ...] [--route]

The published rows are those of Kresse and Lampert, "Differentiable Weightless Controllers" (ICML 2026), as given in
the authors' talk: quartiles over ten trained models, and Vivado's figures for an Artix-7 at 100 MHz. Our quartiles
are over 20 episodes of one model. Our LUT6 are counted after mapping for `xc7`. `--route` adds a core that is
pipelined for 100 MHz and routed on the ECP5-25F, with power estimated on an episode's observations; it takes minutes
a controller.
"""

import argparse

import numpy as np

import lutsmith
from lutsmith.control import envs, rollout

ROBOTS = "ant", "halfcheetah", "hopper", "humanoid", "walker2d"
RETURNS = {  # In thousands: the median and the quartiles.
    "ant": ((5.6, 4.3, 5.8), (4.7, 3.9, 4.9), (5.7, 5.5, 5.9)),
    "halfcheetah": ((11.5, 10.1, 11.9), (10.5, 9.6, 11.0), (7.5, 7.1, 7.9)),
    "hopper": ((2.8, 2.1, 3.3), (1.9, 1.1, 3.3), (3.1, 2.8, 3.4)),
    "humanoid": ((6.2, 6.0, 6.7), (6.0, 5.8, 6.1), (6.1, 5.8, 6.6)),
    "walker2d": ((5.0, 4.7, 5.2), (4.7, 4.4, 5.0), (5.0, 4.5, 5.2)),
}
HARDWARE_ROWS = "published LUT, 256 wide", "published LUT, 1,024 wide", "published quantised"
HARDWARE = {  # LUTs, flip-flops, ns, millions of actions a second, mW, nJ.
    "ant": ((800, 500, 10, 100, 105, 1.1), (3200, 1700, 20, 100, 225, 2.3), (2700, 4500, 2290, 0.44, 390, 890)),
    "halfcheetah": (
        (800, 400, 10, 100, 105, 1.1),
        (3000, 2200, 30, 100, 208, 2.1),
        (4300, 4600, 243_230, 0.0041, 330, 80_000),
    ),
    "hopper": ((900, 300, 10, 100, 116, 1.2), (3200, 2000, 30, 100, 228, 2.3), (2400, 2000, 210, 4.8, 310, 65)),
    "humanoid": (
        (900, 1100, 10, 100, 102, 1.0),
        (3200, 3700, 20, 100, 219, 2.2),
        (2300, 3100, 15_360, 0.065, 330, 5100),
    ),
    "walker2d": (
        (800, 400, 10, 100, 107, 1.1),
        (2800, 2100, 30, 100, 206, 2.1),
        (1900, 1600, 162_230, 0.0062, 170, 28_000),
    ),
}


def row(*cells):
    texts = (cell if isinstance(cell, str) else f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}" for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def heading(*titles):
    print(f"\n| {' | '.join(titles)} |\n{'|---' * len(titles)}|")


def observations(network):
    seen = []
    with envs.environments(envs.recorded(network), 1) as opened:
        rollout.returns(opened, rollout.policy(network), [0], lambda observation, *_: seen.append(observation))
    return np.array(seen)


def hardware(network, route):
    mapped = lutsmith.report(network, device="xc7")
    area = mapped.luts - mapped.luts_by_part["encoder"], mapped.luts
    if not route:
        return *area, *[""] * 6
    routed = lutsmith.report(network, clock=100, data=observations(network))
    if not routed.routed:
        return *area, routed.fault, *[""] * 5
    return *area, routed.luts, routed.ffs, routed.latency_ns, routed.fmax_mhz, routed.power_mw, routed.energy_nj


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=ROBOTS, default=ROBOTS)
    parser.add_argument("--route", action="store_true")
    arguments = parser.parse_args()
    networks = {name: [lutsmith.load(name), lutsmith.load(f"{name}-small")] for name in arguments.only}

    heading(
        "Task", "lutsmith", "lutsmith, small", "published float", "published quantised", "published LUT, 1,024 wide"
    )
    for name, own in networks.items():
        ours = ((result.median_return, *result.quartiles) for result in map(lutsmith.control_eval, own))
        row(name, *("{:,.0f} [{:,.0f}, {:,.0f}]".format(*cell) for cell in [*ours, *np.array(RETURNS[name]) * 1000]))

    area = "LUT6 without encoder", "LUT6 in all", "ECP5 LUT4"
    heading("Task", "Controller", *area, "Flip-flops", "Latency, ns", "Million actions/s", "mW", "nJ an action")
    for name, own in networks.items():
        for network in own:
            row(name, f"lutsmith, {network.nodes} nodes", *hardware(network, arguments.route))
        for title, (luts, *rest) in zip(HARDWARE_ROWS, HARDWARE[name], strict=True):
            row(name, title, luts, "", "", *rest)


if __name__ == "__main__":
    main()
