"""Saving and loading a model and its optimiser as JSON. docs/checkpoints.md gives the format."""

import json
import os
from pathlib import Path
from typing import Any, overload

from .. import files
from ..engine import arguments
from ..nn.module import Module
from . import rebuilding
from .defaults import SlowingAdam
from .description import Description
from .optim import Optimizer

FORMAT = "autograd_mini checkpoint"
VERSION = 2
FilePath = str | os.PathLike[str]


def save(path: FilePath, model: Module, optimizer: Optimizer | None = None) -> None:
    """Write a checkpoint. If anything goes wrong, a file already at `path` stays as it was."""
    destination = _file(path)
    _require_model(model)
    ours = Description(model)
    content: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "model": {
            "columns": model.column_names,
            "targets": model.target_names,
            "parts": ours.parts(),
            "ties": ours.ties,
            "fixed": ours.fixed,
        },
        "weights": {name: arguments.number(x, name) for name, x in model.state_dict().items()},
    }
    default = model._default_optimizer
    if optimizer is not None:
        content["optimizer"] = _written(model, optimizer)
    elif default and set(default.parameters) == set(model.parameters()):
        content["fit"] = {"cases": default.cases, "optimizer": _written(model, default)}
    files.replace(destination, (json.dumps(content, indent=1) + "\n").encode())


@overload
def load(path: FilePath) -> Any: ...
@overload
def load(path: FilePath, model: Module, optimizer: Optimizer | None = None) -> None: ...
def load(path: FilePath, model: Module | None = None, optimizer: Optimizer | None = None) -> Any:
    """Return the Neuron, Layer, MLP or Embedding in a checkpoint, or fill in the model given.

    If that model would compute something else, raise a ValueError and change nothing.
    """
    source, given = _file(path), model
    if model is not None or optimizer is not None:
        _require_model(model)
    try:
        content = _parse(source.read_bytes())
        saved, weights = content["model"], content["weights"]
        if model is None and saved is None:
            raise ValueError(f"version 1 holds only weights, {rebuilding.BUILD_IT}")
        model = rebuilding.build(saved, weights) if model is None else model
        default = None
        if optimizer is not None:
            progress = _read_optimizer(content.get("optimizer"), model, optimizer)
        elif default := _default_optimizer(content.get("fit"), model):
            progress = _read_optimizer(content["fit"].get("optimizer"), model, default)
        if saved is None:
            model.load_state_dict(weights)
        else:
            rebuilding.fill(model, saved, weights)  # the last step that can fail
            vars(model).update(column_names=saved["columns"], target_names=saved["targets"])
    except (ValueError, RecursionError) as error:
        raise ValueError(f"cannot load {os.fspath(path)}: {error}") from None
    vars(model)["_default_optimizer"] = default
    if resumed := optimizer or default:
        settings, resumed.state[:], resumed.steps = progress
        for name, setting in settings.items():
            setattr(resumed, name, setting)
    return model if given is None else None


def _require_model(model: Any) -> None:
    if not isinstance(model, Module):
        advice = ". Save an estimator or a pipeline with joblib" * hasattr(model, "get_params")
        raise TypeError(f"a checkpoint is for an nn.Module, got {type(model).__name__}{advice}")


def _written(model: Module, optimizer: Optimizer) -> dict[str, Any]:
    return {
        "type": type(optimizer).__name__,
        "steps": optimizer.steps,
        "settings": optimizer.settings(),
        "state": {
            name: [arguments.number(entry, f"the optimiser's state for {name}") for entry in state]
            for name, state in zip(_names(model, optimizer), optimizer.state, strict=True)
        },
    }


def _default_optimizer(saved: Any, model: Module) -> SlowingAdam | None:
    """One to take up the saved `fit`, unless other weights are now being trained."""
    if saved is None:
        return None
    arguments.require_names("fields of fit", saved, ["cases", "optimizer"])
    state = _by_name("fit's optimiser", saved["optimizer"]).get("state")
    if _by_name("fit's state", state).keys() != dict(model.named_parameters()).keys():
        return None
    default = SlowingAdam(list(model.parameters()))
    default.cases = saved["cases"]
    return default


def _file(path: FilePath) -> Path:
    if isinstance(path, Module):
        raise TypeError('the path comes first, as in nn.save("net.json", model)')
    return Path(path).expanduser()


def _parse(raw: bytes) -> Any:
    try:
        content = json.loads(raw, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is cut short, damaged or not JSON ({error})") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise ValueError(f"it is not an {FORMAT}")
    if (version := _count(content.get("version"), "its version")) not in range(1, VERSION + 1):
        advice = "a newer one: upgrade autograd_mini" if version else "which never existed"
        raise ValueError(f"its version is {version}, {advice}")
    _by_name("weights", content.get("weights"))
    if version == 1:  # which is version 2 with no description of the model
        return content | {"model": None, "fit": None}
    model = _by_name("model's fields", content.get("model"))
    arguments.require_names(
        "model's fields", model, ["columns", "targets", "parts", "ties", "fixed"]
    )
    _by_name("fixed numbers", model["fixed"])
    for path, part in _by_name("parts", model["parts"]).items():
        _by_name(f"fields of {path!r:.80}", part)
    _texts("ties", list(_by_name("ties", model["ties"]).values()))
    for field in ("columns", "targets"):
        model[field] = None if model[field] is None else _texts(field, model[field])
    return content


def _by_name(what: str, items: Any) -> dict[str, Any]:
    if not isinstance(items, dict):
        raise ValueError(f"the {what} must be listed by name, got {items!r:.60}")
    return items


def _texts(what: str, items: Any) -> tuple[str, ...]:
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise ValueError(f"the {what} must be names, got {items!r:.60}")
    return tuple(items)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON readers let the last of two equal keys win, which would hide a botched edit or merge."""
    content = {}
    for key, item in pairs:
        if key in content:
            raise ValueError(f"{key!r:.80} appears twice")
        content[key] = item
    return content


def _read_optimizer(
    saved: Any, model: Module, optimizer: Optimizer
) -> tuple[dict[str, float], list[list[float]], int]:
    if saved is None:
        raise ValueError("it holds no optimiser; leave that argument out to load just the weights")
    arguments.require_names("optimiser's fields", saved, ["type", "steps", "settings", "state"])
    if saved["type"] != type(optimizer).__name__:
        raise ValueError(f"its optimiser is {saved['type']!r:.60}, not {type(optimizer).__name__}")
    arguments.require_names("optimiser's settings", saved["settings"], optimizer.settings())
    settings = {
        name: optimizer.checked(name, arguments.number(setting, name))
        for name, setting in saved["settings"].items()
    }
    names = dict.fromkeys(_names(model, optimizer))
    arguments.require_names("optimiser's parameters", saved["state"], names)
    state = []
    for name in names:
        entries, where = saved["state"][name], f"the optimiser's state for {name}"
        if not isinstance(entries, list) or len(entries) != optimizer.state_size:
            raise ValueError(f"{where} must be a list of {optimizer.state_size} number(s)")
        state.append([arguments.number(entry, where) for entry in entries])
    return settings, state, _count(saved["steps"], "steps")


def _count(item: Any, name: str) -> int:
    if type(item) not in (int, float) or not 0 <= item <= 2**53 or item % 1:
        raise ValueError(f"{name} is {item!r:.60}, but must be a whole number from 0")
    return int(item)


def _names(model: Module, optimizer: Optimizer) -> list[str]:
    """The model's name for each of the optimiser's parameters."""
    names = {parameter: name for name, parameter in model.named_parameters()}
    if strangers := sum(parameter not in names for parameter in optimizer.parameters):
        raise ValueError(f"{strangers} of the optimiser's parameters are not the model's")
    return [names[parameter] for parameter in optimizer.parameters]
