"""Eigenvalues, singular values and the pseudo-inverse, which no fixed run of arithmetic gives.

Each entry of a result is one node, whose operands are the whole matrix. NumPy finds its value, so
signs and order are NumPy's. Its partials are written in other entries, so they serve every order.
"""

import math
from collections.abc import Iterable
from functools import cache, lru_cache, partial
from typing import Any, cast

import numpy as np

from ...engine.ops import Op
from .array import FUNCTIONS, Function, each, filled, pinned, plain, replaces

_LIMIT = 5_000_000  # operands in one array of results, which is 47 eigenvectors

_Eigh: Any = type(np.linalg.eigh([[1.0]]))
_Svd: Any = type(np.linalg.svd([[1.0]]))


@lru_cache(16)  # every entry of a result asks for the same one
def _decomposed(name: str, rows: float, option: float, *entries: float) -> Any:
    matrix = np.reshape(entries, (int(rows), -1))
    if name == "pinv":
        return [np.linalg.pinv(matrix, option)]
    if name == "eigh":
        return np.linalg.eigh(matrix, "U" if option else "L")  # which decides the vectors' signs
    return np.linalg.svd(matrix, full_matrices=False, hermitian=bool(option))


def _value(name: str, part: float, place: float, *operands: float) -> float:
    return float(_decomposed(name, *operands)[int(part)].flat[int(place)])


def _shape(name: str, part: int, rows: int, columns: int) -> tuple[int, ...]:
    least = min(rows, columns)
    shapes: Any = {
        "eigh": [(rows,), (rows, rows)],
        "svd": [(rows, least), (least,), (least, columns)],
        "pinv": [(columns, rows)],
    }
    return tuple(shapes[name][part])


def _part(name: str, a: Any, option: float, part: int, key: Any = ...) -> Any:
    """Some entries of one of the arrays that NumPy's function gives, for a stack of matrices."""
    shape = _shape(name, part, *a.shape[-2:])
    if a.ndim > 2:
        found = [x for matrix in a for x in _part(name, matrix, option, part).flat]
        return filled(found, a.shape[:-2] + shape)
    operands = (float(len(a)), option, *a.ravel().tolist())
    if a.dtype != object:
        return _decomposed(name, *operands)[part][key]
    if key is ... and math.prod(shape) * a.size > _LIMIT:
        raise ValueError(
            f"a {a.shape[0]} by {a.shape[1]} matrix of Values is too large for {name}: the limit "
            f"is {_LIMIT:,} pairs of an entry and a result. np.linalg.solve has no such limit."
        )
    places = np.arange(float(math.prod(shape))).reshape(shape)[key]
    return each(lambda place: _row(name, a.size)(float(part), place, *operands), places)


def _partials(name: str, slopes: Function, y: Any, *operands: Any) -> list[Any]:
    part, place, rows, option, *entries = operands
    shape = (int(rows), len(entries) // int(rows))
    a = np.reshape(entries, shape) if type(y) is float else filled(entries, shape)
    index = np.unravel_index(int(place), _shape(name, int(part), *shape))
    found = slopes(a, partial(_part, name, a, option), int(part), *index)
    return [0.0] * 4 + [*found.ravel().tolist()]


def _over_gaps(xs: Any, k: int) -> Any:
    """1 / (xs[k] - x) for each x but xs[k] itself. A gap of mere rounding error is no gap."""
    others = np.arange(len(xs)) != k
    gaps = np.where(others, xs[k] - xs, 1.0)
    return others / np.where(others & (abs(gaps) < 1e-14 * abs(xs).max()), 0.0, gaps)


def _eigh_slopes(a: Any, get: Function, part: int, i: int, k: int = 0) -> Any:
    if part == 0:
        vector = get(1, (..., i))
        return vector[:, None] * vector
    vectors = get(1)
    return (vectors @ (vectors[i] * _over_gaps(get(0), k)))[:, None] * vectors[:, k]


def _svd_slopes(a: Any, get: Function, part: int, i: int, j: int = 0) -> Any:
    if part == 1:
        return get(0, (..., i))[:, None] * get(2, i)
    if part == 0:
        return _left_vector_slopes(get(0), get(1), get(2).T, i, j)
    return _left_vector_slopes(get(2).T, get(1), get(0), j, i).T


def _left_vector_slopes(u: Any, s: Any, v: Any, i: int, k: int) -> Any:
    weights = u[i] * _over_gaps(s, k) / (s + s[k])
    along = u @ weights * s[k]
    if len(u) > len(s):  # the vector can also turn out of the span of them all
        along = along + (np.eye(len(u))[i] - u @ u[i]) / s[k]
    return along[:, None] * v[:, k] + u[:, k, None] * (v @ (weights * s))


def _pinv_slopes(a: Any, get: Function, part: int, i: int, j: int) -> Any:
    """Golub and Pereyra's formula, which holds while the rank stays as it is."""
    p = get(0)
    left, right = np.eye(len(a))[j] - a @ p[:, j], np.eye(len(p))[i] - p[i] @ a
    return left[:, None] * (p @ p[i]) + (p[:, j] @ p)[:, None] * right - p[i, :, None] * p[:, j]


@cache
def _row(name: str, size: int) -> Op:
    """A row for each size of matrix, since compiled code expects a fixed number of operands."""
    slopes: Any = {"eigh": _eigh_slopes, "svd": _svd_slopes, "pinv": _pinv_slopes}[name]
    return Op(name, partial(_value, name), partial(_partials, name, slopes))


def _parts(name: str, a: Any, option: Any, parts: Iterable[int]) -> list[Any]:
    np.linalg.svd(np.zeros(np.shape(a)))  # NumPy's errors
    return [_part(name, plain(a).astype(object), float(option), part) for part in parts]


def _symmetric(a: Any, triangle: str = "L") -> Any:
    """The matrices as NumPy reads them, from one triangle."""
    np.linalg.eigvalsh(np.zeros(np.shape(a)), cast(Any, triangle))  # NumPy's errors
    a = plain(a) if triangle.upper() == "L" else plain(a).swapaxes(-1, -2)
    return np.where(np.tri(a.shape[-1], dtype=bool), a, a.swapaxes(-1, -2))


FUNCTIONS |= {
    np.linalg.eigvalsh: lambda a, UPLO="L": _parts("eigh", _symmetric(a, UPLO), False, [0])[0],
    np.linalg.eigh: lambda a, UPLO="L": _Eigh(
        *_parts("eigh", _symmetric(a, UPLO), UPLO in "Uu", [0, 1])
    ),
}


@replaces(np.linalg.svd)
def _svd(a: Any, full_matrices: bool = True, compute_uv: bool = True, hermitian: Any = 0) -> Any:
    a = _symmetric(a) if hermitian else a
    if not compute_uv:
        return _parts("svd", a, hermitian, [1])[0]
    if full_matrices and len(set(np.shape(a)[-2:])) > 1:
        raise TypeError("the extra singular vectors have no derivative: pass full_matrices=False")
    return _Svd(*_parts("svd", a, hermitian, [0, 1, 2]))


@replaces(np.linalg.pinv)
def _pinv(a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = None) -> Any:
    cutoff = next(x for x in (rcond, rtol, 1e-15) if x is not None)
    return _parts("pinv", _symmetric(a) if hermitian else a, pinned(cutoff).item(), [0])[0]


@replaces(np.linalg.matrix_rank)
def _rank(a: Any, tol: Any = None) -> Any:
    if np.ndim(a) < 2:
        return np.any(a != 0) + 0
    sizes = np.linalg.svd(a, compute_uv=False)
    tol = sizes[..., 0] * max(np.shape(a)[-2:]) * np.finfo(float).eps if tol is None else tol
    return np.sum(sizes > np.expand_dims(tol, -1), axis=-1)


@replaces(np.linalg.cond)
def _cond(x: Any, p: Any = None) -> Any:
    size = partial(np.linalg.norm, ord=p or 2, axis=(-2, -1))
    return size(x) * size(np.linalg.pinv(x, 0.0))


@replaces(np.polyfit)
def _polyfit(x: Any, y: Any, deg: int) -> Any:
    powers = np.vander(x, int(deg) + 1)
    lengths = np.linalg.norm(powers, axis=0)  # columns of one size lose the fewest digits
    return (np.linalg.lstsq(powers / lengths, y, rcond=None)[0].T / lengths).T


@replaces(np.linalg.lstsq)
def _lstsq(a: Any, b: Any, rcond: Any = None) -> Any:
    np.linalg.lstsq(np.zeros(np.shape(a)), np.zeros(np.shape(b)), rcond=None)  # NumPy's errors
    rows, columns = np.shape(a)
    if rcond is None or rcond < 0:
        rcond = np.finfo(float).eps * (max(rows, columns) if rcond is None else 1)
    solution, sizes = np.linalg.pinv(a, rcond) @ b, np.linalg.svd(a, compute_uv=False)
    rank = int(np.sum(sizes > rcond * sizes[0]))
    misses = np.square(a @ solution - b).reshape(rows, -1).sum(axis=0)
    return solution, misses if rank == columns < rows else np.empty(0), rank, sizes
