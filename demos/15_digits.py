"""Can the same procedure read handwriting?

The 1,797 images of 8 × 8 pixels come with scikit-learn. They are from Optical Recognition of
Handwritten Digits, by E. Alpaydin and C. Kaynak, in the UCI Machine Learning Repository.

Predict: Guessing gets 10% of new digits right. What will one hidden layer get?
"""

import numpy as np
from helpers import plots
from helpers.common import command_line, conclude
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from autograd_mini import nn, optim

options = command_line(__doc__).parse_args()
pixels, digits = load_digits(return_X_y=True)
# The split ignores --seed: the settings below were chosen without these held-out images.
rows, held_out, targets, answers = train_test_split(
    pixels / 16, digits, test_size=0.25, stratify=digits, random_state=0
)

model = nn.MLP(64, [64, 10], "relu", output="linear", seed=options.seed)
history = nn.fit(
    model,
    rows,
    targets,
    loss=nn.softmax_cross_entropy,
    optimizer=optim.Adam(model.parameters(), lr=0.003, weight_decay=1e-4),
    epochs=40,
    batch_size=32,
    seed=options.seed,
    jit=True,
)
guesses = np.argmax(model.predict(held_out), axis=1)
right = guesses == answers

print(f"{len(model.parameters()):,} weights, trained on {len(rows):,} images,", end=" ")
print(f"read {right.sum()} of {len(right)} held-out images: {right.mean():.1%}.")
plots.digits(options.out / "15_digits.png", held_out, answers, guesses)
conclude(
    "Nothing here is special to images: the procedure that learned XOR reads digits that it has "
    "never seen.",
    "Take out the hidden layer, so that the sizes are [10]. How much is lost? Then shuffle the "
    "64 pixels, the same way in every image. Why does the net not mind?",
)
