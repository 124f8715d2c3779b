"""AND gates before and after `optimize`, for a trained gate network and for any models or AIGER files named.

LUTSMITH_DATA=FOLDER python bench/optimize.py [MODEL|F.aig ...]
"""

import sys
import tempfile
from pathlib import Path

from proofs import trained
from proofs_large import command

import lutsmith
from lutsmith.logic import aiger
from lutsmith.logic.lower import lower
from lutsmith.verify.shrink import with_shared_adders


def main(*sources):
    print("| Circuit | Before | Adders shared | After | Fewer | CPU s | Wall s | MiB |\n" + "|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as folder:
        lutsmith.save(trained("adult", 300, 0)[0], adult := Path(folder, "adult-3x300.safetensors"))
        for source in (adult, *sources):
            shared = (
                "" if aiger.is_aiger(source) else f"{len(with_shared_adders(lower(lutsmith.load(source))).gates):,}"
            )
            result, cost = command("optimize", source, "-o", Path(folder, "small.aig"))
            assert result["equivalent"], result
            before, after = result["before"], result["after"]
            print(
                f"| {Path(source).stem} | {before:,} | {shared} | {after:,} | {1 - after / before:.1%} | {cost} |",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
