"""check_engine: mark somebody's own Value class by how it behaves."""

from collections.abc import Iterable
from dataclasses import replace

from ..engine.arguments import one_of, whole
from . import rules, sweeps
from .findings import finding
from .operations import ADD, MULTIPLY, OPERATIONS, Operation
from .report import GRADES, Finding, Report
from .trial import Maker, Trial, close


def check_engine(cls: Maker, *, require: str | Iterable[str] = (), up_to: int = 6) -> Report:
    """Check a class with `cls(number)`, `.data`, `.grad` and `.backward()`, and say what is wrong.

    The report is true if the class passes. An operation that is not yet written is only listed,
    unless it is in `require`, such as "+ * ** tanh". `up_to` stops at one of the six grades:
    values, one operation, the chain rule, reuse, plain numbers, all together.

    >>> from autograd_mini import Value
    >>> check_engine(Value, require="+ * tanh").grade
    6
    """
    if not callable(cls):
        raise TypeError(f"check_engine takes the class itself, got a {type(cls).__name__}")
    one_of("up_to", whole("up_to", up_to), *range(1, len(GRADES) + 1))
    required = require.replace(",", " ").split() if isinstance(require, str) else list(require)
    for name in required:
        one_of("an operation", name, *dict.fromkeys(operation.name for operation in OPERATIONS))
    marking = _Marking(cls)
    marking.run(up_to)

    def due(operation: Operation) -> bool:
        return up_to >= 5 or not operation.with_number

    findings = [found for found in marking.findings() if found.grade <= up_to]
    if lacking := [o for o in marking.unwritten if o.name in required and due(o)]:
        cause = f"Write {', '.join(dict.fromkeys(map(marking.to_write, lacking)))}."
        grade = 5 if all(operation.with_number for operation in lacking) else 1
        names = tuple(map(str, lacking))
        findings.append(Finding("missing", grade, "Required but missing", cause, operations=names))
    return Report(
        getattr(cls, "__name__", "The engine"),
        up_to,
        tuple(sorted(findings, key=lambda found: found.grade)),
        checked=tuple(str(operation) for operation in marking.uses if due(operation)),
        missing=tuple(str(o) for o in marking.unwritten if o.usual and due(o)),
        remarks=tuple(marking.remarks),
    )


class _Marking:
    def __init__(self, make: Maker) -> None:
        self.make, self.then = make, "y.backward()"
        self.unwritten: list[Operation] = []
        self.absent: set[str] = set()  # the methods that it does not have
        self.uses: dict[Operation, set[str]] = {}  # the other methods that each one is built on
        self.faults: dict[Operation, list[Finding]] = {}
        self.general: list[Finding] = []  # those that are no one operation's
        self.remarks: list[str] = []

    def run(self, up_to: int) -> None:
        leaf = Trial(self.make, "a", {"a": 2.5}, then="")
        if not self._is_a_value(leaf):
            return
        self._values(type(leaf.nodes["a"]))
        if ADD not in self.uses and MULTIPLY not in self.uses:
            self._lacks(1, "Neither a + b nor a * b is written yet. Start with __add__.")
        elif up_to > 1 and self._sound(ADD, MULTIPLY) and self._starts(leaf) and self._rules():
            self._graphs(up_to)

    def findings(self) -> list[Finding]:
        """Each bug once, with the operations that have it, but not those that only inherit it."""
        merged: dict[object, Finding] = {}
        for operation, faults in self.faults.items():
            for found in faults:
                if self._inherits(operation, found):
                    continue
                own = found.kind in ("value", "reflected", "local rule")
                key = operation if own else (found.kind, found.kind == "exception" and found.got)
                if first := merged.get(key):
                    merged[key] = replace(first, operations=first.operations + found.operations)
                else:
                    merged[key] = replace(found, grade=5) if operation.with_number else found
        return self.general + list(merged.values())

    def to_write(self, operation: Operation) -> str:
        """a − b may be there, and fail only for want of −b."""
        name = operation.method
        return name if name in self.absent else f"what {name} still needs"

    def _inherits(self, operation: Operation, found: Finding) -> bool:
        """a − b, written as a + (−b), is not to blame for a fault in + or in the sweep."""
        if found.grade > 1 and self.uses[operation] and self.general:
            return any(other.kind != "seed" for other in self.general)
        order = list(self.faults)
        return any(
            (found.grade > 1 or theirs.grade == 1)
            and (found.kind == "exception" or theirs.kind != "exception")
            for other, faults in self.faults.items()
            if other.method in self.uses[operation] | {operation.method}
            # Of two that call each other, or two forms of one method, the first takes the blame.
            and not (
                operation.method in self.uses[other] | {other.method}
                and order.index(other) >= order.index(operation)
            )
            for theirs in faults
        )

    def _trial(self, program: str, leaves: dict[str, float]) -> Trial:
        return Trial(self.make, program, leaves, self.then)

    def _sound(self, *among: Operation) -> list[Operation]:
        return [o for o in among or self.uses if o in self.uses and not self.faults[o]]

    def _note(self, operation: Operation, found: Finding | None) -> None:
        self.faults[operation] += [found] if found else []

    def _lacks(self, grade: int, cause: str) -> None:
        self.general.append(Finding("missing", grade, "Not yet an engine", cause))

    def _is_a_value(self, leaf: Trial) -> bool:
        if leaf.error or not close(leaf.read("a", "data"), 2.5):
            cause = "Value(number) must work with no other argument, and keep the number in .data."
            self.general.append(finding("interface", 1, leaf, cause, about="a.data"))
        return not self.general

    def _values(self, cls: type) -> None:
        methods = {
            operation.method: getattr(cls, operation.method, None) for operation in OPERATIONS
        }
        absent = self.absent
        absent.update(name for name, method in methods.items() if not rules.is_written(method))
        codes = {name: getattr(method, "__code__", None) for name, method in methods.items()}
        for operation in OPERATIONS:
            cases = [] if operation.method in absent else operation.cases()
            trials = [
                Trial(self.make, f"y = {source}", leaves, then="") for source, leaves in cases
            ]
            called = {code for trial in trials for code in trial.called} - {codes[operation.method]}
            uses = {name for name, code in codes.items() if code in called}
            if not trials or uses & absent or rules.is_declined(trials[0], operation, absent):
                self.unwritten.append(operation)
            else:
                self.uses[operation], self.faults[operation] = uses, []
                self._note(operation, rules.value(operation, trials))
        for operation, uses in self.uses.items():
            forward = operation.method.replace("__r", "__")
            if operation.reflected and methods[forward] is methods[operation.method]:
                uses.add(forward)  # __radd__ = __add__
        self._excuse_numbers()

    def _excuse_numbers(self) -> None:
        """An engine that has made no start on plain numbers has not got them wrong."""
        if all(self.faults[o] and not o.reflected for o in self.uses if o.with_number):
            working = {operation.method for operation in self._sound()}
            for operation, faults in list(self.faults.items()):
                raises = faults and faults[0].kind == "exception"
                if raises and operation.source.endswith(" n") and operation.method in working:
                    del self.uses[operation], self.faults[operation]
                    self.unwritten = sorted([*self.unwritten, operation], key=OPERATIONS.index)

    def _starts(self, leaf: Trial) -> bool:
        """Whether backward() works well enough for the rules to be told apart."""
        simplest = self._sound(ADD, MULTIPLY)
        source, leaves = simplest[0].cases()[0]
        written = rules.is_written(getattr(type(leaf.nodes["a"]), "backward", None))
        if not written or isinstance(
            self._trial(f"y = {source}", leaves).error, NotImplementedError
        ):
            self._lacks(2, "backward() is not written yet.")
            return False
        if leaf.read("a") != 0:
            cause = "A new Value's .grad must be 0, since contributions are added to it."
            self.general.append(finding("interface", 2, leaf, cause, about="a.grad"))
            return False
        if found := sweeps.leftovers(self._trial, simplest[0].name):
            self.general.append(found)
            return False
        found, mended = sweeps.seed(self.make, simplest)
        self.general += [found] if found else []
        if mended:  # so that one run shows the engine's other bugs too
            self.then = sweeps.SEEDED
        return mended or not found

    def _rules(self) -> bool:
        """Check each operation's rule. False if no gradient gets beyond the root's operands."""
        for operation in self._sound():
            self._note(operation, rules.local_rule(self._trial, operation))
        if not (basic := self._sound(ADD, MULTIPLY)):
            return False
        if found := sweeps.identity(self._trial, basic[0].name):
            self.general.append(found)
            return False
        stops = {o: rules.reach(self._trial, o, basic[0]) for o in self._sound()}
        if all(found and "a = c" in found.code for o, found in stops.items() if not self.uses[o]):
            self.general.append(sweeps.direction(self.make, basic[0]))
            return False
        for operation, found in stops.items():
            self._note(operation, found)
        reached = self._sound()
        for operation in reached:
            self._note(operation, rules.accumulation(self._trial, operation, ADD in reached))
        outer = [MULTIPLY] if MULTIPLY in reached else self._sound(ADD)
        for operation in reached if outer else []:
            self._note(operation, rules.upstream(self._trial, operation, outer[0]))
        return True

    def _graphs(self, up_to: int) -> None:
        symbols = [operation.name for operation in self._sound(ADD, MULTIPLY)]
        if not symbols:
            return
        found = sweeps.reuse(self._trial, symbols)
        if up_to == len(GRADES) and not (found or self.general or any(self.faults.values())):
            found = sweeps.mixtures(self._trial, self._sound())
            self.remarks = [] if found else sweeps.remarks(self.make, symbols[0])
        self.general += [found] if found else []
