"""Can a derivative be built once, reused, and differentiated again?

Predict: To find tanh's first two derivatives at 1,000 points, how many graphs must be built?
"""

import numpy as np
from helpers import plots
from helpers.common import command_line, conclude

import autograd_mini as ag
from autograd_mini import Value, graph

options = command_line(__doc__).parse_args()


def derivatives(x):
    y = ag.tanh(x)
    [first] = ag.gradients(y, [x])
    [second] = ag.gradients(first, [x])
    return y.named("y"), first.named("y′"), second.named("y″")


# jit builds the graph on the first call, and from then on only runs it.
compiled = ag.jit(derivatives)
points = np.sort(np.random.default_rng(options.seed).uniform(-3, 3, 1000))
compiled(0.0)
before = next(graph.clock)  # which counts every Value that is made
found = np.array([compiled(point) for point in points])
made = next(graph.clock) - before - 1

y = np.tanh(points)
by_calculus = np.transpose([y, 1 - y**2, -2 * y * (1 - y**2)])
gap = abs(found - by_calculus).max()

print(f"y = tanh(x), y′ and y″ as one program:\n\n{compiled.program(1.0)}\n")
print(f"After the first call, {len(points):,} more points made {made} new Values.")
print(f"The largest gap from the formulas of calculus is {gap:.0e}.")
drawing = ag.draw(*derivatives(Value(0.5, label="x")))
plots.derivatives(options.out / "04_derivative_graph.png", drawing, points, found)
conclude(
    "Sweeping with Values in place of numbers makes the derivative a graph like any other, so it "
    "can be run again at any point, or differentiated again.",
    "Find the third derivative at 0 with one more call of ag.gradients. Calculus says that it is "
    "−2.",
)
