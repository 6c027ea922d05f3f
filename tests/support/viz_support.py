"""Graphs to draw, and ways to read a picture back, shared by the tests of viz."""

import html
import os
import random
import re
import runpy
import shutil
import subprocess
from itertools import combinations, pairwise
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import strategies as st

import autograd_mini as ag
from autograd_mini import Value, nn

IMAGES = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "make_images.py"))
XOR = [([0, 0], 0), ([0, 1], 1), ([1, 0], 1), ([1, 1], 0)]
LABELS = [
    "w\\", "\\nu", "<w>", "w_{1}", "x>0", "|x|", "layer:w", "θ₁ 权重", '"q"', "</script>",
    "\\N\\G", "&amp;", "a  b", "<!--", "]]>", "$title", "{}", "<title>t</title>", "it's", " ",
]  # fmt: skip

PHONE, PROJECTOR = (390, 844), (1920, 1080)
# For a page: at every step, whatever holds more text than it shows.
CUT_TEXT = """() => data.captions.flatMap((_, step) => {
    show(step);
    return [...document.querySelectorAll("html, body, footer, p, aside, ul, nav, button")]
        .filter(part => part.scrollWidth > part.clientWidth + 1
            || (part.tagName != "HTML" && part.scrollHeight > part.clientHeight + 1))
        .map(part => [step, part.tagName]);
})"""


needs_latex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")) and not os.environ.get("CI"),
    reason="needs Debian's texlive-latex-base and poppler-utils",
)


def compiled_text(path):
    """What a LaTeX document prints, without its spaces. Nothing may run into the margin."""
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "-interaction=nonstopmode"]
    run = subprocess.run([*command, path.name], cwd=path.parent, capture_output=True)
    assert run.returncode == 0 and b"Overfull" not in run.stdout, run.stdout[-2000:]
    command = ["pdftotext", "-layout", path.with_suffix(".pdf"), "-"]
    return subprocess.check_output(command, encoding="utf-8").replace(" ", "")


# For some pictures: each one's lines of text, with their size in pixels and their edges.
SPANS = """pictures => pictures.map(picture =>
    [...picture.querySelectorAll("text")].filter(span => span.textContent).map(span => {
        const size = span.getAttribute("font-size"), {x, y, width, height} = span.getBBox();
        const pixels = size * span.getScreenCTM().a, shift = span.getCTM();
        const [left, top] = [x + shift.e / shift.a, y + shift.f / shift.d];
        return [span.textContent, pixels, left, left + width, top, top + height];
    }))"""


def overlaps(spans):
    return [
        (a[0], b[0])
        for a, b in combinations(spans, 2)
        if min(a[3], b[3]) - max(a[2], b[2]) >= 2 and min(a[5], b[5]) - max(a[4], b[4]) >= 3
    ]


def example():
    a, b = Value(2, "a"), Value(1, "b")
    return a, b, ((a + b).named("c") * (b + 1).named("d")).named("e")


def xor_loss():
    model = nn.MLP(2, [2, 1], seed=0)
    return sum(nn.squared_error(model(row), target) for row, target in XOR).named("E")


def plain_network(*sizes):
    """A network written with + and * alone, whose Values have no labels."""
    draw = random.Random(0).uniform
    layers = [
        [[Value(draw(-1, 1)) for _ in range(inputs + 1)] for _ in range(units)]
        for inputs, units in pairwise(sizes)
    ]

    def forward(xs):
        for layer in layers:
            xs = [sum((w * x for w, x in zip(ws, xs, strict=True)), b).tanh() for b, *ws in layer]
        return xs

    return forward


def recurrence(steps):
    w, h = Value(0.9, "w"), Value(0.5, "x")
    for _ in range(steps):
        h = (h * w + 0.1).tanh()
    return h


@st.composite
def graphs(draw, most):
    """The nodes of a random graph with shared nodes, constants and choices, oldest first."""
    choose = random.Random(draw(st.integers(0, 2**32)))
    steps = [
        lambda a, b, c: a + b,
        lambda a, b, c: a - b,
        lambda a, b, c: (a * b).tanh(),
        lambda a, b, c: a * 0.5,
        lambda a, b, c: (a * Value(0.3) + b * Value(0.2) + c * Value(0.1)).sin(),
        lambda a, b, c: ag.maximum(a, b),
        lambda a, b, c: ag.where(a > 0, b, c),
        lambda a, b, c: ag.dot([a, b], [c, 1.0]).sigmoid(),
        lambda a, b, c: ag.mean([a, b, c]),
    ]
    nodes = [Value(choose.uniform(-1, 1)) for _ in range(draw(st.integers(1, 8)))]
    reach = draw(st.sampled_from([2, 6, most]))
    for _ in range(choose.randint(0, most)):
        nodes.append(choose.choice(steps)(*choose.choices(nodes[-reach:], k=3)))
    return nodes


def _groups(svg, kind):
    return [group for group in ElementTree.fromstring(svg).iter() if group.get("class") == kind]


def _svg_lines(group):
    lines = {}
    for span in group.findall("{*}text"):
        # Graphviz keeps a run of spaces by making some of them non-breaking.
        lines[span.get("y")] = lines.get(span.get("y"), "") + (span.text or "").replace("\xa0", " ")
    return list(lines.values())


def _dot_lines(statement):
    cells = re.findall(r"<td>(.*?)</td>", statement)
    return [html.unescape(re.sub(r"<.*?>", "", cell)) for cell in cells]


def texts(svg, kind):
    return [line for group in _groups(svg, kind) for line in _svg_lines(group)]


def _dot_boxes(dot):
    return {name: _dot_lines(rest) for name, rest in re.findall(r"^\t(n\d+) \[(.*)", dot, re.M)}


def boxes(picture):
    """The lines of each box by its name, from SVG or DOT."""
    if picture.startswith("<svg"):
        found = [_svg_lines(group) for group in _groups(picture, "node")]
    else:
        found = list(_dot_boxes(picture).values())
    return {lines[0].split(" = ")[0]: lines for lines in found if lines}


def arrows(dot):
    """The tail, head and label of each arrow."""
    names = {name: lines[0].split(" = ")[0] for name, lines in _dot_boxes(dot).items() if lines}
    found = re.findall(r"^\t(n\d+) -> (n\d+) (.*)", dot, re.M)
    return [(names[tail], names[head], "".join(_dot_lines(rest))) for tail, head, rest in found]
