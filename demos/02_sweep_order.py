"""Why must the backward sweep go in topological order?

Here we try every order in which the inner nodes of a graph could pass their gradients back.

Predict: Of the 120 orders in which five nodes could take their turns, how many give the right
gradient?
"""

from itertools import permutations
from random import Random

from helpers import plots
from helpers.common import command_line, conclude

import autograd_mini as ag
from autograd_mini import Value, graph

options = command_line(__doc__).parse_args()
START = Random(options.seed).choice([1, 2, 3])


def build():
    x = Value(START, label="x")
    a = (2 * x).named("a")
    b = (a + 1).named("b")
    c = (3 * a).named("c")
    d = (b * c).named("d")
    y = (d + a).named("y")
    return {node.label: node for node in (x, a, b, c, d, y)}


def sweep(order):
    """What x.grad ends as when the nodes apply the chain rule in this order."""
    nodes = build()
    nodes["y"].grad = 1.0
    for name in order:
        graph.pass_back(nodes[name])
    return nodes["x"].grad


def users_go_first(order):
    nodes = build()
    return not any(
        operand.label in order[:turn]
        for turn, name in enumerate(order)
        for operand in nodes[name].operands
        if isinstance(operand, Value)
    )


nodes = build()
nodes["y"].backward()
truth = nodes["x"].grad
answers = {order: sweep(order) for order in permutations("abcdy")}
right = [order for order, answer in answers.items() if answer == truth]
topological = [order for order in answers if users_go_first(order)]

print(f"dy/dx is {truth:g}. The {len(answers)} orders give {sorted(set(answers.values()))}.")
print("Orders that get it right:       ", ", ".join(map(" ".join, right)))
print("Orders in which users go first: ", ", ".join(map(" ".join, topological)))
plots.sweep_order(options.out / "02_sweep_order.png", ag.draw(nodes["y"]), answers.values(), truth)
conclude(
    "A node passes its gradient back only once, so it must first hear from every node that uses "
    "it. Any other order loses part of the gradient.",
    "In build(), make c from b in place of a. How many orders are right now? Count them on the "
    "picture before you run it.",
)
