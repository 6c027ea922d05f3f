"""Find the structure in a program: like instructions become loops, and dots become grids."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..engine import careful, ops
from ..engine.ops import Op
from .program import REDUCTIONS, Program

Indices = NDArray[np.int64]
Column = tuple[int, ...]  # one instruction for each turn of a loop
# An operand in a loop's body: an earlier line, ~column for one from memory, or a constant in hex.
Line = tuple[Op, tuple[int | str, ...]]

HOLE = -1  # in place of an instruction, where a vector or a grid has none
FEW = 4  # fewer like instructions run faster one by one
FEW_TERMS = 48  # operands in a group of dots, likewise
LONGEST = 400  # operands in a body. LLVM's time and the stack both grow faster than a function.

_SLOW = {ops.exp, careful.exp_difference, ops.log, ops.sigmoid, ops.sigmoid_slope, ops.tanh}
_SLOW |= {ops.tanh_slope, careful.logsumexp, careful.softplus, *REDUCTIONS}


class Loop:
    """One scalar body, run `count` times. Straight-line code is a loop with a count of 1."""

    def __init__(self, program: Program, count: int, position: int = 0) -> None:
        self.program, self.count, self.position = program, count, position
        self.lines: list[Line] = []
        self.operands: list[Column] = []
        self.results: list[Column] = []  # one for each line
        self.stored: list[int] = []  # the lines whose results are needed outside the loop
        self.known: dict[Column, int | str] = {}
        self.room = LONGEST

    def add(self, op: Op, columns: Iterable[Column], results: Column) -> None:
        line = tuple([self.known[c] if c in self.known else self._fetch(c) for c in columns])
        self.known[results] = len(self.lines)
        self.lines.append((op, line))
        self.results.append(results)
        self.room -= len(line)

    def _fetch(self, column: Column) -> int | str:
        number = self.program.instructions[column[0]].constant
        if number is not None and column.count(column[0]) == len(column):
            self.known[column] = number.hex()
        else:
            self.known[column] = ~len(self.operands)
            self.operands.append(column)
        return self.known[column]


class Grid(NamedTuple):
    """results[i, j] is the dot of lefts[i] with rights[j]: a matrix product, perhaps with holes.

    If `results` has only one axis, the vectors go in pairs, and no two dots share work.
    """

    op: Op
    lefts: Indices
    rights: Indices
    results: Indices


Stage = Loop | list[Grid]


def schedule(program: Program, work: Sequence[int], kept: Iterable[int]) -> list[Stage]:
    """The instructions in `work` as stages to run in turn. `kept` ones are wanted afterwards."""
    instructions = program.instructions
    stages: list[Stage] = []
    stage_of = [-1] * len(instructions)
    homes: dict[frozenset[int], tuple[Loop, Column]] = {}  # the loop that last had these, in order
    needed, straight = set(kept), None
    small = sum([len(instructions[index].operands) for index in work[:LONGEST]]) < LONGEST

    def ready(operands: Iterable[int]) -> int:
        return max(map(stage_of.__getitem__, operands))

    def columns_of(group: Iterable[int]) -> list[Column]:
        return list(zip(*[instructions[index].operands for index in group], strict=True))

    def new_loop(count: int) -> Loop:
        stages.append(loop := Loop(program, count, len(stages)))
        return loop

    def loop_for(group: Column) -> tuple[Loop, Column]:
        """A loop that takes these instructions' operands in step, and their order in it."""
        for column in columns_of(group):
            loop, order = homes.get(frozenset(column), (None, ()))
            if loop and loop.count == len(group) and loop.room > 0:
                ordered = tuple(map(dict(zip(column, group, strict=True)).__getitem__, order))
                if all(c in loop.known or ready(c) < loop.position for c in columns_of(ordered)):
                    return loop, ordered
        return new_loop(len(group)), group

    for op, group in _groups(program, work):
        size = sum([len(instructions[i].operands) for i in group]) if op in REDUCTIONS else 0
        if small or (size < FEW_TERMS if size else len(group) < FEW):
            for index in group:
                operands = instructions[index].operands
                if not straight or straight.room <= 0 or ready(operands) > straight.position:
                    straight = new_loop(1)
                straight.add(op, zip(operands), (index,))
                stage_of[index] = straight.position
            continue
        if op in REDUCTIONS:
            position = len(stages)
            stages.append(_grids(program, op, group, needed))
        else:
            loop, ordered = loop_for(tuple(group))
            loop.add(op, columns := columns_of(ordered), ordered)
            position = loop.position
            for column in [*columns, ordered]:
                if len(members := frozenset(column)) == loop.count:
                    homes[members] = loop, column
        for index in group:
            stage_of[index] = position

    loops = [stage for stage in stages if isinstance(stage, Loop)]
    needed.update(*chain.from_iterable(loop.operands for loop in loops))
    for loop in loops:
        loop.stored = [i for i, column in enumerate(loop.results) if not needed.isdisjoint(column)]
    return stages


def _groups(program: Program, work: Sequence[int]) -> list[tuple[Op, list[int]]]:
    """Like instructions that can run together, in an order that they can run in.

    A depth has three parts, as a time has hours, minutes and seconds. A slow operation waits for
    the next minute, and a dot with a vector of inputs for the next hour. So paths that have
    drifted apart, such as sums of different lengths, are in step again where it matters most.
    """
    instructions, inputs = program.instructions, len(program.input_names)
    depths = [0] * len(instructions)
    kinds = [op or constant is None for op, _, constant in instructions]
    groups: dict[tuple[object, ...], list[int]] = defaultdict(list)
    for index in work:
        op, operands, _ = instructions[index]
        if len(operands) == 2 and op not in _SLOW:  # most are, so this is spelled out
            a, b = operands
            depth = depths[index] = (depths[a] if depths[a] > depths[b] else depths[b]) + 1
            groups[depth, op, kinds[a], kinds[b]].append(index)
            continue
        shift, half = 20 * (op in _SLOW), len(operands) // 2
        if op is ops.dot and min(max(operands[:half]), max(operands[half:])) < inputs:
            shift = 40
        depth = depths[index] = (max(map(depths.__getitem__, operands)) >> shift) + 1 << shift
        alike = () if op in REDUCTIONS else map(kinds.__getitem__, operands)
        groups[depth, op, *alike].append(index)
    return [(key[1], groups[key]) for key in sorted(groups, key=lambda key: key[0])]  # type: ignore[misc, arg-type, return-value]


def _grids(program: Program, op: Op, dots: list[int], needed: set[int]) -> list[Grid]:
    numbers: dict[Column, int] = {}
    results: dict[tuple[int, int], int] = {}
    for index in dots:
        operands = program.instructions[index].operands
        if op is ops.sum:
            operands = (program.one,) * len(operands) + operands
        half = len(operands) // 2
        left = numbers.setdefault(operands[:half], len(numbers))
        results[left, numbers.setdefault(operands[half:], len(numbers))] = index
    vectors = list(numbers)
    needed.update(*vectors)

    def grid(lefts: Iterable[int], rights: Iterable[int], found: object) -> Grid:
        a, b = (np.array([vectors[number] for number in side]) for side in (lefts, rights))
        return Grid(op, a, b, np.array(found))

    grids, loose = [], defaultdict[int, list[tuple[int, int]]](list)
    for lefts, rights in cover(results):
        if len(lefts) * len(rights) < FEW:
            pairs = [(a, b) for a in lefts for b in rights if (a, b) in results]
            loose[len(vectors[lefts[0]])] += pairs
        else:
            found = [[results.get((a, b), HOLE) for b in rights] for a in lefts]
            grids.append(grid(lefts, rights, found))
    for pairs in loose.values():
        grids.append(grid([a for a, _ in pairs], [b for _, b in pairs], [*map(results.get, pairs)]))
    return grids


def cover(pairs: Iterable[tuple[int, int]]) -> list[tuple[list[int], list[int]]]:
    """(lefts, rights) for rectangles that hold all the pairs, and are at least a quarter full."""
    partners: dict[int, set[int]] = defaultdict(set)
    for left, right in pairs:
        partners[left].add(right)
    members: dict[int, list[int]] = defaultdict(list)  # of each rectangle, by its fullest row
    filled, hosts = defaultdict[int, int](int), dict[int, int]()
    for left, rights in sorted(partners.items(), key=lambda item: -len(item[1])):
        host = hosts.get(max(rights), left)
        area = (len(members[host]) + 1) * len(partners[host])
        if host == left or not rights <= partners[host] or area > 4 * (filled[host] + len(rights)):
            hosts.update(dict.fromkeys(rights, host := left))
        members[host].append(left)
        filled[host] += len(rights)
    return [(sorted(lefts), sorted(partners[host])) for host, lefts in members.items()]
