"""Make the pictures in docs/images: python docs/make_images.py"""

import doctest
import math
import re
import runpy
from pathlib import Path

import autograd_mini as ag
from autograd_mini import Value, nn, optim

XOR = [([0, 0], 0), ([0, 1], 1), ([1, 0], 1), ([1, 1], 0)]


def after_backward(y, **options):
    y.backward()
    return ag.draw(y, **options).svg


def quick_start():
    x = Value(2.0, label="x")
    return after_backward((3 * x + 1).sigmoid().named("y"))


def textbook():
    a, b = Value(2, "a"), Value(1, "b")
    return ((a + b).named("c") * (b + 1).named("d")).named("e")


def neuron():
    w1, x1, w2, x2 = Value(-3, "w1"), Value(2, "x1"), Value(1, "w2"), Value(0.5, "x2")
    b = Value(6, "b")
    z = ag.sum([(w1 * x1).named("p1"), (w2 * x2).named("p2"), b]).named("z")
    return after_backward(z.tanh().named("y"), parameters=[w1, w2, b])


def derivative():
    x = Value(0.5, "x")
    y = x.tanh().named("y")
    [first] = ag.gradients(y, [x])
    [second] = ag.gradients(first, [x])
    return ag.draw(y, first.named("y′"), second.named("y″")).svg


def xor_network():
    return nn.MLP(2, [2, 1], init=nn.uniform(1), seed=0)


def xor_case():
    output = xor_network()([Value(1, "x0"), Value(0, "x1")])
    return after_backward(nn.squared_error(output, 1).named("E"))


def xor_loss():
    model = xor_network()
    errors = [nn.squared_error(model(row), target) for row, target in reversed(XOR)]
    return after_backward(ag.sum(errors).named("E"))


def ring():
    """A 2-16-16-1 network, and 100 points to be sorted into those inside a circle and outside."""
    rows = [[x / 4.5 - 1, y / 4.5 - 1] for x in range(10) for y in range(10)]
    return nn.MLP(2, [16, 16, 1], "tanh", seed=0), rows, [x * x + y * y < 0.6 for x, y in rows]


def layers():
    model, rows, targets = ring()
    errors = map(nn.squared_error, map(model, rows), targets)
    return after_backward(ag.sum(errors).named("E"))


def trained():
    model, rows, targets = ring()
    optimizer = optim.SGD(model.parameters(), lr=0.1, momentum=0.8)
    nn.fit(model, rows, targets, optimizer=optimizer, epochs=25, batch_size=10, seed=0, jit=False)
    return model


def mazur():
    model = nn.MLP(2, [2, 2])
    start = [0.15, 0.2, 0.35, 0.25, 0.3, 0.35, 0.4, 0.45, 0.6, 0.5, 0.55, 0.6]
    model.load_state_dict(dict(zip(model.state_dict(), start, strict=True)))
    weights = [unit.w for layer in model.layers for unit in layer.neurons]
    return ag.explain(model, row=[0.05, 0.1], target=[0.01, 0.99], lr=0.5, wrt=weights)


def spirals():
    """Two spirals being told apart. Only every sixth epoch is filmed, to keep the file small."""
    radii = [0.12 + 0.88 * place / 59 for place in range(60)]
    rows = [[s * r * math.cos(7.5 * r), s * r * math.sin(7.5 * r)] for r in radii for s in (1, -1)]
    model, targets = nn.MLP(2, [6, 5, 1], "tanh", seed=3), [0, 1] * 60
    movie = ag.watch(model, rows, targets)
    nn.fit(
        model, rows, targets, epochs=222, optimizer=optim.Adam(model.parameters(), lr=0.02),
        callback=lambda history: history.epochs % 6 or movie(history),
    )  # fmt: skip
    return movie


def stages():
    lesson = runpy.run_path(str(Path(__file__).parents[1] / "demos/helpers/transformer.py"))
    tokens = [0, 7, 18, 1, 16, 8, 0]
    loss = lesson["surprise"](lesson["Transformer"]()(tokens[:-1]), tokens[1:])
    return after_backward(loss.named("loss"))


def student():
    """The example in teachers.md, run from that page's own code."""
    page = Path(__file__).with_name("teachers.md").read_text("utf-8")
    names = {}
    exec(doctest.script_from_examples(re.search(">>> class Mine.*?(?=>>>)", page, re.S)[0]), names)
    a, b = map(names["Mine"], (2, 3))
    y = (c := a + b) + a
    y.backward()
    return ag.draw({"a": a, "b": b, "c": c, "y": y}).svg


PICTURES = {
    "quick_start": quick_start,
    "expression": lambda: after_backward(textbook()),
    "neuron": neuron,
    "derivative": derivative,
    "xor_case": xor_case,
    "xor_loss": xor_loss,
    "layers": layers,
    "network": lambda: ag.draw(trained()).svg,
    "hinton": lambda: ag.draw(trained().layers[1], view="hinton").svg,
    "step": lambda: ag.explain(textbook()).frames[7],
    "worksheet": lambda: ag.worksheet(ag.exercise(3, size=3), title="Sheet 3").key.svg,
    "student": student,
    "stages": stages,
    "update": lambda: mazur().frames[10],
}

if __name__ == "__main__":
    spirals().save(Path(__file__).with_name("images") / "learning.gif")
    for name, make in PICTURES.items():
        Path(__file__).with_name("images").joinpath(f"{name}.svg").write_text(make(), "utf-8")
