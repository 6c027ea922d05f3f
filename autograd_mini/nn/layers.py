"""Neuron, Layer and MLP: a unit, a row of units, and a stack of rows."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import pairwise
from math import isfinite
from random import Random, getrandbits
from typing import Any

from ..console import printable
from ..engine.arguments import finite, is_sequence, whole
from ..engine.functions import dots
from ..engine.labels import Part
from ..engine.modes import run_with
from ..engine.ops import Op
from ..engine.value import Value, record
from .activations import Activation, name_of, resolve, suitable_start
from .columns import entries, in_order
from .initialisers import Initialiser, constant, he, uniform, xavier
from .module import Module, label_parameter, labelled_later

Seed = int | Random | None
_UNCALLED: tuple[object, ...] = (uniform, constant, xavier, he)  # these make initialisers


class Neuron(Module):
    """activation(Σ w × input + b). To tie weights, put one Value in several `w` or `b`."""

    def __init__(
        self,
        inputs: int,
        activation: str | Activation = "sigmoid",
        *,
        init: Initialiser | None = None,
        seed: Seed = None,
        fan_out: int = 1,
    ) -> None:
        inputs, function = whole("the number of inputs", inputs, least=1), resolve(activation)
        init = suitable_start(function) if init is None else init
        if not callable(init) or init in _UNCALLED:
            raise TypeError(f"init must be like nn.uniform(0.3) or nn.xavier(), got {init!r}")
        start = [
            x if type(x) is float and isfinite(x) else finite("a starting weight", x)
            for x in init(_generator(seed), inputs, fan_out)
        ]
        if len(start) != inputs + 1:
            raise ValueError(f"init must give {inputs} weights and a bias, got {len(start)} in all")
        self.w = [Value(weight) for weight in start[:-1]]
        self.b = Value(start[-1])
        self._activation = function

    @property
    def activation(self) -> Activation:
        return self._activation

    @activation.setter
    def activation(self, activation: str | Activation) -> None:
        self._activation = resolve(activation)

    def forward(self, inputs: Any) -> Value:
        return _fire([self], [(*self.w, self.b)], in_order(inputs, self.column_names))[0]

    def _label(self, name: str, seen: set[int], layer: str = "") -> None:
        unit = name or "y"
        self._sum_label = Part(f"{unit}.sum", "sum", unit, layer or unit)
        self._output_label = Part(unit, "output", unit, layer or unit)
        for index, weight in enumerate((*self.w, self.b)):
            if isinstance(weight, Value) and id(weight) not in seen:
                seen.add(id(weight))
                text = f"{unit}.w{index}" if index < len(self.w) else f"{unit}.b"
                label_parameter(weight, text, unit, layer or unit)
        seen.add(id(self.w))
        super()._label(unit, seen)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self.w)}, {name_of(self._activation)})"


class Layer(Module):
    """Units that share their inputs. It gives a list of Values, or a Value if it has one unit."""

    def __init__(
        self,
        inputs: int,
        units: int,
        activation: str | Activation = "sigmoid",
        *,
        init: Initialiser | None = None,
        seed: Seed = None,
    ) -> None:
        units, random = whole("the number of units", units, least=1), _generator(seed)
        unit = partial(Neuron, inputs, activation, init=init, seed=random, fan_out=units)
        self.neurons: list[Neuron] = [run_with(labelled_later, True, unit) for _ in range(units)]

    def forward(self, inputs: Any) -> Any:
        inputs = in_order(inputs, self.column_names)
        rows = [(*neuron.w, neuron.b) for neuron in self.neurons if type(neuron) is Neuron]
        if len(rows) == len(self.neurons):
            outputs = _fire(self.neurons, rows, inputs)
        else:  # a user's own unit has a forward pass of its own
            inputs = entries(inputs) if is_sequence(inputs) else inputs
            outputs = [neuron(inputs) for neuron in self.neurons]
        return outputs[0] if len(outputs) == 1 else outputs

    def _label(self, name: str, seen: set[int], stem: str = "") -> None:
        """Units are `name[0]`, `name[1]` ..., or with a stem such as "h", `h0`, `h1` ..."""
        name, stem = name or "layer", stem if name else "y"
        for index, neuron in enumerate(self.neurons):
            unit = f"{stem}{index}" if stem else f"{name}[{index}]"
            if isinstance(neuron, Neuron) and id(neuron) not in seen:
                seen.add(id(neuron))
                neuron._label(unit if len(self.neurons) > 1 else stem or name, seen, name)
        super()._label(name, seen)

    def __repr__(self) -> str:
        units = [neuron for neuron in self.neurons if isinstance(neuron, Neuron)]
        inputs = "/".join(dict.fromkeys(str(len(unit.w)) for unit in units))
        kinds = "/".join(dict.fromkeys(name_of(unit.activation) for unit in units))
        return printable(f"{type(self).__name__}({inputs} → {len(self.neurons)}, {kinds})")


class MLP(Module):
    """Layers of the given sizes, each fed by the one before. `output` is the last's activation.

    >>> MLP(6, [2, 1], seed=0)
    MLP(Layer(6 → 2, sigmoid), Layer(2 → 1, sigmoid); 17 parameters)
    """

    def __init__(
        self,
        inputs: int,
        sizes: Iterable[int],
        activation: str | Activation = "sigmoid",
        output: str | Activation = "sigmoid",
        *,
        init: Initialiser | None = None,
        seed: Seed = None,
    ) -> None:
        if not isinstance(sizes, Iterable):
            raise TypeError(f"sizes lists the units in each layer, such as [4, 1]; got {sizes!r}")
        shapes, random = list(pairwise([inputs, *sizes])), _generator(seed)
        if not shapes:
            raise ValueError("an MLP needs at least one layer, but sizes is empty")
        functions = [resolve(activation)] * (len(shapes) - 1) + [resolve(output)]
        self.layers: list[Layer] = [
            run_with(labelled_later, True, Layer, *shape, function, init=init, seed=random)
            for shape, function in zip(shapes, functions, strict=True)
        ]

    def forward(self, inputs: Any) -> Any:
        inputs = in_order(inputs, self.column_names)
        for layer in self.layers:
            inputs = layer(inputs)
        return inputs

    def _label(self, name: str, seen: set[int]) -> None:
        prefix, hidden = f"{name}." if name else "", len(self.layers) - 1
        names = [("hidden", "h")] if hidden == 1 else [(f"h{n}", "") for n in range(hidden)]
        for layer, (title, stem) in zip(self.layers, [*names, ("output", "y")], strict=False):
            if isinstance(layer, Layer) and id(layer) not in seen:
                seen.add(id(layer))
                layer._label(prefix + title, seen, stem and prefix + stem)
        super()._label(name, seen)

    def __repr__(self) -> str:
        layers = ", ".join(map(repr, self.layers))
        return f"{type(self).__name__}({layers}; {len(self.parameters())} parameters)"


def _fire(neurons: Sequence[Neuron], rows: list[tuple[Value, ...]], inputs: Any) -> list[Value]:
    """Each neuron's output, given its row of weights. A bias is the weight from a constant 1."""
    xs = (*(inputs if type(inputs) is list else entries(inputs)), 1.0)
    if len(xs) != len(rows[0]):
        raise ValueError(
            f"unit {neurons[0]._output_label} takes {len(rows[0]) - 1} input(s), got {len(xs) - 1}"
            + (". One case is a list of numbers, and data is a list of cases." * (len(xs) == 2))
        )
    outputs = []
    for neuron, total in zip(neurons, dots(rows, xs)):  # noqa: B905
        if type(total) is not Value:  # every weight was fixed as a plain number
            total = Value(total)
        total.label = neuron._sum_label
        activation = neuron._activation
        if type(activation) is Op:  # the same as calling it, without the dispatch
            numbers = (total._data,)
            output = record(activation, activation.evaluate(numbers), (total,), numbers)
        elif not isinstance(output := activation(total), Value):
            output = Value(output)
        output.label = neuron._output_label
        outputs.append(output)
    return outputs


def _generator(seed: Seed) -> Random:
    if isinstance(seed, Random):
        return seed
    return Random(getrandbits(64) if seed is None else whole("seed", seed, least=0))
