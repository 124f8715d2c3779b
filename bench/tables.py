"""Default training on tables, beside scikit-learn's HistGradientBoosting with its defaults.

python bench/tables.py           accuracy and area on nine tables, five-fold; needs LUTSMITH_DATA/tables
python bench/tables.py times     whole commands: help, a small predict, and Adult from CSV to bitstream
python bench/tables.py large     `train` on a CSV of 1,000,000 rows and 50 columns
"""

import argparse
import json
import logging
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SHARED = ("adult", "german-credit", "law-school", "compas", "jets-1000")
BUNDLED = ("iris", "wine", "breast_cancer", "digits")


def table(name: str) -> Path:
    return Path(os.environ["LUTSMITH_DATA"], "tables", f"{name}.csv").resolve()


def accuracy() -> None:
    import numpy as np
    import pandas as pd
    from sklearn import datasets
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.metrics import accuracy_score, balanced_accuracy_score
    from sklearn.model_selection import StratifiedKFold

    import lutsmith

    logging.getLogger("lutsmith").setLevel(logging.ERROR)
    print(
        "| table | rows | lutsmith | balanced | boosting | balanced | most LUTs on xc7 |\n|---|---|---|---|---|---|---|"
    )
    means = []
    for name in SHARED + BUNDLED:
        if name in SHARED:
            x = pd.read_csv(table(name))
            y = x.pop(x.columns[-1]).to_numpy()
            typed = x.astype(dict.fromkeys(x.select_dtypes(exclude="number"), "category"))
        else:
            x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
            typed = x = pd.DataFrame(x)
        scores, luts = [], []
        for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(x, y):
            ours = lutsmith.LutClassifier().fit(x.iloc[train], y[train])
            theirs = HistGradientBoostingClassifier(random_state=0).fit(typed.iloc[train], y[train])
            answers = ours.predict(x.iloc[test]), theirs.predict(typed.iloc[test])
            scores.append([merit(y[test], a) for a in answers for merit in (accuracy_score, balanced_accuracy_score)])
            luts.append(lutsmith.report(ours.network_, device="xc7").luts)
        means.append(np.mean(scores, axis=0))
        print(f"| {name} | {len(y):,} | {' | '.join(map('{:.1%}'.format, means[-1]))} | {max(luts)} |", flush=True)
    print(f"| mean | | {' | '.join(map('{:.2%}'.format, np.mean(means, axis=0)))} | |")


def timed(title: str, *arguments: object, repeats: int = 1) -> str:
    """Print the median time of a whole command and its peak memory, and return its output."""
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        command = [sys.executable, "-m", "lutsmith", *map(str, arguments)]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"failed: {' '.join(command)}")
        runs.append((time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20))
    wall, cpu, memory = map(statistics.median, zip(*runs, strict=True))
    print(f"{title}: {wall:.2f} s, {cpu:.2f} s of CPU, {memory:.2f} GiB", flush=True)
    return output


def times(folder: Path) -> None:
    timed("--help", "--help", repeats=7)
    timed("flow adult.csv", "flow", table("adult"), "--target", "income", "-o", folder)
    (folder / "few.csv").write_text("\n".join(table("adult").read_text().splitlines()[:101]))
    timed("predict, 100 rows", "predict", folder / "model.safetensors", folder / "few.csv", repeats=7)
    timed("predict, 46,033 rows", "predict", folder / "model.safetensors", table("adult"), repeats=3)


def write_large(path: Path, rows: int) -> None:
    """Forty real columns, five of them with gaps, five of integers and five of categories."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.csv
    from sklearn.datasets import make_classification

    x, y = make_classification(rows, 50, n_informative=15, n_clusters_per_class=4, random_state=0)
    gaps, words = np.random.default_rng(0).random(rows) < 0.05, np.array([f"kind {n}" for n in range(12)])
    columns = [pa.array(x[:, n].round(6), mask=gaps if n < 5 else None) for n in range(40)]
    columns += [(x[:, n] * 100).astype(int) for n in range(40, 45)]
    columns += [words[(x[:, n] + 6).clip(0, 11).astype(int)] for n in range(45, 50)]
    pyarrow.csv.write_csv(pa.table([*columns, y], names=[*(f"c{n}" for n in range(50)), "y"]), path)


def large(folder: Path, rows: int) -> None:
    from concurrent.futures import ProcessPoolExecutor

    with ProcessPoolExecutor(1) as pool:  # A child's peak memory counts that of its parent.
        pool.submit(write_large, folder / "large.csv", rows).result()
    output = timed(
        f"train, {rows:,} rows", "train", folder / "large.csv", "--target", "y", "-o", folder / "m", "--json"
    )
    print(f"test accuracy {json.loads(output)['test_accuracy']:.2%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", nargs="?", default="accuracy", choices=["accuracy", "times", "large"])
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.part == "accuracy":
            accuracy()
        elif options.part == "times":
            times(Path(scratch))
        else:
            large(Path(scratch), options.rows)
