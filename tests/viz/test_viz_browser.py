"""The walkthrough's page, and the legibility of pictures, in real Chromium."""

import os
import runpy
import shutil
from itertools import combinations
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright
from viz_support import LABELS, example, xor_loss

import autograd_mini as ag
from autograd_mini import Value, graph
from autograd_mini.viz import text

GALLERY = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "make_images.py"))["PICTURES"]


@pytest.fixture(scope="module")
def browser():
    path = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser, tmp_path):
    """Open some HTML from a file. The test fails if the page logs or requests anything."""
    page = browser.new_page(viewport={"width": 1920, "height": 1080}, offline=True)
    page.set_default_timeout(10_000)
    file, problems = tmp_path / "page.html", []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: request.url == file.as_uri() or problems.append(request.url))

    def open_page(markup):
        file.write_text(markup, "utf-8")
        page.goto(file.as_uri())
        return page

    yield open_page
    page.close()
    assert problems == []


def step(page):
    return int(page.inner_text("#caption").split()[1])


def test_keys_buttons_and_slider(visit):
    page = visit(ag.explain(example()[2]).html)
    moves = {"ArrowLeft": 1, "ArrowRight": 2, "PageDown": 3, "End": 11, "PageUp": 10, "Home": 1}
    for key, expected in moves.items():
        page.keyboard.press(key)
        assert step(page) == expected
    page.click("#next")
    page.click("#next")
    page.click("#back")
    assert step(page) == 2 and page.input_value("#slider") == "1"
    page.fill("#slider", "7")
    assert "0 + 1 × 3 = 3" in page.inner_text("#caption")
    page.press("#slider", "ArrowRight")
    assert step(page) == 9


def test_a_zoomed_view_follows_the_step(visit):
    y = Value(1.0)
    for _ in range(25):
        y = y * 1.1
    page = visit(ag.explain(y).html)
    for key in "++++++":
        page.keyboard.press(key)
    for number in (1, 25, 40):
        page.fill("#slider", str(number))
        box = page.locator('[stroke-width="3.5"]').bounding_box()
        assert 0 < box["x"] < 1920 - box["width"] and box["width"] > 100


def test_play_runs_to_the_end_and_a_key_pauses_it(visit):
    page = visit("")
    page.clock.install(time=0)
    page.clock.pause_at(60)
    visit(ag.explain(example()[2]).html)
    page.click("#play")
    page.clock.run_for(3000)
    assert step(page) == 4
    page.keyboard.press("ArrowLeft")
    page.clock.run_for(3000)
    assert step(page) == 3
    page.click("#play")
    page.clock.run_for(60_000)
    assert step(page) == 11 and page.inner_text("#play") == "Play"


def test_final_gradients_are_backwards_and_nothing_moves(visit):
    loss = xor_loss()
    page = visit(ag.explain(loss, precision=17).html)
    outlines = "shapes => shapes.map(shape => [shape.getBBox().x, shape.getScreenCTM().f])"
    first = page.inner_html("svg"), page.eval_on_selector_all("[data-part$=shape]", outlines)
    page.keyboard.press("End")
    assert page.eval_on_selector_all("[data-part$=shape]", outlines) == first[1]
    shown = page.eval_on_selector_all(
        "[data-part$=gradient]", "lines => lines.map(line => [line.dataset.part, line.textContent])"
    )
    loss.backward()
    assert dict(shown) == {
        f"n{index}-gradient": f"grad {text.number(node.grad, 17)}"
        for index, node in enumerate(graph.topological_order([loss]))
    }
    page.keyboard.press("Home")
    assert page.inner_html("svg") == first[0]


def test_clicking_a_node_lists_its_contributions(visit):
    page = visit(ag.explain(example()[2]).html)
    page.fill("#slider", "7")
    page.click("[data-part=n1]")
    assert page.inner_text("#total") == "b: grad 3 so far"
    assert page.locator("#contributions li").all_inner_texts() == [
        "from d: 1 × 3 = 3",
        "from c: 1 × 2 = 2 (to come, in step 10)",
    ]
    page.click("#contributions .later")
    assert step(page) == 10 and page.inner_text("#total") == "b: grad 5"


def test_pan_zoom_and_fit(visit):
    page = visit(ag.explain(example()[2]).html)
    where = page.locator("[data-part=n1-shape]").bounding_box
    start = where()
    page.mouse.move(start["x"] + 20, start["y"] + 20)
    page.mouse.down()
    page.mouse.move(start["x"] + 120, start["y"] + 70, steps=3)
    page.mouse.up()
    assert (where()["x"] - start["x"], where()["y"] - start["y"]) == pytest.approx((100, 50), abs=1)
    assert page.inner_text("#total") == ""  # a drag is not a click
    page.click("#zoom-in")
    assert where()["width"] == pytest.approx(1.25 * start["width"], rel=0.01)
    page.click("#fit")
    assert where() == pytest.approx(start)
    page.mouse.move(900, 400)
    page.mouse.wheel(0, 100)
    page.wait_for_function("view.width > whole.width")
    assert where()["width"] < start["width"]


def test_two_in_one_notebook_are_independent_and_labels_stay_text(visit):
    awkward = ag.sum([Value(1, label) for label in LABELS]).named("</title><img src=x>")
    page = visit("".join(ag.explain(y)._repr_html_() for y in [example()[2], awkward]))
    first, second = page.frames[1:]
    second.click("#next")
    page.keyboard.press("ArrowRight")
    assert (step(first), step(second)) == (1, 3)
    assert second.title() == "Backpropagation from </title><img src=x>"
    shown = {line.replace("\xa0", " ") for line in second.locator("text").all_text_contents()}
    assert set(LABELS) <= shown
    second.press(f"[data-part=n{LABELS.index('</script>')}]", "Enter")
    assert second.inner_text("#total") == "</script>: grad ?"


@pytest.mark.parametrize("name", GALLERY)
def test_on_a_slide_all_text_is_12_pixels_or_more_and_none_overlaps(visit, name):
    fill = "<style>body { margin: 0 } svg { width: 1920px; height: 1080px }</style>"
    page = visit(f'<meta charset="utf-8">{fill}{GALLERY[name]()}')
    spans = page.eval_on_selector_all(
        "text",
        """spans => spans.filter(span => span.textContent).map(span => {
            const size = span.getAttribute("font-size"), {x, y, width, height} = span.getBBox();
            const pixels = size * span.getScreenCTM().a, shift = span.getCTM();
            const [left, top] = [x + shift.e / shift.a, y + shift.f / shift.d];
            return [span.textContent, pixels, left, left + width, top, top + height];
        })""",
    )
    assert min(span[1] for span in spans) >= 12
    for a, b in combinations(spans, 2):
        across, down = min(a[3], b[3]) - max(a[2], b[2]), min(a[5], b[5]) - max(a[4], b[4])
        assert across < 2 or down < 3, (a, b)
