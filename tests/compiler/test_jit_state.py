"""jit is never stale, whatever happens to the Python around the function."""

import collections
import dataclasses
import functools
import itertools
import logging
import math
import os
import random
import re
import sys
import threading
import time
import types
import typing
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import autograd_mini as ag
from autograd_mini import Value, nn
from autograd_mini.compiler import jit as jit_module
from autograd_mini.compiler import tracing
from autograd_mini.compiler.budget import UncompiledWarning

pytestmark = pytest.mark.filterwarnings("error")
LIBRARY = globals().copy()


def number(result):
    return result.data if isinstance(result, Value) else result


def space(source):
    """The globals of a user's script."""
    names = {**LIBRARY, "__name__": "script"}
    exec(source, names)
    return names


# A script that defines f, and statements that change what f gives.
CHANGES = {
    "global": ("lr = 0.1\ndef f(x): return lr * x", "lr = 0.5", "lr = 3", "lr = np.float32(2)"),
    "through a call": ("k = 1\ndef g(x): return x * k\ndef f(x): return g(x)", "k = 2"),
    "function rebound": ("g = ag.sin\ndef f(x): return g(x)", "g = ag.cos", "g = lambda x: -x"),
    "code swapped": (
        "def g(x): return x\ndef f(x): return g(x)",
        "g.__code__ = (lambda x: -x).__code__",
    ),
    "builtin shadowed": ("def f(x): return abs(x)", "abs = lambda x: 7 * x"),
    "closure": (
        "def make():\n k = 1.0\n def f(x): return k * x\n def put(v):\n  nonlocal k; k = v\n"
        " return f, put\nf, put = make()",
        "put(4.0)",
        "put(5.0)",
    ),
    "defaults": (
        "def f(x, k=[2.0], *, b=1.0): return k[0] * x + b",
        "f.__defaults__[0][0] = 3.0",
        "f.__defaults__ = ([5.0],)",
        "f.__kwdefaults__['b'] = 9.0",
    ),
    "array": (
        "a = np.arange(4.0); v = a[1:]\ndef f(x): return (v * x).sum()",
        "a[2] = 9",
        "a *= 2",
        "v = np.ones(7)",
    ),
    "nested lists": (
        "t = [[1, 2], [3, 4]]\ndef f(x): return sum(k * x for row in t for k in row)",
        "t[0] = [1, 2]; t[0][0] = 8",
        "t[1].append(5)",
        "t.pop()",
    ),
    "dict": (
        "c = {'k': 1, 'mode': 'a'}\ndef f(x): return c['k'] * x * len(c['mode']) + c.get('b', 0)",
        "c['k'] = 2",
        "c['mode'] = 'abc'",
        "c['b'] = 1",
    ),
    "set and deque": (
        "s = {1}; d = collections.deque([1.0])\ndef f(x): return x * sum(s) + sum(d)",
        "s.add(4)",
        "d.append(2.0)",
    ),
    "namespace": ("c = types.SimpleNamespace(k=1)\ndef f(x): return c.k * x", "c.k = 2"),
    "module": ("c = types.ModuleType('c'); c.k = 1\ndef f(x): return c.k * x", "c.k = 2"),
    "class attribute": (
        "class A:\n k = 1\nclass B(A):\n @property\n def twice(self): return 2 * self.k\n"
        "b = B()\ndef f(x): return b.twice * x",
        "A.k = 2",
        "B.k = 3",
        "b.k = 4",
        "del b.k",
    ),
    "slots": (
        "@dataclasses.dataclass(slots=True)\nclass C:\n k: float\nc = C(1.0)\n"
        "def f(x): return c.k * x",
        "c.k = 2.0",
    ),
    "getattr": (
        "class C: pass\nc = C(); c.k1 = 1\ndef f(x): return getattr(c, 'k' + str(1)) * x",
        "c.k1 = 2",
    ),
    "operator": (
        "class C:\n def __getitem__(self, i): return self.k\nc = C(); c.k = 1\n"
        "def f(x): return c[0] * x",
        "c.k = 2",
    ),
    "partial": ("f = functools.partial(lambda x, t: t[0] * x, t=(t := [1.0]))", "t[0] = 2.0"),
    "frame": (
        "d = pd.DataFrame({'a': [1.0, 2.0]})\ndef f(x): return x * d['a'].sum()",
        "d.loc[0, 'a'] = 5.0",
        "d['a'] = [0.0, 1.0]",
    ),
    "cache": (
        "k = 1\n@functools.cache\ndef g(): return k\ndef f(x): return g() * x",
        "k = 2; g.cache_clear()",
        "k = 3; f(1.0); g.cache_clear(); g()",
    ),
    "context variable": (
        "import contextvars\nv = contextvars.ContextVar('v')\ndef f(x): return v.get(1) * x",
        "v.set(2)",
    ),
    "inner jit": ("k = 1\ng = ag.jit(lambda x: k * x)\ndef f(x): return g(x)", "k = 2"),
    "derivative": ("y = 2.0\nf = ag.grad(lambda w: (3 * w - y) ** 2)", "y = 1.0", "y = 0.0"),
    "primitive": (
        "k = 2.0\ng = ag.primitive('g', lambda x: x, lambda y, x: k)\nf = ag.grad(g)",
        "k = 3.0",
    ),
    "not traceable": ("k = 4.0\ndef f(x): return math.sqrt(k) * x", "k = 9.0", "k = 16.0"),
    "attribute of a Value": (
        "class P(Value): k = 1\np = P(1.0)\ndef f(x): return p * p.k * x * len(p.label or 'a')",
        "p.k = 2",
        "p.label = 'abc'",
    ),
    "attribute of a function": ("def f(x): return getattr(f, 'k', 1) * x", "f.k = 2", "f.k = 3"),
    "Value rebound": ("w = Value(1.0)\ndef f(x): return w * x", "w = w - 0.5", "w.data = 7"),
    "model": (
        "f = nn.MLP(1, [2, 1], seed=0)",
        "f.layers[1].neurons[0].b = Value(5)",
        "f.layers[0] = nn.Layer(1, 2, seed=1)",
        "f.layers[0].neurons[0].activation = 'tanh'",
        "n = f.layers[0].neurons[1]; n.w[0] = Value(n.w[0].data); n.w[0].data += 1",
        "f.forward = lambda x: 3 * x",
    ),
    "own model": (
        "class M(nn.Module):\n scale = 1\n def forward(self, x): return self.scale * x\nf = M()",
        "f.scale = 10",
        "M.forward = lambda self, x: -x",
    ),
}


@pytest.mark.parametrize("mapped", [False, True])
@pytest.mark.parametrize("script", CHANGES.values(), ids=CHANGES)
def test_a_change_is_seen(script, mapped, python_runs):
    names = space(script[0])
    f = names["f"]
    compiled = ag.jit(ag.vmap(f)) if mapped else ag.jit(f)
    run = (lambda x: compiled([x, x])[1]) if mapped else compiled
    answers = []
    for statement in ["pass", *script[1:]]:
        exec(statement, names)
        compiled._budget.debt = 0  # as after many calls
        for x in (2.0, 0.5, 1.5):
            python_runs.clear()
            assert run(x) == pytest.approx(number(f(x)), rel=1e-6), statement
        assert not python_runs, statement
        answers.append(number(f(1.5)))
    assert all(a != b for a, b in itertools.pairwise(answers))


def test_an_equal_weight_in_place_of_another_is_seen():
    weights = [Value(0.0), Value(1.0)]
    compiled = ag.jit(lambda x: ag.dot(weights, [x, x]))
    assert compiled(1.0) == 1
    weights[0] = Value(0.0)
    assert compiled(1.0) == 1
    weights[0].data = 5
    assert compiled(1.0) == 6


def test_files_are_read_afresh(tmp_path):
    path, model = tmp_path / "net.json", nn.Neuron(1, "linear", init=nn.constant(0))
    compiled = (
        ag.jit(lambda x: nn.load(path)([x]).data),
        ag.jit(lambda x: x * np.loadtxt(f"{path}.txt")),
    )
    with pytest.warns(UncompiledWarning, match="uses a file"):
        for k in range(4):
            model.b.data = k
            nn.save(path, model), np.savetxt(f"{path}.txt", [k])
            assert [f(1.0) for f in compiled] == [k, k]


def test_a_function_may_reach_anything(python_runs):
    class Row(typing.TypedDict):
        x: float

    oddities = Row, list[int], typing.Protocol, re.compile("a"), threading.Lock(), Path(), 1j
    compiled = ag.jit(lambda x: x * len(oddities))
    assert [compiled(1.0), compiled(2.0), len(python_runs)] == [7, 14, 1]


def test_the_environment_is_seen(monkeypatch):
    compiled = ag.jit(lambda x: x * float(os.getenv("SCALE", "1")))
    assert compiled(2.0) == 2
    monkeypatch.setenv("SCALE", "3")
    assert compiled(2.0) == 6


def test_a_patched_layer_is_seen(monkeypatch):
    model = nn.MLP(1, [2, 1], seed=0)
    compiled = ag.jit(model)
    before = compiled([1.0])
    with monkeypatch.context() as patch:
        patch.setattr(nn.Layer, "forward", lambda self, xs: [2 * xs[0]])
        assert compiled([1.0]) == [4]
    assert compiled([1.0]) == before


def test_loop_variables_become_inputs(python_runs):
    slope, found = ag.jit(ag.grad(lambda w: (w * x[0] - y) ** 2)), []
    for x, y in [([1.0], 2.0), ([3.0], 1.0), *[([k], -k) for k in range(50)]]:  # noqa: B007
        found.append(slope(1.0))
    assert found == [-2, 12, *[4 * k * k for k in range(50)]]
    assert len(python_runs) == 2


def test_a_mode_that_goes_back_and_forth_keeps_both_traces(python_runs):
    model = types.SimpleNamespace(training=True)
    compiled = ag.jit(lambda x: 2 * x if model.training else x)
    for model.training in [True, False] * 20:  # noqa: B020
        assert compiled(1.0) == 1 + model.training
    assert len(python_runs) == 2


@pytest.mark.parametrize("base", [object, nn.Module, "dataclass"])
def test_methods_and_the_history_beside_them(base, python_runs):
    class Trainer(object if base == "dataclass" else base):
        def __init__(self, w):
            self.w, self.count, self.history = Value(w), 0, []

        @ag.jit
        def step(self, lr):
            self.w.data *= 1 - lr
            self.count += 1
            return self.w.data

    if base == "dataclass":
        Trainer = dataclasses.dataclass(Trainer, init=False)
    trainers = [Trainer(8), Trainer(16)]
    for trainer in trainers * 3:
        trainer.history.append(trainer.step(0.5))
    assert [trainer.history for trainer in trainers] == [[4, 2, 1], [8, 4, 2]]
    assert [repr(trainer.count) for trainer in trainers] == ["3", "3"]
    assert len(python_runs) == 2


WRITES = {
    "counter": "n = 0\ndef f(x):\n global n; n += 1\n return n * x",
    "average": "s = {'mean': 0.0}\ndef f(x):\n s['mean'] = s['mean'] / 2 + x\n return x",
    "list": "s = [0, 0]; alias = s\ndef f(x):\n s[0] += x; s[1] += s[0]\n return s[1]",
    "rows": "s = [[0.0], [1.0]]; row = s[0]\ndef f(x):\n s[0][0] += x\n return x",
    "rebound": "s = [1.0]\ndef f(x):\n global s; s = [s[0] * x]\n return x",
    "array": "s = np.zeros(2); view = s[:1]\ndef f(x):\n s[:] += x\n return s.sum()",
    "array rebound": "s = np.zeros(2)\ndef f(x):\n global s; s = s + x\n return s.sum()",
    "on itself": "def f(x):\n f.n = getattr(f, 'n', 0) + 1\n return f.n * x",
    "from None": "s = None\ndef f(x):\n global s; s = 2 * x\n return x",
    "cache": "s = {}\ndef f(x):\n return x * s.setdefault('k', 3)",
}


@pytest.mark.parametrize("source", WRITES.values(), ids=WRITES)
def test_numbers_that_are_written_are_kept(source, python_runs):
    ours, twin = space(source), space(source)
    compiled = ag.jit(ours["f"])
    for x in range(1, 20):
        assert compiled(x / 2) == twin["f"](x / 2)
        for name in ("n", "s", "alias", "row", "view"):
            assert repr(ours.get(name)) == repr(twin.get(name))
    assert len(python_runs) <= 3


UNREPEATABLE = {
    "random numbers from random": "def f(x): return x + random.gauss(0, 1)",
    "random numbers from np.random": "def f(x): return x * (np.random.rand() < 0.5)",
    "random numbers from g": "g = np.random.default_rng(0)\ndef f(x): return x + g.normal()",
    "random numbers from r": "r = random.Random(0).random\ndef f(x): return x + r()",
    "random numbers. Do": "def f(x): return x + (np.random.default_rng().random() > 1)",
    "changes s": "s = []\ndef f(x):\n s.append(x)\n return len(s)",
    "two names": "s = t = [0.0]\ndef f(x):\n s[0] += x - 0.5\n return t[0]",
    "the iterator": "s = iter(range(99))\ndef f(x): return x + next(s)",
    "prints": "def f(x):\n print('here')\n return x",
    "prints. Return": "def f(x):\n logging.getLogger('a').error('%f', x)\n return x",
    "into text": "def f(x): return len(f'{x:.1f}')",
    "the clock": "def f(x): return x + (time.time() < 0)",
    "argument's type": "def f(x): return x if type(x) is float else -x",
    "another thread": "def f(x):\n with ThreadPoolExecutor(1) as pool:\n"
    "  return pool.submit(lambda: x if x > 3 else -x).result()",
    "plain float": "def f(x):\n try: return math.log(x - 3)\n except Exception: return -1.0",
    "tracing it raises": "def f(x): return x.hex().count('f')",
    "computed outside": "w = Value(2.0); h = w * w\ndef f(x):\n w.data += 1\n"
    " return ag.gradients(h * x, [w])[0].data",
    "array of ints": "a = np.array([0])\ndef f(x):\n a[0] = x * 4 + x // 2 / 8 + 2\n"
    " return a[0] * 1.0",
    "text as code": "def f(x): return eval('2 * x')",
    "ag.cos": "k = 0\ndef f(x): return x * math.cos(k)\ndef between(): globals()['k'] += 1",
    "ag.take": "a = np.arange(99.0)\ndef f(x): return a[np.array([1, 2]) * int(2 * x) // 2].sum()",
    "new branches": "def f(x): return {k / 2: k for k in range(99)}[x]",
}


@pytest.mark.parametrize("reason", UNREPEATABLE)
def test_what_cannot_be_repeated_runs_uncompiled_and_says_so_once(reason, capsys):
    def outcome(wrap):
        random.seed(0), np.random.seed(0)
        names = space(UNREPEATABLE[reason])
        f, between = wrap(names["f"]), names.get("between", int)
        return [(f(x / 2), between()) for x in range(1, 60)], capsys.readouterr().out

    if reason == "another thread" and getattr(sys.flags, "thread_inherit_context", False):
        assert outcome(ag.jit) == outcome(lambda f: f)  # there, a new thread joins the trace
        return
    with pytest.warns(UncompiledWarning, match=reason) as caught:
        assert outcome(ag.jit) == outcome(lambda f: f)
    assert [warning.filename for warning in caught] == [__file__]


def test_randomness_under_vmap():
    function = ag.vmap(lambda x: x + random.random())
    compiled, found = ag.jit(function), []
    with pytest.warns(UncompiledWarning, match="random"):
        for f in (compiled, function):
            random.seed(0)
            found.append([f([1.0, 2.0]) for _ in range(3)])
    assert found[0] == found[1]


def test_printing_now_and_then_costs_only_those_calls(capsys, python_runs):
    @ag.jit
    def step(k, x):
        if k % 10 == 0:
            print(k, x)
        return 2 * x

    assert [step(k, 1.5) for k in range(30)] == [3] * 30
    assert capsys.readouterr().out == "0 1.5\n10 1.5\n20 1.5\n" and len(python_runs) == 4


@pytest.mark.parametrize(
    "function",
    [
        lambda x, k: x if k in {1, 2} else -x,
        lambda x, k: x * {1: 2.0}.get(k, 3.0),
        lambda x, k: x if isinstance(k, (int, float)) else -x,
        lambda x, k: x if isinstance(k, int) else -x,
        lambda x, k: x if np.isscalar(k) else -x,
        lambda x, k: x * int(k) + round(x * k) + round(x / 3, 2) + math.floor(x),
        lambda x, k: [x, -x][int(k) ** 2 % 2],
        lambda x, k: x * functools.cache(lambda n: n + 1)(k),
    ],
)
def test_a_traced_number_behaves_as_a_number(function):
    compiled = ag.jit(function)
    for x, k in [(0.0, 5), (1.5, 5), (1.5, 1), (2.5, 2), (2.5, 1.0), (1.25, 2.5), (2.0, 5)] * 2:
        assert compiled(x, k) == function(x, k)


@pytest.mark.parametrize("function", [lambda a, b: ag.tanh(a / b), lambda a, b: ag.tanh(a * b**-2)])
def test_errors_are_those_of_the_function(function):
    compiled = ag.jit(function)
    assert compiled(0.0, 1.0) == 0
    with pytest.raises(ZeroDivisionError):
        compiled(1.0, 0.0)


def test_a_nan_that_the_function_would_not_give():
    assert ag.jit(ag.hessian(lambda z: ag.step(z) ** ag.step(z)))(-1.5) == 0
    function = ag.hessian(lambda z: ag.sqrt(z) * 0 + z * z)
    with warnings.catch_warnings(action="ignore"):
        expected = [function(x) for x in (1.0, 0.0)]
    assert list(map(ag.jit(function), (1.0, 0.0))) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    "join",
    [
        lambda y, m: (y - 3) ** 2 + 0.01 * m.w[0] ** 2,
        lambda y, m: m.w[0] * ag.exp(y),
        lambda y, m: ag.sum([nn.squared_error(y, 1.0), m.b]),
        lambda y, m: nn.squared_error([y, y], [0, 1]) + m.b,
        lambda y, m: nn.softmax_cross_entropy([y, 0], 1) + ag.softmax([y, 0])[0] * m.b,
        lambda y, m: m([y]),
    ],
)
def test_a_compiled_result_does_not_lose_a_gradient_in_silence(join):
    model = nn.Neuron(1, seed=0)
    for y in [*map(ag.jit(model), [[1.0]] * 2), *ag.jit(ag.vmap(model))([[1.0]])]:
        assert isinstance(y, float) and ag.softmax([y, y]) == [0.5, 0.5]
        with pytest.raises(TypeError, match="no gradient can flow"):
            join(y, model)
        assert isinstance(join(float(y), model), Value)


def test_tracing_stops_when_it_does_not_repay(monkeypatch):
    traces, make = [], jit_module.Scalar
    monkeypatch.setattr(jit_module, "Scalar", lambda *given: traces.append(1) or make(*given))
    compiled = ag.jit(lambda x: w * x)
    with pytest.warns(UncompiledWarning, match="w keeps changing") as caught:
        for k in range(200):
            w = Value(k)
            assert compiled(2.0) == 2 * k
    assert len(caught) == 1 and len(traces) <= 10


def test_the_traces_that_are_kept_are_bounded(monkeypatch):
    monkeypatch.setattr(jit_module, "LIMIT", 50)
    compiled = ag.jit(ag.sum)
    for length in range(10, 20):
        assert compiled([1.0] * length) == length
    assert [version.path.size for [version] in compiled._shapes.values()] == [19, 18]


@pytest.mark.parametrize(("count", "message"), [(55, "110 operands, 10% over"), (10**9, "least")])
def test_too_large_is_refused_while_it_runs(count, message, monkeypatch):
    monkeypatch.setattr(tracing, "LIMIT", 100)
    w = Value(1.0)

    def long(x):
        w.data = 5.0
        for _ in range(count):
            x = x * w
        return x

    with pytest.raises(ValueError, match=message):
        ag.jit(long)(1.0)
    assert w.data == 1


def test_operations_are_counted_too(monkeypatch):
    monkeypatch.setattr(tracing, "OPERATION_LIMIT", 100)
    with pytest.raises(ValueError, match="105 operations, 5% over"):
        ag.jit(lambda x: [ag.sin(x) for _ in range(105)])(1.0)


def test_the_hooks_are_gone_afterwards():
    before = dict(vars(Value)), max, print, time.time, logging.Logger.handle
    with pytest.raises(TypeError):
        ag.jit(math.exp)(1.0)
    assert before == (dict(vars(Value)), max, print, time.time, logging.Logger.handle)
    assert collections and pd and ThreadPoolExecutor  # which the scripts above use
