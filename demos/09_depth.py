"""How much of the gradient reaches the first layer of a deep network?

Predict: After ten layers of sigmoids, is the share left nearer a half, a thousandth or a millionth?
"""

from random import Random

import numpy as np
from helpers import plots
from helpers.common import command_line, conclude

import autograd_mini as ag
from autograd_mini import Value, nn

options = command_line(__doc__).parse_args()
SEEDS = range(options.seed, options.seed + 5)
WIDTH, DEPTH = 24, 10
STARTS = {"small (±0.1)": nn.uniform(0.1), "Xavier": nn.xavier(), "He": nn.he()}


def gradient_sizes(activation, start, seed):
    """The length of the gradient 0, 1, 2 ... layers back, as a share of its length at the top."""
    random = Random(seed)
    levels = [[Value(random.gauss(0, 1)) for _ in range(WIDTH)]]
    for _ in range(DEPTH):
        layer = nn.Layer(WIDTH, WIDTH, activation, init=start, seed=random)
        levels.append(layer(levels[-1]))
    ag.dot([random.gauss(0, 1) for _ in range(WIDTH)], levels[-1]).backward()
    sizes = np.array([np.linalg.norm([unit.grad for unit in level]) for level in levels[::-1]])
    return sizes / sizes[0]


sizes = {}
print(f"The share left after {DEPTH} layers of {WIDTH} units (median of {len(SEEDS)} nets):")
print(" " * 8 + "".join(f"{name:>14}" for name in STARTS))
for activation in ["sigmoid", "tanh", "relu"]:
    sizes[activation] = {
        name: np.median([gradient_sizes(activation, start, seed) for seed in SEEDS], axis=0)
        for name, start in STARTS.items()
    }
    print(f"{activation:8}" + "".join(f"{size[-1]:14.2g}" for size in sizes[activation].values()))

plots.depth(options.out / "09_depth.png", sizes)
conclude(
    "Each layer multiplies the gradient by weights and by its units' slopes. Unless those "
    "factors come to about 1, it shrinks or grows exponentially with depth, so the starting "
    "weights matter.",
    "Replace the small start with nn.uniform(2). For which units does the gradient now explode?",
)
