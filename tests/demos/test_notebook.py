"""The notebooks run from top to bottom, and show what their text says."""

import ast
import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

DEMOS = Path(__file__).parents[2] / "demos"
TOUR = DEMOS / "tour.ipynb"


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


@pytest.mark.parametrize("path", sorted(DEMOS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_each_is_stored_without_outputs(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert not any(cell.outputs or cell.execution_count for cell in code_cells(notebook))


def test_the_tour_runs_and_shows_its_results(tmp_path):
    notebook = nbformat.read(TOUR, as_version=4)
    NotebookClient(notebook, timeout=120).execute(cwd=tmp_path)

    def shown(code, kind):
        """What the one cell that holds this code displays, in this format."""
        [cell] = [cell for cell in code_cells(notebook) if code in cell.source]
        found = [output.get("data", {"printed": output.get("text")}) for output in cell.outputs]
        [content] = [formats[kind] for formats in found if kind in formats]
        return content

    assert ast.literal_eval(shown("a.grad, b.grad", "text/plain")) == (2, 5)
    assert "grad 5" in shown("ag.draw(e)", "image/svg+xml")
    assert "Backpropagation from e" in shown("ag.explain(e)", "text/html")
    assert ast.literal_eval(shown("ag.grad(f)", "text/plain")) == (4, 10, 12)
    assert "dy/dx" in shown("ag.gradients", "image/svg+xml")
    xor = ast.literal_eval(shown("model.predict", "text/plain"))
    assert xor == pytest.approx([0, 1, 1, 0], abs=0.1)
    assert "<svg" in shown("ag.draw(model)", "image/svg+xml")
    assert "<iframe" in shown("ag.watch", "text/html")
    assert float(shown("guesses", "printed").removesuffix("% right\n")) > 90


def run(source, names):
    """What a cell's last line would display as HTML, if anything."""
    *body, last = ast.parse(source).body
    if not isinstance(last, ast.Expr):
        return exec(source, names)
    exec(compile(ast.Module(body, []), "cell", "exec"), names)
    shown = eval(ast.unparse(last), names)
    assert shown is None or shown._repr_html_()
    return shown


@pytest.mark.parametrize("answered", [False, True])
def test_each_step_of_building_an_engine_fails_until_it_is_answered(answered, capsys):
    names, steps, pictures = {}, [], []
    for cell in nbformat.read(DEMOS / "build_an_engine.ipynb", as_version=4).cells:
        if cell.cell_type == "code":
            shown = run(source := cell.source, names)
            if "check_engine" in source:
                assert not shown, shown
                steps.append(source)
            elif shown:
                pictures.append(shown.dot)
        elif answered and (answer := re.search("```python(.*)```", cell.source, re.S)):
            exec(answer[1], names)
            report = run(source[re.search(".*check_engine", source).start() :], names)
            assert report and report.grade == len(steps), report
    assert len(steps) == 6
    if answered:
        assert "should be 2" in pictures[1]
        first, *_, last = map(float, re.findall("error (.*)", capsys.readouterr().out))
        assert last < first / 50


def test_the_worksheets_notebook(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for cell in code_cells(nbformat.read(DEMOS / "worksheets.ipynb", as_version=4)):
        assert run(cell.source, names)
    assert len({path.read_text("utf-8") for path in tmp_path.iterdir()}) == 6
