"""How does the error of one unit depend on its weight?

Predict: The unit's output is below its target. Is ∂E/∂w positive or negative?
"""

from random import Random

from helpers import plots
from helpers.common import command_line, conclude

import autograd_mini as ag
from autograd_mini import Value

options = command_line(__doc__).parse_args()
random = Random(options.seed)
INPUT, TARGET = 2, 1
w = Value(random.choice([-1, -0.5, 0.5]), label="w")
b = Value(random.choice([-1, 1, 2]), label="b")


def error(w, b):
    x = ((w * INPUT).named("p") + b).named("x")
    y = ag.sigmoid(x).named("y")
    return ((y - TARGET).named("miss") ** 2).named("E")


E = error(w, b)
E.backward()
walkthrough = ag.explain(E, parameters=[w, b])
print(walkthrough)

# Two checks that need no graph: the local slopes by calculus, and nudging the weight.
y = ag.sigmoid(w.data * INPUT + b.data)
by_calculus = INPUT * y * (1 - y) * 2 * (y - TARGET)
by_nudging = (error(w + 1e-5, b).data - error(w - 1e-5, b).data) / 2e-5

print(f"\n∂E/∂w by backward()                          {w.grad:.8f}")
print(f"      by input × y (1 − y) × 2 (y − target)  {by_calculus:.8f}")
print(f"      by nudging w                           {by_nudging:.8f}")
print(f"Step through it in {walkthrough.save(options.out / '01_chain_rule.html')}")
drawing = ag.draw(E, parameters=[w, b])
plots.chain_rule(options.out / "01_chain_rule.png", drawing, error, w, b)
conclude(
    "The gradient is the product of the local slopes on the way from w to E. It is negative, so "
    "raising w lowers the error.",
    "Work out ∂E/∂b from the steps above, then check it against b.grad. Start b at −10: the unit "
    "is now very wrong, so why is its gradient tiny?",
)
