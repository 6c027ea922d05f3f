"""A flat program: numbered instructions, each reading the results of earlier ones."""

import copy
import math
import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..engine import careful, ops
from ..engine.ops import Op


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
OWN_ROWS = {*ops.TABLE.values(), *TESTS, DETACH}  # any other is a user's primitive

# The machine code for one instruction cannot be cut into pieces, so wide ones are cut up here.
WIDEST, WIDEST_DOT = 64, 512  # operands
_SPLITTABLE = {ops.sum, ops.mean, ops.dot, careful.logsumexp, ALL, ANY}


class Instruction(NamedTuple):
    op: Op | None  # None for an input or a constant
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
        self.guard = 0  # the result that says whether the branches taken while tracing still hold
        self._known: dict[object, int] = {}
        self.one = self.constant(1.0)

    def constant(self, number: float) -> int:
        return self._intern(number.hex(), Instruction(None, (), number))

    def add(self, op: Op, operands: tuple[int, ...]) -> int:
        constants = [self.instructions[operand].constant for operand in operands]
        if None not in constants:
            return self.constant(op.evaluate(constants))  # type: ignore[arg-type]
        if len(operands) > (WIDEST_DOT if op is ops.dot else WIDEST) and op in _SPLITTABLE:
            return self._add_in_parts(op, operands)
        if op is ops.add or op is ops.multiply:
            if op is ops.multiply and 1 in constants:
                return operands[constants[0] == 1]
            if operands[0] > operands[1]:
                operands = operands[::-1]
        elif (simpler := self._simplify(op, operands, constants)) is not None:
            return simpler
        instruction = Instruction(op, operands)
        return self._intern(instruction, instruction)

    def _add_in_parts(self, op: Op, operands: tuple[int, ...]) -> int:
        if op is ops.mean:
            total = self.add(ops.sum, operands)
            return self.add(ops.divide, (total, self.constant(float(len(operands)))))
        if op is ops.dot:
            half, size = len(operands) // 2, WIDEST_DOT // 2
            ws, xs = operands[:half], operands[half:]
            parts = [ws[i : i + size] + xs[i : i + size] for i in range(0, half, size)]
            return self.add(ops.sum, tuple(self.add(op, part) for part in parts))
        result = operands[0]
        for start in range(1, len(operands), WIDEST - 1):
            result = self.add(op, (result, *operands[start : start + WIDEST - 1]))
        return result

    def _simplify(self, op: Op, operands: tuple[int, ...], known: list[float | None]) -> int | None:
        first = self.instructions[operands[0]]
        if op in (ops.identity, DETACH) or (op in (ops.divide, careful.power) and known[1] == 1):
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
        is_test = first.op in TESTS
        if is_test and (
            (op is careful.where and known[1:] == [1, 0] and str(known[2]) == "0.0")
            or (op is UNEQUAL and known[1] == 0)
            or (op in (ALL, ANY) and len(set(operands)) == 1)
        ):
            return operands[0]
        return None

    def copy_of(self, index: int) -> int:
        """A new instruction with the same result, which can be given a place of its own."""
        self.instructions.append(Instruction(ops.identity, (index,)))
        return len(self.instructions) - 1

    def _intern(self, key: object, instruction: Instruction) -> int:
        index = self._known.setdefault(key, len(self.instructions))
        if index == len(self.instructions):
            self.instructions.append(instruction)
        return index

    def copy(self) -> "Program":
        twin = copy.copy(self)
        twin.instructions, twin._known = self.instructions[:], dict(self._known)
        return twin

    def key(self) -> tuple[object, ...]:
        """Equal for programs that do the same things in the same order."""
        return len(self.input_names), self.guard, tuple(self.outputs), tuple(self._known)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and self.key() == other.key()

    def __hash__(self) -> int:
        return hash(self.key())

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
        if self.instructions[self.guard].op:
            lines.append(f"valid if {names[self.guard]}")
        return "\n".join([*lines, f"return {', '.join(names[y] for y in self.outputs)}"])

    __repr__ = __str__
