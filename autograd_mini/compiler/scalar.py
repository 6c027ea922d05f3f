"""A program as machine code for one set of inputs."""

import ctypes
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from .layout import Array, Layout, Memory
from .llvm import callbacks, kernels
from .llvm.kernels import FRAME, Steps
from .program import Program

FEW_OUTPUTS = 30  # more are quicker to read through NumPy than through ctypes


class Scalar:
    """`run` takes the program's inputs and gives its outputs, or None if its guard fails.

    If it is `packed`, all but the last come as one array, which is the first item in the list.
    If it is `joined`, the inputs are given as one item too: their bytes.
    """

    def __init__(self, program: Program, packed: bool = False, joined: bool = False) -> None:
        self._memory, count = Memory(), len(program.input_names)
        first, results = self._memory.allocate(count), np.array([*program.outputs, program.guard])
        layout = Layout(program, self._memory, range(first, first + count))
        layout.compute(program.work(program.outputs + [program.guard]), results.tolist())
        start = layout.results(results, one_by_one=len(results) <= FEW_OUTPUTS)
        self._outputs = slice(start, start + len(results) - 1)
        self._guard, self._packed = self._outputs.stop, packed
        self._is_short = not packed and len(results) <= FEW_OUTPUTS
        self.steps = Steps([layout.steps], (kernels.run_once,))
        self._procedure = ctypes.CFUNCTYPE(None)(self.steps.entries[kernels.run_once,].address)
        self._procedure.argtypes = None  # type: ignore[assignment]  # checks cost more than the call
        self._pack = struct.Struct(f"{8 * count}s" if joined else f"{count}d").pack_into
        self._offset = 8 * first
        self._spare: list[tuple[Any, Array]] = []

    def run(self, inputs: Sequence[Any]) -> list[Any] | None:
        try:
            both = self._spare.pop()  # each call has memory of its own, so threads may overlap
        except IndexError:
            both = self._new_memory()
        memory = both[0]
        self._pack(memory, self._offset, *inputs)
        self._procedure(memory)
        if memory[0]:
            callbacks.dismiss(ctypes.addressof(memory))
            return None
        outputs = None
        if memory[self._guard]:
            outputs = memory[self._outputs] if self._is_short else self._read(both[1])
        self._spare.append(both)
        return outputs

    def _read(self, words: Array) -> Any:
        outputs = words[self._outputs]
        return [outputs[:-1].copy(), outputs.item(-1)] if self._packed else outputs.tolist()

    def _new_memory(self) -> tuple[Any, Array]:
        block, zero = self._memory.create()
        words = block[zero:]
        FRAME.fill(words.view(np.uint64), steps=self.steps.addresses[0])
        return (ctypes.c_double * len(words)).from_buffer(words.data), words
