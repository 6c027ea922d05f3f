"""Our MLP as scikit-learn estimators, for text labels, pipelines and cross-validation."""

from numbers import Integral
from typing import Any, Self

from . import extras, nn, optim
from .engine.arguments import whole
from .nn import columns
from .training import data, defaults

with extras.needed("autograd_mini.estimators", "scikit-learn", "demos"):
    import numpy as np
    from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
    from sklearn.preprocessing import StandardScaler
    from sklearn.utils import check_random_state
    from sklearn.utils.extmath import softmax
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data

__all__ = ["Classifier", "Regressor"]

FEW_PRODUCTS = 5000  # in the first layer: about a millisecond, uncompiled
_THEIR_NAMES = {"logistic": "sigmoid", "identity": "linear"}


class _PairedScore:
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """scikit-learn's accuracy or R², unless pandas would pair the cases otherwise."""
        data.require_one_index(X, y)
        return super().score(X, y, sample_weight)  # type: ignore[misc]


class _Network(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        hidden_layer_sizes: Any = (32,),
        activation: Any = "relu",
        *,
        max_iter: int = 200,
        batch_size: int | str | None = None,
        learning_rate_init: float | None = None,
        random_state: Any = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.learning_rate_init = learning_rate_init
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True  # as OneHotEncoder gives it
        return tags

    def _read(self, X: Any, y: Any, **options: Any) -> Any:
        data.require_one_index(X, y)
        if columns.is_frame(X):  # scikit-learn would take dates for numbers
            data.read(X, "X")
        return validate_data(self, _dense(X), y, dtype=float, **options)

    def _train(self, rows: Any, targets: Any, outputs: int, loss: Any, names: Any) -> nn.MLP:
        """Learn from standardised rows, and then make the first layer take them as they were."""
        sizes, rate = self.hidden_layer_sizes, self.learning_rate_init
        epochs = whole("max_iter", self.max_iter, least=1)
        batch: Any = self.batch_size
        sizes = [sizes] if isinstance(sizes, Integral) else sizes
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        activation = _THEIR_NAMES.get(self.activation, self.activation)
        model = nn.MLP(rows.shape[1], [*sizes, outputs], activation, "linear", seed=seed)
        mean, scale = _spread(rows)
        history = self._run(
            nn.fit, model, (rows - mean) / scale, targets, loss=loss, epochs=epochs,
            optimizer=None if rate is None else optim.Adam(list(model.parameters()), lr=rate),
            batch_size=defaults.batch_size(len(rows)) if batch in (None, "auto") else batch,
            reduction="mean", seed=seed, progress=False,
        )  # fmt: skip
        for unit in model.layers[0].neurons:
            weights = _weights(unit)[:-1] / scale
            _set_weights(unit, [*weights, unit.b.data - weights @ mean])
        model.column_names, model._default_optimizer = names, None
        self.loss_curve_, self.n_iter_ = history.losses, history.epochs
        return model

    def _outputs(self, X: Any) -> Any:
        check_is_fitted(self, "model_")
        if columns.is_frame(X):
            if order := columns.places(columns.names_in(X), self.model_.column_names, "X"):
                X = X[[X.columns[place] for place in order]]
            data.read(X, "X")
        rows = validate_data(self, _dense(X), dtype=float, reset=False)
        if rows.size * len(self.model_.layers[0].neurons) < FEW_PRODUCTS:
            return np.array(self.model_.predict(rows))
        return np.array(self._run(self.model_.predict, rows))

    def _run(self, job: Any, *arguments: Any, **options: Any) -> Any:
        """Compile even a short job: a search has many of one shape, which share their code."""
        if isinstance(self.activation, str):
            try:
                return job(*arguments, **options, jit=True)
            except nn.DivergenceError:
                raise
            except Exception:  # no llvmlite that we can use. Any other fault will recur below
                pass
        return job(*arguments, **options)


class Classifier(_PairedScore, ClassifierMixin, _Network):  # type: ignore[misc]
    """An MLP with a softmax over labels of any kind. It standardises the columns itself.

    The arguments are those of scikit-learn's MLPClassifier, and `max_iter` counts epochs. Without
    a `learning_rate_init` for Adam, it trains as `nn.fit` does by default. The network is `model_`.
    """

    def fit(self, X: Any, y: Any) -> Self:
        rows, labels = self._read(X, y)
        check_classification_targets(labels)
        classes, indexes = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise ValueError(f"y has one class, {classes[0]}, and a classifier needs at least two")
        loss, names = nn.softmax_cross_entropy, _names(X)
        self.model_, self.classes_ = self._train(rows, indexes, len(classes), loss, names), classes
        return self

    def predict_proba(self, X: Any) -> Any:
        return softmax(self._outputs(X))

    def predict(self, X: Any) -> Any:
        best = self._outputs(X).argmax(axis=1)
        return self.classes_[best]


class Regressor(_PairedScore, MultiOutputMixin, RegressorMixin, _Network):  # type: ignore[misc]
    """The same for one or more numbers. It standardises the targets too."""

    def fit(self, X: Any, y: Any) -> Self:
        rows, targets = self._read(X, y, multi_output=True, y_numeric=True)
        targets = data.read(y if hasattr(y, "dtype") else targets, "y")
        mean, scale = _spread(targets)
        model = self._train(rows, (targets - mean) / scale, len(mean), nn.squared_error, _names(X))
        for unit, shift, stretch in zip(model.layers[-1].neurons, mean, scale, strict=True):
            *weights, bias = _weights(unit) * stretch
            _set_weights(unit, [*weights, bias + shift])
        self.model_ = model
        return self

    def predict(self, X: Any) -> Any:
        return self._outputs(X)


def _dense(X: Any) -> Any:
    return X.toarray() if hasattr(X, "tocsr") else X


def _names(X: Any) -> columns.Names:
    return columns.names_in(X) if columns.is_frame(X) else None


def _spread(table: Any) -> tuple[Any, Any]:
    scaler = StandardScaler().fit(table)
    return scaler.mean_, scaler.scale_


def _weights(unit: nn.Neuron) -> Any:
    return np.array([weight.data for weight in (*unit.w, unit.b)])


def _set_weights(unit: nn.Neuron, numbers: list[float]) -> None:
    for weight, number in zip((*unit.w, unit.b), numbers, strict=True):
        weight.data = float(number)
