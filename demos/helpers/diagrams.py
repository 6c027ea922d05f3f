"""Networks laid out as the paper draws them. We place the units, and Graphviz does the rest."""

from autograd_mini.viz import Drawing
from autograd_mini.viz.style import BLUE, FILLS, INK, MUTED, ORANGE, PAPER, canvas


class Diagram:
    """Units, arrows and text at (x, y) in points, with y upwards."""

    def __init__(self, key):
        key = f" \n{key}"  # on Windows, a line with nothing at all in it can crash Graphviz
        self.picture = canvas(layout="nop", outputorder="edgesfirst", label=key, fontcolor=MUTED)
        self.picture.node_attr.update(fontsize="16", style="filled")

    def unit(self, place, label, kind="inner"):
        shape = {"shape": "circle", "fixedsize": "true", "width": "0.66"}
        self.picture.node(str(place), label, pos=at(place), fillcolor=FILLS[kind], **shape)

    def write(self, place, words, colour=INK, size=16):
        style = {"shape": "plain", "fillcolor": PAPER, "fontcolor": colour, "fontsize": str(size)}
        self.picture.node(f"text {place}", words, pos=at(place), **style)

    def arrow(self, start, end, label, colour, width=2, along=0.5, **style):
        self.picture.edge(str(start), str(end), color=colour, penwidth=f"{width:.1f}", **style)
        if label:
            self.write(
                [a + along * (b - a) for a, b in zip(start, end, strict=True)], label, colour
            )

    def save(self, path):
        return Drawing(self.picture.source, "a network").save(path)


def at(place):
    return "{:.1f},{:.1f}".format(*place)


def signed(number, decimals):
    return f"{number:.{decimals}f}".replace("-", "−")


def figure_1(networks, path):
    """Inputs down the middle and a hidden unit on each side, for each {title: 6-2-1 model}."""
    key = "A number in a unit is its bias. Blue weights are positive, and orange ones negative."
    diagram = Diagram(key)
    scale = max(abs(w.data) for net in networks.values() for w in net.parameters())
    for index, (title, model) in enumerate(networks.items()):
        middle = 490 * index
        *hidden, output = [unit for layer in model.layers for unit in layer.neurons]
        inputs, top = [(middle, 140 - 56 * row) for row in range(6)], (middle, 220)
        for unit, x, onward in zip(hidden, [middle - 200, middle + 200], output.w, strict=True):
            links = [(start, (x, 0), w, 0.38) for start, w in zip(inputs, unit.w, strict=True)]
            for start, end, weight, along in [*links, ((x, 0), top, onward, 0.62)]:
                colour, width = BLUE if weight > 0 else ORANGE, 1 + 3 * abs(weight.data) / scale
                diagram.arrow(start, end, signed(weight, 1), colour, width, along, arrowsize="0.7")
            diagram.unit((x, 0), signed(unit.b, 1))
            diagram.write((x, -42), "hidden", MUTED)
        diagram.unit(top, signed(output.b, 1), "result")
        diagram.write((middle, 258), "output", MUTED)
        for row, place in enumerate(inputs):
            diagram.unit(place, f"x{row}", "input")
        diagram.write((middle, 294), title, size=20)
    return diagram.save(path)


def figure_5(links, shared, copies, path):
    """An iterative net and its layered twin, with each weight's gradient on its link."""
    key = "Each gradient on the left is the sum of the gradients of its colour on the right."
    diagram, colours = Diagram(key), [BLUE, ORANGE, "#007a5a", "#8e1b6b"]
    diagram.write((150, 420), "Iterative: four weights", size=20)
    diagram.write((640, 420), "Layered: a copy of each weight per step", size=20)
    for index, ((source, target), weight) in enumerate(zip(links, shared, strict=True)):
        colour, way = colours[index], target - source
        diagram.arrow((150 * source, 270), (150 * target, 270), "", colour)
        diagram.write((75 * (source + target), 270 + 24 * way), f"w{index}", colour)
        line = f"∂E/∂w{index} = {signed(weight.grad, 4)}"
        diagram.write((150, 160 - 30 * index), line, colour, size=18)
        for step, weights in enumerate(copies):
            start, end = (440 + 200 * source, 120 * step), (440 + 200 * target, 120 * (step + 1))
            diagram.arrow(start, end, signed(weights[index].grad, 4), colour, along=0.31)
    for unit, name in enumerate("abc"):
        diagram.unit((150 * unit, 270), name)
        for step in range(len(copies) + 1):
            diagram.unit((440 + 200 * unit, 120 * step), name, "inner" if step else "input")
    for step in range(len(copies) + 1):
        diagram.write((900, 120 * step), f"t = {step}", MUTED)
    return diagram.save(path)
