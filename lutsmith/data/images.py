"""Pictures: folders of them, and their planes."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lutsmith.data import limits
from lutsmith.data.dataset import Dataset
from lutsmith.errors import InputError, unknown
from lutsmith.model import Image
from lutsmith.model.limits import check
from lutsmith.progress import log, progress

if TYPE_CHECKING:
    import PIL.Image

COLOURS = ("red", "green", "blue")
SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm")

_DERIVED = ("grey", "brightness", "saturation")
_CHUNK = 1024


def image_of(shape: tuple[int, ...]) -> Image | None:
    """The picture in one row of an array, shaped (height, width) or (height, width, planes)."""
    if len(shape) not in (2, 3):
        return None
    height, width, planes = (*shape, 1)[:3]
    return Image(height, width, {1: ("grey",), 3: COLOURS}.get(planes, tuple(f"plane{i}" for i in range(planes))))


def load_folder(folder: Path) -> Dataset:
    """A folder for each class, or pictures without labels. Folders `train` and `test` are the two splits."""
    if (folder / "train").is_dir() and (folder / "test").is_dir():
        train = load_folder(folder / "train")
        return Dataset(str(folder), train.whole, train.y, train.image, load_folder(folder / "test"))
    files = [path for path in sorted(folder.rglob("*")) if path.is_file() and not _is_hidden(path.relative_to(folder))]
    paths = [path for path in files if path.suffix.lower() in SUFFIXES]
    if not paths:
        raise InputError(f"a folder without pictures ({', '.join(SUFFIXES)})")
    if others := sorted(set(files) - set(paths)):
        log.warning("Passing over %d file(s) that are not pictures, such as %s", len(others), others[0])
    loose = [path for path in paths if path.parent == folder]
    if 0 < len(loose) < len(paths):
        raise InputError(f"{loose[0].name} is in no class's folder, as the other pictures are. Move it")
    classes = [path.relative_to(folder).parts[0] for path in paths]
    numbered = all(name.isdecimal() and name == str(int(name)) for name in classes)
    y = None if loose else np.array(list(map(int, classes))) if numbered else np.array(classes, object)
    return Dataset(str(folder), np.array([path.absolute() for path in paths], object), y, _usual_image(paths))


def load_picture(path: Path) -> Dataset:
    return Dataset(str(path), np.array([path], object), None, _usual_image([path]))


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") or part in ("__MACOSX", "Thumbs.db", "desktop.ini") for part in path.parts)


def _usual_image(paths: list[Path]) -> Image:
    """The commonest size among the pictures, shrunk to the limit; in colour if any of them is."""
    sizes: Counter[tuple[int, int]] = Counter()
    is_grey = True
    for path in paths[:: max(1, len(paths) // 500)]:
        with _opened(path) as picture:
            sizes[picture.size] += 1
            colours = np.asarray(picture.resize((16, 16)).convert("RGB"))
            is_grey &= bool((colours == colours[..., :1]).all())
    size = sizes.most_common(1)[0][0]
    width, height = (max(1, round(side * min(1, limits.IMAGE_SIDE / max(size)))) for side in size)
    return Image(height, width, ("grey",) if is_grey else COLOURS)


@contextmanager
def _opened(path: Path) -> Iterator["PIL.Image.Image"]:
    """A picture the right way up, with eight bits a plane, and on white where it is transparent."""
    import PIL.Image
    import PIL.ImageOps

    try:
        with PIL.Image.open(path) as file:
            picture = PIL.ImageOps.exif_transpose(file)
            if picture.mode.startswith("I"):
                picture = PIL.Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
            if picture.has_transparency_data:
                picture = PIL.Image.alpha_composite(
                    PIL.Image.new("RGBA", picture.size, "white"), picture.convert("RGBA")
                )
            yield picture.convert("RGB")
    except (OSError, ValueError, SyntaxError, PIL.Image.DecompressionBombError) as error:
        raise InputError(f"{path} cannot be read as a picture ({error})") from None


def pixels(dataset: Dataset, image: Image) -> np.ndarray:
    """A set's pictures as rows (rows, height * width * planes) of this image's size and planes."""
    assert isinstance(dataset.whole, np.ndarray) and dataset.image
    rows = dataset.own(dataset.whole)
    if dataset.planes_first:
        rows = rows.reshape(len(rows), len(dataset.image.planes), -1).swapaxes(1, 2).reshape(rows.shape)
    if rows.ndim == 2 and dataset.image == image:
        return rows
    check("pixels", len(rows) * int(np.prod(image.shape)), limits.ARRAY_BYTES)
    if rows.ndim == 2 and dataset.image.shape[:2] != image.shape[:2]:
        raise InputError(
            f"the model takes pictures of {image.height} × {image.width}, {int(np.prod(image.shape))} features, "
            f"but the data has {dataset.image.height} × {dataset.image.width}, {rows.shape[1]} features"
        )
    result = np.empty((len(rows), *image.shape), rows.dtype if rows.ndim == 2 else np.uint8)
    with progress("Preparing pictures", len(rows)) as update:
        for start in range(0, len(rows), _CHUNK):
            part = rows[start : start + _CHUNK]
            if rows.ndim == 2:
                source, planes = part.reshape(-1, *dataset.image.shape), dataset.image.planes
            else:
                source, planes = np.stack([_read(path, image) for path in part]), COLOURS
            for index, plane in enumerate(image.planes):
                result[start : start + _CHUNK, ..., index] = _plane(source, planes, plane)
            update(start + len(part))
    return result.reshape(len(rows), int(np.prod(image.shape)))


def _read(path: Path, image: Image) -> np.ndarray:
    with _opened(path) as picture:
        return np.asarray(picture.resize((image.width, image.height)))


def _plane(source: np.ndarray, planes: tuple[str, ...], name: str) -> np.ndarray:
    """Brightness and saturation are the V and S of HSV. Grey is the luma of ITU-R BT.601."""
    if name in planes:
        return source[..., planes.index(name)]
    if planes != COLOURS or name not in _DERIVED:
        raise unknown("plane", name, planes + _DERIVED if planes == COLOURS else planes)
    is_whole, brightness = source.dtype.kind != "f", source.max(axis=-1).astype(np.float64)
    if name == "brightness":
        return brightness
    if name == "grey":
        plane = source @ np.array([0.299, 0.587, 0.114])
    else:
        plane = (brightness - source.min(axis=-1)) / np.where(brightness, brightness, 1) * (255 if is_whole else 1)
    return plane.round() if is_whole else plane
