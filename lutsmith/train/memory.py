"""Refusing a job that cannot fit in memory."""

import os

from lutsmith.errors import InputError


def check_memory(size: int, what: str, way_out: str) -> None:
    """Refuse `size` bytes if they are over three quarters of the machine's memory."""
    total = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if size > 0.75 * total:
        raise InputError(
            f"{what} needs {size / 2**30:,.0f} GiB of memory, and this machine has {total / 2**30:,.0f}. {way_out}"
        )
