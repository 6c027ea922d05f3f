"""What boundary does a network draw between two interlocking moons?

One unit can only draw a straight line. Each hidden ReLU unit adds a place where it may bend.
"""

import numpy as np
from helpers import plots
from helpers.common import command_line
from sklearn.datasets import make_moons

from autograd_mini import nn, optim

options = command_line(__doc__).parse_args()
points, moons = make_moons(1200, noise=0.15, random_state=options.seed)
training, held_out = slice(200), slice(200, None)

models, accuracy = {}, {}
for name, sizes in [("one unit", [1]), ("two hidden layers of 16", [16, 16, 1])]:
    model = models[name] = nn.MLP(2, sizes, "relu", output="linear", seed=options.seed)
    nn.fit(
        model,
        points[training],
        moons[training],
        loss=nn.binary_cross_entropy,
        optimizer=optim.Adam(model.parameters(), lr=0.01, weight_decay=0.001),
        epochs=1000,
        jit=True,
    )
    guesses = np.array(model.predict(points[held_out])) > 0
    accuracy[name] = np.mean(guesses == moons[held_out])
    print(f"{accuracy[name]:.1%} of {len(guesses):,} held-out points are right with {name}.")

plots.moons(options.out / "14_two_moons.png", points[training], moons[training], models, accuracy)
