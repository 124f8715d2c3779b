"""Numbers, dates and gaps as people spell them, read from whole columns of text at once.

Arrow imports pandas whenever it meets a Python scalar or list, which would double the time of a small `predict`.
So the code here gives it only its own arrays and options.
"""

import re
import unicodedata
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Decimal = Literal[".", ",", "either"]

MISSING = r"(?i)^(|\?|na|n/a|nan|nat|null|<na>|#n/a|\\n)$"
MISSING_NUMBER = rf"{MISSING}|^(none|nil|missing|n\.a\.|\.|[-–—]+)$"

_POINT = r"(?i)^[+-]?(((\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf|infinity)%?$"
_COMMA = r"(?i)^[+-]?(((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?|,\d+)(e[+-]?\d+)?|inf|infinity)%?$"
_TIDYING = (
    (r"^([-+(−]?) ?[$€£¥₹][ \x{a0}]?|[ \x{a0}][$€£¥₹]$|[€£]$", r"\1"),
    (r"^\((.*)\)$|^[−–](.*)$", r"-\1\2"),
    (r"[ \x{a0}\x{202f}\x{2009}'\x{2019}](\d{3}|%)", r"\1"),
    (r"(?i)^true$", "1"),
    (r"(?i)^false$", "0"),
)

DATE = (
    r"(?i)^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d|\d{4})|\d\d?[- ]MONTH[- ,]+\d{2,4}|MONTH \d\d?,? \d{4})"
)
DATE = DATE.replace("MONTH", r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?") + r"([T ,]+\d\d?:\d\d.*)?$"
_PROBE = 100
_STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d–—", "''\"\"--")
_SHORT_DATE = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{2,4})"


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    """Which cells match a regular expression."""
    if not len(text):
        return np.zeros(0, bool)
    return np.from_dlpack(pc.match_substring_regex(text, pattern).cast(pa.uint8())).astype(bool)


def select(text: pa.Array, keep: np.ndarray) -> pa.Array:
    """The cells where `keep` is true."""
    if keep.all():
        return text
    bits = pa.py_buffer(np.packbits(keep, bitorder="little"))
    return text.filter(pa.Array.from_buffers(pa.bool_(), len(keep), [None, bits]))


def decimal_mark(text: pa.Array, default: Decimal) -> Decimal:
    """The mark of most of the cells that can be read in only one way."""
    tidy = _tidy(text)
    lead = int(matches(tidy, _POINT).sum()) - int(matches(tidy, _COMMA).sum())
    return "." if lead > 0 else "," if lead < 0 else default


def plain_numbers(text: pa.Array, decimal: Decimal) -> np.ndarray | None:
    """The quick way, for a column that holds only gaps and numbers as programs write them. None for any other."""
    if len(text) > _PROBE and plain_numbers(text[:_PROBE], decimal) is None:  # Failing is slow, so fail early.
        return None
    if decimal != ".":
        if matches(text, "[.]" if decimal == "," else "[.,]").any():
            return None
        text = pc.replace_substring(text, ",", ".")
    known = np.from_dlpack(pc.binary_length(text)) > len("missing")
    known[~known] = ~matches(select(text, ~known), MISSING_NUMBER)
    result = np.full(len(text), np.nan)
    try:
        result[known] = np.from_dlpack(select(text, known).cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    return result


def numbers(text: pa.Array, decimal: Decimal) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's number or NaN, and which cells have two readings, as "1,234" has when the mark is not known."""
    result, doubtful = np.full(len(text), np.nan), np.zeros(len(text), bool)
    decimal = decimal_mark(text, decimal)
    text = _tidy(text)
    valid = matches(text, _COMMA if decimal == "," else _POINT)
    if decimal == "either":
        doubtful = valid & matches(text, "[.,]")
    text = pc.replace_substring_regex(select(text, valid), "[.]" if decimal == "," else ",", "")
    text = pc.replace_substring(pc.replace_substring(text, ",", "."), "%", "e-2")
    result[valid] = np.from_dlpack(pc.replace_substring_regex(text, r"(?i)(e.*)e-2", r"\1").cast(pa.float64()))
    return result, doubtful


def _tidy(text: pa.Array) -> pa.Array:
    """Without currency signs and spaces between thousands, with plain minus signs, and with booleans as 0 and 1."""
    if matches(text, r"[^-+0-9.,eE]").any():
        for pattern, replacement in _TIDYING:
            text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def seconds(text: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's date as seconds since 1970 in UTC or NaN, and which cells have two readings, as "01/02/2024" has."""
    import pandas as pd

    def read(order: str) -> np.ndarray:
        cells = pc.replace_substring_regex(text, _SHORT_DATE + r"\b", order)
        cells = pc.replace_substring_regex(cells, r"^!(\d\d?)/(\d\d?)/(\d{4})", r"\3-\2-\1")
        cells = pc.replace_substring_regex(cells, r"^!(\d\d?)/(\d\d?)/([0-5]\d|6[0-8])", r"20\3-\2-\1")
        cells = pc.replace_substring_regex(cells, r"^!(\d\d?)/(\d\d?)/(\d\d)", r"19\3-\2-\1")
        series = cells.to_pandas().where(matches(text, DATE))
        dates = pd.to_datetime(series, format="ISO8601", utc=True, errors="coerce").dt.as_unit("us")
        others = dates.isna() & series.notna() & ~matches(cells, r"^\d{4}-(1[3-9]|[2-9]\d)")
        dates[others] = pd.to_datetime(series[others], format="mixed", utc=True, errors="coerce").dt.as_unit("us")
        return seconds_of(dates.dt.tz_localize(None).to_numpy())

    day_first = read(r"!\1/\2/\3")
    if not matches(text, _SHORT_DATE).any():
        return day_first, np.zeros(len(text), bool)
    month_first = read(r"!\2/\1/\3")
    lead = int(np.isnan(month_first).sum()) - int(np.isnan(day_first).sum())
    if not lead and not matches(text, r"^\d\d?[-/]").any():
        lead = 1  # No country writes the month first between dots.
    chosen = month_first if lead < 0 else day_first
    return chosen, (lead == 0) & ~np.isnan(chosen) & (day_first != month_first)


def seconds_of(dates: np.ndarray) -> np.ndarray:
    """NumPy dates as seconds since 1970, and NaN for a missing one."""
    return (dates.astype("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def loosely(word: str) -> str:
    """A word without what retyping changes: letter case, underscores for spaces, curly quotes, a final full stop."""
    word = unicodedata.normalize("NFKC", word).casefold().translate(_STRAIGHT)
    return re.sub(r"[\s_]+", " ", word).strip().removesuffix(".")


def of_number(number: float) -> str:
    """A number as the name of a category: 3.0 is "3"."""
    return str(int(number)) if abs(number) < 2**63 and number == int(number) else str(number)
