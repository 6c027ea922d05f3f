"""Dataclasses, Series and frames as arguments, in every transformation."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

import autograd_mini as ag

either_way = pytest.mark.parametrize("way", [lambda f: f, ag.jit], ids=["uncompiled", "compiled"])
FRAME = pd.DataFrame({"age": [1, 2, 3], "dose": [0.5, 0.0, -1.0]}, index=list("xyz"))
WEIGHTS = pd.Series({"dose": 2.0, "age": 1.0}, name="w")


@dataclass(frozen=True, slots=True)
class Line:
    slope: float
    offset: float

    def __post_init__(self):
        assert np.all(np.asarray(self.slope) > 0)  # which need not hold for a gradient

    def at(self, x):
        return self.slope * x + self.offset


@either_way
def test_a_dataclass_has_a_gradient_of_its_own_class(way):
    slopes = way(ag.grad(lambda line, x: -(line.at(x) ** 2)))
    for line, expected in [(Line(2.0, 1.0), (-42, -14)), (Line(1, 0), (-18, -6))]:
        found = slopes(line, 3.0)
        assert (type(found), found.slope, found.offset) == (Line, *expected)
    lines = Line(np.array([1.0, 2.0]), np.array([0.0, 1.0]))
    found = way(ag.vmap(ag.grad(lambda line: line.at(3.0) ** 2)))(lines)
    assert (found.slope.tolist(), found.offset.tolist()) == ([18, 42], [6, 14])


@either_way
def test_tables_keep_their_labels_and_align_by_them(way):
    def loss(weights, frame):
        return ((frame @ weights) ** 2).mean()

    slopes = way(ag.grad(loss, (0, 1)))
    for weights in (WEIGHTS, WEIGHTS[::-1], -WEIGHTS):
        by_weights, by_frame = slopes(weights, FRAME)
        back = 2 / 3 * (FRAME @ weights)
        assert_series_equal(by_weights, (back @ FRAME)[weights.index].rename("w"))
        assert_frame_equal(by_frame, pd.DataFrame({name: back * weights[name] for name in FRAME}))


@either_way
def test_vmap_takes_a_frame_row_by_row(way):
    f = way(ag.vmap(lambda row, k: k * row["age"] + row.dose))
    assert list(f(FRAME, FRAME.age)) == [1.5, 4, 8]
    with pytest.raises(ValueError, match="indexes disagree"):
        f(FRAME, FRAME.age[::-1])


@either_way
def test_a_table_may_hold_only_ints(way):
    slope = way(ag.grad(lambda w, ages: ((w * ages) ** 2).sum()))
    assert [slope(1.0, k * FRAME.age) for k in (1, 2)] == [28, 112]


def test_the_other_transformations():
    assert ag.jvp(lambda line: line.at(3.0), (Line(2.0, 1.0),), (Line(1.0, 0.5),)) == (7, 3.5)
    assert ag.jvp(lambda w: w.age**2, (WEIGHTS,), (WEIGHTS[::-1],)) == (1, 2)
    assert ag.hessian(lambda w: w.age**2 * w.dose)(WEIGHTS).loc["age", "age"] == 4
    assert ag.gradcheck(lambda line, w: line.at(w).prod(), Line(2.0, 1.0), WEIGHTS)
    with pytest.raises(TypeError, match=r"argument\.loc\['x', 'name'\] must be a real number"):
        ag.grad(np.sum)(FRAME.assign(name="text"))
