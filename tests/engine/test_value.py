"""Value as a Python number: what it accepts, how it warns, and its habits."""

import math
import operator
import warnings
from decimal import Decimal
from fractions import Fraction
from itertools import product
from math import inf, nan

import pytest
from modes import close

import autograd_mini as ag
from autograd_mini import Value, graph, ops

SPECIAL = [0.0, -0.0, 1.0, -1.0, 2.0, -2.5, 5e-324, 1e-200, 1.7e308, -1.7e308, inf, -inf, nan]
OPERATORS = {
    operator.add: ops.add,
    operator.sub: ops.subtract,
    operator.mul: ops.multiply,
    operator.truediv: ops.divide,
    operator.pow: ops.power,
}
FIXED_ROWS = [name for name, op in ops.TABLE.items() if isinstance(op.partials, tuple)]
METHODS = [name for name in FIXED_ROWS if name in ag.__all__ and hasattr(Value, name)]
quiet = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.mark.parametrize("number", [2, True, 2.0, Fraction(1, 4)])
def test_any_real_number_becomes_a_float(number):
    x = Value(number)
    results = [x, x * number, number - x, x**number, ag.maximum(number, x), ag.dot([x], [number])]
    assert {type(y.data) for y in results} | {type(ag.relu(number))} == {float}
    x.data = number
    assert (type(x.data), x.data) == (float, number)


@pytest.mark.parametrize("other", ["2", None, 2j, [2.0], Decimal(2)])
def test_anything_else_is_refused(other):
    x = Value(1)
    for attempt in [Value, ag.exp, lambda y: setattr(x, "data", y), lambda y: ag.dot([x], [y])]:
        with pytest.raises(TypeError, match="expected a real number, got"):
            attempt(other)
    for function in [*OPERATORS, operator.lt]:
        for pair in [(x, other), (other, x)]:
            with pytest.raises(TypeError):
                function(*pair)
    assert x.data == 1 and x != other


def test_a_value_cannot_be_cut_from_its_graph_by_accident():
    x = Value(1)
    for attempt in [float, math.exp, complex, lambda y: math.fsum([y])]:
        with pytest.raises(TypeError, match=r"ag\.exp.*v\.data"):
            attempt(x)
    with pytest.raises(TypeError, match="detach"):
        Value(x)


@quiet
@pytest.mark.parametrize("function", OPERATORS)
def test_the_operators_match_their_rows(function):
    def record(y):
        return repr((y.op, y.data, y.grad, y.label, graph.inputs(y)))

    for a, b in product(SPECIAL, repeat=2):
        for pair in [(Value(a), Value(b)), (Value(a), b), (a, Value(b))]:
            assert record(function(*pair)) == record(OPERATORS[function](*pair))


@quiet
@pytest.mark.parametrize("name", METHODS)
def test_methods_match_their_functions(name):
    function = getattr(ag, name)
    for x, *others in product(SPECIAL, repeat=len(ops.TABLE[name].partials)):
        assert close(getattr(Value(x), name)(*others).data, function(x, *others), ulps=0)


@quiet
@pytest.mark.parametrize("name", ops.TABLE)
def test_no_row_raises_or_leaves_the_floats(name):
    op = ops.TABLE[name]
    count = len(op.partials) if isinstance(op.partials, tuple) else 2
    for point in product(SPECIAL if count < 3 else [0.0, -2.5, 1.7e308, inf, nan], repeat=count):
        xs = [Value(x) for x in point]
        y = op(*xs)
        y.backward()
        slopes = [slope.data for slope in ag.gradients(y, xs)]
        assert {type(x) for x in [y.data, *slopes, *(x.grad for x in xs)]} == {float}, point
        assert all(close(x.grad, slope) for x, slope in zip(xs, slopes, strict=True)), point


@pytest.mark.parametrize(
    ("compute", "message"),
    [
        (lambda: Value(710).exp(), "exp(710.0) gave inf"),
        (lambda: ag.log(-1), "log(-1.0) gave nan"),
        (lambda: ag.log(Value(0)), "log(0.0) gave -inf"),
        (lambda: 1 / Value(0), "divide(1.0, 0.0) gave inf"),
        (lambda: Value(0) / 0, "divide(0.0, 0.0) gave nan"),
        (lambda: Value(1e200) * 1e200, "multiply(1e+200, 1e+200) gave inf"),
        (lambda: Value(inf) + -inf, "add(inf, -inf) gave nan"),
        (lambda: Value(-8) ** 0.5, "power(-8.0, 0.5) gave nan"),
        (lambda: ag.dot([Value(1e200)], [1e200]), "dot(1e+200, 1e+200) gave inf"),
        (lambda: Value(10**400), "overflow: this int is too large for a float"),
    ],
)
def test_one_warning_names_the_operation_and_blames_the_users_line(compute, message):
    with pytest.warns(RuntimeWarning) as caught:
        compute()
    assert [(str(item.message), item.filename) for item in caught] == [(message, __file__)]


def test_passing_on_inf_or_nan_does_not_warn_again():
    assert math.isnan((Value(nan) * 2 + 1).exp().data)
    assert (Value(inf) * 2 + 1).exp().data == inf


def test_comparisons_and_truth_use_the_number_but_hashing_uses_identity():
    one, same, two = Value(1), Value(1), Value(2)
    assert one == same == 1 and one != two and one < two <= 2 and 3 > two >= one
    assert max([one, two]) is two and sorted([two, one])[0] is one
    assert bool(one) and not Value(0) and Value(nan) != Value(nan)
    assert len({one, same}) == 2 and same not in {one: 0}


def test_formatting():
    x = Value(2, label="x")
    y = (x / 3).named("y")
    y.backward()
    assert (f"{y:.3f}", f"{x}") == ("0.667", repr(x))
    assert repr(y) == "Value(data=0.6666666666666666, grad=1.0, label='y', op=divide)"


def test_augmented_assignment_makes_a_new_node():
    x = total = Value(2)
    total += x
    total *= x
    total.backward()
    assert (x.data, total.data, x.grad) == (2, 8, 8)


def test_functions_of_plain_numbers_give_plain_numbers():
    results = [
        ag.sum([]), ag.sum(iter([1, 2])), ag.mean([1, 2]), ag.dot([1, 2], [3, 4]), ag.dot([], []),
        ag.logsumexp([7]), *ag.softmax([1, 1]), ag.where(True, 1, 2), ag.clamp(5, 0, 1),
    ]  # fmt: skip
    assert results == [0, 3, 1.5, 11, 0, 7, 0.5, 0.5, 1, 1]
    assert {type(result) for result in results} == {float}
    assert [type(share) for share in ag.softmax([Value(1)])] == [Value]


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda: ag.dot([Value(1)] * 3, [1, 2]), ValueError, "3 and 2"),
        (lambda: ag.dot([Value(1)] * 3, range(5)), ValueError, "3 and 5"),
        (lambda: ag.mean([]), ValueError, "at least one"),
        (lambda: ag.softmax([]), ValueError, "at least one"),
        (lambda: ag.logsumexp([]), ValueError, "at least one"),
        (lambda: ag.clamp(Value(0), Fraction(2), Value(1)), ValueError, "lo=2.0 and hi=1.0"),
        (lambda: ag.hypot(1.0, 2.0, 3.0), TypeError, "takes 2 operand"),
        (lambda: ag.exp(Value(1), 2), TypeError, "takes 1 operand"),
    ],
)
def test_misuse_is_explained(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt()


def test_a_loop_that_overflows_warns_once_unless_asked_for_more():
    for action, count in [("default", 1), ("default", 1), ("always", 5)]:
        with warnings.catch_warnings(record=True, action=action) as caught:
            for k in range(5):
                Value(1e200 * (k + 1)) * 1e200
        assert len(caught) == count
