"""Why does a network need hidden units?

Predict: One unit tries AND, OR and XOR from 50 random starts. Which will it ever solve?
"""

from helpers import plots
from helpers.common import command_line, conclude

import autograd_mini as ag
from autograd_mini import nn, optim

options = command_line(__doc__).parse_args()
SEEDS = range(options.seed, options.seed + 50)
ROWS = [[0, 0], [0, 1], [1, 0], [1, 1]]
TASKS = {"AND": [0, 0, 0, 1], "OR": [0, 1, 1, 1], "XOR": [0, 1, 1, 0]}


def train(model, targets, movie=None):
    optimizer = optim.SGD(model.parameters(), lr=0.5, momentum=0.9)
    nn.fit(model, ROWS, targets, optimizer=optimizer, epochs=2000, jit=True, callback=movie)
    return model


def solves(model, targets):
    return [round(output) for output in model.predict(ROWS)] == targets


solvers = {}
print(f"Starts that solve each task, of {len(SEEDS)}:\n     one unit  two hidden units")
for task, targets in TASKS.items():
    for name, sizes in [("one unit", [1]), ("hidden", [2, 1])]:
        models = {seed: train(nn.MLP(2, sizes, seed=seed), targets) for seed in SEEDS}
        solvers[task, name] = {seed: net for seed, net in models.items() if solves(net, targets)}
    print(f"{task:5}{len(solvers[task, 'one unit']):8}{len(solvers[task, 'hidden']):18}")

# The first start that solved XOR, again, and this time on film.
network = nn.MLP(2, [2, 1], seed=min(solvers["XOR", "hidden"]))
movie = ag.watch(network, ROWS, TASKS["XOR"])
train(network, TASKS["XOR"], movie)
print(f"Watch it learn in {movie.save(options.out / '05_hidden_units.html')}")

unit, *_ = solvers["OR", "one unit"].values()
plots.hidden_units(options.out / "05_hidden_units.png", ROWS, TASKS, unit, network)
conclude(
    "One unit cuts the plane along one straight line, and no line separates XOR's cases. Hidden "
    "units move the cases to places where a line does.",
    "Give the one unit a third input, the product of the other two, and train it on XOR. Why is "
    "that enough?",
)
