"""fit: everything around the training loop, from checking the data to deciding when to stop."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from random import Random
from typing import Any, Literal

from ..engine.arguments import finite, one_of, whole
from ..engine.modes import tracing
from ..engine.value import Value
from ..nn.columns import Names
from ..nn.losses import Loss, squared_error
from ..nn.module import Module
from . import data, defaults, stock
from .audit import Audit
from .choice import trainer_for
from .epochs import DivergenceError, Trainer
from .explosion import exploded_at
from .history import History
from .optim import Optimizer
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

    optimizer: by default an Adam suited to the model and the data, which the next call resumes.
    loss: called as loss(model(row), target). A target is a number, or a list if it has several.
    batch_size: cases per update, shuffled by `seed`. By default, with an optimiser all of them in
        order, and without one about 32.
    reduction: whether a batch's gradient and an epoch's loss are sums or means over the cases.
    target_loss: stop after the first epoch whose loss is no higher.
    validation: (rows, targets) to measure after each epoch.
    callback: called with the history after each epoch. It stops the run by returning True.
        One with an attribute `every` is called at least that often, and at the end.
    history: a History to add to, which is also how to keep the losses through a Ctrl-C.
    progress: whether long runs show a bar; by default, in a terminal or a notebook.
    jit: whether to compile; by default, when that is safe and repays its cost.
    """
    if trace := tracing.get():
        trace.give_up("it calls fit, which compiles by itself")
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
    names, (rows, targets), held_out = _read(model, loss, rows, targets, validation)
    parameters = _parameters(model, optimizer)
    if callback:  # compiled training has its own copy, which a callback's edits could not reach
        rows, targets = map(data.copied, (rows, targets))
        held_out = held_out and tuple(map(data.copied, held_out))
    if batch_size is None:
        batch_size = defaults.batch_size(len(rows)) if optimizer is None else len(rows)
    size, mean = min(len(rows), whole("batch_size", batch_size, 1)), reduction == "mean"
    if not isinstance(history := History() if history is None else history, History):
        raise TypeError(f"history must be an nn.History, got {type(history).__name__}")

    def start(epochs: int) -> Trainer:
        rule = optimizer or defaults.optimizer(
            model, parameters, rows, targets, size, mean, epochs, loss
        )
        audit = Audit(model, loss, rule, rows, targets)  # before tracing can make any weights
        design = stock.design(model, rule.parameters, loss)
        arguments = model, loss, rule, rows, targets, size, mean, seed
        trainer = trainer_for(arguments, design, epochs, jit, history.losses)
        if design:  # every case has the same graph
            audit.sample(1)
        elif type(trainer) is Trainer:  # a user's code must not notice extra calls
            trainer.loss = audit
        # The same traces need no second look, but squared error has a check of the new targets.
        elif not model._compiled.traces.is_audited or getattr(loss, "func", loss) is squared_error:
            audit.sample(3)
            model._compiled.traces.is_audited = True
        return trainer

    trainer, losses, first = start(epochs), history.losses, history.epochs
    held_still = set(parameters).difference(trainer.optimizer.parameters)
    try:
        with _bar(history, first + epochs, progress) as show:
            while (left := first + epochs - len(losses)) > 0:
                every = 1 if held_out else getattr(callback, "every", 1) if callback else left
                trainer.run(min(left, every), target, losses)
                ours = None if optimizer else trainer.optimizer
                vars(model).update(
                    column_names=names[0], target_names=names[1], _default_optimizer=ours
                )
                if held_out:
                    # Epochs that ran without validation get NaN, which keeps the lists in step.
                    gap = len(losses) - 1 - len(history.validation_losses)
                    history.validation_losses += [math.nan] * gap + [trainer.evaluate(*held_out)]
                show()
                if callback:
                    for weight in held_still:
                        weight.grad = None  # compiled training works out no others
                    # Python's True or NumPy's, but not whatever a logging call happens to return.
                    if str(callback(history)) == "True":
                        break
                if losses[-1] <= target:
                    break
                if callback and left > 1 and not trainer.is_untouched():
                    before, parameters = parameters, _parameters(model, optimizer)
                    if set(before) != set(parameters) or trainer.is_outdated():
                        trainer = start(first + epochs - len(losses))
                    held_still = set(parameters).difference(trainer.optimizer.parameters)
    except DivergenceError as cause:
        raise _diverged(model, history, len(losses) + 1, cause) from None
    except KeyboardInterrupt as interrupt:
        vars(interrupt)["history"] = history
        raise
    finally:
        if model._compiled:
            model._compiled.is_fitting = False
        model.zero_grad()
        trainer.optimizer.zero_grad()
    if (epoch := exploded_at(losses[first:], loss, rows, targets, mean)) is not None:
        growth = f"the loss exploded, and ended at {losses[-1]:.3g}"
        raise _diverged(model, history, first + epoch + 1, growth)
    return history


def _parameters(model: Module, optimizer: Optimizer | None) -> list[Value]:
    if not (parameters := list(model.parameters())):
        raise ValueError(
            f"{type(model).__name__} has no parameters: no attribute holds a leaf Value"
        )
    if optimizer is not None and not isinstance(optimizer, Optimizer):
        raise TypeError(f"optimizer must be like optim.SGD(model.parameters()), got {optimizer!r}")
    if optimizer and set(parameters).isdisjoint(optimizer.parameters):
        raise ValueError(
            "the optimiser holds none of this model's parameters. "
            "If you rebuilt the model, rebuild the optimiser too."
        )
    return parameters


def _diverged(model: Module, history: History, epoch: int, cause: object) -> DivergenceError:
    vars(model).pop("_default_optimizer", None)
    error = DivergenceError(
        f"training diverged in epoch {epoch}: {cause}. The last finite weights are in place. "
        "Try a smaller learning rate, reduction='mean', or smaller inputs."
    )
    error.epoch, error.history = epoch, history
    return error


def _read(
    model: Module, loss: Loss, rows: Any, targets: Any, validation: Any
) -> tuple[tuple[Names, Names], Any, Any]:
    """The columns' names, the training tables and the validation tables (or None), all checked."""
    rows, targets = (list(x) if isinstance(x, Iterator) else x for x in (rows, targets))
    goals = model.target_names or data.names_of(targets)
    # A lone target cannot be out of order, whatever it is called.
    names = model.column_names or data.names_of(rows), goals if len(goals or ()) > 1 else None
    ragged = data.takes_any_length(model)
    cases = data.read_cases(rows, targets, "", names, ragged)

    def outputs() -> Any:
        return model(*data.pick(cases[0], [0]))

    check_targets(loss, cases[1], "targets", outputs)
    if validation is None:
        return names, cases, None
    if not isinstance(validation, (tuple, list)) or len(validation) != 2:
        raise ValueError("validation must be a pair: (rows, targets)")
    held_out = data.read_cases(validation[0], validation[1], "validation ", names, ragged)
    for side, name in enumerate(["rows", "targets"]):
        ours, theirs = len(cases[side][0]), len(held_out[side][0])
        if ours != theirs and not ragged:
            raise ValueError(f"validation {name} have {theirs} column(s), but {name} have {ours}")
    check_targets(loss, held_out[1], "validation targets", outputs)
    return names, cases, held_out


@contextmanager
def _bar(history: History, last: int, progress: bool | None) -> Iterator[Callable[[], None]]:
    """Gives a function that brings the progress bar up to date."""
    if progress is None:
        progress = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    if not progress:
        yield lambda: None
        return
    from tqdm import tqdm

    # No monitor, since that is a thread, and tqdm warns in a browser that it cannot start one.
    Bar = type("Bar", (tqdm,), {"monitor_interval": 0})
    with Bar(initial=history.epochs, total=last, unit="epoch", delay=BAR_DELAY_SECONDS) as bar:

        def show() -> None:
            bar.set_postfix_str(f"loss {history.losses[-1]:.4g}", refresh=False)
            bar.update(history.epochs - bar.n)

        yield show
