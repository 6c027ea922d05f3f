"""What boundary does a network draw between two interlocking moons?

Predict: A straight line cannot part the moons. What share of the points can it still get right?
"""

import numpy as np
from helpers.common import command_line, conclude
from sklearn.datasets import make_moons

import autograd_mini as ag
from autograd_mini import nn, optim

options = command_line(__doc__).parse_args()
points, moons = make_moons(1200, noise=0.15, random_state=options.seed)
training, held_out = slice(200), slice(200, None)

accuracy = {}
for name, sizes, file in [
    ("one unit", [1], "14_one_unit"),
    ("two hidden layers of 16", [16, 16, 1], "14_two_moons"),
]:
    model = nn.MLP(2, sizes, "relu", output="linear", seed=options.seed)
    movie = ag.watch(model, points[training], moons[training], loss=nn.binary_cross_entropy)
    nn.fit(
        model,
        points[training],
        moons[training],
        loss=nn.binary_cross_entropy,
        optimizer=optim.Adam(model.parameters(), lr=0.01, weight_decay=0.001),
        epochs=1000,
        jit=True,
        callback=movie,
    )
    guesses = np.array(model.predict(points[held_out])) > 0
    accuracy[name] = np.mean(guesses == moons[held_out])
    print(f"{accuracy[name]:.1%} of {len(guesses):,} held-out points are right with {name}.")
    movie.save(options.out / f"{file}.svg")
    print(f"Watch it learn in {movie.save(options.out / f'{file}.html')}")

conclude(
    "One unit can only draw a straight line. Each hidden ReLU unit adds a place where the line "
    "may bend.",
    "Train on 20 points in place of 200, and play the movie. Is the boundary still right where "
    "there are no points?",
)
