"""From a Python function to machine code: trace, simplify, plan, emit LLVM, run."""

try:
    import llvmlite  # noqa: F401
    import numpy  # noqa: F401
except ImportError as error:
    raise ImportError(
        'compiling needs llvmlite and NumPy. Install them with: pip install "llvmlite>=0.45" numpy'
        '\n(or pip install ".[fast]" in a checkout of autograd_mini)'
    ) from error
