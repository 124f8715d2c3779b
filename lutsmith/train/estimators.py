"""scikit-learn estimators."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from lutsmith import data
from lutsmith.logic.engine import Engine
from lutsmith.model import Network, reference
from lutsmith.train.fit import fit
from lutsmith.train.recipe import RecipeLike, make_recipe


class _LutEstimator(BaseEstimator):
    network_: Network

    def __init__(
        self,
        layers: tuple[int, ...] | None = None,
        *,
        lut_inputs: int | None = None,
        thresholds: int | None = None,
        epochs: int | None = None,
        recipe: RecipeLike = None,
        random_state: Any = 0,
    ) -> None:
        self.layers = layers
        self.lut_inputs = lut_inputs
        self.thresholds = thresholds
        self.epochs = epochs
        self.recipe = recipe
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _checked(self, X: Any, reset: bool) -> Any:
        """A DataFrame keeps its columns' types. Anything else must be a matrix of numbers."""
        is_frame = hasattr(X, "columns")
        return validate_data(self, X, reset=reset, skip_check_array=is_frame, ensure_all_finite="allow-nan")

    def _target(self, y: Any, dtype: str | None) -> np.ndarray:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        return column_or_1d(check_array(y, dtype=dtype, ensure_2d=False, input_name="y"), warn=True)

    def _fit(self, X: Any, y: np.ndarray, target: object, **options: Any) -> Self:
        X = self._checked(X, reset=True)
        if len(X) < 2:
            raise ValueError(f"{type(self).__name__} needs at least two rows, and X has {len(X)} sample")
        seed = self.random_state
        recipe = make_recipe(
            self.recipe,
            layers=self.layers,
            lut_inputs=self.lut_inputs,
            epochs=self.epochs,
            seed=int(seed if isinstance(seed, int | np.integer) else check_random_state(seed).randint(2**31 - 1)),
            **options,
        )
        if recipe.max_luts:
            raise ValueError("max_luts needs synthesis, which an estimator does not run. Use lutsmith.train_model")
        encoding = recipe.encoder
        if self.thresholds is not None:
            encoding = replace(encoding, thresholds=int(self.thresholds))
        if isinstance(X, np.ndarray) and (X != X).any():
            encoding = replace(encoding, missing=True)
        dataset = replace(data.load((X, y)), target=target if isinstance(target, str) else None)
        self._columns = None if isinstance(dataset.whole, np.ndarray) else dataset.whole.names
        trained = fit(dataset, recipe.changed(encoder=encoding))
        self.network_, self.history_ = trained.network, trained.history
        return self

    def _scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "network_")
        encoder = self.network_.encoder
        values = data.values(data.load(self._checked(X, reset=False), columns=self._columns), encoder)
        return Engine(self.network_).scores(encoder.quantise(values))


class LutClassifier(ClassifierMixin, _LutEstimator):
    """A classifier made of lookup tables. A parameter left at None follows the recipe, or else the data.

    Parameters
    ----------
    layers : the nodes in each layer. The last must be a multiple of the number of classes.
    lut_inputs : the pins of each node, 2 to 6.
    thresholds : the most thresholds for each numeric feature.
    epochs : the passes over the data.
    class_weight : "balanced", or a weight for each label.
    recipe : any other options of training, as a dictionary or the path of a TOML file.
    random_state : a seed, a RandomState or None.

    Attributes
    ----------
    network_ : the frozen Network, which every function of lutsmith takes as its model.
    history_ : the learning curve.
    """

    def __init__(
        self,
        layers: tuple[int, ...] | None = None,
        *,
        lut_inputs: int | None = None,
        thresholds: int | None = None,
        epochs: int | None = None,
        class_weight: str | dict[Any, float] | None = None,
        recipe: RecipeLike = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(
            layers,
            lut_inputs=lut_inputs,
            thresholds=thresholds,
            epochs=epochs,
            recipe=recipe,
            random_state=random_state,
        )
        self.class_weight = class_weight

    def fit(self, X: Any, y: Any) -> Self:
        labels = self._target(y, None)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        return self._fit(X, labels, getattr(y, "name", None), task="classify", class_weight=self.class_weight)

    def predict(self, X: Any) -> np.ndarray:
        """The circuit's label for each row."""
        winners = reference.winners(self._scores(X))
        return self.classes_[winners]

    def predict_proba(self, X: Any) -> np.ndarray:
        """The softmax of the circuit's scores, at the temperature that they were trained for."""
        return softmax(self._scores(X) / self.network_.notes["recipe"]["temperature"], axis=1)


class LutRegressor(RegressorMixin, _LutEstimator):
    """A regression made of lookup tables: the count of ones in the last layer, scaled to the target's range.

    Its parameters and attributes are those of `LutClassifier`, without `class_weight`.
    """

    def fit(self, X: Any, y: Any) -> Self:
        return self._fit(X, self._target(y, "float64"), getattr(y, "name", None), task="regress")

    def predict(self, X: Any) -> np.ndarray:
        """The circuit's value for each row."""
        scores = self._scores(X)
        return self.network_.answers(scores)[:, 0]
