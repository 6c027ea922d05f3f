"""Can + and × learn to spell?

helpers/transformer.py is a GPT of 4,192 weights, written on single numbers. It reads a word a
letter at a time and guesses the next. The words are those of the help that comes with Python.

Predict: Will it beat a table of which letter follows which? Will its own words be English?
"""

import math
import random
import re
from collections import Counter
from itertools import pairwise
from pydoc_data.topics import topics
from statistics import mean

from helpers.common import command_line, conclude
from helpers.transformer import Transformer, surprise

import autograd_mini as ag
from autograd_mini import nn, optim

LETTERS = ".abcdefghijklmnopqrstuvwxyz"  # the dot marks a word's start and its end
LONGEST = 9

options = command_line(__doc__).parse_args()
words = sorted(set(re.findall(rf"\b[a-z]{{3,{LONGEST}}}\b", " ".join(topics.values()))))
draw = random.Random(options.seed)
draw.shuffle(words)
spelled = [[LETTERS.index(letter) for letter in f".{word}."] for word in words]
held_out, seen = spelled[:200], spelled[200:]


def cases(sequences):
    """At each position, the target is the letter that comes next."""
    return [tokens[:-1] for tokens in sequences], [tokens[1:] for tokens in sequences]


def slow_down(history):
    optimizer.lr *= 0.85


model = Transformer(len(LETTERS), seed=options.seed)
optimizer = optim.Adam(model.parameters(), lr=0.005, weight_decay=2e-5)
history = nn.fit(
    model,
    *cases(seen),
    loss=surprise,
    optimizer=optimizer,
    epochs=20,
    batch_size=1,
    reduction="mean",
    validation=cases(held_out),
    callback=slow_down,
    seed=options.seed,
    jit=True,
)

pairs = Counter(pair for tokens in seen for pair in pairwise(tokens))
starts = Counter(token for tokens in seen for token in tokens[:-1])
by_table = mean(
    mean(math.log((starts[a] + len(LETTERS)) / (pairs[a, b] + 1)) for a, b in pairwise(tokens))
    for tokens in held_out
)
print(f"{optimizer.steps:,} steps on {len(seen):,} words. Surprise at a letter of 200 others:")
print(f"  guessing evenly    {math.log(len(LETTERS)):.2f}")
print(f"  a table of pairs   {by_table:.2f}")
print(f"  the transformer    {history.validation_losses[-1]:.2f}")


def invent(temperature=0.7):
    tokens = [0]
    while len(tokens) == 1 or (tokens[-1] and len(tokens) <= LONGEST):
        scores = model.predict([tokens])[0][-1]
        tokens += draw.choices(range(len(LETTERS)), ag.softmax(x / temperature for x in scores))
    return "".join(LETTERS[token] for token in tokens).strip(".")


invented = [invent() for _ in range(10)]
print("Its own words:", ", ".join(invented))
conclude(
    "A GPT needs no new idea: the same chain rule, on the same single numbers. Seeing the whole "
    "word so far beats seeing one letter, but what it learns is spelling, not a dictionary.",
    "Set the temperature to 0.1, then to 2. Then make Block.forward return its states untouched. "
    "What can each position still see, and which of the three figures should it come close to?",
)
