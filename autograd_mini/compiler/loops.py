"""The loops that every batched program is assembled from. Each is compiled once, on first use.

Cases go through in tiles. A tile's working memory has one slot for each value, with the cases side
by side in it. A step is a function of (frame, table, count): the table lists the slots that it
works on, so the machine code does not grow with the program.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from .llvm.ir import INTEGER, POINTER, REAL, Function, Module, Record, Register
from .llvm.native import Code, processor

TILE = 64  # cases
SLOT = TILE + 8  # words; a power of two would make the slots compete for the same cache lines
ROWS = 4  # of a block held in registers
PAIRS = 8

FRAME = Record(
    "steps length shared work sums source source_stride order target target_stride start cases"
)
STEP = [POINTER, POINTER, INTEGER]

_compiled: dict[Callable[..., None], Code] = {}
_compiling = threading.RLock()


def address(loop: Callable[..., None], kinds: Sequence[str] = STEP) -> int:
    with _compiling:
        if loop not in _compiled:
            function = Function(Module(), loop.__name__, kinds)
            loop(function, *function.parameters)
            function.finish()
            _compiled[loop] = Code(function.module)
        return _compiled[loop].address(loop.__name__)


def run_address() -> int:
    return address(run, [POINTER, INTEGER, INTEGER])


def run(function: Function, frame: Register, start: Register, stop: Register) -> None:
    """Take the cases from start to stop through every step, a tile at a time."""
    [steps], [length] = FRAME.pointers(frame, "steps"), FRAME.integers(frame, "length")
    with function.loop(start, stop, TILE) as first:
        FRAME.field(frame, "start").store(first)
        FRAME.field(frame, "cases").store((stop - first).intrinsic("smin", TILE))
        with function.loop(0, length, 3) as index:
            step = steps.at(index)
            function.call(step.load(POINTER), frame, step.at(1).load(POINTER), step.at(2).load())


def padded_cases(frame: Register) -> Register:
    lanes = processor().lanes
    return (FRAME.field(frame, "cases").load() + (lanes - 1)) & -lanes


@contextmanager
def _each_vector(
    function: Function, frame: Register, table: Register, count: Register
) -> Iterator[tuple[Register, Register, Register]]:
    """For each (slot, number) in the table and each vector in that slot: pointer, number, case."""
    [work], cases = FRAME.pointers(frame, "work"), padded_cases(frame)
    with function.loop(0, count, 2) as entry:
        slot, number = work.at(table.at(entry).load()), table.at(entry + 1).load()
        with function.loop(0, cases, processor().lanes) as case:
            yield slot.at(case), number, case


def load_rows(function: Function, frame: Register, table: Register, count: Register) -> None:
    """Fill the first slots from data with a row per case, in the frame's `order` if it has one."""
    work, source, order = FRAME.pointers(frame, "work source order")
    start, cases, stride, shuffled = FRAME.integers(frame, "start cases source_stride order")
    with function.loop(0, padded_cases(frame)) as case:
        # Spare lanes repeat the last case, so they compute nothing that a real one does not.
        index = function.variable(start + case.intrinsic("smin", cases - 1))
        with function.when(shuffled != 0):
            index.store(order.at(index.load()).load())
        row, lane = source.at(index.load() * stride), work.at(case)
        with function.loop(0, count) as column:
            lane.at(column * SLOT).store(row.at(column).load())


def load_columns(function: Function, frame: Register, table: Register, count: Register) -> None:
    """Fill slots from data with a padded row per input."""
    [source], (start, stride) = (
        FRAME.pointers(frame, "source"),
        FRAME.integers(frame, "start source_stride"),
    )
    with _each_vector(function, frame, table, count) as (slot, column, case):
        slot.store(source.at(start + column * stride).at(case).load(REAL, processor().lanes))


def store_columns(function: Function, frame: Register, table: Register, count: Register) -> None:
    """Copy slots out, to a padded row per output."""
    [target], (start, stride) = (
        FRAME.pointers(frame, "target"),
        FRAME.integers(frame, "start target_stride"),
    )
    with _each_vector(function, frame, table, count) as (slot, column, case):
        target.at(start + column * stride).at(case).store(slot.load(REAL, processor().lanes))


def spread(function: Function, frame: Register, table: Register, count: Register) -> None:
    """Fill slots with numbers that all cases share."""
    [shared] = FRAME.pointers(frame, "shared")
    with _each_vector(function, frame, table, count) as (slot, place, _):
        slot.store(shared.at(place).load(REAL).broadcast(processor().lanes))


def clear_spare_lanes(
    function: Function, frame: Register, table: Register, count: Register
) -> None:
    """Zero the lanes past the last case, so that they add nothing to sums."""
    lanes = processor().lanes
    [work], [cases] = FRAME.pointers(frame, "work"), FRAME.integers(frame, "cases")
    numbers = Register(function, f"<{', '.join(f'i64 {i}' for i in range(lanes))}>", INTEGER, lanes)
    with function.when(cases & (lanes - 1) != 0):
        real, last = numbers < (cases & (lanes - 1)).broadcast(lanes), work.at(cases & -lanes)
        with function.loop(0, count) as entry:
            vector = last.at(table.at(entry).load())
            vector.store(real.select(vector.load(REAL, lanes), 0))


def dots(function: Function, frame: Register, table: Register, count: Register) -> None:
    """Dot products of the same slots with different shared numbers, ROWS of them at a time.

    The table holds the length and the slots. Then, for each ROWS products, it holds their target
    slots and the places of their shared numbers, interleaved.
    """
    lanes, columns = processor().lanes, processor().columns
    work, shared = FRAME.pointers(frame, "work shared")
    length, cases = table.load(), padded_cases(frame)
    done = function.variable(function.constant(0))

    def block(width: int, first: Register, group: Register) -> None:
        zero = function.constant(0, REAL, lanes)
        totals = [[function.variable(zero) for _ in range(width)] for _ in range(ROWS)]
        with function.loop(1, length + 1) as term:
            slot = first.at(table.at(term).load())
            xs = [slot.at(column * lanes).load(REAL, lanes) for column in range(width)]
            for row in range(ROWS):
                weight = shared.at(group.at(term * ROWS).at(row).load()).load(REAL).broadcast(lanes)
                for x, total in zip(xs, totals[row], strict=True):
                    total.store(weight.multiply_add(x, total.load(REAL, lanes)))
        for row in range(ROWS):
            slot = first.at(group.at(row).load())
            for column, total in enumerate(totals[row]):
                slot.at(column * lanes).store(total.load(REAL, lanes))

    def blocks(width: int) -> None:
        with function.repeat(lambda: done.load() + width * lanes <= cases):
            first = work.at(done.load())
            with function.loop(length + 1, count, (length + 1) * ROWS) as group:
                block(width, first, table.at(group))
            done.store(done.load() + width * lanes)

    blocks(columns)
    blocks(1)


def sum_grids(function: Function, frame: Register, table: Register, count: Register) -> None:
    """For each ROWS slots and `columns` slots in the table, every product of one with the other."""
    columns = processor().columns
    pattern = [(row, ROWS + column) for row in range(ROWS) for column in range(columns)]
    _sum_products(function, frame, table, count, pattern)


def sum_pairs(function: Function, frame: Register, table: Register, count: Register) -> None:
    """The product of each pair of slots in the table, PAIRS of them at a time."""
    _sum_products(function, frame, table, count, [(2 * i, 2 * i + 1) for i in range(PAIRS)])


def _sum_products(
    function: Function,
    frame: Register,
    table: Register,
    count: Register,
    pattern: list[tuple[int, int]],
) -> None:
    """Add products of slots up over the cases. Each entry of the table starts with where to."""
    lanes, size = processor().lanes, 1 + max(map(max, pattern))
    work, sums = FRAME.pointers(frame, "work sums")
    [cases], padded = FRAME.integers(frame, "cases"), padded_cases(frame)
    zero = function.constant(0, REAL, lanes)

    def over_many(slots: list[Register]) -> list[Register]:
        totals = [function.variable(zero) for _ in pattern]
        with function.loop(0, padded, lanes) as case:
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
        return vectors

    def over_one(slots: list[Register]) -> list[Register]:
        """With nothing to add up, each lane can take a product of its own."""
        xs, vectors = [slot.load(REAL) for slot in slots], []
        for start in range(0, len(pattern), lanes):
            left = right = zero
            for lane, (a, b) in enumerate(pattern[start : start + lanes]):
                left, right = left.with_lane(lane, xs[a]), right.with_lane(lane, xs[b])
            vectors.append(left * right)
        return vectors

    for applies, products in [(cases > 1, over_many), (cases == 1, over_one)]:
        with function.when(applies), function.loop(0, count, 1 + size) as entry:
            first = sums.at(table.at(entry).load())
            slots = [work.at(table.at(entry).at(1 + i).load()) for i in range(size)]
            for index, vector in enumerate(products(slots)):
                first.at(index * lanes).store(first.at(index * lanes).load(REAL, lanes) + vector)
