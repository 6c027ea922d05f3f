"""fit: everything around the training loop, from checking the data to deciding when to stop."""

import math
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from random import Random
from typing import Any, Literal

from ..engine.arguments import finite, one_of, whole
from ..engine.ops import sigmoid
from ..nn.layers import MLP
from ..nn.losses import Loss, squared_error
from ..nn.module import Module
from . import data
from .choice import design, trainer_for
from .epochs import DivergenceError
from .history import History
from .optim import SGD, Optimizer
from .targets import check_targets

BAR_DELAY_SECONDS = 1.0


def fit(
    model: Module,
    rows: Any,
    targets: Any,
    *,
    epochs: int,
    optimizer: Optimizer | None = None,
    loss: Loss = squared_error,
    batch_size: int | None = None,
    reduction: Literal["sum", "mean"] = "sum",
    seed: int | None = 0,
    target_loss: float | None = None,
    validation: tuple[Any, Any] | None = None,
    callback: Callable[[History], object] | None = None,
    history: History | None = None,
    progress: bool | None = None,
    jit: bool | None = None,
) -> History:
    """Train `model` for up to `epochs` passes through the cases, and return the losses.

    optimizer: by default the 1986 paper's, SGD with lr 0.1 and momentum 0.9.
    loss: called as loss(model(row), target). A target is a number, or a list if it has several.
    batch_size: cases per update, shuffled by `seed`; by default all of them, in order.
    reduction: whether a batch's gradient and an epoch's loss are sums or means over the cases.
    target_loss: stop after the first epoch whose loss is no higher.
    validation: (rows, targets) to measure after each epoch.
    callback: called with the history after each epoch. It stops the run by returning True.
    history: a History to add to, which is also how to keep the losses through a Ctrl-C.
    progress: whether long runs show a bar; by default, in a terminal or a notebook.
    jit: whether to compile; by default, when that is safe and repays its cost.
    """
    if not isinstance(model, Module):
        raise TypeError(f"fit needs an nn.Module as its model, got {type(model).__name__}")
    for name, function in [("loss", loss), ("callback", callback or print)]:
        if not callable(function):
            raise TypeError(f"{name} must be a function, got {function!r:.60}")
    one_of("reduction", reduction, "sum", "mean")
    one_of("jit", jit, None, False, True)
    epochs = whole("epochs", epochs, least=0)
    seed = Random().getrandbits(64) if seed is None else whole("seed", seed, least=0)
    target = -math.inf if target_loss is None else finite("target_loss", target_loss)
    optimizer = _optimizer_for(model, optimizer)
    (rows, targets), held_out = _read(model, loss, rows, targets, validation)
    if callback:  # compiled training has its own copy, which a callback's edits could not reach
        rows, targets = map(data.copied, (rows, targets))
        held_out = held_out and tuple(map(data.copied, held_out))
    size = len(rows) if batch_size is None else min(len(rows), whole("batch_size", batch_size, 1))
    if not isinstance(history := History() if history is None else history, History):
        raise TypeError(f"history must be an nn.History, got {type(history).__name__}")
    if loss is squared_error:
        _warn_if_out_of_reach(model, targets)

    arguments = (model, loss, optimizer, rows, targets, size, reduction == "mean", seed)
    trainer = trainer_for(arguments, epochs, jit)

    losses, last = history.losses, history.epochs + epochs
    try:
        with _bar(history, last, progress) as show:
            while (left := last - len(losses)) > 0:
                trainer.run(1 if callback or held_out else left, target, losses)
                if held_out:
                    # Epochs that ran without validation get NaN, which keeps the lists in step.
                    gap = len(losses) - 1 - len(history.validation_losses)
                    history.validation_losses += [math.nan] * gap + [trainer.evaluate(*held_out)]
                show()
                # Python's True or NumPy's, but not whatever a logging call happens to return.
                if (callback and str(callback(history)) == "True") or losses[-1] <= target:
                    break
                # Compiled code holds the wiring and the activations, which a callback may change.
                compiled_for = callback and trainer.design
                if compiled_for and compiled_for != design(model, optimizer.parameters, loss):
                    trainer = trainer_for(arguments, left, jit)
    except DivergenceError as cause:
        error = DivergenceError(
            f"training diverged in epoch {len(losses) + 1}: {cause}. The last finite weights are "
            "in place. Try a smaller learning rate, reduction='mean', or smaller inputs."
        )
        error.epoch, error.history = len(losses) + 1, history
        raise error from None
    except KeyboardInterrupt as interrupt:
        vars(interrupt)["history"] = history
        raise
    finally:
        model.zero_grad()
        optimizer.zero_grad()
    return history


def _optimizer_for(model: Module, optimizer: Optimizer | None) -> Optimizer:
    if not (parameters := model.parameters()):
        raise ValueError(
            f"{type(model).__name__} has no parameters: no attribute holds a leaf Value"
        )
    if optimizer is None:
        return SGD(parameters, lr=0.1, momentum=0.9)
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"optimizer must be like optim.SGD(model.parameters()), got {optimizer!r}")
    if set(parameters).isdisjoint(optimizer.parameters):
        raise ValueError(
            "the optimiser holds none of this model's parameters. "
            "If you rebuilt the model, rebuild the optimiser too."
        )
    return optimizer


def _read(model: Module, loss: Loss, rows: Any, targets: Any, validation: Any) -> tuple[Any, Any]:
    """The training tables and the validation tables (or None), checked against the loss."""
    cases = data.read_cases(rows, targets)

    def outputs() -> Any:
        return model(*data.pick(cases[0], [0]))

    check_targets(loss, cases[1], "targets", outputs)
    if validation is None:
        return cases, None
    if not isinstance(validation, (tuple, list)) or len(validation) != 2:
        raise ValueError("validation must be a pair: (rows, targets)")
    held_out = data.read_cases(validation[0], validation[1], "validation ")
    for side, (name, source) in enumerate([("rows", rows), ("targets", targets)]):
        ours, theirs = len(cases[side][0]), len(held_out[side][0])
        if ours != theirs:
            raise ValueError(f"validation {name} have {theirs} column(s), but {name} have {ours}")
        titles = [list(getattr(frame, "columns", ())) for frame in (source, validation[side])]
        if titles[0] != titles[1] and set(titles[0]) == set(titles[1]):
            raise ValueError(f"validation {name} have their columns in another order than {name}")
    check_targets(loss, held_out[1], "validation targets", outputs)
    return cases, held_out


def _warn_if_out_of_reach(model: Module, targets: data.Table) -> None:
    """The default output is a sigmoid, which would quietly cap a regression at 0 and 1."""
    units = getattr(model.layers[-1], "neurons", ()) if type(model) is MLP else ()
    if {getattr(unit, "activation", None) is sigmoid for unit in units} == {True} and (
        fault := data.first_fault(targets, "targets", lambda t: (t >= 0) & (t <= 1))
    ):
        advice = 'give the model output="linear", or rescale the targets'
        warnings.warn(f"{fault}, which a sigmoid output cannot reach: {advice}", stacklevel=3)


@contextmanager
def _bar(history: History, last: int, progress: bool | None) -> Iterator[Callable[[], None]]:
    """Gives a function that brings the progress bar up to date."""
    if progress is None:
        progress = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    if not progress:
        yield lambda: None
        return
    from tqdm import tqdm

    with tqdm(initial=history.epochs, total=last, unit="epoch", delay=BAR_DELAY_SECONDS) as bar:

        def show() -> None:
            bar.set_postfix_str(f"loss {history.losses[-1]:.4g}", refresh=False)
            bar.update(history.epochs - bar.n)

        yield show
