"""Build the site, serve it, and run every notebook in Chromium. .ci/run runs this."""

import json
import re
import shutil
import subprocess
import sys
import threading
import time
from base64 import b64decode
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

HERE = Path(__file__).parent
NOTEBOOKS = sorted(path.name for path in (HERE.parent / "demos").glob("*.ipynb"))
PATIENCE = 300_000  # milliseconds
PANEL = "window.jupyterapp?.shell.currentWidget"
CELLS = f"{PANEL}.model.toJSON().cells.filter(cell => cell.cell_type == 'code')"

# A teacher's own notebook: each cell, with a part of what it should show.
OWN = {
    "import autograd_mini as ag; from autograd_mini import nn; x = ag.Value(2, 'θ <é>'); x": "θ",
    "ag.draw(x * 3).save('y.svg').read_text('utf-8')": "θ &lt;é&gt;",
    "for n in 2, 7: nn.save('net.json', nn.MLP(n, [1]))\nnn.load('net.json')": "MLP(Layer(7",
    "bool(ag.check_engine(ag.Value))": "True",
    "print(ag.formula(x * x + 1))": "**2 + 1",
    "import js; from autograd_mini.viz.browser import load_graphviz; del js.autogradMiniGraphviz\n"
    "await load_graphviz('/course/week 1/static/python/viz.js'); ag.draw(x + 1).svg": "</svg>",
    "open('marks.csv').read()": "ada,9",
    "import numpy; ag.grad(lambda v: (v**2).sum())(numpy.array([1.0, 2.0]))": "[2., 4.]",
    "from autograd_mini.training import fit; fit.BAR_DELAY_SECONDS = 0\n"
    "history = nn.fit(nn.MLP(2, [1]), [[0, 1], [1, 0]], [0, 1], epochs=9, progress=True)": "9/9",
}
# What cannot be done there, and a part of what the error should say.
REFUSED = {
    "ag.jit(abs)(1.0)": "this browser",
    "nn.fit(nn.MLP(1, [1]), [[0]], [0], epochs=1, jit=True)": "this browser",
    "history.plot()": "this browser",
    "ag.draw(x).save('x.png')": "Save as .svg",
    "ag.draw(x).save('x.pdf')": "Save as .svg",
    "ag.worksheet(ag.exercise(0)).save('x.pdf')": "Save as .svg",
    "ag.watch(nn.MLP(1, [1]), [[0], [1]], [0, 1]).save('x.gif')": "this browser",
}
CAUGHT = "try: {}\nexcept Exception as error: __import__('traceback').print_exception(error)"


def build(*arguments):
    command = [sys.executable, HERE / "build_site.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=900)


class Handler(SimpleHTTPRequestHandler):
    """A server that, like many, has not heard of .mjs."""

    extensions_map = {".mjs": "application/octet-stream", ".wasm": "application/wasm"}

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    own, served = tmp_path_factory.mktemp("own"), tmp_path_factory.mktemp("served")
    (own / "marks.csv").write_text("ada,9", "utf-8")
    blank = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    cells = [{**blank, "source": source} for source in [*OWN, *map(CAUGHT.format, REFUSED)]]
    notebook = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    (own / "own.ipynb").write_text(json.dumps(notebook), "utf-8")
    done = build(served / "course" / "week 1", *own.iterdir())
    assert done.returncode == 0, done.stderr
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    # school.test is our server too, but without the trust that browsers give to 127.0.0.1.
    hosts = "--host-resolver-rules=MAP school.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        flags = [hosts, "--no-proxy-server", "--disable-gpu"]  # a pretended GPU eats a whole core
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def run_all(browser, port):
    """Open the site as a new visitor, and run all cells. It must ask no other host for anything."""
    context, requests = browser.new_context(), []
    context.on("request", lambda request: requests.append(urlsplit(request.url)))
    page = context.new_page()
    page.set_default_timeout(PATIENCE)

    def start(notebook=None, host="127.0.0.1"):
        link = f"lab/index.html?path={notebook}" if notebook else ""
        page.goto(f"http://{host}:{port}/course/week 1/{link}")
        page.wait_for_function(
            f"{PANEL}?.sessionContext?.session?.kernel "
            f"&& {PANEL}.context.isReady && {PANEL}.context.path == '{notebook or 'tour.ipynb'}'"
        )
        page.evaluate(
            "void jupyterapp.commands.execute('notebook:run-all-cells')"
            ".finally(() => window.finished = true)"
        )
        return page

    yield start
    context.close()
    assert {url.port for url in requests if url.scheme in ("http", "https")} == {port}


def outputs(page):
    """The outputs of each code cell, once all have run without an error."""
    page.wait_for_function("window.finished")
    cells = page.evaluate(CELLS)
    errors = [out for cell in cells for out in cell["outputs"] if out["output_type"] == "error"]
    if errors:
        pytest.fail("\n".join(errors[0]["traceback"]))
    assert all(cell["execution_count"] for cell in cells if cell["source"])
    return [cell["outputs"] for cell in cells]


@pytest.mark.parametrize("notebook", NOTEBOOKS)
def test_notebook_runs_and_shows_pictures(run_all, notebook):
    shown = sum(outputs(run_all(notebook)), [])
    assert [out["text"] for out in shown if out.get("name") == "stderr"] == []
    assert any("svg" in str(out.get("data")) for out in shown)


def test_a_network_is_redrawn_while_it_learns(run_all):
    """The player that takes its place at the end is not an <img>."""
    caption = run_all("paper.ipynb").wait_for_function(
        f"""{CELLS}.flatMap(cell => cell.outputs).map(out => out.data ?? {{}})
        .filter(data => String(data["text/html"]).startsWith("<img"))
        .map(data => String(data["text/plain"])).find(text => /[\\d,]{{3}} epochs/.test(text))""",
        polling=100,
    )
    assert caption.json_value().startswith("<Movie of")


def test_the_front_page_draws_on_a_server_without_https(run_all, capsys):
    started = time.perf_counter()
    page = run_all(host="school.test")
    picture = page.locator(".jp-OutputArea-output img").first
    picture.wait_for(state="attached")
    with capsys.disabled():
        print(f"\nThe first picture came after {time.perf_counter() - started:.1f} s.")
    assert b"grad 5" in b64decode(picture.get_attribute("src").partition(";base64,")[2])
    for notebook in NOTEBOOKS:
        expect(page.locator(".jp-DirListing-content")).to_contain_text(notebook, timeout=PATIENCE)


def test_a_teachers_notebook_and_the_advice_in_errors(run_all):
    shown = [json.dumps(cell, ensure_ascii=False) for cell in outputs(run_all("own.ipynb"))]
    pairs = zip([*OWN.values(), *REFUSED.values()], shown, strict=True)
    assert [(expected, text) for expected, text in pairs if expected not in text] == []
    assert [text for text in shown if re.search(r"Warning: |(pip|apt|brew) install", text)] == []


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "index.html").write_text("mine", "utf-8")
    assert "is in use" in build(tmp_path).stderr
    assert [path.read_text("utf-8") for path in tmp_path.iterdir()] == ["mine"]
