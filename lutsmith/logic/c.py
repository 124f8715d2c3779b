"""A network as one C99 file: the engine's program as tables, and a small machine that runs it."""

import re
import textwrap
from collections.abc import Iterable
from importlib import resources

import jinja2
import numpy as np

from lutsmith.errors import InputError
from lutsmith.logic.engine_program import LEAF_COEFFICIENTS, strips, voting
from lutsmith.model import Network, ValueHead

_STRIP_BYTES = 16


def source(network: Network, name: str = "core") -> str:
    """The text of the file. Everything that it declares begins with `name`."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise InputError(f"{name!r} cannot name C functions: use letters, digits and underscores, a letter first")
    encoder, (program, comparisons) = network.encoder, voting(network)
    environment = jinja2.Environment(
        trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"numbers": _numbers, "text": _text, "double": float.hex}
    template = environment.from_string(resources.files(__package__).joinpath("c.jinja").read_text("utf-8"))
    return template.render(
        n=name,
        N=name.upper(),
        network=network,
        head=network.head,
        has_values=isinstance(network.head, ValueHead),
        code_type=f"{encoder.code_type.name}_t",
        program=program,
        strips=strips(comparisons, encoder.code_type, _STRIP_BYTES // encoder.code_type.itemsize),
        leaves=LEAF_COEFFICIENTS,
    )


def _numbers(numbers: Iterable[int]) -> str:
    """An initialiser. It ends in a spare 0, since C has no empty arrays."""
    words = [f"{number}," for number in np.ravel(np.asarray(numbers)).tolist()] + ["0"]
    lines = (" ".join(words[start : start + 16]) for start in range(0, len(words), 16))
    return "{\n" + textwrap.indent("\n".join(lines), "    ") + "\n}"


def _text(text: str) -> str:
    """A string literal of the UTF-8 bytes, in which nothing can end the string or form a trigraph."""
    plain = re.compile(rb"[\w .,:;<=>+()\[\]-]")
    parts = (chr(byte) if plain.match(bytes([byte])) else f"\\{byte:03o}" for byte in text.encode(errors="replace"))
    return '"' + "".join(parts) + '"'
