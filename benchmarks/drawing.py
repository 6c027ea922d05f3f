"""Time from a finished graph to its SVG, beside a micrograd-style drawing of every node."""

import random
import runpy
from itertools import pairwise
from pathlib import Path

import graphviz
from harness import alone, duration, seconds, table

import autograd_mini as ag
from autograd_mini import Value, graph, nn
from autograd_mini.viz import render


def plain_loss(sizes, cases):
    """A network's loss, written with + and * and no labels."""
    draw = random.Random(0).uniform
    layers = [
        [[Value(draw(-1, 1)) for _ in range(inputs + 1)] for _ in range(units)]
        for inputs, units in pairwise(sizes)
    ]
    loss = 0.0
    for _ in range(cases):
        xs = [draw(-1, 1) for _ in range(sizes[0])]
        for layer in layers:
            xs = [sum((w * x for w, x in zip(ws, xs, strict=True)), b).tanh() for b, *ws in layer]
        loss += (xs[0] - 1) ** 2
    return loss


def model_loss(cases):
    model = nn.MLP(2, [16, 16, 1], seed=0)
    return sum(nn.squared_error(model([case / cases, 1]), 1) for case in range(cases))


def recurrence(steps):
    w, h = Value(0.9), Value(0.5)
    for _ in range(steps):
        h = (h * w + 0.1).tanh()
    return h


def transformer_loss(length):
    lesson = runpy.run_path(str(Path(__file__).parents[1] / "demos/helpers/transformer.py"))
    return lesson["surprise"](lesson["Transformer"]()(range(length)), range(1, length + 1))


GRAPHS = {
    "2-2-1 loss, 5 cases, operators": lambda: plain_loss([2, 2, 1], 5),
    "2-16-16-1 loss, 4 cases, operators": lambda: plain_loss([2, 16, 16, 1], 4),
    "2-16-16-1 loss, 15 cases, operators": lambda: plain_loss([2, 16, 16, 1], 15),
    "2-16-16-1 loss, 100 cases, nn.MLP": lambda: model_loss(100),
    "2-16-16-1 loss, 100 cases, operators": lambda: plain_loss([2, 16, 16, 1], 100),
    "2-16-16-1 loss, 1,553 cases, operators": lambda: plain_loss([2, 16, 16, 1], 1553),
    "transformer loss, 16 tokens, operators": lambda: transformer_loss(16),
    "recurrence, 333,333 steps": lambda: recurrence(333_333),
}


def every_node(y):
    """As micrograd's notebook draws: a record for each Value and an oval for each operation."""
    picture = graphviz.Digraph(graph_attr={"rankdir": "LR"})
    ids = {node: f"n{index}" for index, node in enumerate(graph.topological_order([y]))}
    for node, name in ids.items():
        picture.node(name, f"{{ data {node.data:.4f} | grad {node.grad:.4f} }}", shape="record")
        if node.op:
            picture.node(f"{name}op", node.op.name)
            picture.edge(f"{name}op", name)
            picture.edges((ids[x], f"{name}op") for x in node.operands if isinstance(x, Value))
    return render.render(picture.source, "svg")


def measure(name, folded):
    y = GRAPHS[name]()
    y.backward()
    size = len(graph.topological_order([y]))
    if folded:
        return size, duration(seconds(lambda: ag.draw(y).svg, at_least=1))
    if size > 20_000:
        return size, "not tried"
    try:
        return size, duration(seconds(lambda: every_node(y), at_least=1))
    except TimeoutError:
        return size, f"over {render.TIME_LIMIT:g} s"


def row(name):
    size, ours = alone(measure, name, True)
    return name, f"{size:,}", ours, alone(measure, name, False)[1]


if __name__ == "__main__":
    table(["Graph", "Values", "ag.draw", "Every node, micrograd-style"], map(row, GRAPHS))
