"""draw and explain on a student's own class, and on a dict of Values."""

import copy
import math
import random

import pytest
from viz_support import arrows, boxes, example

import autograd_mini as ag
from autograd_mini import Value
from autograd_mini.viz.graph import foreign


def engine(style="closures", bug=None):
    """A student's class. The style says what a node keeps; a bug is one slip or one wrong rule."""

    class Scalar:
        def __init__(self, data, operands=(), slopes=(), op=""):
            self.data, self.grad, self.edges = data, 0, list(zip(operands, slopes, strict=True))
            if style == "local grads":
                self._children, self._local_grads = operands, slopes
            else:
                self._prev = operands if style == "tuples" else set(operands)
            if style not in ("local grads", "no names"):
                self._op = op
            if operands and style != "no closures":
                a, b = operands[0], operands[1] if len(operands) > 1 else None
                self._backward = lambda: (a, b)

        def make(self, op, data, operands, slopes):
            slopes = [slope * 2 + 1 if bug == op else slope for slope in slopes]
            pairs = [
                (x if isinstance(x, Scalar) else Scalar(x), slope)
                for x, slope in zip(operands, slopes, strict=True)
                if isinstance(x, Scalar) or style not in ("bare constants", "no names")
            ]
            return Scalar(data, *zip(*pairs, strict=True), op)

        def __add__(self, other):
            return self.make("+", self.data + getattr(other, "data", other), (self, other), (1, 1))

        def __sub__(self, other):
            return self.make("-", self.data - getattr(other, "data", other), (self, other), (1, -1))

        def __mul__(self, other):
            b = getattr(other, "data", other)
            return self.make("*", self.data * b, (self, other), (b, self.data))

        def __pow__(self, k):
            return self.make("pow", self.data**k, (self,), (k * self.data ** (k - 1),))

        def tanh(self):
            return self.make("tanh", y := math.tanh(self.data), (self,), (1 - y * y,))

        def relu(self):
            return self.make("ReLU", max(self.data, 0), (self,), (float(self.data >= 0),))

        def swish(self):
            s = 1 / (1 + math.exp(-self.data))
            return self.make("swish", self.data * s, (self,), (s + self.data * s * (1 - s),))

        def backward(self):
            order = []

            def visit(node):
                if node not in order:
                    for operand, _ in node.edges:
                        visit(operand)
                    order.append(node)

            visit(self)
            self.grad = 1
            for node in reversed(order):
                for operand, slope in node.edges:
                    passed = slope * (1 if bug == "no upstream" else node.grad)
                    operand.grad = passed if bug == "=" else operand.grad + passed

    return Scalar


STYLES = ["closures", "no closures", "tuples", "local grads", "bare constants", "no names"]
PROGRAM = [
    lambda a, b: a + b, lambda a, b: a - b, lambda a, b: a * b, lambda a, b: a + 2,
    lambda a, b: a * 3, lambda a, b: a**2, lambda a, b: a.tanh(), lambda a, b: a.relu(),
]  # fmt: skip


def run(cls, seed, whole):
    choose = random.Random(seed)
    nodes = [cls(choose.randint(-3, 3) if whole else choose.uniform(-2, 2)) for _ in range(3)]
    for _ in range(7):
        nodes.append(choose.choice(PROGRAM)(*choose.choices(nodes[-3:], k=2)))
    nodes[-1].backward()
    return nodes


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("whole", [True, False])
def test_a_right_engine_is_never_accused(style, whole):
    # Small whole numbers are the hard case: 2 + 2, 2 × 2 and 2² are all 4.
    for seed in range(300):
        nodes = run(engine(style), seed, whole)
        mirror = foreign.read(nodes[-1:])
        assert mirror.wrong is None, seed
        # Without names, 0 + 0 cannot be told from 0 × 0, and the picture then says so.
        if seed < 30 and not whole and not (style == "no names" and mirror.notes):
            totals = {
                step.node.data: step.new for step in ag.explain(nodes[-1]).steps if step.reading
            }
            assert [totals.get(x.data, 0) for x in nodes[:3]] == pytest.approx(
                [x.grad for x in nodes[:3]], abs=1e-9
            ), seed


@pytest.mark.parametrize("style", STYLES[:5])
@pytest.mark.parametrize("bug", ["=", "no upstream", "+", "-", "*", "pow", "tanh", "ReLU"])
def test_the_marked_gradient_is_wrong_and_the_number_beside_it_right(style, bug):
    spoilt = 0
    for seed in range(80):
        theirs, right = run(engine(style, bug), seed, False), run(engine(style), seed, False)
        mirror = foreign.read(theirs[-1:])
        pairs = {mirror.values.get(id(x)): (x, y) for x, y in zip(theirs, right, strict=True)}
        if not all(x.data for x in theirs[3:] if id(x) in mirror.values):
            continue  # at 0, one operation looks like another, and relu has its kink
        if any(abs(x.grad - y.grad) > 1e-3 for x, y in pairs.values()):
            spoilt += 1
            assert mirror.wrong, seed
        if mirror.wrong and mirror.wrong[0] in pairs:
            x, y = pairs[mirror.wrong[0]]
            assert mirror.wrong[1] == pytest.approx(y.grad, abs=1e-6) and x.grad != y.grad, seed
    assert spoilt > 5


@pytest.mark.parametrize("style", STYLES)
def test_the_classic_slip_with_an_operand_used_twice(style):
    a = engine(style, "=")(3.0)
    b = a + a
    b.backward()
    dot = ag.draw({"a": a, "b": b}).dot
    assert boxes(dot) == {
        "a": ["a", "3", "grad 1", "should be 2"],
        "b": ["b = a + a", "= 6", "grad 1"],
    }
    a.label = "a"
    assert str(ag.explain(b, wrt=a).steps[-2]).endswith("(your a.grad is 1; it should be 2)")


def test_only_the_first_wrong_gradient_is_marked_and_nothing_is_changed():
    x = engine(bug="tanh")(0.5)
    h = x * x
    y = h.tanh() ** 3
    y.backward()
    before = [copy.copy(vars(node)) for node in (x, h, y)]
    found = boxes(ag.draw({"x": x, "h": h, "y": y}).svg)
    assert [name for name, lines in found.items() if "should be" in lines[-1]] == ["h"]
    assert "should be" in ag.explain(y).frames[-1]
    assert [vars(node) for node in (x, h, y)] == before


def test_the_order_of_a_sets_operands_comes_from_the_numbers():
    for a, b in [(5, 3), (3, 5)]:
        a, b = map(engine(), (a, b))
        assert boxes(ag.draw({"a": a, "b": b, "y": b - a}).dot)["y"][0] == "y = b − a"


def test_an_unknown_operation_is_trusted_and_the_check_goes_on_past_it():
    x = engine(bug="tanh")(0.5)
    y = (h := x.tanh()).swish()
    named = {"x": x, "h": h, "y": y}
    assert ("h", "y", "× ?") in arrows(ag.draw(named).dot)
    assert ag.explain(named).steps[-1].arithmetic == "∂y/∂x = ?"
    y.backward()
    dot = ag.draw(named).dot
    assert boxes(dot)["y"][0] == "y = swish(h)" and "Not checked: 1 operation" in dot
    assert "should be" in boxes(dot)["x"][-1] and ("h", "y", f"× {h.grad:.3}") in arrows(dot)


@pytest.mark.parametrize("style", STYLES)
def test_no_accusation_after_an_update_or_from_the_middle_of_a_graph(style):
    for seed in range(100):
        nodes = run(engine(style), seed, False)
        if nodes[-2].grad != 1:
            assert foreign.read(nodes[-2:-1]).wrong is None
        for leaf in nodes[:3]:
            leaf.data -= 0.01 * leaf.grad
        assert foreign.read(nodes[-1:]).wrong is None, seed


def test_before_backward_there_are_no_gradients():
    picture = ag.draw(engine()(2.0) * 3)
    assert "grad" not in str(boxes(picture.dot))
    assert "does not set it to 1" in picture.dot  # an unseeded root looks just the same


def test_a_deep_graph_of_nodes_that_cannot_be_hashed_folds_with_its_mark():
    class Link:
        __slots__ = ("data", "grad", "_children")
        __hash__ = None

        def __init__(self, data, *children):
            self.data, self.grad, self._children = data, 1.0, children

    y = first = Link(0.37)
    for _ in range(3000):
        y = Link(y.data + 0.21, y, Link(0.21))
    first.grad = 7
    assert boxes(ag.draw(y).dot)["v1"][-2:] == ["grad 7", "should be 1"]
    with pytest.raises(ValueError, match="too large to step through"):
        ag.explain(y)


def test_formula_takes_it_too():
    x = engine("local grads")(0.7)
    assert str(ag.formula({"x": x, "y": (x**2 + 1).tanh()})) == "tanh(x**2 + 1)"


def test_bad_nodes():
    x = engine("tuples")(1.0)
    x._prev = (x,)
    with pytest.raises(ValueError, match="among its own operands"):
        ag.draw(x)
    x._prev = ("a",)
    with pytest.raises(TypeError, match="must be a set, tuple or list of nodes"):
        ag.draw(x)
    with pytest.raises(TypeError, match=r"\.data of a Scalar must be one real number, got list"):
        ag.draw(engine()([1.0]))
    del x._prev
    with pytest.raises(TypeError, match=r"\._prev or \._children"):
        ag.explain(x)


def test_a_dict_names_values_without_relabelling_them():
    a, b, e = example()
    w = [[Value(1), Value(2)]]
    dot = ag.draw({"first": a, "net": {"w": w}, "loss": e * w[0][0] * w[0][1]}).dot
    assert {"first", "b", "net.w[0][1]", "loss"} <= boxes(dot).keys() and a.label == "a"
    assert dot.count("penwidth=2") == 1  # the only result
    with pytest.raises(TypeError, match="got float 0.1 for 'lr'"):
        ag.draw({"e": e, "lr": 0.1})
