import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_wine
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import lutsmith
from lutsmith import LutClassifier, LutRegressor


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [LutClassifier(epochs=30), LutRegressor(epochs=30)], ids=repr)
def test_scikit_learns_own_checks(estimator):
    check_estimator(estimator)


def test_in_a_pipeline_and_a_grid_search():
    x, y = load_wine(return_X_y=True)
    grid = {"lutclassifier__thresholds": np.array([2, 5]), "lutclassifier__epochs": [1, 60]}
    search = GridSearchCV(make_pipeline(StandardScaler(), LutClassifier()), grid, cv=2, error_score="raise").fit(x, y)
    assert search.best_params_["lutclassifier__epochs"] == 60
    assert search.best_score_ > 0.9


def test_the_default_regression_does_not_overfit_a_small_table():
    assert cross_val_score(LutRegressor(), *load_diabetes(return_X_y=True), cv=3).mean() > 0.35


def test_the_network_of_a_frame_answers_a_file_alike(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": np.arange(600),
            "debt": np.where(rng.random(600) < 0.2, np.nan, -rng.lognormal(0, 4, 600)),
            "kind": pd.Categorical(rng.choice([10, 20, 30], 600)),
            "since": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 600), "D"),
        }
    )
    is_late = frame.debt.isna() | ((frame.kind == 20) & (frame.since > "2021-01-01"))
    frame["state"] = np.where(is_late, "late", "fine")
    x = frame.drop(columns="state")
    classifier = LutClassifier().fit(x[:400], frame.state[:400])
    frame[400:].to_csv(tmp_path / "new.csv", index=False)
    assert classifier.network_.encoder.names == ("debt", "kind", "since")
    assert lutsmith.predict(classifier.network_, tmp_path / "new.csv").labels.tolist() == list(
        classifier.predict(x[400:])
    )
    assert lutsmith.evaluate(classifier.network_, tmp_path / "new.csv").accuracy > 0.95
