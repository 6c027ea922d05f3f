"""ag.draw on Values: what the picture says, read back from the SVG and the DOT."""

import math
import os
import subprocess
import sys
import warnings

import pytest
import viz_support
from viz_support import arrows, boxes, example, texts, xor_loss

import autograd_mini as ag
from autograd_mini import Value, nn, ops
from autograd_mini.viz import Drawing, render, text


def test_boxes_and_edges_of_the_textbook_example():
    _, _, e = example()
    e.backward()
    svg = ag.draw(e).svg
    assert boxes(svg) == {
        "a": ["a", "2", "grad 2"],
        "b": ["b", "1", "grad 5"],
        "c": ["c = a + b", "= 3", "grad 2"],
        "d": ["d = b + 1", "= 2", "grad 3"],
        "e": ["e = c × d", "= 6", "grad 1"],
    }
    assert sorted(texts(svg, "edge")) == ["× 1", "× 1", "× 1", "× 2", "× 3"]


def test_the_picture_is_the_formula_as_written():
    x, z = Value(3, "x"), Value(2, "z")
    picture = ag.draw(((z - (x * x).named("s")).named("t") / z).named("q"), (1 / x).named("r"))
    assert [lines[0] for lines in boxes(picture.dot).values() if "=" in lines[0]] == [
        "s = x × x", "t = z − s", "q = t / z", "r = 1 / x",
    ]  # fmt: skip
    assert sorted(arrows(picture.dot)) == [
        ("s", "t", "× −1"), ("t", "q", "× 0.5"), ("x", "r", "× −0.111"), ("x", "s", "× 3"),
        ("x", "s", "× 3"), ("z", "q", "× 1.75"), ("z", "t", "× 1"),
    ]  # fmt: skip


@pytest.mark.parametrize("op", ops.TABLE.values(), ids=repr)
def test_every_operation_is_one_box_with_its_slopes(op):
    arity = len(op.partials) if isinstance(op.partials, tuple) else 3 if op.chooses else 4
    xs = [Value(0.5 + index / 8 + (op is ops.acosh), f"x{index}") for index in range(arity)]
    y = op(*xs).named("y")
    y.backward()
    dot = ag.draw(y).dot
    assert all(x.label in " ".join(boxes(dot)["y"]) for x in xs)
    for x, (tail, _, label) in zip(xs, arrows(dot), strict=True):
        chosen = x.grad or not op.chooses
        closed = "flat" if arity == 1 else "not chosen"
        assert (tail, label) == (x.label, f"× {text.number(x.grad, 3)}" if chosen else closed)


def test_no_gradient_before_backward_even_if_a_leaf_has_an_old_one():
    a, _, e = example()
    assert "grad" not in ag.draw(e).dot
    e.backward()
    assert "grad" not in ag.draw(a * 2).dot


def test_a_leaf_changed_since_shows_both_numbers():
    x = Value(3, "x")
    y = x * x
    x.data = 5
    assert boxes(ag.draw(y).dot)["x"] == ["x", "3 (now 5)"]


def test_roles_look_different_and_a_models_parts_are_named():
    w, x = Value(2, "w"), Value(3, "x")
    dot = ag.draw(w * x + 1, parameters=[w]).dot
    looks = [line.split("</table>>")[1] for line in dot.splitlines() if "fillcolor" in line]
    assert len({look.split("fillcolor=")[1].split()[0] for look in looks}) == 4
    found = boxes(ag.draw(nn.MLP(2, [2, 1], seed=0)([1, -2])).dot)
    assert " ".join(found["h1.sum"][:-1]) == "h1.sum = h1.w0 × 1 + h1.w1 × (−2) + h1.b"
    assert found["y"][0] == "y = sigmoid(y.sum)"


def test_generated_and_repeated_names_never_collide():
    assert text.distinct_names([None, "v1", "h", "h", "h #2", "", 7]) == [
        "v2", "v1", "h", "h #3", "h #2", "v3", "7",
    ]  # fmt: skip


def marked(dot):
    return {name: lines[-1] for name, lines in boxes(dot).items() if "starts here" in lines[-1]}


def test_only_the_origin_of_an_inf_or_nan_is_marked_and_drawing_does_not_warn():
    with warnings.catch_warnings(action="ignore"):
        big = (Value(1000).exp().named("overflow") + 1).named("big")
        y = (big - big).named("difference") * 2
        y.backward()
        z = (Value(1) - 1).named("zero").sqrt()
        z.backward()
    assert marked(ag.draw(y).dot) == {
        "overflow": "inf starts here",
        "difference": "NaN starts here",
    }
    assert marked(ag.draw(z).dot) == {"zero": "grad inf starts here"}
    assert marked(ag.draw(Value(math.nan, "gap") + 1).dot) == {"gap": "NaN starts here"}


def test_a_function_and_its_derivative_share_their_nodes():
    x = Value(0.5, "x")
    y = x.tanh().named("y")
    roots = [y, ag.gradients(y, [x])[0].named("slope")]
    assert list(boxes(ag.draw(*roots).dot)) == ["x", "y", "slope"]
    assert ag.draw(roots).dot == ag.draw(*roots).dot


def test_precision_counts_significant_digits():
    assert boxes(ag.draw(Value(-1e-9 / 0.81, "x"), precision=5).dot)["x"][1] == "≈ −1.2346e−9"
    assert boxes(ag.draw(Value(100 / 8.1, "x"), precision=2).dot)["x"][1] == "≈ 12"


def test_direction():
    def wide(direction):
        picture = ag.draw(Value(1).exp().sin().cos().tanh(), direction=direction)
        width, height = map(float, picture.svg.split('viewBox="')[1].split('"')[0].split()[2:])
        return width > height

    assert wide("LR") and not wide("TB")


def test_the_same_graph_gives_the_same_picture_in_every_process():
    program = "from viz_support import *; print(ascii(ag.draw(xor_loss()).svg))"
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    output = subprocess.check_output(
        [sys.executable, "-c", program],
        cwd=os.path.dirname(viz_support.__file__),
        env=environment,
        text=True,
    )
    assert output.strip() == ascii(ag.draw(xor_loss()).svg)


@pytest.mark.parametrize(
    "name, start",
    [("y.svg", b"<svg"), ("y.PNG", b"\x89PNG"), ("y.pdf", b"%PDF"), ("y.dot", b"digraph")],
)
def test_save(tmp_path, name, start):
    assert ag.draw(example()[2]).save(tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    "subjects, options, error, message",
    [
        ([], {}, ValueError, "nothing to draw"),
        ([2.0], {}, TypeError, "got float"),
        ([[Value(1), "y"]], {}, TypeError, "got str"),
        ([Value(1)], {"direction": "up"}, ValueError, "direction must be"),
        ([Value(1)], {"precision": 0}, ValueError, "from 1 to 17"),
        ([Value(1)], {"precision": 2.5}, TypeError, "precision must be a whole number"),
        ([Value(1)], {"detail": "all"}, ValueError, "detail must be"),
        ([Value(1)], {"parameters": [1.0]}, TypeError, "parameters must be Values"),
        ([Value(1)], {"view": "hinton"}, ValueError, "for a model"),
        ([nn.Neuron(1)], {"detail": "units"}, ValueError, "for Values"),
        ([nn.Neuron(1)], {"view": "heat"}, ValueError, "view must be"),
        ([nn.Neuron(1), Value(1)], {}, TypeError, "one model"),
    ],
)
def test_bad_arguments(subjects, options, error, message):
    with pytest.raises(error, match=message):
        ag.draw(*subjects, **options)


def test_a_failed_save_leaves_the_old_file(tmp_path):
    with pytest.raises(ValueError, match=r"\.svg, \.png, \.pdf, \.dot"):
        ag.draw(Value(1)).save(tmp_path / "y.jpg")
    old = tmp_path / "y.svg"
    old.write_text("old")
    with pytest.raises(RuntimeError, match="Graphviz failed"):
        Drawing("digraph { a [label=<<b>unclosed>] }", "").save(old)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_slow_layout_is_stopped(monkeypatch):
    monkeypatch.setattr(render, "TIME_LIMIT", 0.001)
    with pytest.raises(TimeoutError, match="did not finish"):
        ag.draw(xor_loss())._repr_svg_()


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for dot is a shell script")
def test_dot_on_the_path_is_preferred(tmp_path, monkeypatch):
    (tmp_path / "dot").write_text('#!/bin/sh\necho "<svg>$1</svg>"')
    (tmp_path / "dot").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert ag.draw(Value(1)).svg.strip() == "<svg>-Tsvg</svg>"


def test_without_any_graphviz_the_error_says_how_to_get_one(tmp_path, monkeypatch):
    (tmp_path / "pygraphviz.py").write_text("raise ImportError('libX11.so.6 is missing')")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    picture = ag.draw(Value(1))
    assert picture.save(tmp_path / "y.dot").read_text("utf-8").startswith("digraph")
    with pytest.raises(RuntimeError, match=r"(?s)libX11.*apt install graphviz"):
        picture.save(tmp_path / "y.svg")


def test_a_students_files_do_not_shadow_the_childs_imports(tmp_path, monkeypatch):
    (tmp_path / "pygraphviz.py").write_text("raise ImportError")
    monkeypatch.chdir(tmp_path)
    assert boxes(ag.draw(Value(1, "x")).svg) == {"x": ["x", "1"]}


def test_importing_viz_does_not_import_graphviz():
    program = "import sys, autograd_mini.viz; print([m for m in sys.modules if 'graphviz' in m])"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
