"""Pictures, walkthroughs and movies in a real JupyterLab, in notebooks that are trusted and not."""

import json
import os
import subprocess
import sys
import time

import nbformat
import pytest
from nbclient import NotebookClient
from playwright.sync_api import expect
from viz_support import PHONE, PROJECTOR

SETUP = """import autograd_mini as ag, os, time
rows, targets = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
model = ag.nn.MLP(2, [2, 1], seed=0)
movie = ag.watch(model, rows, targets)
y = ag.Value(0.5, "a long name for an input")
for _ in range(8):
    y = y.tanh()
"""
RECEIVED = [
    SETUP + "ag.draw({'answer': y})",
    "ag.explain(y)",
    "ag.explain(model, row=[0, 1], target=1)",
    "ag.nn.fit(model, rows, targets, epochs=5, callback=movie, jit=False)\nmovie",
]
LOOP = """while not os.path.exists("stop"):
    movie.capture()
    time.sleep(0.05)"""


def notebook(sources):
    kernel = {"name": "python3", "display_name": "Python 3"}
    cells = list(map(nbformat.v4.new_code_cell, sources))
    return nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="module")
def lab(browser, folder):
    """Opens a notebook from the folder, on a server that shares nothing with the user's own."""
    kinds = ["JUPYTER_CONFIG", "JUPYTER_DATA", "JUPYTER_RUNTIME"]
    home = {f"{kind}_DIR": str(folder / ".home") for kind in kinds}
    options = [
        "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser",
        "--LabApp.news_url=", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]  # fmt: skip
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options], cwd=folder, env=os.environ | home
    )
    page = browser.new_page()
    page.set_default_timeout(120_000)
    expect.set_options(timeout=120_000)

    def open_notebook(name, content):
        nbformat.write(content, folder / name)
        while not (found := list(folder.glob(".home/jpserver-*-open.html"))):
            assert server.poll() is None
            time.sleep(0.1)
        about = json.loads(found[0].with_name(found[0].name[:-10] + ".json").read_text())
        # JupyterLab draws only the cells that are in view.
        page.set_viewport_size({"width": PROJECTOR[0], "height": 4000})
        page.goto(f"{about['url']}doc/tree/{name}?token={about['token']}")
        return page

    yield open_notebook
    page.close()
    server.terminate()
    server.wait()


def test_a_notebook_that_a_student_receives_shows_pictures_that_fit(lab, folder):
    received = notebook(RECEIVED)
    NotebookClient(received, timeout=120).execute(cwd=folder)
    page = lab("received.ipynb", received)
    pictures = page.locator(".jp-OutputArea img:visible")
    expect(pictures).to_have_count(4)
    assert page.locator(".jp-OutputArea iframe").count() == 0  # so it really is not trusted
    assert "∂E/∂w₃₁" in page.locator(".jp-OutputArea").nth(2).inner_text()
    for width, _ in [PROJECTOR, PHONE]:
        page.set_viewport_size({"width": width, "height": 4000})
        for picture in pictures.all():
            page.wait_for_function(
                """image => image.naturalWidth && image.width > 200
                    && image.getBoundingClientRect().right <= innerWidth""",
                arg=picture.element_handle(),
            )


def test_a_run_is_live_and_then_becomes_a_player(lab, folder):
    page = lab("own.ipynb", notebook([*RECEIVED[:3], LOOP]))
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
    )
    page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
    output = page.locator(".jp-OutputArea").nth(3)
    first = output.locator("img").get_attribute("src")
    expect(output.locator("img")).not_to_have_attribute("src", first)
    assert output.locator("iframe").count() == 0
    (folder / "stop").touch()
    expect(output.frame_locator("iframe").locator("#caption")).to_contain_text("squared error")
    assert page.locator(".jp-OutputArea img:visible").count() == 1  # the drawing, and no stand-in
    for width, _ in [PROJECTOR, PHONE]:
        page.set_viewport_size({"width": width, "height": 4000})
        for place in range(3):
            frame = page.locator(".jp-OutputArea iframe").nth(place).content_frame
            frame.locator("#slider").fill("1")
            frame.locator("#next").click()
            expect(frame.locator("#slider")).to_have_value("2")
            assert frame.locator("html").evaluate("page => page.scrollHeight <= innerHeight")
