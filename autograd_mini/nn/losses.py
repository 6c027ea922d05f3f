"""Losses for one case. Each takes a lone output or a list of them, and targets to match.

They choose with `select` and never with `if`, so one trace of a loss serves every case.
"""

import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..engine import arguments, careful, ops
from ..engine.arguments import finite
from ..engine.careful import select
from ..engine.floats import to_float
from ..engine.functions import dot, logsumexp
from ..engine.labels import Part
from ..engine.value import Value

Loss = Callable[[Any, Any], Any]
Rule = tuple[Callable[[Any], Any], str]  # a test of numbers, and in words what passes it


def squared_error(outputs: Any, targets: Any, margin: float = 0.0) -> Any:
    """½ Σ (output − target)². An output within `margin` of its target counts as no error."""
    if type(outputs) is Value and type(targets) is float:  # the commonest case, and a hot one
        errors = [outputs - targets]
    else:
        errors = [output - target for output, target in _pairs(_listed(outputs), _listed(targets))]
    if margin != 0:
        margin = finite("margin", margin, least=0)
        errors = [select(abs(error) <= margin, 0.0, error) for error in errors]
    return (errors[0] * errors[0] if len(errors) == 1 else dot(errors, errors)) * 0.5


def binary_cross_entropy(logits: Any, targets: Any) -> Any:
    """−Σ t log(p) + (1 − t) log(1 − p), where p = sigmoid(logit) and each t is from 0 to 1."""
    terms = []
    for logit, target in _pairs(_scores(logits), _obeying(PROBABILITY, _listed(targets))):
        # Seen from the likelier label, the slope is a small probability, never 1 minus a large one.
        on = target > 0.5
        against, doubt = select(on, -logit, logit), select(on, 1.0 - target, target)
        term = careful.softplus(against)
        terms.append(term if _is_zero(doubt) else term - doubt * against)
    return _total(terms)


def softmax_cross_entropy(logits: Any, target: Any) -> Any:
    """−log softmax(logits)[target], for a class index. A one-hot or probability row works too."""
    logits, target = _scores(logits), _listed(target)
    if len(logits) < 2:
        raise ValueError("softmax needs a logit per class; for one, use binary_cross_entropy")
    if len(target) == 1:
        [index] = _obeying(class_index(len(logits)), target)
        # An index that is a Value cannot be checked, so one that names no class gives NaN.
        return logsumexp(_relative(logits, [index == k for k in range(len(logits))], math.nan))
    shares = [share for _, share in _pairs(logits, _obeying(PROBABILITY, target))]
    [total] = _obeying(WHOLE_PROBABILITY, [ops.sum(*shares)])
    gaps = _relative(logits, [share > 0.75 for share in shares], 0.0)
    used = [pair for pair in zip(shares, gaps, strict=True) if not _is_zero(pair[0])]
    return total * logsumexp(gaps) - dot(*zip(*used, strict=True))


def hinge(scores: Any, labels: Any) -> Any:
    """Σ max(0, 1 − label × score), where each label is −1 or 1."""
    pairs = _pairs(_scores(scores), _obeying(SIGN, _listed(labels)))
    return _total([ops.relu(1.0 - score * label) for score, label in pairs])


def _relative(logits: list[Any], chosen: list[Any], otherwise: float) -> list[Any]:
    """Each logit minus the chosen one, whose own place holds a constant 0.

    Its slope is then minus the sum of the other probabilities, which keeps the digits that p − 1
    would lose.
    """
    base = otherwise
    for here, logit in zip(chosen, logits, strict=True):
        base = select(here, logit, base)
    return [select(here, 0.0, logit - base) for here, logit in zip(chosen, logits, strict=True)]


# What targets must be. Each test works on one number and on a whole array.
PROBABILITY: Rule = (lambda t: (t >= 0) & (t <= 1), "a probability from 0 to 1")
WHOLE_PROBABILITY: Rule = (lambda t: abs(t - 1) <= 1e-3, "probabilities that sum to 1")
SIGN: Rule = (lambda t: abs(t) == 1, "a label of -1 or 1 (for 0 or 1, use 2 * label - 1)")


def class_index(classes: int) -> Rule:
    return lambda t: (t >= 0) & (t < classes) & (t % 1 == 0), f"a class from 0 to {classes - 1}"


def _obeying(rule: Rule, targets: list[Any]) -> list[Any]:
    test, expected = rule
    for target in targets:
        if not isinstance(target, Value) and not test(target):
            raise ValueError(f"expected {expected} as the target, got {target!r}")
    return targets


def _scores(outputs: Any) -> list[Any]:
    scores = _listed(outputs)
    if scores and getattr(scores[0], "op", 0) is ops.sigmoid and isinstance(scores[0].label, Part):
        message = 'this loss takes raw scores, not a sigmoid\'s: give the model output="linear"'
        warnings.warn(message, stacklevel=3)
    return scores


def _listed(items: Any) -> list[Any]:
    if type(items) is Value or type(items) is float:
        return [items]
    if type(items) is not list and not arguments.is_sequence(items):
        items = [items]
    return [item if isinstance(item, Value) else to_float(item) for item in items]


def _pairs(outputs: list[Any], targets: list[Any]) -> Iterable[tuple[Any, Any]]:
    if len(outputs) != len(targets) or not outputs:
        raise ValueError(
            f"a loss needs one target for each output, got {len(outputs)} output(s) "
            f"and {len(targets)} target(s)"
        )
    return zip(outputs, targets, strict=True)


def _is_zero(factor: Any) -> bool:
    """Whether a term can be left out, which keeps an infinite logit from giving 0 × inf."""
    return not isinstance(factor, Value) and factor == 0


def _total(terms: Sequence[Any]) -> Any:
    return terms[0] if len(terms) == 1 else ops.sum(*terms)
