"""Calls from machine code back into Python, for a user's own primitives.

An exception cannot pass through machine code, so it waits here until that code returns. The first
word of a call's memory is set to 1 when one of its callbacks fails to finish.
"""

import ctypes
from collections.abc import Sequence
from functools import partial
from typing import Any

from ...engine.ops import Op
from .ir import REAL, Register

_Callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.POINTER(ctypes.c_double))
_errors: dict[int, BaseException] = {}


def emit(memory: Register, op: Op, operands: Sequence[Register]) -> Register:
    function, result = memory.function, operands[0]
    function.module.callbacks.append(callback := _Callback(partial(_evaluate, op, len(operands))))
    words = function.reserve(1 + len(operands))
    for lane in range(result.lanes):
        words.store(function.constant(1, REAL))
        for position, operand in enumerate(operands, 1):
            words.at(position).store(operand.lane(lane))
        with function.when(memory.load(REAL) == 0):
            function.call(ctypes.cast(callback, ctypes.c_void_p).value or 0, memory, words)
            with function.when(words.load(REAL) != 0):
                memory.store(function.constant(1, REAL))
        result = result.with_lane(lane, words.at(1).load(REAL))
    return result


def dismiss(memory: int) -> None:
    """Forget a failure, unless it was Ctrl-C. The caller must then run the work uncompiled.

    It may have been in a slope that is not chosen. If not, it will be raised again.
    """
    # Only Ctrl-C can strike before a callback reaches its `try`, and so leave nothing here.
    if not isinstance(error := _errors.pop(memory, KeyboardInterrupt()), Exception):
        raise error


def _evaluate(op: Op, count: int, memory: int, words: Any) -> None:
    try:
        words[1] = op.evaluate(words[1 : 1 + count])
        words[0] = 0
    except BaseException as error:
        _errors[memory] = error
