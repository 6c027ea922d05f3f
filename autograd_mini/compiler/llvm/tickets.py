"""Batch after batch as machine code, for any number of threads to run together.

Each batch is cut into chunks, and threads take numbered tickets for them. Whoever finishes a
batch's last chunk adds the chunks' sums in order and runs the update. How a batch is cut does not
depend on the threads, so neither does the result. Nothing here decides when to stop.
"""

import ctypes
import sys

from .ir import INTEGER, POINTER, REAL, Function, Record, Register
from .kernels import FRAME, run_steps
from .native import processor

# A cache line for each field, or threads would slow each other down by writing next to them.
CONTROL = Record(
    "next_ticket tickets finished ready cases batch batches chunk chunks orders order_stride "
    "totals sums more_sums width total run update clock",
    spacing=8,
)


def work(function: Function, control: Register, frame: Register, unused: Register) -> None:
    """Run chunks until the tickets run out. Each pass over the cases adds to one of `totals`."""
    tickets, cases, batch, batches, chunk, chunks, order_stride, width, total = CONTROL.integers(
        control, "tickets cases batch batches chunk chunks order_stride width total"
    )
    orders, totals, sums, more_sums, run, update, clock = CONTROL.pointers(
        control, "orders totals sums more_sums run update clock"
    )
    ready, lanes = CONTROL.field(control, "ready"), processor().lanes
    [shared] = FRAME.pointers(frame, "shared")

    def count(name: str) -> Register:
        return function.new(f"atomicrmw add {CONTROL.field(control, name)}, i64 1 acq_rel", INTEGER)

    def add(place: Register, term: Register) -> None:
        place.store(place.load(REAL, term.lanes) + term)

    with function.repeat(lambda: function.constant(1) == 1):
        ticket = count("next_ticket")
        with function.when(ticket >= tickets):
            function.jump("ret void")
        step, part = ticket // chunks, ticket % chunks
        waiting = f"load atomic i64, {ready} acquire, align 8"
        with function.repeat(lambda: function.new(waiting, INTEGER) < step):
            function.call(_yield_address())
        epoch, first = step // batches, step % batches * batch
        size = (cases - first).intrinsic("smin", batch)
        own = (part == 0).select(sums, more_sums.at(part * width))
        with function.loop(0, width, lanes) as index:
            own.at(index).store(function.constant(0, REAL, lanes))
        FRAME.field(frame, "sums").store(own)
        FRAME.field(frame, "order").store(orders.at(epoch * order_stride))
        stop = first + size.intrinsic("smin", (part + 1) * chunk)
        function.call(run, frame, first + part * chunk, stop)
        with function.when(count("finished") + 1 == (step + 1) * chunks):
            with function.loop(1, chunks) as other, function.loop(0, width, lanes) as index:
                add(sums.at(index), more_sums.at(other * width + index).load(REAL, lanes))
            add(totals.at(epoch), sums.at(total).load(REAL))
            clock.at(1).store(size.cast("sitofp", REAL))
            run_steps(function, shared, update)
            add(clock, function.constant(1, REAL))
            function.lines.append(f"store atomic {step + 1}, {ready} release, align 8")


def run_cases(function: Function, frame: Register, first: Register, stop: Register) -> None:
    """Take the cases from first to stop one by one, adding a result of each to the first sum.

    The frame's source has four words for each: its steps, that result, its numbers, their count.
    """
    source, order, inputs, sums = FRAME.pointers(frame, "source order target sums")
    lanes, last = processor().lanes, FRAME.field(frame, "cases").load() - 1
    with function.loop(first.cast("ptrtoint", INTEGER), stop) as position:
        case = source.at(order.at(position).load() * 4)
        numbers = case.at(2).load(POINTER)
        with function.loop(0, case.at(3).load(), lanes) as index:
            inputs.at(index).store(numbers.at(index).load(REAL, lanes))
        following = source.at(order.at((position + 1).intrinsic("smin", last)).load() * 4)
        with function.loop(0, following.at(3).load(), 8) as index:  # shuffled, so not in the cache
            following.at(2).load(POINTER).at(index).prefetch()
        run_steps(function, frame, case.load(POINTER))
        sums.store(sums.load(REAL) + frame.at(case.at(1).load()).load(REAL))


def _yield_address() -> int:
    """The system call that lets another thread have this processor."""
    if sys.platform == "win32":
        function = ctypes.windll.kernel32.SwitchToThread
    else:
        function = ctypes.CDLL(None).sched_yield
    return ctypes.cast(function, ctypes.c_void_p).value or 0
