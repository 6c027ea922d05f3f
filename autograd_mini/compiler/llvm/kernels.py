"""The loops that every program is assembled from.

A step is a kernel and a table of the addresses that it works on, so machine code does not grow with
the program, and programs of different sizes share it. A kernel's lanes hold either like numbers of
one case or, if it is `tiled`, the same number for many cases, side by side in a slot.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from itertools import chain
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from ...engine.ops import Op
from ..program import OWN_ROWS, REDUCTIONS
from . import callbacks
from .ir import INTEGER, POINTER, REAL, Function, Module, Record, Register
from .lowering import as_number, lower
from .native import Code, processor

TILE = 64  # cases
SLOT = TILE + 8  # words; a power of two would make the slots compete for the same cache lines
ROWS = 4  # of a block held in registers

# How an operand is read: a vector in `work`, or one number in `shared`, which may be the same for
# every row of the table. Or it is a vector at a fixed distance from the row's place, as every
# result is. For one case, the two memories are one.
VECTOR, SINGLE, FIXED, BESIDE = range(4)

FRAME = Record(
    "failed steps shared work sums order source source_stride target target_stride start cases"
)

Kernel = tuple[Any, ...]  # one of the functions below, and the options that follow its parameters
Step = tuple[Kernel, Any]


class Entry:
    """A kernel's machine code, which lives as long as this does."""

    def __init__(self, code: Code, name: str) -> None:
        self.code, self.address = code, code.address(name)


_entries: WeakValueDictionary[Kernel, Entry] = WeakValueDictionary()
_permanent: list[Entry] = []


def compiled(kernels: Sequence[Kernel]) -> dict[Kernel, Entry]:
    """Compile those kernels that no living program has compiled already."""
    found: dict[Kernel, Any] = {kernel: _entries.get(kernel) for kernel in kernels}
    missing = [kernel for kernel, entry in found.items() if entry is None]
    own = [kernel for kernel in missing if kernel[0] is elementwise]
    # Only straight-line code may be compiled in haste. Kernels with no body are few, and kept.
    for batch, in_haste, keep in [
        ([kernel for kernel in own if kernel[-1]], True, False),
        ([kernel for kernel in own if not kernel[-1]], False, False),
        ([kernel for kernel in missing if kernel[0] is not elementwise], False, True),
    ]:
        if batch:
            module = Module()
            for number, (write, *options) in enumerate(batch):
                function = Function(module, f"k{number}", [POINTER, POINTER, INTEGER])
                write(function, *function.parameters, *options)
                function.finish()
            code = Code(module, in_haste)
            for number, kernel in enumerate(batch):
                found[kernel] = _entries[kernel] = entry = Entry(code, f"k{number}")
                _permanent.extend([entry] * keep)
    return found


class Steps:
    """Lists of steps, compiled together. Each of `addresses` is one for a frame's `steps`."""

    def __init__(self, lists: Sequence[Sequence[Step]], *others: Kernel) -> None:
        self.entries = compiled([*[kernel for steps in lists for kernel, _ in steps], *others])
        self._tables: dict[bytes, int] = {}  # programs of different sizes have some in common
        self._lists = [
            np.array([*chain(*map(self._words, steps)), 0], np.uint64) for steps in lists
        ]
        self.addresses = [words.ctypes.data for words in self._lists]

    def _words(self, step: Step) -> tuple[int, int, int]:
        contents = np.asarray(step[1], np.int32).tobytes()
        if contents not in self._tables:
            self._tables[contents] = np.frombuffer(contents, np.uint8).ctypes.data
        return self.entries[step[0]].address, self._tables[contents], len(contents) // 4


def run_steps(function: Function, frame: Register, steps: Register) -> None:
    place = function.variable(steps)
    with function.repeat(lambda: place.load(POINTER).load() != 0):
        step = place.load(POINTER)
        function.call(step.load(POINTER), frame, step.at(1).load(POINTER), step.at(2).load())
        place.store(step.at(3))


def run_once(function: Function, frame: Register, *unused: Register) -> None:
    run_steps(function, frame, FRAME.field(frame, "steps").load(POINTER))


def run_tiles(function: Function, frame: Register, first: Register, stop: Register) -> None:
    """Take the cases from first to stop through every step, a tile at a time."""
    with function.loop(first.cast("ptrtoint", INTEGER), stop, TILE) as start:
        FRAME.field(frame, "start").store(start)
        FRAME.field(frame, "cases").store((stop - start).intrinsic("smin", TILE))
        run_once(function, frame)


def _padded_cases(frame: Register) -> Register:
    lanes = processor().lanes
    return (FRAME.field(frame, "cases").load() + (lanes - 1)) & -lanes


def elementwise(
    function: Function, frame: Register, table: Register, count: Register,
    lines: Sequence[tuple[Op, Sequence[int | str]]], stored: Sequence[int], modes: Sequence[int],
    lanes: int, tiled: bool, straight: bool,
) -> None:  # fmt: skip
    """A loop's body, on each row of a table. A row has its place, then VECTOR and SINGLE operands.

    The table starts with the addresses or distances of the other operands, and of the results.
    """
    work, shared = FRAME.pointers(frame, "work shared")
    keys = dict(zip(range(-1, -1 - len(modes), -1), modes, strict=True)) | dict.fromkeys(
        stored, BESIDE
    )
    head = {key: i for i, key in enumerate(key for key in keys if keys[key] >= FIXED)}
    in_row = {key: i for i, key in enumerate((key for key in keys if key not in head), 1)}
    # Straight-line code has more addresses than the processor has registers to keep them in.
    early = {} if straight else {key: table.entry(i) for key, i in head.items()}
    registers: dict[int | str, Register] = {
        key: shared.at(early[key]).load(REAL).broadcast(lanes)
        for key in early
        if keys[key] == FIXED
    }
    bases = {key: work.at(early[key]) for key in early if keys[key] == BESIDE}
    cases = _padded_cases(frame) if tiled else None
    with function.loop(len(head), count, 1 + len(in_row)) as start:
        row = table.entries(start)
        place = row.entry(0)
        early |= {} if straight else {key: row.entry(i) for key, i in in_row.items()}
        with function.loop(0, cases, lanes) if tiled else nullcontext(0) as case:

            def address(key: int) -> Register:
                if key in bases:
                    return bases[key].at(place + case)
                if key in head:
                    entry = table.entry(head[key])
                    return (
                        shared.at(entry) if keys[key] == FIXED else work.at(place + case).at(entry)
                    )
                entry = early[key] if early else row.entry(in_row[key])
                return shared.at(entry) if keys[key] == SINGLE else work.at(case).at(entry)

            def fetch(key: int | str) -> Register:
                if isinstance(key, str):
                    return function.constant(float.fromhex(key), REAL, lanes)
                if key not in registers and keys[key] in (VECTOR, BESIDE):
                    registers[key] = address(key).load(REAL, lanes)
                elif key not in registers:
                    registers[key] = address(key).load(REAL).broadcast(lanes)
                return registers[key]

            for number, (op, operands) in enumerate(lines):
                arguments = list(map(fetch, operands))
                if op not in OWN_ROWS:
                    registers[number] = callbacks.emit(shared, op, [*map(as_number, arguments)])
                else:
                    registers[number] = lower(op, *arguments)
                if number in head:
                    address(number).store(as_number(registers[number]))


def products(
    function: Function, frame: Register, table: Register, count: Register,
    op: Op, swapped: bool, rows: int, columns: int, modes: tuple[int, int], tiled: bool,
) -> None:  # fmt: skip
    """Blocks of a matrix product, `rows` by `columns` vectors, each held in registers throughout.

    A block's entry has its own length and the rows' results. Then each term has the operand that
    the rows share, and one operand for each row.
    """
    lanes, accumulate = processor().lanes, REDUCTIONS[op]
    work, shared = FRAME.pointers(frame, "work shared")

    def blocks(width: int, first: Register) -> None:
        def read(mode: int, address: Register) -> list[Register]:
            if mode == VECTOR:
                return [first.at(address).at(i * lanes).load(REAL, lanes) for i in range(width)]
            return [shared.at(address).load(REAL).broadcast(lanes)] * width

        done, zero = function.variable(function.constant(0)), function.constant(0, REAL, lanes)
        with function.repeat(lambda: done.load() < count):
            block = table.entries(done.load())
            length = block.entry(0)
            totals = [[function.variable(zero) for _ in range(width)] for _ in range(rows)]
            with function.loop(1 + rows, length, 1 + rows) as offset:
                term = block.entries(offset)
                common = read(modes[1], term.entry(0))
                for row in range(rows):
                    own = read(modes[0], term.entry(1 + row))
                    for total, *pair in zip(totals[row], own, common, strict=True):
                        a, b = pair[::-1] if swapped else pair
                        total.store(accumulate(total.load(REAL, lanes), a, b))
            for row in range(rows):
                target = first.at(block.entry(1 + row))
                for column, total in enumerate(totals[row]):
                    target.at(column * lanes).store(total.load(REAL, lanes))
            done.store(done.load() + length)

    if not tiled:
        return blocks(columns, work)
    cases, case = _padded_cases(frame), function.variable(function.constant(0))
    for width in (columns, 1):
        with function.repeat(lambda: case.load() + width * lanes <= cases):  # noqa: B023
            blocks(width, work.at(case.load()))
            case.store(case.load() + width * lanes)
    return None


def gather(function: Function, frame: Register, table: Register, count: Register) -> None:
    """Each row of the table has the address of a vector, and those of the numbers to put in it."""
    lanes, [work] = processor().lanes, FRAME.pointers(frame, "work")
    with function.loop(0, count, 1 + lanes) as start:
        row, vector = table.entries(start), function.constant(0, REAL, lanes)
        for lane in range(lanes):
            vector = vector.with_lane(lane, work.at(row.entry(1 + lane)).load(REAL))
        work.at(row.entry(0)).store(vector)


def transpose(function: Function, frame: Register, table: Register, count: Register) -> None:
    """Each row of the table has the addresses of a square's vectors, to write and then to read."""
    lanes, [work] = processor().lanes, FRAME.pointers(frame, "work")
    with function.loop(0, count, 2 * lanes) as start:
        row, half = table.entries(start), lanes // 2
        vectors = [work.at(row.entry(lanes + i)).load(REAL, lanes) for i in range(lanes)]
        for _ in range(half.bit_length()):  # each round is a perfect shuffle of all the numbers
            vectors = [
                a.shuffle(b, [first + i // 2 + i % 2 * lanes for i in range(lanes)])
                for a, b in zip(vectors[:half], vectors[half:], strict=True)
                for first in (0, half)
            ]
        for lane, vector in enumerate(vectors):
            work.at(row.entry(lane)).store(vector)


def load_rows(function: Function, frame: Register, table: Register, count: Register) -> None:
    """Fill the first slots from data with a row per case, in the frame's `order` if it has one."""
    work, source, order = FRAME.pointers(frame, "work source order")
    start, cases, stride, shuffled = FRAME.integers(frame, "start cases source_stride order")
    with function.loop(0, _padded_cases(frame)) as case:
        # Spare lanes repeat the last case, so they compute nothing that a real one does not.
        index = function.variable(start + case.intrinsic("smin", cases - 1))
        with function.when(shuffled != 0):
            index.store(order.at(index.load()).load())
        row, lane = source.at(index.load() * stride), work.at(case)
        with function.loop(0, count) as column:
            lane.at(column * SLOT).store(row.at(column).load())


def copy_columns(
    function: Function, frame: Register, table: Register, count: Register, side: str
) -> None:
    """Copy slots from the frame's "source", or to its "target". Each has a padded row per slot."""
    lanes, cases = processor().lanes, _padded_cases(frame)
    work, outside = FRAME.pointers(frame, f"work {side}")
    start, stride = FRAME.integers(frame, f"start {side}_stride")
    with function.loop(0, count) as number:
        ends = [outside.at(start + number * stride), work.at(table.entry(number))]
        source, target = ends if side == "source" else ends[::-1]
        with function.loop(0, cases, lanes) as case:
            target.at(case).store(source.at(case).load(REAL, lanes))


def clear_spare_lanes(
    function: Function, frame: Register, table: Register, count: Register
) -> None:
    """Zero the lanes past the last case, so that they add nothing to sums."""
    lanes = processor().lanes
    [work], [cases] = FRAME.pointers(frame, "work"), FRAME.integers(frame, "cases")
    numbers = Register(function, f"<{', '.join(f'i64 {i}' for i in range(lanes))}>", INTEGER, lanes)
    with function.when(cases & (lanes - 1) != 0):
        real, last = numbers < (cases & (lanes - 1)).broadcast(lanes), work.at(cases & -lanes)
        with function.loop(0, count) as number:
            vector = last.at(table.entry(number))
            vector.store(real.select(vector.load(REAL, lanes), 0))


def sum_products(
    function: Function, frame: Register, table: Register, count: Register,
    pattern: Sequence[tuple[int, int]],
) -> None:  # fmt: skip
    """Add products up over the cases. A row has where to, and the slots that `pattern` pairs."""
    lanes, size = processor().lanes, 1 + max(map(max, pattern))
    (work, sums), cases = FRAME.pointers(frame, "work sums"), _padded_cases(frame)
    with function.loop(0, count, 1 + size) as start:
        row = table.entries(start)
        slots = [work.at(row.entry(1 + i)) for i in range(size)]
        totals = [function.variable(function.constant(0, REAL, lanes)) for _ in pattern]
        with function.loop(0, cases, lanes) as case:
            xs = [slot.at(case).load(REAL, lanes) for slot in slots]
            for total, (a, b) in zip(totals, pattern, strict=True):
                total.store(xs[a].multiply_add(xs[b], total.load(REAL, lanes)))
        # Fold pairs of vectors together, halving the lanes that each total takes, until it is one.
        vectors = [total.load(REAL, lanes) for total in totals]
        for _ in range(lanes.bit_length() - 1):
            vectors = [
                a.shuffle(b, range(0, 2 * lanes, 2)) + a.shuffle(b, range(1, 2 * lanes, 2))
                for a, b in zip(vectors[::2], vectors[1::2], strict=True)
            ]
        first = sums.at(row.entry(0))
        for index, vector in enumerate(vectors):
            first.at(index * lanes).store(first.at(index * lanes).load(REAL, lanes) + vector)
