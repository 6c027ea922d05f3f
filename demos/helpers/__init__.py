"""What the demos share: their command line, data and pictures."""

import io
import sys

from autograd_mini import console

if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows, a pipe or a file has no ∂
    sys.stdout.reconfigure(errors=console.SPELL)
