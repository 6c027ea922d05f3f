"""Python's side of the loop in `epochs`: its memory, its threads, its shuffles and its time."""

import ctypes
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from .frames import SLICE, Array, Frame, Shared, aligned, thread_limit
from .kernel import Kernel
from .llvm.native import interruptibly
from .loops import TILE
from .tickets import CONTROL, Status, work_address
from .update import Update

Snapshot = tuple[list[float], list[list[float]], int]
_Work = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)

CHUNK_SECONDS = 20e-6  # the least work that is worth handing to another thread
UPDATE_SECONDS = 2e-9  # for each weight, roughly
MOST_CHUNKS = 64  # unless a batch is so long that Ctrl-C needs more
MOST_SHUFFLED = 2**14  # row numbers to shuffle at once, unless a single epoch has more


class Driver:
    """Trains a copy of the weights: `load` it, `run` epochs, then take a `snapshot`."""

    def __init__(
        self,
        case: Kernel,
        update: Update,
        table: Array,
        batch: int,
        mean: bool,
        key: Callable[..., Any],
    ) -> None:
        cases, parameters = len(table), len(case.sum_places) - 2
        self._cases, self._parameters, self._key = cases, parameters, key
        self._divisor, self._batches = float(cases if mean else 1), -(-cases // batch)
        chunks = _chunks_for(batch, case.seconds)
        threads = 1 if case.callbacks else min(chunks, thread_limit())
        step_seconds = case.seconds * max(batch, 32) + UPDATE_SECONDS * parameters + 1e-7
        self._tickets_per_epoch = self._batches * chunks
        self._tickets_per_slice = max(threads, int(SLICE / step_seconds * chunks))
        self._pool = ThreadPoolExecutor(threads)

        self._source = np.ascontiguousarray(table)
        if batch == cases:  # never shuffled, so it can be laid out as the lanes want it
            self._source = aligned(table.shape[1], cases)
            self._source[:, :cases], self._source[:, cases:] = table.T, table[-1:].T
        self._weights, self._settings = Shared(case), Shared(update)
        self._frames = [Frame(case, self._weights, batch == cases) for _ in range(threads)]
        for frame in self._frames:
            frame.point_at(self._source, self._source)
        self._sums = aligned(chunks, case.sums_size)

        # Two copies of the weights and their state: before an update, and after. Spare lanes repeat
        # the last weight, so they compute nothing that a real one does not.
        self._copies = [aligned(update.rows, parameters) for _ in range(2)]
        stride = self._copies[0].shape[1]
        self._padding = np.arange(stride).clip(max=parameters - 1)
        self._places = np.append(case.sum_places[self._padding], case.sum_places[-2:])

        self._work = _Work(work_address())
        self._control = aligned(1, CONTROL.size)[0].view(np.uint64)
        CONTROL.fill(
            self._control,
            cases=cases, batch=batch, batches=self._batches, divisor=self._divisor,
            chunks=chunks, chunk=-(-batch // (8 * chunks)) * 8, parameters=parameters,
            sums=self._sums, sums_stride=self._sums.shape[1], places=self._places, stride=stride,
            prepare=case.prepare, update=update.address, settings=self._settings.address,
        )  # fmt: skip

    def load(
        self, snapshot: Snapshot, captured: list[float], settings: list[float], target_loss: float
    ) -> None:
        weights, state, self._steps = snapshot
        old, new = self._copies
        old[:] = np.array([weights, *zip(*state, strict=True)])[:, self._padding]
        self._weights.set(weights + captured)
        self._settings.set([self._steps, 1.0, *settings])
        CONTROL.fill(
            self._control, old=old, new=new, status=0, updates=0, target=float(target_loss)
        )

    def snapshot(self) -> Snapshot:
        self._weights.check()
        self._settings.check()
        updates = self._read("updates")
        copy = self._copies[updates % 2][:, : self._parameters]
        return copy[0].tolist(), copy[1:].T.tolist(), self._steps + updates

    @property
    def status(self) -> Status:
        return Status(self._read("status"))

    def run(self, most: int) -> list[float]:
        """The losses of as many epochs as fit in a slice of time, or of one that takes many."""
        epochs = max(1, min(most, self._tickets_per_slice // self._tickets_per_epoch))
        before = self._read("updates")
        orders: Any = 0
        if self._batches > 1:
            epochs = max(1, min(epochs, MOST_SHUFFLED // self._cases))
            shuffle = partial(self._orders, self._steps + before, epochs)
            orders = interruptibly(shuffle) if self._cases > 10 * MOST_SHUFFLED else shuffle()
        totals = np.zeros(epochs)
        self._in_use = orders, totals  # other threads outlive this call if Ctrl-C ends it
        stride = self._cases if self._batches > 1 else 0
        CONTROL.fill(self._control, finished=0, ready=0, losses=totals)
        CONTROL.fill(self._control, orders=orders, order_stride=stride)
        tickets = epochs * self._tickets_per_epoch
        for first in range(0, tickets, self._tickets_per_slice):
            last = min(first + self._tickets_per_slice, tickets)
            CONTROL.fill(self._control, next_ticket=first, tickets=last)
            others = [self._pool.submit(self._take_part, frame) for frame in self._frames[1:]]
            self._take_part(self._frames[0])
            for other in others:
                other.result()
            if self.status:
                break
        done = (self._read("updates") - before) // self._batches
        return (totals[:done] / self._divisor).tolist()  # type: ignore[no-any-return]

    def _orders(self, steps: int, epochs: int) -> Any:
        starts = steps + self._batches * np.arange(epochs, dtype=np.uint64)
        keys = self._key(starts[:, None], np.arange(self._cases, dtype=np.uint64))
        return keys.argsort(axis=1).astype(np.int64, copy=False)

    def _take_part(self, frame: Frame) -> None:
        self._work(self._control.ctypes.data, frame.address)

    def _read(self, name: str) -> int:
        return int(self._control[CONTROL.offsets[name]])


def _chunks_for(batch: int, seconds_per_case: float) -> int:
    """How many chunks to cut a batch into: a power of two, which threads can share out evenly."""
    chunks = 1
    while batch // chunks >= 2 * TILE:
        seconds = seconds_per_case * batch / chunks
        if seconds < (2 * CHUNK_SECONDS if chunks < MOST_CHUNKS else SLICE):
            break
        chunks *= 2
    return chunks
