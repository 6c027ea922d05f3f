"""Data as users hold it trains like clean data, and bad data is refused before any change."""

import functools
import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from autograd_mini import Value, nn, optim

ROWS = [[0.0, 3.0], [1.0, 2.0], [1.0, 5.0], [0.0, 7.0]]
TARGETS = [0.0, 1.0, 1.0, 0.0]
FRAME = pd.DataFrame(ROWS, columns=["flag", "age"], index=[9, 2, 2, 0])


def entries(convert):
    return lambda: [[convert(entry) for entry in row] for row in ROWS]


FORMS_OF_ROWS = {
    "tuples": lambda: tuple(map(tuple, ROWS)),
    "generator": lambda: (iter(row) for row in ROWS),
    "ints": entries(int),
    "fractions": entries(Fraction),
    "decimals": entries(Decimal),
    "values": entries(Value),
    "numpy scalars": entries(np.float32),
    "list of arrays": lambda: list(np.array(ROWS, np.int16)),
    "uint8": lambda: np.array(ROWS, np.uint8),
    "float16": lambda: np.array(ROWS, np.float16),
    "long double": lambda: np.array(ROWS, np.longdouble),
    "big-endian": lambda: np.array(ROWS, ">f8"),
    "fortran": lambda: np.asfortranarray(ROWS),
    "strided": lambda: np.repeat(ROWS[::-1], 2, axis=1)[::-1, ::2],
    "objects": lambda: np.array(ROWS, object),
    "records": lambda: FRAME.to_records(index=False),
    "masked": lambda: np.ma.array(ROWS),
    "frame": lambda: FRAME,
    "int frame": lambda: FRAME.astype(int),
    "mixed frame": lambda: FRAME.astype({"flag": bool, "age": int}),
    "nullable frame": lambda: FRAME.astype({"flag": "boolean", "age": "Int64"}),
    "categorical frame": lambda: FRAME.astype("category"),
    "series of lists": lambda: pd.Series(ROWS),
}
FORMS_OF_TARGETS = {
    "column": lambda: [[target] for target in TARGETS],
    "bools": lambda: [target == 1 for target in TARGETS],
    "numpy bools": lambda: list(np.array(TARGETS, bool)),
    "bool array": lambda: np.array(TARGETS, bool),
    "column array": lambda: np.array(TARGETS)[:, None],
    "series": lambda: FRAME["flag"].astype(int),
    "frame": lambda: FRAME[["flag"]],
}


def trained(rows, targets):
    model = nn.MLP(2, [2, 1], seed=0)
    return nn.fit(model, rows, targets, epochs=3, batch_size=3).losses, model.state_dict()


@pytest.mark.parametrize("form", FORMS_OF_ROWS)
def test_forms_of_rows(form):
    assert trained(FORMS_OF_ROWS[form](), TARGETS) == trained(ROWS, TARGETS)
    model = nn.MLP(2, [2], seed=0)
    predicted = model.predict(FORMS_OF_ROWS[form]())
    assert predicted == [[output.data for output in model(row)] for row in ROWS]
    assert type(predicted[0][0]) is float


@pytest.mark.parametrize("form", FORMS_OF_TARGETS)
def test_forms_of_targets(form):
    assert trained(ROWS, FORMS_OF_TARGETS[form]()) == trained(ROWS, TARGETS)


def spoiled(entry):
    return [*ROWS[:2], [1.0, entry], ROWS[3]]


@pytest.mark.parametrize(
    ("rows", "targets", "words"),
    [
        *[
            (spoiled(entry), TARGETS, "rows: row 2, column 1 is")
            for entry in [math.nan, math.inf, None, "5", 1j, [5.0], 10**400, pd.NA, Decimal("NaN")]
        ],
        (np.array(spoiled(math.nan)), TARGETS, "row 2, column 1 is nan"),
        (np.ma.masked_equal(ROWS, 5), TARGETS, "row 2, column 1"),
        (FRAME.replace(5, math.nan), TARGETS, r"row 2, column 1 \('age'\) is nan"),
        (FRAME.replace(5, math.nan).astype("Int64"), TARGETS, r"row 2, column 1 \('age'\)"),
        (FRAME.assign(age="old"), TARGETS, r"row 0, column 1 \('age'\) is 'old'"),
        (FRAME.assign(age=pd.Timestamp(0)), TARGETS, "row 0, column 1"),
        (np.array(ROWS, complex), TARGETS, "row 0, column 0"),
        (np.array(ROWS, str), TARGETS, "row 0, column 0"),
        (np.zeros((4, 2), "datetime64[ns]"), TARGETS, "row 0, column 0"),
        ([*ROWS[:3], [1.0]], TARGETS, "row 3 has 1 column.*column 1 is missing"),
        ([*ROWS[:3], [1, 2, 3]], TARGETS, "row 3 has 3 column.*column 2 is extra"),
        ([{0: 1, 1: 2}, {0: 1, 2: 2}] * 2, TARGETS, "missing.*1.*unexpected.*2"),
        (np.zeros((4, 2, 1)), TARGETS, "shape"),
        (scipy.sparse.csr_matrix(ROWS), TARGETS, "toarray"),
        ("data.csv", TARGETS, "list, array or frame"),
        (set(map(tuple, ROWS)), TARGETS, "list, array or frame"),
        ([], [], "empty"),
        (np.zeros((0, 2)), [], "empty"),
        ([[]] * 4, TARGETS, "row 0 is empty"),
        (ROWS, TARGETS[:3], "4 rows but 3 targets"),
        (ROWS, [0, 1, 1, math.nan], "targets: row 3, column 0"),
        (ROWS, [[0, 1]] * 4, "1 output.*2 target"),
        ([[1, 2, 3]] * 4, TARGETS, "takes 2 input.*got 3"),
    ],
)
def test_bad_data_changes_nothing(rows, targets, words):
    model = nn.MLP(2, [2, 1], seed=0)
    optimizer = optim.Adam(model.parameters())
    before = optimizer.snapshot()
    with pytest.raises(ValueError, match=words):
        nn.fit(model, rows, targets, optimizer=optimizer, epochs=1, batch_size=1)
    assert optimizer.snapshot() == before


@pytest.mark.parametrize("form", [list, np.array])
@pytest.mark.parametrize(
    ("loss", "outputs", "targets"),
    [
        (nn.hinge, 1, [1, -1, 1, 0]),
        (functools.partial(nn.binary_cross_entropy), 1, [1, 0, 1, -1]),
        (nn.softmax_cross_entropy, 3, [0, 1, 2, 3]),
        (nn.softmax_cross_entropy, 3, [0, 1, 2, 1.5]),
        (nn.softmax_cross_entropy, 2, [[0, 1]] * 3 + [[1, 1]]),
        (nn.softmax_cross_entropy, 2, [[0, 1]] * 3 + [[-1, 2]]),
    ],
)
def test_targets_are_checked_against_the_loss_up_front(form, loss, outputs, targets):
    model = nn.MLP(2, [outputs], output="linear")
    with pytest.raises(ValueError, match="targets: row 3, column 0"):
        nn.fit(model, ROWS, form(targets), loss=loss, epochs=0)


@pytest.mark.parametrize(
    ("validation", "words"),
    [
        ((spoiled(None), TARGETS), "validation rows: row 2, column 1"),
        (([[1, 2, 3]], [1]), "3 column"),
        ((FRAME.rename(columns={"age": "dose"}), TARGETS), "missing.*age.*unexpected.*dose"),
        (ROWS, "a pair"),
    ],
)
def test_validation_data_is_checked_up_front(validation, words):
    with pytest.raises(ValueError, match=words):
        nn.fit(nn.MLP(2, [1]), FRAME, TARGETS, validation=validation, epochs=0)


def test_targets_beyond_a_sigmoid_are_pointed_out():
    with pytest.warns(UserWarning, match='row 1, column 0 is -1.0.*output="linear"'):
        nn.fit(nn.MLP(2, [1]), ROWS, [1, -1, 1, -1], epochs=1)


def test_huge_finite_entries_are_accepted():
    assert nn.Neuron(1, "linear", init=nn.constant(0)).predict([1e308, 1e308]) == [0, 0]


def test_a_model_cannot_alter_the_users_rows():
    class Appending(nn.Neuron):
        def forward(self, row):
            row.append(1.0)
            return super().forward(row)

    rows = [row[:] for row in ROWS]
    nn.fit(Appending(3), rows, TARGETS, epochs=2)
    assert rows == ROWS
