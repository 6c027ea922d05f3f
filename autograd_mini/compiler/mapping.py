"""jit(vmap(f)): the cases side by side in vector lanes, sorted by the path that each takes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..derivatives import trees
from .layout import Array
from .paths import PATH_LIMIT, Path, plain
from .tiles import Mapper, mapper_for


class Mapping:
    """One call's cases. `rows` holds them if they are numbers of one shape, and is else None."""

    def __init__(self, args: Sequence[Any]) -> None:
        self.as_array = any(map(trees.holds_array, args))
        self.case: Callable[[int], tuple[Any, ...]]
        self.rows: Array | None = None
        self.structure: trees.Structure = None
        blocks = [_numeric(arg) for arg in args]
        if all(block is not None for block in blocks) and len(set(map(len, blocks))) == 1:
            self.case = lambda index: trees.cases([arg[index : index + 1] for arg in args])[0]
            self.rows = np.hstack(blocks, dtype=float) if len(blocks) > 1 else blocks[0]
        else:
            cases = trees.cases(args)
            flat = [trees.flatten(case) for case in cases]
            self.case = cases.__getitem__
            if len({structure for _, structure in flat}) == 1:
                self.rows = _numeric([leaves for leaves, _ in flat])
        if self.rows is not None:
            leaves, self.structure = trees.flatten(self.case(0))
            if any(isinstance(leaf, (bool, np.bool_)) for leaf in leaves):
                self.rows = None  # ~, + and indexing treat a bool as no float is treated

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
        parts = []
        for number in range(PATH_LIMIT):
            if number == len(paths):
                path = trace(function, _without_bools(self.case(int(waiting[0]))), kwargs)
                if any(path.same_as(known) for known, _ in paths):
                    break
                paths.append((path, mapper_for(path.program, rows.shape[1])))
            path, mapper = paths[number]
            if (results := mapper(rows, path.inputs(shared))) is None:
                continue
            held = results[-1] != 0
            if held.all():
                parts.append((path, waiting, results[:-1]))
                waiting = waiting[:0]
                break
            parts.append((path, waiting[held], results[:-1, held]))
            rows, waiting = rows[~held], waiting[~held]
        return self._assemble(parts, waiting, lambda i: plain(function(*self.case(i), **kwargs)))

    def _assemble(self, parts: list[Any], left_over: Any, uncompiled: Callable[[int], Any]) -> Any:
        assert self.rows is not None
        count = len(self.rows)
        if not len(left_over) and all(
            not path.others and path.structure == parts[0][0].structure for path, _, _ in parts
        ):
            path, _, columns = parts[0]
            if len(parts) > 1:
                columns = np.empty((len(columns), count))
                for _, cases, results in parts:
                    columns[:, cases] = results
            return self._gather(trees.unflatten(path.structure, range(len(columns))), columns)
        found = {index: uncompiled(index) for index in left_over.tolist()}
        for path, cases, results in parts:
            found.update(zip(cases.tolist(), map(path.result, results.T.tolist()), strict=True))
        return self._stack([found[index] for index in range(count)])

    def _gather(self, places: Any, columns: Array) -> Any:
        """What stacking every case's result would give, for a result made of these columns."""
        if (fields := trees.fields(places)) is not None:
            return trees.like(places, [self._gather(field, columns) for field in fields.values()])
        leaves, structure = trees.flatten(places)
        is_flat = structure is None or (type(structure[2]) is int and not trees.is_table(places))
        if not is_flat or not leaves:
            return self._stack(
                [trees.unflatten(structure, row) for row in columns[leaves].T.tolist()]
            )
        block = columns[leaves[0] : leaves[-1] + 1].T.reshape(-1, *np.shape(places))
        return block if self.as_array else list(block) if trees.is_array(places) else block.tolist()

    def _stack(self, results: list[Any]) -> Any:
        return trees.stack(results, (len(results),) if self.as_array else None)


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
