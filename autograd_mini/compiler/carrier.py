"""Carry a large state to and from compiled code, converting only what Python has changed.

A training step reads the very numbers that the last one stored. Comparing two lists of the same
float objects is several times quicker than packing one.
"""

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from .layout import Array
from .paths import Path
from .scalar import Scalar

MANY = 200  # inputs; fewer are quicker to pack afresh

Memo = dict[Any, tuple[list[Any], Array]]  # each part of the state when last seen, and as an array


def as_array(numbers: Sequence[float]) -> Array:
    """Twice as quick as np.array, and it takes no text or None for a number."""
    return np.frombuffer(struct.pack(f"{len(numbers)}d", *numbers))


class Carrier:
    """Like a Scalar whose last output tests for NaN. It reads and stores the state itself."""

    def __init__(self, path: Path, memo: Memo) -> None:
        self._path, self._memo = path, memo
        self._code = Scalar(path.program, packed=True, joined=True)

    def run(self, arguments: Sequence[float]) -> list[Any] | None:
        path, memo = self._path, self._memo
        arrays: list[Any] = [as_array(arguments)]
        for name, numbers in path.state():
            if (known := memo.get(name)) is None or known[0] != numbers:
                known = memo[name] = list(numbers), as_array(numbers)
            arrays.append(known[1])
        if (outputs := self._code.run([b"".join(arrays)])) is None or outputs[1]:
            return outputs
        array, parts = outputs[0], []
        for name, place in path.stored:
            parts.append(array[place].tolist())
            if parts[-1]:
                memo[name] = parts[-1][:], array[place]
        path.store(parts)
        result = array[: path.count]
        return [result.copy(), 0.0] if path.takes_an_array() else [*result.tolist(), 0.0]
