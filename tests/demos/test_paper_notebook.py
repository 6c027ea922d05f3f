"""The paper's notebook runs in a real kernel, and each network learns what its text says."""

from ast import literal_eval
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient


def test_three_networks_learn_on_screen(tmp_path):
    notebook = nbformat.read(Path(__file__).parents[2] / "demos" / "paper.ipynb", as_version=4)
    NotebookClient(notebook, timeout=300).execute(cwd=tmp_path)
    shown = [output["data"] for cell in notebook.cells for output in cell.get("outputs", [])]
    xor, hidden, mirror, weights, _, encoder, codes = shown

    for movie, cases in [(xor, 4), (mirror, 64), (encoder, 8)]:
        assert f"{cases} of {cases} right" in movie["text/html"]
    assert sum(literal_eval(hidden["text/plain"]).values()) in (1, 3)  # it picks out one case
    w = literal_eval(weights["text/plain"])
    assert [weight / w[0] for weight in w] == pytest.approx([1, -2, -4, 4, 2, -1], abs=0.1)
    assert len(set(map(tuple, literal_eval(codes["text/plain"])))) == 8
