"""Forward or reverse mode: which needs fewer passes to find every derivative?

A forward pass follows one input to all the outputs: a column of the Jacobian.
A reverse pass follows one output to all the inputs: a row.
Learning has many inputs, the weights, and one output, the error.
"""

import numpy as np
from helpers import plots
from helpers.common import command_line

import autograd_mini as ag

options = command_line(__doc__).parse_args()
SIZES = [1, 2, 4, 8, 16, 32, 64]


def compare(inputs, outputs):
    """The passes that each mode makes for a network's Jacobian, and the gap between the two."""
    random = np.random.default_rng(options.seed)
    first, second = random.normal(size=(4, inputs)) / inputs, random.normal(size=(outputs, 4))
    point, passes = random.normal(size=inputs), {"forward": 0, "reverse": 0}

    def network(x, mode):
        passes[mode] += 1
        hidden = [ag.tanh(ag.dot(weights, x)) for weights in first]
        return [ag.dot(weights, hidden) for weights in second]

    def column(direction):
        return ag.jvp(lambda x: network(x, "forward"), (point,), (direction,))[1]

    def row(output):
        return ag.grad(lambda x: network(x, "reverse")[output])(point)

    by_columns = np.transpose([column(direction) for direction in np.eye(inputs)])
    by_rows = np.array([row(output) for output in range(outputs)])
    return passes | {"gap": abs(by_columns - by_rows).max()}


more_inputs = [compare(size, 1) for size in SIZES]
more_outputs = [compare(1, size) for size in SIZES]

for shape, found in [("inputs, 1 output", more_inputs), ("outputs, 1 input", more_outputs)]:
    print(f"Passes for {SIZES[-1]} {shape}:", end=" ")
    print(f"{found[-1]['forward']} forward, {found[-1]['reverse']} reverse.")
gap = max(found["gap"] for found in more_inputs + more_outputs)
print(f"The two modes' derivatives differ by at most {gap:.0e}.")
plots.passes(options.out / "03_forward_and_reverse.png", SIZES, more_inputs, more_outputs)
