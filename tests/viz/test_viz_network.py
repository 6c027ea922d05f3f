"""ag.draw on models: the network view and the Hinton diagram."""

import math
import re

import pytest
from viz_support import arrows, boxes, texts

import autograd_mini as ag
from autograd_mini import Value, nn
from autograd_mini.viz import style, text


def pens(dot):
    """The colour and width of the line between each pair of units."""
    found = re.findall(r'-> n\d+ \[color="(#.{6}).*?penwidth=([\d.]+)', dot)
    pairs = [arrow[:2] for arrow in arrows(dot)]
    return {pair: (ink, float(width)) for pair, (ink, width) in zip(pairs, found, strict=True)}


def test_each_weight_is_a_line_whose_colour_is_its_sign_and_width_its_size():
    model = nn.MLP(2, [16, 16, 1], seed=0)
    picture = ag.draw(model)
    drawn = pens(picture.dot)
    assert len(drawn) == 32 + 256 + 16
    weights = {
        (f"h0[{source}]", f"h1[{target}]"): weight.data
        for target, neuron in enumerate(model.layers[1].neurons)
        for source, weight in enumerate(neuron.w)
    }
    for pair, weight in weights.items():
        assert drawn[pair][0] == (style.BLUE if weight > 0 else style.ORANGE)
    widths = [drawn[pair][1] for pair in sorted(weights, key=lambda pair: abs(weights[pair]))]
    assert widths == sorted(widths) and widths[-1] > 3 * widths[0]
    assert {"x1", "h0[15]", "y", "16 sigmoid"} <= set(texts(picture.svg, "node"))


def test_a_small_network_prints_its_weights_and_is_left_unchanged():
    model = nn.MLP(6, [2, 1], init=nn.uniform(0.3), seed=0)
    before = repr(model.parameters())
    printed = {line.removeprefix("bias ") for line in texts(ag.draw(model).svg, "node")}
    assert {text.number(weight.data, 3) for weight in model.parameters()} <= printed
    assert repr(model.parameters()) == before


def test_tall_layers_say_how_many_units_are_left_out():
    found = boxes(ag.draw(nn.MLP(64, [32, 10], "relu", "linear", seed=0)).dot)
    assert {"x17", "45 more", "x63", "13 more"} <= found.keys() and "x18" not in found
    assert found["hidden"][1] == "32 relu" and found["output"][1] == "10 linear"


class Residual(nn.Module):
    def __init__(self):
        self.hidden, self.out = nn.Layer(2, 2, seed=0), nn.Neuron(3, seed=1)
        self.hidden.neurons[1].w[0] = self.hidden.neurons[0].w[0]
        self.gain = Value(2.0)

    def forward(self, xs):
        first, second = self.hidden(xs[:2])
        return self.gain * self.out([first + xs[0], second, xs[2]])


def test_skip_links_tied_weights_and_other_parameters():
    dot = ag.draw(Residual(), inputs=3).dot
    into = {head: {t for t, h, _ in arrows(dot) if h == head} for head in ("+", "out")}
    assert into == {"+": {"hidden[0]", "x0"}, "out": {"+", "hidden[1]", "x2"}}
    assert "10 weights and biases share 9 Values" in dot and "Not shown: 1 parameter" in dot
    assert ag.draw(Residual(), inputs=[0.1, 0.2, 0.3]).dot == dot


def test_a_softmax_at_the_end_is_one_junction():
    class Classifier(nn.Module):
        def __init__(self):
            self.scores = nn.Layer(2, 3, "linear", seed=0)

        def forward(self, xs):
            return ag.softmax(self.scores(xs))

    ending = [(tail, head) for tail, head, _ in arrows(ag.draw(Classifier()).dot) if tail[0] != "x"]
    assert sorted(ending) == [(f"scores[{index}]", "further steps") for index in range(3)]


def test_a_unit_that_the_result_does_not_use_is_counted_as_not_shown():
    class First(nn.Module):
        def __init__(self):
            self.layer = nn.Layer(2, 2, seed=0)

        def forward(self, xs):
            return {"score": self.layer(xs)[0]}

    assert "Not shown: 3 parameters" in ag.draw(First()).dot


def test_models_that_cannot_be_drawn_say_why():
    class Line(nn.Module):
        def __init__(self):
            self.slope = Value(2.0)

        def forward(self, xs):
            return self.slope * xs[0]

    for options in [{}, {"inputs": 1}]:
        with pytest.raises(ValueError, match=r"no units to draw.*ag.draw\(model\(row\)\)"):
            ag.draw(Line(), **options)
    with pytest.raises(ValueError, match="row of 2 numbers.*IndexError.*inputs=n"):
        ag.draw(Residual())
    with pytest.raises(ValueError, match="51 columns"):
        ag.draw(nn.MLP(1, [1] * 50))
    with pytest.raises(ValueError, match="up to 10,000 weights"):
        ag.draw(nn.Layer(100, 100), view="hinton")


def test_hinton_areas_follow_the_weights():
    layer = nn.Layer(2, 2)
    for parameter, number in zip(layer.parameters(), [4, -1, 0, 0.25, 2, -4], strict=True):
        parameter.data = number
    picture = ag.draw(layer, view="hinton")
    squares = re.findall(r'color="(#.{6})" height=([\d.]+) penwidth=0', picture.dot)
    unit_area = float(squares[0][1]) ** 2 / 4
    signs = {style.BLUE: 1, style.ORANGE: -1}
    areas = [signs[colour] * float(side) ** 2 / unit_area for colour, side in squares]
    assert areas == pytest.approx([4, -1, 0.25, 2, -4], rel=0.01)
    assert {"y0", "y1", "bias"} <= set(texts(picture.svg, "node"))


@pytest.mark.parametrize("view", ["network", "hinton"])
def test_zero_and_nan_weights(view):
    neuron = nn.Neuron(2, init=nn.constant(0))
    assert style.FAULT not in ag.draw(neuron, view=view).dot
    neuron.w[0].data = math.nan
    svg = ag.draw(neuron, view=view).svg
    assert "inf or NaN" in svg and svg.count(style.FAULT) > 1
