"""Whatever a label holds, it is shown as text."""

import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st
from viz_support import LABELS, boxes, texts

import autograd_mini as ag
from autograd_mini import Value, nn
from autograd_mini.viz import text

TROUBLE = ["\\", "<", ">", "&", '"', "'", ";", "#", "-", " ", "\\N", "&lt;", "&#", "<b>", "\ud800"]
ANY_TEXT = st.lists(st.characters() | st.sampled_from(TROUBLE), min_size=1, max_size=12).map(
    "".join
)


def assert_shown(labels, expected):
    y = ag.sum([Value(1, label).exp() for label in labels])
    walkthrough = ag.explain(y)
    for svg in [ag.draw(y, detail="values").svg, walkthrough.frames[-1]]:
        lines = texts(svg, "node")
        assert [name for name in expected if name.replace("\xa0", " ") not in lines] == []
    assert walkthrough.html.count("<script") == walkthrough.html.count("</script") == 2
    assert "<!--" not in walkthrough.html


def test_awkward_labels_are_shown_exactly_as_typed():
    assert_shown(LABELS, LABELS)


def test_brackets_that_an_old_graphviz_misreads():
    labels = ["]", "]]", "]]>", "x['a']"]
    assert_shown(labels, labels)


def test_control_characters_are_escaped_and_long_labels_cut():
    labels = ["a\nb", "\x00", "\x1b[1m", "\ud800", "\uffff", "\u202eab", "w" * 100_000]
    shown = ["a\\nb", "\\x00", "\\x1b[1m", "\\ud800", "\\uffff", "\\u202eab", "w" * 59 + "…"]
    assert_shown(labels, shown)


@settings(max_examples=8, deadline=None)
@given(st.lists(ANY_TEXT, min_size=30, max_size=30))
def test_arbitrary_labels(labels):
    for label in labels:
        assert text.visible(label) == label or not label.isprintable()
        assert "Cc" not in map(unicodedata.category, text.visible(label))
    assert_shown(labels, map(text.visible, labels))


def test_the_name_and_symbol_of_a_users_operation_are_text():
    named = ag.primitive("<f>&\\N\0", abs, lambda y, x: 1.0)
    written = ag.primitive("g", abs, lambda y, x: 1.0, symbol="<{}|\\N\0")
    found = boxes(ag.draw(written(named(Value(1, "x")).named("a")).named("b")).svg)
    assert (found["a"][0], found["b"][0]) == ("a = <f>&\\N\\x00(x)", "b = <a|\\N\\x00")


def test_the_names_of_a_models_parts_are_text():
    model = nn.Module()
    model.parts = {"<b>&": nn.Layer(1, 2)}
    model.forward = model.parts["<b>&"]
    model.relabel()
    for view in ["network", "hinton"]:
        assert "parts['<b>&'][1]" in texts(ag.draw(model, view=view).svg, "node")
