"""What code does a network invent to pass eight patterns through three hidden units?

The 8-3-8 encoder, from chapter 8 of Parallel Distributed Processing.
"""

from helpers import paper_plots
from helpers.seeds import convergence, executor_for, parse, rate, sweep

from autograd_mini import nn, optim

PATTERNS = [[int(unit == on) for unit in range(8)] for on in range(8)]
GOAL = 0.1  # an E so small that every output is on the right side of 0.5


def train(seed):
    """The model, and its error at each sweep. Each pattern is its own target."""
    model = nn.MLP(8, [3, 8], init=nn.uniform(0.3), seed=seed)
    optimizer = optim.SGD(model.parameters(), lr=0.25, momentum=0.9)
    history = nn.fit(model, PATTERNS, PATTERNS, optimizer=optimizer, epochs=5000, target_loss=GOAL)
    return model, history.losses


def codes(model):
    return model.layers[0].predict(PATTERNS)


def is_binary(model):
    """Whether every hidden unit is within 0.2 of off or on, for every pattern."""
    return all(abs(level - 0.5) >= 0.3 for code in codes(model) for level in code)


def main(arguments=None):
    options = parse(__doc__, 200, arguments)
    with executor_for(options) as executor:
        models, errors = zip(*sweep(train, options.seeds, executor), strict=True)

    print(f"Seed {options.seed}:\n  pattern    hidden units")
    for pattern, code in zip(PATTERNS, codes(models[0]), strict=True):
        print(f"  {''.join(map(str, pattern))}  ", *(f"{level:.2f}" for level in code))
    print(convergence(errors, GOAL))
    print(f"Seeds whose code is binary, to within 0.2: {rate(list(map(is_binary, models)))}.")
    layers = PATTERNS, codes(models[0]), models[0].predict(PATTERNS)
    paper_plots.encoder(options.out / "encoder.png", layers)


if __name__ == "__main__":
    main()
