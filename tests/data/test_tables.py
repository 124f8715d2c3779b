"""One small table, saved in many ways, must always read the same."""

import gzip
from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from lutsmith import data
from lutsmith.data import limits, sources
from lutsmith.errors import InputError

HEADER = ["size", "price", "town", "day", "sold", "grade"]
ROWS = [
    [
        i % 7 - 2,
        999.25 + 40.5 * (i % 11),
        ["Köln", "San José", "Bath"][i % 3],
        date(2024, 1 + i % 12, 1 + i),
        i % 4 == 0,
        "ab"[i % 2],
    ]
    for i in range(24)
]
FRAME = pd.DataFrame(ROWS, columns=HEADER)
CLEAN = FRAME.to_csv(index=False)
BODY = CLEAN.split("\n", 1)[1]


def seen(source, **options):
    dataset = data.load(source, target="grade", **options)
    encoder = data.fit_encoder(dataset)
    return encoder, data.values(dataset, encoder).tolist(), dataset.y.tolist()


def spelled(column, spell, **options):
    return FRAME.assign(**{column: FRAME[column].map(spell)}).to_csv(index=False, **options)


@pytest.fixture
def save(tmp_path):
    def write(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.fixture
def clean(save):
    return seen(save(CLEAN, "clean.csv"))


def test_the_clean_file(clean):
    encoder, values, labels = clean
    assert [f.kind for f in encoder.features] == ["integer", "real", "category", "date", "integer"]
    assert encoder.features[2].categories == ("Bath", "Köln", "San José")
    assert (values[0], labels[:2]) == ([-2, 999.25, 1, 1_704_067_200, 1], ["a", "b"])


SAVED = {
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "bars": FRAME.to_csv(index=False, sep="|"),
    "semicolons": FRAME.to_csv(index=False, sep=";"),
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "spaces": FRAME.to_csv(index=False, sep=" "),
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "cp1252": CLEAN.encode("cp1252"),
    "UTF-16": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "spaces before quotes": FRAME.to_csv(index=False, quoting=1).replace(",", ", "),
    "title": "Sales; 2024 | final, really\nBy me\n\n" + CLEAN,
    "padded title": "Sales,,,,,\n,,,,,\n" + CLEAN,
    "Excel's hint": "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
    "empty rows": CLEAN.replace("b\n", "b\n\n,,,,,\n  \n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "rows that end in a comma": ",".join(HEADER) + "\n" + BODY.replace("\n", ",\n"),
    "index": FRAME.to_csv(),
    "index of R": FRAME.to_csv(index_label=False),
    "named index": FRAME.to_csv(index_label="n"),
    "no last line break": CLEAN.strip(),
    "thousands": spelled("price", "{:,.2f}".format),
    "dollars": spelled("price", "${:,.2f}".format),
    "euros": spelled("price", lambda p: f"{p:,.2f} €".translate(str.maketrans(",.", ".,")), sep=";"),
    "accounting": spelled("size", lambda s: f"({-s})" if s < 0 else f"+{s}"),
    "percent": spelled("size", "{:.0%}".format),
    "retyped words": CLEAN.replace("Bath", "BATH.", 1).replace("José", "Jose\u0301", 1),
    "whole floats": spelled("size", float),
    "capital booleans": spelled("sold", lambda sold: str(sold).upper()),
    "day first": spelled("day", "{:%d/%m/%Y}".format),
    "month first": spelled("day", "{:%m/%d/%y}".format),
    "dots": spelled("day", "{:%d.%m.%Y}".format),
    "month names": spelled("day", "{:%b %d, %Y}".format),
    "time zones": spelled("day", "{}T02:00:00+02:00".format),
}


@pytest.mark.parametrize("way", SAVED)
def test_ways_of_saving_text(save, clean, way):
    assert seen(save(SAVED[way])) == clean


def test_other_formats(save, clean, tmp_path):
    FRAME.set_index(FRAME.index[::-1].astype(str)).to_parquet(tmp_path / "table.parquet")
    with xlsxwriter.Workbook(tmp_path / "table.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
        book.add_worksheet("Notes").write(0, 0, "Read me")
        sheet = book.add_worksheet("Data")
        for index, row in enumerate([["Sales"], [], HEADER, *ROWS]):
            sheet.write_row(index, 1, row)
    kinds = ["integer", "REAL", "{Bath, Köln, 'San José'}", "date yyyy-MM-dd", "string", "{a,b}"]
    attributes = "".join(f"@attribute '{name}' {kind}\n" for name, kind in zip(HEADER, kinds, strict=True))
    arff = f"% A comment\n@relation r\n{attributes}@DATA\n%\n" + BODY.replace("San José", "'San José'")
    typed = FRAME.astype({"town": "category", "size": "Int8", "day": "datetime64[ms]"})
    packed = save(gzip.compress(CLEAN.encode()), "table.csv.gz")
    for source in (tmp_path / "table.parquet", tmp_path / "table.xlsx", save(arff, "t.arff"), packed, FRAME, typed):
        assert seen(source) == clean, source


def test_sparse_arff(save):
    text = "@relation r\n@attribute a numeric\n@attribute b {x,'y z'}\n@data\n{0 2.5}\n{1 'y z'}\n{0 ?}\n"
    dataset = data.load(save(text, "t.arff"), target="b")
    assert dataset.y.tolist() == ["x", "y z", "x"]
    assert np.array_equal(dataset.whole["a"].numbers(), [2.5, 0, np.nan], equal_nan=True)


def test_a_table_without_a_header(save, clean):
    assert seen(save(BODY), columns=",".join(HEADER)) == seen(save(CLEAN), columns=HEADER) == clean
    with pytest.raises(InputError, match=r"no header.*6 columns with --columns"):
        seen(save(BODY))
    with pytest.raises(InputError, match="gives 2 names, but the table has 6"):
        seen(save(BODY), columns="a,grade")


@pytest.mark.parametrize("gap", ["", "?", "NA", "N/A", "NaN", "null", "#N/A"])
def test_gaps(save, gap):
    encoder, values, _ = seen(save(CLEAN.replace("-2,999.25,Köln,2024-01-01", ",".join([gap] * 4))))
    assert np.isnan(values[0]).tolist() == [f.can_be_missing for f in encoder.features] == [True] * 4 + [False]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        ("\n ,,\n", "it is empty"),
        (",".join(HEADER), "no rows"),
        (CLEAN.replace("1039.75", "1O39.75", 1), 'column "price": row 2 holds "1O39.75", not a number'),
        (CLEAN.replace("2024-02-02", "2024-02-31"), 'column "day": row 2 holds "2024-02-31", not a date'),
        (CLEAN.replace("town", "size"), '2 columns are named "size"'),
        (CLEAN.replace("grade", "grades"), 'unknown column "grade". Did you mean "grades"'),
        (CLEAN.replace(",b\n", ",\n", 1), 'column "grade": row 2 has no label'),
        (CLEAN.replace("San José", "San José, CA", 1), "line 3 has 7 cells, and most have 6"),
        (CLEAN.replace("San José,", "", 1), "line 3 has 5 cells"),
        (CLEAN.replace("San José", '"San José', 1), "line 3"),
        (CLEAN.replace(",b\n", ',"b\n', 1), "a quote is left open near line 3"),
        (CLEAN.replace("Köln", '"Köln', 2), "a quote is left open near line 2"),
        (CLEAN[:-20], "line 25"),
        (spelled("day", lambda day: f"{day.month:02}/01/2024"), 'row 2 holds "02/01/2024", which could be day first'),
        (spelled("price", lambda price: f"{int(price):,}", sep=";"), 'row 2 holds "1,039", which could be a decimal'),
        (b"\x89PNG\r\n\x1a\n\0\0\0\r", "not text"),
        ("size,grade\n" + "1,a\n1,b\n" * 5, "nothing to learn"),
    ],
    ids=range(18),
)
def test_bad_tables(save, content, cause):
    with pytest.raises(InputError, match=cause):
        seen(save(content))


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "arff", "csv.gz", "npz"])
def test_a_file_that_is_not_what_its_suffix_says(save, suffix):
    with pytest.raises(InputError, match=f"table.{suffix}: not a"):
        seen(save(CLEAN, f"table.{suffix}"))


def test_a_decimal_late_in_a_long_column_is_kept(save):
    dataset = data.load(save("a,b\n" + "40,x\n" * 50_000 + "39.6,y\n"), target="b")
    assert dataset.whole["a"].numbers()[-1] == 39.6


def test_a_file_of_one_column(save):
    dataset = sources.read(save("Unit price\n0,5\n1 000\n"), None, ["unit_price"])
    assert dataset.whole["unit price"].numbers().tolist() == [0.5, 1000]


def test_limits(save, monkeypatch):
    monkeypatch.setattr(limits, "COLUMNS", 5)
    with pytest.raises(InputError, match="6 columns is past the limit"):
        seen(save(CLEAN))
    monkeypatch.setattr(limits, "TABLE_BYTES", 700)
    for path in (save(CLEAN), save(gzip.compress(CLEAN.encode()), "t.csv.gz")):
        with pytest.raises(InputError, match=r"bytes.* past the limit of 700"):
            seen(path)


@pytest.mark.parametrize(
    ("name", "width", "rows", "numbers"),
    [
        ("adult.data", 15, 32_561, 6),
        ("adult.test", 15, 16_281, 6),
        ("german.data", 21, 1000, 7),
        ("winequality-red.csv", 12, 1599, 11),
    ],
)
def test_files_as_published(data_folder, name, width, rows, numbers):
    dataset = data.load(
        data_folder / "as-published" / name, columns=[f"c{i}" for i in range(width)], target=f"c{width - 1}"
    )
    kinds = [feature.kind for feature in data.fit_encoder(dataset).features]
    assert (len(dataset), len(kinds), len(kinds) - kinds.count("category")) == (rows, width - 1, numbers)


def test_a_spreadsheets_day_count_is_not_taken_for_seconds(save, clean):
    with pytest.raises(InputError, match='column "day": row 1 holds 45292, not a date'):
        data.values(data.load(save(spelled("day", lambda _: 45292))), clean[0])


def test_dates_of_a_frame_keep_their_time_of_day():
    frame = pd.DataFrame({"at": pd.to_datetime([datetime(1969, 12, 31, 23), None]).tz_localize("UTC")})
    assert np.array_equal(data.load(frame).whole["at"].seconds(), [-3600, np.nan], equal_nan=True)
