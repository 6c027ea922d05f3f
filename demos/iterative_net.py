"""How can an error be sent back through a network with loops?

Figure 5 of Rumelhart, Hinton and Williams (1986): three steps of an iterative net are a layered
net with three copies of each weight. Here one Value, used three times, is all that it takes.
"""

from random import Random

from helpers.common import command_line
from helpers.diagrams import figure_5

import autograd_mini as ag
from autograd_mini import Value, nn

LINKS = [(0, 1), (1, 0), (1, 2), (2, 1)]  # from unit, to unit: a ⇄ b ⇄ c
START, DESIRED, STEPS = [0.9, 0.2, 0.6], [1, 0, 1], 3


def iterative(weights):
    """Every unit moves at once, and the same four weights serve at each step."""
    (w0, w1, w2, w3), (a, b, c) = weights, START
    for _ in range(STEPS):
        a, b, c = ag.sigmoid(w1 * b), ag.sigmoid(w0 * a + w3 * c), ag.sigmoid(w2 * b)
    return [a, b, c]


def unroll(weights):
    """An ordinary layered net without biases, and each layer's own copies of the weights."""
    twin = nn.MLP(3, [3] * STEPS, init=nn.constant(0))
    copies = [[Value(weight.data) for weight in weights] for _ in twin.layers]
    for layer, own in zip(twin.layers, copies, strict=True):
        for (source, target), weight in zip(LINKS, own, strict=True):
            layer.neurons[target].w[source] = weight
    return twin, copies


def main(arguments=None):
    options = command_line(__doc__).parse_args(arguments)
    random = Random(options.seed)
    shared = [Value(random.uniform(-4, 4)) for _ in LINKS]
    twin, copies = unroll(shared)

    for name, outputs in [("iterative", iterative(shared)), ("layered", twin(START))]:
        nn.squared_error(outputs, DESIRED).backward()
        print(f"Outputs of the {name:9} net:", *(f"{output:.12f}" for output in outputs))

    print("\n∂E/∂w   iterative        sum of copies   = step 1, step 2, step 3")
    for index, (weight, *tied) in enumerate(zip(shared, *copies, strict=True)):
        parts = [copy.grad for copy in tied]
        print(
            f"w{index}  {weight.grad:16.12f} {sum(parts):16.12f}  ", *(f"{p:8.4f}" for p in parts)
        )
    print(f"\nDrawn in {figure_5(LINKS, shared, copies, options.out / 'iterative_net.svg')}")


if __name__ == "__main__":
    main()
