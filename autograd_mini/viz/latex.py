"""Any text as LaTeX that prints that text, with the packages of a minimal TeX Live."""

import re
import unicodedata

from .text import escaped

# pdfLaTeX stops at a character that it has no font for. This makes it print the code point, while
# LuaLaTeX and XeLaTeX, given a font that has the character, print it as it is.
PREAMBLE = r"""\usepackage{iftex}
\ifPDFTeX
  \newcommand{\unicodetext}[2]{\texttt{[U+#1]}}
\else
  \newcommand{\unicodetext}[2]{\iffontchar\font"#1 #2\else\texttt{[U+#1]}\fi}
\fi"""

_MATH = {
    "−": "-", "×": r"\times", "∂": r"\partial", "≈": r"\approx", "√": r"\surd", "′": "'",
    "″": "''", "‴": "'''", "·": r"\cdot", "∞": r"\infty", "∇": r"\nabla", "≤": r"\leq",
    "≥": r"\geq", "≠": r"\neq", "±": r"\pm", "→": r"\rightarrow", "←": r"\leftarrow",
    "∑": r"\Sigma", "ℓ": r"\ell", "µ": r"\mu", "ϵ": r"\epsilon", "ε": r"\varepsilon",
    "ς": r"\varsigma", "λ": r"\lambda", "Λ": r"\Lambda", "<": "<", ">": ">", "|": "|",
    "\\": r"\backslash", "{": r"\{", "}": r"\}", "½": r"\frac12",
}  # fmt: skip
for _letter in "αβγδζηθικμνξπρστυφχψωΓΔΘΞΠΣΥΦΨΩ":
    _name = unicodedata.name(_letter).split()[-1]
    _MATH[_letter] = "\\" + (_name.lower() if _letter.islower() else _name.title())
_TEXT = {
    **{character: f"\\{character}" for character in "#$%&_"},
    # The default font has other glyphs in these places, or joins them into ligatures.
    **{character: rf"\texttt{{\char{ord(character)}}}" for character in '"^~'},
    **{character: f"{{{character}}}" for character in "[]*"},  # not an option of the \\ before
    "-": "-{}", "'": r"\texttt{\char13}", "`": r"\texttt{\char18}",
    "…": r"\dots{}", "‘": "{`}", "’": "{'}", "ß": r"\ss{}", "ø": r"\o{}", "æ": r"\ae{}",
}  # fmt: skip
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030c\u0327",
                    "`'^~=u.\"rvc", strict=True))  # fmt: skip


def latex(text: str) -> str:
    r"""Text for the body of a document whose preamble has `PREAMBLE`.

    >>> print(latex("∂y/∂θ₁ & w_2"))
    $\partial$y/$\partial$$\theta$$_{1}$ \& w\_2
    """
    letters = re.findall("(.)([\u0300-\u036f]*)", escaped(text))
    return "".join(_letter_with(base, marks) for base, marks in letters)


def _letter_with(base: str, marks: str) -> str:
    plain, *accents = list(unicodedata.normalize("NFD", base + marks))
    if not accents or not all(accent in _ACCENTS for accent in accents):
        return "".join(map(_character, base + marks))
    written = _character(plain)
    for accent in accents:
        written = f"\\{_ACCENTS[accent]}{{{written}}}"
    return written


def _character(character: str) -> str:
    if character in _MATH:
        return f"${_MATH[character]}$"
    if character in _TEXT or character.isascii():
        return _TEXT.get(character, character)
    form, _, plain = unicodedata.decomposition(character).partition(" ")
    if form in ("<sub>", "<super>") and " " not in plain:
        inner = chr(int(plain, 16))
        if inner in _MATH or inner.isascii():
            return f"${'_' if form == '<sub>' else '^'}{{{_MATH.get(inner, inner)}}}$"
    return rf"\unicodetext{{{ord(character):04X}}}{{{character}}}"
