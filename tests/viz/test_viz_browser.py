"""The walkthrough's page, and the legibility of pictures, in real Chromium."""

import pytest
from viz_support import (
    CUT_TEXT,
    IMAGES,
    LABELS,
    PHONE,
    PROJECTOR,
    SPANS,
    example,
    overlaps,
    xor_loss,
)

import autograd_mini as ag
from autograd_mini import Value, graph
from autograd_mini.viz import text

GALLERY = IMAGES["PICTURES"]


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
    assert step(page) == 2 and page.input_value("#slider") == "2"
    assert page.get_attribute("#slider", "aria-valuetext").startswith("Step 2 of 11")
    page.fill("#slider", "8")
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
    for number in (2, 26, 41):
        page.fill("#slider", str(number))
        box = page.locator('[stroke-width="3.5"]').bounding_box()
        assert 0 < box["x"] < 1920 - box["width"] and box["width"] > 100


def test_play_runs_to_the_end_and_a_key_pauses_it(visit):
    page = visit("")
    page.clock.install(time=0)
    page.clock.pause_at(60)
    visit(ag.explain(example()[2]).html)
    page.click("#play")
    page.clock.run_for(2.1 * page.evaluate("data.interval"))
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
    page.fill("#slider", "8")
    page.click("[data-part=n1]")
    assert page.inner_text("#total") == "b: grad 3 so far"
    assert page.locator("#contributions li").all_inner_texts() == [
        "from d: 1 × 3 = 3",
        "from c: 1 × 2 = 2 (to come, in step 10)",
    ]
    page.press("#contributions .later", "Enter")
    assert page.inner_text(":focus") == "from c: 1 × 2 = 2"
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
    page.wait_for_function("view.scale < scaleToFit(whole)")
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


def large():
    y = Value(1.0, "x")
    for index in range(48):
        y = (y * Value(1.1, f"w{index}")).tanh()
    return y


def touch(page, kind, *points):
    fingers = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(points)]
    page.session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})


@pytest.mark.parametrize("size", [PHONE, (568, 320), PROJECTOR])
def test_no_text_is_cut_and_buttons_suit_a_finger(visit, size):
    loss = xor_loss()
    page = visit(ag.explain(loss, precision=6).html, size)
    assert page.evaluate(CUT_TEXT) == []
    x = Value(3, "x")
    page = visit(ag.explain(ag.sum([x * k for k in range(1, 13)])).html, size)
    page.fill("#search", "x")
    assert page.locator("#contributions li").count() == 12 and page.evaluate(CUT_TEXT) == []
    sizes = page.eval_on_selector_all("nav button", "all => all.map(b => b.offsetHeight)")
    assert min(sizes) >= 44


def test_a_pinch_zooms_and_a_trackpad_zooms_by_distance(visit):
    page = visit(ag.explain(example()[2]).html, PHONE)
    page.session = page.context.new_cdp_session(page)
    where = page.locator("[data-part=n1-shape]").bounding_box
    start = where()["width"]
    touch(page, "touchStart", (150, 300), (230, 300))
    for spread in (50, 60, 80):
        touch(page, "touchMove", (190 - spread, 300), (190 + spread, 300))
    touch(page, "touchEnd")
    assert where()["width"] == pytest.approx(2 * start, rel=0.02)
    assert page.inner_text("#total") == ""
    for _ in range(25):
        page.dispatch_event("svg", "wheel", {"deltaY": -3, "ctrlKey": True})
    assert 2.4 * start < where()["width"] < 4 * start


@pytest.mark.parametrize("size", [PHONE, PROJECTOR])
@pytest.mark.parametrize("make", [large, xor_loss])
def test_a_large_graph_is_legible_with_the_active_edge_in_view(visit, make, size):
    page = visit(ag.explain(make()).html, size)
    worst = page.evaluate("""() => data.captions.map((_, step) => {
        show(step);
        const frame = svg.getBoundingClientRect();
        const inside = rank => [...svg.querySelectorAll(`[data-active="${rank}"]`)].every(part => {
            const { left, right, top, bottom } = part.getBoundingClientRect();
            return left >= 0 && right <= frame.right && top >= 0 && bottom <= frame.bottom;
        });
        return [14 * svg.getScreenCTM().a, inside(1), inside(2), inside(3)];
    })""")
    pixels, box, label, edge = zip(*worst, strict=True)
    assert pixels[0] >= 10 and min(pixels) >= 8 and all(box)
    assert make is xor_loss or (all(label) and all(edge))


def test_search_and_the_keyboard_keep_the_focus_in_view(visit):
    page = visit(ag.explain(large()).html)
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    assert page.inner_text(":focus") == "Next →"
    page.keyboard.press("/")
    page.keyboard.type("w40")
    assert page.inner_text("[role=status]") == "w40: grad ?" and step(page) == 1
    for key in ["Enter", "ArrowDown", "Space", "ArrowRight", "End", "ArrowUp"]:
        page.keyboard.press(key)
        assert 0 < page.locator(".node:focus").bounding_box()["x"] < 1900
    assert page.inner_text("#play") == "Play" and not page.inner_text("#total").startswith("w40")


def test_the_start_of_a_nan_gradient_is_marked_when_it_is_reached(visit):
    page = visit(ag.explain(Value(0, "x").sqrt() * 0).html)
    assert "starts here" not in page.inner_html("svg")
    page.keyboard.press("End")
    assert page.text_content("[data-part=n0-fault]") == "grad NaN starts here"


def test_in_forward_mode_a_leaf_that_stays_still_has_a_tangent_of_0(visit):
    a, _, e = example()
    page = visit(ag.explain(e, wrt=[a], mode="forward").html)
    page.keyboard.press("ArrowRight")
    readings = page.locator("[data-part$=gradient]").all_text_contents()
    assert sorted(readings) == ["tangent 0", "tangent 1", *["tangent ?"] * 3]


def test_a_reload_keeps_the_step(visit):
    page = visit(ag.explain(example()[2]).html)
    page.fill("#slider", "8")
    page.reload()
    assert step(page) == 8


@pytest.mark.parametrize("name", GALLERY)
def test_on_a_slide_all_text_is_12_pixels_or_more_and_none_overlaps(visit, name):
    fill = "<style>body { margin: 0 } svg { width: 1920px; height: 1080px }</style>"
    page = visit(f'<meta charset="utf-8">{fill}{GALLERY[name]()}')
    [spans] = page.eval_on_selector_all("svg", SPANS)
    assert min(span[1] for span in spans) >= 12 and overlaps(spans) == []
