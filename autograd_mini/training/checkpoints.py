"""Saving and loading weights and optimiser state as JSON. docs/training.md gives the format."""

import json
import os
from pathlib import Path
from typing import Any

from .. import files
from ..engine import arguments
from ..nn.module import Module
from .optim import Optimizer

FORMAT = "autograd_mini checkpoint"
VERSION = 1


def save(path: str | os.PathLike[str], model: Module, optimizer: Optimizer | None = None) -> None:
    """Write a checkpoint. If anything goes wrong, a file already at `path` stays as it was."""
    destination = _file(path)
    weights = {name: arguments.number(weight, name) for name, weight in model.state_dict().items()}
    content: dict[str, Any] = {"format": FORMAT, "version": VERSION, "weights": weights}
    if optimizer is not None:
        content["optimizer"] = {
            "type": type(optimizer).__name__,
            "steps": optimizer.steps,
            "settings": optimizer.settings(),
            "state": {
                name: [
                    arguments.number(entry, f"the optimiser's state for {name}") for entry in state
                ]
                for name, state in zip(_names(model, optimizer), optimizer.state, strict=True)
            },
        }
    files.replace(destination, (json.dumps(content, indent=1) + "\n").encode())


def load(path: str | os.PathLike[str], model: Module, optimizer: Optimizer | None = None) -> None:
    """Put a checkpoint into a model of the same shape, or raise a ValueError and change nothing."""
    raw = _file(path).read_bytes()
    try:
        content = _parse(raw)
        if optimizer is None:
            model.load_state_dict(content.get("weights"))
            return
        settings, state, steps = _read_optimizer(content.get("optimizer"), model, optimizer)
        model.load_state_dict(content.get("weights"))  # the last step that can fail
    except ValueError as error:
        raise ValueError(f"cannot load {os.fspath(path)}: {error}") from None
    optimizer.state[:], optimizer.steps = state, steps
    for name, setting in settings.items():
        setattr(optimizer, name, setting)


def _file(path: str | os.PathLike[str]) -> Path:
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
    if (version := _count(content.get("version"), "its version")) != VERSION:
        advice = (
            "a newer one: upgrade autograd_mini" if version > VERSION else "which never existed"
        )
        raise ValueError(f"its version is {version}, {advice}")
    return content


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
