"""Text that `print` can print anywhere. On Windows, a pipe or a file has no ∂ and no →."""

import codecs
import sys
import unicodedata

SPELL = "autograd_mini.spell"  # for the `errors` argument of `open`, `encode` and `reconfigure`

# One character for one where that reads well, so that tables stay in line.
_PLAIN = {
    **dict(zip("∂−–—×·÷′‘’″“”⁄✓✗■│─", "d---**/'''\"\"\"/+x#|-", strict=True)),
    "→": "->", "←": "<-", "≤": "<=", "≥": ">=", "≠": "!=", "≈": "~", "±": "+/-", "²": "^2",
    "³": "^3", "√": "sqrt ", "Σ": "sum", "∞": "inf", "∇": "grad ", "ŷ": "y_hat",
}  # fmt: skip


def printable(text: str) -> str:
    """`text`, with whatever standard output cannot encode spelt out: ∂y/∂θ₁ as dy/dtheta1."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, SPELL).decode(encoding)


def _plain(character: str) -> str:
    if character in _PLAIN:
        return _PLAIN[character]
    name = unicodedata.name(character, "")
    if name.startswith("GREEK") and " LETTER " in name:
        letter = name.split(" LETTER ")[1].replace("LAMDA", "LAMBDA").replace(" ", "_")
        return letter.capitalize() if character.isupper() else letter.lower()
    if (simpler := unicodedata.normalize("NFKC", character)) != character:  # ₁, ½, …
        return "".join(map(_plain, simpler))
    return character.encode("ascii", "backslashreplace").decode()


def _spell(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    return "".join(map(_plain, error.object[error.start : error.end])), error.end


codecs.register_error(SPELL, _spell)
