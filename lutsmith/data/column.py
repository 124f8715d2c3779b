"""One column of a table, and what it means: decided once for every format, from all of its rows."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lutsmith.data import spelling
from lutsmith.errors import InputError
from lutsmith.progress import log

Meaning = Literal["number", "date", "category"]

_MOST_RESPELLED = 20_000
_ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|index|idx|key|no|nr|number|row|rowid|uuid|#)\.?$)|[a-z](Id|ID)$")
_UNNAMED = re.compile(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__")


@dataclass(frozen=True, eq=False)
class Column:
    """`cells` holds numbers with NaN for a gap, or trimmed text without nulls.

    `declared` is the meaning that the file's own types give. `decimal` is the mark that the rest of the file uses.
    """

    name: str
    cells: np.ndarray | pa.Array
    declared: Meaning | None = None
    decimal: spelling.Decimal = "."

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def meaning(self) -> Meaning:
        """A column of numbers with a few stray words is still one of numbers, and reading it names the first word."""
        if self.declared or self._plain_numbers is not None:
            return self.declared or "number"
        index, words = self._dictionary
        counts = np.bincount(index, minlength=len(words)) * ~spelling.matches(words, spelling.MISSING_NUMBER)
        if not counts.any():
            return "category"
        if _mostly(~np.isnan(self._spelled_numbers[0]), counts):
            return "number"
        return "date" if _mostly(spelling.matches(words, spelling.DATE), counts) else "category"

    def numbers(self) -> np.ndarray:
        """The cells as numbers, with NaN for a gap."""
        if self._plain_numbers is not None:
            if self.declared == "date":
                raise InputError(f'column "{self.name}" holds dates, not numbers')
            return self._plain_numbers
        doubt = "a decimal or a number of thousands. Save the file without thousands separators, as CSV with commas"
        return self._checked(*self._spelled_numbers, "a number", doubt)

    def seconds(self) -> np.ndarray:
        """The cells as seconds since 1970, with NaN for a gap. Numbers must look like such seconds."""
        if (numbers := self._plain_numbers) is not None:
            # A spreadsheet's day count and 20241231 are below this range, and milliseconds above it.
            unlikely = ((abs(numbers) < 1e8) | (abs(numbers) > 1e11)) & (self.declared != "date")
            for row in np.flatnonzero(unlikely)[:1]:
                raise InputError(f'column "{self.name}": row {row + 1} holds {self.cells[row]}, not a date')
            return numbers
        return self._checked(*self._spelled_dates, "a date", "day first or month first. Write dates as 2024-12-31")

    @cached_property
    def words(self) -> tuple[np.ndarray, list[str]]:
        """The cells as categories: each row's index into the distinct words, or -1 for a gap; and those words."""
        if isinstance(self.cells, np.ndarray):
            distinct, index = np.unique(self.cells, return_inverse=True)
            words, is_gap = [spelling.of_number(number) for number in distinct.tolist()], distinct != distinct
        else:
            index, text = self._dictionary
            words, is_gap = text.to_pylist(), spelling.matches(text, spelling.MISSING)
        usual = self._usual_spellings(words, np.bincount(index))
        kept = ~is_gap & (usual == np.arange(len(words)))
        renumbered = np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)[usual]
        return renumbered[index], [word for word, keep in zip(words, kept, strict=True) if keep]

    def _usual_spellings(self, words: list[str], counts: np.ndarray) -> np.ndarray:
        """For each word, the commonest that is loosely the same. Short codes such as "Aa" and "AA" stay apart."""
        usual, first = np.arange(len(words)), dict[str, int]()
        if len(words) <= _MOST_RESPELLED:
            for word in sorted(range(len(words)), key=lambda word: (-counts[word], words[word])):
                key = spelling.loosely(words[word])
                usual[word] = first.setdefault(key, word) if len(key) > 2 or key == "no" else word
        if respelled := [f"{words[a]!r} as {words[b]!r}" for a, b in enumerate(usual) if a != b]:
            log.warning('column "%s": reading %s', self.name, ", ".join(respelled[:8]))
        return usual

    def labels(self) -> np.ndarray:
        """The cells as a target: whole numbers, real numbers or text. A gap is refused."""
        is_text = not isinstance(self.cells, np.ndarray)
        if self.meaning == "number" and not (is_text and spelling.matches(self.cells, r"(?i)^(0\d|t|f)").any()):
            labels = self.numbers()
            gaps = ~np.isfinite(labels)
            if labels.dtype.kind == "f" and (np.abs(labels) < 2**53).all() and (labels == np.floor(labels)).all():
                labels = labels.astype(np.int64)
        else:
            index, words = self.words
            labels, gaps = np.array([*words, ""], object)[index], index < 0
        for row in np.flatnonzero(gaps)[:1]:
            held = f' (it holds "{self.cells[row]}")' if str(self.cells[row]) else ""
            raise InputError(f'column "{self.name}": row {row + 1} has no label{held}. Give it one, or delete the row')
        return labels

    def uselessness(self, meaning: Meaning) -> str | None:
        """Why a network should not read this column, if there is a reason."""
        if _UNNAMED.fullmatch(self.name):
            return "it has no name, as an index has none"
        if meaning == "category":
            index, words = self.words
            filled, is_constant = int((index >= 0).sum()), bool((index == index[0]).all())
            is_identifier = len(words) > max(filled / 2, 20) or len(words) == len(self) > 5
        else:
            numbers = self.seconds() if meaning == "date" else self.numbers()
            filled, is_constant = int((numbers == numbers).sum()), bool((numbers == numbers[0]).all())
            is_identifier = meaning == "number" and self._counts_rows(numbers)
        return "empty" if not filled else "constant" if is_constant else "an identifier" if is_identifier else None

    def _counts_rows(self, numbers: np.ndarray) -> bool:
        """Whether these are distinct whole numbers that are named like an identifier, or that leave out none."""
        is_run = len(numbers) >= 20 and float(numbers.max()) - float(numbers.min()) == len(numbers) - 1
        if not (is_run or _ID_NAME.search(self.name)) or (numbers != np.floor(numbers)).any():
            return False
        return len(np.unique(numbers)) >= len(numbers) * (1 if is_run else 0.9)

    @cached_property
    def _plain_numbers(self) -> np.ndarray | None:
        return self.cells if isinstance(self.cells, np.ndarray) else spelling.plain_numbers(self.cells, self.decimal)

    @cached_property
    def _dictionary(self) -> tuple[np.ndarray, pa.Array]:
        encoded = pc.dictionary_encode(self.cells)
        return np.from_dlpack(encoded.indices), encoded.dictionary

    @cached_property
    def _spelled_numbers(self) -> tuple[np.ndarray, np.ndarray]:
        return spelling.numbers(self._dictionary[1], self.decimal)

    @cached_property
    def _spelled_dates(self) -> tuple[np.ndarray, np.ndarray]:
        return spelling.seconds(self._dictionary[1])

    def _checked(self, numbers: np.ndarray, doubtful: np.ndarray, what: str, doubt: str) -> np.ndarray:
        """Each row's number from those of the distinct words, unless a word is neither that nor a gap."""
        index, words = self._dictionary
        wrong = np.isnan(numbers)
        wrong[wrong] = ~spelling.matches(spelling.select(words, wrong), spelling.MISSING_NUMBER)
        for faults, cause in ((wrong, f"not {what}"), (doubtful, f"which could be {doubt}")):
            for row in np.flatnonzero(faults[index])[:1]:
                raise InputError(f'column "{self.name}": row {row + 1} holds "{str(self.cells[row])[:80]}", {cause}')
        return numbers[index]


def _mostly(fits: np.ndarray, counts: np.ndarray) -> bool:
    """Whether the distinct words that do not fit look like slips. In "0, 1, 2, 3+" the last one does not."""
    good, bad = counts[fits & (counts > 0)], counts[~fits & (counts > 0)]
    if good.sum() <= bad.sum():
        return False
    if len(good) > 10:
        return len(bad) <= 3 or bad.sum() <= counts.sum() / 10
    return bad.sum() <= max(1, min(4, counts.sum() / 20))
