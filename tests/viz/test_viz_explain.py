"""ag.explain: the steps, their text and their frames."""

import re
import warnings

import pytest
from hypothesis import given, settings
from viz_support import boxes, example, graphs, recurrence, texts

import autograd_mini as ag
from autograd_mini import Value, graph

TEXT = """\
Forward pass
  1. Start from the leaves:  a = 2,  b = 1
  2. c = a + b:  2 + 1 = 3
  3. d = b + 1:  1 + 1 = 2
  4. e = c × d:  3 × 2 = 6
Backward pass (old + local × upstream = new)
  5. Go back from the result:  e.grad = ∂e/∂e = 1
  6. c.grad += ∂e/∂c × e.grad,  where ∂e/∂c = d = 2:  0 + 2 × 1 = 2  (final)
  7. d.grad += ∂e/∂d × e.grad,  where ∂e/∂d = c = 3:  0 + 3 × 1 = 3  (final)
  8. b.grad += ∂d/∂b × d.grad,  where ∂d/∂b = 1:  0 + 1 × 3 = 3  (so far)
  9. a.grad += ∂c/∂a × c.grad,  where ∂c/∂a = 1:  0 + 1 × 2 = 2  (final)
 10. b.grad += ∂c/∂b × c.grad,  where ∂c/∂b = 1:  3 + 1 × 2 = 5  (final)
 11. Done:  ∂e/∂a = 2,  ∂e/∂b = 5"""


def test_text_is_the_same_before_and_after_backward(tmp_path):
    _, b, e = example()
    assert str(ag.explain(e)) == TEXT and b.grad is graph.UNREACHED
    e.backward()
    e.backward()
    assert ag.explain(e).save(tmp_path / "e.txt").read_text("utf-8") == TEXT + "\n"
    assert b.grad == 10


@settings(max_examples=100, deadline=None)
@given(graphs(18))
def test_the_steps_add_up_to_exactly_what_backward_gives(nodes):
    y = nodes[-1]
    order = graph.topological_order([y])
    steps = ag.explain(y).steps
    assert all(node.grad is graph.UNREACHED for node in order)
    running, finished = {y: 1.0}, {y}
    for step in steps:
        if step.kind == "backward":
            assert step.source in finished and step.node not in finished
            assert step.source.operands[step.position] is step.node
            assert (step.old, step.upstream) == (running.get(step.node, 0), running[step.source])
            assert step.new == step.old + step.local * step.upstream
            running[step.node] = step.new
            if step.final:
                finished.add(step.node)
    y.backward()
    assert [running.get(node, 0) for node in order] == [node.grad for node in order]
    assert finished == running.keys()


def test_an_unchosen_branch_is_never_reached_and_nothing_warns():
    x = Value(-9, "x")
    with warnings.catch_warnings(action="ignore"):
        y = ag.where(x > 0, x.sqrt().named("root"), 3 * x).named("y")
    walkthrough = ag.explain(y)
    assert "y did not choose root" in str(walkthrough) and "∂y/∂x = 3" in str(walkthrough)
    assert boxes(walkthrough.frames[-1])["root"][-2:] == ["no grad", "NaN starts here"]


def test_it_tells_the_computation_as_recorded():
    a, _, e = example()
    a.data = 100
    assert str(ag.explain(e)) == TEXT


def test_frames_tell_unreached_partial_and_final_apart_and_nothing_moves(tmp_path):
    paths = ag.explain(example()[2]).save_frames(tmp_path / "slides")
    frames = [path.read_text("utf-8") for path in paths]
    assert [path.name for path in paths[::10]] == ["step-001.svg", "step-011.svg"]
    assert [boxes(frames[step])["b"][-1] for step in (3, 6, 7, 9)] == [
        "", "grad ?", "grad 3 so far", "grad 5",
    ]  # fmt: skip
    assert [boxes(frames[step])["d"][1] for step in (1, 2)] == ["?", "= 2"]
    assert [len([*filter(None, texts(frame, "edge"))]) for frame in frames[4:10]] == [*range(6)]
    assert "3 + 1 × 2 = 5" in frames[9]
    places = [re.findall(r' (?:x|y|d|viewBox|transform)="[^"]*"', frame) for frame in frames]
    assert all(found == places[0] for found in places)


def test_a_lone_leaf():
    walkthrough = ag.explain(Value(2, "x"), direction="TB")
    assert boxes(walkthrough.frames[-1]) == {"x": ["x", "2", "grad 1"]}


def test_a_large_graph_is_refused_without_walking_it(monkeypatch):
    assert len(ag.explain(sum([Value(1) for _ in range(74)], Value(1)) * 2).steps) > 150
    with pytest.raises(ValueError, match="edges are long"):
        ag.explain(recurrence(49))
    monkeypatch.delattr(graph, "topological_order")
    for y in [recurrence(1000), ag.sum([Value(1)] * 301)]:
        with pytest.raises(ValueError, match=r"150 Values and 300 edges.*detach.*ag\.draw"):
            ag.explain(y)


def test_bad_arguments(tmp_path):
    with pytest.raises(TypeError, match="one Value"):
        ag.explain([Value(1)])
    with pytest.raises(ValueError, match="direction"):
        ag.explain(Value(1), direction="down")
    with pytest.raises(ValueError, match=r"\.html, \.txt"):
        ag.explain(Value(1)).save(tmp_path / "y.svg")
    assert not list(tmp_path.iterdir())
