"""A flat program: numbered instructions, each reading the results of earlier ones."""

import copy
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from ..console import printable
from ..engine import careful, floats, ops
from ..engine.lookup import pick
from ..engine.ops import Op
from ..engine.sums import sum_where


def _test(name: str, value: Callable[..., object], symbol: str) -> Op:
    """A row that gives 1 or 0, and passes no gradient."""
    return Op(name, lambda *xs: float(bool(value(*xs))), _no_slopes, symbol, chooses=True)


def _no_slopes(y: object, *operands: object) -> list[float]:
    return [0.0] * len(operands)


# The rows that exist only in traces, where a comparison is an instruction like any other.
RELATIONS = {
    relation: _test(relation.__name__, relation, f"{{}} {symbol} {{}}")
    for relation, symbol in [
        (operator.lt, "<"), (operator.le, "≤"), (operator.gt, ">"),
        (operator.ge, "≥"), (operator.eq, "="), (operator.ne, "≠"),
    ]
}  # fmt: skip
EQUAL, UNEQUAL = RELATIONS[operator.eq], RELATIONS[operator.ne]
ALL, ANY = _test("all", lambda *xs: all(xs), ""), _test("any", lambda *xs: any(xs), "")
TESTS = {*RELATIONS.values(), ALL, ANY}
DETACH = Op("detach", operator.pos, _no_slopes, chooses=True)
_LARGEST = Op("largest", lambda *xs: max(xs[len(xs) // 2 :]), _no_slopes, chooses=True)


def largest(items: Sequence[Any]) -> Any:
    """Python's max as one node, with no gradient. Its first operands mark the first item."""
    return _LARGEST(1.0, *[0.0] * (len(items) - 1), *items)


# The rows that run over pairs, with how each takes in one more. A sum pairs its terms with ones.
REDUCTIONS: dict[Op, Callable[[Any, Any, Any], Any]] = {
    ops.dot: lambda total, a, b: a.multiply_add(b, total),
    ops.sum: lambda total, one, x: total + x,
    pick: lambda found, test, x: floats.pick(test != 0, x, found),
    sum_where: lambda total, test, x: floats.pick(test != 0, total + x, total),
    _LARGEST: lambda best, first, x: floats.pick((first != 0) | (x > best), x, best),
}
OWN_ROWS = {*ops.TABLE.values(), *TESTS, DETACH, *REDUCTIONS}  # any other is a user's primitive

# The machine code for one instruction cannot be cut into pieces, so wide ones are cut up here.
WIDEST = 64  # operands
_SPLITTABLE = {careful.logsumexp, ALL, ANY}
_SIMPLIFIED = {ops.identity, DETACH, ops.negate, ops.divide, ops.mean, careful.power, careful.where}
_SIMPLIFIED |= {UNEQUAL, *_SPLITTABLE}


class Instruction(NamedTuple):
    op: Any  # an Op, or None for an input or a constant
    operands: tuple[int, ...] = ()
    constant: float | None = None


class Program:
    """Inputs come first. Instructions are simplified as they are added, never losing inf or NaN.

    So x × 1 becomes x, but x × 0, x − x and even x + 0 (which turns −0 into 0) all stay.
    """

    def __init__(self, input_names: Sequence[str]) -> None:
        self.input_names = list(input_names)
        self.instructions = [Instruction(None)] * len(input_names)
        self.outputs: list[int] = []
        self.constants: dict[str, int] = {}  # by their hex, which tells 0 from −0
        self._known: dict[tuple[Op, tuple[int, ...]], int] = {}
        self.one, self.zero = self.constant(1.0), self.constant(0.0)
        self.guard = self.one  # says whether the branches taken while tracing still hold

    def constant(self, number: float) -> int:
        index = self.constants.setdefault(number.hex(), len(self.instructions))
        if index == len(self.instructions):
            self.instructions.append(Instruction(None, (), number))
        return index

    def add(self, op: Op, operands: tuple[int, ...]) -> int:
        instructions, key = self.instructions, operands
        if op is ops.add or op is ops.multiply:  # most are, so this is spelled out
            a, b = operands
            x, y = instructions[a].constant, instructions[b].constant
            if x is not None and y is not None:
                return self.constant(op.evaluate((x, y)))
            if op is ops.multiply and (x == 1 or y == 1):
                return b if x == 1 else a
            key = operands if a < b else (b, a)
        elif (not operands or instructions[operands[-1]].constant is not None) and all(
            instructions[x].constant is not None for x in operands
        ):
            return self.constant(op.evaluate([instructions[x].constant for x in operands]))  # type: ignore[misc]
        elif op in _SIMPLIFIED and (index := self._simplify(op, operands)) is not None:
            return index
        index = self._known.setdefault((op, key), len(instructions))
        if index == len(instructions):
            instructions.append(tuple.__new__(Instruction, (op, operands, None)))
        return index

    def _rewrite_wide(self, op: Op, operands: tuple[int, ...]) -> int | None:
        if op is ops.mean:
            total = self.add(ops.sum, operands)
            return self.add(ops.divide, (total, self.constant(float(len(operands)))))
        if op not in _SPLITTABLE or len(operands) <= WIDEST:
            return None
        parts = [operands[start : start + WIDEST] for start in range(0, len(operands), WIDEST)]
        return self.add(op, tuple([self.add(op, part) for part in parts]))

    def _simplify(self, op: Op, operands: tuple[int, ...]) -> int | None:
        if op is ops.identity or op is DETACH:
            return operands[0]
        first = self.instructions[operands[0]]
        known = [self.instructions[operand].constant for operand in operands[:3]]
        if op in (ops.divide, careful.power) and known[1] == 1:
            return operands[0]
        if op is ops.negate and first.op is ops.negate:
            return first.operands[0]
        if op is careful.power and known[1] == 2:
            return self.add(ops.multiply, (operands[0], operands[0]))
        if op is ops.divide and known[1] and abs(math.frexp(known[1])[0]) == 0.5:
            exact = math.isfinite(1 / known[1])
            return (
                self.add(ops.multiply, (operands[0], self.constant(1 / known[1])))
                if exact
                else None
            )
        if op is careful.where and (known[0] is not None or operands[1] == operands[2]):
            return operands[1] if known[0] else operands[2]
        if op is careful.where and (inner := self.instructions[operands[1]]).op is op:
            is_repeat = inner.operands[::2] == operands[::2]  # the same test and alternative
            return operands[1] if is_repeat else None
        is_test = first.op in TESTS
        if is_test and (
            (op is careful.where and known[1:] == [1, 0] and str(known[2]) == "0.0")
            or (op is UNEQUAL and known[1] == 0)
            or (op in (ALL, ANY) and len(set(operands)) == 1)
        ):
            return operands[0]
        return self._rewrite_wide(op, operands)

    def any_nan(self, indices: Iterable[int]) -> int:
        """A test for a NaN among these results. It may take inf and −inf together for one."""
        terms = tuple([x for x in indices if self.instructions[x].constant is None]) or (self.one,)
        total = self.add(ops.sum, terms) if len(terms) > 1 else terms[0]
        return self.add(UNEQUAL, (total, total))

    def copy_of(self, index: int) -> int:
        """A new instruction with the same result, which can be given a place of its own."""
        self.instructions.append(Instruction(ops.identity, (index,)))
        return len(self.instructions) - 1

    def finish(self) -> None:
        """Free half its memory. Instructions added later are not checked against these."""
        self._known = {}

    def copy(self) -> "Program":
        twin = copy.copy(self)
        twin.instructions, twin.constants, twin._known = (
            self.instructions[:],
            {**self.constants},
            {},
        )
        return twin

    def key(self) -> tuple[object, ...]:
        """Equal for programs that do the same things in the same order."""
        contents = self.constants, [step for step in self.instructions if step.op]
        return len(self.input_names), self.guard, self.outputs, contents

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and self.key() == other.key()

    def __hash__(self) -> int:
        return hash((len(self.instructions), *self.outputs))

    def live(self, results: Sequence[int]) -> list[int]:
        """The instructions that `results` need, in order. The rest are dead code."""
        needed = set(results)
        for index in range(len(self.instructions) - 1, -1, -1):
            if index in needed:
                needed.update(self.instructions[index].operands)
        return sorted(needed)

    def work(self, results: Sequence[int]) -> list[int]:
        """The live instructions that compute something, which inputs and constants do not."""
        return [index for index in self.live(results) if self.instructions[index].op]

    def calls_back(self) -> bool:
        """Whether it uses a user's primitive."""
        return bool(set(map(operator.itemgetter(0), self.instructions)) - OWN_ROWS - {None})

    def has_guard(self) -> bool:
        return self.instructions[self.guard].op is not None

    def __str__(self) -> str:
        names, lines = dict(enumerate(self.input_names)), list[str]()
        for index in self.live([*self.outputs, self.guard]):
            op, operands, constant = self.instructions[index]
            if constant is not None:
                names[index] = repr(constant)
            elif op is not None:
                names[index] = f"t{len(lines) + 1}"
                shown = [names[operand] for operand in operands]
                formula = op.symbol.format(*shown) or f"{op}({', '.join(shown)})"
                lines.append(f"{names[index]} = {formula}")
        if self.has_guard():
            lines.append(f"valid if {names[self.guard]}")
        lines.append(f"return {', '.join(names[y] for y in self.outputs)}")
        return printable("\n".join(lines))

    __repr__ = __str__
