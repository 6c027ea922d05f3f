"""A model fitted on a frame matches columns by name, wherever it meets them."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from autograd_mini import nn

AGE, DOSE = np.random.default_rng(0).normal(size=(2, 12))
Y = 3 * AGE - DOSE


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame])
def frame(request):
    return request.param({"age": AGE, "dose": DOSE})


class Callable(nn.Neuron):
    def __call__(self, row):
        return self.forward(row)


def fitted(rows, kind=nn.Neuron, **options):
    model = kind(2, "linear", seed=0)
    return model, nn.fit(model, rows, Y, epochs=3, **options)


@pytest.mark.parametrize("jit", [False, True])
def test_predict_validation_and_further_training(frame, jit):
    swapped = frame[["dose", "age"]]
    model, history = fitted(frame, validation=(swapped, Y), jit=jit)
    twin, expected = fitted(frame.to_numpy(), validation=(frame.to_numpy(), Y), jit=jit)
    assert history == expected and model.column_names == ("age", "dose")
    assert nn.fit(model, swapped, Y, epochs=2) == nn.fit(twin, frame.to_numpy(), Y, epochs=2)
    for rows in [swapped, frame.to_numpy(), pd.DataFrame({"dose": DOSE, "age": AGE})]:
        assert model.predict(rows, jit=jit) == twin.predict(frame, jit=jit)


class Reversed(nn.Neuron):
    def forward(self, row):
        return super().forward(list(row)[::-1])


@pytest.mark.parametrize("kind", [nn.Neuron, Callable, Reversed])
def test_single_rows(frame, kind):
    model, swapped = fitted(frame, kind)[0], pd.DataFrame({"dose": DOSE, "age": AGE})
    expected = model.predict(frame)
    records, tuples = swapped.to_records(index=False), list(swapped.itertuples(index=False))
    polars_row = pl.DataFrame({"dose": DOSE, "age": AGE})[0]
    dicts = swapped.to_dict("records")
    for row in [swapped.iloc[0], swapped.iloc[[0]], polars_row, records[0], tuples[0], dicts[0]]:
        assert model(row).data == model.forward(row).data == expected[0]
    for rows in [[row for _, row in swapped.iterrows()], records, tuples, dicts]:
        assert model.predict(rows) == expected


def test_dicts_and_named_tuples_are_rows_with_names():
    frame = pd.DataFrame({"age": AGE, "dose (mg)": DOSE})
    model = fitted(frame.to_dict("records"))[0]
    assert model.predict(frame.itertuples(index=False)) == fitted(frame)[0].predict(frame)
    for rows in [frame[["age"]].itertuples(), frame.iloc[:, ::-1].itertuples(index=False)]:
        with pytest.raises(ValueError, match="columns of this row"):
            model.predict(rows)


def test_text_labels_are_sent_to_the_classifier():
    with pytest.raises(ValueError, match="'no'.*estimators.Classifier"):
        nn.fit(nn.Neuron(1), [0, 1], pd.Series(["no", "yes"]), epochs=1)


def test_a_frames_names_are_never_taken_for_numbers():
    model, frame = nn.Neuron(2, seed=0), pd.DataFrame([[5.0, 7.0], [1.0, 2.0]])
    assert model(frame.iloc[[0]]) == model([5, 7])
    assert nn.squared_error([5, 7], frame.iloc[[0]]) == 0
    with pytest.raises(ValueError, match="a frame of 2 rows"):
        model(frame)


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (["age", "weight"], "missing.*'dose'.*unexpected.*'weight'"),
        ([0, 1], "to_numpy"),
        (["age", "dose", "label"], "unexpected.*'label'"),
        (["age", "dose", "age"], "two have one name"),
    ],
)
def test_other_columns_are_refused(frame, names, words):
    model, other = fitted(frame)[0], pd.DataFrame(np.ones((12, len(names))), columns=names)
    for use in [model.predict, lambda x: model(x.iloc[0]), lambda x: nn.fit(model, x, Y, epochs=1)]:
        with pytest.raises(ValueError, match=words):
            use(other)


def test_several_targets_are_matched_too(frame):
    def run(targets):
        model = nn.Layer(2, 2, "linear", seed=0)
        nn.fit(model, frame, frame, epochs=1)
        return nn.fit(model, frame, targets, epochs=1, validation=(frame, targets))

    assert run(frame[["dose", "age"]]) == run(frame)


def test_indexes_that_disagree_are_refused_and_leave_no_names():
    model, targets = nn.Neuron(2, "linear"), pd.Series(Y)
    rows = pd.DataFrame({"age": AGE, "dose": DOSE}).sample(frac=1, random_state=0)
    with pytest.raises(ValueError, match="indexes .* disagree"):
        nn.fit(model, rows, targets, epochs=1)
    assert model.column_names is None
    nn.fit(model, rows, targets.loc[rows.index], epochs=300)
    assert [weight.data for weight in model.w] == pytest.approx([3, -1], abs=1e-3)


@pytest.mark.parametrize(
    "entry",
    [datetime.date(2020, 1, 1), datetime.datetime(2020, 1, 1), datetime.timedelta(1), "5", None],
)
def test_a_polars_column_that_holds_no_numbers_is_refused(entry):
    with pytest.raises(ValueError, match=r"row 0, column 1 \('when'\)"):
        fitted(pl.DataFrame({"age": AGE, "when": [entry] * 12}))
    with pytest.raises(ValueError, match="row 0, column 0"):
        nn.Neuron(1).predict(pl.Series([entry]))


def test_rows_of_mixed_lengths_suit_a_model_that_takes_them():
    class Total(nn.Neuron):
        def forward(self, row):
            return super().forward([sum(row)])

    model, rows = Total(1, "linear", seed=0), [[1], [1, 1], [0, 1, 2]]
    nn.fit(model, rows, [2, 4, 6], epochs=500)
    assert model.predict(pd.Series(rows)) == pytest.approx([2, 4, 6], abs=1e-3)


def test_a_generator_of_named_rows_leaves_their_names():
    frame = pd.DataFrame({"age": [0, 1], "dose": [1, 3]})
    nn.fit(unit := nn.Neuron(2), (row for _, row in frame.iterrows()), [0, 1], epochs=1)
    assert unit.predict(frame[["dose", "age"]]) == unit.predict(frame.to_numpy())
