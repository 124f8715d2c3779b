"""The errors that lutsmith raises on purpose. The command line prints them without a traceback."""

import difflib
import importlib.util
from collections.abc import Iterable


class LutsmithError(Exception):
    """A job could not be done. `status` is the exit status of the command."""

    status = 1


class InputError(LutsmithError, ValueError):
    """The user's input is wrong. The message names the thing, the cause and the way out."""

    status = 2


class ToolError(LutsmithError):
    """An outside program failed."""


class ToolTimeout(ToolError):
    """An outside program ran past its time limit and was stopped."""


def unknown(what: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among the known ones, with the nearest of them."""
    names = [str(item) for item in known]
    nearest = difflib.get_close_matches(str(name), names, n=1)
    hint = f' Did you mean "{nearest[0]}"?' if nearest else ""
    listed = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    return InputError(f'unknown {what} "{name}".{hint} Choose from: {listed}')


def require_extra(extra: str, *modules: str) -> None:
    """Refuse to go on unless the modules of an optional extra are installed."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise InputError(f'this needs {module}, which is not installed: pip install "lutsmith[{extra}]"')
