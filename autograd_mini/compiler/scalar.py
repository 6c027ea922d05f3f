"""A program as machine code for one set of inputs."""

import ctypes
import struct
from collections.abc import Sequence
from functools import partial
from typing import Any

from .llvm.callbacks import Callbacks
from .llvm.ir import POINTER, REAL, Function, Module, Register
from .llvm.lowering import chunks, needed_from_outside, straight_line
from .llvm.native import Code
from .program import Program

Procedure = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


def emit_scalar(
    module: Module, program: Program, work: list[int], places: dict[int, int], callbacks: Callbacks
) -> None:
    """Write `scalar(memory)`, which runs the instructions in `work`.

    `places` says where in memory the inputs are and where results should go. It gains an entry for
    each result that must pass from one piece of the code to another.
    """
    pieces = chunks(program, work)
    for index in needed_from_outside(program, pieces):
        places.setdefault(index, 1 + len(places))

    def emit_piece(name: str, piece: list[int]) -> None:
        function = Function(module, name, [POINTER])
        [memory] = function.parameters

        def place(index: int) -> Register:
            return memory.at(places[index])

        load, call_back = lambda index: place(index).load(REAL), partial(callbacks.emit, memory)
        straight_line(function, program, piece, 1, load, places, place, call_back)
        function.finish()

    main = Function(module, "scalar", [POINTER])
    for number, piece in enumerate(pieces):
        emit_piece(f"scalar.{number}", piece)
        main.call(f"scalar.{number}", *main.parameters)
    main.finish()


class Scalar:
    """`run` takes the program's inputs and gives its outputs, or None if its guard fails."""

    def __init__(self, program: Program) -> None:
        count = len(program.input_names)
        # Memory holds a word for `Callbacks`, the inputs, then the results side by side.
        results = [program.copy_of(index) for index in [*program.outputs, program.guard]]
        places = {index: place for place, index in enumerate([*range(count), *results], 1)}
        self._outputs, self._guard = slice(1 + count, len(places)), len(places)
        module, self._callbacks = Module(), Callbacks()
        emit_scalar(module, program, program.work(results), places, self._callbacks)
        self._code = Code(module)
        self._procedure = ctypes.CFUNCTYPE(None)(self._code.address("scalar"))
        self._procedure.argtypes = None  # type: ignore[assignment]  # checks cost more than the call
        self._pack = struct.Struct(f"8x{count}d").pack_into
        self._memory = ctypes.c_double * (1 + len(places))
        self._spare: list[Any] = []

    def run(self, inputs: Sequence[float]) -> list[float] | None:
        try:
            memory = self._spare.pop()  # each call has memory of its own, so threads may overlap
        except IndexError:
            memory = self._memory()
        self._pack(memory, 0, *inputs)
        self._procedure(memory)
        if memory[0]:
            error = self._callbacks.error(ctypes.addressof(memory))
            if isinstance(error, Exception):
                return None  # perhaps in a slope that is not chosen; if not, it will raise again
            raise error
        outputs = memory[self._outputs] if memory[self._guard] else None
        self._spare.append(memory)
        return outputs
