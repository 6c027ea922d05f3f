"""A graph as a SymPy expression."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache, partial
from typing import Any

from .. import extras
from ..engine import careful, graph, ops
from ..engine.floats import quietly
from ..engine.value import Value
from . import text
from .graph.numbered import Flat
from .graph.subjects import single
from .rules import TEXTBOOK

MOST_SYMBOLS = 5000  # in the expression as written, where work that is used twice is written twice
DEEPEST = 40  # brackets within brackets
_TOO_LARGE = (
    f"this formula is too large to write out: the limit is {MOST_SYMBOLS:,} symbols, nested "
    f'{DEEPEST} deep. Cut off earlier work with h = h.detach().named("h"), or see the whole '
    "graph with ag.draw(y)."
)

# A row that is not here is SymPy's function of the same name, if there is one. `m` is SymPy.
_MEANINGS: dict[str, Callable[..., Any]] = TEXTBOOK | {
    "add": lambda m, a, b: a + b,
    "subtract": lambda m, a, b: a - b,
    "multiply": lambda m, a, b: a * b,
    "divide": lambda m, a, b: a / b,
    "power": lambda m, a, b: a**b,
    "negate": lambda m, x: -x,
    "identity": lambda m, x: x,
    "sum": lambda m, *xs: m.Add(*xs),
    "mean": lambda m, *xs: m.Add(*xs) / len(xs),
    "dot": lambda m, *xs: m.Add(*map(m.Mul, xs, xs[len(xs) // 2 :])),
    "sqrt": lambda m, x: m.sqrt(x),
    "cbrt": lambda m, x: m.real_root(x, 3),
    "expm1": lambda m, x: m.exp(x) - 1,
    "log1p": lambda m, x: m.log(1 + x),
    "log2": lambda m, x: m.log(x, 2),
    "log10": lambda m, x: m.log(x, 10),
    "lgamma": lambda m, x: m.log(m.Abs(m.gamma(x))),
    "hurwitz": lambda m, s, x: m.zeta(s, x),
    "hypot": lambda m, a, b: m.sqrt(a**2 + b**2),
    "sigmoid": lambda m, x: 1 / (1 + m.exp(-x)),
    "sigmoid_slope": lambda m, x: m.exp(-x) / (1 + m.exp(-x)) ** 2,
    "softplus": lambda m, x: m.log(1 + m.exp(x)),
    "logsumexp": lambda m, *xs: m.log(m.Add(*map(m.exp, xs))),
    "abs": lambda m, x: m.Abs(x),
    "mod": lambda m, a, b: m.Mod(a, b),
    "floor_divide": lambda m, a, b: m.floor(a / b),
    # Left to itself, SymPy takes seconds to look for the larger of two nested expressions.
    "step": lambda m, x: m.Heaviside(x, 0),
    "relu": lambda m, x: m.Max(0, x, evaluate=False),
    "leaky_relu": lambda m, x, leak: (
        m.Max(0, x, evaluate=False) + leak * m.Min(0, x, evaluate=False)
    ),
    "maximum": lambda m, a, b: m.Max(a, b, evaluate=False),
    "minimum": lambda m, a, b: m.Min(a, b, evaluate=False),
    "clamp": lambda m, x, low, high: m.Min(m.Max(x, low, evaluate=False), high, evaluate=False),
    "where": lambda m, test, a, b: m.Piecewise((a, m.Ne(test, 0)), (b, True)),
    "asin_slope": lambda m, x: 1 / m.sqrt(1 - x**2),
    "gaussian": lambda m, x: m.exp(-(x**2)),
    "exp_difference": lambda m, a, b: m.exp(a - b),
    "over_length": lambda m, a, b: a / m.sqrt(a**2 + b**2),
    "over_squares": lambda m, a, b: a / (a**2 + b**2),
    "over_squares_slope": lambda m, a, b: (b**2 - a**2) / (a**2 + b**2) ** 2,
}
_SUMS = {ops.add, ops.subtract, ops.sum}


def formula(result: Any) -> Any:
    """`result` as a SymPy expression in its labelled leaves. Any other leaf is its number.

    As for `draw`, a dict names its Values by its keys.

    >>> x = Value(3.0, label="x")
    >>> formula((x * x + 1).tanh() / 2)
    tanh(x**2 + 1)/2
    """
    flat = single(
        result, "formula takes one Value", (4 * MOST_SYMBOLS, 8 * MOST_SYMBOLS), _TOO_LARGE
    )
    labelled = [i for i, node in enumerate(flat.nodes) if node.op is None and flat.label(i)]
    if not labelled:
        raise ValueError('formula needs a leaf with a label, as in Value(2.0, label="x")')
    with extras.needed("ag.formula", "sympy", "demos"):
        import sympy

    names = text.distinct_names(map(flat.label, labelled))
    meaning = cache(partial(_meaning, sympy))  # so that a primitive is the same function throughout
    found = {flat.nodes[i]: sympy.Symbol(name) for i, name in zip(labelled, names, strict=True)}
    for node in _varying(sympy, flat, labelled):
        assert node.op is not None
        pairs = zip(*graph.inputs(node), strict=True)
        operands = [found[x] if x in found else _constant(sympy, number) for x, number in pairs]
        found[node] = meaning(node.op)(*operands)
    return found[flat.nodes[-1]]


def _varying(sympy: Any, flat: Flat, labelled: Sequence[int]) -> list[Value]:
    """The nodes that are computed from those leaves, once we know that they can be written out."""
    sizes = {flat.nodes[index]: 1.0 for index in labelled}
    depths, closed = dict.fromkeys(sizes, 0), {None, *_SUMS}
    copies = cache(partial(_copies, sympy))
    for node in flat.nodes:
        operands, numbers = graph.inputs(node)
        if inner := [x for x in operands if x in sizes]:
            sizes[node] = 1 + copies(node.op) * sum(sizes.get(x, 1) for x in operands)
            if (
                node.op is careful.power
                and operands[1] not in sizes
                and operands[0].op not in closed
            ):
                sizes[node] *= max(1, abs(numbers[1]))  # SymPy works out 2 ** n in (2x) ** n
            # SymPy keeps a sum of sums as one sum, and likewise a product.
            flattens = _SUMS if node.op in _SUMS else {ops.multiply} & {node.op}
            depths[node] = max(depths[x] + (x.op not in flattens) for x in inner)
            if sizes[node] > MOST_SYMBOLS or depths[node] > DEEPEST:
                raise ValueError(_TOO_LARGE)
    return [node for node in sizes if node.op is not None]


def _copies(sympy: Any, op: Any) -> int:
    """How many times over a row's meaning may write an operand, as leaky_relu does twice."""
    if op.name not in _MEANINGS or not isinstance(op.partials, tuple):
        return 1
    xs = sympy.symbols(f"x:{len(op.partials)}")
    return int(max(map(_meaning(sympy, op)(*xs).count, xs)))


def _constant(sympy: Any, x: float) -> Any:
    """A number as it was probably meant, since SymPy cannot simplify x ** 2.0 or 0.1 * 10."""
    if not math.isfinite(x):
        return sympy.Float(x)
    if abs(x) in (math.pi, math.e):
        return (sympy.pi if abs(x) == math.pi else sympy.E) * (1 if x > 0 else -1)
    fraction = Fraction(x).limit_denominator(1000)
    return sympy.Rational(fraction) if float(fraction) == x and abs(x) < 2**53 else sympy.Float(x)


def _meaning(sympy: Any, op: ops.Op) -> Any:
    if ops.TABLE.get(op.name) is op:
        if op.name in _MEANINGS:
            return lambda *xs: _MEANINGS[op.name](sympy, *xs)
        if isinstance(function := getattr(sympy, op.name, None), sympy.FunctionClass):
            return function

    def numerically(*xs: Any) -> float:
        with quietly():
            return op.evaluate([*map(float, xs)])

    from sympy.utilities.lambdify import implemented_function

    return implemented_function(op.name, numerically)  # which evalf and lambdify can work out
