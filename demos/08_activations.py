"""Sigmoid, tanh or ReLU: which hidden unit learns XOR soonest?

One run proves nothing, and one learning rate may suit only one of them.
So each gets the same 100 starts, at the rate that is best for it.

Predict: Rank the three by speed. Will the fastest also be the most reliable?
"""

import math
from statistics import median

from helpers import plots
from helpers.common import command_line, conclude

from autograd_mini import nn, optim

options = command_line(__doc__).parse_args()
SEEDS = range(options.seed, options.seed + 100)
ROWS, XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
RATES, GOAL, LIMIT = [1, 2, 4, 8, 16, 32], 0.01, 2000


def sweeps_needed(activation, rate, seed):
    model = nn.MLP(2, [8, 1], activation, init=nn.xavier(), seed=seed)
    optimizer = optim.SGD(model.parameters(), lr=rate)
    history = nn.fit(
        model, ROWS, XOR, optimizer=optimizer, epochs=LIMIT, target_loss=GOAL, jit=True
    )
    return history.epochs if history.losses[-1] <= GOAL else math.inf


results = {}
print(f"Sweeps until E ≤ {GOAL}, for a 2-8-1 net:")
print(f"         best rate  median  starts of {len(SEEDS)} that get there in {LIMIT:,}")
for activation in ["sigmoid", "tanh", "relu"]:
    runs = {rate: [sweeps_needed(activation, rate, seed) for seed in SEEDS] for rate in RATES}
    rate, sweeps = min(runs.items(), key=lambda run: median(run[1]))
    results[activation] = rate, sweeps
    print(f"{activation:9}{rate:9}{median(sweeps):8.0f}{sum(map(math.isfinite, sweeps)):8}")

plots.activations(options.out / "08_activations.png", results, LIMIT)
conclude(
    "The sigmoid is slowest: its slope is at most 1/4, and its output is never negative. ReLU is "
    "quick but fails most often, since a unit that is off for every case gets no gradient.",
    "Cut the hidden layer from 8 units to 3. Which activation suffers most?",
)
