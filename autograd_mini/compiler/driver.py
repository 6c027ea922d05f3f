"""Python's side of a plan's loop over batches: its memory, its threads, its data and its time."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from .layout import Array, aligned
from .llvm import callbacks, kernels, tickets
from .llvm.kernels import FRAME, TILE
from .llvm.tickets import CONTROL
from .plan import Plan
from .schedule import Indices
from .tiles import SLICE, Run

CHUNK_SECONDS = 20e-6  # the least work that is worth handing to another thread
UPDATE_SECONDS = 1e-9  # for each variable, roughly
MOST_CHUNKS = 64  # unless a batch is so long that Ctrl-C needs more


class Driver:
    """Steps a copy of the variables: `load` it, `run` batches, then read it from `rows()`.

    `data` has each case's numbers in turn. `shapes` says which of the plan's programs takes it.
    """

    def __init__(self, plan: Plan, data: Array, shapes: Indices, batch: int, threads: int) -> None:
        self._plan, self._shapes, self._batch = plan, shapes, batch
        self._words, self._zero = plan.memory.create()
        self._rows, self._clock = self._zero + plan.rows, self._words[self._zero + plan.clock :]
        origin, cases = self._words[self._zero :], len(shapes)
        _, update, *lists = plan.steps.addresses
        self._chunks = _chunks_for(batch, plan.seconds) if plan.work_size else 1
        if not plan.work_size and plan.seconds * batch > SLICE:
            self._chunks = int(plan.seconds * batch / SLICE)
        seconds = plan.seconds * max(batch, 32 if plan.work_size else 4) + 1e-7
        self.batches_per_slice = SLICE / (seconds + UPDATE_SECONDS * plan.count)

        self._origin, self._last_shape = origin.view(np.uint64), 0
        FRAME.fill(self._origin, steps=plan.steps.addresses[0])
        if plan.work_size:
            source = data.reshape(cases, -1)
            if plan.mode == "columns":  # never shuffled, so it can lie as the lanes want it
                source, table = aligned(source.shape[1], cases), source
                source[:, :cases], source[:, cases:] = table.T, table[-1:].T
            works = [aligned(1, plan.work_size) for _ in range(min(threads, self._chunks))]
            self._frames = [aligned(1, FRAME.size)[0].view(np.uint64) for _ in works]
            for frame, work in zip(self._frames, works, strict=True):
                FRAME.fill(frame, steps=lists[0], shared=origin, work=work)
                FRAME.fill(frame, source=source, source_stride=source.shape[1])
            self._alive: Any = source, works
        else:
            data, widths = np.append(data, np.zeros(8)), np.array(plan.widths)[shapes]
            starts = data.ctypes.data + 8 * (widths.cumsum() - widths)
            columns = np.array(lists)[shapes], np.array(plan.results)[shapes], starts, widths
            self._alive, self._frames = (data, source := np.stack(columns, 1)), [self._origin]
            FRAME.fill(self._origin, source=source, target=origin[plan.inputs :])
        self._pool = ThreadPoolExecutor(len(self._frames))
        self._more_sums = aligned(self._chunks, plan.width)
        self._control = aligned(1, CONTROL.size)[0].view(np.uint64)
        CONTROL.fill(
            self._control,
            batch=batch, chunks=self._chunks, chunk=-(-batch // (8 * self._chunks)) * 8,
            sums=self._words[self._zero + plan.sums :], more_sums=self._more_sums, width=plan.width,
            total=plan.total, run=plan.steps.entries[plan.runner].address, update=update,
            clock=self._clock,
        )  # fmt: skip
        self._work, self._prepare = (
            Run(plan.steps.entries[name,].address) for name in (tickets.work, kernels.run_once)
        )

    def load(self, rows: Any, steps: int, others: Sequence[Sequence[float]]) -> None:
        """Set the variables and their state, the steps taken, and each program's other inputs."""
        self._words[self._rows], self._clock[:2] = rows, (steps + 1, 1)
        for places, numbers in zip(self._plan.others, others, strict=True):
            self._words[self._zero + places.start : self._zero + places.stop] = numbers

    @property
    def steps(self) -> int:
        return int(self._clock[0]) - 1

    @property
    def last_size(self) -> float:
        """The number of cases in the last batch."""
        return float(self._clock[1])

    def rows(self) -> Array:
        return self._words.take(self._rows)

    def sums(self) -> Array:
        """The last batch's summed output for each variable."""
        a, b = self._words[self._zero + self._plan.factors[self._last_shape]]
        with np.errstate(all="ignore"):
            return a * b  # type: ignore[no-any-return]

    def snapshot(self) -> tuple[Array, int]:
        return self._words.copy(), self._last_shape

    def restore(self, snapshot: tuple[Array, int]) -> None:
        self._words[:], self._last_shape = snapshot

    def run(self, orders: Indices, passes: int) -> Array:
        """Each pass's total, or NaN if a user's primitive failed.

        A pass takes the cases in its own row of `orders`, or else in the only one.
        """
        totals, cases, frames = np.zeros(passes), orders.shape[1], self._frames
        self._in_use = orders, totals  # other threads outlive this call if Ctrl-C ends it
        batches, stride = -(-cases // self._batch), cases * (len(orders) > 1)
        CONTROL.fill(self._control, finished=0, ready=0, totals=totals, cases=cases)
        CONTROL.fill(self._control, batches=batches, orders=orders, order_stride=stride)
        FRAME.fill(self._origin, cases=cases)
        self._prepare(self._origin.ctypes.data, 0, 0)
        count = passes * batches * self._chunks
        size = max(len(frames), int(self.batches_per_slice * self._chunks))
        for first in range(0, count, size):
            CONTROL.fill(self._control, next_ticket=first, tickets=min(first + size, count))
            others = [self._pool.submit(self._take_part, frame) for frame in frames[1:]]
            self._take_part(frames[0])
            for other in others:
                other.result()
        self._last_shape = self._shapes[orders[-1, -1]]
        if self._origin[0]:
            self._origin[0], totals[:] = 0, np.nan
            callbacks.dismiss(self._origin.ctypes.data)
        return totals

    def _take_part(self, frame: Any) -> None:
        self._work(self._control.ctypes.data, frame.ctypes.data, 0)


def _chunks_for(batch: int, seconds_per_case: float) -> int:
    """How many chunks to cut a batch into: a power of two, which threads can share out evenly."""
    chunks = 1
    while batch // chunks >= 2 * TILE:
        seconds = seconds_per_case * batch / chunks
        if seconds < (2 * CHUNK_SECONDS if chunks < MOST_CHUNKS else SLICE):
            break
        chunks *= 2
    return chunks
