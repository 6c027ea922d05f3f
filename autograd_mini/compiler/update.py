"""An optimiser's rule as machine code, with the weights side by side in vector lanes."""

from functools import lru_cache, partial, reduce
from operator import add

import numpy as np

from ..engine import careful
from .llvm.callbacks import Callbacks
from .llvm.ir import INTEGER, POINTER, REAL, Function, Module, Register
from .llvm.lowering import needed_from_outside, straight_line
from .llvm.native import Code, processor
from .plan import varying
from .program import Program
from .scalar import emit_scalar


class Update:
    """The program maps a weight, its state and its gradient to `rows` new numbers, and a check.

    `update(shared, old, new, stride, sums, places, verdict)` reads a padded row of `old` for the
    weights and for each kind of state, and finds each gradient at its place among the sums. Its
    verdict is 0 if all is well, NaN if a check gave NaN, and positive if a guard failed.
    """

    def __init__(self, program: Program, rows: int) -> None:
        program = program.copy()  # the original is a key in the cache
        *results, check = program.outputs
        results = [*map(program.copy_of, results)]
        verdict = program.copy_of(program.add(careful.where, (program.guard, check, program.one)))
        varies = varying(program, rows + 1) | {*results, verdict}
        work = program.work([*results, verdict])
        each = [index for index in work if index in varies]
        common = [*range(rows + 1, len(program.input_names)), *needed_from_outside(program, [each])]
        common = [index for index in dict.fromkeys(common) if index not in varies]
        places = {index: place for place, index in enumerate(common, 1)}

        module, self.callbacks, lanes = Module(), Callbacks(), processor().lanes
        emit_scalar(module, program, [i for i in work if i not in varies], places, self.callbacks)
        function = Function(module, "update", [*[POINTER] * 3, INTEGER, *[POINTER] * 3])
        shared, old, new, stride, sums, sum_places, outcome = function.parameters
        function.call("scalar", shared)
        zero = function.constant(0, REAL, lanes)
        latest, total = function.variable(zero), function.variable(zero)
        with function.loop(0, stride, lanes) as first:

            def load(index: int) -> Register:
                if index < rows:
                    return old.at(stride * index).at(first).load(REAL, lanes)
                if index > rows:
                    return shared.at(places[index]).load(REAL).broadcast(lanes)
                gradient = zero
                for lane in range(lanes):
                    place = sum_places.at(first).at(lane).load()
                    gradient = gradient.with_lane(lane, sums.at(place).load(REAL))
                return gradient

            targets = {index: new.at(stride * row).at(first) for row, index in enumerate(results)}
            targets[verdict] = latest
            call_back = partial(self.callbacks.emit, shared)
            straight_line(
                function, program, each, lanes, load, targets, targets.__getitem__, call_back
            )
            total.store(total.load(REAL, lanes) + latest.load(REAL, lanes))
        outcome.store(reduce(add, map(total.load(REAL, lanes).lane, range(lanes))))
        function.finish()

        self._code = Code(module)
        self.address, self.prepare = self._code.address("update"), self._code.address("scalar")
        self.rows, self.blank = rows, np.zeros(1 + len(places))


update_for = lru_cache(16)(Update)
