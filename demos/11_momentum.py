"""What does momentum do for gradient descent?

The valley's steep walls limit the learning rate, so progress along its floor is slow.
Momentum adds a share of the last step to each new one.

Predict: Will a momentum of 0.9 reach the bottom of a narrow valley sooner than one of 0.6?
"""

import numpy as np
from helpers import plots
from helpers.common import command_line, conclude

from autograd_mini import Value, optim

options = command_line(__doc__).parse_args()
random = np.random.default_rng(options.seed)
START = [random.uniform(-10, -8), random.uniform(1, 2)]
WALLS = 50  # how many times more sharply the walls curve than the floor
RATES, GOAL, LIMIT = np.arange(1, 40) / 500, 1e-4, 400


def error(weights):
    along, across = weights
    return 0.5 * (along**2 + WALLS * across**2)


def descend(rate, momentum):
    """The weights at each step, until the error is at the goal or has run away."""
    weights = [Value(number) for number in START]
    optimizer = optim.SGD(weights, lr=rate, momentum=momentum)
    path = [START]
    while len(path) <= LIMIT and GOAL < error(path[-1]) < 1e6:
        optimizer.zero_grad()
        error(weights).backward()
        optimizer.step()
        path.append([weight.data for weight in weights])
    return path


paths = {}
print(f"Steps until E ≤ {GOAL:g}:\nmomentum  best rate  steps")
for momentum in [0, 0.6, 0.9]:
    runs = {rate: descend(rate, momentum) for rate in RATES}
    arrived = [rate for rate, path in runs.items() if error(path[-1]) <= GOAL]
    rate = min(arrived, key=lambda rate: len(runs[rate]))
    paths[momentum] = runs[rate]
    print(f"{momentum:8}{rate:11.3f}{len(runs[rate]) - 1:7}")

plots.momentum(options.out / "11_momentum.png", error, paths)
conclude(
    "Steps across the valley cancel, and steps along it add up. Too much momentum overshoots the "
    "bottom, and has to swing back.",
    "Set WALLS to 10. Does the best momentum go up or down? Theory puts it at ((√WALLS − 1) / "
    "(√WALLS + 1))².",
)
