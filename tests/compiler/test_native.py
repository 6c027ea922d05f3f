"""Machine code on each version of LLVM and each system: its constants, its maths, and Ctrl-C."""

import _thread
import ctypes
import gc
import math
import random
import threading
import weakref

import pytest

from autograd_mini.compiler.llvm import native, versions
from autograd_mini.compiler.llvm.ir import REAL, Function, Module


def test_constants_are_spelt_out_for_llvm_15(monkeypatch):
    monkeypatch.setattr(versions, "OLD", True)
    text = """%a = fadd <2 x double> splat (double 1.0), splat (double 2.0)
    %b = select <4 x i1> %c, <4 x i64> splat (i64 -1), <4 x i64> %d"""
    assert versions.readable(text).splitlines() == [
        "%a = fadd <2 x double> <double 1.0, double 1.0>, <double 2.0, double 2.0>",
        "    %b = select <4 x i1> %c, <4 x i64> <i64 -1, i64 -1, i64 -1, i64 -1>, <4 x i64> %d",
    ]


@pytest.mark.parametrize("name", ["exp", "log", "sin", "tan", "sinh", "asin", "expm1", "erf"])
def test_machine_code_calls_the_library_that_python_does(name):
    function = Function(Module(), "f", [REAL])
    function.finish(REAL, function.parameters[0].external(name).name)
    code = native.Code(function.module)
    compiled = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(code.address("f"))
    draw = random.Random(0).random
    points = [draw() for _ in range(5000)] + [5e-324, 1e-200]
    assert list(map(compiled, points)) == list(map(getattr(math, name), points))


def test_code_in_a_cycle_is_freed_before_its_context(monkeypatch):
    """The collector finalises the older object first, and free-threaded Python in any order."""
    contexts = [versions.new_context()]
    monkeypatch.setattr(versions, "new_context", contexts.pop)
    function = Function(Module(), "f", [REAL])
    function.finish(REAL, function.parameters[0].name)
    code = native.Code(function.module)
    code.cycle, engine = code, weakref.ref(code._engine)
    del code
    gc.collect()  # the wrong order is a crash
    gc.collect()
    assert engine() is None


def test_ctrl_c_is_answered_though_no_signal_ends_the_wait():
    """interrupt_main only sets a flag, as Ctrl-C does on Windows."""
    answered, finished = threading.Event(), threading.Event()

    def job():
        answered.wait(0.2)  # let the caller start waiting
        _thread.interrupt_main()
        answered.wait(60)
        finished.set()

    with pytest.raises(KeyboardInterrupt):
        native.interruptibly(job)
    assert not finished.is_set()
    answered.set()


def test_numba_works_before_and_after_us():
    numba = pytest.importorskip("numba")
    import numpy as np

    import autograd_mini as ag

    points = np.linspace(0, 1, 9)
    assert numba.njit(lambda x: np.sin(x).sum())(points) == pytest.approx(np.sin(points).sum())
    assert ag.jit(ag.vmap(ag.grad(ag.sin)))(points) == pytest.approx(np.cos(points))
    assert numba.njit(lambda x: np.exp(x).sum())(points) == pytest.approx(np.exp(points).sum())
