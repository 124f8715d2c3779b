"""Data sets known by name."""

import gzip
import importlib.util
import os
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lutsmith.data.dataset import Dataset
from lutsmith.errors import InputError
from lutsmith.model import Image
from lutsmith.progress import Update, progress
from lutsmith.tools import cache

_TIMEOUT_SECONDS = 30
_FILES = ("train-images-idx3-ubyte", "train-labels-idx1-ubyte", "t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte")


@dataclass(frozen=True)
class Download:
    """Where a set's four IDX files are published, and the SHA-256 of each as it is there."""

    url: str
    hashes: tuple[str, ...]


DOWNLOADS = {
    "mnist": Download(
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        (
            "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
            "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
            "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
            "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
        ),
    ),
    "fashion-mnist": Download(
        "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
        (
            "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
            "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
            "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
            "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
        ),
    ),
}
NAMES = ("digits", *DOWNLOADS)
SYSTEM_FOLDER = Path("/usr/share/datasets")  # Debian's dataset-fashion-mnist installs there.


def load(name: str, test_only: bool = False) -> Dataset:
    """A named set with its test split, or that split alone."""
    if name == "digits":
        digits = _digits()
        return digits.test if test_only and digits.test else digits
    test = _idx_pair(name, *_FILES[2:])
    return test if test_only else replace(_idx_pair(name, *_FILES[:2]), test=test)


def _digits() -> Dataset:
    """The 8 × 8 digits of Alpaydin and Kaynak, with a fifth of each class held out."""
    # Read in place, since importing scikit-learn takes longer than all the rest of `predict`.
    spec = importlib.util.find_spec("sklearn")
    assert spec and spec.origin
    rows = np.loadtxt(Path(spec.origin).parent / "datasets/data/digits.csv.gz", delimiter=",", dtype=np.uint8)
    x, y = rows[:, :-1], rows[:, -1].astype(np.int64)
    order = np.random.RandomState(0).permutation(len(y))  # This generator's stream never changes.
    held = np.zeros(len(y), bool)
    held[order[np.argsort(y[order], kind="stable")][::5]] = True
    return Dataset("digits", x[~held], y[~held], Image(8, 8), Dataset("digits", x[held], y[held], Image(8, 8)))


def _idx_pair(name: str, images: str, labels: str) -> Dataset:
    x, y = (
        _read_idx(find(name, images) or _fetch(name, images), 3),
        _read_idx(find(name, labels) or _fetch(name, labels), 1),
    )
    if len(x) != len(y):
        raise InputError(f"{name}: {images} has {len(x)} pictures, but {labels} has {len(y)} labels")
    return Dataset(name, x.reshape(len(x), -1), y.astype(np.int64), Image(x.shape[1], x.shape[2]))


def find(name: str, file: str = _FILES[0]) -> Path | None:
    """A set's file if it is on this machine, packed or not."""
    own = [Path(folder).expanduser() for folder in [os.environ.get("LUTSMITH_DATA")] if folder]
    folders = (*own, cache.root() / "data", SYSTEM_FOLDER)
    paths = (folder / name / f"{file}{suffix}" for folder in folders for suffix in (".gz", ""))
    return next((path for path in paths if path.is_file()), None)


def _fetch(name: str, file: str) -> Path:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    url, known = f"{DOWNLOADS[name].url}{file}.gz", DOWNLOADS[name].hashes[_FILES.index(file)]
    try:
        with progress(f"Downloading {url}", 1) as update:
            downloader = pooch.HTTPDownloader(_Bar(update), chunk_size=1 << 16, timeout=_TIMEOUT_SECONDS)
            return Path(
                pooch.retrieve(url, f"sha256:{known}", f"{file}.gz", cache.root() / "data" / name, None, downloader)
            )
    except (OSError, ValueError) as error:
        cause = "it does not match its hash" if "hash of downloaded file" in str(error) else str(error)
        raise InputError(
            f"could not download {url}: {cause}. To work offline, put the files in $LUTSMITH_DATA/{name}/"
        ) from None


@dataclass
class _Bar:
    """What pooch asks of a progress bar."""

    show: Update
    total: int = 0
    done: int = 0

    def update(self, count: int) -> None:
        self.done += count
        self.show(min(0.99, self.done / self.total) if self.total else 0)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        self.show(1)


def _read_idx(path: Path, dimensions: int) -> np.ndarray:
    try:
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        magic, *shape = np.frombuffer(content, ">u4", 1 + dimensions).tolist()
        if magic != 0x800 + dimensions:
            raise ValueError("it has another header")
        return np.frombuffer(content, np.uint8, offset=4 + 4 * dimensions).reshape(shape).copy()
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError) as error:
        raise InputError(f"{path} is not an IDX file, or was cut short ({error}). Delete or replace it") from None
