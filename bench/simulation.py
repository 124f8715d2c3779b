"""How long `lutsmith sim` takes on a model and all of MNIST's test images, with nothing cached.

python bench/simulation.py MODEL [--simulators verilator,icarus] [--levels rtl,mapped] [--stages N] [--vectors N]
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--simulators", default="verilator")
    parser.add_argument("--levels", default="rtl")
    parser.add_argument("--stages", default="0")
    parser.add_argument("--vectors", default="10000")
    options = parser.parse_args()

    print("| Simulator | Level | Stages | Vectors | Mismatches | Build | Seconds | CPU seconds |\n" + "|---" * 8 + "|")
    for simulator in options.simulators.split(","):
        for level in options.levels.split(","):
            command = [sys.executable, "-m", "lutsmith", "sim", options.model, "mnist", "--json"]
            command += ["--simulator", simulator, "--level", level]
            command += ["--stages", options.stages, "--vectors", options.vectors]
            with tempfile.TemporaryDirectory() as cache:
                for build in "included", "cached":
                    start, start_cpu = time.perf_counter(), cpu_seconds()
                    output = subprocess.check_output(command, env=os.environ | {"LUTSMITH_CACHE": cache})
                    times = f"{time.perf_counter() - start:.1f} | {cpu_seconds() - start_cpu:.1f}"
                    result = json.loads(output)
                    counts = f"{options.stages} | {result['vectors']:,} | {result['mismatches']}"
                    print(f"| {simulator} | {level} | {counts} | {build} | {times} |", flush=True)


if __name__ == "__main__":
    main()
