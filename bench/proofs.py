"""Global proofs beside the published encoding on Kissat, on the experiment of Kresse et al. (2025).

    LUTSMITH_DATA=FOLDER python bench/proofs.py [--widths 50,150,300] [--cap 5] [--log FILE]

FOLDER/tables holds the CSV files. Gate networks are trained from train/proofs/, and each is asked for robustness
(one step) and fairness at each confidence. Every proof starts from the frozen network, in a fork of a process that
has done its imports. Times are CPU seconds, and a run that passes the cap counts as the cap.
"""

import argparse
import json
import math
import os
import resource
import signal
import tempfile
from collections import defaultdict
from fractions import Fraction
from functools import partial
from pathlib import Path

from proofs_baseline import has_counterexample

import lutsmith
from lutsmith.verify.result import STATUS

# The target, the number of classes, and the sensitive column.
TABLES = {
    "german-credit": ("credit", 2, "sex"),
    "adult": ("income", 2, "sex"),
    "law-school": ("pass_bar", 2, "gender"),
    "compas": ("ScoreText", 3, "Ethnic_Code_Text"),
    "jets-1000": ("class", 5, None),
}
RECIPES = Path(__file__).parent.parent / "train/proofs"
VERDICTS = {status: verdict for verdict, status in STATUS.items()}


def trained(name, width, seed):
    """A network, and its accuracy on held-out rows."""
    target, classes, _ = TABLES[name]
    with tempfile.TemporaryDirectory() as folder:
        result = lutsmith.train_model(
            Path(os.environ["LUTSMITH_DATA"], "tables", f"{name}.csv"),
            Path(folder, "model.safetensors"),
            recipe=RECIPES / f"{name}.toml",
            target=target,
            layers=[width, width, -(-width // classes) * classes],
            seed=seed,
            threads=1,
        )
    return result.network, lutsmith.evaluate(result.network, result.test)


def timed(work, cap):
    """The verdict whose exit status `work` returns, and the CPU seconds of its process and their children."""
    if not (child := os.fork()):
        status = 2
        try:
            resource.setrlimit(resource.RLIMIT_CPU, (math.ceil(cap),) * 2)
            status = work()
        finally:
            os._exit(status)
    _, status, usage = os.wait4(child, 0)
    seconds = usage.ru_utime + usage.ru_stime
    if seconds >= cap or os.waitstatus_to_exitcode(status) in (-signal.SIGKILL, STATUS["unknown"]):
        return "unknown", cap
    return VERDICTS[os.waitstatus_to_exitcode(status)], seconds


def prove(network, sensitive, confidence, method):
    if method == "baseline":
        return int(has_counterexample(network, 0 if sensitive else 1, sensitive, confidence))
    if sensitive:
        return lutsmith.verify_fair(network, sensitive, confidence, engine=method).status
    return lutsmith.verify_robust(network, 1, confidence, engine=method).status


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tables", default=",".join(TABLES))
    parser.add_argument("--widths", default="50,150,300")
    parser.add_argument("--confidences", default="0.3,0.4,0.5,0.6,0.7,0.8,0.9")
    parser.add_argument("--methods", default="baseline,sat,auto")
    parser.add_argument("--cap", type=float, default=5, help="CPU seconds for one proof")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--log", type=Path, help="results are kept here, and those already there are not run again")
    options = parser.parse_args()
    methods, confidences = options.methods.split(","), options.confidences.split(",")
    kept = dict(map(json.loads, options.log.read_text().splitlines())) if options.log and options.log.exists() else {}

    warm, _ = trained("adult", 50, options.seed + 1)
    for engine in ("auto", "exhaustive"):
        lutsmith.verify_fair(warm, "sex", tightest=True, engine=engine)
    lutsmith.verify_robust(trained("german-credit", 50, options.seed + 1)[0], 1, tightest=True)

    totals = defaultdict(lambda: [0.0, 0, 0])
    print(f"| Table | Gates a layer | Accuracy | Balanced | Property | {' | '.join(confidences)} |")
    print("|---" * (5 + len(confidences)) + "|")
    for name in options.tables.split(","):
        for width in map(int, options.widths.split(",")):
            network, merit = trained(name, width, options.seed)
            for sensitive in dict.fromkeys([None, TABLES[name][2]]):
                cells = []
                for confidence in confidences:
                    if Fraction(confidence) * TABLES[name][1] < 1:  # No winner is less confident than this.
                        cells.append("")
                        continue
                    verdicts = set()
                    for method in methods:
                        key = f"{name} {width} {network.digest[:12]} {sensitive} {confidence} {method} {options.cap:g}"
                        if key not in kept:
                            kept[key] = timed(
                                partial(prove, network, sensitive, Fraction(confidence), method), options.cap
                            )
                            with open(options.log or os.devnull, "a") as log:  # noqa: PTH123
                                print(json.dumps([key, kept[key]]), file=log)
                        verdict, seconds = kept[key]
                        verdicts.add(verdict)
                        for group in (name, "all"):
                            total = totals[group, method]
                            total[:] = total[0] + seconds, total[1] + (verdict == "unknown"), total[2] + 1
                    assert "refuted" not in verdicts or verdicts <= {"refuted", "unknown"}, f"verdicts differ: {key}"
                    cells.append(next(v for v in ("refuted", "vacuous", "proved", "unknown") if v in verdicts))
                scores = f"{merit.accuracy:.1%} | {merit.balanced_accuracy:.1%}"
                print(
                    f"| {name} | {width} | {scores} | {'fair' if sensitive else 'robust'} | {' | '.join(cells)} |",
                    flush=True,
                )

    print(f"\n| Table | Proofs | {' | '.join(f'{method}: seconds, time-outs, ratio' for method in methods)} |")
    print("|---" * (2 + len(methods)) + "|")
    for group in [*options.tables.split(","), "all"]:
        first, _, count = totals[group, methods[0]]
        cells = [f"{s:.1f}, {late}, {first / s:.1f}×" for s, late, _ in (totals[group, method] for method in methods)]
        print(f"| {group} | {count} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
