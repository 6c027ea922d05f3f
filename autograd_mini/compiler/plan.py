"""Decide how a program runs on a batch: what is shared, what becomes a blocked loop, and when."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from ..engine import ops
from .llvm.lowering import chunks
from .loops import PAIRS, ROWS
from .program import Program

T = TypeVar("T")

SMALLEST_BLOCK = 24  # products; fewer run faster as straight-line code


class Block(NamedTuple):
    """Dot products of the same per-case factors with different shared ones: a matrix product."""

    factors: tuple[int, ...]
    rows: dict[int, list[int]]  # the shared factors of each dot instruction


def varying(program: Program, inputs: int) -> set[int]:
    """The first so many inputs, and all that depends on them."""
    found = set(range(inputs))
    for index, (_, operands, _) in enumerate(program.instructions):
        if not found.isdisjoint(operands):
            found.add(index)
    return found


class Plan:
    """The first `per_case` inputs differ from case to case, and the rest are shared."""

    def __init__(
        self, program: Program, per_case: int, stored: Sequence[int], summed: Sequence[int]
    ) -> None:
        self.program = program
        self.varies = varying(program, per_case)
        # Each sum over the cases is a sum of products, which then need never be stored.
        self.products = [self._factors(index) for index in summed]
        self.factors = list(dict.fromkeys(factor for pair in self.products for factor in pair))
        work = program.work([*stored, *self.factors])
        self.shared_work = [index for index in work if index not in self.varies]
        self.stages = self._schedule([index for index in work if index in self.varies])

    def _factors(self, index: int) -> tuple[int, int]:
        op, operands, _ = self.program.instructions[index]
        if op is ops.multiply and self.varies.issuperset(operands):
            return operands[1], operands[0]
        return index, self.program.one

    def _blocks(self, work: list[int]) -> dict[int, Block]:
        groups: dict[tuple[int, ...], dict[int, list[int]]] = defaultdict(dict)
        for index in work:
            op, operands, _ = self.program.instructions[index]
            if op is ops.dot:
                terms = zip(operands, operands[len(operands) // 2 :], strict=False)
                pairs = [(b, a) if a in self.varies else (a, b) for a, b in terms]
                if self.varies.isdisjoint(shared := [pair[0] for pair in pairs]):
                    groups[tuple([pair[1] for pair in pairs])][index] = shared
        blocks = [Block(factors, rows) for factors, rows in groups.items()]
        return {
            index: block
            for block in blocks
            if len(block.rows) * len(block.factors) >= SMALLEST_BLOCK
            for index in block.rows
        }

    def _schedule(self, work: list[int]) -> list[Block | list[int]]:
        """Blocks and pieces of straight-line code, each as early as its operands allow."""
        blocks, depths = self._blocks(work), defaultdict[int, int](int)
        straight: dict[int, dict[tuple[int, ...], list[int]]] = defaultdict(dict)
        blocked: dict[int, dict[int, Block]] = defaultdict(dict)
        for index in work:
            operands = self.program.instructions[index].operands
            depth = depths[index] = max(map(depths.__getitem__, operands)) + (index in blocks)
            if index in blocks:
                blocked[depth][id(blocks[index])] = blocks[index]
            else:  # functions of the same operands stay together, as they may share their work
                straight[depth].setdefault(operands, []).append(index)
        stages: list[Block | list[int]] = []
        for depth in range(max(depths.values(), default=0) + 1):
            stages += blocked[depth].values()
            stages += chunks(self.program, [i for group in straight[depth].values() for i in group])
        return stages

    def sum_groups(self, columns: int) -> Iterator[tuple[list[int], list[int], bool]]:
        """Cover the products with (left, right, is_grid): all of left × right, or left by right."""
        partners: dict[int, dict[int, None]] = defaultdict(dict)
        for left, right in self.products:
            partners[left][right] = None
        alike: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for left, found in partners.items():
            alike[tuple(sorted(found))].append(left)
        loose: list[tuple[int, int]] = []
        for all_rights, all_lefts in alike.items():
            for lefts in groups_of(ROWS, all_lefts):
                for rights in groups_of(columns, all_rights):
                    pairs = dict.fromkeys((left, right) for left in lefts for right in rights)
                    if 2 * len(pairs) >= ROWS * columns:
                        yield lefts, rights, True
                    else:
                        loose += pairs
        for group in groups_of(PAIRS, loose):
            yield [left for left, _ in group], [right for _, right in group], False


def groups_of(size: int, items: Sequence[T]) -> Iterator[list[T]]:
    """Consecutive groups, the last filled out by repeating its final item."""
    for start in range(0, len(items), size):
        group = list(items[start : start + size])
        yield group + group[-1:] * (size - len(group))
