"""What a walkthrough prints is true as printed. It is read back here with mpmath."""

import math
import random
import re
from decimal import Decimal, localcontext

import mpmath
import pytest
from viz_support import boxes

import autograd_mini as ag
from autograd_mini import Value, graph, ops
from autograd_mini.engine.floats import quietly
from autograd_mini.viz import rules, text
from autograd_mini.viz.arithmetic import equation

NUMBER = r"(?<![\w.])\d+\.?\d*(?:e-?\d+)?"
FUNCTIONS = {
    **{name: getattr(mpmath, name) for name in dir(mpmath)},
    "sigmoid": lambda x: 1 / (1 + mpmath.exp(-x)),
    "relu": lambda x: max(x, 0),
    "step": lambda x: int(x > 0),
    "maximum": max,
    "mean": lambda *xs: sum(xs) / len(xs),
}
SIGNS = {
    "−": "-", "×": "*", "^": "**", "²": "**2", "³": "**3", "√": "sqrt", "⌊": "floor(", "⌋": ")",
    "ζ": "hurwitz",
}  # fmt: skip
PROGRAM = [
    lambda a, b: a + b, lambda a, b: a - b, lambda a, b: a * b, lambda a, b: a / b,
    lambda a, b: (a + b) - a, lambda a, b: a * a, lambda a, b: a**2, lambda a, b: -a,
    lambda a, b: a * math.pi, lambda a, b: 1 - a, lambda a, b: a.tanh(), lambda a, b: a.sigmoid(),
    lambda a, b: a.exp(), lambda a, b: a.log(), lambda a, b: a.sqrt(), lambda a, b: a.sin(),
    lambda a, b: a.relu(), lambda a, b: ag.maximum(a, b), lambda a, b: ag.mean([a, b, 1]),
    lambda a, b: ag.dot([a, b] * 4, [b, 0.1, 3, a] * 2),
]  # fmt: skip


def worked_out(printed, names=None):
    """Printed mathematics, as a reader would take it."""
    printed = printed.translate(str.maketrans(SIGNS))
    printed = re.sub(NUMBER, r'mpf("\g<0>")', printed.replace("y(", "y*("))
    return eval(printed, FUNCTIONS | (names or {}))


def assert_true(line):
    left, relation, right = re.fullmatch("(.*) ([=≈]) (.*)", line).groups()
    with mpmath.workdps(400):
        found, claimed = worked_out(left), worked_out(right)
        last_place = mpmath.mpf(10) ** Decimal(right.replace("−", "-")).as_tuple().exponent
        allowed = 1e-300 if relation == "=" else last_place * 0.5001
        assert abs(found - claimed) <= allowed, line


def random_result(seed):
    choose = random.Random(seed)
    nodes = [
        Value(choose.choice([35, 1000, 1, 3, -2, 0.1, 2.01, 1e-5, 20, choose.uniform(-3, 3)]))
        for _ in range(3)
    ]
    with quietly():
        for _ in range(8):
            made = choose.choice(PROGRAM)(*choose.choices(nodes[-4:], k=2))
            nodes += [made] if made.data == 0 or 1e-12 < abs(made.data) < 1e12 else []
    return nodes[-1]


@pytest.mark.parametrize("mode, precision", [("reverse", 3), ("forward", 2), ("reverse", 8)])
def test_every_printed_step_is_true(mode, precision):
    checked = excused = 0
    for seed in range(150):
        for step in ag.explain(random_result(seed), mode=mode, precision=precision).steps:
            if step.kind == "forward" or step.status:
                if re.search("inf|NaN|floating point", step.arithmetic):
                    excused += 1
                    continue
                assert_true(step.arithmetic)
                shown = float(worked_out(step.arithmetic.split()[-1]))
                digits = 11 if " = " in step.arithmetic else precision - 1
                assert shown == pytest.approx(step.new, rel=10.0**-digits / 2, abs=0)
                if step.status:
                    assert_true(step.share.split(": ")[1])
                checked += 1
    assert checked > 1000 and excused < checked / 30


def arithmetic(y):
    return [step.arithmetic for step in ag.explain(y).steps if step.kind == "forward"]


def test_whole_numbers_and_short_decimals_are_exact():
    x, a, b = Value(35), Value(1000), Value(1)
    assert arithmetic(x * x + 1) == ["35 × 35 = 1225", "1225 + 1 = 1226"]
    assert arithmetic((a + b) - a) == ["1000 + 1 = 1001", "1001 − 1000 = 1"]
    assert arithmetic((Value(0.1) + 0.2) * 0.0625) == ["0.1 + 0.2 = 0.3", "0.3 × 0.0625 = 0.01875"]
    assert arithmetic(Value(2.01) - 2) == ["2.01 − 2 = 0.01"]
    assert arithmetic(Value(123456789) * 1000) == ["123456789 × 1000 = 123456789000"]


@pytest.mark.parametrize(
    "name, numbers, expected",
    [
        ("divide", [1, 3], "1 / 3 ≈ 0.333"),
        ("subtract", [1 + 1 / 3000, 1], "1.000333 − 1 ≈ 0.000333"),
        ("multiply", [1 / 3, 3], "0.333 × 3 ≈ 1"),
        ("add", [1, 1e-20], "1 + 1e−20 ≈ 1"),
        ("sum", [1e16, 1, -1e16], "1e16 + 1 + (−1e16) = 0 in floating point"),
        ("sqrt", [16], "sqrt(16) = 4"),
        ("sqrt", [0], "sqrt(0) = 0"),
        ("exp", [0], "exp(0) = 1"),
        ("power", [2, 10], "2 ^ 10 = 1024"),
        ("relu", [-2], "relu(−2) = 0"),
        ("tanh", [400], "tanh(400) ≈ 1"),
        ("softplus", [50], "softplus(50) ≈ 50"),
        ("exp", [-800], "exp(−800) ≈ 0"),
        ("exp", [800], "exp(800) = inf in floating point"),
        ("sigmoid", [1e-5], "sigmoid(1e−5) ≈ 0.5000025"),
        ("sin", [1e-9], "sin(1e−9) ≈ 1e−9"),
        ("dot", [1 / 9, 1, 8, -8 / 9], "0.1111 × 8 + 1 × (−0.8889) ≈ 0"),
        ("sigmoid", [30], "sigmoid(30) ≈ 1.00"),
    ],
)
def test_rounding_is_owned_up_to(name, numbers, expected):
    op, numbers = ops.TABLE[name], [*map(float, numbers)]
    with quietly():
        assert equation(op, numbers, op.evaluate(numbers), 3) == expected


def test_a_users_decimal_settings_change_nothing():
    with localcontext(prec=2):
        assert arithmetic(Value(35) * 35.5 / 9) == ["35 × 35.5 = 1242.5", "1242.5 / 9 ≈ 138"]


def test_boxes_mark_what_is_rounded():
    y = (Value(1 / 3, "x") * math.pi).named("y")
    y.backward()
    dot = ag.draw(y).dot
    assert boxes(dot)["x"] == ["x", "≈ 0.333", "grad ≈ 3.14"]
    assert ["y ≈ x × 3.14", "≈ 1.05", "grad 1"] in boxes(dot).values()
    assert "local derivative, to 3 digits" in dot


def test_a_derivative_has_one_value_throughout():
    x = Value(3, "x")
    assert [step.slope for step in ag.explain((x * x).named("y")).steps if step.slope] == [
        "∂y/∂(left x) = x = 3", "∂y/∂(right x) = x = 3",
    ]  # fmt: skip
    assert "∂y/∂(3rd x) = 1" in str(ag.explain(ag.sum([x, x, x]).named("y")))
    for seed in range(100):
        steps = ag.explain(random_result(seed)).steps
        said = [line.split(" ≈ ")[0].split(" = ")[0] for step in steps for line in (step.slope,)]
        said = [*filter(None, said), *[entry.split()[0] for entry in steps[-1].entries]]
        values = [step.local for step in steps if step.slope]
        values += [
            worked_out(entry.split()[-1].replace("NaN", "nan")) for entry in steps[-1].entries
        ]
        for name, value in zip(said, values, strict=True):
            assert values[said.index(name)] == pytest.approx(value, rel=0.01, nan_ok=True)


def test_default_names_follow_the_program():
    x = Value(2, "x")
    first, second = x.exp(), x.sin()
    rules = [step.rule for step in ag.explain(second * first).steps if step.kind == "forward"]
    assert rules == ["v1 = exp(x)", "v2 = sin(x)", "v3 = v2 × v1"]


@pytest.mark.parametrize(
    "function, expected",
    [
        (ag.sigmoid, "y(1 − y) ≈ 0.105"),
        (ag.tanh, "1 − y² ≈ 0.0707"),
        (lambda x: x**3, "3 × x² = 12"),
        (lambda x: 3**x, "log(3) × y ≈ 9.89"),
        (lambda x: 1 / x, "−y / x = −0.25"),
        (lambda x: ag.clamp(x, 0, 5), "1, as x > 0 and x < 5"),
        (ag.primitive("cube", lambda x: x**3, lambda y, x: 3 * y / x), "3 × y / x = 12"),
        (ag.primitive("f", lambda x: x, lambda y, x: math.cos(x - 2)), "f_slope(y, x) = 1"),
    ],
)
def test_a_step_gives_its_rule_in_symbols_first(function, expected):
    step = ag.explain(function(Value(2, "x")).named("y")).steps[-2]
    assert step.slope == f"∂y/∂x = {expected}"
    assert str(step).index(step.slope) < str(step).index(step.arithmetic)


@pytest.mark.parametrize("op", ops.TABLE.values(), ids=repr)
def test_the_rule_in_symbols_gives_the_engines_slope(op):
    count = len(op.partials) if isinstance(op.partials, tuple) else 4
    for numbers in [(0.3, 0.7, 0.9, 0.6), (2.0, 1.5, 3.0, 0.5)]:
        xs = [Value(x, name) for x, name in zip(numbers[:count], "abcd", strict=False)]
        with quietly():
            y = op(*xs).named("y")
            y.backward()
        names = {node: node.label for node in [*xs, y]}
        rows = {name: lambda *xs, f=f: f(*map(float, xs)) for name, f in ops.TABLE.items()}
        known = rows | {"sqrt": mpmath.sqrt} | {name: node.data for node, name in names.items()}
        for position, x in enumerate(xs):
            said = rules.local_derivative(y, position, 0.0, names, 17)
            written = said.partition(", as ")[0].removesuffix("= 0")[2:].strip()
            if written and math.isfinite(y.data) and x.grad is not graph.UNREACHED:
                with quietly():
                    assert worked_out(written, known) == pytest.approx(x.grad, rel=1e-9), written


def test_the_start_of_a_nan_gradient_is_marked():
    steps = ag.explain(Value(0, "x").sqrt() * 0).steps
    assert [(step.node.label, step.fault) for step in steps if step.fault] == [
        ("x", "grad NaN starts here")
    ]


def test_numbers_read_back_to_their_precision():
    choose = random.Random(0)
    for _ in range(2000):
        x, precision = choose.gauss() * 10.0 ** choose.randint(-320, 300), choose.randint(1, 17)
        shown = float(text.number(x, precision).replace("−", "-"))
        slack = 10.0 ** (1 - precision) / 2 if text.is_rounded(x, precision) else 1e-11
        assert shown == pytest.approx(x, rel=slack, abs=0)
