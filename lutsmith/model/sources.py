"""Where a model comes from: a file, or the name of one that ships with lutsmith."""

from pathlib import Path

from lutsmith.errors import InputError
from lutsmith.files import PathLike
from lutsmith.model import file, limits, plain
from lutsmith.model.network import Network

Model = Network | PathLike

_SHIPPED = Path(__file__).parent / "shipped"


def shipped() -> dict[str, Path]:
    """The models that ship with lutsmith, by name."""
    return {path.stem: path for path in sorted(_SHIPPED.glob("*.safetensors"))}


def load(model: Model) -> Network:
    """The network in a model file or a plain `.npz`, or a shipped one by name. A Network is returned as it is."""
    if isinstance(model, Network):
        return model
    path = Path(model)
    if not path.is_file():
        if str(model) not in shipped():
            cause = "a folder, not a model file" if path.is_dir() else "no such model file"
            raise InputError(f"{model}: {cause}. Shipped models: {', '.join(shipped()) or 'none'}")
        path = shipped()[str(model)]
    try:
        limits.check("bytes", path.stat().st_size, limits.MODEL_BYTES)
        return plain.read(path) if path.suffix.lower() == ".npz" else file.read(path)
    except InputError as error:
        raise InputError(f"{model}: {error}") from None
