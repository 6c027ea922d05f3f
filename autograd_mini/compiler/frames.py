"""The memory and threads that kernels run on."""

import ctypes
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from . import loops
from .kernel import Kernel
from .loops import FRAME, SLOT, TILE
from .scalar import Procedure
from .update import Update

Array = NDArray[np.float64]
_Run = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)

SLICE = 0.02  # seconds of work between chances for Python to notice Ctrl-C
THREADED = 1e-3  # seconds of work that repay starting threads


def thread_limit() -> int:
    """AUTOGRAD_MINI_THREADS, or else the processors that we may use."""
    if setting := os.environ.get("AUTOGRAD_MINI_THREADS"):
        if not setting.isdecimal() or not int(setting):
            raise ValueError(f"AUTOGRAD_MINI_THREADS must be a positive integer, got {setting!r}")
        return int(setting)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def aligned(rows: int, words: int) -> Array:
    """Zeros, with every row padded to start and end on a cache line."""
    width = (words + 7) // 8 * 8
    block = np.zeros(rows * width + 8)
    skip = -block.ctypes.data % 64 // 8
    return block[skip : skip + rows * width].reshape(rows, width)


class Shared:
    """The numbers that all the cases of one run have in common."""

    def __init__(self, kernel: Kernel | Update) -> None:
        self._kernel, self._numbers = kernel, kernel.blank.copy()
        self._prepare, self.address = Procedure(kernel.prepare), self._numbers.ctypes.data

    def set(self, inputs: Sequence[float]) -> None:
        self._numbers[: 1 + len(inputs)] = [0, *inputs]
        self._prepare(self.address)

    def check(self) -> None:
        """Raise what a user's primitive raised."""
        if self._numbers[0]:
            raise self._kernel.callbacks.error(self.address)


class Frame:
    """One thread's working memory. Its source has a row per case, or `by_column` one per input."""

    def __init__(self, kernel: Kernel, shared: Shared, by_column: bool = False) -> None:
        columns = np.array([(SLOT * i, i) for i in range(kernel.per_case)], np.int64)
        if by_column:
            first = [loops.address(loops.load_columns), columns.ctypes.data, columns.size]
        else:
            first = [loops.address(loops.load_rows), 0, kernel.per_case]
        steps, work = np.array(first + kernel.steps, np.uint64), aligned(len(kernel.slots), SLOT)
        self.shared, self._alive = shared, (columns, steps, work)
        self.record = aligned(1, FRAME.size)[0].view(np.uint64)
        self.address: int = self.record.ctypes.data
        self.run = _Run(loops.run_address())
        FRAME.fill(self.record, steps=steps, length=steps.size, work=work, shared=shared.address)

    def point_at(self, source: Array, target: Array) -> None:
        """The caller keeps both alive while the frame runs."""
        FRAME.fill(
            self.record,
            source=source, source_stride=source.shape[1],
            target=target, target_stride=target.shape[1],
        )  # fmt: skip


class Mapper:
    """Runs a kernel over rows of inputs, and gives its stored results, a column for each row."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self._spare: list[Frame] = []

    def __call__(self, rows: Array, inputs: Sequence[float]) -> Array:
        kernel, count = self.kernel, len(rows)
        if not (rows.dtype == np.float64 and rows.flags.c_contiguous and rows.flags.aligned):
            rows = np.array(rows, np.float64, order="C")
        rows = rows.reshape(count, kernel.per_case)
        results = np.empty((kernel.stored, count + -count % 8))
        threads = 1 if kernel.callbacks or count * kernel.seconds < THREADED else thread_limit()
        size = int(min(SLICE / kernel.seconds, count / threads)) // TILE * TILE + TILE

        def run(start: int) -> None:
            try:
                frame = self._spare.pop()
            except IndexError:
                frame = Frame(kernel, Shared(kernel))
            frame.shared.set(inputs)
            frame.point_at(rows, results)
            frame.run(frame.address, start, min(start + size, count))
            frame.shared.check()
            self._spare.append(frame)

        if threads == 1:
            for start in range(0, count, size):
                run(start)
        else:
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(run, range(0, count, size)))
        return results[:, :count]
