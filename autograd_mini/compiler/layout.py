"""One case in vector lanes: choose where each number lives, so that operands lie side by side."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..engine import ops
from .llvm import kernels
from .llvm.kernels import BESIDE, FIXED, FRAME, ROWS, SINGLE, VECTOR, Kernel, Step
from .llvm.native import processor
from .program import OWN_ROWS, Program
from .schedule import FEW, HOLE, Grid, Indices, Loop, schedule

Array = NDArray[np.float64]
Operand = tuple[int, Indices]  # how it is read, and its address for each row of a table

ANYWHERE, UNPLACED = 2**40, 2**41  # the addresses of a hole, and of a number yet to be given one
OVERHANG = 32  # words past the memory that vectors with holes may read


def aligned(rows: int, words: int) -> Array:
    """Zeros, with every row padded to start and end on a cache line."""
    width = (words + 7) // 8 * 8
    block = np.zeros(rows * width + 8)
    skip = -block.ctypes.data % 64 // 8
    return block[skip : skip + rows * width].reshape(rows, width)


class Memory:
    """Hands out addresses, in words. A frame is at 0, with constants and `variables` below it.

    Variables are inputs that stay in this memory from run to run, so first use may place them.
    """

    def __init__(self, variables: int = 0) -> None:
        self.variables = np.full(variables, UNPLACED)
        self.constants: dict[str, int] = {}
        self.bottom = self.top = self.highest = 0
        self.allocate(FRAME.size)
        self.spare = self.allocate(1)  # for vectors that nobody wants

    def allocate(self, words: int, below: bool = False) -> int:
        words += -words % processor().lanes
        if below:
            self.bottom -= words
            return self.bottom
        self.top += words
        self.highest = max(self.highest, self.top)
        return self.top - words

    def create(self) -> tuple[Array, int]:
        """The memory itself, with its constants in place, and the index in it of address 0."""
        zero = (OVERHANG - self.bottom + 7) // 8 * 8
        words = aligned(1, zero + self.highest + OVERHANG)[0]
        places = np.array(list(self.constants.values()), int)
        words[zero + places] = list(map(float.fromhex, self.constants))
        origin = words[zero:].ctypes.data
        FRAME.fill(words[zero:].view(np.uint64), shared=origin, work=origin)
        return words, zero


class Layout:
    """Turns a program into `steps`. Its inputs are the memory's variables, then those `given`."""

    def __init__(self, program: Program, memory: Memory, given: Any, variables: int = 0) -> None:
        self.program, self.memory, self._variables = program, memory, variables
        self.steps: list[Step] = []
        self.place = np.full(len(program.instructions) + 1, UNPLACED)
        self.place[variables : variables + len(given)], self.place[HOLE] = given, ANYWHERE
        self.beside = np.full_like(self.place, HOLE)  # a variable that each result should mirror
        self._copies: dict[bytes, int] = {}
        self._moves: dict[Any, list[int]] = defaultdict(list)
        known, numbers = memory.constants, program.constants
        new = [number for number in numbers if number not in known]
        known.update(zip(new, range(memory.allocate(len(new), True), ANYWHERE), strict=False))
        self.place[list(numbers.values())] = [known[number] for number in numbers]

    def compute(self, work: Sequence[int], kept: Iterable[int]) -> None:
        """Add the steps that run these instructions."""
        self.place[: self._variables] = self.memory.variables[: self._variables]
        for stage in schedule(self.program, work, kept):
            if isinstance(stage, Loop):
                self._loop(stage)
                continue
            tables: dict[Kernel, list[Indices]] = defaultdict(list)
            for grid in stage:
                if grid.results.size < FEW and not grid.op.chooses:
                    self._along(grid)
                else:
                    (self._paired if grid.results.ndim == 1 else self._grid)(grid, tables)
            for kernel, parts in tables.items():
                self.add_step(kernel, np.concatenate(parts))

    def addresses(self, nodes: Indices) -> Indices:
        """Where these numbers are. Variables with no place yet are given one, in this order."""
        found = self.place[nodes]
        if found.size and found.max() == UNPLACED:
            self._settle(np.array(list(dict.fromkeys(nodes[found == UNPLACED].tolist()))))
            found = self.place[nodes]
        return found

    def _settle(self, nodes: Indices) -> None:
        real = np.flatnonzero(nodes != HOLE)
        places = self.memory.allocate(len(nodes), below=True) + real
        self.place[nodes[real]] = self.memory.variables[nodes[real]] = places

    def vectors(self, nodes: Indices) -> Indices:
        """For each row of nodes, an address where they lie side by side."""
        found = self.place[nodes]
        if found.max() == UNPLACED:
            fresh = nodes[(found >= ANYWHERE).all(1)].ravel()
            if len(set(real := fresh[fresh != HOLE].tolist())) == len(real):
                self._settle(fresh)
        return self.side_by_side(self.addresses(nodes))

    def side_by_side(self, addresses: Indices) -> Indices:
        """Like `vectors`, for addresses. A row that is scattered is gathered into a copy."""
        starts, scattered = _starts(addresses)
        width, rows, targets = addresses.shape[1], [], []
        for row in np.flatnonzero(scattered).tolist():
            if (key := addresses[row].tobytes()) not in self._copies:
                self._copies[key] = self.memory.allocate(width)
                rows.append(row), targets.append(self._copies[key])  # type: ignore[func-returns-value]
            starts[row] = self._copies[key]
        if rows:
            lanes = processor().lanes
            vectors = np.add.outer(targets, np.arange(0, width, lanes)).ravel()
            self._gather(addresses[rows].reshape(-1, lanes), vectors.tolist())
        return starts

    def _gather(self, sources: Indices, targets: list[int]) -> None:
        """Vectors that take the same lane from the same vectors are made together."""
        lanes = processor().lanes
        lane = sources.min(1) % lanes
        bases = np.where(sources == ANYWHERE, self.memory.spare, sources - lane[:, None])
        squares: dict[tuple[int, ...], dict[int, int]] = defaultdict(dict)
        for base, place, target in zip(bases.tolist(), lane.tolist(), targets, strict=True):
            if squares[tuple(base)].setdefault(place, target) != target:
                self._moves[kernels.gather] += target, *[x + place for x in base]
        for origins, square in squares.items():
            if len(square) > 2:
                self._moves[kernels.transpose] += map(
                    square.get, range(lanes), repeat(self.memory.spare)
                )
                self._moves[kernels.transpose] += origins
                continue
            for place, target in square.items():
                self._moves[kernels.gather] += target, *[x + place for x in origins]

    def add_step(self, kernel: Kernel, table: Any) -> None:
        """Add a step, after those that bring its operands together."""
        self._move()
        self.steps.append((kernel, table))

    def _move(self) -> None:
        self.steps += [((move,), moves) for move, moves in self._moves.items()]
        self._moves.clear()

    def operand(self, nodes: Indices) -> Operand:
        """The cheapest way to read each row of nodes into a vector."""
        if not uniform(nodes).all():
            return VECTOR, self.vectors(nodes)
        found = self.addresses(nodes.max(1))
        return FIXED if (found == found[0]).all() else SINGLE, found

    def _loop(self, loop: Loop) -> None:
        columns = np.array(loop.operands, int).reshape(-1, loop.count)
        results = np.array([loop.results[line] for line in loop.stored], int)
        if loop.count == 1 or calls_back(loop):  # a user's function must never see a hole
            operands = [(VECTOR, row) for row in self.addresses(columns)]
            return self.add_step(*looped(loop, operands, self._targets(results), 1))
        lanes = processor().lanes
        turns = _arranged(self.place[columns], lanes)
        operands = [self.operand(nodes) for nodes in with_holes(columns, turns)]
        targets = self._targets(with_holes(results, turns))[..., 0]
        return self.add_step(*looped(loop, operands, targets, lanes))

    def _targets(self, nodes: Indices) -> Indices:
        """New addresses for these results, in the same arrangement."""
        found = np.arange(nodes.size).reshape(nodes.shape) + self.memory.allocate(nodes.size)
        self.place[nodes], self.place[HOLE] = found, ANYWHERE
        return found

    def _along(self, grid: Grid) -> None:
        """A few long dots, each with its terms across the lanes, and then the lanes added up."""
        lanes, zero = processor().lanes, self.program.zero
        for left, right, result in zip(*grid[1:], strict=True):
            turns = _arranged(self.place[[left, right]], lanes)
            own, common = (
                self.vectors(np.where(turns == HOLE, zero, x[turns])) for x in (left, right)
            )
            parts = self.memory.allocate(lanes) + np.arange(lanes)
            for op, mode, target, a, b in [
                (grid.op, VECTOR, parts[:1], own, common),
                (ops.sum, SINGLE, self._targets(result[None]), parts, parts),
            ]:
                kernel = kernels.products, op, False, 1, 1, (mode, mode), False
                self.add_step(kernel, blocks(target[None], b, a[None, None]))

    def results(self, nodes: Indices, one_by_one: bool) -> int:
        """Add the steps that put these numbers side by side, and say where."""
        if one_by_one:  # which compiles in a fraction of the time that the kernels for gathering do
            loop, start = Loop(self.program, 1), self.memory.allocate(len(nodes))
            loop.stored = list(range(len(nodes)))
            loop.lines = [(ops.identity, (~line,)) for line in loop.stored]
            operands = [(VECTOR, row) for row in self.addresses(nodes[:, None])]
            self.add_step(*looped(loop, operands, start + np.array(loop.stored)[:, None], 1))
            return start
        start = int(self.vectors(padded(nodes, processor().lanes).reshape(1, -1))[0])
        self._move()
        return start

    def _paired(self, grid: Grid, tables: dict[Kernel, list[Indices]]) -> None:
        """Dots that share nothing, one in each lane."""
        lanes, (count, length) = processor().lanes, grid.lefts.shape
        turns = padded(np.arange(count), lanes)
        modes, (own, common) = zip(
            *[self.operand(with_holes(side.T, turns).reshape(-1, lanes)) for side in grid[1:3]],
            strict=True,
        )
        targets = self._targets(with_holes(grid.results, turns))[:, :1]
        kernel = (
            kernels.products,
            grid.op,
            False,
            1,
            1,
            tuple(min(m, SINGLE) for m in modes),
            False,
        )
        own, common = (side.reshape(length, -1).T for side in (own, common))
        tables[kernel].append(blocks(targets, common, own[:, None]))

    def _grid(self, grid: Grid, tables: dict[Kernel, list[Indices]]) -> None:
        """One side goes across the lanes, and each number of the other is spread over them."""
        lanes, strip = processor().lanes, processor().lanes * processor().columns
        ways = [(False, *grid[1:]), (True, grid.rights, grid.lefts, grid.results.T)]
        swapped, down, across, results = min(map(self._in_order, ways), key=self._cost)
        height = min(ROWS, len(down))
        rows = padded(np.arange(len(down)), height, len(down) - 1)
        own = self.addresses(down)[rows]
        for start in range(0, len(across), strip):
            turns = padded(np.arange(start, min(start + strip, len(across))), lanes).ravel()
            common = self.vectors(with_holes(across.T, turns))
            wanted = with_holes(results, turns)
            used = (wanted[rows] != HOLE).any((1, 2))
            targets = self._targets(wanted)[rows, 0]
            options = grid.op, swapped, height, len(turns) // lanes, (SINGLE, VECTOR), False
            tables[kernels.products, *options].append(blocks(targets[used], common, own[used]))

    def _in_order(self, way: tuple[Any, ...]) -> tuple[Any, ...]:
        """Sort the side that goes across as its results are wanted, or else as it lies."""
        swapped, down, across, results = way
        mirrored = self.place[self.beside[results[0]]]
        lying = mirrored if mirrored.max() < ANYWHERE else self.place[across[:, 0]]
        order = lying.argsort(kind="stable")
        return swapped, down, across[order], results[:, order]

    def _cost(self, way: tuple[Any, ...]) -> float:
        """Roughly, in cycles."""
        _, down, across, results = way
        lanes = processor().lanes
        turns = padded(np.arange(len(across)), lanes)
        cost = float(len(turns) * max(len(down), 2) * across.shape[1] / 2)
        found = self.place[with_holes(across[:, [0, -1]].T, turns)].reshape(-1, lanes)
        if found.max() < UNPLACED:
            # Results that lie like the other operands will save gathering them later.
            is_input = across[0, 0] < len(self.program.input_names)
            cost += _starts(found)[1].mean() * across.size * (0.2 if is_input else 1)
        mirrored = self.place[self.beside[with_holes(results[0], turns)]]
        if mirrored.min() < ANYWHERE:
            cost += _starts(mirrored)[1].mean() * results.size
        return cost


def looped(
    loop: Loop, operands: list[Operand], targets: Indices, lanes: int, tiled: bool = False
) -> Step:
    """The step that runs a loop's body. `targets` has parallel rows, one for each stored line."""
    places, modes = targets[0], tuple([mode for mode, _ in operands])
    head = [x[0] - places[0] * (mode == BESIDE) for mode, x in operands if mode >= FIXED]
    rows = np.transpose([places, *[x for mode, x in operands if mode < FIXED]])
    options = tuple(loop.lines), tuple(loop.stored), modes, lanes, tiled, loop.count == 1
    table = [np.array(head, int), targets[:, 0] - places[0], rows.ravel()]
    return (kernels.elementwise, *options), np.concatenate(table)


def calls_back(loop: Loop) -> bool:
    return any(op not in OWN_ROWS for op, _ in loop.lines)


def blocks(targets: Indices, common: Indices, own: Indices) -> Indices:
    """The table for `products`, from targets[block, row], own[block, row, term] and common."""
    count, rows, length = own.shape
    table = np.empty((count, 1 + length, 1 + rows), int)
    table[:, 0, 0], table[:, 0, 1:] = (1 + length) * (1 + rows), targets
    table[:, 1:, 0], table[:, 1:, 1:] = common, own.transpose(0, 2, 1)
    return table.ravel()


def padded(items: Indices, width: int, filler: int = HOLE) -> Indices:
    """The items in rows of this width."""
    rows = np.full(len(items) + -len(items) % width, filler)
    rows[: len(items)] = items
    return rows.reshape(-1, width)


def with_holes(nodes: Indices, turns: Indices) -> Indices:
    """nodes[..., turns], keeping the holes in `turns`."""
    return np.where(turns == HOLE, HOLE, nodes[..., turns])


def uniform(items: Indices, hole: int = HOLE) -> Any:
    """For each row, whether it holds one item throughout."""
    real = items != hole
    return (~real | (items == items[range(len(items)), real.argmax(1), None])).all(1)


def _starts(addresses: Indices) -> tuple[Indices, Any]:
    """Where each row starts if it lies side by side, and whether it does not."""
    shifted = addresses - np.arange(addresses.shape[1])
    starts = shifted.min(1)
    return starts, ((shifted != starts[:, None]) & (addresses != ANYWHERE)).any(1)


def _arranged(addresses: Indices, lanes: int) -> Indices:
    """A loop's turns, a row for each vector, in the pattern that one of its operands lies in."""
    count, best = addresses.shape[1], None
    for found in addresses:
        order = found.argsort()
        found = found[order]
        if found[-1] < UNPLACED and (found[1:] != found[:-1]).all():
            vectors = np.unique(found // lanes, return_inverse=True)[1]
            if best is None or vectors[-1] < best[0][-1]:
                best = vectors, found % lanes, order
    if best is None or count < (best[0][-1] + 1) * lanes / 3:  # mostly holes: better to gather
        return padded(np.arange(count) if best is None else best[2], lanes)
    turns = np.full((best[0][-1] + 1, lanes), HOLE)
    turns[best[0], best[1]] = best[2]
    return turns
