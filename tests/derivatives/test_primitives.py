"""A user's own operations, and the checker that catches their mistakes."""

import copy
import math
import pickle
import re
from itertools import product

import pytest
from modes import MODES, NESTABLE, nested
from scipy import special

import autograd_mini as ag
from autograd_mini import Value, ops

cube_root = ag.primitive("cube_root", math.cbrt, lambda y, x: 1 / (3 * y * y))


@pytest.mark.parametrize("mode", MODES)
def test_a_primitive_works_in_every_mode(mode):
    blend = ag.primitive(
        "blend",
        lambda a, b, t: a + (b - a) * t,
        lambda y, a, b, t: 1 - t,
        lambda y, a, b, t: t,
        lambda y, a, b, t: b - a,
    )
    assert mode(lambda a, t: blend(cube_root(a), 6, t), (-1, 0.25)) == [0.25, 7]


@pytest.mark.parametrize("modes", [*product(NESTABLE, repeat=3)])
def test_a_primitive_works_to_any_order(modes):
    sine = ag.primitive("sin", math.sin, lambda y, x: cosine(x))
    cosine = ag.primitive("cos", math.cos, lambda y, x: -sine(x))
    assert nested(sine, modes, [0] * 3, [1.0]) == -math.cos(1)
    assert nested(cube_root, modes, [0] * 3, [1.0]) == pytest.approx(10 / 27)


@pytest.mark.parametrize("mode", MODES)
def test_a_rule_has_the_arithmetic_of_values_even_on_floats(mode):
    by_method = ag.primitive("sine", math.sin, lambda y, x: x.cos())
    whole = ag.primitive("floor", math.floor, lambda y, x: 0)
    root = ag.primitive("root", lambda x: x**0.5, lambda y, x: 0.5 * x**-0.5)
    assert mode(lambda x: by_method(x) + whole(x), [0.0]) == [1]
    assert type(whole(Value(1.5)).data) is float
    with pytest.warns(RuntimeWarning):
        assert mode(cube_root, [0.0]) == [math.inf]
    with pytest.warns(RuntimeWarning) as caught:
        assert math.isnan(mode(root, [-1.0])[0])
    assert str(caught[0].message) == "root(-1.0) gave nan"


def exp2_slope(y, x):
    return y * math.log(2)


@pytest.mark.parametrize("copier", [copy.deepcopy, lambda item: pickle.loads(pickle.dumps(item))])
def test_a_copy_keeps_a_primitive_that_shares_a_row_s_name(copier):
    x = Value(3)
    new_x, new_y = copier([x, ag.primitive("exp", math.exp2, exp2_slope, symbol="2^{}")(x)])
    new_y.backward()
    assert (new_x.grad, new_y.op.symbol) == (8 * math.log(2), "2^{}")
    assert ops.TABLE["exp"] is ag.exp


def test_misuse_of_primitive_is_explained():
    weight = Value(2)
    for arguments in [(math.sin, math.cos), ("sine", math.sin), ("sine", math.sin, 1.0)]:
        with pytest.raises(TypeError, match="one function per operand"):
            ag.primitive(*arguments)
    with pytest.raises(ValueError, match="each of 1 operand"):
        ag.primitive("f", math.sin, exp2_slope, symbol="{} + {}")
    with pytest.raises(TypeError, match="cube_root takes 1 operand"):
        cube_root(1, 2)
    with pytest.raises(TypeError, match="the value of f must be one real number, got list"):
        ag.primitive("f", lambda x: [x], exp2_slope)(weight)
    with pytest.raises(TypeError, match="a partial of f must be one real number, got NoneType"):
        ag.primitive("f", math.sin, lambda y, x: None)(weight).backward()
    with pytest.raises(TypeError, match="Pass that Value in as an operand"):
        ag.primitive("f", lambda x: weight * x, exp2_slope)(1.0)


@pytest.mark.parametrize("wrong", [lambda x: x, lambda y, a, b: a, math.cos, ag.cos, special.j1])
def test_a_partial_with_the_wrong_number_of_parameters_is_refused_at_once(wrong):
    with pytest.raises(TypeError, match="partial 1 of f must take .* lambda y, x: "):
        ag.primitive("f", math.sin, wrong)


def test_a_missing_partial_is_refused_at_once():
    with pytest.raises(TypeError, match=r"1 partial\(s\), one per operand"):
        ag.primitive("f", math.atan2, lambda y, a, b: b)


@pytest.mark.parametrize(
    ("value", "slope"),
    [(math.sin, math.cos), (lambda x: special.airy(x)[0], lambda x: special.airy(x)[1])],
)
def test_a_partial_that_takes_only_floats_gives_the_first_order(value, slope):
    f, weight = ag.primitive("mine", value, lambda y, x: slope(x)), Value(1.0)
    assert [mode(f, [0.5]) for mode in MODES] == [[slope(0.5)]] * len(MODES)
    assert ag.gradcheck(f, 0.5) and ag.gradcheck(lambda x: weight * f(x), 0.5, order=3)
    with pytest.raises(AssertionError, match="1 of 1 derivatives"):
        ag.gradcheck(ag.primitive("mine", value, lambda y, x: 1.001 * slope(x)), 0.5)
    for more in (ag.hessian(f), ag.jit(ag.grad(f))):
        with pytest.raises(TypeError, match=r"a partial of mine takes only floats.*ag\.sin"):
            more(0.5)


def test_a_partial_that_fails_is_not_mistaken_for_one_that_takes_only_floats():
    with pytest.raises(TypeError, match="has no len"):
        ag.hessian(ag.primitive("f", math.sin, lambda y, x: len(x)))(1.0)
    root = ag.primitive("root", abs, lambda y, x: 0.5 / math.sqrt(x))
    with pytest.warns(RuntimeWarning, match="a partial of root"):
        assert math.isnan(ag.grad(root)(-1.0))


@pytest.mark.parametrize(
    ("f", "args"),
    [
        (cube_root, [-8]),
        (pow, [1.5, -2.5]),
        (ag.log, [1e-30]),
        (ag.log, [1e30]),
        (ag.exp, [300]),
        (ag.sin, [1e6]),
        (ag.asin, [0.999999]),
        (ag.relu, [1e-6]),
        (ag.tanh, [15]),
        (ag.softmax, [[1, 2, 2]]),
        (lambda x: (1000 * x).sin(), [0.3]),
        (lambda x: (-((1e4 * x) ** 2)).exp(), [1e-4]),
        (lambda x: x.sin() ** 2 + x.cos() ** 2 - 1, [0.7]),
        (lambda x: (1e6 + x * x) - 1e6, [0.3]),
        (lambda p, x: {"y": p["w"] * x * Value(2), "z": 3}, [{"w": Value(2)}, 0]),
    ],
)
def test_gradcheck_accepts_right_rules_at_any_scale(f, args):
    assert ag.gradcheck(f, *args) is True


@pytest.mark.parametrize("x", [0.3, -2.0, 1e-4, 50.0])
@pytest.mark.parametrize(
    "wrong",
    [
        lambda y, x: ag.cos(x) * 1.000001,
        lambda y, x: ag.cos(x) + 1e-6,
        lambda y, x: -ag.cos(x),
        lambda y, x: 0,
        lambda y, x: math.nan,
        lambda y, x: math.inf,
    ],
)
def test_gradcheck_catches_a_slightly_wrong_rule(wrong, x):
    sine = ag.primitive("sine", math.sin, wrong)
    with pytest.raises(AssertionError, match="1 of 3 derivatives") as caught:
        ag.gradcheck(lambda a, p: a + p["w"][0] + sine(p["w"][1]), 1.0, {"w": [0.0, x]})
    pattern = r"f by p\['w'\]\[1\]: the rules give (\S+), finite differences give (\S+)"
    claimed, estimated = re.search(pattern, str(caught.value)).groups()
    assert claimed == repr(float(wrong(None, x)))
    assert float(estimated) == pytest.approx(math.cos(x), rel=1e-9)


def test_gradcheck_catches_a_rule_that_is_wrong_only_at_a_higher_order():
    cosine = ag.primitive("cosine", math.cos, lambda y, x: -1.00001 * ag.sin(x))
    sine = ag.primitive("sine", math.sin, lambda y, x: cosine(x))
    integral = ag.primitive("integral", lambda x: -math.cos(x), lambda y, x: sine(x))
    assert ag.gradcheck(sine, 1.0, order=1) and ag.gradcheck(integral, 1.0)
    assert ag.gradcheck(sine, 1.0, tolerance=1e-3)
    with pytest.raises(AssertionError, match="f by b and then by b: "):
        ag.gradcheck(lambda a, b: a * sine(b), 2.0, 1.0)
    with pytest.raises(AssertionError):
        ag.gradcheck(integral, 1.0, order=3)


def test_gradcheck_mentions_kinks_and_explains_misuse():
    with pytest.raises(AssertionError, match="kink"):
        ag.gradcheck(ag.relu, 0.0)
    with pytest.raises(TypeError, match="x must be a real number, got str"):
        ag.gradcheck(lambda x: x, "1")
    with pytest.raises(TypeError, match="needs the numbers"):
        ag.gradcheck(ag.sin)
    with pytest.raises(ValueError, match="finite"):
        ag.gradcheck(ag.tanh, math.inf)
    with pytest.raises(ValueError, match="order >= 1"):
        ag.gradcheck(ag.sin, 1.0, order=0)
