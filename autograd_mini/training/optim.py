"""Update rules: how a weight moves, given its gradient.

Each rule is one function in plain arithmetic, so it runs on floats and can be traced on Values.
"""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import repeat
from typing import Any, ClassVar

from ..engine import floats
from ..engine.arguments import finite
from ..engine.graph import UNREACHED
from ..engine.modes import tracing
from ..engine.ops import sqrt
from ..engine.value import Value
from . import slips

Snapshot = tuple[list[float], list[list[float]], int]  # the weights, their state, and the steps


class Optimizer:
    """Applies `update` to each parameter. Settings are attributes and may change at any time."""

    state_size: ClassVar[int] = 0  # how many numbers the rule remembers for each weight
    # Settings that lie in [0, bound). Any other may be any finite number.
    bounds: ClassVar[dict[str, float]] = {"lr": math.inf, "weight_decay": 1.0}
    _setting_names: tuple[str, ...] = ()
    _unwatched = ("_watch",)  # a compiled step does not read it
    lr: float

    def __init__(self, parameters: Iterable[Value], **settings: float) -> None:
        if not isinstance(parameters, Iterable):
            raise TypeError("an optimiser takes a list of Values, such as model.parameters()")
        listed = list(parameters)
        for index, parameter in enumerate(listed):
            if not isinstance(parameter, Value):
                raise TypeError(f"parameter {index} is a {type(parameter).__name__}, not a Value")
            if parameter.op is not None:
                raise ValueError(
                    f"parameter {index} is the result of {parameter.op}, so changing it would "
                    "change nothing it came from. Make it a leaf with .detach()."
                )
        if not listed:
            raise ValueError("an optimiser needs at least one parameter, got none")
        self.parameters = list(dict.fromkeys(listed))  # a tied weight moves once
        owner = getattr(parameters, "owner", None)
        has_all = owner is not None and set(owner.parameters()) == set(listed)
        self._watch = slips.Watch(owner if has_all else None)
        slips.optimizers.add(self)
        self.state = [[0.0] * self.state_size for _ in self.parameters]
        self.steps = 0
        self._setting_names = tuple(settings)
        for name, setting in settings.items():
            setattr(self, name, setting)

    @staticmethod
    def update(*arguments: Any, **settings: Any) -> tuple[Any, list[Any]]:
        """(weight, gradient, state, step, **settings) -> (weight, state). Steps count from 1."""
        raise NotImplementedError("an Optimizer subclass defines update()")

    def settings(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in self._setting_names}

    def step(self) -> None:
        """Move every parameter once, by its `.grad`."""
        parameters = self.parameters
        if tracing.get():  # the compiler follows `.data` and `.grad`, which are slower to reach
            moved = self._moved([p.data for p in parameters], [p.grad for p in parameters])
            weights = [weight for weight, _ in moved]
        else:
            gradients = [p._grad for p in parameters]
            self._watch.before_step(parameters, gradients)
            moved = self._moved([p._data for p in parameters], gradients)
            weights = [float(weight) for weight, _ in moved]
        self.restore((weights, [state for _, state in moved], self.steps + 1))

    def _moved(self, weights: list[Any], gradients: list[Any]) -> list[tuple[Any, list[Any]]]:
        update, settings, step = self.update, self.settings(), self.steps + 1.0
        if len(self.state) != len(weights):
            raise ValueError("the optimiser's list of parameters has changed: make it again")
        code = getattr(update, "__code__", None)
        if code and code.co_varnames[4 : code.co_argcount] == self._setting_names:
            rest = map(repeat, [step, *settings.values()])  # by position is twice as fast
            return list(map(update, weights, gradients, self.state, *rest))
        return list(map(partial(update, **settings), weights, gradients, self.state, repeat(step)))

    def zero_grad(self) -> None:
        if tracing.get():
            for parameter in self.parameters:
                parameter.grad = UNREACHED
        else:
            for parameter in self.parameters:
                parameter._grad = UNREACHED

    def newcomers(self) -> set[Value]:
        """Weights that the model has gained since this optimiser was given all that it had."""
        now = () if self._watch.model is None else self._watch.model.parameters()
        return set(now).difference(self.parameters)

    def snapshot(self) -> Snapshot:
        """Where training stands. Rules return new state lists, so the old ones need no copying."""
        return [parameter._data for parameter in self.parameters], self.state[:], self.steps

    def restore(self, snapshot: Snapshot) -> None:
        """Set the weights, state and step count together, even if Ctrl-C arrives midway."""
        try:
            self._write(*snapshot)
        except KeyboardInterrupt:
            self._write(*snapshot)
            raise

    def _write(self, weights: list[float], state: list[list[float]], steps: int) -> None:
        pairs = zip(self.parameters, weights, strict=True)
        if tracing.get():
            for parameter, weight in pairs:
                parameter.data = weight
        else:
            for parameter, weight in pairs:
                parameter._data = weight
        self.state[:], self.steps = state, steps

    def checked(self, name: str, setting: Any) -> float:
        """A setting as a float, or an error if it is out of range."""
        number: float = setting if tracing.get() else finite(name, setting)
        if name in self.bounds and not 0 <= setting < self.bounds[name]:
            raise ValueError(f"{name} must lie in [0, {self.bounds[name]:g}), got {setting}")
        return number

    def __setattr__(self, name: str, item: Any) -> None:
        known = (*self._setting_names, "steps")
        if type(self) in (SGD, Adam) and floats.is_real(item) and name not in known:
            raise AttributeError(f"{self!r} has no setting called {name!r}")
        super().__setattr__(name, self.checked(name, item) if name in self._setting_names else item)

    def __repr__(self) -> str:
        settings = "".join(f", {name}={setting!r}" for name, setting in self.settings().items())
        return f"{type(self).__name__}({len(self.parameters)} parameters{settings})"


class SGD(Optimizer):
    """Gradient descent as in the 1986 paper: Δw(t) = −lr × gradient + momentum × Δw(t − 1).

    After each update, every weight shrinks by the fraction `weight_decay`.
    """

    state_size = 1
    bounds = Optimizer.bounds | {"momentum": 1.0}
    momentum: float
    weight_decay: float

    def __init__(
        self,
        parameters: Iterable[Value],
        lr: float = 0.1,
        momentum: float = 0.0,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(parameters, lr=lr, momentum=momentum, weight_decay=weight_decay)

    @staticmethod
    def update(
        weight: Any, gradient: Any, state: Sequence[Any], step: Any,
        lr: Any, momentum: Any, weight_decay: Any,
    ) -> tuple[Any, list[Any]]:  # fmt: skip
        change = momentum * state[0] - lr * gradient
        return (weight + change) * (1.0 - weight_decay), [change]


class Adam(Optimizer):
    """Kingma and Ba's Adam: the running mean of the gradient, over the root of that of its square.

    After each update, every weight shrinks by the fraction `weight_decay`, whatever `lr` is.
    """

    state_size = 2
    bounds = Optimizer.bounds | {"beta1": 1.0, "beta2": 1.0}
    beta1: float
    beta2: float
    eps: float
    weight_decay: float

    def __init__(
        self,
        parameters: Iterable[Value],
        lr: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        eps: float = 1e-8,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(
            parameters, lr=lr, beta1=beta1, beta2=beta2, eps=eps, weight_decay=weight_decay
        )

    @staticmethod
    def update(
        weight: Any, gradient: Any, state: Sequence[Any], step: Any,
        lr: Any, beta1: Any, beta2: Any, eps: Any, weight_decay: Any,
    ) -> tuple[Any, list[Any]]:  # fmt: skip
        mean = beta1 * state[0] + (1.0 - beta1) * gradient
        square = beta2 * state[1] + (1.0 - beta2) * (gradient * gradient)
        # Both averages start at 0, and dividing by 1 - beta^step takes that bias out.
        rate = lr / (1.0 - beta1**step)
        size = sqrt(square * (1.0 / (1.0 - beta2**step)))
        return (weight - rate * mean / (size + eps)) * (1.0 - weight_decay), [mean, square]

    def checked(self, name: str, setting: Any) -> float:
        number = super().checked(name, setting)
        if name == "eps" and number <= 0:
            raise ValueError(f"eps must be above 0, or a zero gradient gives 0 / 0; got {setting}")
        return number
