"""`lutsmith report` of one model or several, written as HTML, CSV or Markdown."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Any

from lutsmith.data import Data, Names, rows_for
from lutsmith.data.delimited import decode
from lutsmith.data.spreadsheet import to_csv, to_markdown
from lutsmith.errors import InputError
from lutsmith.files import PathLike, check_output, write_files
from lutsmith.model import Model, Network, load
from lutsmith.workflows import page
from lutsmith.workflows.report import Report, report

_SUFFIXES = (".html", ".csv", ".md")
_FIGURES = ("device", "luts", "ffs", "fmax_mhz", "latency_cycles", "latency_ns", "power_mw", "energy_nj", "fault")
_PROOF_DETAILS = ("reason", "worst_confidence", "proved", "refuted", "unknown", "violations", "covered", "engine")


@dataclass(frozen=True)
class Comparison:
    """`models` has the main figures of each, and `reports` all of them."""

    models: list[dict[str, Any]]
    reports: list[Report]

    @property
    def status(self) -> int:
        return max(item.status for item in self.reports)

    def table(self) -> list[list[object]]:
        rounded = [[float(f"{v:.5g}") if isinstance(v, float) else v for v in row.values()] for row in self.models]
        return [list(self.models[0]), *rounded]

    def describe(self) -> list[str]:
        return to_markdown(self.table()).splitlines()


def write_report(
    models: Model | Sequence[Model],
    outputs: PathLike | Sequence[PathLike] = (),
    *,
    proofs: Sequence[Any] = (),
    data: Data = None,
    target: str | None = None,
    columns: Names | None = None,
    **options: Any,
) -> Report | Comparison:
    """Run `report`, whose `options` these are, on each model, and write each output by its suffix.

    One model gives its Report. `proofs` are results of the verify functions, or files of their JSON, for the page.
    """
    models = [models] if isinstance(models, Network | str | os.PathLike) else models
    outputs = [outputs] if isinstance(outputs, str | os.PathLike) else outputs
    paths = [check_output(output, *models, *proofs, data) for output in outputs]
    for path in paths:
        if path.suffix.lower() not in _SUFFIXES:
            raise InputError(f"{path}: a report's name must end in one of {', '.join(_SUFFIXES)}")
    if proofs and not any(path.suffix.lower() == ".html" for path in paths):
        raise InputError("--proof is for the page: give -o with a name that ends in .html")
    networks = [load(model) for model in models]
    results = [_proof(proof, networks) for proof in proofs]
    rows = [None if data is None else rows_for(network, data, target=target, columns=columns) for network in networks]

    subjects = []
    for model, network, own in zip(models, networks, rows, strict=True):
        figures = report(network, data=own.dataset if own else None, **options)
        name = f"network {network.digest[:8]}" if isinstance(model, Network) else os.fspath(model)
        source = f"rows of {own.dataset.name}" if own else ""
        attached = [result for result in results if result["digest"] == network.digest]
        subjects.append(page.Subject(name, figures, page.measured(figures, own), source, attached))
    comparison = Comparison([_summary(subject) for subject in subjects], [subject.report for subject in subjects])
    writers = {".csv": to_csv, ".md": to_markdown, ".html": lambda table: page.render(subjects, table)}
    write_files({path: writers[path.suffix.lower()](comparison.table()) for path in paths})
    return comparison if len(subjects) > 1 else subjects[0].report


def _summary(subject: page.Subject) -> dict[str, Any]:
    merits = {name: getattr(subject.measured, name, None) for name in ("accuracy", "balanced_accuracy")}
    figures = {name: getattr(subject.report, name) for name in _FIGURES}
    return {"model": subject.name, "nodes": subject.report.network.nodes, **merits, **figures}


def _proof(source: Any, networks: Sequence[Network]) -> dict[str, Any]:
    """What the page shows of a proof, which must be about one of these networks."""
    name = "a proof"
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        try:
            source = json.loads(decode(Path(source).read_bytes()))
        except ValueError as error:
            raise InputError(f"{name} is not the output of `lutsmith verify --json` ({error})") from None
    fields = vars(source) if is_dataclass(source) else source
    if not isinstance(fields, Mapping) or not {"claim", "verdict", "digest"} <= set(fields):
        raise InputError(f"{name} is not the output of `lutsmith verify --json`: it lacks a claim, verdict or digest")
    if all(network.digest != fields["digest"] for network in networks):
        raise InputError(f"{name} is about another model, {str(fields['digest'])[:16]}. Run verify again")
    details = {key.replace("_", " "): fields[key] for key in _PROOF_DETAILS if fields.get(key) is not None}
    return {key: fields[key] for key in ("claim", "verdict", "digest")} | {"details": details}
