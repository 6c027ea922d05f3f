"""jit: find the compiled path that fits a call, or trace a new one, or else run it uncompiled."""

import copy
import functools
import operator
import struct
import threading
import types
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter, thread_time
from typing import Any

from ..derivatives import trees
from ..engine import floats
from ..engine.graph import clock
from ..engine.modes import differentiating
from ..engine.value import Value
from .budget import BRANCH, SHAPE, STATE, Budget
from .carrier import MANY, Carrier, Memo
from .mapping import Mapping, is_floats
from .paths import PATH_LIMIT, Path, is_setting
from .program import Program
from .rehearsal import Memory, Rehearsal
from .scalar import Scalar
from .severed import numbers_for, sever, sever_cases
from .state import Guard, holds_numbers
from .tracing import LIMIT, Uncompilable, no_collecting

SHAPE_LIMIT = 64  # shapes of arguments whose code is kept

_only_floats = frozenset([float]).issuperset
_only_numbers = frozenset([float, int]).issuperset
_MISFIT = (TypeError, struct.error, OverflowError)  # a variable holds something else by now
_NEW_SHAPES = (
    "the shapes of its arguments keep changing, or the strings, objects or row labels among them. "
    "Pad lists to a few lengths, pass tokens as numbers and tables as arrays, and reuse objects"
)
_NEW_BRANCHES = (
    "it keeps taking new branches. Write ag.where(test, a, b) for `if`, ag.take(items, i) for "
    "items[i], and sum(tests) to count"
)


def jit(f: Callable[..., Any]) -> "Compiled":
    """f as machine code. It has f's effects and gives f's answers, to rounding, as plain numbers.

    >>> from autograd_mini import grad
    >>> slope = jit(grad(lambda x: x**3))
    >>> slope(2.0), slope(3.0)
    (12.0, 27.0)
    """
    if not callable(f):
        raise TypeError(f"jit takes a function, as in jit(f)(x), got {type(f).__name__}")
    # Not any function with the attribute: functools.wraps copies it to wrappers of a vmap.
    is_mapped = isinstance(f, functools.partial) and "mapped" in vars(f)
    return (CompiledMap if is_mapped else Compiled)(f)


@dataclass(slots=True)
class Version:
    """Machine code, and the state that it is good for."""

    guard: Guard
    path: Path
    code: Any
    saving: float  # seconds, on each call


class Compiled:
    __qualname__: str
    _unwatched = (
        "_shapes",
        "_memory",
        "_budget",
        "_lock",
        "_builds_graphs",
        "_for_records",
        "_memo",
    )

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._shapes: dict[object, list[Version]] = {}
        self._memory, self._budget, self._lock = Memory(), Budget(repr(self)), threading.RLock()
        self._builds_graphs = False  # whether, given Values, it only returns more of them
        self._for_records: Compiled | None = None
        self._memo: Memo = {}

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if differentiating.get():
            return self._function(*args, **kwargs)
        numbers = args[0] if len(args) == 1 and type(args[0]) is list else args
        if not kwargs and _only_floats(map(type, numbers)):  # the usual call: nothing to search
            shape: Any = len(args) if numbers is args else ~len(numbers)
        else:
            numbers, shape = self._separate(args, kwargs)
            if shape is None:
                return self._function(*args, **kwargs)
        for version in self._shapes.get(shape, ()):
            if version.guard.holds():
                path = version.path
                try:
                    outputs = version.code.run(
                        path.inputs(numbers) if path.reads_state else numbers
                    )
                except _MISFIT:
                    continue
                if outputs is not None:
                    if outputs.pop():  # uncompiled, a NaN can be an error, or even a 0
                        with floats.quietly():
                            return self._uncompiled(args, kwargs)
                    self._budget.debt -= version.saving
                    return path.result(path.apply(outputs) if path.has_effects else outputs)
        return self._miss(shape, args, kwargs)

    def _separate(self, args: Any, kwargs: Any) -> tuple[Any, Any]:
        """The numbers, and a key for all else about the arguments, or None to run uncompiled."""
        if len(args) == 1 and not kwargs and is_floats(args[0]):
            return args[0].ravel().tolist(), args[0].shape
        leaves, structure = trees.flatten((args, kwargs) if kwargs else args)
        numbers, settings = leaves, list[Any]()
        if not _only_numbers(map(type, leaves)):
            numbers = []
            for position, leaf in enumerate(leaves):
                if self._builds_graphs and isinstance(leaf, Value):
                    return None, None
                if type(leaf) is float or (floats.is_real(leaf) and not is_setting(leaf)):
                    numbers.append(floats.to_float(leaf))
                else:  # by identity, since two models may compare equal
                    by_value = isinstance(leaf, (str, bytes, range, types.MethodType))
                    settings.append((position, type(leaf), leaf if by_value else id(leaf)))
        if self._memory.tests_types and not _only_floats(map(type, leaves)):
            settings.append(tuple(map(type, leaves)))
        if not kwargs and not settings:  # the same keys as for floats alone
            if structure == (tuple, None, len(args)):
                return numbers, len(args)
            if structure == (tuple, None, ((list, None, len(numbers)),)):
                return numbers, ~len(numbers)
        return numbers, (structure, tuple(settings), bool(kwargs))

    def _uncompiled(self, args: Any, kwargs: Any) -> Any:
        start = next(clock)
        return numbers_for(self._memory.call(self._function, args, kwargs), start)

    def _without_tracing(self, args: Any, kwargs: Any) -> Any:
        """For a call that no code fits, when the budget allows no more traces."""
        started = perf_counter()
        result = self._uncompiled(args, kwargs)
        self._budget.missed(perf_counter() - started)
        return result

    def _miss(self, shape: Any, args: Any, kwargs: Any) -> Any:
        if self._budget.allows_tracing():
            with self._lock, no_collecting():
                return self._trace(shape, args, kwargs)
        result = self._without_tracing(args, kwargs)
        if self._budget.is_losing() and self._shapes.get(shape):
            self._keep(shape, [])  # trying each of its paths in vain takes time too
        return result

    def _still_good(self, shape: Any) -> list[Version]:
        """The versions that fit the state as it is. If there are none, learn what has changed."""
        versions = self._shapes.get(shape, [])
        if current := [x for x in versions if x.guard.holds() and _fits(x.path)]:
            self._budget.charge(BRANCH, _NEW_BRANCHES)
        elif not versions:
            self._budget.charge(SHAPE, _NEW_SHAPES)
        elif left := self._memory.learn(versions[0].guard.changes()):
            self._budget.charge(STATE, self._memory.complaint(left[0]))
        else:  # any numbers that changed are inputs from now on
            self._budget.charge(SHAPE, "a list or an array that it reads keeps changing its shape")
            self._keep(shape, [version for version in versions if version.guard.holds()])
        return current

    def _trace(self, shape: Any, args: Any, kwargs: Any) -> Any:
        started, working, current = perf_counter(), thread_time(), self._still_good(shape)
        rehearsal = Rehearsal(self._function, args, kwargs, self._memory)
        if rehearsal.builds_a_graph():
            self._builds_graphs = True
            return rehearsal.result
        try:
            if len(current) >= PATH_LIMIT:
                raise Uncompilable(_NEW_BRANCHES)
            path, guard = rehearsal.traced()
            self._budget.traced(thread_time() - working, rehearsal.seconds)
            path.program.outputs.append(path.program.any_nan(path.program.outputs[: path.count]))
            sever(path)
            # Rounding can fail a guard that tracing passes, and that is no reason to compile again.
            if not any(path.same_as(version.path) for version in current):
                shape = self._separate(args, kwargs)[1]  # which may now depend on their types
                version = self._version(guard, path, rehearsal.seconds)
                self._keep(shape, [version, *self._shapes.get(shape, [])][:PATH_LIMIT])
            result = path.result(rehearsal.numbers())
        except Uncompilable as obstacle:
            self._budget.failed(str(obstacle))
            result = numbers_for(rehearsal.result, rehearsal.start)
        self._budget.spend(perf_counter() - started - rehearsal.seconds)
        return result

    def _version(self, guard: Guard, path: Path, saving: float) -> Version:
        if not path.reads_state or len(path.program.input_names) < MANY:
            code = Scalar(path.program, path.takes_an_array() and not path.has_effects)
            return Version(guard, path, code, saving)
        carried = copy.copy(path)
        carried.reads_state = carried.has_effects = False  # for the caller to see to
        return Version(guard, carried, Carrier(path, self._memo), saving)

    def _keep(self, shape: object, versions: list[Version]) -> None:
        """The oldest shapes are dropped, so that all together hold no more than one trace may."""
        kept, size = {shape: versions}, 0
        for other, known in [(shape, versions), *self._shapes.items()]:
            if other not in kept or known is versions:
                size += sum(version.path.size for version in known)
                if size <= LIMIT and len(kept) < SHAPE_LIMIT:
                    kept[other] = known
        self._shapes = kept  # a new dict, so that other threads never see one in mid-change

    def program(self, /, *args: Any, **kwargs: Any) -> Program:
        """The simplified program for these arguments, to print. For vmap, the first case's."""
        function = self._function
        if isinstance(self, CompiledMap):
            function, args = vars(function)["mapped"], trees.cases(args)[0]
        try:
            rehearsal = Rehearsal(function, args, kwargs, self._memory, only_looking=True)
            return rehearsal.traced()[0].program
        except Uncompilable as obstacle:
            raise TypeError(f"{self!r} has no program, since {obstacle}.") from None

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            return self
        if trees.fields(instance) is None:
            return types.MethodType(self, instance)
        # As an argument, a dataclass would be taken apart, and could not be changed.
        self._for_records = self._for_records or Compiled(operator.call)
        return functools.partial(self._for_records, types.MethodType(self._function, instance))

    def __reduce__(self) -> Any:
        # Under @jit the function's name leads to this object, and the name is all there is to save.
        names = getattr(self._function, "__globals__", {})
        if names.get(getattr(self, "__qualname__", None)) is self:
            return self.__qualname__
        return jit, (self._function,)

    def __repr__(self) -> str:
        return f"jit({getattr(self._function, '__name__', self._function)})"


class CompiledMap(Compiled):
    """jit(vmap(f)). A version's code is a list of paths, which share its guard."""

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if differentiating.get():
            return self._function(*args, **kwargs)
        mapping = Mapping(args)
        others = kwargs if mapping.rows is not None else (args, kwargs)
        if others and any(isinstance(leaf, Value) for leaf in trees.flatten(others)[0]):
            return self._function(*args, **kwargs)
        if mapping.rows is None:
            return self._uncompiled(args, kwargs)
        numbers, options = self._separate((), kwargs) if kwargs else ([], None)
        shape, started = (mapping.structure, options), perf_counter()
        for version in self._shapes.get(shape, ()):
            if version.guard.holds() and _fits(version.path):
                break
        else:
            if not self._budget.allows_tracing():
                return self._without_tracing(args, kwargs)
            self._still_good(shape)
            version = None
        paths = version.code if version else []
        trace = functools.partial(self._trace_case, shape, paths)
        try:
            result = mapping.run(vars(self._function)["mapped"], paths, kwargs, numbers, trace)
        except Uncompilable as obstacle:
            self._keep(shape, [])
            result = self._uncompiled(args, kwargs)
            self._budget.failed(str(obstacle))
            return result
        if version:
            self._budget.debt -= version.saving * len(mapping.rows)
        else:
            self._budget.spend(perf_counter() - started)
        return sever_cases(paths[0][0], result)

    def _trace_case(self, shape: Any, paths: Any, function: Any, case: Any, kwargs: Any) -> Path:
        with self._lock:
            rehearsal = Rehearsal(function, case, kwargs, self._memory, only_looking=True)
            path, guard = rehearsal.traced()
            if path.has_effects:
                raise Uncompilable("one case changes what the next would see. Return the numbers")
            if not paths:
                version = Version(guard, path, paths, rehearsal.seconds)
                self._keep(shape, [version, *self._shapes.get(shape, [])][:PATH_LIMIT])
        return path


def _fits(path: Path) -> bool:
    """Whether each of its variables still holds numbers, in the same shape."""
    try:
        return all(holds_numbers(variable.read()) for variable in path.variables)
    except TypeError:
        return False
