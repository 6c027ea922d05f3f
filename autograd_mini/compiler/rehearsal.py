"""Run a call uncompiled, to learn what it touches, and to check its trace against."""

import math
from collections.abc import Callable, Sequence
from itertools import combinations
from time import perf_counter
from timeit import repeat
from traceback import walk_tb
from typing import Any

import numpy as np

from ..derivatives import trees
from ..engine import floats
from ..engine.graph import clock, topological_order
from ..engine.value import Value
from .hooks import PASS_THEM
from .paths import Path, is_setting, names_of, output
from .places import Cells, Draws, Extras, Place, Slot
from .reach import Reach
from .standins import is_ours
from .state import Guard, Saved, holds_numbers
from .tracing import ANOTHER_THREAD, Observer, TooLarge, Uncompilable


class Memory:
    """What the rehearsals of one function have taught us."""

    def __init__(self) -> None:
        self.variables: dict[Any, Slot] = {}  # the slots whose numbers have been seen to change
        self.fixed: dict[Any, str] = {}  # those that it cannot take as traced numbers, and why
        self.tests_types = False  # whether an int and a float need traces of their own
        self.as_values: tuple[type, ...] = ()  # the arguments on which it calls a Value's methods

    def learn(self, changes: Sequence[Place]) -> list[Place]:
        """Make variables of the places that changed, and list those for which that cannot be."""
        left = []
        for place in changes:
            slot = place.owner
            if slot and slot.identity not in self.fixed and holds_numbers(slot.read()):
                self.variables[slot.identity] = slot
            else:
                left.append(place)
        return left

    def complaint(self, place: Place) -> str:
        """Why a place that `learn` has listed stands in the way."""
        usual = f"{place.name} keeps changing. Keep it, and change only the numbers in it"
        return self.fixed.get(place.owner and place.owner.identity, usual)

    def call(self, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        if self.as_values:
            leaves, structure = trees.flatten((args, kwargs))
            wanted = [isinstance(x, self.as_values) and type(x) is not bool for x in leaves]
            nodes = [
                Value(x) if is_wanted else x for x, is_wanted in zip(leaves, wanted, strict=True)
            ]
            args, kwargs = trees.unflatten(structure, nodes)
        return function(*args, **kwargs)


class Rehearsal:
    """One real call, with real effects, which any error of ours takes back.

    With `only_looking`, they are taken back in any case, and the call is stopped before it prints.
    """

    def __init__(
        self, function: Any, args: Any, kwargs: Any, memory: Memory, only_looking: bool = False
    ) -> None:
        self._call, self._memory = (function, args, kwargs), memory
        self._only_looking, self._reach = only_looking, Reach()
        self._reach.follow(getattr(function, "__name__", "the function"), function)
        self._leaves = trees.flatten((args, kwargs))[0]
        for leaf, name in zip(self._leaves, names_of(args, kwargs), strict=True):
            if is_setting(leaf):
                self._reach.follow(getattr(leaf, "__name__", type(leaf).__name__), leaf)
            elif not floats.is_real(leaf):
                raise TypeError(
                    f"jit takes numbers, and lists, tuples, dicts and arrays of them, but {name} "
                    f"is a {type(leaf).__name__}. Bind it with a lambda or functools.partial."
                )
        self._watched = self._reach.places[:]  # the arguments are saved too, but need no guard
        self._reach.follow("args", (*args, *kwargs.values()))
        self._obstacle = ""
        if self._reach.obstacle:
            self._notice(self._reach.obstacle)
        self._before, self.start = Saved(self._reach), next(clock)
        self.result = self._run_as_it_needs()

    def _run_as_it_needs(self) -> Any:
        """A function that calls x.tanh() or gradients(y, [x]) needs Values in place of floats."""
        memory, errors = self._memory, list[BaseException]()
        known = memory.as_values
        for kinds in (known, (float, np.floating), (float, int, np.number)):
            memory.as_values = kinds
            try:
                return Observer(self._notice).run(self._timed)
            except (Exception, Uncompilable) as error:
                # The function's own `raise` leaves things as it would uncompiled.
                if self._only_looking or _wanted_a_value(error) or _is_ours(error):
                    self._before.restore()
                errors.append(error)
                if not _wanted_a_value(error):
                    break
        memory.as_values = known
        raise errors[-1] if isinstance(errors[-1], (Uncompilable, TooLarge)) else errors[0]

    def _timed(self) -> Any:
        started = perf_counter()
        with floats.quietly():  # compiled calls will not warn of inf or NaN either
            result = self._memory.call(*self._call)
        self.seconds = perf_counter() - started
        return result

    def _notice(self, reason: str) -> None:
        self._obstacle = reason
        if self._only_looking:
            raise Uncompilable(reason)

    def builds_a_graph(self) -> bool:
        """Whether it was given Values, and did nothing but return more."""
        return (
            any(isinstance(leaf, Value) for leaf in self._leaves)
            and any(isinstance(leaf, Value) for leaf in trees.flatten(self.result)[0])
            and all(x._data is data and x._grad is grad for x, data, grad in self._before.values)
        )

    def numbers(self) -> list[float]:
        return _numbers(trees.flatten(self.result)[0])

    def traced(self) -> tuple[Path, Guard]:
        """The trace of the same call, once it is seen to do the same, and the state that it needs.

        Raises Uncompilable if compiled code could not be relied on to do what the call did.
        """
        after = self._before if self._only_looking else Saved(self._reach)
        try:
            for leaf in trees.flatten(self.result)[0]:
                output(leaf)
            path = self._checked_path()
            return path, self._guard(path)
        except Exception:
            after = self._before
            raise
        finally:
            after.restore()

    def _checked_path(self) -> Path:
        written = self._require_repeatable()
        expected = self._outcome(self.result, self._variables())
        self._before.restore()
        slots = self._variables()
        try:
            path = Path(*self._call, slots, self._memory.as_values)
        except TooLarge:
            raise
        except Exception as error:
            # It may be only the numbers that it reads that cannot be traced, as in math.sqrt(lr).
            if read := [slot for slot in slots if slot.identity not in written]:
                reason = f"{read[0].name} changes, and {error}"
                self._memory.fixed |= {slot.identity: reason for slot in read}
                raise Uncompilable(reason) from None
            if _is_ours(error) and isinstance(error, TypeError):
                raise  # it says what to write instead
            raise Uncompilable(f"tracing it raises {error!r}") from None
        values = self._reach.values
        if changes := self._before.changes():
            self._memory.learn(changes)
            raise Uncompilable(f"it changes {changes[0].name}. Do that outside")
        if any(id(value) in values for value in topological_order(path.strays)):
            raise Uncompilable(ANOTHER_THREAD)
        if not all(id(value) in values for value in path.assigned):
            raise Uncompilable("it changes a Value that a library holds. Keep it in a list instead")
        got = self._outcome(path.result(path.apply(path.traced_numbers[:])), slots)
        self._before.restore()
        if got[1] != expected[1] or not self._agree(got[0], expected[0]):
            raise Uncompilable(
                "its trace gave other numbers than the function itself. It may test an argument's "
                "type, or use something that changes unseen, such as the clock"
            )
        self._memory.tests_types |= path.saw_types or bool(self._reach.names & {"type", "dtype"})
        return path

    def reaches(self, item: Any, *names: str) -> bool:
        """Whether the function can reach this object, and its code has one of any names given."""
        is_seen = any(seen is item for seen in self._reach.seen.values())
        return is_seen and not (names and self._reach.names.isdisjoint(names))

    def require_no_changes(self) -> None:
        """Check another trace of the same function, made since this one."""
        if changes := self._before.changes():
            self._before.restore()
            verb = "draws random numbers from" if isinstance(changes[0], Draws) else "changes"
            raise Uncompilable(f"it {verb} {changes[0].name}")

    def _require_repeatable(self) -> set[Any]:
        """The call may change only numbers. Their slots become variables, and are listed."""
        watched = set(self._watched)
        changes = [place for place in self._before.changes() if place in watched]
        for place in changes:
            if isinstance(place, Draws):
                raise Uncompilable(f"it draws random numbers from {place.name}. {PASS_THEM}")
        if self._obstacle:
            raise Uncompilable(self._obstacle)
        for place in changes:
            old, new = self._before.readings[place], place.read()
            is_alike = holds_numbers(old) and trees.flatten(old)[1] == trees.flatten(new)[1]
            if not is_alike or not place.owner or self._memory.learn([place]):
                raise Uncompilable(
                    f"it changes {place.name}. Return the numbers, and do that outside"
                )
        # Each variable is traced as a copy, which would not see what is stored through another.
        contents = [place for place in changes if not isinstance(place, Slot)]
        arrays = [place for place in contents if isinstance(place, Cells)]
        if len({id(place.holder) for place in contents}) < len(contents) or any(
            np.may_share_memory(a.holder, b.holder) for a, b in combinations(arrays, 2)
        ):
            raise Uncompilable(f"it changes {contents[0].name}, which has two names. Use only one")
        if rounding := [place.name for place in arrays if place.holder.dtype.itemsize < 8]:
            raise Uncompilable(f"it stores numbers in {rounding[0]}. Make that array float64")
        return {place.owner.identity for place in changes if place.owner}

    def _variables(self) -> list[Slot]:
        wanted = self._memory.variables.keys() - self._memory.fixed.keys()
        slots = [place for place in self._watched if isinstance(place, Slot)]
        return [slot for slot in slots if slot.identity in wanted and holds_numbers(slot.read())]

    def _guard(self, path: Path) -> Guard:
        variables = {variable.slot for variable in path.variables}
        places = [place for place in self._watched if place.owner not in variables]
        if not self._reach.names & {"getattr", "hasattr"}:
            places = [place for place in places if not isinstance(place, Extras)]
        guard = Guard((place, self._before.readings[place]) for place in places)
        checking = min(repeat(guard.holds, number=1, repeat=3))
        if checking > 2 * self.seconds + 2e-4 and not self._only_looking:
            raise Uncompilable(
                "checking the data that it can reach takes longer than running it. Pass it just "
                "the numbers that it needs"
            )
        return guard

    def _outcome(self, result: Any, slots: list[Slot]) -> tuple[list[float], Any]:
        """Every number that the call gave or may have stored, and the shape of its result."""
        leaves, structure = trees.flatten(result)
        numbers = _numbers(leaves + trees.flatten([slot.read() for slot in slots])[0])
        values = self._reach.values.values()
        return numbers + [x._data for x in values] + [x._grad for x in values], structure

    def _agree(self, got: list[float], expected: list[float]) -> bool:
        """To rounding. That is coarser in float32, and large beside a result that cancels to 0."""
        seen = [*self._reach.seen.values(), *self._leaves]
        kinds: set[Any] = {x.dtype for x in seen if isinstance(x, (np.ndarray, np.generic))}
        tolerance = max([1e-9, *[1000 * float(np.finfo(x).eps) for x in kinds if x.kind == "f"]])
        given = [x for x in self._leaves if isinstance(x, float)]
        scale = max(filter(math.isfinite, map(abs, [*expected, *given, 1.0])))
        return len(got) == len(expected) and bool(
            np.allclose(got, expected, tolerance, tolerance * scale, equal_nan=True)
        )


def _numbers(leaves: list[Any]) -> list[float]:
    return [y._data if isinstance(y, Value) else float(0 if y is None else y) for y in leaves]


def _is_ours(error: BaseException) -> bool:
    return is_ours(list(walk_tb(error.__traceback__))[-1][0])


def _wanted_a_value(error: BaseException) -> bool:
    if isinstance(error, AttributeError):
        return floats.is_real(error.obj) and hasattr(Value, str(error.name))
    return isinstance(error, TypeError) and "to be a Value" in str(error)
