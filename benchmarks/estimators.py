"""Classifier and Regressor against scikit-learn's MLPs: the same shape, batch, epochs and Adam."""

import time
import warnings

from harness import alone, duration, seconds, table
from sklearn import datasets
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import scale

from autograd_mini.estimators import Classifier, Regressor

EPOCHS = 200
DATA = ["iris", "wine", "breast_cancer", "diabetes", "digits"]
SETTINGS = [(32, 32), (100, 200)]  # hidden units and batch: our defaults, and scikit-learn's


def measure(ours, name, units, batch):
    """The first fit in this process, a later fit, and a later predict on every row."""
    warnings.simplefilter("ignore")  # scikit-learn warns whenever it runs all its epochs
    rows, targets = getattr(datasets, f"load_{name}")(return_X_y=True)
    rows, regression = scale(rows), name == "diabetes"
    options = {
        "hidden_layer_sizes": (units,), "batch_size": min(batch, len(rows)), "max_iter": EPOCHS,
        "learning_rate_init": 0.001, "random_state": 0,
    }  # fmt: skip
    if ours:
        model = (Regressor if regression else Classifier)(**options)
    else:
        kind = MLPRegressor if regression else MLPClassifier
        model = kind(**options, alpha=0, n_iter_no_change=EPOCHS)
    start = time.perf_counter()
    model.fit(rows, targets)
    first = time.perf_counter() - start
    assert model.n_iter_ == EPOCHS
    return (
        first,
        seconds(lambda: model.fit(rows, targets)),
        seconds(lambda: model.predict(rows), 0.2),
    )


def main():
    rows = []
    for units, batch in SETTINGS:
        for name in DATA:
            ours, theirs = (alone(measure, side, name, units, batch) for side in (True, False))
            cells = [
                f"{duration(a)} / {duration(b)}: {b / a:.2g}×"
                for a, b in zip(ours, theirs, strict=True)
            ]
            rows.append([name, units, batch, *cells])
    print("Each cell is our time / scikit-learn's, and our speed-up.\n")
    table(["Data", "Units", "Batch", "First fit", "Later fit", "Predict"], rows)


if __name__ == "__main__":
    main()
