"""The build cache: folders named by a hash of all that went into them."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import platformdirs


def root() -> Path:
    """The user's cache for lutsmith, or the folder that LUTSMITH_CACHE names. It is safe to delete."""
    return Path(os.environ.get("LUTSMITH_CACHE") or platformdirs.user_cache_path("lutsmith")).absolute()


def folder(kind: str, key: Iterable[str | bytes], build: Callable[[Path], object]) -> Path:
    """The folder that `build` fills for this key, built now unless it is cached. Do not write in it.

    A build runs in a folder of its own and is published by one rename. So two builds at once do not meet,
    and a failed or interrupted one leaves nothing.
    """
    digest = hashlib.sha256()
    for part in key:
        digest.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    entry = root() / kind / digest.hexdigest()[:32]
    if not entry.is_dir():
        entry.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="partial-", dir=entry.parent) as scratch:
            work = Path(scratch) / "work"
            work.mkdir()
            build(work)
            try:
                work.rename(entry)
            except OSError:
                if not entry.is_dir():
                    raise
    return entry
