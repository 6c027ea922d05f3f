"""jit(vmap(f)): the cases side by side in vector lanes, sorted by the path that each takes."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ..derivatives import trees
from ..engine.floats import quietly
from .layout import Array
from .paths import PATH_LIMIT, Path, plain
from .program import ALL, ANY, EQUAL, Program
from .tiles import Mapper, mapper_for

_FLOAT = np.dtype(float)


class Mapping:
    """One call's cases. `rows` holds them if they are numbers of one shape, and is else None."""

    def __init__(self, args: Sequence[Any]) -> None:
        self._args = args
        self._cases: list[tuple[Any, ...]] | None = None
        self.rows: Array | None = None
        self.structure: Any = None  # equal for calls whose cases have the same shape
        lengths = {len(x) if is_floats(x) and x.ndim and x.size else 0 for x in args}
        if len(lengths) == 1 and 0 not in lengths:  # the usual call: nothing to search
            blocks = [x.reshape(len(x), -1) for x in args]
            rows = np.concatenate(blocks, 1) if len(blocks) > 1 else blocks[0]
            self.rows = rows if rows.flags.carray else np.array(rows, order="C")
            self.as_array, self.structure = True, tuple([x.shape[1:] for x in args])
            return
        self.as_array = any(map(trees.holds_array, args))
        blocks = [_numeric(arg) for arg in args]
        if all(block is not None for block in blocks) and len(set(map(len, blocks))) == 1:
            self.rows = np.hstack(blocks, dtype=float) if len(blocks) > 1 else blocks[0]
        else:
            self._cases = trees.cases(args)
            flat = [trees.flatten(case) for case in self._cases]
            if len({structure for _, structure in flat}) == 1:
                self.rows = _numeric([leaves for leaves, _ in flat])
        if self.rows is not None:
            leaves, self.structure = trees.flatten(self.case(0))
            if any(isinstance(leaf, (bool, np.bool_)) for leaf in leaves):
                self.rows = None  # ~, + and indexing treat a bool as no float is treated

    def case(self, index: int) -> tuple[Any, ...]:
        if self._cases is not None:
            return self._cases[index]
        return trees.cases([arg[index : index + 1] for arg in self._args])[0]

    def run(
        self,
        function: Any,
        paths: list[tuple[Path, Mapper]],
        kwargs: Any,
        shared: list[float],
        trace: Callable[..., Path] = Path,
    ) -> Any:
        """vmap's result. Each path, old or added now, takes the cases whose guards it passes."""
        assert self.rows is not None
        count = len(self.rows)
        rows, waiting = self.rows, np.arange(count)
        parts: list[Any] = []
        for number in range(PATH_LIMIT):
            if number == len(paths):
                path = trace(function, _without_bools(self.case(int(waiting[0]))), kwargs)
                if path.may_invent_nan:
                    _guard_against_nan(path.program, rows.shape[1])
                if any(path.same_as(known) for known, _ in paths):
                    break
                paths.append((path, mapper_for(path.program, rows.shape[1])))
            path, mapper = paths[number]
            if (results := mapper(rows, path.inputs(shared))) is None:
                continue
            if not parts and not path.others and np.count_nonzero(results[-1]) == count:
                return _gatherer(path.structure, path.count)(results, self.as_array)
            held = results[-1] != 0
            if held.all():
                parts.append((path, waiting, results[:-1]))
                waiting = waiting[:0]
                break
            parts.append((path, waiting[held], results[:-1, held]))
            rows, waiting = rows[~held], waiting[~held]
        with quietly():
            return self._assemble(
                parts, waiting, lambda i: plain(function(*self.case(i), **kwargs))
            )

    def _assemble(self, parts: list[Any], left_over: Any, uncompiled: Callable[[int], Any]) -> Any:
        assert self.rows is not None
        count = len(self.rows)
        if not len(left_over) and all(
            not path.others and path.structure == parts[0][0].structure for path, _, _ in parts
        ):
            path = parts[0][0]
            columns = np.empty((path.count, count))
            for _, cases, results in parts:
                columns[:, cases] = results
            return _gatherer(path.structure, path.count)(columns, self.as_array)
        found = {index: uncompiled(index) for index in left_over.tolist()}
        for path, cases, results in parts:
            found.update(zip(cases.tolist(), map(path.result, results.T.tolist()), strict=True))
        return _stack([found[index] for index in range(count)], self.as_array)


@lru_cache(64)
def _gatherer(structure: trees.Structure, count: int) -> Callable[[Array, bool], Any]:
    """Gives what stacking every case's result would, from a row of `columns` for each number."""
    return _gatherer_of(trees.unflatten(structure, range(count)))


def _gatherer_of(places: Any) -> Callable[[Array, bool], Any]:
    if (fields := trees.fields(places)) is not None:
        parts = list(map(_gatherer_of, fields.values()))
        return lambda *given: trees.like(places, [part(*given) for part in parts])
    leaves, structure = trees.flatten(places)
    is_flat = structure is None or (type(structure[2]) is int and not trees.is_table(places))
    shape, is_array = np.shape(places) if is_flat else (), trees.is_array(places)

    def gather(columns: Array, as_array: bool) -> Any:
        if not is_flat or not leaves:
            rows = columns[leaves].T.tolist()
            return _stack([trees.unflatten(structure, row) for row in rows], as_array)
        block = columns[leaves[0] : leaves[-1] + 1].T.reshape(-1, *shape)
        return block if as_array else list(block) if is_array else block.tolist()

    return gather


def _guard_against_nan(program: Program, per_case: int) -> None:
    """Leave to Python the cases that give a NaN without having been given one."""
    given, got = program.any_nan(range(per_case)), program.any_nan(program.outputs)
    is_fine = program.add(ANY, (given, program.add(EQUAL, (got, program.zero))))
    program.guard = program.add(ALL, (program.guard, is_fine))


def _stack(results: list[Any], as_array: bool) -> Any:
    return trees.stack(results, (len(results),) if as_array else None)


def is_floats(item: Any) -> bool:
    return type(item) is np.ndarray and item.dtype is _FLOAT


def _numeric(cases: Any) -> Any:
    """A sequence of cases as a row of floats for each, or None if it is anything less regular."""
    if type(cases) not in (list, tuple, range, np.ndarray):
        return None
    try:
        array = np.asarray(cases)
    except ValueError:  # ragged
        return None
    if array.dtype.kind not in "biuf" or not array.ndim or not array.size:
        return None
    return np.require(array.reshape(len(array), -1), float, ["C", "ALIGNED"])


def _without_bools(case: Any) -> Any:
    """A bool would be fixed in the trace, but here it may differ from case to case."""
    leaves, structure = trees.flatten(case)
    return trees.unflatten(structure, [int(x) if type(x) is bool else x for x in leaves])
