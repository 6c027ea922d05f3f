"""From a Python function to machine code: trace, simplify, schedule, lay out, emit LLVM, run."""

from .. import extras

with extras.needed(
    "compiling", "llvmlite numpy", "fast", "Leave out jit: the results are the same."
):
    import llvmlite  # noqa: F401
    import numpy  # noqa: F401
