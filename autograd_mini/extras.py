"""The error for a package that a plain install lacks, with advice that can be followed here."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

IN_BROWSER = sys.platform == "emscripten"


@contextmanager
def needed(job: str, packages: str, extra: str, otherwise: str = "") -> Iterator[None]:
    """Wrap the imports for a `job`. `otherwise` says how to manage where nothing installs."""
    try:
        yield
    except ImportError as error:
        if IN_BROWSER:
            advice = f", and so cannot be done in this browser. {otherwise}".rstrip()
        else:
            advice = (
                f": pip install {packages}\n"
                f'(or pip install ".[{extra}]" in a checkout of autograd_mini)'
            )
        raise ImportError(f"{job} needs {' and '.join(packages.split())}{advice}") from error
