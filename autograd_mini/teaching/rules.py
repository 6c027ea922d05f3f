"""Checks on one operation at a time: its value, its local rule, and how it passes gradient on.

Each check uses only what has passed already, so that a failure has one likely cause.
"""

import dis
import re
from collections.abc import Callable
from typing import Any

from .findings import finding
from .operations import OPERATIONS, Operation
from .report import Finding
from .trial import Trial, close

Run = Callable[[str, dict[str, float]], Trial]
_DOES_NOTHING = {"NOP", "LOAD_CONST", *(step.opname for step in dis.get_instructions(lambda: None))}


def is_written(method: Any) -> bool:
    """False for no method, or for one whose body is only `pass`."""
    if not hasattr(method, "__code__"):
        return method is not None
    return not {step.opname for step in dis.get_instructions(method.__code__)} <= _DOES_NOTHING


def is_declined(trial: Trial, operation: Operation, absent: set[str]) -> bool:
    """Whether the engine has no such form yet, or builds it from a method that is `absent`."""
    if isinstance(trial.error, NotImplementedError):
        return True
    if operation.name == "a ** b":  # most engines take only a number as the exponent
        return bool(trial.error) or trial.read("y", "data") != trial.read("y", "data")
    if isinstance(trial.error, AttributeError):
        return trial.error.name in absent and type(trial.error.obj) is type(trial.nodes.get("a"))
    if type(trial.error) is not TypeError:
        return False
    if not trial.place():  # the method returned NotImplemented
        return "unsupported operand" in str(trial.error)
    # Python names the operator that it could not find: a / b, written as a * b ** -1, needs **.
    own = re.escape(type(trial.nodes.get("a")).__name__)
    return any(
        re.search(
            rf"unary -: '{own}'"
            if other.name == "neg"
            else rf"for {re.escape(other.source.split()[1])}( or pow\(\))?: "
            + (rf"'\w+' and '{own}'" if other.reflected else f"'{own}'"),
            str(trial.error),
        )
        for other in OPERATIONS
        if other.method in absent and "(" not in other.source
        # a ** n has no need of n ** a. There, an operand was used in place of its data.
        if operation.method.replace("__", "__r", 1) != other.method != operation.method
    )


def value(operation: Operation, trials: list[Trial]) -> Finding | None:
    for trial in trials:
        got = trial.read("y", "data")
        if trial.error or got != got:
            cause = f"{operation.method} must return a new Value, with a plain number as its data."
            return finding("value", 1, trial, cause, operation, "y.data")
        for name, number in trial.leaves.items():
            if not close(trial.read(name, "data"), number):
                cause = f"{operation.method} changes its operand. It must make a new Value."
                return finding("value", 1, trial, cause, operation, f"{name}.data")
        if close(got, trial.right.read("y", "data")):
            continue
        if operation.reflected:
            left, symbol, _ = trial.lines[0].removeprefix("y = ").split()
            if close(got, eval(f"a {symbol} {left}", dict(trial.leaves))):
                cause = (
                    f"That is a {symbol} {left}. Python turns {left} {symbol} a into "
                    f"a.{operation.method}({left}), so there self is the operand on the right."
                )
                return finding("reflected", 1, trial, cause, operation, "y.data")
        cause = f"The forward computation in {operation.method} is wrong."
        return finding("value", 1, trial, cause, operation, "y.data")
    return None


def local_rule(run: Run, operation: Operation) -> Finding | None:
    trials = [run(f"y = {source}", leaves) for source, leaves in operation.cases()]
    if not (failed := [trial for trial in trials if trial.failed]):
        return None
    cause = f"The local derivative of y = {operation.source} is {operation.rule}."
    if not any(trial.error for trial in trials):
        cause += _slip(trials, failed[0].wrong()[0])
    return finding("local rule", 2, failed[0], cause, operation)


def _slip(trials: list[Trial], name: str) -> str:
    """A sentence on the slip that would explain this leaf's gradient at every point, if any."""
    other = "b" if name == "a" else "a"
    slips: dict[str, Callable[[float, Trial], float]] = {
        f"Nothing reaches {name}: is the rule attached to the result, and does it update "
        f"{name}.grad from the result's grad?": lambda slope, trial: 0,
        "Yours has the wrong sign.": lambda slope, trial: -slope,
        "Yours gives each operand the other's.": lambda slope, trial: trial.right.read(other),
        "Yours is applied twice.": lambda slope, trial: 2 * slope,
        "Yours hands on the result's grad as it is.": lambda slope, trial: 1,
        "Yours adds the result's grad to it, but should multiply.": lambda slope, trial: slope + 1,
        "Yours multiplies it by the result's data, not by the result's grad.": (
            lambda slope, trial: slope * trial.read("y", "data")
        ),
    }
    for sentence, slip in slips.items():
        if all(close(trial.read(name), slip(trial.right.read(name), trial)) for trial in trials):
            return f" {sentence}"
    return ""


def reach(run: Run, operation: Operation, inner: Operation) -> Finding | None:
    """Does the sweep go on through each operand, when that is itself a result?"""
    source, leaves = operation.cases()[0]
    for name in operation.operands:
        start = leaves[name] - 1 if inner.name == "+" else leaves[name] / 2
        program = f"{name} = c {inner.name} d; y = {source}"
        given = {x: number for x, number in leaves.items() if x != name}
        trial = run(program, given | {"c": start, "d": 1 if inner.name == "+" else 2})
        if trial.error or trial.read("c") == 0:
            cause = (
                f"{name} never passes its gradient on, so backward() does not find it. Record "
                "every operand on the result, and follow each one."
            )
            return finding("unreached", 3, trial, cause, operation, "c.grad")
    return None


def upstream(run: Run, operation: Operation, outer: Operation) -> Finding | None:
    """Is the local derivative multiplied by a gradient other than the root's 1?"""
    for source, leaves in operation.cases()[:2]:
        for factor in (5, -3):
            last = "t * c" if outer.name == "*" else "t + t"
            trial = run(f"t = {source}; y = {last}", leaves | {"c": factor})
            if not trial.failed:
                continue
            name, sent = (trial.wrong() or ["a"])[0], trial.right.read("t")
            if close(trial.read(name) * sent, trial.right.read(name)):
                cause = (
                    f"That is the local derivative alone. The chain rule multiplies it by the "
                    f"gradient that arrives from above, here t.grad = {sent:g}: use the result's "
                    "grad (out.grad) in the rule."
                )
                return finding("upstream", 3, trial, cause, operation)
            if outer.name == "*":  # t + t could also go wrong in the sweep, which is checked later
                cause = (
                    f"The rule is right when the result's grad is 1, but here t.grad = {sent:g}. "
                    "The whole of the local derivative must be multiplied by the upstream "
                    "gradient, once: check the brackets."
                )
                return finding("upstream", 3, trial, cause, operation)
    return None


def accumulation(run: Run, operation: Operation, can_add: bool) -> Finding | None:
    """Does a leaf that is used twice get both contributions?"""
    source, leaves = operation.cases()[0]
    alone = run(f"y = {source}", leaves).nodes
    if alone.get("y") is alone.get("a"):  # as relu may, it hands back its operand and has no rule
        return None
    # The + is the root, so it writes first, and it is this operation that must not overwrite.
    apart = [run(f"y = ({source}) + {name}", leaves) for name in operation.operands if can_add]
    twice = (
        [run(f"y = a {operation.name} a", {"a": 3})] if source == f"a {operation.name} b" else []
    )
    if not (failed := [trial for trial in twice + apart if trial.failed]):
        return None
    name = (failed[0].wrong() or ["a"])[0]
    cause = (
        f"{name} is used twice, so its gradient is the sum of two contributions, but only one is "
        "kept. Write += where the rule has =."
    )
    if apart and not any(trial.failed for trial in apart):
        cause = (
            "Both operands are the same node, and it needs a contribution for each. A set or a "
            "dict of operands holds it only once; and each contribution needs its own +=."
        )
    return finding("overwrite", 4, failed[0], cause, operation)
