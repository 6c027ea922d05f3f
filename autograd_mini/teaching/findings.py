"""Turn a trial that went wrong into a Finding."""

from .operations import Operation
from .report import Finding, Kind
from .trial import Endless, Trial

TITLES: dict[Kind, str] = {
    "interface": "Not yet a Value",
    "exception": "An exception",
    "value": "A wrong value",
    "reflected": "A swapped reflected operator",
    "seed": "The root is not seeded with 1",
    "local rule": "A wrong local rule",
    "upstream": "The upstream gradient is missing",
    "unreached": "The gradient goes no further",
    "overwrite": "A gradient is overwritten, not accumulated",
    "order": "Nodes are visited in the wrong order",
    "visited twice": "A node is visited twice",
    "identity": "Equal numbers are taken for the same node",
    "leftovers": "An earlier graph is swept again",
    "gradient": "A wrong gradient",
}
# Words in an exception, and what they usually mean.
_ADVICE = {
    "object has no attribute 'data'": "An operand is not a Value. Wrap a plain number first: "
    "other = other if isinstance(other, Value) else Value(other).",
    "'NoneType' object is not callable": "A node's rule is None. Store the function itself, with "
    "no () after its name, and give leaves one that does nothing.",
    "unhashable type": "A class that defines __eq__ cannot go in a set. Remove __eq__, so that "
    "nodes are told apart by identity.",
    "recursion": "A method calls itself for ever. In __radd__, for example, other + self calls "
    "__radd__ again.",
    "by zero": "The right answer here is finite, so look for a formula that does not divide.",
    "object is not iterable": "A tuple of one operand needs its comma: (self,).",
    "NoneType": "Something is None: a gradient that should start at 0, or the result of a method "
    "with no return.",
}


def finding(
    kind: Kind,
    grade: int,
    trial: Trial,
    cause: str,
    operation: Operation | None = None,
    about: str = "",
    expected: float | None = None,
) -> Finding:
    """`about` is the number at fault, such as "y.data"; by default, the first wrong gradient."""
    if trial.error:
        got, advice = _exception(trial)
        cause = advice or (cause if kind == "interface" else "Run these lines to see it.")
        kind, wanted = "exception", "no error"
    else:
        about = about or f"{trial.wrong()[0]}.grad"
        name, field = about.split(".")
        wanted = f"{about} = {trial.right.read(name, field) if expected is None else expected:.6g}"
        number = trial.read(name, field)
        got = f"{number + 0.0:.6g}" if number == number else _described(trial.nodes[name], field)
    leaves = "; ".join(f"{name} = Value({float(x)})" for name, x in trial.leaves.items())
    code = "\n".join([leaves, *(line for line in trial.lines if line not in trial.leaves)])
    title = "An endless loop" if isinstance(trial.error, Endless) else TITLES[kind]
    operations = (str(operation),) if operation else ()
    return Finding(kind, grade, title, cause, code, wanted, got, operations)


def _exception(trial: Trial) -> tuple[str, str]:
    if isinstance(trial.error, Endless):
        return "a loop that does not end", "Check that each turn of the loop brings its end nearer."
    try:
        message = f"{type(trial.error).__name__}: {trial.error}"[:200].removesuffix(": ")
    except Exception:  # printing it calls the engine's own __repr__
        message = type(trial.error).__name__
    advice = [advice for words, advice in _ADVICE.items() if words in message][:1]
    place = [f"It was raised {trial.place()}."] * bool(trial.place())
    return message, " ".join(place + advice)


def _described(node: object, field: str) -> str:
    try:
        held = getattr(node, field)
    except Exception:
        return "None" if node is None else f"a {type(node).__name__} with no .{field}"
    return "nan" if type(held) is float else f"a {type(held).__name__}"
