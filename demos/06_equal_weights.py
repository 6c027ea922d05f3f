"""Why not start every weight at the same number?

Predict: If every weight starts at 0.5, will the two hidden units ever come to differ?
"""

from helpers import plots
from helpers.common import command_line, conclude

from autograd_mini import nn, optim

options = command_line(__doc__).parse_args()
SEEDS = range(options.seed, options.seed + 50)
ROWS, XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


def train(noise, seed, stages=1):
    """Start every weight at 0.5 ± noise. Gives the net, and its hidden weights at each stage."""
    model = nn.MLP(2, [2, 1], init=nn.uniform(noise), seed=seed)
    for weight in model.parameters():
        weight.data += 0.5
    optimizer = optim.SGD(model.parameters(), lr=0.5, momentum=0.9)
    path = {0: hidden_weights(model)}
    for _ in range(stages):
        nn.fit(model, ROWS, XOR, optimizer=optimizer, epochs=2000 // stages, jit=True)
        path[optimizer.steps] = hidden_weights(model)
    return model, path


def hidden_weights(model):
    return [[weight.data for weight in unit.parameters()] for unit in model.layers[0].neurons]


def cases_right(model):
    return sum(round(y) == target for y, target in zip(model.predict(ROWS), XOR, strict=True))


equal, equal_path = train(0, options.seed, stages=200)
gap = max(abs(a - b) for units in equal_path.values() for a, b in zip(*units, strict=True))
solved = [seed for seed in SEEDS if cases_right(train(0.01, seed)[0]) == 4]

print(f"From 0.5 exactly, the widest gap between the hidden units' weights is {gap:g},")
print(f"and the net gets {cases_right(equal)} of XOR's 4 cases.")
print(f"From 0.5 ± 0.01, {len(solved)} of {len(SEEDS)} starts get all 4.")
_, noisy_path = train(0.01, solved[0], stages=200)
plots.equal_weights(options.out / "06_equal_weights.png", equal_path, noisy_path)
conclude(
    "Two equal units compute the same thing, receive the same gradient and take the same step. "
    "So they stay equal, and together do no more than one. A little noise parts them.",
    "In train(), add 0.1 to just one of the output unit's weights, "
    "model.layers[1].neurons[0].w[0]. The hidden units still start equal. Why do they not stay "
    "so?",
)
