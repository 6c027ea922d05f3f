"""Networks laid out as the paper draws them, in SVG that needs only the standard library."""

from math import dist

from autograd_mini.viz.style import BLUE, FILLS, FONT, INK, MUTED, ORANGE

RADIUS = 27


def figure_1(networks, path):
    """Inputs down the middle and a hidden unit on each side, for each {title: 6-2-1 model}."""
    shapes, scale = [], max(abs(w.data) for net in networks.values() for w in net.parameters())
    for index, (title, model) in enumerate(networks.items()):
        middle = 290 + 580 * index
        *hidden, output = [unit for layer in model.layers for unit in layer.neurons]
        inputs, top = [(middle, 205 + 64 * row) for row in range(6)], (middle, 115)
        sides = [(middle - 235, 365), (middle + 235, 365)]
        for unit, side, onward in zip(hidden, sides, output.w, strict=True):
            links = [(start, side, w, 0.38) for start, w in zip(inputs, unit.w, strict=True)]
            for start, end, weight, along in [*links, (side, top, onward, 0.62)]:
                colour, width = BLUE if weight > 0 else ORANGE, 1 + 5 * abs(weight.data) / scale
                shapes += arrow(start, end, f"{weight:.1f}", colour, width, along)
            shapes += [*disc(side, f"{unit.b:.1f}"), text((side[0], 412), "hidden", 17, MUTED)]
        shapes += [*disc(top, f"{output.b:.1f}", "result"), text((middle, 73), "output", 17, MUTED)]
        for row, place in enumerate(inputs):
            shapes += disc(place, f"x{row}", "input")
        shapes.append(text((middle, 30), title, 24))
    key = "A number in a unit is its bias. Blue weights are positive, and orange ones negative."
    shapes.append(text((290 * len(networks), 585), key, 17, MUTED))
    return save(shapes, 580 * len(networks), 610, path)


def figure_5(links, shared, copies, path):
    """An iterative net and its layered twin, with each weight's gradient on its link."""
    colours = [BLUE, ORANGE, "#007a5a", "#8e1b6b"]
    shapes = [text((240, 30), "Iterative: four weights", 24)]
    shapes.append(text((820, 30), "Layered: a copy of each weight per step", 24))
    for index, ((source, target), weight) in enumerate(zip(links, shared, strict=True)):
        colour, way = colours[index], target - source
        start, end = [(60 + 180 * unit, 200 - 13 * way) for unit in (source, target)]
        shapes += arrow(start, end, "", colour)
        shapes.append(text(((start[0] + end[0]) / 2, 200 - 34 * way), f"w{index}", 20, colour))
        line = f"∂E/∂w{index} = {weight.grad:.4f}"
        shapes.append(text((240, 330 + 36 * index), line, 22, colour))
        for step, weights in enumerate(copies):
            start = (580 + 240 * source, 520 - 140 * step)
            end = (580 + 240 * target, 380 - 140 * step)
            shapes += arrow(start, end, f"{weights[index].grad:.4f}", colour, along=0.31)
    for unit, name in enumerate("abc"):
        shapes += disc((60 + 180 * unit, 200), name)
        for step in range(len(copies) + 1):
            shapes += disc((580 + 240 * unit, 520 - 140 * step), name, "inner" if step else "input")
    shapes += [text((1130, 520 - 140 * t), f"t = {t}", 18, MUTED) for t in range(len(copies) + 1)]
    key = "Each gradient on the left is the sum of the gradients of its colour on the right."
    return save([*shapes, text((590, 585), key, 18, MUTED)], 1180, 610, path)


def arrow(start, end, label, colour, width=2.5, along=0.5):
    length = dist(start, end)

    def point(distance, aside=0):
        x, y = [(b - a) / length for a, b in zip(start, end, strict=True)]
        return start[0] + x * distance - y * aside, start[1] + y * distance + x * aside

    def path(*points):
        return "M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in points)

    tip, neck = length - RADIUS - 2, length - RADIUS - 16
    head = path(point(tip), point(neck, 4 + width / 2), point(neck, -4 - width / 2))
    x, y = point(along * length)
    room = 11 * len(label)
    return [
        f'<path d="{path(start, point(neck + 1))}" stroke="{colour}" stroke-width="{width:.1f}"/>',
        f'<path d="{head}" fill="{colour}"/>',
        f'<rect x="{x - room / 2:.1f}" y="{y - 11:.1f}" width="{room}" height="22" fill="white"/>',
        text((x, y), label, 19, colour),
    ]


def disc(place, label, kind="inner"):
    outline = f'r="{RADIUS}" fill="{FILLS[kind]}" stroke="{INK}" stroke-width="1.5"'
    return [f'<circle cx="{place[0]}" cy="{place[1]}" {outline}/>', text(place, label, 19)]


def text(place, words, size, colour=INK):
    where = f'x="{place[0]:.1f}" y="{place[1] + 0.35 * size:.1f}"'
    return f'<text {where} font-size="{size}" fill="{colour}">{words.replace("-", "−")}</text>'


def save(shapes, width, height, path):
    size = f'width="{width}" height="{height}"'
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width} {height}" '
        f'font-family="{FONT}" text-anchor="middle"><rect {size} fill="white"/>'
    )
    path.write_text("\n".join([opening, *shapes, "</svg>\n"]), "utf-8")
    return path
