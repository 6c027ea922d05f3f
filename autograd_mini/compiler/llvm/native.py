"""Turn LLVM's text into machine code for this processor."""

import ctypes
import math
import os
import sys
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any, NamedTuple, TypeVar

import llvmlite.binding as llvm

from . import versions
from .ir import Module

T = TypeVar("T")

# Past this much text, LLVM's careful code generator takes longer than it is likely to save.
CAREFUL_LIMIT = 150_000


class Processor(NamedTuple):
    features: str
    lanes: int  # float64s in a vector register
    columns: int  # the vectors that a blocked loop can hold in registers, for each of its 4 rows


@cache
def processor() -> Processor:
    """The host, less any features whose names start as listed in AUTOGRAD_MINI_DISABLE_FEATURES."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    _use_pythons_maths_library()
    disabled = tuple(os.environ.get("AUTOGRAD_MINI_DISABLE_FEATURES", "").replace(",", " ").split())
    features = llvm.get_host_cpu_features()
    for name in features:
        features[name] &= not name.startswith(disabled)
    lanes = 8 if features.get("avx512f") else 4 if features.get("avx") else 2
    return Processor(features.flatten(), lanes, 4 if lanes == 8 else 2)


def _use_pythons_maths_library() -> None:
    """On Windows, LLVM takes `pow` from the first DLL that has one, which is often the legacy
    msvcrt. Its answers differ from those of ucrtbase, which `math` uses."""
    if sys.platform == "win32":
        for name in [*dir(math), "tgamma"]:
            if not name.startswith("_") and (function := getattr(ctypes.cdll.ucrtbase, name, None)):
                llvm.add_symbol(name, ctypes.cast(function, ctypes.c_void_p).value)


def interruptibly(job: Callable[[], T]) -> T:
    """Do a job that Ctrl-C cannot reach on another thread, so that this one can still answer."""
    pool = ThreadPoolExecutor(1)
    future = pool.submit(job)
    pool.shutdown(wait=False)
    while not future.done():
        wait([future], timeout=0.05)  # Windows notices Ctrl-C only between waits
    return future.result()


class Code:
    """Machine code, which lives as long as this object does."""

    def __init__(self, module: Module, may_hurry: bool = True) -> None:
        self._callbacks = module.callbacks
        if len(text := str(module)) < CAREFUL_LIMIT:
            self._compile(text, careful=True)
        else:
            interruptibly(lambda: self._compile(text, careful=not may_hurry))

    def _compile(self, text: str, careful: bool) -> None:
        features = processor().features
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
            cpu=llvm.get_host_cpu_name(), features=features, opt=int(careful), jit=True
        )
        # LLVM frees constants only with their context, so each module has its own.
        context = versions.new_context()
        parsed = llvm.parse_assembly(versions.readable(text), context)
        if careful and " alloca " in text:
            versions.move_variables_to_registers(parsed, machine)
        self._engine = llvm.create_mcjit_compiler(parsed, machine)
        # Held from outside, or the collector could free the context before the engine that needs
        # it. Not at exit, when the hooks that numba puts on llvmlite's lock may be gone already.
        weakref.finalize(self, _close, self._engine, context).atexit = False
        self._engine.finalize_object()

    def address(self, name: str) -> int:
        return int(self._engine.get_function_address(name))


def _close(engine: Any, context: Any) -> None:
    engine.close()
    context.close()
