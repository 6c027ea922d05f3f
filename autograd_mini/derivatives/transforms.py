"""Functions that turn a function into its derivative.

Each runs the function once, on fresh nodes. If the graph reaches no Value from outside the call,
the derivative is swept in floats. Otherwise it is swept in Values, and so stays differentiable.
"""

import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any

from ..engine import floats, graph
from ..engine.edges import edges
from ..engine.modes import differentiating, run_with, tracing
from ..engine.ops import Op
from ..engine.value import Value
from . import symbolic, trees
from .protocols import with_numpy

Function = Callable[..., Any]
Argnums = int | Sequence[int]


def grad(f: Function, argnums: Argnums = 0) -> Function:
    """The gradient of f, which returns one number, in the shape of the chosen argument(s).

    >>> grad(lambda x: x**3)(2.0), grad(grad(lambda x: x**3))(2.0)
    (12.0, 12.0)
    >>> grad(lambda p: p["a"] * p["b"])({"a": 2, "b": 5})
    {'a': 5.0, 'b': 2.0}
    """
    return _transformed(_grad, f, argnums)


def value_and_grad(f: Function, argnums: Argnums = 0) -> Function:
    """Like `grad`, but the new function returns (value, gradient) from one run of f."""
    return _transformed(_value_and_grad, f, argnums)


def jacobian(f: Function, argnums: Argnums = 0) -> Function:
    """J[i][j] = d output[i] / d input[j], in whichever mode needs fewer passes.

    >>> jacobian(lambda x: [x[0] * x[1], x[1]])([2.0, 3.0])
    [[3.0, 2.0], [0.0, 1.0]]
    """
    return _transformed(_jacobian, f, argnums)


def hessian(f: Function, argnums: Argnums = 0) -> Function:
    """H[i][j] = d² f / d input[i] d input[j], where f returns one number."""
    return _transformed(_hessian, f, argnums)


def vmap(f: Function) -> Function:
    """f over the first axis of every positional argument. The result's `.mapped` is f.

    >>> vmap(value_and_grad(lambda x: x * x))([1.0, 2.0, 3.0])
    ([1.0, 4.0, 9.0], [2.0, 4.0, 6.0])
    """
    mapping = _transformed(_vmap, f)
    mapping.__dict__["mapped"] = f
    return mapping


def jvp(f: Function, primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[Any, Any]:
    """Forward mode: f(*primals), and how fast it moves as the arguments move at those rates.

    >>> jvp(lambda a, b: a * b, (2.0, 3.0), (1.0, 0.0))
    (6.0, 3.0)
    """
    for name, given in [("primals", primals), ("tangents", tangents)]:
        if not isinstance(given, (tuple, list)):
            raise TypeError(
                f"jvp needs {name} to be a tuple with one item per argument, as in "
                f"jvp(f, (x,), (1.0,)), got {type(given).__name__}"
            )
    rates, _ = _scalars(_aligned(primals, tangents, "tangents"), "tangents")
    run = _Run(f, tuple(range(len(primals))), primals, {})
    run.symbolic |= any(isinstance(rate, Value) for rate in rates)
    [moved] = run.forward([dict(zip(run.inputs, rates, strict=True))])
    return run.result(), trees.unflatten(run.output_structure, moved)


class _Run:
    """One run of f, with a fresh node for each number in the arguments at `argnums`."""

    def __init__(self, f: Function, argnums: Any, args: Sequence[Any], kwargs: Any) -> None:
        start = next(graph.clock)
        positions, args = _positions(argnums, len(args)), list(args)
        several = type(argnums) is not int
        chosen = tuple([args[position] for position in positions]) if several else args[argnums]
        leaves, self.input_structure = _scalars(chosen, "arguments" if several else "argument")
        # A node of our own keeps this level's variable apart from every other level's.
        self.inputs = [Value(x) if type(x) is float else symbolic.alias(x, x._data) for x in leaves]
        chosen = trees.unflatten(self.input_structure, self.inputs)
        for position, argument in zip(positions, chosen if several else [chosen], strict=True):
            args[position] = argument
        self.returned = run_with(differentiating, True, with_numpy, f, *args, **kwargs)
        leaves, self.output_structure = _scalars(self.returned, "the function's result")
        self.outputs = [Value(y) if type(y) is float else y for y in leaves]
        # Under a trace, the sweeps make their own way through the graph.
        self.order = [] if tracing.get() else graph.topological_order(self.outputs, since=start)
        # While the compiler traces, even a leaf made here may stand for a number that varies.
        self.symbolic = tracing.get() is not None or _any_older(self.order, start)

    def result(self) -> Any:
        outputs = self.outputs if self.symbolic else [y._data for y in self.outputs]
        return trees.unflatten(self.output_structure, outputs)

    def reverse(self, y: Value) -> list[Any]:
        """The gradient of one output."""
        if self.symbolic:
            return symbolic.reverse(self.order, y, self.inputs)
        for x in self.inputs:
            x._grad = graph.UNREACHED
        graph.sweep(self.order, y)
        return [x._grad for x in self.inputs]

    def forward(self, directions: list[dict[Value, Any]]) -> list[list[Any]]:
        """The outputs' tangents, for each set of the inputs' tangents."""
        rows: list[list[Any]] = []
        with floats.quietly(unless=chain.from_iterable(rows)):
            rows += self._forward(directions)
        return rows

    def _forward(self, directions: list[dict[Value, Any]]) -> list[list[Any]]:
        if self.symbolic:
            return [symbolic.forward(self.order, rates, self.outputs) for rates in directions]
        # An input that stays put passes on nothing, which is not the same as 0 × a slope.
        directions = [{x: rate for x, rate in rates.items() if rate} for rates in directions]
        moved = set().union(*directions)
        only = symbolic.dependents(self.order, moved) if len(moved) < len(self.inputs) else None
        # Find just the slopes between those inputs and the outputs, since others may not exist.
        used, links = set(self.outputs), []
        for node in reversed(self.order):
            if node in used:
                for _, operand, slope in edges(node, only):
                    used.add(operand)
                    links.append((operand, slope, node))
        tangents = []
        for rates in map(dict, directions):
            for operand, slope, node in reversed(links):
                if operand in rates:
                    rates[node] = rates.get(node, 0.0) + slope * rates[operand]
            tangents.append([rates.get(y, 0.0) for y in self.outputs])
        return tangents


def _any_older(nodes: list[Value], start: int) -> bool:
    for node in nodes:  # noqa: SIM110 - twice as fast as any() over a generator
        if node._born < start:
            return True
    return False


def _value_and_grad(f: Function, argnums: Any, /, *args: Any, **kwargs: Any) -> tuple[Any, Any]:
    run = _Run(f, argnums, args, kwargs)
    if run.output_structure is not None and getattr(run.returned, "size", None) != 1:
        raise TypeError(
            f"a gradient needs a function that returns one number, got {_describe(run.returned)}. "
            "Add the results up with ag.sum, or use ag.jacobian."
        )
    [y] = run.outputs
    return y if run.symbolic else y._data, trees.unflatten(run.input_structure, run.reverse(y))


def _grad(f: Function, argnums: Any, /, *args: Any, **kwargs: Any) -> Any:
    return _value_and_grad(f, argnums, *args, **kwargs)[1]


def _jacobian(f: Function, argnums: Any, /, *args: Any, **kwargs: Any) -> Any:
    run = _Run(f, argnums, args, kwargs)
    rows: Iterable[Sequence[Any]]
    if 0 < len(run.inputs) < len(run.outputs):
        rows = zip(*run.forward([{x: 1.0} for x in run.inputs]), strict=True)
    else:
        rows = map(run.reverse, run.outputs)
    gradients = [trees.unflatten(run.input_structure, row) for row in rows]
    return trees.unflatten(run.output_structure, gradients)


def _hessian(f: Function, argnums: Any, /, *args: Any, **kwargs: Any) -> Any:
    return _jacobian(functools.partial(_grad, f, argnums), argnums, *args, **kwargs)


def _vmap(f: Function, /, *args: Any, **kwargs: Any) -> Any:
    results = [f(*case, **kwargs) for case in trees.cases(args)]
    return trees.stack(results, (len(results),) if any(map(trees.holds_array, args)) else None)


class _Transformed(functools.partial[Any]):
    """A partial rather than a closure, so that it pickles whenever its function does."""

    __name__: str

    def __repr__(self) -> str:
        return self.__name__


def _transformed(transformation: Function, f: Function, *argnums: Any) -> _Transformed:
    name = transformation.__name__.lstrip("_")
    if not callable(f):
        advice = ". For a graph that is already built, use ag.gradients(y, [x])"
        raise TypeError(
            f"{name} takes a function, as in {name}(f)(x), got {type(f).__name__}"
            + advice * isinstance(f, Value)
        )
    result = _Transformed(transformation, f, *map(_checked, argnums))
    inner = f.name if isinstance(f, Op) else getattr(f, "__name__", type(f).__name__)
    result.__name__ = f"{name}({inner})"
    return result


def _checked(argnums: Any) -> int | tuple[int, ...]:
    several = isinstance(argnums, (tuple, list, range))
    numbers = argnums if several else [argnums]
    if not numbers or any(type(n) is bool or not hasattr(n, "__index__") for n in numbers):
        raise TypeError(f"argnums must be an int or a non-empty tuple of ints, got {argnums!r}")
    return tuple(map(operator.index, argnums)) if several else operator.index(argnums)


def _positions(argnums: Any, count: int) -> list[int]:
    if argnums == 0 and count:
        return [0]
    numbers = [argnums] if type(argnums) is int else argnums
    positions = [number % count for number in numbers if -count <= number < count]
    if len(positions) < len(numbers):
        raise ValueError(
            f"argnums={argnums} is out of range: the call has {count} positional argument(s)"
        )
    if len(set(positions)) < len(positions):
        raise ValueError(f"argnums={argnums} must name each argument only once")
    return positions


def _scalars(tree: Any, name: str) -> tuple[list[Any], trees.Structure]:
    """Flatten a tree into floats and Values, or say which leaf is neither."""
    leaves, structure = trees.flatten(tree)
    for index, leaf in enumerate(leaves):
        if type(leaf) is not float and not isinstance(leaf, Value):
            if not floats.is_real(leaf):
                raise TypeError(
                    f"{trees.paths(structure, name)[index]} must be a real number or a Value (or "
                    f"a list, dict, dataclass or array of them), got {type(leaf).__name__}"
                )
            leaves[index] = floats.to_float(leaf)
    return leaves, structure


def _aligned(primal: Any, tangent: Any, name: str) -> Any:
    """The tangent with its leaves in the primal's order. Any sequence may stand for another."""
    keys = _keys(primal)
    if keys != _keys(tangent):
        raise ValueError(
            f"{name} must have the shape of its primal: expected {_describe(primal)}, "
            f"got {_describe(tangent)}"
        )
    if keys is None:
        return tangent
    primal, tangent = _parts(primal), _parts(tangent)
    return [_aligned(primal[key], tangent[key], f"{name}[{key!r}]") for key in keys]


def _parts(tree: Any) -> Any:
    """A dataclass or a table as a dict, whose parts are matched by name."""
    if trees.is_table(tree):
        labels = tree.index if tree.index.is_unique else enumerate(tree.index)
        return dict(zip(labels, trees.unstack(tree), strict=True))
    return tree if isinstance(tree, tuple) else trees.fields(tree) or tree


def _keys(tree: Any) -> Any:
    tree = _parts(tree)
    if isinstance(tree, (list, tuple)) or (floats.is_array(tree) and tree.ndim):
        return range(len(tree))
    return tree.keys() if isinstance(tree, dict) else None


def _describe(tree: Any) -> str:
    if (keys := _keys(tree)) is None:
        return "one number"
    size = f"keys {list(keys)}" if type(keys) is not range else f"length {len(keys)}"
    return f"{'an array' if floats.is_array(tree) else 'a ' + type(tree).__name__} with {size}"
