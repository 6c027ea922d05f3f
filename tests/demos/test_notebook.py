"""The tour runs from top to bottom in a real kernel, and shows what its text says."""

from ast import literal_eval
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

TOUR = Path(__file__).parents[2] / "demos" / "tour.ipynb"


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def test_the_tour_is_stored_without_outputs():
    notebook = nbformat.read(TOUR, as_version=4)
    nbformat.validate(notebook)
    assert not any(cell.outputs or cell.execution_count for cell in code_cells(notebook))


def test_the_tour_runs_and_shows_its_results(tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)  # or plots would not be shown inline
    notebook = nbformat.read(TOUR, as_version=4)
    NotebookClient(notebook, timeout=120).execute(cwd=tmp_path)

    def shown(code, kind):
        """What the one cell that holds this code displays, in this format."""
        [cell] = [cell for cell in code_cells(notebook) if code in cell.source]
        found = [output.get("data", {"printed": output.get("text")}) for output in cell.outputs]
        [content] = [formats[kind] for formats in found if kind in formats]
        return content

    assert literal_eval(shown("a.grad, b.grad", "text/plain")) == (2, 5)
    assert "grad 5" in shown("ag.draw(e)", "image/svg+xml")
    assert "Backpropagation from e" in shown("ag.explain(e)", "text/html")
    assert literal_eval(shown("ag.grad(f)", "text/plain")) == (4, 10, 12)
    assert "dy/dx" in shown("ag.gradients", "image/svg+xml")
    xor = literal_eval(shown("model.predict", "text/plain"))
    assert xor == pytest.approx([0, 1, 1, 0], abs=0.1)
    assert "<svg" in shown("ag.draw(model)", "image/svg+xml")
    assert shown("history.plot", "image/png")
    assert float(shown("guesses", "printed").removesuffix("% right\n")) > 95
