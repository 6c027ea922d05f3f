"""A worksheet gives nothing away, its key is right, and its page marks what is typed."""

import math
import re
from xml.etree import ElementTree

import pytest
from student_engines import CLOSURES, engine
from viz_support import LABELS, PHONE, PROJECTOR, compiled_text, example, needs_latex, recurrence

import autograd_mini as ag
from autograd_mini import Value, graph


def unusual():
    """A graph whose answers appear nowhere by chance."""
    a, b = Value(137, "a"), Value(59, "b")
    c = (a * b * 0.25 + a).named("c")
    return (c * c).named("y")


def neuron():
    x, w = Value(0.5, "x"), Value(-3, "w")
    return ((x * w).named("z").sigmoid().named("h") ** 2).named("E")


def written(picture):
    return [part.text for part in ElementTree.fromstring(picture).findall(".//{*}text")]


def test_the_answers_are_those_worked_by_hand_and_nothing_is_changed():
    a, _, e = example()
    a.grad = 7
    assert ag.worksheet(e).answers == {
        "c": 3, "d": 2, "e": 6, "a.grad": 2, "b.grad": 5, "c.grad": 2, "d.grad": 3, "e.grad": 1,
        "∂c/∂a": 1, "∂c/∂b": 1, "∂d/∂b": 1, "∂e/∂c": 2, "∂e/∂d": 3,
    }  # fmt: skip
    assert a.grad == 7 and e.grad is graph.UNREACHED


@pytest.mark.parametrize("ending", ["svg", "html", "tex"])
def test_only_the_key_holds_the_answers(tmp_path, ending):
    y = unusual()
    y.backward()
    sheet = ag.worksheet(y)
    secrets = ["8083", "2020.75", "2157.75", "4315.5"]
    assert {*map(float, secrets)} <= {*sheet.answers.values()}
    blank, filled = (
        page.save(tmp_path / f"page.{ending}").read_text("utf-8") for page in (sheet, sheet.key)
    )
    assert [x for x in secrets if x in blank + sheet._repr_html_() + repr(sheet)] == []
    assert [x for x in secrets if x not in filled] == []


def test_which_way_a_choice_goes_does_not_show():
    def sheet(a, b):
        y = ag.maximum(Value(a, "a"), Value(b, "b")).relu()
        return re.sub(r"= \d", "", ag.worksheet(y).svg)

    assert sheet(1, 2) == sheet(2, 1)


def test_the_key_is_the_same_page_filled_in():
    sheet = ag.worksheet(ag.exercise(5), title="Sheet 5")
    blank, filled = (re.findall('<polygon.*points="(.*?)"', x.svg) for x in (sheet, sheet.key))
    assert blank == filled
    numbers = [x for x in written(sheet.key.svg) if re.fullmatch(r"−?\d+", x)]
    assert sorted(float(x.replace("−", "-")) for x in numbers) == sorted(sheet.answers.values())
    assert "Sheet 5: key" in written(sheet.key.svg)


def test_a_rounded_answer_is_marked_as_such():
    assert {"≈ 0.182", "−1.5"} <= set(written(ag.worksheet(neuron()).key.svg))


def test_a_students_wrong_gradients_stay_out_of_the_key():
    cls = engine(CLOSURES, "+=", "=")
    a = cls(3.0)
    y = a * a
    y.backward()
    assert ag.worksheet({"a": a, "y": y}).answers["a.grad"] == 6 != a.grad


def test_paper_is_a4(tmp_path):
    sheet = ag.worksheet(ag.exercise(1))
    header = sheet.save(tmp_path / "sheet.png").read_bytes()[16:24]
    width, height = int.from_bytes(header[:4]), int.from_bytes(header[4:])
    assert height / width == pytest.approx(math.sqrt(2), abs=0.01)
    assert sheet.key.save(tmp_path / "key.pdf").read_bytes().startswith(b"%PDF")


def test_labels_stay_text(visit):
    y = ag.sum([Value(n, label) for n, label in enumerate(LABELS)])
    sheet = ag.worksheet(y, title="<b>$task</b> \\N")
    shown = {line.replace("\xa0", " ") for line in written(sheet.svg)}
    assert {*LABELS, "<b>$task</b> \\N"} <= shown
    page = visit(sheet.html)
    assert page.inner_text("h1") == "<b>$task</b> \\N"
    names = page.eval_on_selector_all("input", "xs => xs.map(x => x.ariaLabel)")
    assert sorted(names) == sorted(sheet.answers)


@needs_latex
def test_the_latex_compiles_to_one_page(tmp_path):
    awkward = ag.sum([Value(2, label) for label in ["50%", "\\input{x}", "a&b", "θ₁"]])
    for y, expected in [(ag.exercise(0, size=12), "∂y/∂"), (awkward, "\\input{x}")]:
        printed = compiled_text(ag.worksheet(y, title="#1 & co").key.save(tmp_path / "key.tex"))
        assert printed.count("\f") == 1 and "#1&co:key" in printed and expected in printed


@pytest.mark.parametrize("size", [PHONE, PROJECTOR])
def test_the_page_marks_answers_as_they_are_typed(visit, size):
    sheet = ag.worksheet(ag.exercise(3, size=3))
    page, count = visit(sheet.html, size), len(sheet.answers)
    assert page.inner_text("#score") == f"0 of {count} right"
    assert page.evaluate("document.documentElement.scrollWidth") == size[0]
    page.focus("input")
    for _ in range(count):  # Tab reaches every blank
        answer = sheet.answers[page.evaluate("document.activeElement.ariaLabel")]
        page.keyboard.insert_text(f"{answer:g}1")
        assert page.evaluate("document.activeElement.parentNode.className") == "wrong"
        page.keyboard.press("Backspace")
        page.keyboard.press("Tab")
    assert page.inner_text("#score") == f"All {count} are right."


def test_the_page_takes_a_number_however_it_is_written(visit):
    page = visit(ag.worksheet(neuron()).html)

    def mark(name, typed):
        field = page.get_by_label(name, exact=True)
        field.fill(typed)
        return field.evaluate("field => field.parentNode.className")

    assert {mark("z", typed) for typed in ["-1.5", "−1,5", " -3 / 2", "-1.50"]} == {"right"}
    assert {mark("h", typed) for typed in ["0.182", ".1824", "1.82e-1"]} == {"right"}
    assert {mark("h", typed) for typed in ["0.19", "-0.182", "0", "0.18"]} == {"wrong"}
    assert mark("z", "-1.51") == mark("E.grad", "1.01") == "wrong"
    assert mark("z", "-") == mark("z", "") == ""


@pytest.mark.parametrize(
    "call, error, message",
    [
        (lambda: ag.worksheet(3), TypeError, "takes one Value"),
        (lambda: ag.worksheet([ag.exercise(0), ag.exercise(1)]), ValueError, "got 2 results"),
        (lambda: ag.worksheet(Value(1)), ValueError, "is a leaf"),
        (lambda: ag.worksheet(recurrence(10_000)), ValueError, "too large for a page"),
        (lambda: ag.worksheet(neuron(), direction="up"), ValueError, "direction"),
        (lambda: ag.worksheet(neuron()).save("sheet.docx"), ValueError, r"\.pdf, \.png"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
