"""The training loop as machine code, for any number of threads to run together.

Each batch is cut into chunks, and threads take numbered tickets for them. Whoever finishes a
batch's last chunk adds the chunks' sums in order and updates the weights. How a batch is cut does
not depend on the threads, so neither does the result.
"""

import ctypes
import sys
from enum import IntEnum

from .llvm.ir import INTEGER, POINTER, REAL, TRUTH, Function, Record, Register
from .llvm.native import processor
from .loops import FRAME, address, run_address

# A cache line for each field, or threads would slow each other down by writing next to them.
CONTROL = Record(
    "next_ticket tickets finished ready status updates cases batch batches chunk chunks "
    "orders order_stride losses divisor target sums sums_stride places parameters "
    "prepare update settings old new stride",
    spacing=8,
)


class Status(IntEnum):
    RUNNING = 0
    TARGET_REACHED = 1
    LOSS_DIVERGED = 2
    UPDATE_DIVERGED = 3
    GUARD_FAILED = 4
    CALLBACK_FAILED = 5


def work_address() -> int:
    return address(work, [POINTER, POINTER])


def work(function: Function, control: Register, frame: Register) -> None:
    """Run chunks until the tickets run out or training stops."""
    tickets, cases, batch, batches, chunk, chunks, order_stride, stride = CONTROL.integers(
        control, "tickets cases batch batches chunk chunks order_stride sums_stride"
    )
    orders, all_sums = CONTROL.pointers(control, "orders sums")
    ready, lanes = CONTROL.field(control, "ready"), processor().lanes

    def count(name: str) -> Register:
        return function.new(f"atomicrmw add {CONTROL.field(control, name)}, i64 1 acq_rel", INTEGER)

    with function.repeat(lambda: function.constant(1) == 1):
        ticket = count("next_ticket")
        with function.when(ticket >= tickets):
            function.jump("ret void")
        step, part = ticket // chunks, ticket % chunks
        waiting = f"load atomic i64, {ready} acquire, align 8"
        with function.repeat(lambda: function.new(waiting, INTEGER) < step):
            function.call(_yield_address())
        with function.when(CONTROL.field(control, "status").load() != Status.RUNNING):
            function.jump("ret void")
        epoch, first = step // batches, step % batches * batch
        size, sums = (cases - first).intrinsic("smin", batch), all_sums.at(part * stride)
        with function.loop(0, stride, lanes) as index:
            sums.at(index).store(function.constant(0, REAL, lanes))
        FRAME.field(frame, "sums").store(sums)
        FRAME.field(frame, "order").store(orders.at(epoch * order_stride))
        stop = first + size.intrinsic("smin", (part + 1) * chunk)
        function.call(run_address(), frame, first + part * chunk, stop)
        with function.when(count("finished") + 1 == (step + 1) * chunks):
            with function.loop(stride, chunks * stride, stride) as offset:  # noqa: SIM117
                with function.loop(0, stride, lanes) as index:
                    total = all_sums.at(index)
                    total.store(total.load(REAL, lanes) + total.at(offset).load(REAL, lanes))
            _finish_step(function, control, frame, epoch, size, first + size == cases)
            function.lines.append(f"store atomic {step + 1}, {ready} release, align 8")


def _finish_step(
    function: Function,
    control: Register,
    frame: Register,
    epoch: Register,
    size: Register,
    ends_epoch: Register,
) -> None:
    """Update the weights from a batch's sums, or stop training and say why."""
    losses, sums, places, settings, old, new = CONTROL.pointers(
        control, "losses sums places settings old new"
    )
    prepare, update = CONTROL.pointers(control, "prepare update")
    parameters, stride = CONTROL.integers(control, "parameters stride")
    [shared] = FRAME.pointers(frame, "shared")

    def stop_if(condition: Register, status: Status) -> None:
        with function.when(condition):
            CONTROL.field(control, "status").store(function.constant(status))
            ready = CONTROL.field(control, "ready")
            function.lines.append(f"store atomic i64 {2**62}, {ready} release, align 8")
            function.jump("ret void")

    # After the padded places of the gradients come those of the loss and of the guards that held.
    batch_loss, held = (sums.at(places.at(stride + i).load()).load(REAL) for i in (0, 1))
    cases = size.cast("sitofp", REAL)
    stop_if(held != cases, Status.GUARD_FAILED)
    stop_if(shared.load(REAL) != 0, Status.CALLBACK_FAILED)
    loss = losses.at(epoch).load(REAL) + batch_loss
    losses.at(epoch).store(loss)
    stop_if(loss - loss != 0, Status.LOSS_DIVERGED)

    settings.at(1).store(settings.at(1).load(REAL) + 1)  # the step's number
    settings.at(2).store(cases)
    verdict = function.reserve(1)
    function.call(update, settings, old, new, stride, sums, places, verdict)
    stop_if(settings.load(REAL) != 0, Status.CALLBACK_FAILED)
    stop_if(verdict.load(REAL) > 0, Status.GUARD_FAILED)
    stop_if(verdict.load(REAL) != 0, Status.UPDATE_DIVERGED)

    # The new weights and state become the old ones for the next step.
    CONTROL.field(control, "old").store(new)
    CONTROL.field(control, "new").store(old)
    function.module.parts["copy"] = "declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)"
    not_volatile = function.constant(0, TRUTH)
    function.call("llvm.memcpy.p0.p0.i64", shared.at(1), new, parameters * 8, not_volatile)
    function.call(prepare, shared)
    updates = CONTROL.field(control, "updates")
    updates.store(updates.load() + 1)
    divisor, target = (CONTROL.field(control, name).load(REAL) for name in ("divisor", "target"))
    stop_if(ends_epoch & (loss / divisor <= target), Status.TARGET_REACHED)


def _yield_address() -> int:
    """The system call that lets another thread have this processor."""
    if sys.platform == "win32":
        function = ctypes.windll.kernel32.SwitchToThread
    else:
        function = ctypes.CDLL(None).sched_yield
    return ctypes.cast(function, ctypes.c_void_p).value or 0
