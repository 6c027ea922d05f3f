"""Forward mode and wrt, against the trace tables of Baydin et al. (2018) and the engine."""

import pytest
from hypothesis import given, settings
from viz_support import boxes, example, graphs

import autograd_mini as ag
from autograd_mini import Value, graph


def survey_example():
    x1, x2 = Value(2, "x1"), Value(5, "x2")
    v1, v2, v3 = x1.log().named("v1"), (x1 * x2).named("v2"), x2.sin().named("v3")
    return x1, x2, ((v1 + v2).named("v4") - v3).named("v5")


def column(steps, kind):
    return [(step.node.label, round(step.new, 3)) for step in steps if step.kind == kind]


def test_the_surveys_forward_table():
    x1, _, y = survey_example()
    steps = ag.explain(y, wrt=[x1], mode="forward").steps
    assert column(steps, "forward") == [
        ("v1", 0.693), ("v2", 10), ("v3", -0.959), ("v4", 10.693), ("v5", 11.652),
    ]  # fmt: skip
    assert steps[1].arithmetic == "x1.tangent = 1,  x2.tangent = 0"
    assert dict(column(steps, "tangent")) == {"v1": 0.5, "v2": 5, "v3": 0, "v4": 5.5, "v5": 5.5}
    assert [step.kind for step in steps[2:6]] == ["forward", "tangent"] * 2
    assert steps[-1].arithmetic == "∂v5/∂x1 = 5.5"


def test_the_surveys_reverse_table():
    steps = ag.explain(survey_example()[2], precision=4).steps
    assert column(steps, "backward") == [
        ("v4", 1), ("v3", -1), ("v1", 1), ("v2", 1),
        ("x2", -0.284), ("x1", 5), ("x2", 1.716), ("x1", 5.5),
    ]  # fmt: skip
    assert steps[-1].arithmetic == "∂v5/∂x1 = 5.5,  ∂v5/∂x2 ≈ 1.716"


def test_forward_mode_takes_a_pass_for_each_leaf_on_the_same_slides():
    walkthrough = ag.explain(survey_example()[2], mode="forward", precision=4)
    ends = [place for place, step in enumerate(walkthrough.steps) if step.kind == "end"]
    assert [boxes(walkthrough.frames[end])["v5"][-1] for end in ends] == [
        "tangent 5.5", "tangent ≈ 1.716",
    ]  # fmt: skip
    assert "grad" not in str(walkthrough) + str(boxes(walkthrough.frames[-1]))


@settings(max_examples=60, deadline=None)
@given(graphs(14))
def test_both_modes_and_any_wrt_give_what_backward_gives(nodes):
    y = nodes[-1]
    order = graph.topological_order([y])
    y.backward()
    for x in order[:: len(order) // 3 + 1]:
        tangents = {s.node: s.new for s in ag.explain(y, wrt=x, mode="forward").steps if s.reading}
        steps = [step for step in ag.explain(y, wrt=x).steps if step.reading]
        assert tangents[y] == pytest.approx(x.grad, abs=1e-12)
        assert {step.node: step.new for step in steps}.get(x, 0) == x.grad
        assert all(x in graph.topological_order([step.node]) for step in steps)


def test_wrt_keeps_only_what_leads_to_its_leaves():
    a, _, e = example()
    steps = ag.explain(e, wrt=[a]).steps
    assert column(steps, "backward") == [("c", 2), ("a", 2)]
    assert steps[-1].arithmetic == "∂e/∂a = 2"


def test_a_leaf_that_stays_put_passes_on_nothing_not_zero_times_inf():
    x, z = Value(3, "x"), Value(0, "z")
    y = (x + z.sqrt()).named("y")
    assert ag.explain(y, wrt=x, mode="forward").steps[-1].arithmetic == "∂y/∂x = 1"


@pytest.mark.parametrize(
    "options, error, message",
    [
        ({"mode": "sideways"}, ValueError, "mode must be"),
        ({"wrt": []}, ValueError, "wrt is empty"),
        ({"wrt": "a"}, TypeError, "wrt must be Values"),
        ({"wrt": [Value(2, "a")]}, ValueError, "not computed from"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        ag.explain(example()[2], **options)


def test_too_many_forward_passes_are_refused():
    with pytest.raises(ValueError, match=r"wrt=\[x\]"):
        ag.explain(sum(Value(n) for n in range(70)), mode="forward")
