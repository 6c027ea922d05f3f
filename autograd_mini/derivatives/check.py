"""Check derivatives against finite differences, which know nothing of the rules."""

import inspect
import math
import sys
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from ..engine import floats
from ..engine.floats import quietly
from ..engine.modes import differentiating, run_with
from ..engine.value import Value, number_in
from . import trees
from .primitives import FloatsOnly
from .protocols import with_numpy
from .transforms import jacobian

Flat = Callable[[list[Any]], list[Any]]  # from a list of numbers or Values to another
Estimate = tuple[float, float]  # a slope, and how far out it may be


def gradcheck(f: Callable[..., Any], *args: Any, order: int = 2, tolerance: float = 1e-7) -> bool:
    """Compare f's derivatives at `args`, up to `order`, with finite differences.

    Returns True, or raises an AssertionError that names the arguments and the two numbers.
    `tolerance` is relative, and comes on top of the differences' own uncertainty. Where a
    primitive's partial takes only floats, the check stops at the last order that it gives.

    >>> gradcheck(lambda x, y: x.tanh() * y, 0.5, 2.0)
    True
    """
    if type(order) is not int or order < 1 or not 0 <= tolerance < 1:
        raise ValueError(f"expected order >= 1 and 0 <= tolerance < 1, got {order!r}, {tolerance}")
    leaves, structure = trees.flatten(args)
    names = _names(f, args)
    if not leaves:
        raise TypeError("gradcheck needs the numbers at which to check, as in gradcheck(f, 0.5)")
    for name, leaf in zip(names, leaves, strict=True):
        if not isinstance(leaf, Value) and not floats.is_real(leaf):
            raise TypeError(f"{name} must be a real number, got {type(leaf).__name__}")
        if not math.isfinite(number_in(leaf)):
            raise ValueError(f"{name} must be finite for finite differences, got {number_in(leaf)}")
    point = [number_in(leaf) for leaf in leaves]

    def call(xs: list[Any]) -> Any:
        given = trees.unflatten(structure, [Value(x) if type(x) is float else x for x in xs])
        return run_with(differentiating, True, with_numpy, f, *given)

    function = _flat(call)
    outputs = trees.paths(trees.flatten(call(point))[1], "f")
    for level in range(order):
        derivative = _flat(jacobian(function))
        by = "and then by" if level else "by"
        outputs = [f"{output} {by} {name}" for output in outputs for name in names]
        try:
            slopes = [number_in(slope) for slope in derivative(point)]
        except FloatsOnly:
            if not level:
                raise
            break
        faults = [
            f"  {outputs[row * len(point) + column]}: the rules give {slope!r}, "
            f"finite differences give {estimate:.12g} (at {name} = {point[column]!r})"
            for column, name in enumerate(names)
            for row, slope, estimate in _mismatches(
                function, point, column, slopes[column :: len(point)], tolerance
            )
        ]
        if faults:
            raise AssertionError(
                "\n".join([f"{len(faults)} of {len(slopes)} derivatives disagree:", *faults[:10]])
                + "\nIf the point is at a kink or the edge of f's domain, check a point nearby."
            )
        function = derivative
    return True


def _flat(function: Callable[[list[Any]], Any]) -> Flat:
    return lambda xs: trees.flatten(function(xs))[0]


def _names(f: Callable[..., Any], args: tuple[Any, ...]) -> list[str]:
    try:
        parameters = list(inspect.signature(f).parameters.values())
    except ValueError:  # some built-in functions have no signature
        parameters = []
    names = [item.name for item in parameters if item.kind <= item.POSITIONAL_OR_KEYWORD]
    names += [f"args[{position}]" for position in range(len(names), len(args))]
    pairs = zip(args, names, strict=False)
    return [path for arg, name in pairs for path in trees.paths(trees.flatten(arg)[1], name)]


def _mismatches(
    function: Flat, point: list[float], column: int, slopes: list[float], tolerance: float
) -> Iterator[tuple[int, float, float]]:
    """The row, claimed slope and estimated slope of each output that moves otherwise."""
    x = point[column]

    @cache
    def shifted(offset: float) -> list[float]:
        with quietly():
            moved = function([*point[:column], x + offset, *point[column + 1 :]])
        return [number_in(y) for y in moved]

    def estimate(row: int, step: float) -> Estimate:
        """Two central differences, combined so that their leading errors cancel."""
        wide, narrow = (
            (shifted(h)[row] - shifted(-h)[row]) / ((x + h) - (x - h)) for h in (step, step / 2)
        )
        rounding = sys.float_info.epsilon * max(abs(shifted(step)[row]), 1.0) / step
        return narrow + (narrow - wide) / 3, 10 * rounding

    # No one step suits every function, so where the usual one fails we try a ladder of them.
    steps = [2.0 ** (math.frexp(max(abs(x), 1.0))[1] - 5)]
    while steps[-1] > max(2.0**-36 * min(abs(x) or 1.0, 1.0), 16 * math.ulp(x)):
        steps.append(steps[-1] / 2)
    for row, slope in enumerate(slopes):
        if not _agrees(slope, *estimate(row, steps[6]), tolerance):
            best, error = _best([estimate(row, step) for step in steps])
            if not _agrees(slope, best, error, tolerance):
                yield row, slope, best


def _agrees(slope: float, estimate: float, error: float, tolerance: float) -> bool:
    return abs(slope - estimate) <= tolerance * abs(estimate) + error < math.inf


def _best(ladder: list[Estimate]) -> Estimate:
    """The estimate that its neighbours confirm to the most digits, or else the closest to them."""
    rungs = [
        (middle, rounding + 10 * (abs(middle - coarser) + abs(middle - finer)))
        for (coarser, _), (middle, rounding), (finer, _) in zip(ladder, ladder[1:], ladder[2:])  # noqa: B905
    ]
    rungs = [rung for rung in rungs if math.isfinite(rung[1])]
    if clear := [(slope, error) for slope, error in rungs if 100 * error < abs(slope)]:
        return min(clear, key=lambda rung: rung[1] / abs(rung[0]))
    return min(rungs, key=lambda rung: rung[1], default=(math.nan, math.inf))
