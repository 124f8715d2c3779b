"""Finding what the user names: features, classes, categories, outputs and values."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime

from lutsmith.errors import InputError, unknown
from lutsmith.model import Feature


def position(what: str, name: object, known: Sequence[str]) -> int:
    """Where a name is among the known ones. If just one of them differs only in case, or as 1.0 from 1, it is meant."""
    if str(name) in known:
        return known.index(str(name))
    alike = [index for index, other in enumerate(known) if _loosely(other) == _loosely(str(name))]
    if len(alike) != 1:
        raise unknown(what, name, known)
    return alike[0]


def number(text: str) -> float:
    """The number that the text is, or NaN."""
    try:
        return float(text)
    except ValueError:
        return math.nan


def value(feature: Feature, word: str) -> float:
    """A number of a feature as the user writes it. A date is in ISO 8601, and in UTC unless it says otherwise."""
    if feature.kind == "date" and word.strip("+-") != "inf":
        try:
            moment = datetime.fromisoformat(word)
        except ValueError:
            raise InputError(f'"{feature.name}" holds dates, and "{word}" is not one like 2024-01-31') from None
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    result = {"true": 1.0, "false": 0.0}.get(word.casefold(), number(word))
    if math.isnan(result):
        raise InputError(f'"{feature.name}" holds numbers, and "{word}" is not one')
    return result


def _loosely(name: str) -> str | float:
    return number(name) if math.isfinite(number(name)) else name.strip().casefold()
