"""Can two hidden units learn to tell whether six bits read the same from both ends?

This is Figure 1 of Rumelhart, Hinton and Williams (1986), with the paper's own recipe.
"""

import argparse
from itertools import product
from pathlib import Path

import autograd_mini as ag
from autograd_mini import nn, optim

ROWS = list(product([0, 1], repeat=6))
TARGETS = [int(row == row[::-1]) for row in ROWS]
SWEEPS = 1425
PAPER = {  # each unit's weights, then its bias
    "hidden 0": [14.2, -3.6, 7.2, -7.2, 3.6, -14.2, -1.1],
    "hidden 1": [-14.2, 3.6, -7.1, 7.1, -3.6, 14.2, -1.1],
    "output": [-8.8, -8.8, 6.4],
}


def train(seed):
    model = nn.MLP(6, [2, 1], init=nn.uniform(0.3), seed=seed)
    optimizer = optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    nn.fit(model, ROWS, TARGETS, optimizer=optimizer, epochs=SWEEPS)
    return model


def measure(model):
    """The paper's error E, and how many cases fall on the right side of 0.5."""
    outputs = model.predict(ROWS)
    right = sum((output > 0.5) == target for output, target in zip(outputs, TARGETS, strict=True))
    return nn.squared_error(outputs, TARGETS), right


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="picks the starting weights")
    parser.add_argument("--out", type=Path, default=Path("out"), help="folder for the picture")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)

    model = train(options.seed)
    error, right = measure(model)
    print(f"Seed {options.seed}, after {SWEEPS:,} sweeps: E = {error:.4f}, {right}/64 right.")
    print("The recipe solves only about a quarter to a third of seeds in that time, and most of")
    print("the rest wait at E = 4. The default is the first it solves: try others with --seed.\n")

    units = [unit for layer in model.layers for unit in layer.neurons]
    for (name, printed), unit in zip(PAPER.items(), units, strict=True):
        learned = [weight.data for weight in unit.parameters()]
        for title, (*weights, bias) in [(f"{name:9}ours", learned), (f"{'':9}paper", printed)]:
            print(f"{title:14}{''.join(f'{w:7.1f}' for w in weights):42}   bias {bias:5.1f}")
    if right == 64:
        print("\nMirrored weights cancel, so a symmetric input leaves both hidden units off.")
        print("Their sizes are usually as 1:2:4; their order and signs vary with the seed.")

    row = [ag.Value(bit, label=f"x{index}") for index, bit in enumerate([1, 0, 1, 1, 0, 1])]
    loss = nn.squared_error(model(row), 1).named("E")
    loss.backward()
    ag.draw(loss).save(picture := options.out / "symmetry.svg")
    print(f"\nThe graph of the error on 101101 is in {picture}")


if __name__ == "__main__":
    main()
