"""A walkthrough as a table, read back by each format's own reader."""

import csv
import html
import re

import pytest
from markdown_it import MarkdownIt
from viz_support import LABELS, compiled_text, example, needs_latex

import autograd_mini as ag
from autograd_mini import Value

AWKWARD = [
    *LABELS, "a&b", "50%", "#1", "~x^2", "*bold*", "`code`", "[a](b)", "$x$", "[1]", "a--b",
    "\\end{longtable}", "\\input{secret}", "=1+1", "+A1", "-A1", "@SUM(A1)", " =2", "a,b", "a\nb",
]  # fmt: skip


def walkthrough(labels):
    return ag.explain(ag.sum([Value(n, label).sin() for n, label in enumerate(labels)]).named("y"))


def cells_of_markdown(path):
    page = (
        MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(path.read_text("utf-8"))
    )
    rows = [re.findall("<td.*?>(.*?)</td>", row) for row in page.split("<tr>")[2:]]
    assert {len(row) for row in rows} == {5}
    return [[*map(html.unescape, row)] for row in rows if "<strong>" not in row[1]]


def cells_of_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_markdown_holds_every_step_as_text(tmp_path):
    told = walkthrough(AWKWARD)
    rows = cells_of_markdown(told.save(tmp_path / "y.md"))
    assert [row[1:3] for row in rows if row[0]] == [
        [step.rule.strip(), step.slope] for step in told.steps
    ]
    expected = [entry for step in told.steps for entry in step.entries or [step.arithmetic]]
    assert [row[3] for row in rows] == [entry.strip() for entry in expected]


def test_csv_has_full_numbers_and_no_formulas(tmp_path):
    told = walkthrough(AWKWARD)
    rows = cells_of_csv(told.save(tmp_path / "y.csv"))
    for row in rows:
        *words, old, local, upstream, new = row.values()
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in words)
        if old:
            assert float(old) + float(local) * float(upstream) == float(new)
            assert float(new) == told.steps[int(row["Step"]) - 1].new
    assert {"'=1+1 = 32", "a,b = 37"} <= {row["Arithmetic"] for row in rows}


@pytest.mark.parametrize("ending", ["txt", "md", "csv", "tex"])
def test_nothing_is_left_out(tmp_path, ending):
    xs = [Value(n, f"x{n}") for n in range(20)]
    content = (
        ag.explain(ag.dot(xs, range(100, 120))).save(tmp_path / f"y.{ending}").read_text("utf-8")
    )
    assert "more" not in content
    for n in range(20):
        assert (
            len(re.findall(rf"x{n} = {100 + n}\b", content)) == 2
        )  # a local slope, and the answer
        assert re.search(rf"\b{n} \S+ {100 + n}\b", content)


@needs_latex
def test_the_latex_compiles_and_prints_labels_as_text(tmp_path):
    labels = [*AWKWARD, "é ŷ ẋ x̄", "αβΓΔλμ", "x⁻¹", "😀", "\u0301", "θ̂"]
    printed = compiled_text(walkthrough(labels).save(tmp_path / "labels.tex"))
    printed += compiled_text(ag.explain(example()[2], mode="forward").save(tmp_path / "e.tex"))
    plain = [label for label in AWKWARD if label.isascii() and label.isprintable()]
    # LaTeX draws an underscore as a rule, which pdftotext does not see.
    assert [x for x in plain if x.replace(" ", "").replace("_", "") not in printed] == []
    assert "∂e/∂b=5" in printed and "[U+6743]" in printed
