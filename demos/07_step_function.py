"""Why can't backpropagation train units that are simply on or off?

Predict: A net of on-or-off units could compute XOR. From how many of 50 starts will it learn to?
"""

import numpy as np
from helpers import plots
from helpers.common import command_line, conclude

from autograd_mini import nn, optim

options = command_line(__doc__).parse_args()
SEEDS = range(options.seed, options.seed + 50)
ROWS, XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


def start(activation, seed):
    return nn.MLP(2, [4, 1], activation, output=activation, init=nn.uniform(1), seed=seed)


def error(model):
    return sum(nn.squared_error(model(row), target) for row, target in zip(ROWS, XOR, strict=True))


def train(model):
    """The largest gradient at the start, the furthest that a weight moves, and if XOR is solved."""
    weights = model.parameters()
    error(model).backward()
    steepest, before = max(abs(w.grad) for w in weights), np.array([w.data for w in weights])
    optimizer = optim.SGD(weights, lr=0.5, momentum=0.9)
    nn.fit(model, ROWS, XOR, optimizer=optimizer, epochs=2000, jit=True)
    moved = abs([w.data for w in weights] - before).max()
    return steepest, moved, [round(output) for output in model.predict(ROWS)] == XOR


def error_along_one_weight(model, biases):
    for bias in biases:
        model.layers[-1].neurons[0].b.data = bias
        yield error(model).data


results = {}
print(f"Over {len(SEEDS)} starts:  largest gradient  furthest move  solve XOR")
for activation in ["step", "sigmoid"]:
    steepest, moved, solved = np.transpose([train(start(activation, seed)) for seed in SEEDS])
    results[activation] = max(steepest), max(moved), int(sum(solved))
    print("{:15}{:18.2g}{:15.3g}{:11}".format(activation, *results[activation]))

# Each kind of unit, with the weights that the sigmoids learned: only the output's bias varies.
model, biases, curves = start("sigmoid", options.seed), np.linspace(-20, 20, 400), {}
train(model)
for activation in results:
    twin = start(activation, options.seed)
    twin.load_state_dict(model.state_dict())
    curves[activation] = list(error_along_one_weight(twin, biases))
plots.step_function(options.out / "07_step_function.png", biases, curves)
conclude(
    "A step is flat on both sides, so a small change to a weight changes nothing: the gradient "
    "is 0. The sigmoid is a step with its corners rounded, and has a slope to follow.",
    "Keep the steps in the hidden layer, but make the output unit a sigmoid. Which weights learn "
    "now? Why do some starts solve XOR all the same?",
)
