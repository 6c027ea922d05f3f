"""Write LLVM's text format with Python's operators.

llvmlite has a builder of its own, but it is several times slower, and programs here can be long.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

REAL, INTEGER, TRUTH, POINTER = "double", "i64", "i1", "ptr"


def type_of(kind: str, lanes: int) -> str:
    return kind if lanes == 1 else f"<{lanes} x {kind}>"


def _operator(real: str, integer: str, reflected: bool = False) -> Callable[..., Register]:
    def method(self: Register, other: Any) -> Register:
        operand = other if type(other) is Register else self.constant(other)
        a, b = (operand, self) if reflected else (self, operand)
        instruction = real if self.kind == REAL else integer
        kind = TRUTH if "cmp" in instruction else self.kind
        return self.function.pure(f"{instruction} {a.type} {a.name}, {b.name}", kind, self.lanes)

    return method


class Register:
    """One value in a function being written: a scalar, or a vector with one case in each lane."""

    __slots__ = ("function", "kind", "lanes", "literal", "name", "type")

    def __init__(self, function: Function, name: str, kind: str, lanes: int = 1) -> None:
        self.function, self.name, self.kind, self.lanes = function, name, kind, lanes
        self.type = type_of(kind, lanes)
        self.literal: float | None = None

    __add__, __radd__ = _operator("fadd", "add"), _operator("fadd", "add", True)
    __sub__, __rsub__ = _operator("fsub", "sub"), _operator("fsub", "sub", True)
    __mul__, __rmul__ = _operator("fmul", "mul"), _operator("fmul", "mul", True)
    __truediv__, __rtruediv__ = _operator("fdiv", ""), _operator("fdiv", "", True)
    __floordiv__, __mod__ = _operator("", "udiv"), _operator("frem", "urem")
    __and__, __or__ = _operator("", "and"), _operator("", "or")
    __lshift__, __rshift__ = _operator("", "shl"), _operator("", "lshr")
    __lt__, __le__ = _operator("fcmp olt", "icmp slt"), _operator("fcmp ole", "icmp sle")
    __gt__, __ge__ = _operator("fcmp ogt", "icmp sgt"), _operator("fcmp oge", "icmp sge")
    __eq__ = _operator("fcmp oeq", "icmp eq")  # type: ignore[assignment]
    __ne__ = _operator("fcmp une", "icmp ne")  # type: ignore[assignment]

    def __neg__(self) -> Register:
        return self.function.pure(f"fneg {self}", REAL, self.lanes)

    def __abs__(self) -> Register:
        return self.intrinsic("fabs")

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def constant(self, number: Any) -> Register:
        """`number` with this register's type. A register is passed through."""
        if type(number) is Register:
            return number
        return self.function.constant(number, self.kind, self.lanes)

    def intrinsic(self, name: str, *others: Any) -> Register:
        suffix = f"v{self.lanes}" * (self.lanes > 1) + ("f64" if self.kind == REAL else self.kind)
        return self.external(f"llvm.{name}.{suffix}", *others)

    def external(self, name: str, *others: Any) -> Register:
        """Call a function without side effects, whose arguments and result all have this type."""
        arguments = [self, *map(self.constant, others)]
        types = ", ".join([self.type] * len(arguments))
        self.function.module.parts[name] = f"declare {self.type} @{name}({types}) nounwind"
        listed = ", ".join(map(str, arguments))
        return self.function.pure(f"call {self.type} @{name}({listed})", self.kind, self.lanes)

    def multiply_add(self, factor: Any, term: Any) -> Register:
        """self × factor + term, rounded once where the processor can."""
        return self.intrinsic("fmuladd", factor, term)

    def select(self, a: Any, b: Any) -> Register:
        like = a if type(a) is Register else b if type(b) is Register else None
        kind = REAL if like is None else like.kind
        a, b = (
            x if type(x) is Register else self.function.constant(x, kind, self.lanes)
            for x in (a, b)
        )
        return self.function.pure(f"select {self}, {a}, {b}", kind, self.lanes)

    def cast(self, instruction: str, kind: str) -> Register:
        text = f"{instruction} {self} to {type_of(kind, self.lanes)}"
        return self.function.pure(text, kind, self.lanes)

    def shuffle(self, other: Register, picks: Sequence[int]) -> Register:
        listed = ", ".join(f"i32 {pick}" for pick in picks)
        text = f"shufflevector {self}, {other}, <{len(picks)} x i32> <{listed}>"
        return self.function.pure(text, self.kind, len(picks))

    def broadcast(self, lanes: int) -> Register:
        if lanes == 1:
            return self
        first = self.function.constant(0, self.kind, lanes).with_lane(0, self)
        return first.shuffle(first, [0] * lanes)

    def lane(self, index: int) -> Register:
        if self.lanes == 1:
            return self
        return self.function.pure(f"extractelement {self}, i32 {index}", self.kind)

    def with_lane(self, index: int, item: Register) -> Register:
        if self.lanes == 1:
            return item
        text = f"insertelement {self}, {item}, i32 {index}"
        return self.function.pure(text, self.kind, self.lanes)

    # Memory. Offsets count 8-byte words.
    def at(self, offset: Register | int) -> Register:
        name = offset.name if isinstance(offset, Register) else offset
        return self.function.pure(f"getelementptr i64, {self}, i64 {name}", POINTER)

    def entries(self, offset: Register | int) -> Register:
        """Like `at`, in a table of addresses. They are 4 bytes wide, to leave room in the cache."""
        name = offset.name if isinstance(offset, Register) else offset
        return self.function.pure(f"getelementptr i32, {self}, i64 {name}", POINTER)

    def entry(self, offset: Register | int) -> Register:
        return self.entries(offset).load("i32").cast("sext", INTEGER)

    def load(self, kind: str = INTEGER, lanes: int = 1) -> Register:
        return self.function.new(f"load {type_of(kind, lanes)}, {self}, align 4", kind, lanes)

    def prefetch(self) -> None:
        name = "llvm.prefetch.p0"
        self.function.module.parts[name] = f"declare void @{name}(ptr, i32, i32, i32)"
        self.function.lines.append(f"call void @{name}({self}, i32 0, i32 3, i32 1)")

    def store(self, item: Register) -> None:
        self.function.lines.append(f"store {item}, {self}, align 8")


class Module:
    def __init__(self) -> None:
        self.parts: dict[str, str] = {}
        self.callbacks: list[object] = []  # Python functions that the code needs kept alive

    def __str__(self) -> str:
        return "\n".join(self.parts.values())


class Function:
    """A function being written. `finish` adds it to its module."""

    def __init__(self, module: Module, name: str, kinds: Sequence[str], lanes: int = 1) -> None:
        self.module, self.name = module, name
        self.parameters = [Register(self, f"%p{i}", kind, lanes) for i, kind in enumerate(kinds)]
        self.lines: list[str] = []
        self._variables: list[str] = []
        self._known: dict[str, Register] = {}

    def constant(self, number: float, kind: str = INTEGER, lanes: int = 1) -> Register:
        text = f"0x{struct.pack('>d', number).hex()}" if kind == REAL else str(int(number))
        register = Register(self, text if lanes == 1 else f"splat ({kind} {text})", kind, lanes)
        register.literal = number
        return register

    def new(self, text: str, kind: str, lanes: int = 1) -> Register:
        name = f"%r{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return Register(self, name, kind, lanes)

    def pure(self, text: str, kind: str, lanes: int = 1) -> Register:
        """Like `new`, for an instruction that need not be repeated."""
        register = self._known.get(text)
        if register is None:
            register = self._known[text] = self.new(text, kind, lanes)
        return register

    def call(self, target: Register | str | int, *arguments: Register) -> None:
        """Call a procedure, given its name, a pointer to it, or its address."""
        if isinstance(target, int):
            target = self.constant(target).cast("inttoptr", POINTER)
        name = f"@{target}" if isinstance(target, str) else target.name
        self.lines.append(f"call void {name}({', '.join(map(str, arguments))})")

    def reserve(self, words: int) -> Register:
        """A pointer to room on the stack."""
        name = f"%v{len(self._variables)}"
        self._variables.append(f"{name} = alloca [{words} x i64], align 8")
        return Register(self, name, POINTER)

    def variable(self, initial: Register) -> Register:
        place = self.reserve(initial.lanes)
        place.store(initial)
        return place

    @contextmanager
    def when(self, condition: Register) -> Iterator[None]:
        label, known = f"b{len(self.lines)}", dict(self._known)
        self.lines += [f"br {condition}, label %{label}, label %{label}.end", f"{label}:"]
        yield
        self.lines += [f"br label %{label}.end", f"{label}.end:"]
        self._known = known

    @contextmanager
    def repeat(self, condition: Callable[[], Register]) -> Iterator[None]:
        label = f"b{len(self.lines)}"
        self.lines += [f"br label %{label}", f"{label}:"]
        with self.when(condition()):
            yield
            self.jump(f"br label %{label}")

    @contextmanager
    def loop(self, start: Any, stop: Any, stride: Any = 1) -> Iterator[Register]:
        """for index in range(start, stop, stride)"""
        counter = self.variable(self.constant(0).constant(start))
        with self.repeat(lambda: counter.load() < stop):
            index = counter.load()
            yield index
            counter.store(index + stride)

    def jump(self, instruction: str) -> None:
        self.lines += [instruction, f"b{len(self.lines)}:"]  # LLVM wants a block after any jump

    def finish(self, returns: str = "void", result: str = "") -> None:
        body = "\n".join([*self._variables, *self.lines, f"ret {returns} {result}"])
        parameters = ", ".join(map(str, self.parameters))
        self.module.parts[self.name] = (
            f'define {returns} @{self.name}({parameters}) nounwind "min-legal-vector-width"="512"'
            f" {{\n{body}\n}}"
        )


def subroutine(
    body: Callable[..., Sequence[Register]], results: int = 1
) -> Callable[..., list[Register]]:
    """Make `body` one function per module, called rather than copied, which compiles far faster."""

    def call(*arguments: Register) -> list[Register]:
        function, lanes = arguments[0].function, arguments[0].lanes
        name = f"{body.__name__}.{lanes}"
        returns = "{" + ", ".join([type_of(REAL, lanes)] * results) + "}"
        if name not in function.module.parts:
            callee = Function(function.module, name, [REAL] * len(arguments), lanes)
            packed = "poison"
            for index, result in enumerate(body(*callee.parameters)):
                packed = callee.new(
                    f"insertvalue {returns} {packed}, {result}, {index}", returns
                ).name
            callee.finish(returns, packed)
        both = function.pure(f"call {returns} @{name}({', '.join(map(str, arguments))})", returns)
        return [function.pure(f"extractvalue {both}, {i}", REAL, lanes) for i in range(results)]

    return call


class Record:
    """Named 8-byte fields, laid out the same for Python and for machine code."""

    def __init__(self, names: str, spacing: int = 1) -> None:
        self.offsets = {name: index * spacing for index, name in enumerate(names.split())}
        self.size = len(self.offsets) * spacing

    def field(self, record: Register, name: str) -> Register:
        return record.at(self.offsets[name])

    def integers(self, record: Register, names: str) -> list[Register]:
        return [self.field(record, name).load() for name in names.split()]

    def pointers(self, record: Register, names: str) -> list[Register]:
        return [self.field(record, name).load(POINTER) for name in names.split()]

    def fill(self, record: Any, **fields: Any) -> None:
        """Set fields of a NumPy record. An array gives its address: the caller keeps it alive."""
        for name, item in fields.items():
            words = record.view(float) if isinstance(item, float) else record
            words[self.offsets[name]] = item.ctypes.data if hasattr(item, "ctypes") else item
