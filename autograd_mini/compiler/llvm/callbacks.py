"""Calls from machine code back into Python, for a user's own primitives."""

import ctypes
from collections.abc import Sequence
from functools import partial
from typing import Any

from ...engine.ops import Op
from .ir import REAL, Register

_Callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.POINTER(ctypes.c_double))


class Callbacks:
    """An exception cannot pass through machine code, so it waits here until that code returns.

    The first word of a call's memory is set to 1 when one of its callbacks fails to finish.
    """

    def __init__(self) -> None:
        self._functions: dict[Op, Any] = {}
        self._errors: dict[int, BaseException] = {}

    def __bool__(self) -> bool:
        return bool(self._functions)

    def emit(self, memory: Register, op: Op, operands: Sequence[Register]) -> Register:
        if op not in self._functions:
            self._functions[op] = _Callback(partial(_evaluate, op, len(operands), self._errors))
        address = ctypes.cast(self._functions[op], ctypes.c_void_p).value or 0
        function, result = memory.function, operands[0]
        words = function.reserve(1 + len(operands))
        for lane in range(result.lanes):
            words.store(function.constant(1, REAL))
            for position, operand in enumerate(operands, 1):
                words.at(position).store(operand.lane(lane))
            with function.when(memory.load(REAL) == 0):
                function.call(address, memory, words)
                with function.when(words.load(REAL) != 0):
                    memory.store(function.constant(1, REAL))
            result = result.with_lane(lane, words.at(1).load(REAL))
        return result

    def error(self, address: int) -> BaseException:
        # Only Ctrl-C can strike before a callback reaches its `try`, and so leave nothing here.
        return self._errors.pop(address, KeyboardInterrupt())


def _evaluate(
    op: Op, count: int, errors: dict[int, BaseException], memory: int, words: Any
) -> None:
    try:
        words[1] = op.evaluate(words[1 : 1 + count])
        words[0] = 0
    except BaseException as error:
        errors[memory] = error
