"""Held-out scores with no tuning, over ten seeds, beside scikit-learn's default MLP.

Each seed draws the starting weights and a split that holds out a quarter. The columns are
standardised on the rest, as is the diabetes target. Scores are accuracy, or R² for diabetes.
"""

import statistics
import warnings

import numpy as np
from harness import table
from sklearn import datasets
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler

from autograd_mini import nn
from autograd_mini.estimators import Classifier, Regressor

SEEDS = range(10)
DATA = ["iris", "wine", "breast_cancer", "digits", "moons", "diabetes"]
ACTIVATIONS = ["sigmoid", "tanh", "relu", "leaky_relu", "softplus"]
EPOCHS, UNITS = 200, 32


def split(name, seed):
    if name == "moons":
        rows, targets = datasets.make_moons(1000, noise=0.2, random_state=seed)
    else:
        rows, targets = getattr(datasets, f"load_{name}")(return_X_y=True)
    known, new, answers, truth = train_test_split(rows, targets, random_state=seed)
    if name == "diabetes":
        answers, truth = ((y - answers.mean()) / answers.std() for y in (answers, truth))
    scaler = StandardScaler().fit(known)
    return scaler.transform(known), answers, scaler.transform(new), truth


def predictions(contender, regression, seed, known, answers, new):
    if contender not in ACTIVATIONS:
        kinds = (Classifier, Regressor) if contender == "ours" else (MLPClassifier, MLPRegressor)
        return kinds[regression](random_state=seed).fit(known, answers).predict(new)
    outputs = 1 if regression else answers.max() + 1
    model = nn.MLP(known.shape[1], [UNITS, outputs], contender, "linear", seed=seed)
    loss = nn.squared_error if regression else nn.softmax_cross_entropy
    nn.fit(model, known, answers, loss=loss, epochs=EPOCHS, progress=False, jit=True)
    return model.predict(new) if regression else np.argmax(model.predict(new), axis=1)


def score(contender, name, seed):
    *given, truth = split(name, seed)
    regression = name == "diabetes"
    guesses = predictions(contender, regression, seed, *given)
    return 100 * (r2_score if regression else accuracy_score)(truth, guesses)


def solves_xor(units, activation, seed):
    rows, targets = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    model = nn.MLP(2, [units, 1], activation, seed=seed)
    nn.fit(model, rows, targets, epochs=2000, progress=False, jit=True)
    return [round(output) for output in model.predict(rows)] == targets


def main():
    warnings.filterwarnings("ignore", module="sklearn")  # it seldom converges in its 200 epochs
    rows = []
    for name in DATA:
        theirs, *ours = (
            [score(contender, name, seed) for seed in SEEDS]
            for contender in ["theirs", "ours", *ACTIVATIONS]
        )
        gaps = np.subtract(ours[0], theirs)
        gap = f"{gaps.mean():+z.1f} ± {statistics.stdev(gaps) / len(gaps) ** 0.5:.1f}"
        means = [f"{np.mean(scores):.1f}" for scores in (theirs, *ours)]
        rows.append([name, *means[:2], gap, *means[2:]])
    table(["Data", "scikit-learn", "Estimator", "Gain ± standard error", *ACTIVATIONS], rows)
    rows = [
        [
            units,
            *(sum(solves_xor(units, kind, seed) for seed in range(100)) for kind in ACTIVATIONS),
        ]
        for units in (4, 8)
    ]
    table(["XOR solved, of 100 seeds: hidden units", *ACTIVATIONS], rows)


if __name__ == "__main__":
    main()
