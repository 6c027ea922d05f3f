"""Run a few lines of Python on somebody's engine and on ours, and keep what each one gave."""

import dis
import io
import math
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cache, cached_property, lru_cache
from itertools import takewhile
from types import CodeType, FrameType
from typing import Any

from ..engine.floats import quietly
from ..engine.value import Value

Maker = Callable[[float], Any]
PATIENCE = 100_000  # lines of Python. A trial on micrograd takes a few hundred.


class Endless(BaseException):
    """Stops a loop that does not end. It is no Exception, so that the loop cannot catch it."""


class Trial:
    """`program` computes y from `leaves`; then come the statements in `then`."""

    def __init__(
        self,
        make: Maker,
        program: str,
        leaves: dict[str, float],
        then: str = "y.backward()",
        patience: int = PATIENCE,
    ) -> None:
        self.lines = [*program.split("; "), *filter(None, then.split("; "))]
        used = _compiled("\n".join(self.lines)).co_names
        self.leaves = {name: number for name, number in leaves.items() if name in used}
        self.nodes: dict[str, Any] = {}
        self.error: BaseException | None = None
        self.called: set[CodeType] = set()
        try:
            with _watched(self.called, patience):
                self.nodes.update({name: make(float(x)) for name, x in self.leaves.items()})
                exec(_compiled("\n".join(self.lines)), {}, self.nodes)
        except (Exception, SystemExit, Endless) as error:
            self.error = error
        # Read now, since an engine with one tape for all its graphs may change them later.
        self._numbers = {
            (name, field): _number(node, field)
            for name, node in self.nodes.items()
            for field in ("data", "grad")
        }

    @cached_property
    def right(self) -> "Trial":
        """The same lines, run on our engine."""
        with quietly():
            lines = [line for line in self.lines if line != "y.grad = 1.0"]
            return Trial(Value, "; ".join(lines), self.leaves, then="", patience=sys.maxsize)

    def read(self, name: str, field: str = "grad") -> float:
        """A node's number: 0 for a gradient that is still None, and NaN if it is no number."""
        return self._numbers.get((name, field), math.nan)

    def wrong(self) -> list[str]:
        """The leaves whose gradients differ from ours."""
        return [name for name in self.leaves if not close(self.read(name), self.right.read(name))]

    @property
    def failed(self) -> bool:
        return bool(self.error or self.wrong())

    def place(self) -> str:
        """Where in the engine's own code the error arose."""
        frames = traceback.extract_tb(self.error.__traceback__ if self.error else None)
        own = [frame for frame in frames if frame.filename not in (__file__, "<check>")]
        own = [frame for frame in own if frame.filename == own[0].filename]
        if not own:
            return ""
        return f"in {own[-1].name}, line {own[-1].lineno}" + f": {own[-1].line}" * bool(
            own[-1].line
        )


def close(got: float, expected: float) -> bool:
    """Loose enough for an engine in float32, or one that adds 1e-8 inside its logarithm."""
    return math.isclose(got, expected, rel_tol=1e-4, abs_tol=1e-6)


def _number(node: Any, field: str) -> float:
    try:
        number = getattr(node, field)
        if field == "grad" and hasattr(number, "backward"):  # a graph, for higher derivatives
            number = number.data
        if isinstance(number, (str, memoryview)) or hasattr(number, "backward"):
            return math.nan
        return 0.0 if number is None and field == "grad" else float(number)
    except Exception:
        return math.nan


@cache
def _compiled(source: str) -> CodeType:
    return compile(source, "<check>", "exec")


@lru_cache(1000)
def _spins(code: CodeType) -> bool:
    """Whether it has a jump to itself, as `while True: pass` has, which starts no new line."""
    steps = dis.get_instructions(code)
    return any(step.opname == "JUMP_BACKWARD" and step.argval == step.offset for step in steps)


@contextmanager
def _watched(called: set[CodeType], patience: int) -> Iterator[None]:
    """Note each function that is called, silence its prints, and stop it if it runs on and on.

    Counting lines needs no thread, process or clock, so it gives the same verdict everywhere.
    """
    left = patience

    def trace(frame: FrameType, event: str, argument: object) -> Any:
        nonlocal left
        left -= 1
        if event == "call":
            called.add(frame.f_code)
            frame.f_trace_opcodes = _spins(frame.f_code)
        elif left < 0:
            files = (caller.f_code.co_filename for caller, _ in traceback.walk_stack(frame))
            if not any("importlib" in name for name in takewhile(__file__.__ne__, files)):
                raise Endless
            left = patience  # an import inside a method is long, but it ends
        return trace

    previous = sys.gettrace()
    with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        sys.settrace(trace)
        try:
            yield
        finally:
            sys.settrace(previous)
