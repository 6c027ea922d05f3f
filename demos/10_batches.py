"""Is it better to update once per sweep, or after every few cases?

We compare batch sizes at one learning rate, and then each at the rate that is best for it.

Predict: Batches of 4 make 64 updates in a sweep. Will they need 64 times fewer sweeps than a full
batch?
"""

import math
from statistics import median

from helpers import plots
from helpers.common import command_line, conclude
from sklearn.datasets import make_moons

from autograd_mini import nn, optim

options = command_line(__doc__).parse_args()
SEEDS = range(options.seed, options.seed + 15)
ROWS, TARGETS = make_moons(256, noise=0.1, random_state=options.seed)
RATE, RATES = 1, [2, 4, 8, 16, 32, 64, 128, 256]
GOAL = 0.01


def train(batch_size, rate, seed, sweeps, goal=None):
    """The mean error per case in each sweep."""
    model = nn.MLP(2, [8, 1], "tanh", seed=seed)
    history = nn.fit(
        model,
        ROWS,
        TARGETS,
        optimizer=optim.SGD(model.parameters(), lr=rate),
        batch_size=batch_size,
        reduction="mean",
        epochs=sweeps,
        target_loss=goal,
        seed=seed,
        jit=True,
    )
    return history.losses


def sweeps_needed(batch_size, rate, limit):
    runs = [train(batch_size, rate, seed, limit, GOAL) for seed in SEEDS]
    return median(len(errors) if errors[-1] <= GOAL else math.inf for errors in runs)


sweeps, tuned, curves = {}, {}, {}
print(f"To a mean error of {GOAL} on {len(ROWS)} cases (median of {len(SEEDS)} starts):")
print(f"batch size  at rate {RATE}: sweeps  updates  at its best rate: rate  sweeps")
for size in [len(ROWS), 32, 4]:
    sweeps[size] = sweeps_needed(size, RATE, limit=5000)
    tuned[size], best = min((sweeps_needed(size, rate, limit=200), rate) for rate in RATES)
    updates = sweeps[size] * len(ROWS) / size
    print(f"{size:10}{sweeps[size]:19}{updates:9.0f}{best:24}{tuned[size]:8}")
    curves[size] = [train(size, RATE, seed, sweeps=2 * sweeps[size]) for seed in SEEDS]

plots.batches(options.out / "10_batches.png", curves, len(ROWS), RATE)
conclude(
    "At one rate, progress goes by the number of updates, however noisy each is. But an exact "
    "gradient can bear a larger rate, which wins most of that lead back.",
    "Try batches of 1 in place of 4. Does the best rate go up or down, and why?",
)
