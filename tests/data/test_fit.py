from typing import get_args

import numpy as np
import pandas as pd
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lutsmith import data
from lutsmith.data import ColumnEncoding, Encoding
from lutsmith.data.encoding import Method
from lutsmith.errors import InputError
from lutsmith.model import reference

RNG = np.random.default_rng(0)
Y = RNG.integers(0, 2, 400)


def fit(x, y=Y, **encoding):
    dataset = data.load((x, y))
    encoder = data.fit_encoder(dataset, Encoding(**encoding))
    return encoder, reference.encode(encoder, encoder.quantise(data.values(dataset, encoder)))


def marks(feature):
    return [feature.value(code) for code in feature.thresholds]


@pytest.mark.parametrize(
    "spread",
    [lambda z: z * 1e-12, lambda z: z - 1e6, lambda z: np.exp(z * 8), lambda z: z * 1e30, lambda z: (z * 9).round()],
)
def test_the_split_that_matters_is_found_at_any_scale(spread):
    z = np.random.default_rng(1).normal(size=400)
    encoder, bits = fit(spread(z)[:, None], z > 0.7)
    assert max((bit == (z > 0.7)).mean() for bit in bits) >= 0.98
    assert encoder.width <= 32


@given(
    st.lists(st.floats(-(2.0**100), 2.0**100, width=32) | st.integers(-300, 300), min_size=2, max_size=40, unique=True),
    st.sampled_from(get_args(Method)),
    st.booleans(),
)
def test_each_threshold_means_what_it_says_and_one_splits_the_values(numbers, method, missing):
    x = np.array(numbers, float)
    encoder, bits = fit(x[:, None], np.arange(len(x)) % 2, method=method, missing=missing, thresholds=3)
    feature = encoder.features[0]
    assert any(0 < bit.sum() < len(x) for bit in bits)
    for bit, mark in list(zip(bits, marks(feature), strict=True))[missing:]:
        assert (
            bit.tolist() == ((x.astype(np.float32).astype(float) if feature.kind == "float32" else x) >= mark).tolist()
        )


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("uniform", [64, 128, 192]),
        ("quantile", [64, 128, 192]),
        ("gaussian", [80, 128, 176]),
        ("rounding", [43, 128, 213]),
    ],
)
def test_methods_give_round_thresholds(method, expected):
    encoder, _ = fit(np.arange(256)[:, None], np.arange(256) % 2, method=method, thresholds=3)
    assert (marks(encoder.features[0]), encoder.width) == (expected, 8)


def test_a_sharp_rule_gets_its_threshold_and_a_smooth_trend_gets_quantiles():
    x = np.random.default_rng(0).integers(0, 1000, (4000, 3))
    y = np.where(x[:, 1] < 500, x[:, 0] >= 333, x[:, 2] > np.random.default_rng(1).integers(0, 1000, 4000))
    supervised, quantile = (fit(x, y, method=method, thresholds=3)[0].features for method in ("supervised", "quantile"))
    assert min(abs(mark - 333) for mark in marks(supervised[0])) <= 5
    assert marks(supervised[2]) == marks(quantile[2]) == [256, 512, 768]


def test_useless_columns_are_left_out_and_named():
    frame = pd.DataFrame(
        {
            "customer_id": RNG.choice(10**6, 400, replace=False),
            "n": RNG.permutation(400),
            "email": [f"u{i}@example.org" for i in range(400)],
            "one": 1,
            "none": np.nan,
            "paid": RNG.choice(10**6, 400, replace=False),
            "rooms": RNG.choice(["1", "2", "3+"], 400),
        }
    )
    encoder, _ = fit(frame)
    assert [(f.name, f.kind) for f in encoder.features] == [("paid", "integer"), ("rooms", "category")]
    identifiers = dict.fromkeys(["customer_id", "n", "email"], "an identifier")
    assert data.notes(data.load(frame), encoder)["left_out"] == identifiers | {"one": "constant", "none": "empty"}


def test_a_recipe_overrides_columns():
    frame = pd.DataFrame({"zip": Y * 7 + 1000, "n": np.arange(400), "t": RNG.random(400), "secret": Y})
    columns = {
        "ZIP": ColumnEncoding("category"),
        "n": ColumnEncoding("number", (100, 250.5), missing=True),
        "t": ColumnEncoding(thresholds=(0.1,)),
        "secret": ColumnEncoding("ignore"),
    }
    encoder, bits = fit(frame, columns=columns)
    assert encoder.names == ("zip", "n", "t")
    assert (encoder.features[0].categories, marks(encoder.features[1])[1:]) == (("1000", "1007"), [100, 251])
    assert np.array_equal(bits[-1], frame.t >= 0.1)
    with pytest.raises(InputError, match='unknown column "zap"'):
        fit(frame, columns={"zap": ColumnEncoding()})


def test_rare_categories_share_other():
    encoder, bits = fit(pd.DataFrame({"c": ["rare", *["a", "b", "b"] * 133]}))
    assert (encoder.features[0].categories, bits[:, 0].tolist()) == (("a", "b"), [0, 0, 1])


def test_held_out_rows_give_the_field_its_gaps_but_no_threshold():
    dataset = data.load((pd.DataFrame({"a": [1, 2, 1, 2, None, 900]}), Y[:6]))
    encoder = data.fit_encoder(dataset.take([0, 1, 2, 3]))
    assert marks(encoder.features[0]) == [1, 2]
    assert encoder.quantise(data.values(dataset.take([4, 5]), encoder)).tolist() == [[0], [900]]


def test_bad_arrays():
    x = RNG.random((400, 3))
    x[16, 2] = np.nan
    assert fit(x, missing=True)[0].features[2].can_be_missing
    for source, cause in [
        ((x, Y), 'feature "2": row 17 is NaN'),
        ((x, Y[1:]), "one label for each of the 400 rows"),
        ((x[:, :2], x[:, 2]), "y: row 17 has no label"),
        ((x[:0], Y[:0]), "empty"),
        ((x.astype(complex), Y), "must hold numbers"),
    ]:
        with pytest.raises(InputError, match=cause):
            fit(*source)


def test_colour_planes_whichever_axis_holds_them():
    x = RNG.integers(0, 256, (9, 5, 6, 3), np.uint8)
    x[0, 0, 0] = 200, 100, 50
    encoder, bits = fit(x, Y[:9], planes=("blue", "brightness", "saturation", "grey"))
    assert data.values(data.load(x), encoder)[0, :4].tolist() == [50, 200, 191, 124]
    assert np.array_equal(fit(x.transpose(0, 3, 1, 2), Y[:9], planes=encoder.image.planes)[1], bits)
    with pytest.raises(InputError, match='unknown plane "hue"'):
        fit(x, Y[:9], planes=("hue",))


def test_a_folder_of_pictures(tmp_path):
    for name, size, colour in [("cat/a.png", 8, "red"), ("cat/b.BMP", 8, "blue"), ("dog/c.png", 20, (0, 0, 0, 0))]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        PIL.Image.new("RGB" if size == 8 else "RGBA", (size, size // 2), colour).save(tmp_path / name)
    (tmp_path / "cat/.DS_Store").touch()
    dataset = data.load(tmp_path)
    encoder = data.fit_encoder(dataset)
    assert (dataset.y.tolist(), encoder.image.shape) == (["cat", "cat", "dog"], (4, 8, 3))
    assert data.values(dataset, encoder)[:, :3].tolist() == [[255, 0, 0], [0, 0, 255], [255, 255, 255]]
    small = data.fit_encoder(dataset, Encoding(size=(2, 2), planes=("grey",)))
    assert data.values(data.load(tmp_path / "cat/a.png"), small).tolist() == [[76] * 4]
    (tmp_path / "dog/d.png").write_text("no picture")
    with pytest.raises(InputError, match=r"d\.png cannot be read"):
        data.load(tmp_path)
