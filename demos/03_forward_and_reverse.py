"""Forward or reverse mode: which needs fewer passes to find every derivative?

Both carry numbers along the graph's edges, multiplying by each local slope and adding up.
Forward mode starts at one input, and its numbers are tangents: how fast each node moves with it.
Reverse mode starts at one output, and its numbers are gradients: how fast it moves with each node.

Predict: Learning has many inputs, the weights, and one output, the error. Which mode suits it?
"""

import numpy as np
from helpers import plots
from helpers.common import command_line, conclude

import autograd_mini as ag
from autograd_mini import Value, graph

options = command_line(__doc__).parse_args()
SIZES, WIDTH = [1, 2, 4, 8, 16, 32, 64], 8


def edges_of(outputs):
    """Every edge as (from, to, local slope), in the order of each mode."""
    edges = []
    for node in graph.topological_order(outputs):
        graph.pass_back(node, lambda user, _, operand, slope: edges.append((operand, user, slope)))
    return edges, [(user, operand, slope) for operand, user, slope in reversed(edges)]


def one_pass(edges, start):
    """The number that reaches each node, and how many multiplications it took."""
    totals, work = {start: 1.0}, 0
    for source, target, slope in edges:
        if source in totals:
            totals[target] = totals.get(target, 0.0) + slope * totals[source]
            work += 1
    return totals, work


# The example in the survey of automatic differentiation by Baydin, Pearlmutter, Radul and Siskind.
x1, x2 = Value(2, label="x1"), Value(5, label="x2")
log, product, sine = x1.log().named("ln x1"), (x1 * x2).named("x1 x2"), x2.sin().named("sin x2")
y = ((log + product).named("sum") - sine).named("y")
forwards, backwards = edges_of([y])
passes = {
    "tangent, moving x1": one_pass(forwards, x1)[0],
    "tangent, moving x2": one_pass(forwards, x2)[0],
    "gradient of y": one_pass(backwards, y)[0],
}
nodes = graph.topological_order([y])
table = {"value": [node.data for node in nodes]}
table |= {name: [totals.get(node, 0) for node in nodes] for name, totals in passes.items()}

print("y = ln x1 + x1 x2 − sin x2\n" + " " * 18 + "".join(f"{node.label:>8}" for node in nodes))
for name, row in table.items():
    print(f"{name:18}" + "".join(f"{number:8.3f}" for number in row))
page = ag.explain(y, mode="forward").save(options.out / "03_forward_and_reverse.html")
print(f"Step through the tangents in {page}\n")


def compare(inputs, outputs):
    """Each mode's multiplications for a network's Jacobian, and the gap between their answers."""
    random = np.random.default_rng(options.seed)
    xs = ys = [Value(x) for x in random.normal(size=inputs)]
    for units in [WIDTH, WIDTH, WIDTH, outputs]:
        ys = [ag.tanh(ag.dot(row, ys)) for row in random.normal(size=(units, len(ys))) / WIDTH]
    forwards, backwards = edges_of(ys)
    tangents, forward = zip(*[one_pass(forwards, x) for x in xs], strict=True)
    gradients, reverse = zip(*[one_pass(backwards, y) for y in ys], strict=True)
    gap = max(
        abs(tangent[y] - gradient[x])
        for x, tangent in zip(xs, tangents, strict=True)
        for y, gradient in zip(ys, gradients, strict=True)
    )
    return {"forward": sum(forward), "reverse": sum(reverse), "gap": gap}


more_inputs = [compare(size, 1) for size in SIZES]
more_outputs = [compare(1, size) for size in SIZES]
for shape, found in [("inputs, 1 output", more_inputs), ("outputs, 1 input", more_outputs)]:
    print(f"Multiplications for a network of {SIZES[-1]} {shape}:", end=" ")
    print(f"{found[-1]['forward']:,} forward, {found[-1]['reverse']:,} reverse.")
gap = max(found["gap"] for found in more_inputs + more_outputs)
print(f"The two modes' derivatives differ by at most {gap:.0e}.")

names = [node.label for node in nodes]
path = options.out / "03_forward_and_reverse.png"
plots.passes(path, names, table, SIZES, more_inputs, more_outputs)
conclude(
    "A forward pass ends with one input's derivative, under y. A reverse pass ends with those of "
    "all the inputs at once. So learning, with many weights and one error, goes in reverse.",
    "Move the point to x1 = 1 and x2 = 0, and fill in the table by hand before you run it. With "
    "8 inputs and 8 outputs, does either mode win? Ask compare().",
)
