"""Making a model match a checkpoint: building one of our own, and filling in any."""

from contextlib import ExitStack
from operator import setitem
from typing import Any

from ..engine import arguments
from ..engine.value import Value
from ..nn.activations import ACTIVATIONS
from ..nn.embedding import Embedding
from ..nn.initialisers import constant
from ..nn.layers import MLP, Layer, Neuron
from ..nn.module import Module
from . import constants
from .description import Description, difference

BUILD_IT = "so build the model yourself and pass it: nn.load(path, model)"


def build(saved: dict[str, Any], weights: dict[str, Any]) -> Module:
    """A model with this shape, these ties and these weights fixed. `fill` gives it its numbers."""
    parts, ties, fixed = saved["parts"], saved["ties"], saved["fixed"]
    room = len(weights) + len(ties) + len(fixed)  # a small file makes no large model
    values: dict[str, Value] = {}
    modules: dict[str, Module] = {}

    def size(path: str, field: str, times: int = 1) -> int:
        count = parts[path].get(field)
        if type(count) not in (int, float) or not 1 <= count <= room / times or count % 1:
            raise ValueError(f"the {field} of {path or 'the model'!s:.80} cannot be {count!r:.60}")
        return int(count)

    def weight(name: str) -> Any:
        nonlocal room
        room -= 1
        return 0.0 if name in fixed else values.setdefault(ties.get(name, name), Value(0.0))

    def module(path: str) -> Module:
        if ties.get(path) in modules:
            return modules[ties[path]]
        part, stem = parts.get(path, {}), f"{path}." if path else ""
        kind, activation = part.get("type"), part.get("activation")
        new: Any
        if kind == "Neuron":
            if activation not in list(ACTIVATIONS):
                raise ValueError(f"its activation {activation!r:.80} is not ours, {BUILD_IT}")
            new = Neuron(1, activation, init=constant(0), seed=0)
            new.w = [weight(f"{stem}w[{n}]") for n in range(size(path, "inputs"))]
            new.b = weight(f"{stem}b")
        elif kind == "Embedding":
            new, tokens = Embedding(1, 1, seed=0), size(path, "tokens")
            columns = range(size(path, "size", tokens))
            new.table = [[weight(f"{stem}table[{t}][{n}]") for n in columns] for t in range(tokens)]
        elif kind == "Layer":
            new = object.__new__(Layer)
            new.neurons = [module(f"{stem}neurons[{n}]") for n in range(size(path, "units"))]
        elif kind == "MLP":
            new = object.__new__(MLP)
            new.layers = [module(f"{stem}layers[{n}]") for n in range(size(path, "layers"))]
        else:
            raise ValueError(f"{path or 'its model'!s:.80} is {kind!r:.60}, {BUILD_IT}")
        return modules.setdefault(path, new)

    model = module("")
    model.relabel()
    return model


def fill(model: Module, saved: dict[str, Any], weights: dict[str, Any]) -> None:
    """Give the model the file's numbers, or raise a ValueError if it would still differ."""
    ours, parameters = Description(model), dict(model.named_parameters())
    # Whether a weight is fixed or trained does not change what the model computes.
    numbers = saved["fixed"] | weights
    fixed = {path: numbers.pop(path) for path in [*saved["fixed"], *ours.fixed]
             if path in numbers and path not in parameters}  # fmt: skip
    with ExitStack() as undo:
        _set_fixed(ours, fixed, undo)
        for path in ours.ties | saved["ties"]:
            if (theirs := saved["ties"].get(path)) != ours.ties.get(path):
                first, where = (
                    (ours.ties[path], "here") if theirs is None else (theirs, "in the file")
                )
                raise ValueError(f"{path!s:.80} is tied to {first!s:.80} only {where}")
        arguments.require_names("weights", numbers, parameters)
        undo.callback(_set_weights, parameters, {name: p._data for name, p in parameters.items()})
        _set_weights(parameters, {name: arguments.number(numbers[name], name) for name in numbers})
        # Last, since an activation of the user's may read any of those numbers.
        if fault := difference(saved["parts"], ours.parts()):
            raise ValueError(
                f"this model would compute something else: {fault}. If you mean to take just the "
                'weights, pass the file\'s "weights" to model.load_state_dict.'
            )
        undo.pop_all()


def _set_weights(parameters: dict[str, Value], numbers: dict[str, float]) -> None:
    for name, parameter in parameters.items():
        parameter.data = numbers[name]


def _set_fixed(ours: Description, fixed: dict[str, Any], undo: ExitStack) -> None:
    with_attributes = set(map(id, ours.holders.values()))
    for path, (holder, _) in ours.places.items():
        if path not in fixed and id(holder) not in with_attributes:
            raise ValueError(f"the weights do not fit: {path} is missing")
    for path, encoded in fixed.items():
        item = constants.decode(encoded, path)
        if path in ours.weights:
            item = arguments.number(item, path)
        if path in ours.places:
            holder, key = ours.places[path]
            holder = vars(holder) if id(holder) in with_attributes else holder
            if isinstance(holder, (list, dict)):
                undo.callback(setitem, holder, key, holder[key])
                holder[key] = item
            elif encoded != ours.fixed[path]:
                raise ValueError(f"{path} is not as in the file, and its holder cannot be changed")
            continue
        stem, _, name = path.rpartition(".")
        if stem not in ours.holders or not name.isidentifier():
            raise ValueError(f"the weights do not fit: {path!r:.80} is unexpected")
        holder = ours.holders[stem]
        # An attribute that the saved model gained later. Methods and Module's own are not data.
        if not hasattr(Module, name) and constants.is_constant(getattr(holder, name, None)):
            undo.callback(vars(holder).pop, name, None)
            vars(holder)[name] = item
