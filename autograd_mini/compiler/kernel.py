"""A program as machine code for many cases at once, one case in each lane of a vector."""

import itertools
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import loops
from .llvm.callbacks import Callbacks
from .llvm.ir import REAL, Function, Module, Register
from .llvm.lowering import LANE_BY_LANE, needed_from_outside, straight_line
from .llvm.native import Code, processor
from .loops import FRAME, ROWS, SLOT, STEP
from .plan import Block, Plan, groups_of
from .program import OWN_ROWS, Program
from .scalar import emit_scalar


class Kernel:
    """Steps that compute a program's outputs and then its guard, for every case.

    Those results are `summed` over the cases, or else stored for each.

    What all cases share is in one array: a word for `Callbacks`, the inputs after the first
    `per_case`, and whatever the scalar code at `prepare` works out from them.
    """

    def __init__(self, program: Program, per_case: int, summed: bool) -> None:
        results = [*program.outputs, program.guard]
        stored, added = ([], results) if summed else (results, [])
        plan = Plan(program, per_case, stored, added)
        self.program, self.per_case, self.stored = program, per_case, len(stored)
        self.callbacks = Callbacks()
        blocks = [stage for stage in plan.stages if isinstance(stage, Block)]
        pieces = [stage for stage in plan.stages if isinstance(stage, list)]
        passed = needed_from_outside(program, pieces)
        in_slots = [
            *range(per_case),
            *stored,
            *plan.factors,
            *filter(plan.varies.__contains__, passed),
        ]
        in_shared = [*range(per_case, len(program.input_names))]
        for block in blocks:
            in_slots += [*block.factors, *block.rows]
            in_shared += itertools.chain(*block.rows.values())
        in_shared += [index for index in [*in_slots, *passed] if index not in plan.varies]
        self.slots = {index: SLOT * i for i, index in enumerate(dict.fromkeys(in_slots))}
        self._places = {index: i for i, index in enumerate(dict.fromkeys(in_shared), 1)}

        module = Module()
        emit_scalar(module, program, plan.shared_work, self._places, self.callbacks)
        for piece in pieces:
            self._emit_piece(module, plan, piece)
        self._code = Code(module)
        self.prepare = self._code.address("scalar")
        self.blank = np.array([0, *[program.instructions[i].constant for i in self._places]], float)

        self.steps: list[int] = []
        self._tables: list[Any] = []
        spread = [(slot, self._places[i]) for i, slot in self.slots.items() if i not in plan.varies]
        self._add(loops.spread, spread)
        for stage in plan.stages:
            if isinstance(stage, Block):
                self._add(loops.dots, self._dots_table(stage))
            else:
                self.steps += [self._code.address(f"piece.{stage[0]}"), 0, 0]
        self._add(loops.store_columns, [(self.slots[i], row) for row, i in enumerate(stored)])
        self._add(loops.clear_spare_lanes, [self.slots[i] for i in plan.factors])
        self.sums_size, self.sum_places = self._add_sums(plan)
        self.seconds = _seconds_per_case(plan, blocks, pieces)

    def _emit_piece(self, module: Module, plan: Plan, piece: list[int]) -> None:
        function, lanes = Function(module, f"piece.{piece[0]}", STEP), processor().lanes
        frame = function.parameters[0]
        work, shared = FRAME.pointers(frame, "work shared")
        with function.loop(0, loops.padded_cases(frame), lanes) as case:

            def place(index: int) -> Register:
                return work.at(case).at(self.slots[index])

            def load(index: int) -> Register:
                if index in plan.varies:
                    return place(index).load(REAL, lanes)
                return shared.at(self._places[index]).load(REAL).broadcast(lanes)

            call_back = partial(self.callbacks.emit, shared)
            straight_line(function, self.program, piece, lanes, load, self.slots, place, call_back)
        function.finish()

    def _add(self, loop: Callable[..., None], table: Sequence[Any]) -> None:
        if table:
            self._tables.append(np.array(table, np.int64))
            self.steps += [
                loops.address(loop),
                self._tables[-1].ctypes.data,
                self._tables[-1].size,
            ]

    def _dots_table(self, block: Block) -> list[int]:
        table = [len(block.factors), *[self.slots[factor] for factor in block.factors]]
        for group in groups_of(ROWS, list(block.rows)):
            table += [self.slots[index] for index in group]
            interleaved = itertools.chain(
                *zip(*[block.rows[index] for index in group], strict=True)
            )
            table += [self._places[index] for index in interleaved]
        return table

    def _add_sums(self, plan: Plan) -> tuple[int, NDArray[np.int64]]:
        """The size of the array of sums, and where in it each of the summed results is."""
        products: list[tuple[int, int]] = []
        grids, pairs = [], []
        for lefts, rights, is_grid in plan.sum_groups(processor().columns):
            if is_grid:
                grids.append([len(products), *[self.slots[i] for i in lefts + rights]])
                products += itertools.product(lefts, rights)
            else:
                group = list(zip(lefts, rights, strict=True))
                pairs.append([len(products), *[self.slots[i] for pair in group for i in pair]])
                products += group
        self._add(loops.sum_grids, grids)
        self._add(loops.sum_pairs, pairs)
        places = {product: place for place, product in enumerate(products)}
        return len(products), np.array([places[product] for product in plan.products], np.int64)


# Models of one shape give equal programs, whatever their weights, and so share their code.
kernel_for = lru_cache(maxsize=16)(Kernel)


def _seconds_per_case(plan: Plan, blocks: list[Block], pieces: list[list[int]]) -> float:
    """A rough cost, for sizing pieces of work. It is not measured, so results cannot vary."""
    products = len(plan.products) + sum(len(block.rows) * len(block.factors) for block in blocks)
    nanoseconds = 1 + 0.03 * products
    for index in itertools.chain(*pieces):
        op, operands, _ = plan.program.instructions[index]
        nanoseconds += 0.05 * len(operands) + (20 if op in LANE_BY_LANE else 0.2)
        if op not in OWN_ROWS:
            nanoseconds += 2000  # a call into Python
    return nanoseconds * 1e-9
