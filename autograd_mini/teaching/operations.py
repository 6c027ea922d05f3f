"""The operations that check_engine looks for, where it tries them, and their rules in words."""

import re
from dataclasses import dataclass

Points = tuple[tuple[float, ...], ...]
# Small, but unlike enough that a wrong rule cannot agree with the right one at all of them.
_PAIRS = (2, 3), (-1.5, 4), (5, -0.5), (0, 3)
_ANY, _POSITIVE = ((2,), (-1.5,), (0.5,)), ((4,), (0.5,))
_EXPONENTS = (2, 3), (-3, 2), (4, 0.5), (2, -1), (0, 2), (3, 1), (3, 0)


@dataclass(frozen=True)
class Operation:
    name: str  # as `require` takes it
    method: str
    source: str  # a and b are Values, and n is a plain number
    rule: str
    points: Points = _ANY
    usual: bool = True  # so it is listed when it is not yet written

    @property
    def operands(self) -> list[str]:
        return re.findall(r"\b[ab]\b", self.source)

    @property
    def reflected(self) -> bool:
        return self.source.startswith("n ")

    @property
    def with_number(self) -> bool:
        """Whether this is an operator's second form, in which a number stands for a Value."""
        return self.reflected or (self.source.endswith(" n") and self.name != "**")

    def cases(self) -> list[tuple[str, dict[str, float]]]:
        """The expression and its leaves' numbers, at each point."""
        cases = []
        for point in self.points:
            number = f"{point[-1]:g}"
            source = re.sub(r"\bn\b", f"({number})" if point[-1] < 0 else number, self.source)
            cases.append((source, dict(zip(self.operands, point, strict=False))))
        return cases

    def __str__(self) -> str:
        return self.source if "(" not in self.source else self.name


def _operator(symbol: str, word: str, *rules: str) -> list[Operation]:
    return [
        Operation(symbol, f"__{word}__", f"a {symbol} b", rules[0], _PAIRS),
        Operation(symbol, f"__{word}__", f"a {symbol} n", rules[1], _PAIRS[:3]),
        Operation(symbol, f"__r{word}__", f"n {symbol} a", rules[2], _PAIRS[:3]),
    ]


def _function(name: str, rule: str, points: Points = _ANY, usual: bool = True) -> Operation:
    return Operation(name, name, f"a.{name}()", rule, points, usual)


OPERATIONS = [
    *_operator("+", "add", "1 for each operand", "1", "1"),
    *_operator("*", "mul", "b for a, and a for b", "n", "n"),
    Operation("neg", "__neg__", "-a", "−1"),
    *_operator("-", "sub", "1 for a, and −1 for b", "1", "−1"),
    Operation("**", "__pow__", "a ** n", "n × a ** (n − 1)", _EXPONENTS),
    Operation(
        "a ** b", "__pow__", "a ** b", "b × a ** (b − 1) for a, and y × log(a) for b",
        ((2, 3), (4, 0.5)), usual=False,
    ),
    Operation("n ** a", "__rpow__", "n ** a", "y × log(n)", ((3, 2), (0.5, 4)), usual=False),
    *_operator("/", "truediv", "1 / b for a, and −a / b² for b", "1 / n", "−n / a²"),
    _function("exp", "y itself"),
    _function("log", "1 / a", _POSITIVE),
    _function("tanh", "1 − y²"),
    _function("relu", "1 where a > 0, and 0 where a < 0"),
    _function("sigmoid", "y × (1 − y)"),
    _function("sqrt", "1 / (2 × y)", _POSITIVE, usual=False),
    _function("sin", "cos(a)", usual=False),
    _function("cos", "−sin(a)", usual=False),
    _function("tan", "1 + y²", usual=False),
    _function("atan", "1 / (1 + a²)", usual=False),
    _function("sinh", "cosh(a)", usual=False),
    _function("cosh", "sinh(a)", usual=False),
    _function("softplus", "sigmoid(a)", usual=False),
    Operation("abs", "__abs__", "abs(a)", "1 where a > 0, and −1 where a < 0", usual=False),
]  # fmt: skip
ADD, MULTIPLY = OPERATIONS[0], OPERATIONS[3]
