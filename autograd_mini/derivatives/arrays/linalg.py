"""Products of matrices, and small linear algebra, written in scalar operations.

So each is differentiable to any order with no rule of its own. Pivots are chosen with `select`,
so compiled code chooses them afresh on every call.
"""

import math
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from ...engine import careful, ops
from ...engine.careful import select
from ...engine.functions import dot, dots
from ...engine.modes import tracing
from ...engine.value import number_in
from .array import FUNCTIONS, each, filled, pinned, plain, replaces, wrap
from .ufuncs import length

Matrix = list[list[Any]]

_SMALL = 5  # rows, up to which one compiled path serves every matrix

_SlogdetResult: Any = type(np.linalg.slogdet([[1.0]]))


@replaces(np.matmul)
def matmul(a: Any, b: Any) -> Any:
    """Each entry of the product is one node."""
    a, b = plain(a), plain(b)
    shape = np.matmul(np.zeros(a.shape, bool), np.zeros(b.shape, bool)).shape  # or NumPy's error
    entries = []
    for rows, columns in _pairs(np.atleast_2d(a), b[None] if b.ndim == 1 else b.swapaxes(-1, -2)):
        if len(rows) < len(columns):
            entries += [x for row in rows for x in dots(map(tuple, columns), row)]
        else:
            product = [dots(map(tuple, rows), column) for column in columns]
            entries += [x for row in zip(*product, strict=True) for x in row]
    return filled(entries, shape)


@replaces(np.dot)
def _dot(a: Any, b: Any) -> Any:
    if not np.ndim(a) or not np.ndim(b):
        return np.multiply(a, b)
    return matmul(a, b) if np.ndim(b) <= 2 else wrap(np.dot(plain(a), plain(b)))


def _vecdot(a: Any, b: Any, axis: int = -1) -> Any:
    a, b = np.moveaxis(plain(a), axis, -1), np.moveaxis(plain(b), axis, -1)
    return matmul(a[..., None, :], b[..., None])[..., 0, 0][()]


for _name, _ours in {
    "vecdot": _vecdot,
    "matvec": lambda a, b: matmul(a, plain(b)[..., None])[..., 0],
    "vecmat": lambda a, b: matmul(plain(a)[..., None, :], b)[..., 0, :],
}.items():
    if hasattr(np, _name):  # NumPy 2
        FUNCTIONS[getattr(np, _name)] = _ours


@replaces(np.linalg.norm)
def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    np.linalg.norm(np.ones(np.shape(x)), ord, axis)  # NumPy's errors
    x = wrap(plain(x).astype(object))
    axes = list(range(x.ndim)) if axis is None else np.atleast_1d(axis).tolist()
    over: dict[str, Any] = {"axis": tuple(axes), "keepdims": keepdims}
    if ord in (None, "fro", "f") or (ord == 2 and len(axes) == 1):
        return each(length, np.sum(x * x, **over))
    if len(axes) == 2:
        if ord in (2, -2, "nuc"):
            sizes = np.linalg.svd(np.moveaxis(x, axes, (-2, -1)), compute_uv=False)
            norms = sizes.sum(-1) if ord == "nuc" else (np.max if ord > 0 else np.min)(sizes, -1)
            return np.expand_dims(norms, tuple(axes)) if keepdims else norms
        x, ord = abs(x).sum(axes[abs(ord) != 1], keepdims=True), math.copysign(math.inf, ord)
    if abs(ord) == math.inf:
        return (np.max if ord > 0 else np.min)(abs(x), **over)
    if ord == 0:
        return np.sum(x != 0, **over) * 1.0
    powers = np.sum(abs(x) ** ord, **over)
    return powers if ord == 1 else each(lambda y: select(y == 0, 0.0, y ** (1 / ord)), powers)


@replaces(np.linalg.solve)
def _solve(a: Any, b: Any) -> Any:
    a, b = plain(a), plain(b)
    shape = np.linalg.solve(_numbers(a), np.zeros(b.shape)).shape  # or NumPy's error
    sides = b[..., None] if len(shape) < a.ndim or b.ndim == 1 else b
    return filled([x for pair in _pairs(a, sides) for row in _solved(*pair) for x in row], shape)


@replaces(np.linalg.inv)
def _inv(a: Any) -> Any:
    np.linalg.inv(_numbers(a))  # NumPy's errors
    return _solve(a, np.broadcast_to(np.eye(np.shape(a)[-1]), np.shape(a)))


@replaces(np.linalg.det)
def _det(a: Any) -> Any:
    if np.shape(a) == (2, 2):  # as it is taught, with no division to round its slopes
        (p, q), (r, s) = plain(a).tolist()
        return p * s - q * r
    return filled(list(map(math.prod, _factors_of_each(a))), np.shape(a)[:-2])


@replaces(np.linalg.slogdet)
def _slogdet(a: Any) -> Any:
    factors = _factors_of_each(a)
    signs = [math.prod(map(careful.sign, found)) for found in factors]
    logs = [ops.sum(*[ops.log(abs(x)) for x in found]) for found in factors]
    return _SlogdetResult(filled(signs, np.shape(a)[:-2]), filled(logs, np.shape(a)[:-2]))


@replaces(np.linalg.cholesky)
def _cholesky(a: Any, *, upper: bool = False) -> Any:
    """Like NumPy's, this reads one triangle, so the other has a gradient of 0."""
    if upper:
        return _cholesky(plain(a).swapaxes(-1, -2)).swapaxes(-1, -2)
    np.linalg.cholesky(_numbers(a))  # NumPy's errors
    entries = []
    for matrix in _matrices(plain(a)):
        lower: Matrix = []
        for i, given in enumerate(matrix):
            row: list[Any] = []
            for j, above in enumerate(lower):
                row.append(ops.divide(_less(given[j], row, above[:j]), above[j]))
            square = _less(given[i], row, row)
            if square <= 0:
                raise LinAlgError("Matrix is not positive definite")
            lower.append([*row, ops.sqrt(square)])
            entries += lower[i] + [0.0] * (len(matrix) - i - 1)
    return filled(entries, np.shape(a))


@replaces("scipy.linalg.solve_triangular")
def _solve_triangular(
    a: Any, b: Any, trans: Any = 0, lower: bool = False, unit_diagonal: bool = False, **_: Any
) -> Any:
    a = np.tril(a, -unit_diagonal) if lower else np.triu(a, +unit_diagonal)
    a = a + np.eye(len(a)) if unit_diagonal else a
    return _solve(a if trans in (0, "N") else a.T, b)


@replaces("scipy.linalg.solve")
def _solve_assuming(
    a: Any, b: Any, lower: bool = False, *, assume_a: Any = None, check_finite: bool = True
) -> Any:
    if assume_a in ("sym", "symmetric", "pos", "positive definite"):  # SciPy reads one triangle
        a = np.where(np.tri(len(a), dtype=bool) == lower, a, a.T)
    elif assume_a not in (None, "gen", "general"):
        raise TypeError(f"Values cannot be solved with assume_a={assume_a!r}: leave it out")
    return _solve(a, b)


@replaces("scipy.linalg.cho_solve")
def _cho_solve(factor: Any, b: Any, **_: Any) -> Any:
    lower = factor[0] if factor[1] else factor[0].T
    return _solve_triangular(lower, _solve_triangular(lower, b, lower=True), "T", lower=True)


FUNCTIONS |= {
    "scipy.linalg.det": _det,
    "scipy.linalg.inv": _inv,
    "scipy.linalg.cholesky": lambda a, lower=False, **_: _cholesky(a, upper=not lower),
    "scipy.linalg.cho_factor": lambda a, lower=False, **_: (_cholesky(a, upper=not lower), lower),
}


def _less(x: Any, ws: list[Any], xs: list[Any]) -> Any:
    return x - dot(ws, xs) if ws else x


def _is_zero(x: Any) -> bool:
    """Whether x is the constant 0. A Value that is 0 can move."""
    return isinstance(x, (int, float)) and x == 0


def _plus(x: Any, ws: list[Any], xs: list[Any]) -> Any:
    """x + Σ w × x, in that order, so that a row which repeats another cancels to exactly 0."""
    terms = [(w, y) for w, y in zip(ws, xs, strict=True) if not (_is_zero(w) or _is_zero(y))]
    return dot(*zip((1.0, x), *terms, strict=True)) if terms else x


def _eliminate(rows: Matrix) -> tuple[int, Any]:
    """Gaussian elimination in place. Gives the number of pivots found, and the sign of the swaps.

    The upper triangle becomes U, and the lower holds the multiples of earlier rows that were added.
    An entry takes all its additions at once, which makes n² nodes rather than n³.
    """
    # Compiled swaps cost far more than the arithmetic, and a covariance matrix, say, needs none.
    if len(rows) > _SMALL and tracing.get() and _eliminated_in_order(rows):
        return len(rows), 1.0
    sign: Any = 1.0
    for k in range(len(rows)):
        above = _finish_column(rows, k)
        sign = select(_lift_largest(rows, k), -sign, sign)
        top = rows[k]
        # A pivot that is mere rounding error may be 0 to NumPy, so compiled code must ask again.
        if k and abs(top[k]) < 1e-14 * dot(map(abs, top[:k]), map(abs, above)):
            pinned(top[k])
        if top[k] == 0:
            return k, sign
        _use_pivot(rows, k)
    return len(rows), sign


def _eliminated_in_order(rows: Matrix) -> bool:
    """Eliminate with no swaps, unless a pivot would be tiny or an entry would grow."""
    size, trial, safe = len(rows), [row[:] for row in rows], True
    entries = [x for row in rows for x in row[:size]]
    squares = dot(entries, entries)
    for k in range(size):
        _finish_column(trial, k)
        _use_pivot(trial, k)
        across, down = trial[k][k:size], [row[k] for row in trial[k + 1 :]]
        safe &= across[0] * across[0] > 1e-24 * squares
        safe &= dot(across, across) * dot(down, down) < 16 * squares
    if safe:
        rows[:] = trial
    return bool(safe)


def _finish_column(rows: Matrix, k: int) -> list[Any]:
    above = [row[k] for row in rows[:k]]
    for row in rows[k:]:
        row[k] = _plus(row[k], row[:k], above)
    return above


def _use_pivot(rows: Matrix, k: int) -> None:
    top = rows[k]
    for j in range(k + 1, len(top)):
        top[j] = _plus(top[j], top[:k], [row[j] for row in rows[:k]])
    for row in rows[k + 1 :]:
        row[k] = 0.0 if _is_zero(row[k]) else -ops.divide(row[k], top[k])


def _lift_largest(rows: Matrix, k: int) -> Any:
    """Swap row k with the row below that is largest in column k, if any is larger."""
    below = [i for i in range(k + 1, len(rows)) if not _is_zero(rows[i][k])]
    largest, place, top = abs(rows[k][k]), float(k), rows[k]
    for i in below:
        size = abs(rows[i][k])
        larger = size > largest
        largest, place = select(larger, size, largest), select(larger, float(i), place)
    for i in below:
        if (chosen := place == i) is not False:
            rows[k] = [select(chosen, x, y) for x, y in zip(rows[i], rows[k], strict=True)]
            rows[i] = [select(chosen, x, y) for x, y in zip(top, rows[i], strict=True)]
    return place != k


def _solved(matrix: Matrix, sides: Matrix) -> Matrix:
    size = len(matrix)
    if size > 1 and all(_is_zero(x) for i, row in enumerate(matrix) for x in row[i + 1 :]):
        # Read backwards, a lower triangle such as Cholesky's is an upper one, and needs no swaps.
        return _substituted([row[::-1] for row in matrix[::-1]], sides[::-1])[::-1]
    return _substituted(matrix, sides)


def _substituted(matrix: Matrix, sides: Matrix) -> Matrix:
    rows, size = [row + side for row, side in zip(matrix, sides, strict=True)], len(matrix)
    if _eliminate(rows)[0] < size:
        raise LinAlgError("Singular matrix")
    found: Matrix = []
    for k, row in reversed(list(enumerate(rows))):
        columns = [[known[j] for known in found] for j in range(len(row) - size)]
        pairs = zip(row[size:], columns, strict=True)
        found.insert(0, [_less(x, row[k + 1 : size], xs) / row[k] for x, xs in pairs])
    return found


def _factors(rows: Matrix) -> list[Any]:
    """Numbers whose product is the determinant."""
    count, sign = _eliminate(rows)
    factors = [sign, *[rows[k][k] for k in range(count)]]
    if count == len(rows):
        return factors
    # The determinant is 0, but its derivatives need not be, and there is no pivot to divide by.
    columns = {j: [row[j] for row in rows[:count]] for j in range(count + 1, len(rows))}
    rest = [
        [row[count], *[_plus(row[j], row[:count], above) for j, above in columns.items()]]
        for row in rows[count:]
    ]
    return [*factors, _without_division(rest)]


def _without_division(rows: Matrix) -> Any:
    """The determinant by Bird's algorithm, which only adds and multiplies."""
    matrix = product = np.array(rows, object)
    for _ in rows[1:]:
        upper = np.triu(product, 1)
        np.fill_diagonal(upper, [-ops.sum(*product.diagonal()[i + 1 :]) for i in range(len(rows))])
        product = plain(matmul(upper, matrix))
    return product[0, 0] * (-1.0) ** (len(rows) - 1)


def _factors_of_each(a: Any) -> Matrix:
    np.linalg.det(np.zeros(np.shape(a)))  # NumPy's errors
    return list(map(_factors, _matrices(plain(a))))


def _numbers(a: Any) -> Any:
    return np.array(list(map(number_in, plain(a).flat))).reshape(np.shape(a))


def _matrices(stack: Any) -> Any:
    return stack.reshape(math.prod(stack.shape[:-2]), *stack.shape[-2:]).tolist()


def _pairs(a: Any, b: Any) -> Any:
    """The matrices of two stacks, broadcast against each other."""
    leading = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    stacks = [np.broadcast_to(x, leading + x.shape[-2:]) if leading else x for x in (a, b)]
    return zip(*map(_matrices, stacks), strict=True)
