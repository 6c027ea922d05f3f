"""The estimators keep scikit-learn's conventions, and take tables as they come."""

import datetime
import subprocess
import sys
from unittest import mock

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import datasets
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from autograd_mini import nn
from autograd_mini.estimators import Classifier, Regressor
from autograd_mini.training import predictor

WINE = datasets.load_wine(as_frame=True)
LABELS = WINE.target.map(dict(enumerate(["rosé", "red", "white"])))


@parametrize_with_checks([Classifier(), Regressor()])
def test_conventions(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def fitted():
    return Classifier(random_state=0).fit(WINE.data, LABELS)


def test_raw_columns_and_text_labels_need_no_tuning():
    assert cross_val_score(Classifier(random_state=0), WINE.data, LABELS).mean() > 0.96


def test_a_new_process_predicts_the_same_from_shuffled_columns(fitted, tmp_path):
    joblib.dump(fitted, tmp_path / "wine.joblib")
    WINE.data.sample(frac=1, axis=1, random_state=0).to_csv(tmp_path / "wine.csv", index=False)
    code = (
        "import joblib, polars;"
        "print(joblib.load('wine.joblib').predict_proba(polars.read_csv('wine.csv')).tolist())"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert printed == f"{fitted.predict_proba(WINE.data).tolist()}\n"


def test_the_network_takes_raw_rows_by_itself(fitted, tmp_path):
    nn.save(tmp_path / "net.json", fitted.model_)
    scores = nn.load(tmp_path / "net.json").predict(WINE.data.iloc[:, ::-1])
    assert (fitted.classes_[np.argmax(scores, axis=1)] == LABELS).all()
    with pytest.raises(TypeError, match="joblib"):
        nn.save(tmp_path / "net.json", fitted)


def test_columns_with_numbers_for_names_are_matched_too():
    frame = pd.DataFrame(WINE.data.to_numpy())
    model = Classifier(max_iter=2).fit(frame, LABELS)
    assert (model.predict_proba(frame.iloc[:, ::-1]) == model.predict_proba(frame)).all()


def test_tables_that_would_mislead_are_refused(fitted):
    with pytest.raises(ValueError, match="missing.*'ash'"):
        fitted.predict(WINE.data.rename(columns={"ash": "dust"}))
    with pytest.raises(ValueError, match="indexes .* disagree"):
        Classifier().fit(WINE.data[::-1], LABELS)
    days = pl.DataFrame({"day": [datetime.date(2020, 1, n) for n in (1, 2)]})
    for rows, targets in [(days, [0, 1]), ([[0], [1]], days["day"])]:
        with pytest.raises(ValueError, match="must be a finite number"):
            Regressor().fit(rows, targets)


def test_units_of_measurement_do_not_matter():
    rows = np.random.default_rng(0).normal(size=(60, 3)) * [1, 1, 0]
    targets = np.stack([rows[:, 0] * rows[:, 1], rows[:, 0]], axis=1)
    moved, factors = rows * [1e-6, 1e4, 1] + [0, 1e7, 5], [1e9, 1e-3]
    model = Regressor(random_state=0)
    plain = model.fit(rows, targets).predict(rows)
    scaled = model.fit(moved, (targets + 50) * factors).predict(moved)
    assert scaled / factors - 50 == pytest.approx(plain, abs=1e-6)
    assert np.mean((plain - targets) ** 2) < 0.02


def test_predictions_are_compiled_if_they_can_be(fitted):
    with mock.patch.object(predictor, "predict", side_effect=predictor.predict) as compiled:
        expected = fitted.predict_proba(WINE.data)
        assert compiled.call_count == 1
        compiled.side_effect = ImportError
        assert fitted.predict_proba(WINE.data) == pytest.approx(expected, rel=1e-9)


def test_they_work_without_llvmlite():
    code = (
        "import sys; sys.modules['llvmlite'] = None;"
        "from autograd_mini.estimators import Classifier;"
        "print(*Classifier(random_state=0).fit([[0], [1]], ['no', 'yes']).predict([[1]] * 200)[:1])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "yes\n"


def test_a_grid_search_over_a_pipeline():
    grid = {"classifier__learning_rate_init": [0, 0.05], "classifier__activation": ["logistic"]}
    pipeline = make_pipeline(StandardScaler(), Classifier(4, max_iter=10, random_state=0))
    search = GridSearchCV(pipeline, grid, cv=2).fit(WINE.data, LABELS)
    assert search.best_index_ == 1 and search.best_score_ > 0.9


def test_text_columns_go_through_a_one_hot_encoder_with_its_defaults():
    text, numbers = LABELS.to_frame(), WINE.target
    for estimator in (Classifier(random_state=0), Regressor(random_state=0)):
        pipeline = make_pipeline(OneHotEncoder(), estimator).fit(text, numbers)
        assert pipeline.score(text, numbers) > 0.99


@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_score_refuses_indexes_that_disagree(kind):
    estimator = kind(max_iter=1).fit(WINE.data, WINE.target)
    with pytest.raises(ValueError, match="indexes"):
        estimator.score(WINE.data.sample(frac=1, random_state=0), WINE.target)
