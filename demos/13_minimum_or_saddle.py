"""When learning stalls, is it at a local minimum or a saddle?

The gradient is near 0 at both. The Hessian's eigenvalues are the curvatures of the error:
if all are positive the net is in a hollow, and a negative one points to a way down.

Predict: A net's error has not moved for 1,000 sweeps. Will it ever fall again?
"""

from itertools import count, islice, product

import numpy as np
from helpers import plots
from helpers.common import command_line, conclude

import autograd_mini as ag
from autograd_mini import nn, optim

options = command_line(__doc__).parse_args()
PAIRS, BITS = list(product([0, 1], repeat=2)), list(product([0, 1], repeat=6))
XOR, SYMMETRY = (PAIRS, [0, 1, 1, 0]), (BITS, [int(row == row[::-1]) for row in BITS])
# Rumelhart, Hinton and Williams print this net in chapter 8 of Parallel Distributed Processing.
STUCK = [-2.0, 9.2, 2.0, 4.3, 8.8, -0.1, -4.5, 5.3, -0.8]


def error(weights, rows, targets):
    """E of a net with two hidden units, as a function of its weights in the model's order."""
    left, right, top = np.split(weights, [len(rows[0]) + 1, -3])

    def unit(weights, inputs):
        return ag.sigmoid(ag.dot(weights, [*inputs, 1]))

    outputs = [unit(top, [unit(left, row), unit(right, row)]) for row in rows]
    return nn.squared_error(outputs, targets)


def train(model, task, sweeps, goal=None):
    optimizer = optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    nn.fit(model, *task, optimizer=optimizer, epochs=sweeps, target_loss=goal, jit=True)
    return weights_of(model)


def weights_of(model):
    return np.array(list(model.state_dict().values()))


def examine(name, weights, task):
    """The curvatures here, and how E changes along the direction of the least one."""
    height, slope = ag.value_and_grad(error)(weights, *task)
    curvatures, directions = np.linalg.eigh(ag.hessian(error)(weights, *task))
    print(f"{name:25}{height:9.5f}{np.linalg.norm(slope):10.0e}", end="")
    print(f"{curvatures[0]:18.0e}{abs(weights).max():16.1f}")
    moves = np.linspace(-2, 2, 41)
    changes = [error(weights + move * directions[:, 0], *task) - height for move in moves]
    return curvatures, moves, changes


def on_plateau(net):
    """The paper's recipe leaves many starts at E = 4, answering "no" to every case."""
    return abs(error(train(net, SYMMETRY, 1425), *SYMMETRY) - 4) < 0.01


print(f"{'':33}E  gradient  least eigenvalue  largest weight")
model = nn.MLP(2, [2, 1])
model.load_state_dict(dict(zip(model.state_dict(), STUCK, strict=True)))
hollow = examine("stuck XOR, +1,000 sweeps", train(model, XOR, 1000), XOR)
later = examine("then +1,000,000 more", train(model, XOR, 1_000_000), XOR)

nets = (nn.MLP(6, [2, 1], init=nn.uniform(0.3), seed=seed) for seed in count(options.seed))
stalled = list(islice(filter(on_plateau, nets), 20))
plateau = examine("symmetry plateau", weights_of(stalled[0]), SYMMETRY)
hessians = [ag.hessian(error)(weights_of(net), *SYMMETRY) for net in stalled]
curving_down = sum(np.linalg.eigvalsh(hessian)[0] < -1e-12 for hessian in hessians)
escaped = sum(error(train(net, SYMMETRY, 100_000, goal=3), *SYMMETRY) < 3.5 for net in stalled)

print(f"\nDirections that curve down at the XOR net: {sum(later[0] < 0)} of {len(STUCK)}.")
print(f"Nets on the plateau that have such a direction: {curving_down} of {len(stalled)}.")
print(f"Those that leave the plateau within 100,000 more sweeps: {escaped}.")
plots.curvature(options.out / "13_minimum_or_saddle.png", hollow, plateau)
conclude(
    "The XOR net curves up in every direction, yet its weights still grow: it is in a valley "
    "that slopes on for ever. The plateau curves down on one side, so in time its nets slide "
    "off.",
    "In examine(), also print the largest eigenvalue. How many times larger than the least is "
    "it, and what does that do to the choice of a learning rate?",
)
