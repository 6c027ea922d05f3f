"""Why does a network need hidden units?

One unit cuts the plane along one straight line, and no line separates XOR's cases.
Hidden units move the cases to places where a line does.
"""

from helpers import plots
from helpers.common import command_line

from autograd_mini import nn, optim

options = command_line(__doc__).parse_args()
SEEDS = range(options.seed, options.seed + 50)
ROWS = [[0, 0], [0, 1], [1, 0], [1, 1]]
TASKS = {"AND": [0, 0, 0, 1], "OR": [0, 1, 1, 1], "XOR": [0, 1, 1, 0]}


def train(sizes, targets, seed):
    model = nn.MLP(2, sizes, seed=seed)
    optimizer = optim.SGD(model.parameters(), lr=0.5, momentum=0.9)
    nn.fit(model, ROWS, targets, optimizer=optimizer, epochs=2000, jit=True)
    return model


def solves(model, targets):
    return [round(output) for output in model.predict(ROWS)] == targets


solvers = {}
print(f"Starts that solve each task, of {len(SEEDS)}:\n     one unit  two hidden units")
for task, targets in TASKS.items():
    for name, sizes in [("one unit", [1]), ("hidden", [2, 1])]:
        models = [train(sizes, targets, seed) for seed in SEEDS]
        solvers[task, name] = [model for model in models if solves(model, targets)]
    print(f"{task:5}{len(solvers[task, 'one unit']):8}{len(solvers[task, 'hidden']):18}")

plots.hidden_units(
    options.out / "05_hidden_units.png",
    ROWS,
    TASKS,
    unit=solvers["OR", "one unit"][0],
    network=solvers["XOR", "hidden"][0],
)
