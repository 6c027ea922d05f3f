"""What check_engine found, and how it is told."""

import html
import re
import textwrap
from dataclasses import dataclass
from typing import Literal

from ..console import printable
from ..viz import style

GRADES = ("values", "one operation", "the chain rule", "reuse", "plain numbers", "all together")
Kind = Literal[
    "interface", "missing", "exception", "value", "reflected", "seed", "local rule", "upstream",
    "unreached", "overwrite", "order", "visited twice", "identity", "leftovers", "gradient",
]  # fmt: skip


@dataclass(frozen=True)
class Finding:
    """One bug: the least code that shows it, what that gave, and the likely cause."""

    kind: Kind
    grade: int  # counted from 1
    title: str
    cause: str
    code: str = ""
    expected: str = ""
    got: str = ""
    operations: tuple[str, ...] = ()  # those that have the bug, if it is not backward()'s own

    def __str__(self) -> str:
        where = (": " if self.kind == "missing" else ", in ") if self.operations else ""
        lines = [_paragraph(f"✗ {self.title}{where}{_listing(self.operations)}")]
        lines += [f"      {line}" for line in self.code.splitlines()]
        lines += [f"  Expected {self.expected}, got {self.got}"] * bool(self.expected)
        return "\n".join([*lines, _paragraph(self.cause, "  ")])


@dataclass(frozen=True, repr=False)
class Report:
    """True if the engine passed. Print it, or leave it as a notebook cell's last line."""

    name: str
    up_to: int
    findings: tuple[Finding, ...]
    checked: tuple[str, ...] = ()  # the operations that it has
    missing: tuple[str, ...] = ()  # those that are not yet written
    remarks: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return not self.findings

    @property
    def grade(self) -> int:
        """How many grades it passes before the first that it fails."""
        return min([finding.grade - 1 for finding in self.findings], default=self.up_to)

    def _paragraphs(self) -> list[tuple[str, str]]:
        """Each paragraph, with its colour."""
        if self:
            verdict = f"✓ {self.name} passes grade {self.up_to} of {len(GRADES)}: "
            verdict += f"{GRADES[self.up_to - 1]}."
        else:
            problems = f"{len(self.findings)} problem{'s' * (len(self.findings) > 1)}"
            verdict = f"{self.name} has {problems}, and stops at grade {self.grade + 1} of "
            verdict += f"{len(GRADES)}: {GRADES[self.grade]}."
        notes = [f"Checked: {', '.join(self.checked)}."] * bool(self and self.checked)
        notes += [f"Not yet written: {', '.join(self.missing)}."] * bool(self.missing)
        notes += [f"Remark: {remark}" for remark in self.remarks]
        paragraphs = [(verdict, style.BLUE if self else style.ORANGE)]
        paragraphs += [(str(finding), style.ORANGE) for finding in self.findings]
        return paragraphs + [("\n".join(map(_paragraph, notes)), style.LINE)] * bool(notes)

    def __repr__(self) -> str:  # also what pytest shows when an assert fails
        return printable("\n\n".join(paragraph for paragraph, _ in self._paragraphs()))

    def _repr_html_(self) -> str:
        return "".join(
            f'<pre style="border-left: 4px solid {colour}; padding-left: 10px; margin: 8px 0">'
            f"{html.escape(paragraph)}</pre>"
            for paragraph, colour in self._paragraphs()
        )


def _listing(names: tuple[str, ...]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _paragraph(words: str, indent: str = "") -> str:
    glued = re.sub(r" ([-+*/=×−]+) ", "\0\\1\0", words)  # so that no formula is split
    lines = textwrap.fill(glued, 88, initial_indent=indent, subsequent_indent="  ")
    return lines.replace("\0", " ")
