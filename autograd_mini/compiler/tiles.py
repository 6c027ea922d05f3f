"""Many cases in vector lanes: each number that differs by case has a slot, a tile of cases wide."""

import ctypes
import itertools
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any

import numpy as np

from ..engine import ops
from .layout import Array, Layout, Memory, aligned, blocks, looped, padded
from .llvm import callbacks, kernels
from .llvm.kernels import FRAME, ROWS, SINGLE, SLOT, TILE, VECTOR, Kernel, Step, Steps
from .llvm.lowering import LANE_BY_LANE
from .llvm.native import processor
from .program import OWN_ROWS, REDUCTIONS, Program
from .schedule import HOLE, Grid, Indices, Loop, cover, schedule

Run = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)

PAIRS = 8  # products that share no factor, summed at a time
SLICE = 0.02  # seconds of work between chances for Python to notice Ctrl-C
THREADED = 1e-3  # seconds of work that repay starting threads


class Tiles:
    """Turns a program into `steps`. The inputs in `per_case` get the first slots.

    The work that all cases share goes to `shared`, a Layout of the same program.
    """

    def __init__(self, shared: Layout, per_case: range, kept: Sequence[int]) -> None:
        self.shared, program = shared, shared.program
        self.steps: list[Step] = []
        self.size = SLOT * len(per_case)
        self.slot = np.full_like(shared.place, -1)
        self.slot[per_case], self.slot[HOLE] = range(0, self.size, SLOT), 0
        varies = varying(program, per_case)
        self.varies = np.zeros(len(self.slot), bool)
        self.varies[list(varies)] = True
        work = program.work(kept)
        each = [index for index in work if index in varies]
        read = itertools.chain(kept, *[program.instructions[index].operands for index in each])
        shared.compute([index for index in work if index not in varies], read)
        for stage in schedule(program, each, kept):
            if isinstance(stage, Loop):
                self._loop(stage)
            else:
                self._grids(stage)

    def slots(self, nodes: Any) -> Indices:
        """Where these numbers are. One that all cases share is spread over a slot."""
        nodes = np.asarray(nodes, int)
        if (new := np.unique(nodes[self.slot[nodes] < 0])).size:
            table = np.transpose([self._targets(new), self.shared.addresses(new)])
            options = ((ops.identity, (~0,)),), (0,), (SINGLE,), processor().lanes, True, False
            self.steps.append(((kernels.elementwise, *options), np.append(0, table)))
        return np.asarray(self.slot[nodes])

    def _targets(self, nodes: Indices) -> Indices:
        found = self.size + SLOT * np.arange(nodes.size).reshape(nodes.shape)
        self.size += SLOT * nodes.size
        self.slot[nodes], self.slot[HOLE] = found, 0
        return found

    def _operand(self, nodes: Indices) -> tuple[int, Indices]:
        if self.varies[nodes].any():
            return VECTOR, self.slots(nodes)
        return SINGLE, self.shared.addresses(nodes)

    def _loop(self, loop: Loop) -> None:
        columns = np.array(loop.operands).reshape(-1, loop.count)
        vary, table = self.varies[columns].any(1), np.empty_like(columns)
        table[vary], table[~vary] = self.slots(columns[vary]), self.shared.addresses(columns[~vary])
        targets = self._targets(np.array([loop.results[line] for line in loop.stored]))
        operands = list(zip(np.where(vary, VECTOR, SINGLE).tolist(), table, strict=True))
        self.steps.append(looped(loop, operands, targets, processor().lanes, tiled=True))

    def _grids(self, grids: list[Grid]) -> None:
        tables: dict[Kernel, list[Indices]] = defaultdict(list)
        for op, down, across, results in grids:
            # The rows of a block are best the side that all cases share, or else the longer.
            worth = [(not self.varies[side].any(), len(side)) for side in (down, across)]
            if swapped := worth[1] > worth[0]:
                down, across, results = across, down, results.T
            (mode, own), common = self._operand(down), self.slots(across)
            height = 1 if results.ndim == 1 or len(down) == 1 else ROWS
            options = op, swapped, height, processor().columns, (mode, VECTOR), True
            found, targets = tables[kernels.products, *options], self._targets(results)
            if results.ndim == 1:
                found.append(blocks(targets[:, None], common, own[:, None]))
                continue
            rows = padded(np.arange(len(down)), height, len(down) - 1)
            for column, vector in enumerate(common):
                used = rows[(results[rows, column] != HOLE).any(1)]
                found.append(blocks(targets[used, column], vector, own[used]))
        self.steps += [(kernel, np.concatenate(parts)) for kernel, parts in tables.items()]

    def add_up(self, products: Sequence[tuple[int, int]]) -> tuple[int, Indices]:
        """Sum these over the cases. Gives the number of sums, and where among them each one is."""
        self.steps.append(((kernels.clear_spare_lanes,), self.slots(np.unique(products))))
        columns, wanted = processor().columns, set(products)
        grids, loose = [], list[tuple[int, int]]()
        for sides in cover(products):
            for lefts, rights in itertools.product(*map(_in_groups, sides, (ROWS, columns))):
                inside = wanted.intersection(itertools.product(lefts, rights))
                if 2 * len(inside) >= ROWS * columns:
                    grids.append(lefts + rights)
                else:
                    loose += sorted(inside)
        places: list[tuple[int, int]] = []
        for rows, pattern in [
            (grids, [(a, ROWS + b) for a in range(ROWS) for b in range(columns)]),
            (_in_groups(loose, PAIRS), [(2 * i, 2 * i + 1) for i in range(PAIRS)]),
        ]:
            if rows:
                nodes = np.reshape(rows, (len(rows), -1))
                firsts = len(places) + len(pattern) * np.arange(len(rows))[:, None]
                table = np.hstack([firsts, self.slot[nodes]])
                self.steps.append(((kernels.sum_products, tuple(pattern)), table))
                places += map(tuple, nodes[:, pattern].reshape(-1, 2).tolist())
        found = {product: place for place, product in enumerate(places)}
        return len(places), np.array([found[product] for product in products])


def _in_groups(items: list[Any], size: int) -> list[list[Any]]:
    """Consecutive groups, the last filled out by repeating its final item."""
    items = items + items[-1:] * (-len(items) % size)
    return [items[start : start + size] for start in range(0, len(items), size)]


def varying(program: Program, inputs: Iterable[int]) -> set[int]:
    """These inputs, and all that depends on them."""
    found = set(inputs)
    for index, (_, operands, _) in enumerate(program.instructions):
        if not found.isdisjoint(operands):
            found.add(index)
    return found


def seconds_per_case(program: Program) -> float:
    """A rough cost in lanes, for sizing pieces of work. Not measured, so results cannot vary."""
    nanoseconds = 1.0
    for op, operands, _ in program.instructions:
        if op in REDUCTIONS or op is ops.multiply:
            nanoseconds += 0.015 * len(operands)
        elif op is not None:
            slow = 2000 if op not in OWN_ROWS else 20 if op in LANE_BY_LANE else 0.2
            nanoseconds += 0.05 * len(operands) + slow
    return nanoseconds * 1e-9


def thread_limit(program: Program) -> int:
    """AUTOGRAD_MINI_THREADS, or else the processors that we may use. One, to call into Python."""
    if (setting := os.environ.get("AUTOGRAD_MINI_THREADS")) and not (
        setting.isdecimal() and int(setting)
    ):
        raise ValueError(f"AUTOGRAD_MINI_THREADS must be a positive integer, got {setting!r}")
    if program.calls_back():
        return 1
    if setting:
        return int(setting)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Mapper:
    """Runs a program over rows of its first inputs. Gives a row for each output and the guard."""

    def __init__(self, program: Program, per_case: int) -> None:
        self._program, self._results = program, [*program.outputs, program.guard]
        self._memory, count = Memory(), len(program.input_names) - per_case
        first = self._memory.allocate(count)
        shared = Layout(program, self._memory, range(first - per_case, first + count))
        self._tiles = tiles = Tiles(shared, range(per_case), self._results)
        store = (kernels.copy_columns, "target"), tiles.slots(self._results)
        each = [((kernels.load_rows,), range(per_case)), *tiles.steps, store]
        self.steps = Steps([shared.steps, each], (kernels.run_tiles,))
        self._run = Run(self.steps.entries[kernels.run_tiles,].address)
        self._inputs, self._seconds = slice(first, first + count), seconds_per_case(program)
        self._prepares, self._spare = bool(shared.steps), list[Any]()

    def __call__(self, rows: Array, inputs: Sequence[float]) -> Array | None:
        """None if a user's primitive failed. `rows` is a C-ordered, aligned array of floats."""
        count = len(rows)
        results = np.empty((len(self._results), count + -count % 8))
        if count * self._seconds < THREADED:
            done = self._part(rows, results, inputs, 0, count)
        else:
            threads = thread_limit(self._program)
            size = int(min(SLICE / self._seconds, count / threads)) // TILE * TILE + TILE

            def part(start: int) -> bool:
                return self._part(rows, results, inputs, start, min(start + size, count))

            with ThreadPoolExecutor(threads) as pool:
                done = all((pool.map if threads > 1 else map)(part, range(0, count, size)))
        return results[:, :count] if done else None

    def _part(self, rows: Array, results: Array, inputs: Any, start: int, stop: int) -> bool:
        try:
            memory = self._spare.pop()
        except IndexError:
            block, zero = self._memory.create()
            words, work = block[zero:], aligned(1, self._tiles.size)
            frame = (ctypes.c_uint64 * FRAME.size).from_buffer(words.data)
            memory = words, frame, ctypes.addressof(frame), work.ctypes.data, work
        words, frame, address, work, _ = memory
        if inputs:
            words[self._inputs] = inputs
        if self._prepares:
            frame[_STEPS], frame[_WORK] = self.steps.addresses[0], address
            self._run(address, 0, 1)
        frame[_STEPS], frame[_WORK] = self.steps.addresses[1], work
        frame[_ENDS] = rows.ctypes.data, rows.shape[1], results.ctypes.data, results.shape[1]
        self._run(address, start, stop)
        if frame[0]:
            callbacks.dismiss(address)
            return False
        self._spare.append(memory)
        return True


# Models of one shape give equal programs, whatever their weights, and so share their code.
mapper_for = lru_cache(16)(Mapper)

# `Record.fill` would take longer than a hundred cases do.
_STEPS, _WORK = FRAME.offsets["steps"], FRAME.offsets["work"]
_ENDS = slice(FRAME.offsets["source"], FRAME.offsets["target_stride"] + 1)
