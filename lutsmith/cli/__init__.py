"""The `lutsmith` command: finding the subcommand, and turning errors into messages and exit statuses."""

import contextlib
import importlib
import io
import json
import logging
import os
import pkgutil
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from lutsmith.cli import commands
from lutsmith.errors import InputError, LutsmithError
from lutsmith.progress import log

_INTERRUPTED = 128 + signal.SIGINT


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command line and return its exit status."""
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        with _as_a_program():
            command = typer.main.get_command(_app(arguments[0]))
            status = command.main(arguments, "lutsmith", standalone_mode=False) or 0
        if status != _INTERRUPTED:
            return status
        message = "interrupted"
    except (KeyboardInterrupt, typer.Abort):
        message, status = "interrupted", _INTERRUPTED
    except typer.TyperException as error:
        message, status = f"{error.format_message()} See --help.", InputError.status
    except LutsmithError as error:
        message, status = str(error), error.status
    except OSError as error:
        message, status = f"{error.filename}: {error.strerror}" if error.filename else str(error), InputError.status
    except MemoryError:
        message, status = "the job does not fit in this machine's memory", InputError.status
    print(f"error: {message}", file=sys.stderr)
    if "--json" in arguments:
        print(json.dumps({"error": message}))
    return status


def _app(wanted: str) -> typer.Typer:
    app = typer.Typer(add_completion=False, rich_markup_mode=None, context_settings={"max_content_width": 110})
    app.callback()(_top)
    modules = {module.name.rstrip("_"): module.name for module in pkgutil.iter_modules(commands.__path__)}
    for name in [wanted] if wanted in modules else modules:
        module = importlib.import_module(f"{commands.__name__}.{modules[name]}")
        if hasattr(module, "group"):
            app.add_typer(module.group, name=name)
        else:
            app.command(name)(module.command)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"lutsmith {version('lutsmith')}")
        raise typer.Exit


def _top(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Train networks of lookup tables, build them for an FPGA, and prove what they do."""


@contextlib.contextmanager
def _as_a_program() -> Iterator[None]:
    """Log to standard error, and let SIGTERM and SIGHUP clean up as Ctrl-C does."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The terminal may lack the letters of a user's names.
    with contextlib.ExitStack() as stack:
        handler = logging.StreamHandler(sys.stderr)
        stack.callback(log.setLevel, log.level)
        stack.callback(log.removeHandler, handler)
        log.setLevel(logging.INFO)
        log.addHandler(handler)
        if os.name == "posix" and threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(number) == signal.SIG_DFL:
                    stack.callback(signal.signal, number, signal.signal(number, signal.default_int_handler))
        yield
