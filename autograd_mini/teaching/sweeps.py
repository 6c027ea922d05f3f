"""Checks on backward() itself: its seed, its order, and what it does with larger graphs."""

import math
import re
import sys
from collections.abc import Callable
from dataclasses import replace
from random import Random

from .findings import TITLES, finding
from .operations import ADD, MULTIPLY, Operation
from .report import Finding
from .rules import Run
from .trial import Endless, Maker, Trial, close

SEEDED = "y.grad = 1.0; y.backward()"
_LEAVES: dict[str, float] = {"a": 2, "b": 3, "c": 4, "d": 5}
# Every slope is positive, so a gradient that is too large has counted something twice, and one
# that is too small has left something out. The last three defeat any depth- or breadth-first order.
_SHARED = [
    "h = a * b; y = h + h",
    "h = a * b; y = h * c + h",
    "h = a * b; y = h + h * c",
    "h = a * b; y = h * c + h * c",
    "h = a * b; y = h + h * c * d",
    "h = a * b; y = h * c * d + h",
    "h = a * b; k = h * c; y = (k + h) * (k * d + h)",
]
_REPEATS = 6  # the order of a set changes from one graph to the next


def seed(make: Maker, operations: list[Operation]) -> tuple[Finding | None, bool]:
    """A fault that spoils every operation alike, and whether seeding the root by hand mends it."""
    cases = [operation.cases()[0] for operation in operations]
    trials = [Trial(make, f"y = {source}", leaves) for source, leaves in cases]
    if not (failed := [trial for trial in trials if trial.failed]):
        return None, False
    first = failed[0]

    def every_gradient(is_: Callable[[float, float], float]) -> bool:
        return all(
            close(trial.read(name), is_(trial.right.read(name), trial.read("y")))
            for trial in trials
            for name in trial.leaves
        )

    start = "Begin backward() with self.grad = 1, since ∂y/∂y = 1."
    if len(failed) == len(trials):
        seeded = [Trial(make, f"y = {source}", leaves, SEEDED) for source, leaves in cases]
        if not all(trial.failed for trial in seeded):
            cause = f"Every gradient is a multiple of the root's, and that was not set. {start}"
            found = finding("seed", 2, first, cause)  # an exception, if the root's grad is None
            return replace(found, kind="seed", title=TITLES["seed"], cause=cause), True
        if first.error and all(type(trial.error) is type(first.error) for trial in trials):
            return finding("exception", 2, first, ""), False
        if first.read("y") == 0 and all(x.read("y") == 1 and x.read("a") == 0 for x in seeded):
            cause = (
                "y.grad is still 0, and no rule runs even if it is set beforehand. Is the body of "
                "backward() ever reached? Check its indentation."
            )
            return finding("unreached", 2, first, cause), False
        if every_gradient(lambda slope, root: slope * root):
            return finding("seed", 2, first, f"y.grad is {first.read('y'):g}. {start}"), False
    if len(trials) > 1 and every_gradient(lambda slope, root: 0):
        cause = "No rule has any effect. backward() must run each node's, the root's included."
        return finding("unreached", 2, first, cause), False
    if len(trials) > 1 and every_gradient(lambda slope, root: 2 * slope):
        cause = "Every gradient is doubled: backward() runs the root's rule twice."
        return finding("visited twice", 2, first, cause), False
    reused = Trial(make, "y = a * a", {"a": 3})
    if every_gradient(lambda slope, root: 1) and close(reused.read("a"), 1):
        cause = "Every node's grad is set to 1, as if it were the root. Seed only the root."
        return finding("seed", 2, first, cause), False
    return None, False


def direction(make: Maker, operation: Operation) -> Finding:
    """Why no gradient gets past the root's operands."""
    program = f"t = a {operation.name} b; y = t {operation.name} c"
    trial = Trial(make, program, _LEAVES, SEEDED)
    trial.lines.remove("y.grad = 1.0")
    # If t takes its turn too early, a gradient that is put there beforehand does get through.
    if Trial(make, program, _LEAVES, f"t.grad = 1.0; {SEEDED}").read("a") == 0:
        cause = (
            "t never passes its gradient on. backward() must go on to every node that y was "
            "computed from, so each result has to record its operands; and it must go from y "
            "towards the leaves, in reversed topological order."
        )
        return finding("unreached", 3, trial, cause, about="a.grad")
    cause = (
        "t took its turn before y had given it a gradient. The sweep must go from y towards the "
        "leaves: is the topological order reversed?"
    )
    return finding("order", 3, trial, cause, about="a.grad")


def reuse(run: Run, symbols: list[str]) -> Finding | None:
    """Graphs in which a result is used twice, made of whichever of + and * are sound."""

    def steadiest(programs: list[str]) -> Trial | None:
        """The first failure among those that a student is surest to see again."""
        if len(symbols) == 1:
            programs = [p.replace("+", symbols[0]).replace("*", symbols[0]) for p in programs]
        runs = [[run(program, _LEAVES) for _ in range(_REPEATS)] for program in programs]
        failures = max(([trial for trial in trials if trial.failed] for trials in runs), key=len)
        return failures[0] if failures else None

    if trial := steadiest(["y = a * b * c * d", "y = a * b + c * d", "y = d * (c * (a * b))"]):
        return _misordered(trial, 3, "a node")
    if trial := steadiest(_SHARED):
        return _misordered(trial, 4, "h")
    return None


def identity(run: Run, symbol: str) -> Finding | None:
    """Is a branch lost when, and only when, another node holds the same number?"""
    program = f"p = a {symbol} b; q = c {symbol} d; y = p {symbol} q"
    unlike, alike = (run(program, {"a": 2, "b": 5, "c": c, "d": d}) for c, d in [(3, 8), (5, 2)])
    if alike.error or all(map(alike.read, "abcd")) or not all(map(unlike.read, "abcd")):
        return None
    cause = (
        "p and q are two nodes that hold the same number, and one was skipped. Remember the nodes "
        "themselves, not their data, and leave __eq__ and __hash__ as they are."
    )
    # Which branch is lost may be chance. With the same leaves in both, the symptom is not.
    shared = run(f"p = a {symbol} b; q = b {symbol} a; y = p {symbol} q", _LEAVES)
    return finding("identity", 3, shared if shared.failed else alike, cause)


def _misordered(trial: Trial, grade: int, node: str) -> Finding:
    if any(trial.read(name) > trial.right.read(name) for name in trial.wrong()):
        cause = (
            f"Part of the gradient is counted again, because {node} passes its gradient on more "
            "than once. Keep a set of visited nodes, and let each take one turn."
        )
        return finding("visited twice", grade, trial, cause)
    cause = (
        f"Part of the gradient is lost, because {node} does not take its turn after all the nodes "
        "that use it. Sort topologically: list each node after its operands, then go through "
        "that list in reverse."
    )
    return finding("order", grade, trial, cause)


def leftovers(run: Run, symbol: str) -> Finding | None:
    """A second graph on the same leaves, as in the second step of training."""
    once = run(f"y = a {symbol} b", _LEAVES)
    again = run(f"x = a {symbol} b; x.backward(); y = a {symbol} c", _LEAVES)
    if once.failed or again.error or again.read("b") < 1.5 * once.read("b"):
        return None
    cause = (
        "y does not depend on b, yet y.backward() added to b.grad. A list of nodes outlives the "
        "call: is it a global, a class attribute or a default argument such as order=[]?"
    )
    return finding("leftovers", 2, again, cause, about="b.grad")


def mixtures(run: Run, operations: list[Operation]) -> Finding | None:
    """Random programs, shortest first, for whatever the other checks did not think of."""
    random = Random(0)
    programs = []
    if ADD in operations and MULTIPLY in operations:
        programs += ["t = a * b; u = t; t += c; y = t * u", "t = a * b; u = t; t *= c; y = t + u"]
    for length in [*range(2, 10)] * 6:
        names, lines = ["a", "b", "c"], []
        for name in [*"pqrstuvw"[: length - 1], "y"]:
            source, _ = random.choice(random.choice(operations + operations[:4]).cases())
            operands = {"a": names[-1], "b": random.choice(names)}
            if "b" in source.split() and random.random() < 0.5:
                operands = {"a": operands["b"], "b": operands["a"]}
            lines.append(f"{name} = " + re.sub(r"\b[ab]\b", r"{\g<0>}", source).format(**operands))
            names.append(name)
        programs.append("; ".join(lines))
    for program in sorted(programs, key=lambda program: program.count(";")):
        trial = run(program, {"a": 0.75, "b": -1.25, "c": 1.5})
        if trial.failed and _is_tame(trial.right):
            cause = (
                "Each operation is right alone, but not in this graph. Draw it with ag.draw(y), "
                "which marks the first wrong gradient."
            )
            if "u = t;" in program and trial.nodes.get("u") is trial.nodes.get("t"):
                cause = (
                    "u and t were one node, and it was changed in place. Remove __iadd__ and "
                    "__imul__, so that += and *= make a new node."
                )
            return finding("gradient", 6, trial, cause)
    return None


def _is_tame(right: Trial) -> bool:
    """Away from poles, kinks and large numbers, where engines may fairly differ."""
    values = [abs(right.read(name, "data")) for name in right.nodes]
    slopes = [abs(right.read(name)) for name in right.nodes]
    return all(0.01 < x < 20 for x in values) and all(x == 0 or 0.01 < x < 100 for x in slopes)


def remarks(make: Maker, symbol: str) -> list[str]:
    """Limits that an engine may have and still be right. micrograd has the first two."""
    found = []
    twice = Trial(make, f"y = a {symbol} b {symbol} c; y.backward()", _LEAVES)
    got, doubled = twice.read("a"), twice.right.read("a")
    if twice.error:
        found.append(f"a second backward() on one graph raises {type(twice.error).__name__}.")
    elif not close(got, doubled) and not close(got, doubled / 2):
        found.append(
            f"a second backward() on {twice.lines[0]} takes a.grad from {doubled / 2:g} to "
            f"{got:g}, not to {doubled:g}, because the inner nodes still hold their old gradients."
        )
    if hasattr(getattr(twice.nodes.get("a"), "grad", None), "backward"):
        found.append(
            "each .grad is itself a Value. Unless that is meant for second derivatives, a rule "
            "has used an operand where it should use the operand's .data."
        )
    depth = min(sys.getrecursionlimit(), 3000) + 100
    chain = f"y = a; for _ in range({depth}): y = y {symbol} b"
    deep = Trial(make, chain, {"a": 1, "b": 1}, patience=100 * depth)
    if isinstance(deep.error, RecursionError):
        found.append(
            f"a chain of {depth:,} operations raises RecursionError. To lift that limit on depth, "
            "sort the graph with a loop and a stack."
        )
    elif deep.error or not math.isclose(deep.read("a"), 1):
        found.append(f"a chain of {depth:,} operations is too deep for backward().")
    # No more turns than this, since a class may build each label from its operands' labels.
    program = f"y = a; for _ in range(14): y = y {symbol} y"
    doubling = Trial(make, program, {"a": 1}, patience=2**15)
    if isinstance(doubling.error, Endless):
        found.append(
            f"backward() follows every path, so y = y {symbol} y, 14 times over, takes 2 ** 14 "
            "steps. In topological order it would take 14."
        )
    return found
