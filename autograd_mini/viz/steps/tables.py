"""A walkthrough's steps written out in full: as text, or as a table for a handout."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import compress, groupby

from ..latex import PREAMBLE, latex
from .step import Step

_COLUMNS = ["Step", "Rule", "Local derivative", "Arithmetic", "Note"]
_PATTERN = " (old + local × upstream = new)"
_DOCUMENT = r"""\documentclass{article}
\usepackage[landscape,margin=2cm]{geometry}
\usepackage{array,longtable}
%s
\begin{document}
\section*{%s}
\renewcommand{\arraystretch}{1.3}
\begin{longtable}{r%s}
\hline
%s \\
\hline
\endhead
%s
\hline
\end{longtable}
\end{document}
"""


def table(steps: Sequence[Step], file_format: str, title: str) -> str:
    """The whole content of a file in one of `FORMATS`."""
    return FORMATS[file_format](steps, title)


def _phases(steps: Sequence[Step]) -> Iterator[tuple[str, list[tuple[int, Step]]]]:
    """Each heading, and the numbered steps under it."""
    for phase, group in groupby(enumerate(steps, 1), key=lambda pair: pair[1].phase):
        numbered = list(group)
        yield phase + _PATTERN * any(step.status for _, step in numbered), numbered


def _rows(numbered: Sequence[tuple[int, Step]]) -> Iterator[list[str]]:
    """A row for each step, and one more for each further entry of a list."""
    for place, step in numbered:
        first, *others = step.entries or [step.arithmetic]
        note = "; ".join(filter(None, (step.status, step.fault)))
        yield [str(place), step.rule, step.slope, first, note]
        yield from (["", "", "", entry, ""] for entry in others)


def _text(steps: Sequence[Step], title: str) -> str:
    lines = []
    for heading, numbered in _phases(steps):
        lines += [heading, *(f"{place:3}. {step.text}" for place, step in numbered)]
    return "".join(f"{line}\n" for line in lines if line)


def _grid(steps: Sequence[Step]) -> tuple[list[str], list[str | list[str]], list[int]]:
    """The columns in use; each heading or row under them; and each column's longest cell."""
    body: list[str | list[str]] = []
    for heading, numbered in _phases(steps):
        body += [heading, *_rows(numbered)]
    rows = [row for row in body if isinstance(row, list)]
    longest = [max(map(len, column)) for column in zip(*rows, strict=True)]
    body = [row if isinstance(row, str) else [*compress(row, longest)] for row in body if row]
    return [*compress(_COLUMNS, longest)], body, [*filter(None, longest)]


def _markdown(steps: Sequence[Step], title: str) -> str:
    def plain(text: str) -> str:
        # Besides the markup: $ starts mathematics, and : @ www. start links and emoji.
        return re.sub(r"[\\`*_~\[\]<>|&#$@]|:(?! )|(?<=www)\.|(?<! )\^", r"\\\g<0>", text)

    columns, body, _ = _grid(steps)
    rows = [columns, ["--:", *["---"] * (len(columns) - 1)]]
    for row in body:
        if isinstance(row, str):
            rows.append(["", f"**{plain(row.strip())}**", *[""] * (len(columns) - 2)])
        else:
            rows.append([*map(plain, row)])
    return f"# {plain(title)}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _latex(steps: Sequence[Step], title: str) -> str:
    columns, body, longest = _grid(steps)
    lines = [
        rf"\multicolumn{{{len(columns)}}}{{l}}{{\bfseries {latex(row)}}} \\*"
        if isinstance(row, str)
        else " & ".join(map(latex, row)) + r" \\"
        for row in body
    ]
    needs = [min(max(length, 12), 70) for length in longest[1:]]
    widths = "".join(
        rf">{{\raggedright\arraybackslash}}p{{{0.87 * need / sum(needs):.3f}\linewidth}}"
        for need in needs
    )
    return _DOCUMENT % (PREAMBLE, latex(title), widths, " & ".join(columns), "\n".join(lines))


def _csv(steps: Sequence[Step], title: str) -> str:
    def inert(cell: str) -> str:
        return f"'{cell}" if cell.lstrip().startswith(tuple("=+-@＝＋－＠")) else cell

    file = io.StringIO()
    file.write("\ufeff")  # without this mark, Excel does not read the file as UTF-8
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    has_numbers = any(step.node is not None for step in steps)  # a model's update has none
    numbers = ["Old", "Local", "Upstream", "New"] * has_numbers
    writer.writerow([_COLUMNS[0], "Pass", *_COLUMNS[1:], *numbers])
    for place, step in enumerate(steps, 1):
        terms = [step.old, step.local, step.upstream] if step.status else [""] * 3
        new = step.new if step.node is not None and step.kind != "unchosen" else ""
        for _, *cells in _rows([(place, step)]):
            writer.writerow(
                [place, *map(inert, [step.phase, *cells]), *[*terms, new] * has_numbers]
            )
    return file.getvalue()


FORMATS: dict[str, Callable[[Sequence[Step], str], str]] = {
    "txt": _text,
    "md": _markdown,
    "tex": _latex,
    "csv": _csv,
}
