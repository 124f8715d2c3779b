"""Ray for a search: one of our own on loopback, or the user's cluster."""

import contextlib
import logging
import os
import secrets
import signal
import socket
import sys
from collections.abc import Iterator
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

from lutsmith.errors import InputError

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def check_address(address: str) -> None:
    """Refuse an address at which nothing listens. Ray would go on trying it for minutes."""
    if address == "auto":
        return
    try:
        place = urlsplit(f"//{address}")
        if not place.port or "/" in address:
            raise ValueError("it is not HOST:PORT")
        socket.create_connection((place.hostname, place.port), timeout=10).close()
    except (OSError, ValueError) as error:
        raise InputError(f"--address {address}: no Ray head answers there ({error})") from None


@contextlib.contextmanager
def sealed() -> Iterator[None]:
    """Make a Ray that starts in this block listen on loopback alone, and talk to nothing else."""
    # Without the first variable, Ray swaps 127.0.0.1 for the machine's outward address.
    quiet = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    from ray._private import node, ray_constants

    # The API server asks the clouds' metadata services where it runs, even with statistics off. Tune has no use for it.
    with (
        mock.patch.dict(os.environ, quiet),
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        mock.patch.object(node.Node, "start_api_server"),
    ):
        yield


@contextlib.contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Start a Ray or join one, unless this program has done so. Nothing of Ray's goes to standard output."""
    if address is None and "ray" not in sys.modules:  # Ray reads these once. They keep out the machine's other users.
        os.environ.setdefault("RAY_AUTH_MODE", "token")
        os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    import ray

    # Tune's own Ctrl-C handler would wait for running trials, and its loggers write files that nobody reads.
    tune = {"TUNE_DISABLE_SIGINT_HANDLER": "1", "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1", "RAY_AIR_NEW_OUTPUT": "0"}
    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.dict(os.environ, tune))
        stack.enter_context(contextlib.redirect_stdout(sys.stderr))
        if not ray.is_initialized():
            if address is None or urlsplit(f"//{address}").hostname in _LOOPBACK:
                stack.enter_context(sealed())
            stack.callback(ray.shutdown)
            on_termination = signal.getsignal(signal.SIGTERM)
            try:
                own: dict[str, Any] = {} if address else {"include_dashboard": False, "num_gpus": 0}
                ray.init(address or "local", logging_level=logging.ERROR, log_to_driver=False, **own)
            except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
                raise InputError(f"could not {'join' if address else 'start'} Ray: {error}") from None
            with contextlib.suppress(ValueError, TypeError):  # Only the main thread has handlers. Ray's would abort.
                signal.signal(signal.SIGTERM, on_termination)
        yield
