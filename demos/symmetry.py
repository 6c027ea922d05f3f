"""Can two hidden units learn to tell whether six bits read the same from both ends?

This is Figure 1 of Rumelhart, Hinton and Williams (1986), with the paper's own recipe. Not every
start succeeds: the default seed is the first that does, so try others with --seed.
"""

from itertools import product

from helpers.common import command_line
from helpers.diagrams import figure_1

import autograd_mini as ag
from autograd_mini import nn, optim

ROWS = list(product([0, 1], repeat=6))
TARGETS = [int(row == row[::-1]) for row in ROWS]
SWEEPS = 1425
PRINTED = [  # each unit's weights, then its bias
    14.2, -3.6, 7.2, -7.2, 3.6, -14.2, -1.1,
    -14.2, 3.6, -7.1, 7.1, -3.6, 14.2, -1.1,
    -8.8, -8.8, 6.4,
]  # fmt: skip


def train(seed, lr=0.1, sweeps=SWEEPS):
    """The trained model, and its error at each sweep."""
    model = nn.MLP(6, [2, 1], init=nn.uniform(0.3), seed=seed)
    optimizer = optim.SGD(model.parameters(), lr=lr, momentum=0.9)
    return model, nn.fit(model, ROWS, TARGETS, optimizer=optimizer, epochs=sweeps).losses


def published():
    model = nn.MLP(6, [2, 1])
    model.load_state_dict(dict(zip(model.state_dict(), PRINTED, strict=True)))
    return model


def measure(model):
    """The paper's error E, and how many cases fall on the right side of 0.5."""
    outputs = model.predict(ROWS)
    right = sum((output > 0.5) == target for output, target in zip(outputs, TARGETS, strict=True))
    return nn.squared_error(outputs, TARGETS), right


def pattern(model):
    """The first hidden unit's three sizes of weight, as ratios, and how far it is from mirrored."""
    w = [weight.data for weight in model.layers[0].neurons[0].w]
    sizes = sorted(map(abs, w[:3]))
    mismatch = max(abs(left + right) for left, right in zip(w, w[::-1], strict=True))
    return [size / sizes[0] for size in sizes], mismatch / sizes[-1]


def main(arguments=None):
    options = command_line(__doc__, seed=1).parse_args(arguments)
    model, _ = train(options.seed)
    networks = {"The paper": published(), f"Seed {options.seed}": model}

    for name, network in networks.items():
        error, right = measure(network)
        print(f"{name}, after {SWEEPS:,} sweeps: E = {error:.4f}, {right}/64 right.")
        units = [unit for layer in network.layers for unit in layer.neurons]
        for title, unit in zip(["hidden", "hidden", "output"], units, strict=True):
            print(f"  {title}{''.join(f'{w:7.1f}' for w in unit.w):42}   bias {unit.b:5.1f}")
        if right == 64:
            sizes, mismatch = pattern(network)
            ratio = " : ".join(f"{size:.1f}" for size in sizes)
            print(f"  Its sizes are as {ratio}, and mirrored weights cancel to {mismatch:.2%}.")
        print()
    print("The recipe solves about a third of seeds in that time, as symmetry_seeds.py measures.")
    print(f"The weights are drawn in {figure_1(networks, options.out / 'symmetry.svg')}")

    row = [ag.Value(bit, label=f"x{index}") for index, bit in enumerate([1, 0, 1, 1, 0, 1])]
    error = nn.squared_error(model(row), 1).named("E")
    error.backward()
    picture = ag.draw(error).save(options.out / "symmetry_graph.svg")
    print(f"The graph of the error on 101101 is in {picture}")


if __name__ == "__main__":
    main()
