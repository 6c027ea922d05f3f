"""From a Python function to machine code: trace, simplify, plan, emit LLVM, run.

tracing, integers, program run the function once, and keep a flat, simplified list of instructions
lowering, vector_math      each row of the table as machine instructions (`callbacks` for a user's)
scalar                     a program for one set of inputs
plan, kernel, loops        a program for many cases at once, run on `frames`
calling, paths, mapping    jit itself, and jit(vmap(f))
training, driver, epochs   fit, with the optimiser in `update`
ir, native                 write LLVM's text, and turn it into code that can be called
"""

try:
    import llvmlite  # noqa: F401
    import numpy  # noqa: F401
except ImportError as error:
    raise ImportError(
        'compiling needs llvmlite and NumPy. Install them with: pip install "llvmlite>=0.45" numpy'
        '\n(or pip install ".[fast]" in a checkout of autograd_mini)'
    ) from error

from .calling import jit

__all__ = ["jit"]
