"""Data: named sets, tables, arrays and folders of images, and the encoder that fits them."""

from lutsmith.data.dataset import Dataset
from lutsmith.data.encoding import ColumnEncoding, Encoding
from lutsmith.data.fit import fit_encoder, notes
from lutsmith.data.rows import Rows, rows_for, values
from lutsmith.data.sources import Data, Names, load

__all__ = [
    "ColumnEncoding",
    "Data",
    "Dataset",
    "Encoding",
    "Names",
    "Rows",
    "fit_encoder",
    "load",
    "notes",
    "rows_for",
    "values",
]
