"""Run Graphviz on DOT source, in a child process that Ctrl-C and a time limit can stop."""

import shutil
import subprocess
import sys

from .. import extras
from . import browser, fonts

TIME_LIMIT = 30.0  # seconds

_NOT_INSTALLED = 3
_BUNDLED = f"""
import sys
try:
    import pygraphviz
except ImportError as error:
    print(error, file=sys.stderr)
    sys.exit({_NOT_INSTALLED})
graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode())
sys.stdout.buffer.write(graph.draw(format=sys.argv[1], prog="dot"))
"""
_ADVICE = """Install Graphviz with one of:
    sudo apt install graphviz    (Debian, Ubuntu)
    brew install graphviz        (macOS)
    winget install graphviz      (Windows)
    apk add graphviz font-liberation    (Alpine)
The DOT source needs no Graphviz: use .dot or .save("picture.dot")."""


def render(source: str, file_format: str) -> bytes:
    """The picture as "svg", "png" or "pdf"."""
    if extras.IN_BROWSER:  # which has no processes
        return browser.render(source, file_format)
    picture = _run(source, file_format)
    if file_format in ("png", "pdf"):  # an SVG's viewer brings the fonts
        fonts.check(source, _run)
    return picture


def _run(source: str, file_format: str) -> bytes:
    """By `dot` if it is on the PATH, else by pygraphviz."""
    dot = shutil.which("dot")
    # -P keeps a student's own random.py, in the working directory, out of the child's imports.
    bundled = [sys.executable, "-P", "-c", _BUNDLED, file_format]
    try:
        child = subprocess.run(
            [dot, f"-T{file_format}"] if dot else bundled,
            input=source.encode(),
            capture_output=True,
            timeout=TIME_LIMIT,
        )
    except subprocess.TimeoutExpired:
        raise TimeoutError(
            f"Graphviz did not finish within {TIME_LIMIT:g} s. Draw a smaller part of the graph, "
            "or ask for less detail."
        ) from None
    messages = child.stderr.decode(errors="replace").strip()
    if child.returncode == _NOT_INSTALLED and not dot:
        raise RuntimeError(
            f"there is no `dot` on the PATH, and pygraphviz did not load ({messages}).\n{_ADVICE}"
        )
    # pygraphviz reports a label that it could not read only here, and draws the rest.
    if child.returncode or any(line.startswith("Error") for line in messages.splitlines()):
        raise RuntimeError(f"Graphviz failed with status {child.returncode}: {messages}")
    return child.stdout
