"""`lutsmith eval` of an AIGER file, which holds gates and nothing of what its inputs mean."""

import json
from pathlib import Path

import numpy as np

from lutsmith import data as datasets
from lutsmith.data import Data, Names
from lutsmith.data.metrics import Accuracy, Errors, accuracy, errors
from lutsmith.errors import InputError
from lutsmith.hw import fieldmap
from lutsmith.logic import aiger, engine
from lutsmith.model import ClassHead, Encoder, Feature, Layer, Model, Network, ValueHead, load
from lutsmith.model.heads import Head
from lutsmith.progress import log

_BITS_A_CHUNK = 1 << 25
_WAY_OUT = "Give the model that it came from, or its field map, with --encoder"


def evaluate_aiger(
    path: Path, data: Data, target: str | None, columns: Names | None, encoder: Model | None
) -> Accuracy | Errors:
    """The meaning comes from `encoder`, or else the field map beside the file, or else the shape of the data."""
    graph = aiger.read(path)
    if encoder is None and fieldmap.beside(path).is_file():
        encoder = fieldmap.beside(path)
    if encoder is None:
        data = datasets.load(data, target=target, columns=columns)
        network = _guessed(path, graph, data)
    else:
        network = _from_field_map(Path(str(encoder))) if str(encoder).lower().endswith(".json") else load(encoder)
    head, width = network.head, next(iter(network.output_widths.values()))
    if graph.inputs != network.encoder.width or len(graph.outputs) < width:
        raise InputError(
            f"{path} has {graph.inputs} inputs and {len(graph.outputs)} outputs, but {encoder} describes "
            f"{network.encoder.width} inputs and at least {width} outputs. {_WAY_OUT}"
        )
    rows = datasets.rows_for(network, data, target=target, columns=columns, labelled=True)
    assert rows.labels is not None
    netlist, step = graph.netlist(), max(1, _BITS_A_CHUNK // graph.inputs)
    chunks = (network.encoder.pack(rows.codes[start : start + step]) for start in range(0, len(rows), step))
    numbers = np.concatenate([engine.evaluate(netlist, x)[:, :width] @ (1 << np.arange(width)) for x in chunks])
    if isinstance(head, ClassHead):
        return accuracy(head.names, rows.labels, numbers)
    return errors(rows.labels, head.values((numbers - (numbers >> width - 1 << width))[:, None]))


def _ports_only(features: list[Feature], head: Head, target: str | None = None) -> Network:
    """A network with these ports, and tables that are never used."""
    nodes = len(head.names)
    layer = Layer(np.zeros((nodes, 2), int), np.zeros((nodes, 4), int))
    return Network(Encoder(tuple(features)), (layer,), head).with_notes(target=target)


def _from_field_map(path: Path) -> Network:
    try:
        document = json.loads(path.read_bytes())
        features = [
            Feature(
                field["name"],
                field["width"],
                () if field["kind"] == "category" else (1,),
                field["kind"],
                field["signed"],
                field["scale"],
                tuple(sorted(field["categories"] or (), key=lambda name: field["categories"][name])),
                field["missing_code"] is not None,
            )
            for field in document["fields"]
        ]
        if document["classes"]:
            return _ports_only(features, ClassHead(document["classes"]), document.get("target"))
        fields = document["outputs"]["action"]
        names, scales, zeros = (tuple(field[key] for field in fields) for key in ("name", "scale", "zero"))
        words = np.full((len(fields), 2), -(1 << fields[0]["width"] - 1))
        return _ports_only(features, ValueHead(names, words, scales, zeros), document.get("target"))
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path} is not a field map ({type(error).__name__}: {error}). {_WAY_OUT}") from None


def _guessed(path: Path, graph: aiger.Aig, dataset: datasets.Dataset) -> Network:
    """Equal unsigned fields and classes numbered from 0, as in the plain format, if the data can be that."""
    x, y = dataset.whole, dataset.y
    refusal = InputError(f"{path} has no field map ({fieldmap.beside(path).name}) beside it. {_WAY_OUT}")
    if not isinstance(x, np.ndarray) or x.ndim != 2 or dataset.labels().dtype.kind not in "iu":
        raise refusal
    assert y is not None
    width, spare = divmod(graph.inputs, x.shape[1])
    if spare or not width or (x != np.floor(x)).any() or min(x.min(), y.min()) < 0 or int(x.max()) >> width:
        raise refusal
    named = sum(name.startswith("label") for name in graph.output_names.values())
    classes = max(2, int(y.max()) + 1, 2 ** (named - 1) + 1 if named else 0)
    log.warning("%s has no field map. Taking fields of %d unsigned bits, and %d classes from 0", path, width, classes)
    return _ports_only([Feature(str(i), width, (1,)) for i in range(x.shape[1])], ClassHead(tuple(range(classes))))
