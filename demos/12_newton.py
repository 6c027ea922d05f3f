"""How much do second derivatives help: gradient descent against Newton's method?

Newton's method fits a bowl to the error, using the Hessian, and jumps to the bottom of it.

Predict: Gradient descent needs hundreds of steps here. How many will Newton's method need?
"""

import numpy as np
from helpers import plots
from helpers.common import command_line, conclude

import autograd_mini as ag
from autograd_mini import nn

options = command_line(__doc__).parse_args()
random = np.random.default_rng(options.seed)
RATES, GOAL, LIMIT = np.arange(1, 9) / 2, 1e-8, 2000

# One logistic unit learns the chance of passing an exam from the hours spent on revision.
HOURS = random.uniform(0, 4, 100).tolist()
PASSED = [float(random.random() < ag.sigmoid(1.5 * hours - 3)) for hours in HOURS]


def error(weights):
    weight, bias = weights
    return nn.binary_cross_entropy([weight * hours + bias for hours in HOURS], PASSED) / len(HOURS)


gradient, hessian = ag.jit(ag.grad(error)), ag.jit(ag.hessian(error))


def descend(step):
    """The weights at each step, until the gradient is all but 0."""
    path = [np.zeros(2)]
    while len(path) <= LIMIT and np.linalg.norm(slope := gradient(path[-1])) > GOAL:
        path.append(path[-1] - step(path[-1], slope))
    return path


runs = {rate: descend(lambda weights, slope, rate=rate: rate * slope) for rate in RATES}
rate = min(runs, key=lambda rate: len(runs[rate]))
paths = {
    "gradient descent": runs[rate],
    "Newton": descend(lambda weights, slope: np.linalg.solve(hessian(weights), slope)),
}

print(f"Gradient descent has the best of {len(RATES)} learning rates, {rate}.")
print("                  steps  weight    bias  size of the gradient")
for name, path in paths.items():
    (weight, bias), size = path[-1], np.linalg.norm(gradient(path[-1]))
    print(f"{name:17}{len(path) - 1:6}{weight:8.3f}{bias:8.3f}{size:10.0e}")

plots.newton(options.out / "12_newton.png", error, gradient, paths)
conclude(
    "Near the minimum the bowl fits so well that each jump about doubles the number of right "
    "digits. The price is a matrix of n² second derivatives, and a linear solve, at every step.",
    "Subtract 2 from the hours inside error(), so that they centre on 0. Which method gains, and "
    "which does not notice?",
)
