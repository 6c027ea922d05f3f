"""Turn LLVM's text into machine code for this processor."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple, TypeVar

import llvmlite.binding as llvm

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
    disabled = tuple(os.environ.get("AUTOGRAD_MINI_DISABLE_FEATURES", "").replace(",", " ").split())
    features = llvm.get_host_cpu_features()
    for name in features:
        features[name] &= not name.startswith(disabled)
    lanes = 8 if features.get("avx512f") else 4 if features.get("avx") else 2
    return Processor(features.flatten(), lanes, 4 if lanes == 8 else 2)


def interruptibly(job: Callable[[], T]) -> T:
    """Do a job that Ctrl-C cannot reach on another thread, so that this one can still answer."""
    pool = ThreadPoolExecutor(1)
    future = pool.submit(job)
    pool.shutdown(wait=False)
    return future.result()


class Code:
    """Machine code, which lives as long as this object does."""

    def __init__(self, module: Module) -> None:
        if len(text := str(module)) < CAREFUL_LIMIT:
            self._compile(text, careful=True)
        else:
            interruptibly(lambda: self._compile(text, careful=False))

    def _compile(self, text: str, careful: bool) -> None:
        features = processor().features
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
            cpu=llvm.get_host_cpu_name(), features=features, opt=int(careful), jit=True
        )
        # LLVM frees constants only with their context, so each module has its own.
        self._context = llvm.create_context()
        parsed = llvm.parse_assembly(text, self._context)
        if careful and " alloca " in text:  # move variables from the stack to registers
            passes = llvm.create_new_module_pass_manager()
            passes.add_sroa_pass()
            passes.add_simplify_cfg_pass()
            passes.add_loop_rotate_pass()
            passes.run(parsed, llvm.create_pass_builder(machine, llvm.PipelineTuningOptions()))
        self._engine = llvm.create_mcjit_compiler(parsed, machine)
        self._engine.finalize_object()

    def address(self, name: str) -> int:
        return int(self._engine.get_function_address(name))

    def __del__(self) -> None:
        if hasattr(self, "_engine"):
            self._engine.close()  # before its context, whatever order the collector picks
