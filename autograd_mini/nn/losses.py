"""Losses for one case. Each takes a lone output or a list of them, and targets to match.

They choose with `select` and never with `if`, so one trace of a loss serves every case.
"""

import math
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..engine import careful, graph, ops
from ..engine.arguments import finite
from ..engine.careful import select
from ..engine.floats import to_float
from ..engine.functions import dot, logsumexp
from ..engine.value import Value, number_in
from .columns import entries

Loss = Callable[[Any, Any], Any]
Rule = tuple[Callable[[Any], Any], str]  # a test of numbers, and in words what passes it

# The lowest and highest output of each activation that has limits.
REACH = {
    ops.sigmoid: (0.0, 1.0), ops.step: (0.0, 1.0), ops.tanh: (-1.0, 1.0),
    ops.relu: (0.0, math.inf), careful.softplus: (0.0, math.inf),
}  # fmt: skip
RESCALE = 'give the model output="linear", or rescale the targets'


def squared_error(outputs: Any, targets: Any, margin: float = 0.0) -> Any:
    """½ Σ (output − target)². An output within `margin` of its target counts as no error."""
    if type(outputs) is Value and type(targets) is float:  # the commonest case, and a hot one
        errors = [outputs - targets]
        if outputs.op in REACH and not 0.0 <= targets <= 1.0:
            _warn_if_out_of_reach([outputs], [targets], margin)
    else:
        outputs, targets = _listed(outputs), _listed(targets)
        errors = [output - target for output, target in _pairs(outputs, targets)]
        if getattr(outputs[0], "op", None) in REACH:
            _warn_if_out_of_reach(outputs, targets, margin)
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
        terms.append(term if _is_zero(doubt) else term - doubt * _unless_zero(doubt, against))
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
    used = [(t, _unless_zero(t, gap)) for t, gap in _pairs(shares, gaps) if not _is_zero(t)]
    return total * logsumexp(gaps) - dot(*zip(*used, strict=True))


def hinge(scores: Any, labels: Any) -> Any:
    """Σ max(0, 1 − label × score), where each label is −1 or 1."""
    pairs = _pairs(_scores(scores), _obeying(SIGN, _listed(labels)))
    return _total([ops.relu(1.0 - score * label) for score, label in pairs])


LOSSES = (squared_error, binary_cross_entropy, softmax_cross_entropy, hinge)


def _relative(logits: list[Any], chosen: list[Any], otherwise: float) -> list[Any]:
    """Each logit minus the chosen one, whose own place holds a constant 0.

    Its slope is then minus the sum of the other probabilities, which keeps the digits that p − 1
    would lose.
    """
    base = otherwise
    for here, logit in zip(chosen, logits, strict=True):
        base = select(here, logit, base)
    pairs = zip(chosen, logits, strict=True)  # the chosen one is never subtracted: it may be inf
    return [select(here, 0.0, logit) - select(here, 0.0, base) for here, logit in pairs]


# What targets must be. Each test works on one number and on a whole array.
PROBABILITY: Rule = (lambda t: (t >= 0) & (t <= 1), "a probability from 0 to 1")
WHOLE_PROBABILITY: Rule = (lambda t: abs(t - 1) <= 1e-3, "probabilities that sum to 1")
SIGN: Rule = (lambda t: abs(t) == 1, "a label of -1 or 1 (for 0 or 1, use 2 * label - 1)")


def class_index(classes: int) -> Rule:
    return lambda t: (t >= 0) & (t < classes) & (t % 1 == 0), f"a class from 0 to {classes - 1}"


def _obeying(rule: Rule, targets: list[Any]) -> list[Any]:
    test, expected = rule
    for target in targets:
        is_number = not isinstance(target, Value) or hasattr(target, "pinned")  # as under jit
        if is_number and not test(target):
            raise ValueError(f"expected {expected} as the target, got {target!r}")
    return targets


def _warn_if_out_of_reach(outputs: list[Any], targets: list[Any], margin: float) -> None:
    for output, target in zip(outputs, targets, strict=True):
        if type(target) is float and not 0.0 <= target <= 1.0 and isinstance(output, Value):
            low, high = REACH.get(output.op, (-math.inf, math.inf))  # type: ignore[arg-type]
            # fit checks the whole table, and says where the first such target is.
            by_fit = sys._getframe(2).f_globals.get("__name__", "").startswith("autograd_mini.")
            if not low - margin <= target <= high + margin and not by_fit:
                message = f"a target is out of a {output.op} output's reach: {RESCALE}"
                warnings.warn(message, stacklevel=3)


def _scores(outputs: Any) -> list[Any]:
    scores = _listed(outputs)
    if scores and getattr(scores[0], "op", None) is ops.sigmoid:
        message = 'this loss takes raw scores, not a sigmoid\'s: give the model output="linear"'
        warnings.warn(message, stacklevel=3)
    elif len(scores) > 1 and _is_softmax(scores):
        warnings.warn("this loss takes raw scores, not a softmax's: leave it out", stacklevel=3)
    return scores


def _is_softmax(scores: list[Any]) -> bool:
    """Whether these are shares of one total. Plain numbers show it only by their long decimals."""
    first = scores[0]
    if isinstance(first, Value) and first.op is not ops.divide:
        return False
    numbers = list(map(number_in, scores))
    if min(numbers) < 0 or not abs(sum(numbers) - 1) < 1e-12:
        return False
    if isinstance(first, Value):
        return graph.inputs(first)[0][1] is not None  # rather than a division by a temperature
    return any(round(number, 9) != number for number in numbers)


def _listed(items: Any) -> list[Any]:
    if type(items) is Value or type(items) is float:
        return [items]
    items = items if type(items) is list else entries(items)
    return [item if hasattr(item, "_apply") else to_float(item) for item in items]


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


def _unless_zero(factor: Any, score: Any) -> Any:
    """The same for a factor that is a Value, as when compiled. Only an infinite score is hidden."""
    if not isinstance(factor, Value):
        return score
    return select((factor == 0) & (abs(score) == math.inf), 0.0, score)


def _total(terms: Sequence[Any]) -> Any:
    return terms[0] if len(terms) == 1 else ops.sum(*terms)
