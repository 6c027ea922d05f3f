"""What differs in llvmlite 0.44, which holds LLVM 15. Colab's numba allows no later one."""

import re
from typing import Any

import llvmlite.binding as llvm

OLD = llvm.llvm_version_info < (16,)


def new_context() -> Any:
    """A context that reads `ptr`. LLVM 15's public switch for that would change numba's too."""
    if OLD:
        return llvm.ContextRef(llvm.ffi.lib.LLVMPY_ContextCreate(True))
    return llvm.create_context()


def readable(text: str) -> str:
    """The text as this LLVM can read it. LLVM 15 needs `splat (i64 7)` as `<i64 7, i64 7>`."""
    lanes = 0

    def spell_out(match: re.Match[str]) -> str:
        nonlocal lanes
        if match["lanes"]:  # a constant has the vector type that was named last
            lanes = int(match["lanes"])
            return match[0]
        return f"<{', '.join([match['item']] * lanes)}>"

    return re.sub(r"<(?P<lanes>\d+) x |splat \((?P<item>.*?)\)", spell_out, text) if OLD else text


def move_variables_to_registers(module: Any, machine: Any) -> None:
    passes = llvm.create_module_pass_manager() if OLD else llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    (passes.add_cfg_simplification_pass if OLD else passes.add_simplify_cfg_pass)()
    passes.add_loop_rotate_pass()
    if OLD:
        passes.run(module)
    else:
        passes.run(module, llvm.create_pass_builder(machine, llvm.PipelineTuningOptions()))
