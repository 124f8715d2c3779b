"""Writing files so that a failure leaves nothing half-written and harms nothing that was there."""

import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from lutsmith.errors import InputError

PathLike = str | os.PathLike[str]


def check_output(output: PathLike, *inputs: object) -> Path:
    """Refuse, before any work is done, an output that cannot be written or that is one of the inputs.

    Inputs that are not paths to existing files, such as arrays and names, are passed over.
    """
    path = Path(output)
    if path.exists():
        if not path.is_file():
            raise InputError(f"{path} is not a plain file: name a file to write")
        for source in inputs:
            if isinstance(source, str | os.PathLike) and Path(source).exists() and path.samefile(source):
                raise InputError(f"{path} is an input of this command: choose another output")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir():
        raise InputError(f"cannot write {path}: {folder} is not a folder")
    if not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {path}: no permission to write in {folder}")
    return path


@contextmanager
def replacing(output: PathLike) -> Iterator[Path]:
    """Yield a scratch path with the suffix of `output`, which takes its place if the block ends well."""
    path = check_output(output).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{secrets.token_hex(6)}{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, scratch)
        scratch.replace(path)
    except OSError as error:
        if error.filename in (None, str(scratch)):
            error.filename = os.fspath(output)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def write_files(contents: Mapping[Path, str | bytes]) -> None:
    """Write files that belong together. None is replaced until all have been written."""
    with ExitStack() as stack:
        for path, content in contents.items():
            stack.enter_context(replacing(path)).write_bytes(content.encode() if isinstance(content, str) else content)


def write_file(output: PathLike, content: str | bytes) -> Path:
    """Write one file atomically, text as UTF-8."""
    write_files({Path(output): content})
    return Path(output)
