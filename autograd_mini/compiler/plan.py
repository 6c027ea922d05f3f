"""A whole step: run a program on each case, sum its outputs, and apply a rule to each variable."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import Literal

import numpy as np

from ..engine import careful, ops
from .layout import ANYWHERE, Layout, Memory, calls_back, looped, uniform
from .llvm import kernels, tickets
from .llvm.kernels import BESIDE, SINGLE, VECTOR, Step, Steps
from .llvm.native import processor
from .program import Program
from .schedule import HOLE, Indices, Loop
from .tiles import Tiles, seconds_per_case, varying

# How a batch is run. "alone": it is one case, whose outputs go straight into the rule. "in turn":
# its cases run one by one. "rows" and "columns": they run side by side, from data laid out so.
Mode = Literal["alone", "in turn", "rows", "columns"]


@lru_cache(8)  # models of one shape give equal programs, whatever their weights
class Plan:
    """`cases` has a program for each shape of case, with the number of inputs that a case gives.

    Such a program takes the variables, those inputs, and then any others. It gives an output for
    each variable, and last a total to keep. That is NaN if the program's guard fails.

    The `rule` takes a variable, its state, two factors of its summed output, the step's number, the
    number of cases, and then any others. It gives the new variable and state, or else NaN likewise.
    """

    def __init__(self, cases: tuple[tuple[Program, int], ...], rule: Program, mode: Mode) -> None:
        self.count, self.mode = len(cases[0][0].outputs) - 1, mode
        self.memory = memory = Memory(self.count)
        self.widths = [width for _, width in cases]
        self.inputs = memory.allocate(max(self.widths))
        self._rule = _Rule(rule, memory)
        self.clock = self._rule.given[0]
        # Where each program's other inputs are, and the rule's last.
        self.others = [
            _allocate(memory, len(program.input_names) - self.count - width)
            for program, width in cases
        ] + [self._rule.given[2:]]
        self.seconds = max(seconds_per_case(program) for program, _ in cases)
        self.rows = np.empty((0, 0), int)  # the addresses of the variables, then of their state
        self.factors: list[Indices] = []  # for each shape, where the last summed outputs' are
        self.results: list[int] = []  # and where one case's total is
        self.work_size = self.total = 0
        lists = self._one_by_one(cases) if mode in ("alone", "in turn") else self._tiled(*cases[0])
        self.runner = (kernels.run_tiles,) if self.work_size else (tickets.run_cases,)
        self.steps = Steps(lists, self.runner, (tickets.work,), (kernels.run_once,))

    def _layout(self, program: Program, width: int, others: range) -> tuple[Layout, int]:
        program = program.copy()  # the original is a key in the cache
        # The rule moves the variables, so an output cannot be read from one.
        program.outputs = [program.copy_of(y) if y < self.count else y for y in program.outputs]
        choice = program.guard, program.outputs[-1], program.constant(math.nan)
        total = program.add(careful.where, choice)
        given = [*range(self.inputs, self.inputs + width), *others]
        return Layout(program, self.memory, given, self.count), total

    def _place_state(self, layout: Layout, bottom: int) -> None:
        """Once the variables lie between the memory's bottom and this, put their state below."""
        places, memory = layout.addresses(np.arange(self.count)), self.memory
        self._first, self._span = memory.bottom, bottom - memory.bottom
        starts = [memory.allocate(self._span, below=True) for _ in range(self._rule.rows - 1)]
        self.rows = np.add.outer([self._first, *starts], places - self._first)
        self._turns = np.full(self._span, HOLE)  # the variable at each address
        self._turns[places - self._first] = range(self.count)

    def _tiled(self, program: Program, width: int) -> list[list[Step]]:
        layout, total = self._layout(program, width, self.others[0])
        program, bottom = layout.program, self.memory.bottom
        per_case = range(self.count, self.count + width)
        varies = varying(program, per_case)
        # Each sum over the cases is a sum of products, which then need never be stored.
        products = []
        for index in [*program.outputs[:-1], total]:
            op, operands, _ = program.instructions[index]
            is_product = op is ops.multiply and varies.issuperset(operands)
            products.append((max(operands), min(operands)) if is_product else (index, program.one))
        tiles = Tiles(layout, per_case, list(set(chain.from_iterable(products))))
        self.width, places = tiles.add_up(products)
        self.work_size, self.total = tiles.size, int(places[-1])
        self._place_state(layout, bottom)
        self.sums = self.memory.allocate(self.width)
        update = self._from_sums(self.sums + places[:-1])
        if self.mode == "rows":
            load: Step = (kernels.load_rows,), range(width)
        else:
            load = (kernels.copy_columns, "source"), tiles.slot[per_case]
        return [layout.steps, update + layout.steps, [load, *tiles.steps]]

    def _one_by_one(self, cases: Sequence[tuple[Program, int]]) -> list[list[Step]]:
        memory, lists, lanes = self.memory, list[list[Step]](), processor().lanes
        is_alone, scratch = self.mode == "alone", memory.top
        for (program, width), others in zip(cases, self.others, strict=False):
            layout, total = self._layout(program, width, others)
            pairs = np.array([self._factors(layout, x) for x in range(self.count)]).T
            memory.top, bottom = scratch, memory.bottom  # every shape works in the same memory
            kept = [total, *np.unique(pairs).tolist()]
            layout.compute(layout.program.work(kept), kept)
            if not lists:
                self._place_state(layout, bottom)
                self.width = lanes if is_alone else lanes + self._span
                self.sums = memory.allocate(self.width, below=True)
                sums = self.rows[:1] + (self.sums + lanes - self._first)
                rule = self._rule if is_alone else _Rule(_adding(), memory)
            self.results += layout.addresses(np.array([total])).tolist()
            self.factors.append(found := layout.addresses(pairs))
            layout.steps += rule.steps
            rule.apply(layout, self._turns, self.rows if is_alone else sums, found)
            lists.append(layout.steps)
        memory.top = memory.highest
        return [[], [] if is_alone else self._from_sums(sums[0]), *lists]

    def _factors(self, layout: Layout, variable: int) -> tuple[int, int]:
        """A variable's output as a product. Neither factor is a variable, which the rule moves."""
        program, index = layout.program, layout.program.outputs[variable]
        op, operands, _ = program.instructions[index]
        if op is ops.multiply and min(operands) >= self.count:
            return operands[0], operands[1]
        layout.beside[index] = variable
        return index, program.one

    def _from_sums(self, sums: Indices) -> list[Step]:
        layout = self._rule.layout
        pairs = np.array([sums, np.full_like(sums, layout.place[layout.program.one])])
        self.factors = [pairs] * (len(self.others) - 1)
        self._rule.apply(layout, self._turns, self.rows, pairs)
        return layout.steps


class _Rule:
    """A rule as the body of a loop over the variables, and `steps` for what they all share."""

    def __init__(self, program: Program, memory: Memory) -> None:
        program, self.rows = program.copy(), len(program.outputs)
        own, nan = self.rows + 2, program.constant(math.nan)
        program.outputs = [
            program.add(careful.where, (program.guard, y, nan)) for y in program.outputs
        ]
        # Every input is read before any is overwritten, so the results are copied twice.
        results = [*map(program.copy_of, [*map(program.copy_of, program.outputs)])]
        varies, work = varying(program, range(own)), program.work(results)
        varies.update(range(results[0] - self.rows, results[-1] + 1))
        self._loop = loop = Loop(program, len(memory.variables) + 1)
        for index in filter(varies.__contains__, work):
            op, operands, _ = program.instructions[index]
            loop.add(op, zip(operands), (index,))
        loop.stored = list(range(len(loop.lines)))[-self.rows :]
        self.given = _allocate(memory, len(program.input_names) - own)
        self.layout = Layout(program, memory, [*[0] * own, *self.given])
        self.layout.compute([x for x in work if x not in varies], chain(*loop.operands))
        self.steps = self.layout.steps[:]

    def apply(self, layout: Layout, turns: Indices, rows: Indices, pairs: Indices) -> None:
        """Add the steps that update `rows` in place, from the factors at `pairs`."""
        lanes = 1 if calls_back(self._loop) else processor().lanes
        turns = turns.reshape(-1, lanes)
        turns = turns[(turns != HOLE).any(1)]
        starts = rows[:, turns.max(1)] - turns.argmax(1)
        a, b = np.where(turns == HOLE, ANYWHERE, pairs[:, turns])
        single_a, single_b = uniform(a, ANYWHERE), uniform(b, ANYWHERE)
        a, b = np.where(single_a[:, None], [b, a], [a, b])  # which makes for one kernel fewer
        singles = single_a.astype(int) + single_b
        for count in np.unique(singles).tolist():
            chosen = singles == count
            targets = starts[:, chosen]
            own = [(BESIDE, row) for row in targets] + [
                (SINGLE, x.min(1)) if count > more else (VECTOR, layout.side_by_side(x))
                for x, more in [(a[chosen], 1), (b[chosen], 0)]
            ]
            operands = [
                own[index] if index < len(own) else self.layout.operand(np.array([[index]]))
                for [index] in self._loop.operands
            ]
            layout.add_step(*looped(self._loop, operands, targets, lanes))


def _adding() -> Program:
    program = Program(["sum", "a", "b"])
    program.outputs = [program.add(ops.add, (0, program.add(ops.multiply, (1, 2))))]
    return program


def _allocate(memory: Memory, words: int) -> range:
    return range(start := memory.allocate(words), start + words)
