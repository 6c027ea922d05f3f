"""Is one hidden unit enough for XOR, if links may skip a layer?

From chapter 8 of Parallel Distributed Processing (Rumelhart, Hinton and Williams, 1986).
"""

from random import Random

from helpers.seeds import convergence, executor_for, parse, sweep

import autograd_mini as ag
from autograd_mini import nn, optim

ROWS, TARGETS = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
GOAL = 0.01  # an E so small that every output is within 0.15 of its target


class SkipXor(nn.Module):
    def __init__(self, seed=0):
        start = {"init": nn.uniform(0.3), "seed": Random(seed)}
        self.hidden, self.output = nn.Neuron(2, **start), nn.Neuron(3, **start)

    def forward(self, row):
        return self.output([*row, self.hidden(row)])


def train(seed):
    """The model, and its error at each sweep."""
    model = SkipXor(seed)
    optimizer = optim.SGD(model.parameters(), lr=0.5, momentum=0.9)
    history = nn.fit(
        model, ROWS, TARGETS, optimizer=optimizer, epochs=5000, target_loss=GOAL, jit=True
    )
    return model, history.losses


def main(arguments=None):
    options = parse(__doc__, 200, arguments)
    with executor_for(options) as executor:
        runs = sweep(train, options.seeds, executor)

    model = runs[0][0]
    print(f"Seed {options.seed}:\n  inputs   hidden  output  target")
    for row, output, target in zip(ROWS, model.predict(ROWS), TARGETS, strict=True):
        print(f"  {row}   {model.hidden(row):.3f}   {output:.3f}   {target}")
    print(convergence([errors for _, errors in runs], GOAL))
    print(f"The network is drawn in {ag.draw(model).save(options.out / 'xor.svg')}")


if __name__ == "__main__":
    main()
