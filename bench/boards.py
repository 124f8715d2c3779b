"""Build a bitstream for every listed board, and print what each reaches. It exits 1 if any build fails.

python bench/boards.py [--model MODEL] [--boards A,B] [--clock MHZ]

Without a model it builds a tiny one, so that the figures are the UART shell's.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

import lutsmith
from lutsmith.fpga import boards
from lutsmith.model import ClassHead, Encoder, Feature, Layer


def tiny():
    encoder = Encoder([Feature(str(index), 8, (128,)) for index in range(8)])
    layer = Layer(np.arange(8).reshape(2, 4), np.random.default_rng(0).integers(0, 2, (2, 16)))
    return lutsmith.Network(encoder, [layer], ClassHead([0, 1]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--boards", default=",".join(boards.NAMES))
    parser.add_argument("--clock", type=float, default=40)
    options = parser.parse_args()

    print("| Board | Clock, MHz | Routed Fmax, MHz | Bitstream, bytes |\n" + "|---" * 4 + "|")
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        for name in options.boards.split(","):
            built = lutsmith.bitstream(
                options.model or tiny(), Path(folder) / "top.bit", board=name, clock=options.clock
            )
            outcome = f"{built.bitstream.stat().st_size:,}" if built.bitstream else built.fault
            print(f"| `{name}` | {built.clock_mhz:.1f} | {built.fmax_mhz or 0:.0f} | {outcome} |", flush=True)
            failures += not built.bitstream
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
